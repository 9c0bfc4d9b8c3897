"""The integrals that `tracking` tracks, found afresh for one run, however small they are.

They are taken over the logit y by the tanh-sinh rule, in logarithms. Each integrand is log-concave,
so the nodes run outwards until all of them have died away.
"""

import math

import numpy as np

from banditproof.model.compiled.beta_tails import peak
from banditproof.model.compiled.functions import fast_exp
from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.numbers.accuracy import UNIT

# Subset S, with a bit for each arm, has the rows from ROWS * S. Its integral is VALUE times 2 to
# the EXPONENT, and VARIANCE estimates the square of VALUE's error.
VALUE, VARIANCE, EXPONENT = range(3)
ROWS = 3

_SUM, _TERM, _LARGEST = VALUE, VARIANCE, EXPONENT  # meanwhile; the last two are logarithms
_NEGLIGIBLE = -42.0
_MOST_ABOVE = 0.95  # one less a larger tail would lose its digits
_LN2 = math.log(2)


@jitable
def fresh_error(size: float) -> float:
    """Relative, where the shapes of all the posteriors add up to `size`."""
    return 16 * UNIT * math.sqrt(size + 100)


@jitable
def _log_fall(a: float, b: float, y: float) -> float:
    """ln of the density of a Beta's logit, less that at its peak, with no huge terms to cancel."""
    if a > b:
        a, b, y = b, a, -y
    mean, past = a / (a + b), y - math.log(a / b)
    if past > 100:
        return -b * past - (a + b) * math.log(mean)
    return a * past - (a + b) * math.log1p(mean * math.expm1(past))


@outlined
def _density_over_tail(a: float, b: float, x: float, rest: float) -> float:
    """For the lower tail at x = 1 - rest: Didonato and Morris's fraction, by Lentz's method."""
    lead = a * rest - b * x + 1
    ratio = ahead = a * lead / (a + 1)
    behind, change, m = 0.0, 0.0, 1.0
    while abs(change - 1) > 8 * UNIT:
        share = x / (a + (2 * m - 1))
        common = m * (b - m) * share
        top = common * share * (a + (m - 1)) * (a + b + (m - 1))
        bottom = m + common + (a + m) * (lead + m * (1 + rest)) / (a + (2 * m + 1))
        ahead, behind = bottom + top / ahead, 1 / (bottom + top * behind)
        change = ahead * behind
        ratio, m = ratio * change, m + 1
    return ratio


@outlined
def _little_below(a: float, b: float, y: float, log_peak: float) -> float:
    """The distribution function past x = (a + 1)/(a + b + 2), where a small b leaves nearly all of
    the mass above. To its value there, add the density's series in 1 - x, integrated by terms."""
    x, rest = (a + 1) / (a + b + 2), (b + 1) / (a + b + 2)
    density = math.exp(log_peak + _log_fall(a, b, math.log(x / rest)))
    fall = -y - math.log1p(math.exp(-y)) - math.log(rest)  # of ln(1 - x), from there to y
    added, term, n = 0.0, math.exp(-a * math.log1p(-rest)), 0.0
    while abs(term) > UNIT:
        added -= term * math.expm1((b + n) * fall) / (b + n)
        n += 1
        term *= (n - a) * rest / n
    return density * (1 / _density_over_tail(a, b, x, rest) + added)


@jitable
def _log_below(
    a: float, b: float, y: float, x: float, rest: float, log_peak: float, log_density: float
) -> float:
    if x * (b + 1) < rest * (a + 1):
        return log_density - math.log(_density_over_tail(a, b, x, rest))
    if log_density < _NEGLIGIBLE + min(math.log(b), 0.0):
        return 0.0
    above = math.exp(log_density) / _density_over_tail(b, a, rest, x)
    if above > _MOST_ABOVE:
        return math.log(_little_below(a, b, y, log_peak))
    return math.log1p(-above)


@jitable
def _add_node(table: np.ndarray, run: int, arms: int, y: float, log_weight: float) -> bool:
    """Returns whether it mattered to any subset."""
    x, rest = 1 / (1 + math.exp(-y)), 1 / (1 + math.exp(y))
    table[_TERM, run] = log_weight
    for arm in range(arms):
        at = ROWS * ((1 << arms) + arm)
        a, b, log_peak = table[at, run], table[at + 1, run], table[at + 2, run]
        log_density = log_peak + _log_fall(a, b, y)
        log_below = _log_below(a, b, y, x, rest, log_peak, log_density)
        for row in range(_TERM, ROWS << arm, ROWS):
            table[row + (ROWS << arm), run] = table[row, run] + log_density
            table[row, run] += log_below
    mattered = False
    for at in range(ROWS, ROWS << arms, ROWS):
        excess = table[at + _TERM, run] - table[at + _LARGEST, run]
        mattered |= excess > _NEGLIGIBLE
        if excess > 0:
            table[at + _SUM, run] = table[at + _SUM, run] * fast_exp(-excess) + 1
            table[at + _LARGEST, run] = table[at + _TERM, run]
        elif excess > _NEGLIGIBLE:
            table[at + _SUM, run] += fast_exp(excess)
    return mattered


@outlined
def integrate(table: np.ndarray, counts: np.ndarray, run: int, priors: np.ndarray) -> None:
    """After the subsets' rows, the table has ROWS of scratch for each arm."""
    arms, size, middle = len(priors), 0.0, 0.0
    for arm in range(arms):
        a, b = counts[arm, run] + priors[arm, 0], counts[arms + arm, run] + priors[arm, 1]
        at = ROWS * ((1 << arms) + arm)
        table[at, run], table[at + 1, run], table[at + 2, run] = a, b, math.log(peak(a, b))
        size, middle = size + a + b, middle + math.log(a / b) / arms
    for at in range(ROWS, ROWS << arms, ROWS):
        table[at + _SUM, run], table[at + _LARGEST, run] = 0.0, -math.inf
    step = min(1 / 24, 0.3 / math.sqrt(size))
    first = round(math.asinh(middle / math.pi) / step)
    for node, onward in ((first, 1), (first - 1, -1)):
        mattered = True
        while mattered:
            y, weight = math.pi * math.sinh(node * step), math.pi * math.cosh(node * step) * step
            mattered, node = _add_node(table, run, arms, y, math.log(weight)), node + onward
    for at in range(ROWS, ROWS << arms, ROWS):
        largest = table[at + _LARGEST, run]
        exponent = np.floor(largest / _LN2)
        value = table[at + _SUM, run] * math.exp(largest - exponent * _LN2)
        error = value * (fresh_error(size) + 4 * UNIT * abs(largest))
        table[at + VALUE, run], table[at + EXPONENT, run] = value, exponent
        table[at + VARIANCE, run] = error * error
