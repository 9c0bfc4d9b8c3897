"""A Beta's density, its distribution function, and draws from a part of it, for any counts."""

import math

import numpy as np

from banditproof.model.compiled.functions import fast_exp, fast_log
from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.primitives import where
from banditproof.model.compiled.variates import fraction, logit_of_beta
from banditproof.model.compiled.vectors import at_most, larger, marks_at_most
from banditproof.model.kinds import Value

LEAST_SHAPE = 0.25  # for `logit_within`: each side of the mode then holds over `_MUCH`
_MUCH = 0.15


@outlined
def _stirling_error(x: float) -> float:
    if x < 16:
        return math.lgamma(x) - (x - 0.5) * math.log(x) + x - 0.5 * math.log(2 * math.pi)
    y = 1 / (x * x)
    return (1 / 12 - y * (1 / 360 - y * (1 / 1260 - y * (1 / 1680 - y / 1188)))) / x


@outlined
def peak(a: float, b: float) -> float:
    """The `height` at the mean."""
    error = _stirling_error(a + b) - _stirling_error(a) - _stirling_error(b)
    return math.exp(error) * math.sqrt(a * b / (2 * math.pi * (a + b)))


@jitable
def _log_ratio(ratio: float, less_one: float) -> float:
    """ln `ratio`, from whichever of the two has more digits."""
    rounded = 1 + less_one
    near = ratio > 0.5
    lost = where(near, (less_one - (rounded - 1)) / rounded, 0.0)
    return fast_log(where(near, rounded, ratio)) + lost


@jitable
def height(a: float, b: float, x: float, at_mean: float) -> float:
    """x^a (1 - x)^b / B(a, b), the density of the logit, with no cancellation of huge
    logarithms. x is strictly between 0 and 1, and `at_mean` is the `peak`."""
    distance, per_a, per_b = x * b - (1 - x) * a, 1 / a, 1 / b
    exponent = a * _log_ratio(x * ((a + b) * per_a), distance * per_a)
    exponent += b * _log_ratio((1 - x) * ((a + b) * per_b), -distance * per_b)
    return at_mean * fast_exp(exponent)


@jitable
def distribution(a: float, b: float, x: Value, heights: Value) -> Value:
    """P(Beta(a, b) <= x) for a vector of x, given their heights.

    The smaller tail is the height over Didonato and Morris's continued fraction, which is summed
    by Lentz's method until no place would change by more than rounding.
    """
    upper = at_most(a / (a + b), x)  # there, the two sides swap
    lower = 1.0 - upper
    p, q, z = lower * a + upper * b, lower * b + upper * a, lower * x + upper * (1.0 - x)
    lead = (lower - upper) * (a * (1.0 - x) - b * x) + 1.0
    ahead = p * lead / (p + 1.0)
    behind, tail, m = 0.0 * x, heights / ahead, 1.0
    while True:
        share = z / (p + (2 * m - 1))
        common = m * (q - m) * share
        top = common * share * (p + (m - 1)) * (a + b + m - 1)
        bottom = m + common + (p + m) * (lead + m * (2.0 - z)) / (p + (2 * m + 1))
        ahead, behind = bottom + top / ahead, 1.0 / (bottom + top * behind)
        change = ahead * behind
        tail, m = tail / change, m + 1
        if not marks_at_most(1e-18, (larger(change - 1.0, 1.0 - change) - 1e-15) * tail):
            return upper + (lower - upper) * tail


@outlined
def logit_within(
    a: float,
    b: float,
    ends: tuple[float, float],
    logits: tuple[float, float],
    mass: float,
    stream: np.ndarray,
) -> float:
    """The logit of a draw from Beta(a, b), given that it lies between `ends`, whose `logits` may
    be infinite and which hold that `mass`.

    A logit's density is log-concave, so it lies under its tangent at the point nearest the mode.
    """
    (low, high), mean = logits, a / (a + b)
    width, bend = high - low, (a + b) * min(ends[1], 1 - ends[0], 0.25) / 2
    if mass > _MUCH and bend * width * width > 3:  # no tangent fits
        while True:
            logit = logit_of_beta(a, b, stream)
            if low <= logit <= high:
                return logit
    x = min(max(mean, ends[0]), ends[1])
    slope = (1 - x) * a - x * b
    if slope * (mean - x) > 0:
        anchor = where(slope > 0, high, low)
    else:
        anchor, slope = fast_log(a / b), 0.0
    steep = abs(slope) * width > 1  # else a flat proposal will do, which is quicker
    reach = math.expm1(-abs(slope) * width) if steep else 0.0
    while True:
        luck = 1 - fraction(stream)
        step = math.log1p(luck * reach) / slope if steep else low - anchor + luck * width
        fall, luck = where(steep, 0.0, slope * step), fraction(stream)
        if luck <= 1 + fall - bend * step * step:
            return anchor + step
        if luck <= 1 + fall * (1 + fall / 2):  # which is at least e^fall
            fall += (a + b) * (x * step - math.log1p(x * math.expm1(step)))
            if fast_log(luck) <= fall:
                return anchor + step
