"""A growing set of states, which gives each distinct row a place."""

from collections.abc import Hashable

import numpy as np

from banditproof.model.compiled.jit import kernel
from banditproof.model.compiled.randomness import subkey
from banditproof.model.machines.machine import States
from banditproof.model.numbers.arrays import Numbers
from banditproof.model.numbers.systems import Floats, NumberSystem, Precise


class StateTable:
    """Rows must fill whole 64-bit words. Places follow the order of first arrival."""

    def __init__(self, like: np.ndarray, states: int) -> None:
        self._dtype = like.dtype
        self._words = np.empty((0, like.view(np.uint64).shape[1]), np.uint64)
        self._slots = np.empty(0, np.int32)
        self.size = 0
        self._reserve(states * 3 // 2)

    @property
    def rows(self) -> np.ndarray:
        return self._words[: self.size].view(self._dtype)

    def add(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The place of each row, and which of the rows were the first of their kind."""
        places, firsts = np.empty((2, len(rows)), np.intp)
        before, done = self.size, 0
        while done < len(rows):
            if self.size == len(self._words):
                self._reserve(2 * self.size)
            done, self.size = _insert(
                rows.view(np.uint64),
                done,
                self._words,
                self.size,
                self._slots,
                places,
                firsts,
                before,
            )
        return places, firsts[: self.size - before]

    def _reserve(self, room: int) -> None:
        kept, room = self.rows, max(room, 64)
        self._words = np.empty((room, self._words.shape[1]), np.uint64)
        self._slots = np.full(1 << (2 * room).bit_length(), -1, np.int32)
        self.size = 0
        self.add(kept)


def keys_of(states: States, labels: dict[Hashable, int]) -> np.ndarray:
    """Rows that are the same only for states that are."""
    words = [field.words(labels) for field in states.real if isinstance(field, Numbers)]
    assert len(words) == len(states.real), "plain floats cannot tell states apart"
    if not words:
        return states.whole
    return np.hstack([states.whole.view(np.uint64), *words]).view(states.whole.dtype)


@kernel
def _insert(
    rows: np.ndarray,
    start: int,
    words: np.ndarray,
    size: int,
    slots: np.ndarray,
    places: np.ndarray,
    firsts: np.ndarray,
    before: int,
) -> tuple[int, int]:
    """Open addressing, until the rows or the room run out."""
    width, mask = rows.shape[1], len(slots) - 1
    for row in range(start, len(rows)):
        if size == len(words):
            return row, size
        # States arrive in runs that differ only in their first byte, so those stay neighbours.
        key = subkey(np.uint64(0), rows[row, 0] >> np.uint64(3))
        for word in range(1, width):
            key = subkey(key, rows[row, word])
        slot = np.int64(key + (rows[row, 0] & np.uint64(7))) & mask
        while slots[slot] >= 0:
            word = 0
            while word < width and words[slots[slot], word] == rows[row, word]:
                word += 1
            if word == width:
                break
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            for word in range(width):
                words[size, word] = rows[row, word]
            slots[slot], firsts[size - before] = size, row
            size += 1
        places[row] = slots[slot]
    return len(rows), size


def state_bytes(arms: int, numbers: NumberSystem, t: int, denominators_grow: bool) -> float:
    """The general chain's peak memory for each state of a stage."""
    if isinstance(numbers, Floats):
        return 90.0 * arms
    fraction = 2 * t + 0.15 * t * t * denominators_grow
    return (3 * arms + 4) * (
        120 + (0.5 * numbers.digits if isinstance(numbers, Precise) else fraction)
    )
