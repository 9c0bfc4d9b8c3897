"""Where a composed kernel gets its rewards. They are those of the tuned kernels."""

from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.columns import no_fault
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import read, read_tuple, where, write, write_tuple
from banditproof.model.rules.pairs import counts_of
from banditproof.model.rules.rule import Part
from banditproof.montecarlo import rare_starts, run_rows, tape
from banditproof.montecarlo.composed.stage import (
    COUNTS,
    SHOWN_ARM,
    SHOWN_REWARD,
    Group,
    Lane,
    by_arm,
    cached,
    paired_counts,
)
from banditproof.montecarlo.lanes import STRIDE, next_reward
from banditproof.montecarlo.rare_starts import Tilt
from banditproof.montecarlo.run_rows import ARM, BEST, TILT


class Arms(NamedTuple):
    """The arms that a group's runs meet."""

    means: np.ndarray  # (arms, STRIDE)
    tally: np.ndarray  # of the true pulls
    tape: np.ndarray  # empty, unless there are two


class Rewards(NamedTuple):
    open: Part  # (arms, group), once the means and keys are there
    prepare: Part  # (arms, group, depth of the tilt) -> the pulls until its next call
    draw: Part  # (arms, lane, the arm pulled) -> its reward
    tilt: Part | None  # (arms, group, depth) draws again some of the rewards shown to the tally
    report: Part  # (arms, group, tilt, checkpoint, values) fills in what each run counts as


def rewards_for(fixed_arms: int | None) -> Rewards:
    if fixed_arms == 2:
        return Rewards(_open_tape, _wind, _from_tape, None, _report_tape)
    return _by_hash(fixed_arms)


@jitable
def _progress(arms: Arms, group: Group) -> tape.Progress:
    return tape.Progress(arms.tally[COUNTS:], 2 * STRIDE, STRIDE, tape.paired(group.start))


@jitable
def _open_tape(arms: Arms, group: Group) -> None:
    tape.open_tape(arms.tape, group.keys[0], arms.means, 0, group.runs, tape.paired(group.start))


@jitable
def _wind(arms: Arms, group: Group, depth: float) -> int:
    pulls = group.pull - group.first_pull
    return tape.keep_wound(arms.tape, group.runs, _progress(arms, group), depth, pulls)


@jitable
def _from_tape(arms: Arms, lane: Lane, arm: float) -> float:
    wins, losses = counts_of(paired_counts(arms.tally, lane.run), arm == 1)
    return where(tape.wins_next(arms.tape, lane.run, arm == 1, wins + losses), 1.0, 0.0)


@jitable
def _report_tape(arms: Arms, group: Group, tilt: Tilt, checkpoint: int, values: np.ndarray) -> None:
    tape.report(arms.tape, _progress(arms, group), tilt, checkpoint, values)


@jitable
def _open_rows(arms: Arms, group: Group) -> None:
    run_rows.open_rows(group.own, arms.means, group.runs)


@jitable
def _always_ready(arms: Arms, group: Group, depth: float) -> int:
    return 2**62 - group.pull


@jitable
def _report_rows(arms: Arms, group: Group, tilt: Tilt, checkpoint: int, values: np.ndarray) -> None:
    counts = arms.tally[COUNTS:].reshape(-1, STRIDE)
    run_rows.report(group.own, counts, arms.means, group.start, values)
    if tilt.depth:
        rare_starts.weigh(values, group.own[TILT:], tilt.centres[checkpoint])


@cached
def _by_hash(fixed_arms: int | None) -> Rewards:
    column_of, seen_by, entry, _, _ = by_arm(fixed_arms)

    @jitable
    def record_of(arms: Arms, lane: Lane, arm: float) -> tuple[float, float, float]:
        """The arm's wins, losses and mean."""
        wins, losses, _ = seen_by(arms.tally, lane, 0)
        return entry(wins, arm), entry(losses, arm), entry(column_of(arms.means, 0, lane), arm)

    @jitable
    def draw(arms: Arms, lane: Lane, arm: float) -> float:
        wins, losses, mean = record_of(arms, lane, arm)
        return next_reward(read(lane.group.keys, lane.run), arm, wins + losses, mean)

    @jitable
    def tilt(arms: Arms, group: Group, depth: float) -> None:
        own, tally, waiting = group.own, arms.tally, 0
        for run in range(group.runs):
            arm = read(tally, SHOWN_ARM + run)
            wins, losses, mean = record_of(arms, Lane(group, run, no_fault()), arm)
            waiting += rare_starts.is_tilted(mean, read(own, BEST + run), wins + losses, depth)
        if not waiting:
            return
        for run in range(group.runs):
            arm = read(tally, SHOWN_ARM + run)
            record = record_of(arms, Lane(group, run, no_fault()), arm)
            write_tuple(own, ARM + run, STRIDE, (arm, *record))
        run_rows.tilt_rewards(own, group.keys, group.runs, depth)
        for run in range(group.runs):
            arm, wins, losses, mean = read_tuple(own, ARM + run, STRIDE, (0.0, 0.0, 0.0, 0.0))
            reward = next_reward(group.keys[0, run], arm, wins + losses, mean)
            write(tally, SHOWN_REWARD + run, reward)

    return Rewards(_open_rows, _always_ready, draw, tilt, _report_rows)
