"""Extremes and sorting, by comparisons that a tape can record."""

import math
import operator
from collections.abc import Iterable
from functools import partial

import numpy as np

from banditproof.model.numbers.real import Real
from banditproof.model.tracing.kinds import Held
from banditproof.model.tracing.stand_ins.operators import Function, binary, chosen, is_open, objects
from banditproof.model.tracing.tape import Traced


def _extreme(beats: Function, *members: Held, key: Function | None = None, **empty: Held) -> Held:
    """The first member that no other beats."""
    row = [*(members[0] if len(members) == 1 else members)]
    if not row:
        return max(row, **empty)  # the default, or Python's own complaint
    best, *others = row
    score = key(best) if key else best
    for member in others:
        rival = key(member) if key else member
        better = binary(beats, rival, score)
        best, score = chosen(better, member, best), chosen(better, rival, score)
    return best


largest, smallest = partial(_extreme, operator.gt), partial(_extreme, operator.lt)


def is_nan(x: Held) -> bool:
    """On a tape a comparison with NaN is in doubt, so there exact arithmetic has the last word."""
    value = x.value if isinstance(x, Real) else x
    return isinstance(value, float) and math.isnan(value)


def _spreading_nan(extreme: Function) -> Function:
    """As numpy has it, unlike Python."""

    def apply(*members: Held) -> Held:
        row = members[0] if len(members) == 1 else members
        return math.nan if any(map(is_nan, row)) else extreme(row)

    return apply


def ignoring_nan(extreme: Function) -> Function:
    return lambda row: extreme([x for x in row if not is_nan(x)] or [math.nan])


maximum, minimum = _spreading_nan(largest), _spreading_nan(smallest)


def order_of(row: np.ndarray) -> list[Held]:
    """NaN goes last."""
    places = [place for place, x in enumerate(row) if not is_nan(x)]
    return in_order(places, key=row.__getitem__) + sorted(set(range(len(row))) - set(places))


def sort(row: np.ndarray) -> np.ndarray:
    return objects([*in_order(x for x in row if not is_nan(x)), *filter(is_nan, row)])


def place_of(extreme: Function, members: np.ndarray) -> Held:
    """Of the first NaN, if there is one."""
    if any(map(is_nan, members)) and not any(isinstance(x, Traced) for x in members):
        return [*map(is_nan, members)].index(True)
    return extreme(range(len(members)), key=members.__getitem__)


def in_order(members: Iterable[Held], key: Function | None = None, reverse: bool = False) -> Held:
    """Stable, by comparisons that do not depend on the order found."""
    members = list(members)
    keys = [*map(key, members)] if key else members.copy()
    if not any(map(is_open, keys)):
        return [members[i] for i in sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)]
    for end in range(1, len(keys)):
        for i in range(end, 0, -1):
            swap = binary(operator.gt if reverse else operator.lt, keys[i], keys[i - 1])
            for row in (keys, members):
                row[i - 1], row[i] = (
                    chosen(swap, row[i], row[i - 1]),
                    chosen(swap, row[i - 1], row[i]),
                )
    return members
