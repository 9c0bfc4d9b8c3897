"""The options that questions share, each written once.

Keywords, the command line, a study's keys, `settings` and refusals all come from `Options`. This
module loads no numerical library, so that `--help` is instant.
"""

from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypedDict, get_type_hints

from banditproof.model import containers, limits, values
from banditproof.model.errors import BanditError, unknown
from banditproof.model.kinds import Unread
from banditproof.model.values import Number, Numbers, Priors


class Topic(Enum):
    WORLD = "the arms"
    METHOD = "which engine answers"
    NUMBERS = "how an exact answer is held"
    SIMULATION = "what only a simulation needs"
    MACHINE = "how the work is shared out, which changes no number"
    NAMES = "what policies are called"


class Repeats(Enum):
    """What each use on the command line gives, if there may be several."""

    NEVER, A_LIST, AN_ITEM = range(3)


class Option(NamedTuple):
    topic: Topic
    metavar: str
    help: str
    read: Callable[[Any], Any] = lambda given: given  # checks it, apart from the other options
    default: str | tuple[()] | None = None  # as typed
    repeats: Repeats = Repeats.NEVER
    attribute: str | None = None  # of a `Question`, if that is not the option's own name
    recorded: bool = True  # in `settings`

    def value(self, given: Unread = None) -> Any:
        given = self.default if given is None else given
        return None if given is None else self.read(given)


def _tolerance(given: Number) -> float:
    tolerance = values.number("the tolerance", given)
    if tolerance < Fraction(1, 10**13):
        raise BanditError("floats need a tolerance of 1e-13 or more; give a larger one")
    return float(tolerance)


def _texts(name: str, given: Unread) -> list[str]:
    return [str(member) for member in values.flattened([given], name)]


class Options(TypedDict, total=False):
    """The keywords that questions share. They mean what the command line's options do."""

    means: Annotated[
        Numbers | Mapping[Any, Number] | Iterable[Numbers | Mapping[Any, Number]] | None,
        Option(
            Topic.WORLD,
            "P,Q,...",
            "The arms' means: 0.8,0.6 or old=4%,new=5% or 0.5,0.4*99. Repeat for more instances.",
            lambda given: values.lists("means", given),
            repeats=Repeats.A_LIST,
        ),
    ]
    prior: Annotated[
        Priors | None,
        Option(
            Topic.WORLD,
            "A,B",
            "Draw the means from Beta(A, B). Repeat to give one for each arm.",
            repeats=Repeats.A_LIST,
        ),
    ]
    arms: Annotated[
        Number | None,
        Option(Topic.WORLD, "K", "The number of arms, with --prior.  [default: 2]", recorded=False),
    ]
    method: Annotated[
        str | None,
        Option(
            Topic.METHOD,
            "HOW",
            "auto, exact or simulate.",
            lambda given: values.word("method", given, ("auto", "exact", "simulate")),
            "auto",
        ),
    ]
    numbers: Annotated[
        str | None,
        Option(
            Topic.NUMBERS,
            "KIND",
            "float, rational, precise or symbolic.",
            lambda given: values.word(
                "number system", given, ("float", "rational", "precise", "symbolic")
            ),
            "float",
            attribute="system",
        ),
    ]
    digits: Annotated[
        Number | None,
        Option(
            Topic.NUMBERS,
            "N",
            "Digits of precise numbers.",
            lambda given: values.whole("digits", given, 1, limits.DIGITS),
            "30",
        ),
    ]
    tolerance: Annotated[
        Number | None,
        Option(
            Topic.NUMBERS,
            "E",
            "The widest interval for exact floats. If not given, auto may widen it.",
            _tolerance,
            "1e-9",
        ),
    ]
    runs: Annotated[
        Number | None,
        Option(
            Topic.SIMULATION,
            "N",
            "Runs to simulate.  [default: 100000; fewer if long]",
            lambda given: values.whole("runs", given, 1, limits.RUNS),
        ),
    ]
    precision: Annotated[
        Number | None,
        Option(
            Topic.SIMULATION,
            "E",
            "Simulate until the interval's half-width is at most E.",
            lambda given: float(values.within("the precision", given, Fraction(1, 10**100), None)),
        ),
    ]
    seed: Annotated[
        Number | None,
        Option(
            Topic.SIMULATION,
            "S",
            "The seed of all random numbers.",
            lambda given: values.whole("the seed", given, 0, limits.SEED - 1),
            "0",
        ),
    ]
    threads: Annotated[
        Number | None,
        Option(
            Topic.MACHINE,
            "N",
            "Threads to use.  [default: all cores]",
            lambda given: values.whole("threads", given, 1, limits.THREADS),
            recorded=False,
        ),
    ]
    label: Annotated[
        str | Iterable[str] | None,
        Option(
            Topic.NAMES,
            "NAME",
            "A name to show for each policy, in order.",
            lambda given: _texts("label", containers.in_order("label", given)),
            default=(),
            repeats=Repeats.AN_ITEM,
            attribute="labels",
        ),
    ]
    load: Annotated[
        str | Path | Iterable[str | Path] | None,
        Option(
            Topic.NAMES,
            "FILE.py",
            "Run this file, and use its rules by name.",
            lambda given: _texts("load", given),
            default=(),
            repeats=Repeats.AN_ITEM,
            attribute="files",
        ),
    ]


OPTIONS: dict[str, Option] = {
    name: hint.__metadata__[0]
    for name, hint in get_type_hints(Options, include_extras=True).items()
}


def about(*topics: Topic) -> tuple[str, ...]:
    return tuple(name for name, option in OPTIONS.items() if option.topic in topics)


def attribute_of(name: str) -> str:
    return OPTIONS[name].attribute or name


def read_options(given: Mapping[str, Unread]) -> dict[str, Any]:
    """Every option's value or default, under the name of its attribute."""
    for key in given.keys() - OPTIONS.keys():
        raise unknown("option", key, OPTIONS)
    return {attribute_of(name): option.value(given.get(name)) for name, option in OPTIONS.items()}
