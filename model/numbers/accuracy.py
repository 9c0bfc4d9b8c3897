"""How far float chances may be from the true ones. docs/float-interval.md has the argument."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from banditproof.model.values import BetaParameters

UNIT = 2.0**-53  # the most that one rounding changes a float, relatively
TINY = 1e-300  # stands for any chance above 0 that is smaller
VAGUE = 1e-250  # of a float chance below this, but above 0, no more than that is known


class Form(Enum):
    """The forms in which the exact engine asks a rule for float chances."""

    FLOATS, RECURRENCE, ROWS, PAIR = range(4)


class Accuracy(NamedTuple):
    """In any state not marked as doubtful, the chance of any set of arms is wrong by at most

        absolute + relative * (the contested chance).

    The contested chance is 1 less the largest chance. For `Rows` it is min(1 - c, 2 c + 2 c'),
    where c is the chance of arm 0 and c' is that chance in the first row of the same column.
    Each member is a number, or an array with an entry for each count of pulls.
    """

    absolute: float | np.ndarray
    relative: float | np.ndarray = 0.0


FEW_ROUNDINGS = Accuracy(UNIT, 4 * UNIT)  # shares, mixed with a rate that is known exactly


def even_shares(form: Form) -> Accuracy:
    """For chances that are 0 or 1/n. Every form but `floats` is for two arms, and so is exact."""
    return Accuracy(0.0, 2 * UNIT if form is Form.FLOATS else 0.0)


def add_exactly(priors: Sequence[BetaParameters]) -> bool:
    """Whether floats hold these shapes, and their sums with counts, with no rounding."""
    return all(2**16 % shape.denominator == 0 for prior in priors for shape in prior)
