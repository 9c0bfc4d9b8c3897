"""The rewards on two arms, 64 pulls of an arm to a word, from the highest bit down.

A pull wins if its uniform number is below the mean. The first binary digit in which the two differ
decides that, so one random word gives the next digit of 64 such numbers and settles half of those
still open. A dozen random words then make 64 rewards, and no mean is rounded, however small.
"""

from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import as_integer, where
from banditproof.model.compiled.randomness import Burst, burst, next_burst
from banditproof.model.kinds import Value

WORD = 64
NO_BITS, ALL_BITS = np.uint64(0), np.uint64(2**WORD - 1)


class Draft(NamedTuple):
    """A word of rewards, as far as the digits so far decide it."""

    wins: Value
    open: Value
    luck: Burst


@jitable
def blank(key: Value, arm: Value, earlier_pulls: Value) -> Draft:
    """Pulls count from the run's start. The key's counters from 0 up are left to `next_luck`."""
    luck = burst(key, -2 - as_integer(earlier_pulls + 2 * arm))
    return Draft(key & NO_BITS, key | ALL_BITS, luck)


@jitable
def with_digit(draft: Draft, one: Value) -> Draft:
    """Given whether the mean's next digit is 1."""
    digit = where(one, ALL_BITS, NO_BITS)
    differ = draft.open & (draft.luck[0] ^ digit)
    return Draft(draft.wins | (differ & digit), draft.open ^ differ, next_burst(draft.luck))


@jitable
def first_digit(fraction: Value) -> tuple[Value, Value]:
    """Whether it is 1, and the fraction that the later ones make. Those of 1 are all 1."""
    one = fraction >= 0.5
    return one, where(one, 2 * fraction - 1, 2 * fraction)


class Stretch:
    """In Python: the rewards that runs can reach within WORD more pulls."""

    def __init__(self, keys: np.ndarray, means: np.ndarray, pulls: np.ndarray) -> None:
        """`means` and the `pulls` since the start have shape (2, runs)."""
        self.first = pulls - pulls % WORD
        arms, later = np.arange(2)[:, None], np.array([0, WORD])[:, None, None]
        draft, rest = blank(keys, arms, self.first + later), means
        while draft.open.any():
            one, rest = first_digit(rest)
            draft = with_digit(draft, one)
        self.words = draft.wins.view(np.int64)

    def rewards(self, arm: np.ndarray, pulls: np.ndarray) -> np.ndarray:
        runs = np.arange(len(arm))
        word, bit = np.divmod(pulls - self.first[arm, runs], WORD)
        return (self.words[word, arm, runs] << bit < 0).astype(np.int64)
