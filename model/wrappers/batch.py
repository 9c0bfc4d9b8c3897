"""Batches: the policy learns only between groups of pulls."""

import math

from banditproof.model import values
from banditproof.model.compiled.jit import jitable
from banditproof.model.errors import BanditError
from banditproof.model.machines.arithmetic import remainder
from banditproof.model.machines.layer import (
    Column,
    Field,
    Kind,
    Layer,
    Params,
    Seen,
    Use,
    Value,
    fields_follow_arms,
)
from banditproof.model.machines.shape import Shape
from banditproof.model.policy import Policy, PolicyLike, as_policy, call_text
from banditproof.model.values import Number


@jitable
def _asks(asked: Value, held: Column, seen: Seen, params: Params) -> Value:
    return remainder(seen.t, params[0]) == 0


@jitable
def _act(chances: Column, held: Column, seen: Seen, params: Params) -> None:
    for arm in range(len(chances)):
        if remainder(seen.t, params[0]) == 0:
            held[arm] = chances[arm]
        else:
            chances[arm] = held[arm]


@jitable
def _observe(
    arm: Value, reward: Value, held: Column, seen: Seen, params: Params
) -> tuple[Value, Value]:
    if (
        remainder(seen.t + 1, params[0]) == 0
    ):  # states that differ only in spent chances are the same
        for other in range(len(held)):
            held[other] = 0
    return arm, reward


def _blind(held: Column, seen: Seen, params: Params) -> Value:
    return seen.t % params[0] != 0


def batch(policy: PolicyLike, size: Number) -> Policy:
    """Draw each pull independently from `policy` as it stood (counts and t) as its batch began."""
    inner, pulls = as_policy(policy), values.whole("size", size, 1)
    text = call_text(batch, inner, size=pulls)
    if pulls == 1:
        return inner.wrapped(text, shape=inner.shape, scheme=inner.scheme)
    if inner.shape and inner.shape.commitment:
        raise BanditError(
            f"batch cannot wrap {inner}: a batch draws its pulls independently, and that policy "
            "repeats them; put batch innermost, as in persistent(batch(thompson, size=10))"
        )
    if inner.shape and inner.shape.batch > 1:
        raise BanditError(f"batch cannot wrap {inner}: both would say when it learns; use one size")

    def plan(arms: int, horizon: int) -> Layer:
        return Layer(
            _act,
            _observe,
            _asks,
            (pulls,),
            (Field(Kind.REAL),) * arms,
            use=Use.HOLDS,
            period=pulls,
            variety=lambda t: math.comb(min(t, pulls - 1) + 2 * arms - 1, 2 * arms - 1),
            blind=_blind,
            rename=fields_follow_arms,
        )

    shape = Shape(batch=pulls) if inner.shape else None
    return inner.wrapped(text, plan, shape, scheme=inner.scheme and inner.scheme.batched(pulls))
