"""KL-UCB.

The index is the q >= p with KL(p, q) = L, where L is the level over the arm's pulls. In
u = -ln(1 - q) the equation reads

    F(u) = (1 - p) u - p ln(1 - e^-u) - H(p) - L = 0,

with H the entropy. F is convex, and nearly straight where q is near 1. Arms are ranked by u, so
indices near 1 stay apart, and nothing is clipped.
"""

import math
from collections.abc import Sequence

import numpy as np
from flint import arb, ctx
from numba.extending import overload

from banditproof.model import values
from banditproof.model.compiled.jit import fused, jitable
from banditproof.model.compiled.primitives import where, whole_sum
from banditproof.model.kinds import Value
from banditproof.model.numbers.maths import entropy, exp, log, sqrt
from banditproof.model.numbers.real import InexactError, Real
from banditproof.model.policy import Policy, call_text
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.index import IndexRule
from banditproof.model.rules.index_compiled import Index
from banditproof.model.rules.rule import Effort
from banditproof.model.rules.settling import Outlook
from banditproof.model.rules.ties import read_ties
from banditproof.model.values import Number

_CERTAIN = 10**9  # stands for the u of q = 1, which only an unpulled arm beats


@jitable
def _summary(wins: Value, losses: Value, beliefs: Sequence[Value]) -> tuple[Value, Value, Value]:
    pulls = whole_sum(wins, losses)
    mean = wins / pulls
    # Arms that have never lost tie whatever their pulls, which equal summaries make plain.
    return mean, entropy(mean), where((losses == 0) & (wins > 0), losses + 1, pulls)


@jitable
def _level(t: Value, params: RuleParams) -> tuple[Value, Value]:
    log_t = log(where(t > 1, t, t + 2))  # before t = 2 an unpulled arm wins anyway
    return 0, log_t + params[0] * where(t > 2, log(log_t), 0)


@fused
def _first_guess(p: Value, surprise: Value, level: Value) -> Value:
    """The lesser of two upper bounds on u: from ln q <= 0, and from KL >= (q-p)^2 / (2 q (1-p))."""
    linear, spare = (surprise + level) / (1 - p), level * (1 - p)
    rest = 1 - p - spare - sqrt(spare * (spare + 2 * p))
    quadratic = -log(where(rest > 0, rest, 1))
    return where((rest > 0) & (quadratic < linear), quadratic, linear)


@fused
def _residual(u: Value, p: Value, target: Value) -> tuple[Value, Value]:
    """F(u), and q."""
    q = 1 - exp(-u)
    return (1 - p) * u - target - p * log(q), q


@fused
def _improved(u: Value, p: Value, target: Value) -> Value:
    """Householder's step of order five. Two of them reach the last digit from the first guess.

    With w = (1 - q)/q, F' = (q - p)/q and F'' = p w (1 + w), and w' = -w (1 + w) gives the rest.
    Term k is F^(k) / (k! F') times Newton's step to the power k - 1.
    """
    residual, q = _residual(u, p, target)
    scale = 1 / (q * (q - p))
    newton, w = -residual * q * q * scale, (1 - q) * (q - p) * scale
    twice_second = p * (1 - q) * scale * newton
    # All three are 24 times the terms, which leaves one division.
    second, third = 12 * twice_second, -4 * twice_second * newton * (1 + 2 * w)
    fourth = twice_second * newton * newton * (1 + 6 * w * (1 + w))
    below = 24 + 3 * second + 2 * third + 6 * twice_second * twice_second + fourth
    return u + newton * (24 + 2 * second + third) / below


def _root(p: Real, surprise: Real, level: Real) -> Real:
    """A ball in which F changes sign."""
    if not (p.value > 0 and p.value < 1 and level.value > 0):
        return level  # right for p = 0; the other cases are not used
    u, target = _first_guess(p, surprise, level), surprise + level
    for _ in range(math.ceil(math.log(ctx.prec / 50, 5)) + 2):
        u = _improved(Real(arb(u.value).mid()), p, target)
    ball = arb(arb(u.value).mid(), arb(2) ** (64 - ctx.prec))
    if (
        not _residual(Real(ball.lower()), p, target)[0]
        < 0
        < _residual(Real(ball.upper()), p, target)[0]
    ):
        raise InexactError("its index could not be enclosed")
    return Real(ball)


@overload(_root, jit_options={"forceinline": True, "error_model": "numpy"}, strict=False)
def _root_in_floats(p: Value, surprise: Value, level: Value) -> Value:
    def solve(p: float, surprise: float, level: float) -> float:
        u, target = _first_guess(p, surprise, level), surprise + level
        return _improved(_improved(u, p, target), p, target)

    return solve


@jitable
def upper_bound(own: Sequence[Value], rival: Sequence[Value], level: Value) -> Value:
    p, surprise, pulls = own
    inside = _root(p, surprise, level / pulls)
    return where(pulls == 0, math.inf, where(p == 1, _CERTAIN, inside))


def _bound(u: np.ndarray) -> np.ndarray:
    return np.where(np.isinf(u), u, -np.expm1(-u))


@jitable
def _line(
    mean: float, pulls: float, leader_pulls: float, outlook: Outlook, params: RuleParams
) -> float:
    """The follower's index at the horizon. The leader's is at least its mean."""
    own, level = (mean, entropy(mean), pulls), _level(outlook.t + outlook.left, params)[1]
    return 1 - exp(-upper_bound(own, own, level))


def klucb(c: Number = 0, ties: str = "even") -> Policy:
    """Unpulled arms first; then the largest q with n KL(mean, q) <= ln t + c max(0, ln ln t)."""
    weight, ties = values.within("c", c, 0, 5), read_ties(ties)
    text = call_text(klucb, c=weight, ties=ties)
    index = Index(
        _summary,
        3,
        _level,
        upper_bound,
        even_ties=ties == "even",
        rounding_hides_ties=False,
        monotone=True,
        recovers=True,
        effort=Effort(cell=4, move=1.7, pair=11, arm=11),
        published=_bound,
        line=_line,
    )
    return Policy(text, lambda arms, horizon: IndexRule(text, index, ((0,),) * arms, (weight,)))
