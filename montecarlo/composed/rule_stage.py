"""The innermost stage: where a composed kernel gets the rule's chances."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from banditproof.model.compiled.columns import no_fault
from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.loops import each_lane
from banditproof.model.compiled.primitives import read, read_tuple, where, write, write_tuple
from banditproof.model.compiled.randomness import subkey
from banditproof.model.counts import Counts
from banditproof.model.machines.layer import Column, Layer, Use, magnify
from banditproof.model.rules.contracts import PairCarry, RuleParams
from banditproof.model.rules.pairs import vectors_for
from banditproof.model.rules.rule import Part, Rule, unchanged
from banditproof.montecarlo.choosing import chooser, sharer
from banditproof.montecarlo.composed.sources import Source, source_for
from banditproof.montecarlo.composed.stage import (
    CHANCES,
    COUNTS,
    SHOWN_ARM,
    SHOWN_REWARD,
    WORN,
    Decide,
    Group,
    Lane,
    Learn,
    Stage,
    by_arm,
    cached,
    open_tally,
    paired_counts,
    tally_rows,
    unrolled,
)
from banditproof.montecarlo.lanes import STRIDE, TIDY_EVERY, first_carry


class RuleData(NamedTuple):
    rows: np.ndarray
    params: RuleParams
    first: PairCarry | np.ndarray = ()  # a run's rows at the start
    period: int = 1  # of a held draw


class Fill(Protocol):
    def __call__(self, data: RuleData, group: Group, tally: np.ndarray, t: int, /) -> None:
        """Put the rule's chances in the group's rows. Arm 0's is NaN where the rule fails."""


class Finish(Protocol):
    def __call__(
        self, data: RuleData, group: Group, tally: np.ndarray, t: int, worn: bool, /
    ) -> None:
        """What is left to do once every run has learnt of the rule's pull t."""


class Core(NamedTuple):
    """The rule's stage, and its passes over all the runs."""

    stage: Stage
    fill: Fill | None  # None if the stage finds each run's chances itself
    finish: Finish


class PlannedRule(NamedTuple):
    core: Core
    layers: Sequence[Layer]  # those that must still be stages
    rows: int
    data: RuleData  # all but its rows, which each space has for itself


def planned(rule: Rule, start: Counts, layers: Sequence[Layer]) -> PlannedRule:
    arms, no_rows = len(start.wins), np.empty(0)
    source = source_for(rule, arms, layers)
    if source is Source.FIRST_CHANCES and (at_once := rule.first_chances()):
        return PlannedRule(_at_once(at_once.fill), layers, 4, RuleData(no_rows, at_once.params))
    if source in (Source.PAIR, Source.FINE_PAIR):
        fine = source is Source.FINE_PAIR
        pair = rule.fine_pair() if fine else rule.pair()
        assert pair
        # A pass of their own can be checked, and is left out when no run asks.
        apart = not rule.trusted or any(layer.use is Use.HOLDS for layer in layers)
        parts = (pair.chance, pair.advance, pair.tidy, pair.worn)
        core, carry = _by_pair(*parts, fine, apart, vectors_for(rule)), first_carry(pair, start)
        return PlannedRule(core, layers, len(carry), RuleData(no_rows, pair.params, carry))
    if source is Source.TRACKER and (tracker := rule.tracker(magnify(layers))):
        first = tracker.begin(np.array([start.wins, start.losses], float))
        core = _by_tracker(tracker.advance, tracker.fill, unrolled(arms))
        return PlannedRule(core, layers, len(first), RuleData(no_rows, tracker.params, first))
    scores, period = rule.scores(), 1
    assert source and scores
    if source is Source.HELD_DRAW:
        layers, period = layers[:-1], layers[-1].period
    core = _by_scores(scores.score, scores.even_ties, scores.slack, scores.random, unrolled(arms))
    rows = tally_rows(arms) + 1 + arms + scores.scratch_rows
    return PlannedRule(core, layers, rows, RuleData(no_rows, scores.params, period=period))


@jitable
def _is_asked(data: RuleData, lane: Lane, tally: np.ndarray, t: int, asked: bool) -> bool:
    return asked


