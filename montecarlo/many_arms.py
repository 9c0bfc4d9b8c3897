"""The kernel for any number of arms: the rule scores each arm, and the best is pulled."""

from functools import cache

import numpy as np

from banditproof.model.compiled.jit import jitable, kernel, outlined
from banditproof.model.compiled.primitives import read_tuple, where, write_tuple
from banditproof.model.compiled.randomness import subkey
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.rule import Kept, Part, Scores
from banditproof.montecarlo import chunks, rare_starts, run_rows, tape
from banditproof.montecarlo.choosing import chooser, unanswered
from banditproof.montecarlo.contracts import Block, Slice
from banditproof.montecarlo.lanes import FINE, LANES, STRIDE, next_reward, open_streams
from banditproof.montecarlo.run_rows import ARM, LOSSES, MEAN, TILT, WINS
from banditproof.montecarlo.shaped import (
    BAD_LENGTH,
    Setting,
    Space,
    TunedKernel,
    committer,
    length_failed,
    no_length,
)

# On two arms the state begins with a tape. After the run rows come a commitment's three. Tables
# with a row for each arm follow: wins, losses, means, the wins and losses that a batch sees, any
# summaries, and scores. Then comes the rule's scratch, and last the pulled arm's fresh summary.
_HELD, _RUN_ROWS, _COUNT_TABLES = run_rows.ROWS * STRIDE, run_rows.ROWS + 3, 5
_THREE = (0.0, 0.0, 0.0)


def _tape_rows(arms: int) -> int:
    return tape.ROWS if arms == 2 else 0


def counts_in(state: np.ndarray, arms: int) -> np.ndarray:
    """Wins and losses, each of shape (arms, lanes)."""
    rows = state.reshape(-1, STRIDE)[_tape_rows(arms) + _RUN_ROWS :]
    return rows[: 2 * arms].reshape(2, arms, STRIDE)


def rows_needed(arms: int, scores: Scores) -> int:
    """With one to spare, so that a later group of lanes can see the state as whole rows too."""
    tables, summary = (scores.kept.rows, scores.kept.length) if scores.kept else (1, 0)
    own = _RUN_ROWS + (_COUNT_TABLES + tables) * arms + scores.scratch_rows + summary
    return _tape_rows(arms) + own + 1


@jitable
def _no_summary(wins: float, losses: float, arm: int, params: RuleParams) -> tuple[float]:
    return (0.0,)


@jitable
def _progress(state: np.ndarray, block: Block) -> tape.Progress:
    counts = state[(tape.ROWS + _RUN_ROWS) * STRIDE :]
    return tape.Progress(counts, 2 * STRIDE, STRIDE, tape.paired(block.start))


@jitable
def _read_tape(state: np.ndarray, block: Block, runs: int, t: int, depth: float) -> None:
    """Give the arm that each run pulls a mean of 0 or 1, which is its next reward on the tape."""
    own, progress = state[tape.ROWS * STRIDE :], _progress(state, block)
    tape.keep_wound(state, runs, progress, depth, t - block.first_pull)
    for run in range(runs):
        arm, wins, losses = read_tuple(own, ARM + run, STRIDE, _THREE)
        own[MEAN + run] = where(tape.wins_next(state, run, arm == 1, wins + losses), 1.0, 0.0)


