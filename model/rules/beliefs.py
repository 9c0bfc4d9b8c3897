"""Beta posteriors in whole numbers, so that an index is one division and floats tie exactly."""

import math
from collections.abc import Sequence

from banditproof.model import values
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import whole_sum
from banditproof.model.kinds import Value
from banditproof.model.rules.index import IndexRule
from banditproof.model.rules.index_compiled import Index
from banditproof.model.values import BetaParameters


@jitable
def posterior(wins: Value, losses: Value, beliefs: Sequence[Value]) -> tuple[Value, Value, Value]:
    """The posterior mean, and its numerator and denominator in units of 1/scale."""
    alpha, size, scale = beliefs
    top, bottom = wins * scale + alpha, whole_sum(wins, losses) * scale + size
    return top / bottom, top, bottom


def posterior_rule(
    name: str,
    index: Index,
    priors: tuple[BetaParameters, ...],
    shape: tuple[int, int],
    params: Sequence[Value],
    degrees: tuple[int, int],
) -> IndexRule:
    """An index rule for `shape` = (arms, horizon), whose params end with the scale.

    The index's terms have degree `degrees[0]` in the scaled counts, and two indices differ by
    a fraction whose denominator has degree `degrees[1]`. While these stay below 2^52, equal
    indices are equal floats and unequal ones are not.
    """
    arms, horizon = shape
    priors = values.for_each_arm(priors, arms)
    scale = math.lcm(*(x.denominator for prior in priors for x in prior))
    if scale > 2**40:
        scale, largest = 1, 2**52
    else:
        largest = scale * (horizon + 1 + math.ceil(max(a + b for a, b in priors)))
    if largest ** degrees[1] < 2**52:
        index = index._replace(slack=0.0)
    elif largest ** degrees[0] < 2**52:
        index = index._replace(rounding_hides_ties=False)
    beliefs = tuple((a * scale, (a + b) * scale, scale) for a, b in priors)
    return IndexRule(name, index, beliefs, (*params, scale), priors=priors)
