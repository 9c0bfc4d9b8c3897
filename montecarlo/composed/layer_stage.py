"""A layer as a stage: its functions, on one run's columns."""

from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.columns import column, local_column
from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.primitives import where
from banditproof.model.machines.layer import (
    Act,
    Asks,
    Column,
    Kind,
    Layer,
    Observe,
    Params,
    Seen,
    Use,
    keeps_chances,
    passes_on,
)
from banditproof.montecarlo.composed.stage import (
    BAD_SHOWING,
    Group,
    Lane,
    Stage,
    StageData,
    by_arm,
    cached,
    open_tally,
)
from banditproof.montecarlo.lanes import STRIDE

_FEW_FIELDS = 8


class LayerCode(NamedTuple):
    """All of a layer that its compiled code depends on."""

    asks: Asks
    act: Act
    observe: Observe
    lags: bool
    only_overrides: bool  # and has no state, so `act` does nothing where it asks
    fixed_fields: int | None  # their number, if loops over them should unroll
    only_scratch: bool  # so its fields can stay in registers
    trusted: bool

    @classmethod
    def of(cls, layer: Layer, fixed_arms: int | None) -> "LayerCode":
        """The fields of a layer that lags are a queue, whose length stays data."""
        few = fixed_arms and not layer.lag and len(layer.fields) <= _FEW_FIELDS
        fixed_fields = len(layer.fields) if few or not layer.fields else None
        only_overrides = layer.use is Use.OVERRIDES and not layer.fields
        only_scratch = bool(fixed_fields) and all(x.kind is Kind.SCRATCH for x in layer.fields)
        functions, lags = (layer.asks, layer.act, layer.observe), layer.lag > 0
        return cls(*functions, lags, only_overrides, fixed_fields, only_scratch, layer.trusted)


class LayerData(NamedTuple):
    fields: np.ndarray  # a row for each
    starts: np.ndarray
    mosts: np.ndarray | None  # None if no field needs checking
    params: Params
    lag: int
    inner_tally: np.ndarray  # the same as this layer's, unless it lags
    inner: StageData  # of the stage inside


@outlined
def _open_fields(fields: np.ndarray, starts: np.ndarray) -> None:
    for field in range(len(starts)):
        for run in range(STRIDE):
            fields[field * STRIDE + run] = starts[field]


@cached
def layer_stage(code: LayerCode, inner: Stage, fixed_arms: int | None) -> Stage:
    asks, act, observe, lags, only_overrides, fixed_fields, only_scratch, trusted = code
    open_inner, reaches_inner, decide_inner, learn_inner = inner
    _, seen_by, _, is_arm, count = by_arm(fixed_arms)
    acts, observes = act is not keeps_chances, lags or observe is not passes_on
    may_pass = only_overrides and not fixed_arms  # with few arms, a branch would cost more

    @jitable
    def in_rows(data: LayerData, lane: Lane) -> Column:
        fields, length = data.fields, len(data.starts)
        return column(fields, lane.run, STRIDE, fixed_fields, length, lane.fault, data.mosts)

    @jitable
    def act_in_rows(data: LayerData, lane: Lane, chances: Column, seen: Seen) -> None:
        act(chances, in_rows(data, lane), seen, data.params)

    @jitable
    def act_in_registers(data: LayerData, lane: Lane, chances: Column, seen: Seen) -> None:
        scratch = local_column(fixed_fields)
        act(chances, scratch, seen, data.params)
        lane.fault[0] |= scratch.fault[0]

    act_on = act_in_registers if only_scratch else act_in_rows

    @jitable
    def open_layer(data: LayerData, group: Group) -> None:
        _open_fields(data.fields, data.starts)
        if lags:
            open_tally(data.inner_tally, group.start)
        open_inner(data.inner, group)

    @jitable
    def reaches(data: LayerData, lane: Lane, tally: np.ndarray, t: int, asked: bool) -> bool:
        asked = asks(asked, in_rows(data, lane), seen_by(tally, lane, t), data.params)
        inner_t = max(t - data.lag, lane.group.first_pull)
        return reaches_inner(data.inner, lane, data.inner_tally if lags else tally, inner_t, asked)

    @jitable
    def decide(
        data: LayerData, lane: Lane, tally: np.ndarray, t: int, asked: bool, chances: Column
    ) -> None:
        seen = seen_by(tally, lane, t)
        asked = asks(asked, in_rows(data, lane), seen, data.params)
        inner_t = max(t - data.lag, lane.group.first_pull)
        decide_inner(data.inner, lane, data.inner_tally if lags else tally, inner_t, asked, chances)
        if acts and not (may_pass and asked):
            act_on(data, lane, chances, seen)

    @jitable
    def learn(
        data: LayerData, lane: Lane, tally: np.ndarray, t: int, pulled: float, earned: float
    ) -> None:
        arm, reward = pulled, earned
        if observes:
            seen = seen_by(tally, lane, t)
            shown = observe(pulled, earned, in_rows(data, lane), seen, data.params)
            arm, reward = np.float64(shown[0]), np.float64(shown[1])
            if lags:
                sound = is_arm(arm, lane.group) & ((reward == 0) | (reward == 1))
            else:  # the stages inside share this layer's counts
                sound = (arm == pulled) & (reward == earned)
            if not trusted:
                lane.fault[0] |= where(sound, 0, BAD_SHOWING)
                arm, reward = where(sound, (arm, reward), (0.0, 0.0))
        if lags:
            count(tally, lane, pulled, earned)
            if t - data.lag >= lane.group.first_pull:
                learn_inner(data.inner, lane, data.inner_tally, t - data.lag, arm, reward)
        else:
            learn_inner(data.inner, lane, tally, t, pulled, earned)

    return Stage(open_layer, reaches, decide, learn)
