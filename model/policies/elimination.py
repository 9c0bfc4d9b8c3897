"""Successive elimination.

With n pulls each, an arm that is d wins behind the best is dropped if d^2 / n > c ln T. No fraction
with a denominator up to T lies between c ln T and the nearest such fraction, so comparing with
that one is exact, and needs only whole numbers.
"""

from fractions import Fraction

from flint import arb

from banditproof.model import values
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.machines.arithmetic import larger, normalise, pulls_of, smaller
from banditproof.model.machines.layer import (
    ONE,
    Column,
    Field,
    Kind,
    Layer,
    Params,
    Seen,
    Value,
    fields_follow_arms,
    never_asks,
)
from banditproof.model.numbers.precision import precision
from banditproof.model.policies.uniform import uniform
from banditproof.model.policy import Policy, call_text
from banditproof.model.values import Number

_BITS = 4096  # c is typed with at most 300 digits


@jitable
def _drop(left: Column, seen: Seen, params: Params) -> None:
    top, bottom, rounded_up, _ = params
    most_pulls = most_wins = 0 * seen.wins[0]
    fewest_pulls = most_pulls + seen.t
    for arm in range(len(left)):
        pulls, stays = pulls_of(seen, arm), left[arm] == 1
        most_pulls = where(stays, larger(most_pulls, pulls), most_pulls)
        fewest_pulls = where(stays, smaller(fewest_pulls, pulls), fewest_pulls)
        most_wins = where(stays, larger(most_wins, seen.wins[arm]), most_wins)
    for arm in range(len(left)):
        behind = most_wins - seen.wins[arm]
        too_far = (behind > 0) & (behind * behind * bottom + rounded_up > top * most_pulls)
        left[arm] = where(too_far & (fewest_pulls == most_pulls), 0, left[arm])


@jitable
def _act(chances: Column, left: Column, seen: Seen, params: Params) -> None:
    _drop(left, seen, params)
    one, fewest = params[3], 0 * seen.wins[0] + seen.t
    for arm in range(len(left)):
        fewest = where(left[arm] == 1, smaller(fewest, pulls_of(seen, arm)), fewest)
    for arm in range(len(left)):
        chances[arm] = one * where((left[arm] == 1) & (pulls_of(seen, arm) == fewest), 1, 0)
    normalise(chances)


def _blind(left: Column, seen: Seen, params: Params) -> Value:
    """Wins matter only when two or more arms are left, all with the same pulls."""
    arms = range(len(left))
    count = sum(left[arm] for arm in arms)
    in_all = sum(left[arm] * pulls_of(seen, arm) for arm in arms)
    uneven = sum(left[arm] * (pulls_of(seen, arm) * count != in_all) for arm in arms)
    return (count == 1) | (uneven > 0)


def elimination(c: Number = 2) -> Policy:
    """Pull the arms left in turn. Whenever they all have n pulls, drop for good those whose sample
    mean is more than sqrt(c ln T / n) below the best."""
    width = values.within("c", c, 0, None)

    def plan(arms: int, horizon: int) -> Layer:
        pulls = max(horizon, 1)
        with precision(_BITS):
            logarithm = arb(pulls).log().mid().fmpq()
        level = min(width * Fraction(int(logarithm.p), int(logarithm.q)), Fraction(pulls))
        nearest = level.limit_denominator(pulls)
        params = (nearest.numerator, nearest.denominator, int(nearest > level), ONE)
        left = (Field(Kind.WHOLE, start=1, most=1),) * arms
        return Layer(
            _act,
            asks=never_asks,
            params=params,
            fields=left,
            variety=lambda t: 1,
            blind=_blind,
            rename=fields_follow_arms,
        )

    return uniform().wrapped(call_text(elimination, c=width), plan, uses_horizon=True)
