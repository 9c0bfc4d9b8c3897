"""What a chain shows its observers at each pull."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Move:
    """The states from which one arm is pulled."""

    states: np.ndarray | slice
    flow: np.ndarray  # m(x) c_k(x)
    won: np.ndarray  # the part of the flow that wins
    lost: np.ndarray

    def without(self, stopped: np.ndarray | None) -> "Move":
        if stopped is None:
            return self
        kept = ~stopped[self.states]
        parts = (np.arange(len(stopped))[self.states], self.flow, self.won, self.lost)
        return Move(*(part[kept] if len(part) else part for part in parts))


@dataclass(frozen=True)
class Stage:
    """The distribution before pull t, and where it goes. The last stage has no moves.

    The compiled chain shows each stage in parts, and a part counts only its own doubts.
    """

    t: int
    wins: np.ndarray
    losses: np.ndarray
    mass: np.ndarray
    moves: list[Move]
    dropped: float  # mass dropped so far
    doubted: Any  # mass so far that met a near tie which could not be settled