@cached
def _as_filled(fixed_arms: int | None) -> Decide:
    """Runs that do not ask get even chances, and it does not matter if the rule fails there."""
    column_of, in_place = by_arm(fixed_arms).column_of, fixed_arms is None

    @jitable
    def decide(
        data: RuleData, lane: Lane, tally: np.ndarray, t: int, asked: bool, chances: Column
    ) -> None:
        filled = column_of(lane.group.own, CHANCES, lane)
        if not (in_place and asked):
            for arm in range(len(chances)):
                chances[arm] = where(asked, filled[arm], 1 / len(chances))

    return decide


@cached
def _counting(fixed_arms: int | None) -> Learn:
    count = by_arm(fixed_arms).count

    @jitable
    def learn(
        data: RuleData, lane: Lane, tally: np.ndarray, t: int, arm: float, reward: float
    ) -> None:
        count(tally, lane, arm, reward)

    return learn


@jitable
def _nothing_to_open(data: RuleData, group: Group) -> None:
    return


@jitable
def _nothing_to_finish(data: RuleData, group: Group, tally: np.ndarray, t: int, worn: bool) -> None:
    return


@jitable
def _from_first(first: float) -> tuple[float, float]:
    """Rounding can take a chance just past 0 or 1. NaN stays NaN."""
    first = where(first < 0, 0.0, first)
    first = where(first > 1, 1.0, first)
    return first, 1 - first


@jitable
def _from_signed(signed: float) -> tuple[float, float]:
    size = abs(signed)
    return where(math.copysign(1.0, signed) > 0, (size, 1 - size), (1 - size, size))


@jitable
def _never_worn(carry: PairCarry) -> bool:
    return False


@cached
def _by_pair(
    chance: Part,
    advance: Part,
    tidy: Part,
    worn: Part | None,
    fine: bool,
    apart: bool,
    vectors: int,
) -> Core:
    count, both = by_arm(2).count, _from_signed if fine else _from_first
    is_worn, regularly = worn or _never_worn, tidy is not unchanged and not worn

    @jitable
    def carry_of(data: RuleData, run: int) -> PairCarry:
        return read_tuple(data.rows, run, STRIDE, data.first)

    @jitable
    def open_carry(data: RuleData, group: Group) -> None:
        for run in range(group.runs):
            write_tuple(data.rows, run, STRIDE, data.first)

    @jitable
    def chances_of(run: int, data: RuleData, tally: np.ndarray, t: int) -> tuple[float, float]:
        return both(chance(carry_of(data, run), paired_counts(tally, run), float(t), data.params))

    @jitable
    def decide(
        data: RuleData, lane: Lane, tally: np.ndarray, t: int, asked: bool, chances: Column
    ) -> None:
        chances[0], chances[1] = where(asked, chances_of(lane.run, data, tally, t), (0.5, 0.5))

    @jitable
    def fill_run(run: int, own: np.ndarray, data: RuleData, tally: np.ndarray, t: int) -> None:
        write_tuple(own, CHANCES + run, STRIDE, chances_of(run, data, tally, t))

    @jitable
    def fill(data: RuleData, group: Group, tally: np.ndarray, t: int) -> None:
        each_lane(fill_run, group.runs, vectors, (group.own, data, tally, t))

    @jitable
    def learn(
        data: RuleData, lane: Lane, tally: np.ndarray, t: int, arm: float, reward: float
    ) -> None:
        counts = paired_counts(tally, lane.run)
        carry = advance(carry_of(data, lane.run), counts, arm == 1, reward, data.params)
        count(tally, lane, arm, reward)
        write_tuple(data.rows, lane.run, STRIDE, carry)
        lane.fault[0] |= where(is_worn(carry), WORN, 0)

    @jitable
    def tidy_run(run: int, data: RuleData, tally: np.ndarray) -> None:
        carry = tidy(carry_of(data, run), paired_counts(tally, run), data.params)
        write_tuple(data.rows, run, STRIDE, carry)

    @jitable
    def finish(data: RuleData, group: Group, tally: np.ndarray, t: int, some_worn: bool) -> None:
        if regularly:
            if t % TIDY_EVERY == 0:
                each_lane(tidy_run, group.runs, 1, (data, tally))
        elif some_worn:
            for run in range(group.runs):
                if is_worn(carry_of(data, run)):
                    tidy_run(run, data, tally)

    stage = Stage(open_carry, _is_asked, _as_filled(2) if apart else decide, learn)
    return Core(stage, fill if apart else None, finish)


