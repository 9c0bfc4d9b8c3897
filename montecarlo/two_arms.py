"""The kernel for two arms: branch-free loops over runs, for each pull."""

from functools import cache
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable, kernel, outlined
from banditproof.model.compiled.loops import each_lane, lanes_for
from banditproof.model.compiled.primitives import read, read_tuple, where, write, write_tuple
from banditproof.model.rules.contracts import PairCarry, PairCounts, RuleParams
from banditproof.model.rules.pairs import after_pull, counts_of, with_counts
from banditproof.model.rules.rule import Part, unchanged
from banditproof.montecarlo import tape
from banditproof.montecarlo.contracts import Block, Slice
from banditproof.montecarlo.lanes import FINE, LANES, STRIDE, TIDY_EVERY, choice_luck, open_streams
from banditproof.montecarlo.shaped import (
    BAD_LENGTH,
    Setting,
    Space,
    TunedKernel,
    committer,
    length_failed,
    no_length,
)

# The state begins with a tape. Then come the four counts, the chance of arm 0, a commitment's three
# rows, the reward, the chosen arm's two counts, and the carry.
_COUNTS, _CHANCE, _HELD, _REWARD, _CHOSEN, _CARRY = (
    (tape.ROWS + row) * STRIDE for row in (0, 4, 5, 8, 9, 11)
)
ROWS = _CARRY // STRIDE
_FOUR = (0.0, 0.0, 0.0, 0.0)


def counts_in(state: np.ndarray, arms: int) -> np.ndarray:
    """Wins and losses, each of shape (arms, lanes)."""
    return state[_COUNTS:][: 4 * STRIDE].reshape(arms, 2, STRIDE).swapaxes(0, 1)


class _Pull(NamedTuple):
    """What all runs share at one pull."""

    state: np.ndarray
    choice_keys: np.ndarray
    seed: np.uint64
    t: int
    setting: Setting


@jitable
def _first(params: RuleParams) -> RuleParams:
    return params[0]


@jitable
def _itself(params: RuleParams) -> RuleParams:
    return params


@jitable
def _run_state(state: np.ndarray, run: int, setting: Setting) -> tuple[PairCarry, PairCounts]:
    carry = read_tuple(state, _CARRY + run, STRIDE, setting.carry)
    return carry, read_tuple(state, _COUNTS + run, STRIDE, _FOUR)


@jitable
def _open_run(run: int, state: np.ndarray, origin: PairCounts, setting: Setting) -> None:
    write_tuple(state, _COUNTS + run, STRIDE, (*origin, 0.0, 0.0, 0.0, setting.cap))
    write_tuple(state, _CARRY + run, STRIDE, setting.carry)


@jitable
def _unanswered(state: np.ndarray, runs: int, batch: int) -> int:
    """A run that needs its chance and got NaN, or FINE."""
    failures = 0
    for run in range(runs):
        asked = (batch > 1) | (read(state, _HELD + STRIDE + run) == 0)
        first = where(asked, read(state, _CHANCE + run), 0.0)
        write(state, _CHANCE + run, first)
        failures += first != first
    if failures:
        for run in range(runs):
            if np.isnan(state[_CHANCE + run]):
                return run
    return FINE


