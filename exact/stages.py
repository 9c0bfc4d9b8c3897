"""What a chain shows its observers at each pull."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from banditproof.model.kinds import Value


@dataclass(frozen=True)
class Move:
    """The states from which one arm is pulled."""

    states: np.ndarray | slice
    flow: np.ndarray  # m(x) c_k(x)
    win: Value  # the chance of each outcome: one number, or one for each of the states
    lose: Value

    @cached_property
    def won(self) -> np.ndarray:
        return _times(self.flow, self.win)

    @cached_property
    def lost(self) -> np.ndarray:
        return _times(self.flow, self.lose)

    def without(self, stopped: np.ndarray | None) -> "Move":
        if stopped is None:
            return self
        kept = ~stopped[self.states]
        parts = (np.arange(len(stopped))[self.states], self.flow, self.win, self.lose)
        return Move(*(part[kept] if isinstance(part, np.ndarray) else part for part in parts))


def _times(flow: np.ndarray, chance: Value) -> np.ndarray:
    """An outcome that cannot happen gets no flow at all, and so makes no states."""
    if isinstance(chance, np.ndarray):
        return flow * chance
    return flow[:0] if chance == 0 else flow * np.fromiter([chance], flow.dtype)


@dataclass(frozen=True)
class Stage:
    """The distribution before pull t, and where it goes. The last stage has no moves.

    The compiled chain shows each stage in parts, whose `doubted` leaves out this pull.
    """

    t: int
    wins: np.ndarray
    losses: np.ndarray
    mass: np.ndarray
    moves: list[Move]
    dropped: float  # mass dropped so far
    doubted: Any  # mass so far that met a near tie which could not be settled
