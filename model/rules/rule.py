"""What engines may ask of a rule.

`exact` is the definition. Everything else is a faster form of it, and is tested against it.
Arrays of counts have the shape (arms, states).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable
from banditproof.model.counts import Counts
from banditproof.model.kinds import Scalar
from banditproof.model.numbers.accuracy import FEW_ROUNDINGS, TINY, UNIT, Accuracy, Form
from banditproof.model.numbers.real import LenientReal, Real
from banditproof.model.numbers.systems import Floats, NumberSystem
from banditproof.model.rules import contracts
from banditproof.model.rules.classic import Classic
from banditproof.model.rules.contracts import PairCarry, PairCounts, RuleParams
from banditproof.model.rules.settling import Settling
from banditproof.model.world import FixedMeans, World

Part = Callable[..., Any]


class Decisions(NamedTuple):
    chances: np.ndarray  # (arms, states)
    doubtful: np.ndarray  # states where a near tie was split, or the rule gave no answer


class SmallChances(NamedTuple):
    chances: np.ndarray  # (arms, states)
    error: float  # relative, of each chance that is not `VAGUE`


@jitable
def unchanged(carry: PairCarry, counts: PairCounts, params: RuleParams) -> PairCarry:
    return carry


class Pair(NamedTuple):
    """Two arms, one pull at a time, with a tuple of floats carried along."""

    begin: contracts.BeginPair
    chance: contracts.PairChance
    advance: contracts.AdvancePair
    params: RuleParams
    tidy: contracts.TidyPair = unchanged
    worn: contracts.WornPair | None = None  # if given, it is tidied only then


class FirstChances(NamedTuple):
    """Two arms, for many runs at once, where that beats a `Pair`."""

    fill: contracts.FillFirstChances
    params: RuleParams


class Rows(NamedTuple):
    """Two arms, a row of states at a time."""

    open: contracts.OpenBlock
    fill: contracts.FillRow
    params: RuleParams
    scratch: tuple[int, int] = (12, 0)  # its rows, and the least length of one


CHANCE, DOUBT, FREE_ROW = range(3)


class FineRows(NamedTuple):
    """Rows that hold the smaller of the two chances, with a minus sign if that is arm 1's."""

    rows: Rows
    error: Callable[[np.ndarray], np.ndarray | float]  # by pulls: relative, unless it is `VAGUE`


class Kept(NamedTuple):
    """Scores without randomness, from a summary of each arm that only a pull of it changes."""

    summary: Part  # (wins, losses, arm, params) -> a tuple of `length` floats
    length: int
    # Like `Scores.score`, with the summaries in place of wins and losses: member j of arm k is in
    # row j * arms + k. Scores come last in that table, so a summary can be its own score.
    score: Part
    rows: int  # of that table, for each arm
    # If a score is a few steps from one summary: its schedule, and `Index.value`.
    quick: tuple[contracts.Schedule, Part] | None = None


class Scores(NamedTuple):
    """Any number of arms, for many runs: the arm with the largest score is pulled."""

    score: contracts.Score
    params: RuleParams
    scratch_rows: int = 0
    even_ties: bool = True
    slack: float = 0.0  # scores this near, relatively, are tied
    kept: Kept | None = None
    random: bool = True  # false if it ignores the keys, so that the scores give the chances


class Several(NamedTuple):
    """A few arms, one pull at a time, with no loop or branch, so that runs go in vectors."""

    open: contracts.OpenLane
    schedule: contracts.Schedule
    weights: contracts.Weights
    advance: contracts.AdvanceLane
    params: RuleParams
    rows: int  # of a lane
    nanoseconds: float  # of a pull
    even_ties: bool = True  # else the first arm with any weight is pulled


class Nanoseconds(NamedTuple):
    """Of one pull with `Standings`, for estimates."""

    staying: float
    contested: float  # more, on average, until the arms are told apart
    opening: float  # more again, for the first few pulls of each arm


class Standings(NamedTuple):
    """Any number of arms, for one run: a pull changes one arm, so the others need no new look."""

    open: contracts.OpenTable
    schedule: contracts.Schedule
    stays: contracts.Stays
    learn: contracts.LearnCounts
    choose: contracts.ChooseArm
    advance: contracts.AdvanceNote
    blank: contracts.Note  # one that never stays, however it is advanced
    params: RuleParams
    size: int  # of a table


class Tracker(NamedTuple):
    """Any number of arms, for many runs: chances from a table that each pull updates."""

    advance: contracts.AdvanceTable
    fill: contracts.FillFromTable
    params: RuleParams
    begin: Callable[[np.ndarray], np.ndarray]  # from counts of shape (2, arms), one run's column
    nanoseconds: float  # for a pull


class Leaving(NamedTuple):
    """For skipping: how unlikely the rule is to leave one arm, the leader. Counts are for one
    run."""

    bound: contracts.LeavingBound
    candidate: contracts.LeavingCandidate
    params: RuleParams
    steady_rate: float = 0.0  # of uniform exploring, which is drawn in bulk and not as leaving


class Effort(NamedTuple):
    """What a rule costs, for estimates. `python benchmarks/estimates.py` checks them."""

    cell: float = 1  # of a state on a tuned exact path, where the simplest rules have 1
    move: float = 1  # likewise in the general chain
    pair: float = 0.55  # nanoseconds for a simulated pull of one of two arms
    arm: float = 0.35  # nanoseconds for each arm's score, with more
    sparse: bool = False  # most arms have chance 0, so it reaches few of the states
    integrates: bool = False  # its `floats` are by quadrature, which costs more as t grows


