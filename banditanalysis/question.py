"""A user's question, read and checked: worlds, horizons, and how to answer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product
from pathlib import Path
from typing import Any, TypedDict

from banditanalysis.loading import load_names
from banditanalysis.policy_text import read_policy
from banditmodel import limits, values
from banditmodel.errors import BanditError, TooLargeError, unknown
from banditmodel.numbers.systems import Floats, NumberSystem, Precise, Rationals, Symbolic
from banditmodel.policy import Policy, PolicyLike
from banditmodel.values import Number, Numbers, Priors
from banditmodel.work import all_cores
from banditmodel.world import BetaPrior, FixedMeans, World, read_worlds

PolicyOrText = PolicyLike | str
_METHODS = ("auto", "exact", "simulate")
_NUMBERS = ("float", "rational", "precise", "symbolic")


class Options(TypedDict, total=False):
    """The keywords that questions share. They mean what the command line's options do."""

    means: Numbers | Iterable[Numbers] | None
    prior: Priors | None
    arms: Number | None
    method: str | None
    numbers: str | None
    digits: Number | None
    tolerance: Number | None
    runs: Number | None
    precision: Number | None
    seed: Number | None
    threads: Number | None
    label: str | Iterable[str] | None
    load: str | Path | Iterable[str | Path] | None


@dataclass(frozen=True)
class Question:
    worlds: list[World]
    horizons: list[int]
    method: str
    numbers: NumberSystem
    runs: int | None
    precision: float | None
    seed: int
    threads: int
    labels: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    names: Mapping[str, Any] = field(default_factory=dict)

    def policies(self, given: Iterable[Any]) -> list[tuple[str, Policy]]:
        """Each policy with its label, once every world is known to suit it."""
        listed = values.flattened(given)
        check_cells(len(listed) * len(self.worlds) * len(self.horizons))
        policies = [read_policy(policy, self.names) for policy in listed]
        if not policies:
            raise BanditError("name at least one policy, such as thompson")
        if len(self.labels) > len(policies):
            raise BanditError("there are more labels than policies; give one for each, in order")
        longest = max(self.horizons)
        for policy, world in product(policies, self.worlds):
            policy.check(world, longest)
        labels = list(self.labels)
        for policy in policies[len(labels) :]:  # two rules of a user's can share a name
            labels.append(
                policy.text
                + f" #{len(labels) + 1}" * (bool(policy.users) and policy.text in labels)
            )
        return list(zip(labels, policies, strict=True))

    def settings(self, policies: Iterable[Policy]) -> dict[str, Any]:
        """All that is needed to repeat the answer, with numbers as exact text."""
        first, numbers = self.worlds[0], self.numbers
        return {
            "policies": [policy.text for policy in policies],
            "means": [_text(w.means) for w in self.worlds if isinstance(w, FixedMeans)] or None,
            "prior": [_text(pair) for pair in first.priors]
            if isinstance(first, BetaPrior)
            else None,
            "horizon": self.horizons,
            "method": self.method,
            "numbers": numbers.name,
            "digits": numbers.digits if isinstance(numbers, Precise) else None,
            "tolerance": numbers.tolerance if isinstance(numbers, Floats) else None,
            "runs": self.runs,
            "precision": self.precision,
            "seed": self.seed,
            "label": self.labels,
            "load": self.files,
        }


def check_cells(cells: int, most: int = limits.CELLS) -> None:
    if cells > most:
        raise TooLargeError(
            f"there can be at most {most:,} cells (worlds times policies times horizons); "
            "split the job"
        )


def _text(numbers: Iterable[Any]) -> list[str]:
    return [x if isinstance(x, str) else values.show(x) for x in numbers]


def read_question(horizon: Numbers, options: Options) -> Question:
    for key in options.keys() - Options.__annotations__.keys():
        raise unknown("option", key, Options.__annotations__)
    given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    system = values.word(
        "number system", given.get("numbers", "precise" if "digits" in given else "float"), _NUMBERS
    )
    method = values.word("method", given.get("method", "auto"), _METHODS)
    if system != "float" and method == "simulate":
        raise BanditError(f"{system} numbers are exact, so they cannot be simulated; leave out one")
    listed = values.items("the horizon", horizon)
    means = values.lists("means", given["means"]) if "means" in given else None
    check_cells(len(listed) * len(means or [None]))
    worlds = read_worlds(means, given.get("prior"), given.get("arms"), system == "symbolic")
    horizons = [values.whole("the horizon", h) for h in listed]
    if not horizons:
        raise BanditError("give at least one horizon, such as 1000")
    label, load = given.get("label", []), given.get("load", [])
    files = [str(file) for file in ([load] if isinstance(load, str | Path) else load)]
    return Question(
        worlds,
        horizons,
        method if system == "float" else "exact",
        read_numbers(system, given, worlds),
        values.whole("runs", given["runs"], 1, limits.RUNS) if "runs" in given else None,
        float(values.within("the precision", given["precision"], Fraction(1, 10**100), None))
        if "precision" in given
        else None,
        values.whole("the seed", given.get("seed", 0), 0, limits.SEED - 1),
        read_threads(given.get("threads")),
        [label] if isinstance(label, str) else [str(text) for text in label],
        files,
        load_names(files),
    )


def read_threads(given: Number | None) -> int:
    return all_cores() if given is None else values.whole("threads", given, 1, limits.THREADS)


def read_numbers(system: str, given: Mapping[str, Any], worlds: list[World]) -> NumberSystem:
    digits = values.whole("digits", given.get("digits", Precise.digits), 1, limits.DIGITS)
    tolerance = values.number("the tolerance", given.get("tolerance", Floats.tolerance))
    if tolerance < Fraction(1, 10**13):
        raise BanditError("floats need a tolerance of 1e-13 or more; give a larger one")
    symbols = (name for world in worlds if isinstance(world, FixedMeans) for name in world.symbols)
    return {
        "float": Floats(float(tolerance)),
        "rational": Rationals(),
        "precise": Precise(digits),
        "symbolic": Symbolic(tuple(dict.fromkeys(symbols))),
    }[system]
