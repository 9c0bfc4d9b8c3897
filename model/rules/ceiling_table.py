"""The table that ceilings.py keeps for a run, and its searches.

After the numbers named below come rows with a place for each arm: the ceilings, the list of ties,
the members of the summaries, and scratch.
"""

from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import bits_of, read, write
from banditproof.model.compiled.vectors import (
    WIDE,
    first_mark,
    larger,
    largest,
    load_wide,
    marks_at_most,
    store,
    those_below,
)
from banditproof.model.rules.contracts import RuleParams

# The length of the list, the place last chosen in it, and the bound on the rest. Then of the
# window: its first and last t, its outlook, its length, and the nanoseconds lost to loose ceilings.
COUNT, PLACE, REST, OPENED, EXPIRY, OUTLOOK, WINDOW, WASTE, CEILINGS = range(9)


class Params(NamedTuple):
    rule: RuleParams
    arms: int
    stride: int  # from one row to the next
    nanoseconds: float  # of one index, in a vector

    @classmethod
    def of(cls, rule: RuleParams, arms: int, nanoseconds: float) -> "Params":
        return cls(rule, arms, -(-arms // WIDE) * WIDE, float(nanoseconds))


@jitable
def list_at(params: Params) -> int:
    return CEILINGS + params.stride


@jitable
def summaries_at(params: Params) -> int:
    return CEILINGS + 2 * params.stride + WIDE  # the list moves in whole vectors


@jitable
def listed(table: np.ndarray, place: int, params: Params) -> int:
    return int(read(table, list_at(params) + place))


@jitable
def highest(table: np.ndarray, params: Params) -> float:
    top = load_wide(table, CEILINGS)
    for at in range(WIDE, params.stride, WIDE):
        top = larger(top, load_wide(table, CEILINGS + at))
    return largest(top)


@jitable
def first_reaching(table: np.ndarray, level: float, params: Params) -> int:
    for at in range(0, params.stride, WIDE):
        marks = marks_at_most(level, load_wide(table, CEILINGS + at))
        if marks:
            return at + first_mark(marks)
    return 0


@jitable
def list_reaching(table: np.ndarray, level: float, params: Params) -> tuple[int, float]:
    """List the arms whose ceilings reach `level`. Returns how many, and the highest of the rest."""
    count, rest = 0, those_below(load_wide(table, CEILINGS), level)
    for at in range(0, params.stride, WIDE):
        ceilings = load_wide(table, CEILINGS + at)
        marks, rest = marks_at_most(level, ceilings), larger(rest, those_below(ceilings, level))
        while marks and at + first_mark(marks) < params.arms:
            write(table, list_at(params) + count, at + first_mark(marks))
            count, marks = count + 1, marks & (marks - 1)
    return count, largest(rest)


@jitable
def strike_off(table: np.ndarray, place: int, count: int, params: Params) -> None:
    for at in range(list_at(params) + place, list_at(params) + count - 1, WIDE):
        store(table, at, load_wide(table, at + 1))
    write(table, COUNT, count - 1)


@jitable
def same(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    """By their bits, since an unpulled arm's summary may hold NaN."""
    equal = True
    for member in range(len(first)):
        equal &= bits_of(first[member]) == bits_of(second[member])
    return equal
