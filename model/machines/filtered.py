"""A two-armed rule inside layers that remember nothing, as one rule with `rows`.

The layers' own `act` is compiled into the loop over a row. docs/float-interval.md derives the
accuracy of the result from what the rule and each `Filter` declare.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.columns import local_column
from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.primitives import read, where, write
from banditproof.model.compiled.vectors import padded
from banditproof.model.counts import Counts
from banditproof.model.kinds import Value
from banditproof.model.machines.layer import Act, Layer, Params, Seen, magnify
from banditproof.model.machines.machine import Machine, numbered
from banditproof.model.machines.scheme import Filter
from banditproof.model.numbers.accuracy import UNIT, VAGUE, Accuracy, Form
from banditproof.model.numbers.arrays import Exact
from banditproof.model.numbers.real import LenientReal, Real
from banditproof.model.numbers.systems import Floats
from banditproof.model.policy import Policy
from banditproof.model.rules import contracts
from banditproof.model.rules.contracts import RuleParams, StateBlock
from banditproof.model.rules.rule import (
    CHANCE,
    DOUBT,
    Decisions,
    Effort,
    FineRows,
    Part,
    Rows,
    Rule,
    pulls_made,
)

Chances = tuple[float, float]  # of the two arms; the larger is 1 less the smaller
_FINE_CELL = 0.6  # what fine rows add to `Effort.cell`
_LEAST_SHARE = 1e-18  # a smaller doubt is part of the declared accuracy


def folded(policy: Policy) -> Policy:
    """The same policy on two arms, with the filters of its scheme made part of its rule."""
    scheme, plans = policy.scheme, policy.layer_plans[::-1]
    assert scheme is not None
    filters, rest = dict(scheme.filters), scheme._replace(filters=())

    def plan(arms: int, horizon: int) -> FilteredRule:
        layers = [plans[place](arms, horizon) for place in filters]
        inner = policy.plan(arms, horizon)
        return FilteredRule(inner.name, inner, layers, list(filters.values()))

    others = [each for place, each in enumerate(plans) if place not in filters]
    shape = None if rest.delay or rest.balanced else rest.shape
    return replace(policy, plan=plan, layer_plans=tuple(others[::-1]), shape=shape, wider=rest)


@dataclass
class FilteredRule(Rule):
    """It passes on no other declaration of the rule inside, since the layers may undo it."""

    name: str
    inner: Rule
    layers: Sequence[Layer]  # innermost first
    filters: Sequence[Filter]

    @property
    def _magnifies(self) -> bool:
        return magnify(self.layers)

    @cached_property
    def _fine_rows(self) -> FineRows | None:
        return self.inner.fine_rows() if self._magnifies else None

    @property
    def has_rows(self) -> bool:
        return self._fine_rows is not None if self._magnifies else self.inner.has_rows

    @property
    def symmetric(self) -> bool:
        return self.inner.symmetric

    @property
    def effort(self) -> Effort:
        inner, added = self.inner.effort, sum(each.cell for each in self.filters)
        return Effort(cell=inner.cell + added + (_FINE_CELL if self._magnifies else 0))

    def exact(self, wins: np.ndarray, losses: np.ndarray, real: type[Real] = Real) -> Decisions:
        return self._decided(wins, losses, real, Exact)

    def settled(self, wins: np.ndarray, losses: np.ndarray) -> Decisions:
        """Only the rule inside has ties, so the layers can stay in floats."""
        with Floats().working():
            chances, doubtful = self._decided(wins, losses, LenientReal, None)
        return Decisions(chances, doubtful | np.isnan(chances).any(axis=0))

    def _decided(
        self, wins: np.ndarray, losses: np.ndarray, real: type[Real], arrays: type[Exact] | None
    ) -> Decisions:
        t, count = pulls_made(wins, losses), wins.shape[1]
        machine = Machine(self.layers[::-1], Counts.none(2), t, Floats(), arrays)
        states = machine.start(count)
        for held, given in zip(machine.counts(states), (wins, losses), strict=True):
            held[:] = given
        inner, doubtful = np.full(wins.shape, (real(1) / 2).value), np.zeros(count, bool)
        if len(asked := np.flatnonzero(machine.asked(states, t))):
            inner[:, asked], doubtful[asked] = self.inner.exact(
                wins[:, asked], losses[:, asked], real
            )
        if arrays:
            outer = [Exact.of(x).values for x in machine.act(states, t, map(Exact, inner))]
            return Decisions(np.array(outer), doubtful)
        floats = np.where(inner == 0, 0.0, inner.astype(float).clip(VAGUE))
        doubtful |= (floats == VAGUE).any(axis=0)
        return Decisions(np.array(machine.act(states, t, floats), float), doubtful)

    def accuracy(self, form: Form, pulls: np.ndarray) -> Accuracy:
        """The error of the smaller chance is carried outwards as an absolute and a relative part.
        Inside a layer that magnifies, it must all be relative."""
        absolute: np.ndarray | float
        if fine := self._fine_rows:
            absolute, relative = 0.0, fine.error(pulls)
        else:  # the contested chance is at most 1
            absolute, relative = sum(self.inner.accuracy(form, pulls)), 0.0
        for place, declared in enumerate(self.filters):
            absolute, relative = declared.gain * absolute, declared.gain * relative
            if magnify(self.layers[place + 1 :]):
                relative += declared.relative_rounding
            else:
                absolute += declared.rounding
        return Accuracy(absolute + 0.5 * UNIT + _LEAST_SHARE, relative)

    def rows(self) -> Rows | None:
        if not self.has_rows:
            return None
        inner = self._fine_rows.rows if self._fine_rows else self.inner.rows()
        assert inner is not None
        through, layers = _unfiltered, _Stack((), ())
        for layer in self.layers:
            through = _inside(layer.act, len(layer.fields), through)
            layers = _Stack(numbered(layer.params, Floats(), float), layers)
        fill = (_fine_filler if self._magnifies else _filler)(inner.fill, through)
        scratch = (inner.scratch[0] + 1, inner.scratch[1])
        return Rows(_opener(inner.open), fill, _Params(inner.params, layers), scratch)


class _Stack(NamedTuple):
    own: Params
    inner: "_Stack | tuple[()]"


class _Params(NamedTuple):
    rule: RuleParams
    layers: _Stack


@jitable
def _unfiltered(chances: Chances, seen: Seen, layers: _Stack) -> Chances:
    return chances


@cache
def _inside(act: Act, fields: int, through: Part) -> Part:
    @jitable
    def one_more(chances: Chances, seen: Seen, layers: _Stack) -> Chances:
        column = local_column(2)
        column[0], column[1] = through(chances, seen, layers.inner)
        act(column, local_column(fields), seen, layers.own)
        first, second = column[0], column[1]
        return where(first < second, (first, 1 - first), (1 - second, second))

    return one_more


@jitable
def _seen(block: StateBlock, row: int, column: int) -> Seen:
    wins, other_wins = min(float(block.least + column), block.pulls), float(block.other_least + row)
    won: Value = (wins, other_wins)  # a tuple serves as a column that is only read
    lost: Value = (block.pulls - wins, block.other_pulls - other_wins)
    return Seen(won, lost, block.pulls + block.other_pulls)


@cache
def _opener(open_inner: contracts.OpenBlock) -> Part:
    @jitable
    def open_block(block: StateBlock, rows: int, scratch: np.ndarray, params: _Params) -> None:
        open_inner(block, rows, scratch, params.rule)

    return open_block


@cache
def _filler(fill_inner: contracts.FillRow, through: Part) -> Part:
    @jitable
    def fill(block: StateBlock, row: int, scratch: np.ndarray, params: _Params) -> bool:
        doubtful, at = fill_inner(block, row, scratch, params.rule), CHANCE * scratch.shape[1]
        for column in range(padded(block.columns)):  # which tells the compiler that it is padded
            inner = read(scratch, at + column)
            outer = through((inner, 1 - inner), _seen(block, row, column), params.layers)
            write(scratch, at + column, outer[0])
        return doubtful

    return fill


@jitable
def _from_smaller(smaller: float, signed: float) -> Chances:
    return where(math.copysign(1.0, signed) > 0, (smaller, 1 - smaller), (1 - smaller, smaller))


@jitable
def _is_vague(signed: float) -> bool:
    return (abs(signed) < VAGUE) & (signed != 0)


@cache
def _fine_filler(fill_inner: contracts.FillRow, through: Part) -> Part:
    """The last row of scratch keeps the inner chances. One below `VAGUE` is taken to be that."""

    @outlined
    def mark(block: StateBlock, row: int, scratch: np.ndarray, layers: _Stack, ties: bool) -> bool:
        """Doubt the share of a state that a vague chance could move, and all of one that failed."""
        doubtful = ties
        for column in range(block.columns):
            inner, chance, share = scratch[-1, column], scratch[CHANCE, column], 0.0
            if _is_vague(inner):
                at_zero = through(_from_smaller(0.0, inner), _seen(block, row, column), layers)
                share = abs(chance - at_zero[0])
            if math.isnan(chance + share):
                scratch[CHANCE, column], share = 0.5, 1.0
            if not (ties and scratch[DOUBT, column]):
                scratch[DOUBT, column] = -share
            doubtful |= share > _LEAST_SHARE
        return doubtful

    @jitable
    def fill(block: StateBlock, row: int, scratch: np.ndarray, params: _Params) -> bool:
        ties, unsure = fill_inner(block, row, scratch, params.rule), False
        at, kept = CHANCE * scratch.shape[1], (len(scratch) - 1) * scratch.shape[1]
        for column in range(padded(block.columns)):
            inner = read(scratch, at + column)
            chances = _from_smaller(where(_is_vague(inner), VAGUE, abs(inner)), inner)
            chance = through(chances, _seen(block, row, column), params.layers)[0]
            write(scratch, kept + column, inner)
            write(scratch, at + column, chance)
            unsure |= _is_vague(inner) | (chance != chance)
        return mark(block, row, scratch, params.layers, ties) if unsure else ties

    return fill
