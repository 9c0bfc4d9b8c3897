"""The recurrence of two-armed Thompson sampling, with the smaller chance accurate however small.

That chance is the size of the carry's offset, which here shares the scale of h. Its steps can
cancel, so once it has fallen far below its peak it is found afresh: a loss of the trailing arm and
a win of the leader each lower it by a known amount, and without end they lower it to 0.

The carry is that of `recurrence`, and then the peak.
"""

import math

from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.primitives import where
from banditproof.model.kinds import Value
from banditproof.model.numbers.accuracy import TINY, UNIT
from banditproof.model.policies.thompson import recurrence
from banditproof.model.policies.thompson.recurrence import SCALE
from banditproof.model.rules.contracts import PairCarry, PairCounts, RuleParams
from banditproof.model.rules.rule import Pair

_MOST_FALL = 1e4  # so at most four digits are lost


def pair(coarse: Pair) -> Pair:
    return Pair(_begin, _signed_smaller, _advance, coarse.params, _tidy)


@jitable
def _begin(counts: PairCounts, params: RuleParams) -> PairCarry:
    base, offset, h, depth = recurrence.tidy(recurrence.begin(counts, params), counts, params)
    return _tidy((base, offset, h, depth, math.inf), counts, params)


@jitable
def _signed_smaller(carry: PairCarry, counts: PairCounts, t: float, params: RuleParams) -> float:
    base, offset, _, depth, _ = carry
    size = abs(offset) * where(depth > 0, 1 / SCALE, 1.0) * where(depth > 1, 1 / SCALE, 1.0)
    return where((depth > 2) | (size < TINY), TINY, size) * (1 - 2 * base)


@jitable
def _advance(
    carry: PairCarry, counts: PairCounts, second: Value, reward: Value, params: RuleParams
) -> PairCarry:
    base, offset, h, depth, peak = carry
    _, offset, h, _ = recurrence.advance((base, offset, h, 0.0), counts, second, reward, params)
    return base, offset, h, depth, peak


@jitable
def _tidy(carry: PairCarry, counts: PairCounts, params: RuleParams) -> PairCarry:
    base, offset, h, depth, peak = carry
    smaller = offset * (1 - 2 * base)
    if depth == 0 and smaller > 0.5:
        base, smaller = 1 - base, 1 - smaller
    if smaller * _MOST_FALL < peak:
        shapes = params[0]
        a, b = counts[0] + shapes[0], counts[1] + shapes[1]
        c, d = counts[2] + shapes[2], counts[3] + shapes[3]
        smaller = peak = trailing(c, d, a, b, h) if base else trailing(a, b, c, d, h)
    peak = max(peak, smaller)
    if h < 1 / SCALE:
        smaller, h, peak, depth = smaller * SCALE, h * SCALE, peak * SCALE, depth + 1
    elif h > 1 and depth > 0:
        smaller, h, peak, depth = smaller / SCALE, h / SCALE, peak / SCALE, depth - 1
    return base, smaller * (1 - 2 * base), h, depth, peak


@outlined
def trailing(a: float, b: float, c: float, d: float, h: float) -> float:
    """P(Beta(a, b) > Beta(c, d)) in the scale of h, as a sum of positive terms."""
    total = 0.0
    while h > total * UNIT * min(b, c) / 1024:
        size = a + b + c + d
        total += h / b
        h *= (b + d) * (a + b) / (b * size)
        total += h / c
        h *= (a + c) * (c + d) / (c * (size + 1))
        b, c = b + 1, c + 1
    return total
