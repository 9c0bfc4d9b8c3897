"""Mixing in even chances."""

from banditproof.model import values
from banditproof.model.compiled.jit import jitable
from banditproof.model.machines.layer import (
    Column,
    Layer,
    Params,
    Seen,
    Use,
    always_blind,
    names_no_arm,
)
from banditproof.model.machines.scheme import Filter
from banditproof.model.numbers.accuracy import UNIT
from banditproof.model.policy import Policy, PolicyLike, as_policy, call_text
from banditproof.model.values import Number


@jitable
def _act(chances: Column, state: Column, seen: Seen, params: Params) -> None:
    kept, each = params
    for arm in range(len(chances)):
        chances[arm] = kept * chances[arm] + each


def mix(policy: PolicyLike, share: Number) -> Policy:
    """1 - `share` of `policy`'s chances, and `share` split evenly."""
    inner, even = as_policy(policy), values.probability("share", share)

    def plan(arms: int, horizon: int) -> Layer:
        params = (1 - even, even / arms)
        return Layer(
            _act,
            params=params,
            use=Use.MIXES,
            blind=always_blind,
            rename=names_no_arm,
            trusted=True,
        )

    declared = Filter(rounding=2 * UNIT, relative_rounding=4 * UNIT)
    return inner.filtered(call_text(mix, inner, share=even), plan, declared)
