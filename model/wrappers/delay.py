"""Delay: results arrive some pulls late."""

from banditproof.model import limits, values
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.machines.arithmetic import pick, remainder
from banditproof.model.machines.layer import (
    Column,
    Field,
    Kind,
    Layer,
    Params,
    Seen,
    Use,
    Value,
    always_blind,
)
from banditproof.model.policy import Policy, PolicyLike, as_policy, call_text
from banditproof.model.values import Number


@jitable
def _observe(
    arm: Value, reward: Value, queue: Column, seen: Seen, params: Params
) -> tuple[Value, Value]:
    """The queue is a ring. Each place holds an arm, plus the number of arms if it won."""
    arms, place = len(seen.wins), remainder(seen.t, len(queue))
    oldest = queue[place]
    queue[place] = arm + arms * reward
    won = where(oldest >= arms, 1, 0)
    return oldest - arms * won, won


def _rename(places: Column, queue: Column) -> None:
    for place in range(len(queue)):
        arm = queue[place] % len(places)
        queue[place] = queue[place] - arm + pick(places, arm)


def delay(policy: PolicyLike, pulls: Number) -> Policy:
    """`policy` learns of a pull, its arm and its reward, only after `pulls` more have been made."""
    inner, late = as_policy(policy), values.whole("the delay", pulls, 0, limits.DELAY)
    text = call_text(delay, inner, pulls=late)
    if not late:
        return inner.wrapped(text, shape=inner.shape, scheme=inner.scheme)

    def plan(arms: int, horizon: int) -> Layer:
        queue = (Field(Kind.WHOLE, most=2 * arms - 1),) * min(late, horizon + 1)
        return Layer(
            observe=_observe,
            fields=queue,
            lag=len(queue),
            use=Use.OVERRIDES,
            trusted=True,
            variety=lambda t: (2 * arms) ** min(t, late, 200),
            blind=always_blind,
            rename=_rename,
        )

    return inner.wrapped(text, plan, scheme=inner.scheme and inner.scheme.delayed(late))
