"""A quick first pass: a float with a loose bound on its error, which settles all but near ties.

An estimate is (value, error). The error is NaN or infinite if nothing is known. Errors are rounded
too, so whoever compares estimates doubles them. The steps are named as in enclosures.py.
"""

import math

import numpy as np

from banditproof.model.compiled.functions import fast_exp, fast_log
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import bits_of, float_with, where
from banditproof.model.tracing.enclosures import HIGH, LOW, WHOLE_BELOW, Enclosure

Estimate = tuple[float, float]
VALUE, ERROR = range(2)

_ROUNDING, _TINY = 2.0**-50, 1e-300
_TWICE_THE_BITS_OF_1 = np.uint64(2 * 1023 << 52)


@jitable
def whole(value: float) -> Estimate:
    return value, -0.0  # adding -0.0 compiles to nothing


@jitable
def of_enclosure(x: Enclosure) -> Estimate:
    return x[LOW], where(x[LOW] == x[HIGH], 0.0, x[HIGH] - x[LOW])


@jitable
def ends(x: Estimate) -> tuple[float, float]:
    return x[VALUE] - 2 * x[ERROR], x[VALUE] + 2 * x[ERROR]


@jitable
def _rounded(value: float, error: float) -> Estimate:
    return value, error + (abs(value) * _ROUNDING + _TINY)


@jitable
def add_counts(x: Estimate, y: Estimate) -> Estimate:
    return whole(x[VALUE] + y[VALUE])


@jitable
def add_wholes(x: Estimate, y: Estimate) -> Estimate:
    """For whole numbers too small to be rounded, whose errors are 0 unless they are unknown."""
    return x[VALUE] + y[VALUE], x[ERROR] + y[ERROR]


@jitable
def subtract_wholes(x: Estimate, y: Estimate) -> Estimate:
    return x[VALUE] - y[VALUE], x[ERROR] + y[ERROR]


@jitable
def multiply_wholes(x: Estimate, y: Estimate) -> Estimate:
    return x[VALUE] * y[VALUE], x[ERROR] + y[ERROR]


@jitable
def ratio(x: Estimate, y: Estimate) -> Estimate:
    """Of two such numbers. It is exact if it is 0 or 1, and unknown if y is 0."""
    inverse, is_one = np.divide(1.0, y[VALUE]), x[VALUE] == y[VALUE]
    value = x[VALUE] * inverse
    error = where(is_one, 0.0 * inverse, abs(value) * _ROUNDING)
    return where(is_one, 1.0, value), error + (x[ERROR] + y[ERROR])


@jitable
def add(x: Estimate, y: Estimate) -> Estimate:
    return _rounded(x[VALUE] + y[VALUE], x[ERROR] + y[ERROR])


@jitable
def subtract(x: Estimate, y: Estimate, same: bool = False) -> Estimate:
    """They may be known to be the `same` number."""
    value, error = _rounded(x[VALUE] - y[VALUE], x[ERROR] + y[ERROR])
    return value, where(same & (error < math.inf), 0.0, error)


@jitable
def multiply(x: Estimate, y: Estimate) -> Estimate:
    error = abs(x[VALUE]) * y[ERROR] + (abs(y[VALUE]) + y[ERROR]) * x[ERROR]
    return _rounded(x[VALUE] * y[VALUE], error)


@jitable
def divide(x: Estimate, y: Estimate) -> Estimate:
    inverse = np.divide(1.0, y[VALUE])
    value, doubt = x[VALUE] * inverse, y[ERROR] * abs(inverse)
    error = 2 * (x[ERROR] * abs(inverse) + abs(value) * doubt)
    return _rounded(value, where(doubt < 0.25, error, math.nan))


@jitable
def sqrt(x: Estimate) -> Estimate:
    """Its error is at most the root of x's, and sqrt(e) <= 2^24 e + 2^-26 saves a division."""
    error = where(x[VALUE] >= 2 * x[ERROR], 2.0**24 * x[ERROR] + 2.0**-26, math.nan)
    return _rounded(np.sqrt(x[VALUE]), error)


