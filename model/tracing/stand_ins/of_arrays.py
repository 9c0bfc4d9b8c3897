"""numpy's functions of whole arrays."""

import math
import operator
from collections.abc import Iterable
from functools import partial, reduce
from itertools import accumulate, pairwise

import numpy as np

from banditproof.model.tracing.kinds import Held, Quantity, Truth
from banditproof.model.tracing.stand_ins.of_numbers import is_close, nan_to_num, rounded, sqrt
from banditproof.model.tracing.stand_ins.operators import (
    Function,
    all_of,
    any_of,
    binary,
    dot,
    elementwise,
    exact,
    objects,
    over,
    plus,
    power,
    times,
)
from banditproof.model.tracing.stand_ins.ordering import (
    ignoring_nan,
    is_nan,
    largest,
    maximum,
    minimum,
    order_of,
    place_of,
    smallest,
    sort,
)
from banditproof.model.tracing.tape import select, truth


def _along(function: Function) -> Function:
    """For a function of one row, with numpy's `axis`."""

    def apply(
        array: Held, axis: int | None = None, *, keepdims: bool = False, **more: Held
    ) -> Held:
        array = objects(array)
        if axis is None or array.ndim == 1:
            found = function(array.ravel(), **more)
            return objects(found).reshape([1] * array.ndim) if keepdims else found
        found = np.apply_along_axis(lambda row: objects(function(row, **more)), axis, array)
        return np.expand_dims(found, axis) if keepdims else found

    return apply


def total(members: Iterable[Held], start: Quantity = 0) -> Held:
    return reduce(plus, members, start)


def _mean(row: np.ndarray) -> Quantity:
    return over(total(row), len(row))


def _median(row: np.ndarray) -> Quantity:
    middle = sort(row)[(len(row) - 1) // 2 : len(row) // 2 + 1]
    return math.nan if any(map(is_nan, row)) else _mean(middle)


def _running(step: Function) -> Function:
    return lambda row: objects([*accumulate(objects(row).ravel(), step)])


def _searchsorted(row: Held, sought: Held, side: str = "left") -> Held:
    passed = partial(binary, operator.lt if side == "left" else operator.le)
    return elementwise(lambda x: total(passed(member, x) for member in objects(row)))(sought)


def _interp(x: Held, xp: Held, fp: Held) -> Held:
    def at(x: Held) -> Held:
        found = points[0][1]
        for (start, first), (end, last) in pairwise(points):
            between = first + (last - first) * (x - start) / (end - start)
            found = select(x >= end, last, select(x > start, between, found))
        return found

    points = [*zip(map(exact, xp), map(exact, fp), strict=True)]
    return elementwise(at)(x)


def _variance(row: np.ndarray, ddof: int = 0) -> Quantity:
    return over(total(power(plus(row, -_mean(row)), 2)), len(row) - ddof)


def _where(condition: Truth, *values: Held) -> Held:
    return elementwise(select)(condition, *values) if values else np.nonzero(condition)


def _clip(
    x: Held, a_min: Held = None, a_max: Held = None, *, min: Held = None, max: Held = None
) -> Held:
    for extreme, ends in ((maximum, (a_min, min)), (minimum, (a_max, max))):
        for end in ends:
            x = x if end is None else elementwise(extreme)(x, end)
    return x


# Functions of numpy, most of which are methods of an array too.
OF_ARRAYS: dict[str, Function] = {
    "sum": _along(total),
    "prod": _along(lambda row: reduce(times, row, 1)),
    "mean": _along(_mean),
    "var": _along(_variance),
    "std": _along(lambda row, ddof=0: sqrt(_variance(row, ddof))),
    "median": _along(_median),
    "max": _along(maximum),
    "min": _along(minimum),
    "amax": _along(maximum),
    "amin": _along(minimum),
    "argmax": _along(partial(place_of, largest)),
    "argmin": _along(partial(place_of, smallest)),
    "any": _along(any_of),
    "all": _along(all_of),
    "count_nonzero": _along(lambda row: total(map(truth, row))),
    "argsort": lambda row, kind=None: objects(order_of(objects(row))),
    "nanmax": _along(ignoring_nan(largest)),
    "nanmin": _along(ignoring_nan(smallest)),
    "nan_to_num": nan_to_num,
    "cumsum": _running(plus),
    "cumprod": _running(times),
    "dot": dot,
    "round": lambda array, decimals=None: elementwise(rounded)(array, decimals),
    "clip": _clip,
    "where": _where,
    "isclose": is_close,
    "allclose": lambda *given, **limits: all_of(objects(is_close(*given, **limits)).flat),
    "ptp": _along(lambda row: binary(operator.sub, maximum(row), minimum(row))),
    "searchsorted": _searchsorted,
    "interp": _interp,
}
