"""Burn-in: equal shares before the policy takes over."""

from banditproof.model import values
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.machines.arithmetic import pulls_of, smaller
from banditproof.model.machines.layer import (
    ONE,
    Column,
    Layer,
    Params,
    Seen,
    Use,
    Value,
    always_blind,
    names_no_arm,
)
from banditproof.model.machines.scheme import Filter
from banditproof.model.policy import Policy, PolicyLike, as_policy, call_text
from banditproof.model.values import Number


@jitable
def _fewest_pulls(seen: Seen) -> Value:
    fewest = pulls_of(seen, 0)
    for arm in range(1, len(seen.wins)):
        fewest = smaller(fewest, pulls_of(seen, arm))
    return fewest


@jitable
def _asks(asked: Value, state: Column, seen: Seen, params: Params) -> Value:
    return asked & (_fewest_pulls(seen) >= params[0])


@jitable
def _act(chances: Column, state: Column, seen: Seen, params: Params) -> None:
    (needed, one), fewest = params, _fewest_pulls(seen)
    behind = 0 * fewest
    for arm in range(len(chances)):
        behind = behind + (pulls_of(seen, arm) == fewest)
    share = one / behind
    for arm in range(len(chances)):
        balanced = where(pulls_of(seen, arm) == fewest, share, 0)
        chances[arm] = where(fewest >= needed, chances[arm], balanced)


def burn_in(policy: PolicyLike, pulls: Number) -> Policy:
    """Pull an arm with the fewest pulls until each has `pulls`. `policy` sees every pull."""
    inner, needed = as_policy(policy), values.whole("the burn-in", pulls)
    layer = Layer(
        _act,
        asks=_asks,
        params=(needed, ONE),
        use=Use.OVERRIDES,
        blind=always_blind,
        rename=names_no_arm,
        trusted=True,
    )
    text, scheme = call_text(burn_in, inner, pulls=needed), inner.scheme
    if scheme and scheme.only_filters:
        return inner.filtered(text, lambda arms, horizon: layer, Filter(reads_counts=True))
    return inner.wrapped(
        text, lambda arms, horizon: layer, scheme=scheme and scheme.balancing(needed)
    )
