"""The player of any machine whose layers compile."""

from collections.abc import Sequence

import numpy as np
from numba import NumbaError

from banditproof.model.compiled.columns import BAD_VALUE, LAST_ENTRY, NO_SUCH_ENTRY, UNBOUNDED
from banditproof.model.compiled.loops import MOST_VECTORS, ONE_BY_ONE
from banditproof.model.counts import Counts
from banditproof.model.errors import BanditError
from banditproof.model.machines.layer import Kind, Layer, Params, keeps_chances, magnify
from banditproof.model.machines.machine import Machine
from banditproof.model.numbers.systems import Floats
from banditproof.model.policy import Policy
from banditproof.model.rules.pairs import vectors_for
from banditproof.model.rules.rule import Rule
from banditproof.montecarlo import tape
from banditproof.montecarlo.composed import rule_stage
from banditproof.montecarlo.composed.kernel import Build, Inside, Space, composed_kernel
from banditproof.montecarlo.composed.layer_stage import LayerCode, LayerData, layer_stage
from banditproof.montecarlo.composed.rewards import Arms
from banditproof.montecarlo.composed.stage import (
    BAD_SHOWING,
    NO_DISTRIBUTION,
    counts_in,
    own_rows,
    tally_rows,
    unrolled,
)
from banditproof.montecarlo.contracts import Block, Slice
from banditproof.montecarlo.failures import BAD_CHANCES, rule_failure
from banditproof.montecarlo.lanes import FINE, LANES, STRIDE, new_keys, new_rows, slice_span

_FAULTS = {  # causes come before what they can lead to
    NO_SUCH_ENTRY: "a layer used an arm or a field that is not there",
    **{
        BAD_VALUE << field: f"field {field} of a layer must be a whole number from 0 to its most"
        for field in range(LAST_ENTRY)
    },
    BAD_VALUE << LAST_ENTRY: "a field of a layer must be a whole number from 0 to its most",
    BAD_SHOWING: "a layer must pass on its own arm and reward, or lag and show a possible pull",
    NO_DISTRIBUTION: BAD_CHANCES,
}


class ComposedPlayer:
    lanes = LANES

    def __init__(self, policy: Policy, start: Counts, horizon: int) -> None:
        self.policy, self.arms = policy, len(start.wins)
        self.rule = policy.plan(self.arms, horizon)
        machine = Machine(policy.layers(self.arms, horizon), start, horizon, Floats())
        core, layers, self.rule_rows, self.rule_data = rule_stage.planned(
            self.rule, start, machine.layers
        )
        stage, fixed_arms = core.stage, unrolled(self.arms)
        for layer in reversed(layers):
            stage = layer_stage(LayerCode.of(layer, fixed_arms), stage, fixed_arms)
        build = _build_for(self.rule, layers, fixed_arms)
        self.kernel = composed_kernel(stage, core.fill, core.finish, fixed_arms, build)
        self.layer_data = list(map(_shared_data, layers, machine.params))
        self.tape_rows = tape.ROWS if self.arms == 2 else 0
        tallies = 1 + sum(layer.lag > 0 for layer in layers)
        self.rows = own_rows(self.arms) + self.arms + tallies * tally_rows(self.arms)
        self.rows += self.tape_rows + self.rule_rows + sum(len(layer.fields) for layer in layers)
        steps = 1 if self.arms == 2 else self.arms + self.rule_rows // self.arms
        self.span = slice_span(steps * (1 + len(layers)))

    def space(self, block: Block) -> Space:
        rule_data = self.rule_data._replace(rows=new_rows(self.rule_rows))
        tally = new_rows(tally_rows(self.arms))
        rule = Inside(rule_data, tally, sum(layer.lag for layer in self.layer_data))
        data: LayerData | rule_stage.RuleData = rule_data
        for layer in reversed(self.layer_data):
            fields = new_rows(max(len(layer.starts), 1))  # a bad index falls on the first row
            data = layer._replace(fields=fields, inner_tally=tally, inner=data)
            if layer.lag:
                tally = new_rows(tally_rows(self.arms))
        arms = Arms(new_rows(self.arms).reshape(-1, STRIDE), tally, new_rows(self.tape_rows))
        own = new_rows(own_rows(self.arms))
        return Space(own, new_keys(), np.zeros(1, np.int64), arms, data, rule)

    def counts(self, space: Space) -> np.ndarray:
        return counts_in(space.arms.tally)

    def play(self, space: Space, block: Block, part: Slice) -> None:
        try:
            failed = self.kernel(space, block, part)
        except NumbaError as error:
            raise BanditError(
                f"{self.policy} does not compile; mark its layers' functions @jitable and write "
                "them for floats, or give the layer compiles=False"
            ) from error
        if faults := int(space.faults[0]):
            cause = next(text for bit, text in _FAULTS.items() if faults & bit)
            raise BanditError(f"{self.policy} failed: {cause}")
        if failed != FINE:
            raise rule_failure(self.rule, counts_in(space.rule.tally)[:, :, failed])


def _build_for(rule: Rule, layers: Sequence[Layer], fixed_arms: int | None) -> Build:
    doubted = any(layer.act is not keeps_chances and not layer.trusted for layer in layers)
    vectors = vectors_for(rule) if fixed_arms else ONE_BY_ONE
    if fixed_arms and doubted and magnify(layers):  # expect a logarithm and an exponential
        vectors = MOST_VECTORS
    return Build(doubted or not rule.trusted, not rule.trusted, vectors, halves=magnify(layers))


def _shared_data(layer: Layer, params: Params) -> LayerData:
    """All but the arrays that each space has for itself."""
    starts = np.array([field.start for field in layer.fields], float)
    mosts = np.array([x.most if x.kind is Kind.WHOLE else UNBOUNDED for x in layer.fields], float)
    bounded, no_rows = (mosts != UNBOUNDED).any() and not layer.trusted, np.empty(0)
    return LayerData(no_rows, starts, mosts if bounded else None, params, layer.lag, no_rows, None)