@cached
def _at_once(first_chances: Part) -> Core:
    @jitable
    def fill(data: RuleData, group: Group, tally: np.ndarray, t: int) -> None:
        own = group.own
        for run in range(group.runs):
            write_tuple(data.rows, run, STRIDE, paired_counts(tally, run))
        first_chances(data.rows, STRIDE, float(t), group.runs, own[CHANCES:], data.params)
        for run in range(group.runs):
            write_tuple(own, CHANCES + run, STRIDE, _from_first(read(own, CHANCES + run)))

    stage = Stage(_nothing_to_open, _is_asked, _as_filled(2), _counting(2))
    return Core(stage, fill, _nothing_to_finish)


@outlined
def _open_table(data: RuleData, group: Group) -> None:
    for row in range(len(data.first)):
        for run in range(group.runs):
            write(data.rows, row * STRIDE + run, data.first[row])


@jitable
def _note_pull(
    data: RuleData, lane: Lane, tally: np.ndarray, t: int, arm: float, reward: float
) -> None:
    write_tuple(tally, SHOWN_ARM + lane.run, STRIDE, (arm, reward))


@cached
def _by_tracker(advance: Part, fill_from_table: Part, fixed_arms: int | None) -> Core:
    count = by_arm(fixed_arms).count

    @jitable
    def fill(data: RuleData, group: Group, tally: np.ndarray, t: int) -> None:
        table, counts = data.rows.reshape(-1, STRIDE), tally[COUNTS:].reshape(-1, STRIDE)
        chances = group.own[CHANCES:].reshape(-1, STRIDE)
        fill_from_table(table, counts, group.runs, chances, data.params)

    @jitable
    def finish(data: RuleData, group: Group, tally: np.ndarray, t: int, worn: bool) -> None:
        table, counts = data.rows.reshape(-1, STRIDE), tally[COUNTS:].reshape(-1, STRIDE)
        advance(table, counts, tally[SHOWN_ARM:], tally[SHOWN_REWARD:], group.runs, data.params)
        for run in range(group.runs):
            arm, reward = read_tuple(tally, SHOWN_ARM + run, STRIDE, (0.0, 0.0))
            count(tally, Lane(group, run, no_fault()), arm, reward)

    return Core(Stage(_open_table, _is_asked, _as_filled(fixed_arms), _note_pull), fill, finish)


# The rows of a stage of scores: a tally as it stood when the period began, the arm drawn, the
# scores, and the rule's scratch.


@outlined
def _open_scores(data: RuleData, group: Group) -> None:
    data.rows[:] = 0.0
    open_tally(data.rows, group.start)


@jitable
def _hold_counts(data: RuleData, group: Group, tally: np.ndarray, t: int, worn: bool) -> None:
    if data.period > 1 and (t + 1) % data.period == 0:
        for at in range(len(tally)):
            data.rows[at] = tally[at]


@cached
def _by_scores(
    score: Part, even_ties: bool, slack: float, random: bool, fixed_arms: int | None
) -> Core:
    choose, share = chooser(even_ties, slack), sharer(even_ties, slack)

    @jitable
    def fill(data: RuleData, group: Group, tally: np.ndarray, t: int) -> None:
        arms, runs, keys = group.arms, group.runs, group.keys[2]
        seen = (data.rows if data.period > 1 else tally)[COUNTS:].reshape(-1, STRIDE)
        rows = data.rows[len(tally) :].reshape(-1, STRIDE)
        drawn, scores, scratch = rows[0], rows[1 : 1 + arms], rows[1 + arms :]
        chances = group.own[CHANCES:].reshape(-1, STRIDE)
        if random:
            for run in range(runs):
                keys[run] = subkey(group.keys[1, run], group.pull)
        wins, losses = seen[:arms], seen[arms : 2 * arms]
        then = float(max(t - t % data.period, group.first_pull))
        explore = score(wins, losses, then, keys, runs, scores, scratch, data.params)
        if random:
            choose(scores, keys, runs, explore, drawn)
            for arm in range(arms):
                for run in range(runs):
                    chances[arm, run] = where(drawn[run] == arm, 1.0, 0.0)
        else:
            share(scores, runs, explore, chances)
        for arm in range(arms):  # arm 0's chance shows whether the rule failed
            for run in range(runs):
                failed = scores[arm, run] != scores[arm, run]
                chances[0, run] = where(failed, np.nan, chances[0, run])

    stage = Stage(_open_scores, _is_asked, _as_filled(fixed_arms), _counting(fixed_arms))
    return Core(stage, fill, _hold_counts)
