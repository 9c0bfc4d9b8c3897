"""Two-armed Thompson sampling without Beta draws.

With posteriors Beta(a, b) and Beta(c, d), let g = P(first > second) and
h = B(a + c, b + d) / (B(a, b) B(c, d)). Raising a, b, c or d by one changes g by +h/a, -h/b,
-h/c or +h/d, and h by a ratio of counts.

The carry is (base, offset, h, depth). g = base + offset, with the base 0 or 1, so that a chance
near 1 keeps its small steps. In floats h is stored times 2^(400 depth), so that it can return
from below the smallest float. It is then still so small that its steps do nothing to g.
"""

import math
from functools import lru_cache

import numpy as np
from flint import arb

from banditproof.model.compiled.double_floats import Double, split
from banditproof.model.compiled.jit import fused, jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.kinds import Value
from banditproof.model.numbers.accuracy import UNIT, Accuracy, add_exactly
from banditproof.model.numbers.beta_exact import (
    beta_function,
    chance_largest,
    first_is_larger,
    overlap,
)
from banditproof.model.numbers.precision import precision
from banditproof.model.numbers.real import rational
from banditproof.model.numbers.systems import Floats, NumberSystem
from banditproof.model.rules.contracts import PairCarry, PairCounts, RuleParams
from banditproof.model.rules.rule import Pair, unchanged
from banditproof.model.values import BetaParameters

_BITS = 400
SCALE = 2.0**_BITS
# h is scaled up below 2^-750, and down above 2^-340. Eight pulls move it by less than 2^250.
_SINKING_BITS, _RISING_BITS = 750, 340


def accuracy(priors: tuple[BetaParameters, ...], pulls: np.ndarray) -> Accuracy:
    """Each pull rounds h again, and that error stays in all the later steps of g."""
    return Accuracy(UNIT * (8 + (2 if add_exactly(priors) else 6) * pulls))


@lru_cache(maxsize=64)
def first_chance(priors: tuple[BetaParameters, ...]) -> Double:
    """g before any pull."""
    with precision(110):
        return split(first_is_larger(*priors))


def pair(priors: tuple[BetaParameters, ...], numbers: NumberSystem) -> Pair:
    (a, b), (c, d) = priors
    with numbers.working():
        if isinstance(numbers, Floats):
            h = overlap(a, b, c, d)
            depth = max(0, math.ceil((-float(h.log_base(2)) - _SINKING_BITS) / _BITS))
            scaled = float(h * arb(2) ** (_BITS * depth))
            start = (0.0, first_chance(priors)[0], scaled, float(depth))
            return Pair(begin, _chance, advance, (tuple(map(float, (a, b, c, d))), start), tidy)
        h = beta_function(a + c, b + d) / (beta_function(a, b) * beta_function(c, d))
        whole = all(x.denominator == 1 for x in (a, b, c, d))  # machine integers are faster
        shapes = tuple(int(x) if whole else rational(x) for x in (a, b, c, d))
        start = (0, numbers.of(chance_largest(priors, 0)), numbers.of(h), 0)
        return Pair(begin, _chance, advance, (shapes, start), unchanged)


@jitable
def _chance(carry: PairCarry, counts: PairCounts, t: Value, params: RuleParams) -> Value:
    return carry[1] + carry[0]


@fused
def advance(
    carry: PairCarry, counts: PairCounts, second: Value, reward: Value, params: RuleParams
) -> PairCarry:
    base, offset, h, depth = carry
    shapes, won = params[0], reward == 1
    a, b = counts[0] + shapes[0], counts[1] + shapes[1]
    c, d = counts[2] + shapes[2], counts[3] + shapes[3]
    first_raised, second_raised = where(won, a, b), where(won, c, d)
    own, size = where(second, c + d, a + b), (a + b) + (c + d)
    unit = h / (where(second, second_raised, first_raised) * size)
    signed = where(second == won, -size, size)
    return base, offset + unit * signed, unit * ((first_raised + second_raised) * own), depth


@jitable
def tidy(carry: PairCarry, counts: PairCounts, params: RuleParams) -> PairCarry:
    base, offset, h, depth = carry
    nearest = where(base + offset > 0.5, 1.0, 0.0)
    sink, rise = h < 2.0**-_SINKING_BITS, (h > 2.0**-_RISING_BITS) & (depth > 0)
    return (
        nearest,
        offset + (base - nearest),
        h * where(sink, SCALE, where(rise, 1 / SCALE, 1.0)),
        depth + where(sink, 1.0, where(rise, -1.0, 0.0)),
    )


@jitable
def begin(counts: PairCounts, params: RuleParams) -> PairCarry:
    """The carry at any counts, by making their pulls one at a time."""
    carry = params[1]
    zero = counts[0] - counts[0]
    for kind in range(4):
        for made in range(int(counts[kind])):
            so_far = (
                counts[0] if kind > 0 else zero + made,
                counts[1] if kind > 1 else zero + made * (kind == 1),
                counts[2] if kind > 2 else zero + made * (kind == 2),
                zero + made * (kind == 3),
            )
            carry = advance(carry, so_far, kind >= 2, 1 - kind % 2, params)
            if isinstance(carry[0], float):
                carry = tidy(carry, so_far, params)
    return carry