class Rule(ABC):
    """A map from counts to the chance of each arm."""

    name: str
    differences_only = False  # two arms, and it sees only (s0 - s1, f0 - f1)
    denominators_grow = True  # each pull brings new ones, so fractions have about t^2 digits
    least_sure_chance = 1e-5  # smaller chances from `floats` may have few right digits, or none

    @abstractmethod
    def exact(self, wins: np.ndarray, losses: np.ndarray, real: type[Real] = Real) -> Decisions:
        """Chances as fractions or balls, for states that share one t."""

    def floats(self, wins: np.ndarray, losses: np.ndarray) -> Decisions:
        """Chances as floats, for states that share one t."""
        return settled(self, wins, losses)

    def settled(self, wins: np.ndarray, losses: np.ndarray) -> Decisions:
        """Likewise, for states in doubt."""
        return settled(self, wins, losses)

    def bulk_floats(self) -> Callable[[np.ndarray, np.ndarray], Decisions]:
        """Like `floats` and as accurate, for millions of states in many calls, from any thread.
        It may keep tables between calls, but its answers must not depend on their order."""
        return self.floats

    def fine_floats(self, wins: np.ndarray, losses: np.ndarray) -> Decisions:
        """Likewise, with even the smallest chance accurate, or else `TINY`."""
        chances, doubtful = self.floats(wins, losses)
        unsure = np.flatnonzero(chances.min(axis=0) < self.least_sure_chance)
        if len(unsure):
            with Floats().working():
                exact = self.exact(wins[:, unsure], losses[:, unsure], LenientReal).chances
            chances[:, unsure] = np.where(exact == 0, 0.0, exact.astype(float).clip(TINY))
        return Decisions(chances, doubtful)

    def small_chances(self, wins: np.ndarray, losses: np.ndarray) -> SmallChances:
        """For the exact engine, in states where a layer magnifies the error of `floats`."""
        return SmallChances(settled(self, wins, losses).chances, 4 * UNIT)

    def accuracy(self, form: Form, pulls: np.ndarray) -> Accuracy:
        """Of the float chances in this form, after each of these counts of pulls.

        A rule whose denominators do not grow picks among a few fractions, which it only rounds.
        Any other is given a wide allowance, until it declares one that tests can check.
        """
        return Accuracy(2.0**-44) if self.denominators_grow else FEW_ROUNDINGS

    def contenders(
        self, wins: np.ndarray, losses: np.ndarray, tolerance: float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """For a rule that takes a maximum: the arms that rounding, or an error of `tolerance` in an
        index, could put first, and the states in which those arms are not interchangeable."""
        return np.zeros(wins.shape, bool), np.zeros(wins.shape[1], bool)

    def scores(self) -> Scores | None:
        return None

    def several(self, start: Counts) -> Several | None:
        return None

    def standings_cost(self) -> Nanoseconds | None:
        """None if it has no `standings`. Asking must be quick, at a horizon of 0 too."""
        return None

    def standings(self) -> Standings | None:
        return None

    def check(self, world: World, horizon: int, batched: bool) -> None:  # noqa: B027
        """Raise an error if this world can bring the rule to a state that it cannot answer."""

    def mistake_rate(self, world: FixedMeans) -> float | None:
        """A rho < 1 such that, after any t pulls, the worse arm has mean chance at most rho^t."""
        return None

    @property
    def effort(self) -> Effort:
        return Effort()

    @property
    def recovers(self) -> bool:
        """True if on any means it comes back to a neglected best arm, after a wait that is about
        as long as that arm's record is unlikely. Simulated intervals may then be narrower."""
        return False

    @property
    def classic(self) -> Classic | None:
        """Which rule of the literature this is, if results about that one hold for it."""
        return None

    @property
    def symmetric(self) -> bool:
        """True if putting the arms in another order only puts their chances in that order."""
        return False

    @property
    def splits_ties(self) -> bool:
        """True if it pulls the largest of some values that the counts fix, and splits ties evenly
        where `ties="first"` would not."""
        return False

    @property
    def has_rows(self) -> bool:
        """Asked of a plan for horizon 0, and so it must be the same at every horizon."""
        return self.rows() is not None

    @property
    def trusted(self) -> bool:
        """False if it may give NaN, so that the simulator must check."""
        return True

    def pair(self) -> Pair | None:
        return None

    def fine_pair(self) -> Pair | None:
        """A `Pair` as accurate as `fine_floats`. Its `chance` is that of an arm whose rival has at
        least 0.01, and is negative if that arm is arm 1."""
        return None

    def tracker(self, fine: bool) -> Tracker | None:
        """If `fine`, even the smallest chance is accurate, or else `TINY`."""
        return None

    def first_chances(self) -> FirstChances | None:
        return None

    def rows(self) -> Rows | None:
        return None

    def fine_rows(self) -> FineRows | None:
        return None

    def leaving(self) -> Leaving | None:
        return None

    def settling(self) -> Settling | None:
        """For two arms. Whether there is one must be the same at every horizon."""
        return None

    def recurrence(self, numbers: NumberSystem) -> Pair | None:
        """A `Pair` that also runs on arrays of `numbers`, where that beats the definition."""
        return None


def settled(rule: Rule, wins: np.ndarray, losses: np.ndarray) -> Decisions:
    """Float chances from exact decisions."""
    with Floats().working():
        chances, doubtful = rule.exact(wins, losses, LenientReal)
    return Decisions(chances.astype(float), doubtful)


def pulls_made(wins: np.ndarray, losses: np.ndarray) -> int:
    return int(wins[:, 0].sum()) + int(losses[:, 0].sum())


def converted(params: RuleParams, convert: Callable[[Scalar], Scalar]) -> RuleParams:
    """Nested tuples of exact numbers in another number type. Tables pass through."""
    if isinstance(params, tuple):
        return tuple(converted(member, convert) for member in params)
    return params if isinstance(params, np.ndarray) else convert(params)
