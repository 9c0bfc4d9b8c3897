"""Tempering: chances raised to a power."""

from dataclasses import replace

from banditproof.model import limits, values
from banditproof.model.compiled.jit import jitable
from banditproof.model.machines.arithmetic import if_known, normalise_powers, normalise_roots
from banditproof.model.machines.layer import (
    Column,
    Layer,
    LayerPlan,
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
    constant, slope = params
    normalise_powers(chances, constant + slope * seen.t)


@jitable
def _take_roots(chances: Column, state: Column, seen: Seen, params: Params) -> None:
    normalise_roots(chances, params[0])


@jitable
def _act_on_known(chances: Column, state: Column, seen: Seen, params: Params) -> None:
    for arm in range(len(chances)):
        chances[arm] = if_known(chances[arm])
    _act(chances, state, seen, params)


def _magnified_again(plan: LayerPlan) -> LayerPlan:
    """A small power of a chance that floats cannot hold is wrong, and no longer negligible if
    another small power follows."""

    def careful(arms: int, horizon: int) -> Layer:
        layer = plan(arms, horizon)
        magnifies = layer.act in (_act, _take_roots) and layer.use is Use.MAGNIFIES
        return layer._replace(act=_act_on_known, trusted=False) if magnifies else layer

    return careful


def _declared(power: float, rising: bool) -> Filter:
    """The power multiplies the log odds, and with them the rounding of the odds. It is found from
    a logarithm, whose rounding counts for up to 700 times as much in a tiny chance."""
    gain = power if power <= 1 else 2 * power
    return Filter(gain, (4 + power) * UNIT, (5000 + 2 * power) * UNIT, rising, cell=1.8)


def temper(policy: PolicyLike, power: Number, ramp: bool | str = False) -> Policy:
    """Chances in proportion to `policy`'s to the `power`; with `ramp`, to `power` t / T."""
    inner, rising = as_policy(policy), values.truth("ramp", ramp)
    exponent = values.within("power", power, 0, limits.POWER)
    magnifies = rising or exponent < 1

    def plan(arms: int, horizon: int) -> Layer:
        nothing = 0 * exponent
        params = (nothing, exponent / max(horizon, 1)) if rising else (exponent, nothing)
        use = Use.MAGNIFIES if magnifies else Use.ANYTHING
        layer = Layer(_act, params=params, use=use, blind=always_blind, rename=names_no_arm)
        if 2 * exponent == 1 and not rising:  # the root of a chance below TINY is negligible
            return layer._replace(act=_take_roots, trusted=True)
        return layer

    text = call_text(temper, inner, power=exponent, ramp=rising)
    if magnifies:
        inner = replace(inner, layer_plans=tuple(map(_magnified_again, inner.layer_plans)))
    return inner.filtered(text, plan, _declared(float(exponent), rising), uses_horizon=rising)
