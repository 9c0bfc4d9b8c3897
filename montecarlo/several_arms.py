"""The kernel for a rule with `Several`: a pull is three short passes over the runs, with no branch.

Every arm's counts pass through the vectors, so each number of arms has a kernel of its own.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable, kernel, outlined
from banditproof.model.compiled.loops import each_lane, lanes_for
from banditproof.model.compiled.primitives import read, read_tuple, where, write, write_tuple
from banditproof.model.compiled.randomness import crossed, subkey
from banditproof.model.compiled.unrolling import scan
from banditproof.model.machines.shape import Shape
from banditproof.model.rules import contracts
from banditproof.model.rules.contracts import Context, Lane
from banditproof.model.rules.rule import Part, Several
from banditproof.montecarlo import rare_starts, run_rows
from banditproof.montecarlo.contracts import Block, Slice
from banditproof.montecarlo.failures import length_failure
from banditproof.montecarlo.lanes import (
    FINE,
    LANES,
    STRIDE,
    anywhere,
    new_keys,
    new_rows,
    next_reward,
    slice_span,
    streams_of,
    unexplored,
)
from banditproof.montecarlo.run_rows import ARM, BEST, LOSSES, MEAN, TILT, WINS
from banditproof.montecarlo.shaped import (
    BAD_LENGTH,
    Setting,
    Space,
    Wrapping,
    committer,
    length_failed,
    no_length,
)

# After the run rows come a commitment's three. Tables with a row for each arm follow: wins, losses,
# means, and the running sums of weights that a batch holds. Last comes the rule's lane.
_HELD, _TABLES = run_rows.ROWS * STRIDE, (run_rows.ROWS + 3) * STRIDE
_CACHED_FLOATS = 5000  # the runs of a group should stay in the fastest cache
_TWO, _THREE = (0.0, 0.0), (0.0, 0.0, 0.0)
Floats = tuple[float, ...]


class _Pull(NamedTuple):
    """What the runs of a group share at one pull."""

    state: np.ndarray  # both arrays begin at the group's first run
    keys: np.ndarray
    key: np.uint64
    t: float
    explore: float
    context: Context
    setting: Setting


@jitable
def _add(arm: int, total: float, weights: Floats) -> float:
    return total + weights[arm]


@jitable
def _onward(arm: int, chosen: float, sums: Floats, place: float) -> float:
    return where(sums[arm] <= place, arm + 1.0, chosen)


@cache
def _kernel(
    open_lane: contracts.OpenLane,
    schedule: contracts.Schedule,
    weights: contracts.Weights,
    advance: contracts.AdvanceLane,
    even_ties: bool,
    arms: int,
    wrapper: tuple[Part | None, Part | None],
    batched: bool,
) -> Part:
    hold, settle = committer(*wrapper)
    measure, measured = wrapper[1] or no_length, wrapper[1] is not None
    table, others, like = arms * STRIDE, arms - 1, (0.0,) * arms
    held_sums, lanes = _TABLES + 3 * table, _TABLES + 4 * table

    @jitable
    def sums_of(run: int, pull: _Pull) -> Floats:
        lane = Lane(pull.state, lanes + run, STRIDE)
        return scan(_add, arms, -0.0, (weights(lane, pull.context, pull.setting.rule_params),))

    @jitable
    def begin_batch(run: int, pull: _Pull) -> None:
        write_tuple(pull.state, held_sums + run, STRIDE, sums_of(run, pull))

    @jitable
    def record_of(arm: int, found: Floats, state: np.ndarray, run: int, chosen: float) -> Floats:
        record = read_tuple(state, _TABLES + arm * STRIDE + run, table, _THREE)
        return where((arm == 0) | (chosen == arm), record, found)

    @jitable
    def choose(run: int, pull: _Pull) -> None:
        state, explore = pull.state, pull.explore
        sums = read_tuple(state, held_sums + run, STRIDE, like) if batched else sums_of(run, pull)
        luck = crossed(read(pull.keys, STRIDE + run), pull.key)
        place = unexplored(luck, explore) * sums[-1] if even_ties else 0.0
        arm = scan(_onward, others, 0.0, (sums, place))[-1]
        arm = where((explore > 0) & (luck < explore), anywhere(luck, explore, arms), arm)
        write(state, ARM + run, hold(state, _HELD + run, arm))

    @jitable
    def take_up(run: int, state: np.ndarray) -> None:
        record = scan(record_of, arms, _THREE, (state, run, read(state, ARM + run)))[-1]
        write_tuple(state, WINS + run, STRIDE, record)

    @jitable
    def draw(run: int, pull: _Pull) -> None:
        """The reward takes the place of the mean."""
        arm = read(pull.state, ARM + run)
        wins, losses, mean = read_tuple(pull.state, WINS + run, STRIDE, _THREE)
        write(pull.state, MEAN + run, next_reward(read(pull.keys, run), arm, wins + losses, mean))

    @jitable
    def take_and_draw(run: int, pull: _Pull) -> None:
        take_up(run, pull.state)
        draw(run, pull)

    @jitable
    def count(arm: int, counts: Floats, state: np.ndarray, run: int, chosen: float) -> Floats:
        at = _TABLES + arm * STRIDE + run
        write_tuple(
            state, at, table, where(chosen == arm, counts, read_tuple(state, at, table, _TWO))
        )
        return counts

    @jitable
    def learn(run: int, pull: _Pull) -> None:
        state, setting, arm = pull.state, pull.setting, read(pull.state, ARM + run)
        wins, losses, reward = read_tuple(state, WINS + run, STRIDE, _THREE)
        won = reward == 1
        settle(state, _HELD + run, arm, won, (wins, losses, pull.t), setting.terms)
        wins, losses = wins + reward, losses + (1 - reward)
        scan(count, arms, (wins, losses), (state, run, arm))
        advance(Lane(state, lanes + run, STRIDE), arm, wins, losses, won, setting.rule_params)

    @outlined
    def open_runs(
        state: np.ndarray, keys: np.ndarray, block: Block, first: int, runs: int, setting: Setting
    ) -> None:
        """The first run's lane is copied to the others, and the padding repeats the last run."""
        open_lane(Lane(state, lanes, STRIDE), block.start, setting.rule_params)
        for at in range(lanes, len(state), STRIDE):
            state[at : at + lanes_for(runs)] = state[at]
        for run in range(lanes_for(runs)):
            number, best = first + min(run, runs - 1), 0.0
            write_tuple(keys, run, STRIDE, streams_of(block.seed, block.first_run + number))
            column = number % block.means.shape[1]
            for arm in range(arms):
                record = (block.start[0, arm], block.start[1, arm], block.means[arm, column])
                write_tuple(state, _TABLES + arm * STRIDE + run, table, record)
                best = max(best, record[2])
            write_tuple(state, BEST + run, STRIDE, (best, 1.0, rare_starts.SHARE))
            write_tuple(state, _HELD + run, STRIDE, (0.0, 0.0, setting.cap))

    @jitable
    def report(state: np.ndarray, start: np.ndarray, out: np.ndarray) -> None:
        out[:] = 0.0
        for arm in range(arms):
            before = start[0, arm] + start[1, arm]
            for run in range(len(out)):
                wins, losses, mean = read_tuple(state, _TABLES + arm * STRIDE + run, table, _THREE)
                out[run] += (read(state, BEST + run) - mean) * (wins + losses - before)

    @kernel
    def simulate(space: Space, block: Block, part: Slice, setting: Setting, group: int) -> int:
        """Each `group` of runs goes through the whole slice, so that it stays in the cache."""
        first_pull, tilt = block.first_pull, part.tilt
        for first in range(0, block.runs, group):
            runs, reported = min(group, block.runs - first), 0
            state, keys = space.state[first % LANES :], space.keys.reshape(-1)[first % LANES :]
            if part.begin == first_pull:
                open_runs(state, keys, block, first, runs, setting)
            for t in range(part.begin, part.end):
                age = (t - first_pull) % setting.batch if batched else 0
                explore, context = schedule(float(t - age), setting.rule_params)
                key = subkey(block.seed, -1 - t)
                pull = _Pull(state, keys, key, float(t), float(explore), context, setting)
                if batched and age == 0:
                    each_lane(begin_batch, runs, 1, (pull,))
                each_lane(choose, runs, 1, (pull,))
                if tilt.depth:
                    each_lane(take_up, runs, 1, (state,))
                    run_rows.tilt_rewards(state, keys.reshape(1, -1), runs, tilt.depth)
                    each_lane(draw, runs, 1, (pull,))
                else:
                    each_lane(take_and_draw, runs, 1, (pull,))
                lengths = state[_HELD + 2 * STRIDE :]
                measure(state[WINS:], state[LOSSES:], pull.t, runs, lengths, setting.length_params)
                each_lane(learn, runs, 1, (pull,))
                if measured and length_failed(state, _HELD, runs, t, space.failure):
                    return BAD_LENGTH
                if reported < len(part.checkpoints) and part.checkpoints[reported] == t + 1:
                    values = part.values[reported, first : first + runs]
                    report(state, block.start, values)
                    if tilt.depth:
                        rare_starts.weigh(values, state[TILT:], tilt.centres[reported])
                    reported += 1
        return FINE

    return simulate


class SeveralPlayer:
    lanes = LANES

    def __init__(self, form: Several, shape: Shape, arms: int) -> None:
        self.arms, self.wrapping = arms, Wrapping(shape)
        self.rows, self.span = _TABLES // STRIDE + 4 * arms + form.rows, slice_span(arms)
        self.group = LANES
        while self.group > lanes_for(1) and self.group * (self.rows - arms) > _CACHED_FLOATS:
            self.group //= 2
        parts = (*form[:4], form.even_ties, arms, self.wrapping.parts, shape.batch > 1)
        self.kernel, self.setting = _kernel(*parts), self.wrapping.setting(form.params, ())

    def space(self, block: Block) -> Space:
        return Space(new_rows(self.rows), new_keys(), np.zeros((2, 2)))

    def counts(self, space: Space) -> np.ndarray:
        return space.state[_TABLES:][: 2 * self.arms * STRIDE].reshape(2, self.arms, STRIDE)

    def play(self, space: Space, block: Block, part: Slice) -> None:
        if self.kernel(space, block, part, self.setting, self.group) != FINE:
            assert self.wrapping.length
            raise length_failure(self.wrapping.length, space.failure)
