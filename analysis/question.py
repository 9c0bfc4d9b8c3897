"""A user's question, read and checked: worlds, horizons, and how to answer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product

from banditproof.analysis.options import OPTIONS, Options, Topic, about, attribute_of, read_options
from banditproof.analysis.policy_text import read_policy
from banditproof.model import arm_lists, containers, limits, values
from banditproof.model.errors import BanditError, TooLargeError
from banditproof.model.kinds import Json, Unread
from banditproof.model.numbers.systems import Floats, NumberSystem, Precise, Rationals, Symbolic
from banditproof.model.policy import Policy, PolicyLike
from banditproof.model.values import Number, Numbers
from banditproof.model.work import all_cores
from banditproof.model.world import BetaPrior, FixedMeans, World, read_worlds

PolicyOrText = PolicyLike | str
SIMULATION = about(Topic.METHOD, Topic.SIMULATION)  # of no use to a question that is always exact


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
    names: Mapping[str, Unread] = field(default_factory=dict)
    tolerance_is_open: bool = False  # it was left to `auto`

    @property
    def may_widen(self) -> bool:
        return self.method == "auto" and self.tolerance_is_open

    # These give the other options back as `settings` records them.
    @property
    def means(self) -> list[list[str]] | None:
        return [
            _means_text(world) for world in self.worlds if isinstance(world, FixedMeans)
        ] or None

    @property
    def prior(self) -> list[list[str]] | None:
        return _prior_text(self.worlds[0]) if isinstance(self.worlds[0], BetaPrior) else None

    @property
    def system(self) -> str:
        return self.numbers.name

    @property
    def digits(self) -> int | None:
        return self.numbers.digits if isinstance(self.numbers, Precise) else None

    @property
    def tolerance(self) -> float | None:
        if self.may_widen or not isinstance(self.numbers, Floats):
            return None
        return self.numbers.tolerance

    def policies(self, given: Iterable[Unread]) -> list[tuple[str, Policy]]:
        """Each policy with its label, once every world is known to suit it."""
        listed, labels = listed_policies(given, self.labels)
        check_cells(len(listed) * len(self.worlds) * len(self.horizons))
        policies = [read_policy(policy, self.names) for policy in listed]
        if not policies:
            raise BanditError("name at least one policy, such as thompson")
        longest = max(self.horizons)
        for policy, world in product(policies, self.worlds):
            policy.check(world, longest)
        for at, policy in enumerate(policies):
            if not labels[at]:  # two rules of a user's can share a name
                is_taken = policy.users and policy.text in labels
                labels[at] = f"{policy.text} #{at + 1}" if is_taken else policy.text
        return list(zip(labels, policies, strict=True))

    def pair(self, a: PolicyOrText, b: PolicyOrText) -> list[tuple[str, Policy]]:
        if values.is_several(a) or values.is_several(b):
            raise BanditError("compare takes two policies, A and B, and no lists of them")
        return self.policies([a, b])

    def refuse(self, command: str, *unused: str) -> None:
        """Refuse the options that `command` would ignore. A default passes, since `settings`
        lists it and must repeat the answer."""
        if ignored := [name for name in unused if self._is_set(name)]:
            names = ", ".join("--method simulate" if x == "method" else f"--{x}" for x in ignored)
            raise BanditError(f"{command} has no use for these options; leave out {names}")

    def _is_set(self, name: str) -> bool:
        if name == "method":  # a command with no choice of method is exact
            return self.method == "simulate"
        return getattr(self, attribute_of(name)) not in (None, OPTIONS[name].value())

    def labelled_settings(self, labelled: list[tuple[str, Policy]]) -> dict[str, Json]:
        """`settings`, with the labels that came as the keys of a mapping of policies."""
        settings = self.settings(policy for _, policy in labelled)
        if not self.labels and any(label != policy.text for label, policy in labelled):
            settings["label"] = [label for label, _ in labelled]
        return settings

    def settings(self, policies: Iterable[Policy]) -> dict[str, Json]:
        """All that is needed to repeat the answer, with numbers as exact text."""
        recorded = (name for name, option in OPTIONS.items() if option.recorded)
        return {
            "policies": [policy.text for policy in policies],
            "horizon": self.horizons,
            **{name: getattr(self, attribute_of(name)) for name in recorded},
        }


def check_cells(cells: int, most: int = limits.CELLS) -> None:
    if cells > most:
        raise TooLargeError(
            f"there can be at most {most:,} cells (worlds times policies times horizons); "
            "split the job"
        )


def _means_text(world: FixedMeans) -> list[str]:
    return arm_lists.written(world.texts(), world.names) if world.names else world.texts()


def _prior_text(world: BetaPrior) -> list[list[str]]:
    pairs = [[values.show(x) for x in pair] for pair in world.priors]
    for pair, name in zip(pairs, world.names, strict=False):
        if name:
            pair[0] = f"{name}={pair[0]}"
    return pairs


def listed_policies(given: Iterable[Unread], labels: list[str]) -> tuple[list[Unread], list[str]]:
    """The policies in arguments that are each one or several, and each one's label or "". The
    keys of a mapping are labels."""
    policies: list[Unread] = []
    keys: list[str] = []
    for member in given:
        if labels:
            containers.in_order("policies with labels", member)
        keyed = None if containers.is_frame(member) else containers.keyed(member)
        if keyed is None or (hasattr(member, "iloc") and member.index.dtype.kind in "iu"):
            keyed = [("", policy) for policy in values.flattened([member], "policies")]
        keys += [str(key) for key, _ in keyed]
        policies += [policy for _, policy in keyed]
    if labels and any(keys):
        raise BanditError("the keys of a mapping of policies are their labels; leave out label")
    if policies and len(labels) > len(policies):
        raise BanditError("there are more labels than policies; give one for each, in order")
    return policies, labels + keys[len(labels) :]


def read_question(horizon: Numbers, options: Options) -> Question:
    """Read the options that bear on each other. The rest pass straight to the question."""
    read, has_digits = read_options(options), options.get("digits") is not None
    system, method = read.pop("system"), read.pop("method")
    if has_digits and options.get("numbers") is None:
        system = "precise"
    if system != "float" and method == "simulate":
        raise BanditError(f"{system} numbers are exact, so they cannot be simulated; leave out one")
    if system != "precise" and has_digits:
        raise BanditError(f"--digits is for precise numbers, not {system}; leave out one")
    listed, means = values.items("the horizon", horizon), read.pop("means")
    check_cells(len(listed) * len(means or [None]))
    worlds = read_worlds(means, read.pop("prior"), read.pop("arms"), system == "symbolic")
    horizons = [values.whole("the horizon", h) for h in listed]
    if not horizons:
        raise BanditError("give at least one horizon, such as 1000")
    question = Question(
        worlds,
        horizons,
        method if system == "float" else "exact",
        _number_system(system, read.pop("digits"), read.pop("tolerance"), worlds),
        threads=read_threads(read.pop("threads")),
        names=_names_in(read["files"]),
        tolerance_is_open=(system, method, options.get("tolerance")) == ("float", "auto", None),
        **read,
    )
    if method == "simulate":
        question.refuse("a simulation, whose accuracy --runs or --precision sets,", "tolerance")
    return question


def read_threads(given: Number | None) -> int:
    return OPTIONS["threads"].value(given) or all_cores()


def _number_system(system: str, digits: int, tolerance: float, worlds: list[World]) -> NumberSystem:
    symbols = (name for world in worlds if isinstance(world, FixedMeans) for name in world.symbols)
    return {
        "float": Floats(tolerance),
        "rational": Rationals(),
        "precise": Precise(digits),
        "symbolic": Symbolic(tuple(dict.fromkeys(symbols))),
    }[system]


def _names_in(files: list[str]) -> dict[str, Unread]:
    if not files:
        return {}
    from banditproof.analysis.loading import load_names  # slow to load, and seldom needed

    return load_names(files)
