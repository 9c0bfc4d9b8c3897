"""The recurrence of two-armed Thompson sampling, with the smaller chance accurate however small.

That chance is the size of the carry's offset, which here shares the scale of h. Its steps can
cancel, so once it has fallen far below its peak it is found afresh: a loss of the trailing arm and
a win of the leader each lower it by a known amount, and without end they lower it to 0.

The carry is that of `recurrence`, then the floor under which the offset is found afresh, and the
factor that undoes the scale. Here the scale follows the offset, and not h.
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
_LEAST, _MOST = 1 / (1000 * SCALE), 0.99  # of the offset, in its scale


def pair(coarse: Pair) -> Pair:
    return Pair(_begin, _signed_smaller, _advance, coarse.params, _tidy, _worn)


@jitable
def _begin(counts: PairCounts, params: RuleParams) -> PairCarry:
    base, offset, h, depth = recurrence.tidy(recurrence.begin(counts, params), counts, params)
    return _tidy((base, offset, h, depth, math.inf, 1.0), counts, params)


@jitable
def _signed_smaller(carry: PairCarry, counts: PairCounts, t: float, params: RuleParams) -> float:
    offset, unscale = carry[1], carry[5]
    size = abs(offset) * unscale
    return math.copysign(where(size > TINY, size, TINY), offset)


@jitable
def _advance(
    carry: PairCarry, counts: PairCounts, second: Value, reward: Value, params: RuleParams
) -> PairCarry:
    base, offset, h, depth = recurrence.advance(carry[:4], counts, second, reward, params)
    floor = abs(offset) * (1 / _MOST_FALL)
    return base, offset, h, depth, where(floor > carry[4], floor, carry[4]), carry[5]


@jitable
def _worn(carry: PairCarry) -> bool:
    size, floor = abs(carry[1]), carry[4]
    return (size < floor) | (size > _MOST)


@jitable
def _tidy(carry: PairCarry, counts: PairCounts, params: RuleParams) -> PairCarry:
    base, offset, h, depth, floor, _ = carry
    smaller = offset * (1 - 2 * base)
    if depth == 0 and smaller > 0.5:
        base, smaller = 1 - base, 1 - smaller
    if smaller < floor:
        shapes = params[0]
        a, b = counts[0] + shapes[0], counts[1] + shapes[1]
        c, d = counts[2] + shapes[2], counts[3] + shapes[3]
        smaller = trailing(c, d, a, b, h) if base else trailing(a, b, c, d, h)
        floor = smaller / _MOST_FALL
    while 0 < smaller < _LEAST:
        smaller, h, floor, depth = smaller * SCALE, h * SCALE, floor * SCALE, depth + 1
    if smaller > _MOST and depth > 0:
        smaller, h, floor, depth = smaller / SCALE, h / SCALE, floor / SCALE, depth - 1
    unscale = SCALE**-depth if depth <= 2 else 0.0
    return base, smaller * (1 - 2 * base), h, depth, max(floor, _LEAST), unscale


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
