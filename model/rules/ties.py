"""Which arms share the largest score."""

import math
from itertools import pairwise

import numpy as np
from flint import arb

from banditproof.model import values
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.kinds import Scalar, Value

# Floats this near, relatively, may stand for equal numbers: 256 units in the last place.
SLACK = 2.0**-44


def read_ties(ties: str) -> str:
    return values.word("value of ties", ties, ("even", "first"))


@jitable
def lowest_tie(best: Value, slack: float) -> Value:
    """The least score that counts as tied with `best`."""
    if slack == 0:
        return best
    return best * where(best > 0, 1 - slack, 1 + slack)


def first_only(tied: np.ndarray) -> np.ndarray:
    return tied & (np.cumsum(tied, axis=0) == 1)


def exact_ranks(numbers: list[Scalar]) -> tuple[np.ndarray, np.ndarray]:
    """Ranks of fractions, balls and infinities, and which of them were too near to tell apart."""

    def order(at: int) -> tuple[float, Scalar]:
        number = numbers[at]
        if isinstance(number, float):
            return math.copysign(1, number), 0
        return 0, number.mid().fmpq() if isinstance(number, arb) else number

    ranks = np.zeros(len(numbers), np.int64)
    vague = np.zeros(len(numbers), bool)
    ordered = sorted(range(len(numbers)), key=order)
    for below, at in pairwise(ordered):
        lower, number = numbers[below], numbers[at]
        if isinstance(lower, float) or isinstance(number, float):
            same = order(below) == order(at)
        elif isinstance(lower, arb) or isinstance(number, arb):
            same = arb(lower).overlaps(arb(number))
            vague[ranks[below]] |= same
        else:
            same = lower == number
        ranks[at] = ranks[below] + (not same)
    return ranks, vague[ranks]


def differ(tied: np.ndarray, feature: np.ndarray) -> np.ndarray:
    """Whether the tied arms of each state differ in `feature`."""
    feature = np.broadcast_to(feature, tied.shape)
    first = np.take_along_axis(feature, tied.argmax(axis=0)[None], axis=0)
    return (tied & (feature != first)).any(axis=0)
