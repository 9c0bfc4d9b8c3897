"""What the tuned paths share.

The states with given pulls of each arm form a block: rows count the wins of arm 1 and columns
those of arm 0. Only a box of each block is kept.
"""

import threading
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.vectors import WIDTH, aligned_zeros, load, spread, total

FAR = 1 << 40
EMPTY = (FAR, -FAR, FAR, -FAR)  # a box is (first row, end row, first column, end column)
# Columns of the totals for each pull.
FIRST_ARM, SECOND_ARM, REWARD, DROPPED, DOUBTED, CONTESTED, CELLS, TOTALS = range(8)


class Space(threading.local):
    """Each thread's reusable arrays."""

    def zeros(self, name: str, length: int) -> np.ndarray:
        """Zero when new. Kernels that need that leave it so."""
        if len(getattr(self, name, ())) < length:
            setattr(self, name, aligned_zeros(2 * length))
        return getattr(self, name)


class Flows(NamedTuple):
    """One block's flows."""

    pulls: tuple[int, int]  # of each arm, before this pull
    least: tuple[int, int]  # wins of each arm in the first cell
    on_arm: np.ndarray  # (arm, wins of arm 1, wins of arm 0)


@outlined
def shrink(masses: np.ndarray, length: int, droppable: float) -> tuple[int, int, float]:
    """The range left when each end gives up at most `droppable`, and the mass given up."""
    start, end, head, tail = 0, length, 0.0, 0.0
    while start < end and head + masses[start] <= droppable:
        head += masses[start]
        start += 1
    while start < end and tail + masses[end - 1] <= droppable:
        tail += masses[end - 1]
        end -= 1
    return start, end, head + tail


@jitable
def summed(masses: np.ndarray) -> float:
    sums, whole = spread(0.0), len(masses) & -WIDTH
    for at in range(0, whole, WIDTH):
        sums = sums + load(masses, at)
    rest = total(sums)
    for at in range(whole, len(masses)):
        rest += masses[at]
    return rest


@jitable
def contested(first: float, second: float, as_first_row: float) -> float:
    """At least a block's mass times its contested chance, as `Accuracy` defines that for rows.
    The arguments are its flow on each arm, and on arm 0 if every row chose like the first."""
    return min(second, 2 * (first + as_first_row))


@jitable
def arrival(weights: tuple[float, ...], wins: int, pulls: int) -> tuple[float, float, float]:
    """For an arm with these counts: the chances of the win and of the loss that lead here, and
    of a win next. Each is (weight + slope * count) / (both weights + slope * pulls)."""
    win, lose, size, slope = weights
    before, now = 1 / (size + slope * max(pulls - 1, 0)), 1 / (size + slope * pulls)
    return (
        (win + slope * (wins - 1)) * before,
        (lose + slope * (pulls - 1 - wins)) * before,
        (win + slope * wins) * now,
    )
