"""The functions that make up a rule's compiled forms, and what each must do.

Each is `@jitable`. A form brings its own `params`, which engines pass on without reading.
Kernels are cached by the functions that they are made of.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from banditproof.model.kinds import Value

# Wins of arm 0, losses of arm 0, wins of arm 1, losses of arm 1.
PairCounts: TypeAlias = tuple[Any, ...]
# Floats in a kernel, and arrays of any number system in a `Rule.recurrence`.
PairCarry: TypeAlias = tuple[Any, ...]
RuleParams: TypeAlias = Any


class BeginPair(Hashable, Protocol):
    def __call__(self, counts: PairCounts, params: RuleParams, /) -> PairCarry: ...


class PairChance(Hashable, Protocol):
    def __call__(
        self, carry: PairCarry, counts: PairCounts, t: float, params: RuleParams, /
    ) -> Value:
        """The chance of arm 0, or NaN if the rule fails."""


class AdvancePair(Hashable, Protocol):
    def __call__(
        self,
        carry: PairCarry,
        before: PairCounts,
        second: Value,
        reward: Value,
        params: RuleParams,
        /,
    ) -> PairCarry:
        """The carry after one pull, which was of arm 1 if `second`."""


class TidyPair(Hashable, Protocol):
    def __call__(self, carry: PairCarry, counts: PairCounts, params: RuleParams, /) -> PairCarry:
        """The same carry, in a form that floats can hold for a few more pulls."""


class WornPair(Hashable, Protocol):
    def __call__(self, carry: PairCarry, /) -> bool:
        """Whether it must be tidied before its next chance."""


class AdvanceTable(Hashable, Protocol):
    def __call__(
        self,
        table: np.ndarray,
        counts: np.ndarray,
        arm: np.ndarray,
        reward: np.ndarray,
        runs: int,
        params: RuleParams,
        /,
    ) -> None:
        """Take each run's column of the table past one pull. `counts` are those before it: a row
        of wins for each arm, then those of losses."""


class FillFromTable(Hashable, Protocol):
    def __call__(
        self,
        table: np.ndarray,
        counts: np.ndarray,
        runs: int,
        chances: np.ndarray,
        params: RuleParams,
        /,
    ) -> None:
        """Fill chances[:, :runs]. It may also mend the table."""


class FillFirstChances(Hashable, Protocol):
    def __call__(
        self,
        counts: np.ndarray,
        stride: int,
        t: float,
        runs: int,
        out: np.ndarray,
        params: RuleParams,
        /,
    ) -> None:
        """Put each run's chance of arm 0 in `out`, or NaN if the rule fails. A run's four counts
        are `stride` apart."""


class StateBlock(NamedTuple):
    """Two-armed states with equal pulls. Columns count the wins of arm 0, in whole vectors; rows
    count those of arm 1, and come in order."""

    pulls: int
    other_pulls: int
    least: int  # wins of arm 0
    columns: int
    other_least: int


class OpenBlock(Hashable, Protocol):
    def __call__(
        self, block: StateBlock, rows: int, scratch: np.ndarray, params: RuleParams, /
    ) -> None:
        """Prepare what the rows share. Scratch is zero before a run of blocks."""


class FillRow(Hashable, Protocol):
    def __call__(
        self, block: StateBlock, row: int, scratch: np.ndarray, params: RuleParams, /
    ) -> bool:
        """Put the chances of arm 0, all within [0, 1], in scratch[CHANCE]. Returns whether it
        marked any of them in scratch[DOUBT]: with 1 to be decided again exactly, or with minus
        the share of the state's mass that may go the wrong way."""


class Score(Hashable, Protocol):
    def __call__(
        self,
        wins: np.ndarray,
        losses: np.ndarray,
        t: float,
        keys: np.ndarray,
        runs: int,
        scores: np.ndarray,
        scratch: np.ndarray,
        params: RuleParams,
        /,
    ) -> float:
        """Fill scores[:, :runs], perhaps at random from each run's key. Returns the chance of
        pulling uniformly instead."""


class LeavingBound(Hashable, Protocol):
    def __call__(
        self,
        wins: np.ndarray,
        losses: np.ndarray,
        leader: int,
        limits: tuple[float, float, float],
        t: float,
        plan: np.ndarray,
        params: RuleParams,
        /,
    ) -> float:
        """At least the chance of leaving, for as long as the leader's losses, each other arm's
        wins and the pulls grow by at most `limits`. `plan` has room for a note of arms + 1 floats.
        """


class LeavingCandidate(Hashable, Protocol):
    def __call__(
        self,
        wins: np.ndarray,
        losses: np.ndarray,
        leader: int,
        bound: float,
        t: float,
        plan: np.ndarray,
        stream: np.ndarray,
        params: RuleParams,
        /,
    ) -> int:
        """An arm. Each but the leader has its true chance over the bound."""


# `Standings` keep a table of floats for each run. Their note is a tuple of floats on the arm last
# chosen, from which a run can often tell, without its table, that it chooses that arm again.
Note: TypeAlias = tuple[float, ...]
Context: TypeAlias = Any  # what the runs share at one t
NO_ARM = -1  # is chosen where the rule fails


class Luck(NamedTuple):
    """The random numbers of one choice."""

    uniform: float  # in [0, 1)
    key: np.uint64  # of a stream for any more


class Schedule(Hashable, Protocol):
    def __call__(self, t: float, params: RuleParams, /) -> tuple[float, Context]:
        """The chance of pulling uniformly, in place of choosing; and the context."""


class OpenTable(Hashable, Protocol):
    def __call__(self, table: np.ndarray, start: np.ndarray, params: RuleParams, /) -> None:
        """Fill a table of zeros. The rows of `start` are the wins and the losses."""


class LearnCounts(Hashable, Protocol):
    def __call__(
        self, table: np.ndarray, arm: int, wins: float, losses: float, params: RuleParams, /
    ) -> None:
        """The arm's counts have grown to these, by any number of pulls or none."""


class ChooseArm(Hashable, Protocol):
    def __call__(
        self, table: np.ndarray, t: float, context: Context, luck: Luck, params: RuleParams, /
    ) -> tuple[int, Note]:
        """The arm, and a note on it. Every pull that the rule sees has been learnt."""


class Stays(Hashable, Protocol):
    def __call__(self, note: Note, t: float, context: Context, luck: Luck, /) -> bool:
        """True only if this luck chooses the noted arm. If not, the same luck is then given to
        `ChooseArm`. It runs in vectors."""


class AdvanceNote(Hashable, Protocol):
    def __call__(
        self, note: Note, arm: int, wins: float, losses: float, won: bool, params: RuleParams, /
    ) -> Note:
        """The note after a pull of its arm, which now has these counts. It runs in vectors."""


class Lane(NamedTuple):
    """One run's floats in rows that many runs share. `Several` keep their state in one."""

    rows: np.ndarray
    at: int  # of the first
    stride: int


class OpenLane(Hashable, Protocol):
    def __call__(self, lane: Lane, start: np.ndarray, params: RuleParams, /) -> None:
        """The rows of `start` are the wins and the losses."""


class Weights(Hashable, Protocol):
    def __call__(self, lane: Lane, context: Context, params: RuleParams, /) -> tuple[float, ...]:
        """For each arm, a number in proportion to its chance."""


class AdvanceLane(Hashable, Protocol):
    def __call__(
        self, lane: Lane, arm: float, wins: float, losses: float, won: bool, params: RuleParams, /
    ) -> None:
        """After one pull of an arm, which now has these counts."""
