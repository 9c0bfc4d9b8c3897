"""A floor under every arm's chance.

Raising the chances below `low` and scaling down the rest, until none is below, gives max(low, s c)
for the s at which these sum to 1. That sum is the largest, over j, of s times the j largest chances
plus `low` for each other arm. So s is the least of the values at which one of those is 1.
"""

from banditproof.model import values
from banditproof.model.compiled.jit import jitable
from banditproof.model.errors import BanditError
from banditproof.model.machines.arithmetic import larger, smaller
from banditproof.model.machines.layer import (
    Column,
    Field,
    Kind,
    Layer,
    Params,
    Seen,
    always_blind,
    names_no_arm,
)
from banditproof.model.machines.scheme import Filter
from banditproof.model.numbers.accuracy import UNIT
from banditproof.model.policy import Policy, PolicyLike, as_policy, call_text
from banditproof.model.values import Number

_FILTER = Filter(rounding=2.5 * UNIT, relative_rounding=7 * UNIT)


@jitable
def _act(chances: Column, ranked: Column, seen: Seen, params: Params) -> None:
    (low,), arms = params, len(chances)
    for arm in range(arms):  # an insertion sort, from the largest down
        sinking = chances[arm]
        for place in range(arm):
            there = ranked[place]
            ranked[place], sinking = larger(there, sinking), smaller(there, sinking)
        ranked[arm] = sinking
    largest = ranked[0]
    scale = smaller((1 - (arms - 1) * low) / largest, 1)
    for place in range(1, arms - 1):
        largest = largest + ranked[place]
        scale = smaller(scale, (1 - (arms - 1 - place) * low) / largest)
    for arm in range(arms):
        chances[arm] = larger(low, scale * chances[arm])


def clip(policy: PolicyLike, low: Number) -> Policy:
    """Raise chances below `low` to it, and scale the rest down in proportion until none is."""
    inner, floor = as_policy(policy), values.probability("low", low)

    def plan(arms: int, horizon: int) -> Layer:
        if floor * arms > 1:
            raise BanditError(
                f"{arms} arms cannot each have chance {values.show(floor)}; "
                f"give clip a low of at most 1/{arms}"
            )
        ranked = (Field(Kind.SCRATCH),) * arms
        return Layer(
            _act,
            params=(floor,),
            fields=ranked,
            blind=always_blind,
            rename=names_no_arm,
            trusted=True,
        )

    return inner.filtered(call_text(clip, inner, low=floor), plan, _FILTER)