@jitable
def log(x: Estimate) -> Estimate:
    """Negating the bits of m 2^e about those of 1 gives (3 - m) / 2^(e + 1). That is at least its
    inverse, and saves a division."""
    known = (x[VALUE] > 4 * x[ERROR] + _TINY) & (x[VALUE] < 1 / _TINY)
    inverse = float_with(_TWICE_THE_BITS_OF_1 - bits_of(x[VALUE]))
    return _rounded(fast_log(x[VALUE]), where(known, 2 * x[ERROR] * inverse, math.nan))


@jitable
def exp(x: Estimate) -> Estimate:
    value, known = fast_exp(x[VALUE]), (x[ERROR] < 0.25) & (x[VALUE] < 709)
    return _rounded(value, where(known, 2 * x[ERROR] * value, math.nan))


@jitable
def floor(x: Estimate) -> Estimate:
    low, high = ends(x)
    return np.floor(low), where(np.floor(low) == np.floor(high), 0.0, math.nan)


@jitable
def _doubt(x: Estimate, y: Estimate, same: bool) -> float:
    """0 if the values compare as the numbers do."""
    error = x[ERROR] + y[ERROR]
    exact = (error == 0) | (same & (error < math.inf))
    return where(exact | (abs(x[VALUE] - y[VALUE]) > 2 * error), 0.0, math.nan)


@jitable
def less(x: Estimate, y: Estimate, same: bool = False) -> Estimate:
    return where(x[VALUE] < y[VALUE], 1.0, 0.0), _doubt(x, y, same)


@jitable
def equal(x: Estimate, y: Estimate, same: bool = False) -> Estimate:
    return where(x[VALUE] == y[VALUE], 1.0, 0.0), _doubt(x, y, same)


@jitable
def select(truth: Estimate, yes: Estimate, no: Estimate) -> Estimate:
    value, error = where(truth[VALUE] == 1, yes, no)
    return value, error + truth[ERROR]


@jitable
def span(truth: Estimate, yes: Estimate, no: Estimate) -> Estimate:
    """`select`, which in doubt covers both. So max(0, x) is known even if the sign of x is not."""
    value, error = where(truth[VALUE] == 1, yes, no)
    either = abs(yes[VALUE] - no[VALUE]) + (yes[ERROR] + no[ERROR])
    return value, where(truth[ERROR] == 0, error, either)


@jitable
def _is_zero(x: Estimate) -> bool:
    return (x[VALUE] == 0) & (x[ERROR] == 0)


@jitable
def _is_whole(x: Estimate) -> bool:
    return (x[VALUE] == np.floor(x[VALUE])) & (x[ERROR] == 0)


@jitable
def product(x: Estimate, y: Estimate) -> Estimate:
    """`multiply`, which is exact for 0 and for small whole numbers. An index often has a kink
    where such numbers meet, with an arm resting on it."""
    value, error = multiply(x, y)
    wholes = _is_whole(x) & _is_whole(y) & (abs(value) < WHOLE_BELOW)
    return value, where(wholes | _is_zero(x) | _is_zero(y), 0 * error, error)


@jitable
def logarithm(x: Estimate) -> Estimate:
    """`log`, which is exact for 1."""
    return where((x[VALUE] == 1) & (x[ERROR] == 0), (0.0, 0.0), log(x))


@jitable
def quotient(x: Estimate, y: Estimate) -> Estimate:
    """`divide`, which is exact where it gives 0 or 1."""
    value, error = divide(x, y)
    is_one = (x[VALUE] == y[VALUE]) & (x[ERROR] + y[ERROR] == 0)
    return where(is_one, 1.0, value), where(_is_zero(x) | is_one, 0 * error, error)


@jitable
def wide_sqrt(x: Estimate) -> Estimate:
    """For errors of any size: a number within e of v has a root within e / sqrt(v) of v's."""
    root = np.sqrt(x[VALUE])
    error = where(x[ERROR] == 0, 0.0, np.divide(x[ERROR], root))
    return _rounded(root, where(x[VALUE] >= x[ERROR], error, math.nan))
