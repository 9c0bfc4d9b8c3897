"""The loop around the outermost stage: choose an arm, draw its reward, and show it."""

from typing import NamedTuple, Protocol

import numpy as np

from banditproof.model.compiled.columns import local_column, no_fault
from banditproof.model.compiled.jit import jitable, kernel
from banditproof.model.compiled.loops import ONE_BY_ONE, each_lane, lanes_for, pad
from banditproof.model.compiled.primitives import read, read_tuple, where, write, write_tuple
from banditproof.model.machines.arithmetic import smaller
from banditproof.model.machines.layer import Column
from banditproof.montecarlo.composed.layer_stage import LayerData
from banditproof.montecarlo.composed.rewards import Arms, rewards_for
from banditproof.montecarlo.composed.rule_stage import Fill, Finish, RuleData
from banditproof.montecarlo.composed.stage import (
    ASKED,
    CHANCES,
    NO_DISTRIBUTION,
    SHOWN_ARM,
    WORN,
    Group,
    Lane,
    Stage,
    by_arm,
    cached,
    open_tally,
)
from banditproof.montecarlo.contracts import SUM_SLACK, Block, Slice
from banditproof.montecarlo.lanes import FINE, LANES, STRIDE, choice_luck, open_streams


class Inside(NamedTuple):
    """What is inside all the layers."""

    data: RuleData
    tally: np.ndarray
    lag: int  # of the layers, in all


class Space(NamedTuple):
    own: np.ndarray
    keys: np.ndarray
    faults: np.ndarray  # as in `Group`; once there is one, nothing found may be used
    arms: Arms
    data: LayerData | RuleData  # of the outermost stage
    rule: Inside


class Build(NamedTuple):
    """What a kernel checks, and how it takes its runs."""

    checks_chances: bool  # those that are no distribution are a fault
    checks_rule: bool  # it may give NaN
    vectors: int  # for `each_lane`
    halves: bool  # it chooses for all runs before any learns, which shortens a long wait


class ComposedKernel(Protocol):
    def __call__(self, space: Space, block: Block, part: Slice, /) -> int:
        """Returns FINE, or a run that asked a rule which failed."""


@jitable
def _first_failure(own: np.ndarray, runs: int) -> int:
    failures = 0
    for run in range(runs):
        failures += np.isnan(read(own, CHANCES + run)) & (read(own, ASKED + run) != 0)
    if failures:
        for run in range(runs):
            if np.isnan(own[CHANCES + run]) and own[ASKED + run]:
                return run
    return FINE


@jitable
def _open_group(space: Space, block: Block, offset: int, runs: int) -> None:
    open_streams(space.keys, block.seed, block.first_run + offset, runs)
    for row in range(2):
        pad(space.keys[row], runs)
    means = space.arms.means
    for arm in range(len(means)):
        drawn = block.means[arm, offset % block.means.shape[1] :]
        for run in range(runs):
            means[arm, run] = drawn[run]
        pad(means[arm], runs)
    open_tally(space.arms.tally, block.start)


@jitable
def _nothing_to_ask(space: Space, group: Group) -> int:
    return FINE


@jitable
def _already_tilted(arms: Arms, group: Group, depth: float) -> None:
    return