@cache
def two_arm_kernel(
    chance: Part,
    advance: Part,
    tidy: Part,
    wrapper: tuple[Part | None, Part | None],
    staged: bool,
    watching: bool,
    together: Part | None,
    vectors: int,
) -> TunedKernel:
    """When `staged`, chances are stored before use: to last a batch, or to be checked.

    `together`, if given, finds them for all runs at once, in place of `chance`.

    When `watching`, the last of the carry is reported in place of regret.
    """
    hold, settle = committer(*wrapper)
    measured = wrapper[1] is not None
    measure, tidies = wrapper[1] or no_length, tidy is not unchanged
    unwatched = _first if watching else _itself

    @jitable
    def chance_of(run: int, pull: _Pull) -> float:
        carry, counts = _run_state(pull.state, run, pull.setting)
        return chance(carry, counts, float(pull.t), pull.setting.rule_params)

    @jitable
    def store_chance(run: int, pull: _Pull) -> None:
        write(pull.state, _CHANCE + run, chance_of(run, pull))

    @jitable
    def one_by_one(pull: _Pull, runs: int) -> None:
        each_lane(store_chance, runs, vectors, (pull,))

    @jitable
    def all_at_once(pull: _Pull, runs: int) -> None:
        state, params = pull.state, unwatched(pull.setting.rule_params)
        together(state[_COUNTS:], STRIDE, float(pull.t), runs, state[_CHANCE:], params)  # type: ignore[misc]

    find_chances = all_at_once if together else one_by_one

    @jitable
    def choose(run: int, pull: _Pull) -> tuple[float, float]:
        """The arm and its reward."""
        state = pull.state
        first = read(state, _CHANCE + run) if staged else chance_of(run, pull)
        luck = choice_luck(read(pull.choice_keys, run), pull.seed, pull.t)
        arm = hold(state, _HELD + run, where(luck < first, 0.0, 1.0))
        wins, losses = counts_of(read_tuple(state, _COUNTS + run, STRIDE, _FOUR), arm == 1)
        return arm, where(tape.wins_next(state, run, arm == 1, wins + losses), 1.0, 0.0)

    @jitable
    def learn(run: int, pull: _Pull, arm: float, reward: float) -> None:
        state, setting, second = pull.state, pull.setting, arm == 1
        carry, counts = _run_state(state, run, setting)
        wins, losses = counts_of(counts, second)
        settle(state, _HELD + run, arm, reward == 1, (wins, losses, float(pull.t)), setting.terms)
        carry = advance(carry, counts, second, reward, setting.rule_params)
        write_tuple(state, _CARRY + run, STRIDE, carry)
        counts = with_counts(counts, second, after_pull(counts, second, reward))
        write_tuple(state, _COUNTS + run, STRIDE, counts)

    @jitable
    def first_half(run: int, pull: _Pull) -> None:
        state, (arm, reward) = pull.state, choose(run, pull)
        chosen = counts_of(read_tuple(state, _COUNTS + run, STRIDE, _FOUR), arm == 1)
        write(state, _HELD + run, arm)
        write_tuple(state, _REWARD + run, STRIDE, (reward, *chosen))

    @jitable
    def second_half(run: int, pull: _Pull) -> None:
        learn(run, pull, read(pull.state, _HELD + run), read(pull.state, _REWARD + run))

    @jitable
    def whole_pull(run: int, pull: _Pull) -> None:
        arm, reward = choose(run, pull)
        learn(run, pull, arm, reward)

    @jitable
    def in_halves(pull: _Pull, runs: int) -> None:
        each_lane(first_half, runs, vectors, (pull,))
        state, params = pull.state, pull.setting.length_params
        caps = state[_HELD + 2 * STRIDE :]
        measure(state[_CHOSEN:], state[_CHOSEN + STRIDE :], float(pull.t), runs, caps, params)
        each_lane(second_half, runs, vectors, (pull,))

    @jitable
    def in_one_pass(pull: _Pull, runs: int) -> None:
        each_lane(whole_pull, runs, vectors, (pull,))

    make_pull = in_halves if measured else in_one_pass

    @jitable
    def tidy_run(run: int, state: np.ndarray, setting: Setting) -> None:
        carry, counts = _run_state(state, run, setting)
        write_tuple(state, _CARRY + run, STRIDE, tidy(carry, counts, setting.rule_params))

    @outlined
    def make_pulls(
        space: Space, block: Block, runs: int, begin: int, end: int, setting: Setting
    ) -> int:
        state, keys, failure = space
        for t in range(begin, end):
            if tidies and t % TIDY_EVERY == 0:
                each_lane(tidy_run, runs, 1, (state, setting))
            pull = _Pull(state, keys[1], block.seed, t, setting)
            if staged and (t - block.first_pull) % setting.batch == 0:
                find_chances(pull, runs)
                failed = _unanswered(state, runs, setting.batch)
                if failed != FINE:
                    counts = read_tuple(state, _COUNTS + failed, STRIDE, _FOUR)
                    failure[0, 0], failure[1, 0], failure[0, 1], failure[1, 1] = counts
                    return failed
            make_pull(pull, runs)
            if measured and length_failed(state, _HELD, runs, t, failure):
                return BAD_LENGTH
        return FINE

    @kernel
    def simulate(space: Space, block: Block, part: Slice, setting: Setting) -> int:
        (state, keys, _), (seed, first_run, all_runs, start, first_pull, means) = space, block
        checkpoints, regrets, tilt = part.checkpoints, part.values, part.tilt
        origin = tape.paired(start)
        progress = tape.Progress(state[_COUNTS:], STRIDE, 2 * STRIDE, origin)
        for offset in range(0, all_runs, LANES):
            runs, reported, t = min(LANES, all_runs - offset), 0, part.begin
            if t == first_pull:
                open_streams(keys, seed, first_run + offset, lanes_for(runs))
                tape.open_tape(state, keys[0], means, offset % means.shape[1], runs, origin)
                each_lane(_open_run, runs, 1, (state, origin, setting))
            while t < part.end:
                ready = tape.keep_wound(state, runs, progress, tilt.depth, t - first_pull)
                due = checkpoints[reported] if reported < len(checkpoints) else part.end + 1
                end = min(t + ready, due, part.end)
                outcome, t = make_pulls(space, block, runs, t, end, setting), end
                if outcome != FINE:
                    return outcome
                if t == due:
                    values = regrets[reported, offset : offset + runs]
                    tape.report(state, progress, tilt, reported, values)
                    if watching:
                        for run in range(runs):
                            values[run] = _run_state(state, run, setting)[0][-1]
                    reported += 1
        return FINE

    return simulate
