"""EXP3, on estimated losses."""

from fractions import Fraction

from flint import arb

from banditproof.model import values
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.machines.arithmetic import decay, larger, normalise, pick, smaller
from banditproof.model.machines.layer import (
    Column,
    Field,
    Kind,
    Layer,
    Params,
    Seen,
    Value,
    always_blind,
    fields_follow_arms,
    never_asks,
)
from banditproof.model.numbers.systems import NumberSystem
from banditproof.model.policies.uniform import uniform
from banditproof.model.policy import Policy, call_text
from banditproof.model.values import Number

# Only a wrapper can pull an arm whose chance is this small. A loss then leaves it a chance below
# exp(-10^80) for good, whether or not the floor is used, and the floor stops a tower of powers.
_LEAST_CHANCE = Fraction(1, 2**600)


@jitable
def _weight(estimates: Column, arm: int, least: Value, eta: Value) -> Value:
    return decay(eta * smaller(least - estimates[arm], 0))


@jitable
def _least(estimates: Column) -> Value:
    least = estimates[0]
    for arm in range(1, len(estimates)):
        least = smaller(least, estimates[arm])
    return least


@jitable
def _act(chances: Column, estimates: Column, seen: Seen, params: Params) -> None:
    least = _least(estimates)
    for arm in range(len(chances)):
        chances[arm] = _weight(estimates, arm, least, params[0])
    normalise(chances)


@jitable
def _observe(
    arm: Value, reward: Value, estimates: Column, seen: Seen, params: Params
) -> tuple[Value, Value]:
    (eta, least_chance), least = params, _least(estimates)
    whole = own = _weight(estimates, 0, least, eta)
    for other in range(1, len(estimates)):
        weight = _weight(estimates, other, least, eta)
        whole, own = whole + weight, where(arm == other, weight, own)
    raised = pick(estimates, arm) + 1 / larger(own / whole, least_chance)
    for other in range(len(estimates)):
        estimates[other] = where((arm == other) & (reward == 0), raised, estimates[other])
    return arm, reward


def exp3(eta: Number | None = None) -> Policy:
    """Chances in proportion to exp(-eta L). A loss adds to the arm's L one over its chance.

    The default eta is sqrt(2 ln K / (K T)).
    """
    rate = None if eta is None else values.within("eta", eta, 0, 10**100)

    def plan(arms: int, horizon: int) -> Layer:
        def usual_rate(numbers: NumberSystem) -> arb:
            return (2 * arb(arms).log() / (arms * max(horizon, 1))).sqrt()

        params = (usual_rate if rate is None else rate, _LEAST_CHANCE)
        fields = (Field(Kind.REAL),) * arms
        return Layer(
            _act,
            _observe,
            never_asks,
            params,
            fields,
            variety=lambda t: arms ** min(t, 200),
            blind=always_blind,
            rename=fields_follow_arms,
        )

    return uniform().wrapped(call_text(exp3, eta=rate), plan, uses_horizon=rate is None)