@cache
def many_arm_kernel(
    rule: Scores,
    wrapper: tuple[Part | None, Part | None],
    checked: bool,
    chunks_pay: bool,
    taped: bool,
) -> TunedKernel:
    """`rule` comes without its params. When `checked`, its scores may be NaN. On two arms its
    rewards are `taped`, as they are for every other policy."""
    summary, length, score, score_tables, quick = rule.kept or Kept(_no_summary, 0, rule.score, 1)
    in_chunks = bool(quick and chunks_pay)
    choose_by_chunks = quick and chunks.chunk_chooser(*quick, length, rule.even_ties, rule.slack)
    hold, settle = committer(*wrapper)
    choose, measured = chooser(rule.even_ties, rule.slack), wrapper[1] is not None
    measure = wrapper[1] or no_length
    like, after_tape = (0.0,) * max(length, 1), tape.ROWS * STRIDE if taped else 0

    @jitable
    def pull(
        state: np.ndarray,
        own: np.ndarray,
        keys: np.ndarray,
        block: Block,
        runs: int,
        t: int,
        depth: float,
        setting: Setting,
    ) -> None:
        """Row 2 of `keys` is free by now, and takes the place of each run's arm in a table."""
        arms = block.start.shape[1]
        places, table, summaries = keys[2], arms * STRIDE, own[len(own) - length * STRIDE :]
        params, renewing = setting.rule_params, setting.batch == 1
        for run in range(runs):
            own[ARM + run] = hold(own, _HELD + run, own[ARM + run])
            places[run] = np.int64(own[ARM + run]) * STRIDE + (_RUN_ROWS * STRIDE + run)
        for run in range(runs):
            write_tuple(own, WINS + run, STRIDE, read_tuple(own, places[run], table, _THREE))
        if taped:
            _read_tape(state, block, runs, t, depth)
        elif depth:
            run_rows.tilt_rewards(own, keys, runs, depth)
        measure(
            own[WINS:],
            own[LOSSES:],
            float(t),
            runs,
            own[_HELD + 2 * STRIDE :],
            setting.length_params,
        )
        for run in range(runs):
            wins, losses, mean = read_tuple(own, WINS + run, STRIDE, _THREE)
            arm = own[ARM + run]
            reward = next_reward(keys[0, run], arm, wins + losses, mean)
            settle(own, _HELD + run, arm, reward == 1, (wins, losses, float(t)), setting.terms)
            write_tuple(own, WINS + run, STRIDE, (wins + reward, losses + (1 - reward)))
        if length and renewing:
            for run in range(runs):
                arm, wins, losses = read_tuple(own, ARM + run, STRIDE, _THREE)
                write_tuple(summaries, run, STRIDE, summary(wins, losses, int(arm), params))
        for run in range(runs):
            at = np.int64(places[run])
            write_tuple(own, at, table, read_tuple(own, WINS + run, STRIDE, (0.0, 0.0)))
            if length and renewing:
                fresh = read_tuple(summaries, run, STRIDE, like)
                write_tuple(own, at + _COUNT_TABLES * table, table, fresh)

    @outlined
    def look(rows: np.ndarray, arms: int, runs: int, params: RuleParams) -> None:
        """Show the rule the counts as they stand."""
        for arm in range(arms):
            for run in range(runs):
                wins, losses = rows[arm, run], rows[arms + arm, run]
                rows[3 * arms + arm, run], rows[4 * arms + arm, run] = wins, losses
            if length:
                for run in range(runs):
                    own = summary(rows[arm, run], rows[arms + arm, run], arm, params)
                    at = (_COUNT_TABLES * arms + arm) * STRIDE + run
                    write_tuple(rows, at, arms * STRIDE, own)

    @kernel
    def simulate(space: Space, block: Block, part: Slice, setting: Setting) -> int:
        (state, all_keys, failure), (seed, first_run, all_runs, start, first_pull, drawn) = (
            space,
            block,
        )
        checkpoints, tilt, arms = part.checkpoints, part.tilt, start.shape[1]
        batch, params = setting.batch, setting.rule_params
        end = (_COUNT_TABLES + score_tables) * arms
        # Chunks are quick only from the fastest cache, so a few runs go through the whole slice.
        group = (64 if arms * length <= 64 else 32) if in_chunks else LANES
        for offset in range(0, all_runs, group):
            runs, lane = min(group, all_runs - offset), offset % LANES
            own = state[after_tape + lane : lane + len(state) - STRIDE]
            keys = all_keys.reshape(-1)[lane : lane + 3 * STRIDE].reshape(3, STRIDE)
            rows = own.reshape(-1, STRIDE)[_RUN_ROWS:]
            wins, losses, means = rows[:arms], rows[arms : 2 * arms], rows[2 * arms : 3 * arms]
            seen = rows[3 * arms if batch > 1 else 0 :]
            source = rows[_COUNT_TABLES * arms :] if length else seen[:arms]
            scores, scratch = rows[end - arms : end], rows[end : len(rows) - length]
            if part.begin == first_pull:
                open_streams(keys, seed, first_run + offset, runs)
                if lane == 0:
                    state[:] = 0.0
                for run in range(runs):
                    own[_HELD + 2 * STRIDE + run] = setting.cap
                for arm in range(arms):
                    theirs = drawn[arm, offset % drawn.shape[1] :]
                    for run in range(runs):
                        wins[arm, run], losses[arm, run] = start[0, arm], start[1, arm]
                        means[arm, run] = theirs[run]
                run_rows.open_rows(own, means, runs)
                if taped:
                    tape.open_tape(state, keys[0], means, 0, runs, tape.paired(start))
            reported, explore = 0, 0.0
            for t in range(part.begin, part.end):
                age = (t - first_pull) % batch
                now = float(t - age)
                if t == first_pull or (batch > 1 and age == 0):
                    look(rows, arms, runs, params)
                if in_chunks:
                    table, work = source.reshape(-1), scores.reshape(-1)
                    choose_by_chunks(table, keys[1], seed, t, now, runs, work, own[ARM:], params)  # type: ignore[misc]
                else:
                    for run in range(runs):
                        keys[2, run] = subkey(keys[1, run], t)
                    if age == 0 or t == part.begin or not length:
                        others = seen[arms : 2 * arms]
                        explore = score(source, others, now, keys[2], runs, scores, scratch, params)
                    failed = unanswered(scores, runs, own[_HELD + STRIDE :]) if checked else -1
                    if failed >= 0:
                        for arm in range(arms):
                            failure[0, arm] = seen[arm, failed]
                            failure[1, arm] = seen[arms + arm, failed]
                        return failed
                    choose(scores, keys[2], runs, explore, own[ARM:])
                pull(state, own, keys, block, runs, t, tilt.depth, setting)
                if measured and length_failed(own, _HELD, runs, t, failure):
                    return BAD_LENGTH
                if reported < len(checkpoints) and checkpoints[reported] == t + 1:
                    values = part.values[reported, offset : offset + runs]
                    if taped:
                        tape.report(state, _progress(state, block), tilt, reported, values)
                    else:
                        run_rows.report(own, rows, means, start, values)
                        if tilt.depth:
                            rare_starts.weigh(values, own[TILT:], tilt.centres[reported])
                    reported += 1
        return FINE

    return simulate
