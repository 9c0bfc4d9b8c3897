"""What the stages of a composed kernel share.

Each layer is a stage, which calls the stage inside it; the rule is the innermost. A stage's
functions are for one run, so that all the stages share one loop over the runs. Its code follows
from its layer's functions alone. Its numbers and its arrays are data, so they compile nothing.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar, cast

import numpy as np

from banditproof.model.compiled.columns import column
from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.primitives import read_tuple, where, write_tuple
from banditproof.model.machines.arithmetic import pick
from banditproof.model.machines.layer import Column, Seen
from banditproof.model.rules.contracts import PairCounts
from banditproof.model.rules.pairs import after_pull, with_counts
from banditproof.model.rules.rule import Part
from banditproof.montecarlo import run_rows
from banditproof.montecarlo.lanes import STRIDE

Maker = TypeVar("Maker", bound=Callable[..., Any])

Fault: TypeAlias = Any  # from `no_fault`
StageData: TypeAlias = Any  # a layer's `LayerData`, or the rule's `RuleData`

# A group's own rows: the run rows, whether the inner machine is asked, and each arm's chance.
ASKED, CHANCES = run_rows.ROWS * STRIDE, (run_rows.ROWS + 1) * STRIDE
# A tally is what the stages at one lag have been shown: the latest arm and reward, then a row of
# wins for each arm, then those of losses.
SHOWN_ARM, SHOWN_REWARD, COUNTS = 0, STRIDE, 2 * STRIDE
# Bits of a fault, beside those of a column.
NO_DISTRIBUTION, BAD_SHOWING = 2, 4
WORN = 8  # no fault, but the rule's request to be tidied
_MOST_UNROLLED_ARMS = 4


def cached(maker: Maker) -> Maker:
    """The same parts make the same code, which is then compiled once."""
    return cast(Maker, cache(maker))


def unrolled(arms: int) -> int | None:
    """The number of arms, if it is small enough to have kernels of its own."""
    return arms if arms <= _MOST_UNROLLED_ARMS else None


def own_rows(arms: int) -> int:
    return CHANCES // STRIDE + arms


def tally_rows(arms: int) -> int:
    return COUNTS // STRIDE + 2 * arms


def counts_in(tally: np.ndarray) -> np.ndarray:
    """Of shape (2, arms, lanes)."""
    return tally[COUNTS:].reshape(2, -1, STRIDE)


class Group(NamedTuple):
    """The runs that are side by side, at one pull."""

    own: np.ndarray
    keys: np.ndarray
    faults: np.ndarray  # its one entry has the bits of every fault so far
    start: np.ndarray  # and `first_pull`, as in `Block`
    first_pull: int
    arms: int
    runs: int  # with any padding, which repeats the last run
    pull: int  # the true t


class Lane(NamedTuple):
    group: Group
    run: int
    fault: Fault


class Open(Protocol):
    def __call__(self, data: StageData, group: Group, /) -> None:
        """Put this stage, and those inside it, in their first state."""


class Reaches(Protocol):
    def __call__(
        self, data: StageData, lane: Lane, tally: np.ndarray, t: int, asked: bool, /
    ) -> bool:
        """Whether the rule is asked, given whether this stage is."""


class Decide(Protocol):
    def __call__(
        self,
        data: StageData,
        lane: Lane,
        tally: np.ndarray,
        t: int,
        asked: bool,
        chances: Column,
        /,
    ) -> None:
        """Fill the chances, having seen t pulls."""


class Learn(Protocol):
    def __call__(
        self, data: StageData, lane: Lane, tally: np.ndarray, t: int, arm: float, reward: float, /
    ) -> None:
        """Observe a pull, and then add it to the tally's counts."""


class Stage(NamedTuple):
    open: Open
    reaches: Reaches
    decide: Decide
    learn: Learn


class ByArm(NamedTuple):
    """Code for tables with a row for each arm."""

    column_of: Part  # (rows, where the table begins, lane) -> `Column`
    seen_by: Part  # (tally, lane, t) -> `Seen`
    entry: Part  # (a column, an arm as a float) -> its entry
    is_arm: Part  # (a float, group)
    count: Part  # (tally, lane, arm, reward) adds a pull to the counts


@jitable
def paired_counts(tally: np.ndarray, run: int) -> PairCounts:
    four = (0.0, 0.0, 0.0, 0.0)
    wins, other_wins, losses, other_losses = read_tuple(tally, COUNTS + run, STRIDE, four)
    return wins, losses, other_wins, other_losses


@jitable
def _count_of_two(tally: np.ndarray, lane: Lane, arm: float, reward: float) -> None:
    before = paired_counts(tally, lane.run)
    after = with_counts(before, arm == 1, after_pull(before, arm == 1, reward))
    write_tuple(tally, COUNTS + lane.run, STRIDE, (after[0], after[2], after[1], after[3]))


@cached
def by_arm(fixed_arms: int | None) -> ByArm:
    """For that many arms, without branches; or with None, for any number."""
    few, two = fixed_arms is not None, fixed_arms == 2

    @jitable
    def column_of(table: np.ndarray, at: int, lane: Lane) -> Column:
        return column(table, at + lane.run, STRIDE, fixed_arms, lane.group.arms, lane.fault, None)

    @jitable
    def seen_by(tally: np.ndarray, lane: Lane, t: int) -> Seen:
        wins = column_of(tally, COUNTS, lane)
        return Seen(wins, column_of(tally, COUNTS + len(wins) * STRIDE, lane), t)

    @jitable
    def entry(values: Column, arm: float) -> float:
        return pick(values, arm) if few else values[int(arm)]

    @jitable
    def is_arm(number: float, group: Group) -> bool:
        if two:
            return (number == 0) | (number == 1)
        return (number >= 0) & (number < group.arms) & (number == np.floor(number))

    @jitable
    def count(tally: np.ndarray, lane: Lane, pulled: float, reward: float) -> None:
        wins, losses, _ = seen_by(tally, lane, 0)
        if few:
            for arm in range(len(wins)):
                wins[arm] += where(pulled == arm, reward, 0.0)
                losses[arm] += where(pulled == arm, 1 - reward, 0.0)
        else:
            wins[int(pulled)] += reward
            losses[int(pulled)] += 1 - reward

    return ByArm(column_of, seen_by, entry, is_arm, _count_of_two if two else count)


@outlined
def open_tally(tally: np.ndarray, start: np.ndarray) -> None:
    for row in range(start.size):
        for run in range(STRIDE):
            tally[COUNTS + row * STRIDE + run] = start.flat[row]