@cached
def composed_kernel(
    outermost: Stage, fill: Fill | None, finish: Finish, fixed_arms: int | None, build: Build
) -> ComposedKernel:
    open_stages, reaches, decide, learn = outermost
    open_rewards, prepare, draw, tilt_rewards, report = rewards_for(fixed_arms)
    checks_chances, checks_rule, vectors, halves = build
    column_of, padded = by_arm(fixed_arms).column_of, vectors != ONE_BY_ONE
    retilt = tilt_rewards or _already_tilted

    @jitable
    def note_asking(run: int, space: Space, group: Group) -> bool:
        asked = reaches(
            space.data, Lane(group, run, no_fault()), space.arms.tally, group.pull, True
        )
        write(group.own, ASKED + run, where(asked, 1.0, 0.0))
        return asked

    @jitable
    def ask_rule(space: Space, group: Group) -> int:
        if not each_lane(note_asking, group.runs, vectors, (space, group)):
            return FINE
        data, tally, lag = space.rule
        fill(data, group, tally, max(group.pull - lag, group.first_pull))  # type: ignore[misc]
        return _first_failure(group.own, group.runs) if checks_rule else FINE

    @jitable
    def arm_by(chances: Column, space: Space, lane: Lane, seed: np.uint64) -> float:
        """The arm within whose chance the run's luck falls."""
        group = lane.group
        decide(space.data, lane, space.arms.tally, group.pull, True, chances)
        luck = choice_luck(read(group.keys, STRIDE + lane.run), seed, group.pull)
        arm, passed, least = 0.0, chances[0], chances[0]
        for later in range(1, len(chances)):
            arm = where(passed <= luck, float(later), arm)
            passed += chances[later]
            least = smaller(least, chances[later])
        if checks_chances:
            sound = (least >= -SUM_SLACK) & (abs(passed - 1) <= SUM_SLACK)
            lane.fault[0] |= where(sound, 0, NO_DISTRIBUTION)
        return arm

    @jitable
    def choose_in_registers(space: Space, lane: Lane, seed: np.uint64) -> float:
        chances = local_column(fixed_arms)
        arm = arm_by(chances, space, lane, seed)
        lane.fault[0] |= chances.fault[0]
        return arm

    @jitable
    def choose_in_rows(space: Space, lane: Lane, seed: np.uint64) -> float:
        return arm_by(column_of(lane.group.own, CHANCES, lane), space, lane, seed)

    choose = choose_in_registers if fixed_arms else choose_in_rows

    @jitable
    def whole_pull(run: int, space: Space, group: Group, seed: np.uint64) -> int:
        lane = Lane(group, run, no_fault())
        arm = choose(space, lane, seed)
        learn(space.data, lane, space.arms.tally, group.pull, arm, draw(space.arms, lane, arm))
        return lane.fault[0]

    @jitable
    def first_half(run: int, space: Space, group: Group, seed: np.uint64) -> int:
        lane = Lane(group, run, no_fault())
        arm = choose(space, lane, seed)
        write_tuple(space.arms.tally, SHOWN_ARM + run, STRIDE, (arm, draw(space.arms, lane, arm)))
        return lane.fault[0]

    @jitable
    def second_half(run: int, space: Space, group: Group) -> int:
        lane, tally = Lane(group, run, no_fault()), space.arms.tally
        arm, reward = read_tuple(tally, SHOWN_ARM + run, STRIDE, (0.0, 0.0))
        learn(space.data, lane, tally, group.pull, arm, reward)
        return lane.fault[0]

    @jitable
    def in_one_pass(space: Space, group: Group, seed: np.uint64, depth: float) -> int:
        return each_lane(whole_pull, group.runs, vectors, (space, group, seed))

    @jitable
    def in_halves(space: Space, group: Group, seed: np.uint64, depth: float) -> int:
        faults = each_lane(first_half, group.runs, vectors, (space, group, seed))
        if depth:
            retilt(space.arms, group, depth)
        return faults | each_lane(second_half, group.runs, vectors, (space, group))

    ask = ask_rule if fill else _nothing_to_ask
    make_pull = in_halves if halves or tilt_rewards else in_one_pass

    @kernel
    def simulate(space: Space, block: Block, part: Slice) -> int:
        own, keys, faults, arms, data, rule = space
        start, first_pull, tilt = block.start, block.first_pull, part.tilt
        for offset in range(0, block.runs, LANES):
            runs, reported, ready = min(LANES, block.runs - offset), 0, 0
            shared = (own, keys, faults, start, first_pull, len(arms.means))
            lanes = lanes_for(runs) if padded else runs
            if part.begin == first_pull:
                _open_group(space, block, offset, runs)
                open_rewards(arms, Group(*shared, lanes, first_pull))
                open_stages(data, Group(*shared, lanes, first_pull))
            for t in range(part.begin, part.end):
                group = Group(*shared, lanes, t)
                ready = (ready or prepare(arms, group, tilt.depth)) - 1
                failed = ask(space, group)
                if failed != FINE:
                    return failed
                found = make_pull(space, group, block.seed, tilt.depth)
                faults[0] |= found & ~WORN
                if t - rule.lag >= first_pull:
                    finish(rule.data, group, rule.tally, t - rule.lag, found & WORN != 0)
                if reported < len(part.checkpoints) and part.checkpoints[reported] == t + 1:
                    report(
                        arms, group, tilt, reported, part.values[reported, offset : offset + runs]
                    )
                    reported += 1
        return FINE

    return simulate
