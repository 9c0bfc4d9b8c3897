"""The kernel for any number of arms: the rule scores each arm, and the best is pulled."""

import math
from functools import cache
from typing import Any

import numpy as np

from banditmodel.compiled.jit import jitable, kernel, outlined
from banditmodel.compiled.primitives import where
from banditmodel.compiled.randomness import subkey, uniform
from banditmodel.rules.rule import Part
from banditmodel.rules.ties import lowest_tie
from montecarlo.lanes import (
    BAD_LENGTH,
    FINE,
    LANES,
    STRIDE,
    committer,
    length_failed,
    next_reward,
    open_streams,
)

# Rows for each run, followed by six tables with a row for each arm, and then the rule's scratch.
_HELD, _BEST, _PLACE, _ARM, _WINS, _LOSSES, _MEAN, _WON = (
    r * STRIDE for r in (0, 3, 4, 5, 6, 7, 8, 9)
)
_RUN_ROWS, _TABLES = 10, 6


def counts_in(state: np.ndarray, arms: int) -> np.ndarray:
    """Wins and losses, each of shape (arms, lanes)."""
    return state[_RUN_ROWS * STRIDE :][: 2 * arms * STRIDE].reshape(2, arms, STRIDE)


def rows_needed(arms: int, scratch_rows: int) -> int:
    return _RUN_ROWS + _TABLES * arms + scratch_rows


@jitable
def _choose(
    own: Any, scores: Any, keys: Any, runs: int, explore: float, even_ties: bool, slack: float
) -> None:
    """Put in _ARM one of the arms with the best score, or a uniform arm when exploring."""
    arms = len(scores)
    for run in range(runs):
        own[_BEST + run], own[_PLACE + run], own[_ARM + run] = -math.inf, 0.0, 0.0
    for arm in range(arms):
        for run in range(runs):
            score, best = scores[arm, run], own[_BEST + run]
            own[_BEST + run] = where((score > best) | (score != score), score, best)
    if even_ties:
        for arm in range(arms):
            for run in range(runs):
                own[_PLACE + run] += scores[arm, run] >= lowest_tie(own[_BEST + run], slack)
        for run in range(runs):
            own[_PLACE + run] = np.floor(own[_PLACE + run] * uniform(keys[run], -1))
    for arm in range(arms):  # count down the ties; the arm is the number passed on the way
        for run in range(runs):
            place = own[_PLACE + run] - (scores[arm, run] >= lowest_tie(own[_BEST + run], slack))
            own[_PLACE + run] = place
            own[_ARM + run] += place >= 0
    for run in range(runs if explore > 0 else 0):
        anywhere = np.floor(arms * uniform(keys[run], -2))
        own[_ARM + run] = where(uniform(keys[run], -3) < explore, anywhere, own[_ARM + run])


@outlined
def _report(own: Any, tables: Any, start: Any, runs: int, out: Any) -> None:
    wins, losses, means = tables
    for run in range(runs):
        own[_BEST + run], out[run] = 0.0, 0.0
    for arm in range(len(wins)):
        for run in range(runs):
            own[_BEST + run] = max(own[_BEST + run], means[arm, run])
    for arm in range(len(wins)):
        before = start[0, arm] + start[1, arm]
        for run in range(runs):
            pulls = wins[arm, run] + losses[arm, run] - before
            out[run] += (own[_BEST + run] - means[arm, run]) * pulls


@cache
def many_arm_kernel(
    score: Part, wrapper: tuple[Part | None, Part | None], even_ties: bool, slack: float
) -> Part:
    hold, settle = committer(*wrapper)
    measured = wrapper[1] is not None

    @jitable
    def pull(own: Any, tables: Any, keys: Any, runs: int, t: int, terms: Any) -> None:
        wins, losses, means = tables
        for run in range(runs):
            own[_ARM + run] = hold(own, _HELD + run, own[_ARM + run])
            arm = np.uint64(own[_ARM + run])
            own[_WINS + run], own[_LOSSES + run] = wins[arm, run], losses[arm, run]
            own[_MEAN + run] = means[arm, run]
        for run in range(runs):
            seen = (own[_WINS + run], own[_LOSSES + run], float(t))
            reward = next_reward(keys[run], own[_ARM + run], seen[0] + seen[1], own[_MEAN + run])
            settle(own, _HELD + run, own[_ARM + run], reward == 1, seen, terms)
            own[_WON + run] = reward
        for run in range(runs):
            arm = np.uint64(own[_ARM + run])
            wins[arm, run] += own[_WON + run]
            losses[arm, run] += 1 - own[_WON + run]

    @kernel
    def simulate(
        own: Any, keys: Any, drawn: Any, span: Any, checkpoints: Any, regrets: Any, setting: Any
    ) -> int:
        (seed, first_run, all_runs), start, batch, cap, terms, params = setting
        arms, first_pull = start.shape[1], 0
        for arm in range(arms):
            first_pull += int(start[0, arm] + start[1, arm])
        for offset in range(0, all_runs, LANES):
            runs = min(LANES, all_runs - offset)
            rows = own.reshape(-1, STRIDE)[_RUN_ROWS:]
            wins, losses, means = rows[:arms], rows[arms : 2 * arms], rows[2 * arms : 3 * arms]
            frozen = 3 * arms if batch > 1 else 0
            seen_wins, seen_losses = (
                rows[frozen : frozen + arms],
                rows[frozen + arms : frozen + 2 * arms],
            )
            scores, scratch = rows[5 * arms : 6 * arms], rows[6 * arms :]
            if span[0] == first_pull:
                open_streams(keys, seed, first_run + offset, runs)
                own[:] = 0.0
                for run in range(runs):
                    own[_HELD + 2 * STRIDE + run] = cap
                for arm in range(arms):
                    source = drawn[arm, offset % drawn.shape[1] :]
                    for run in range(runs):
                        wins[arm, run], losses[arm, run] = start[0, arm], start[1, arm]
                        means[arm, run] = source[run]
            reported = 0
            for t in range(span[0], span[1]):
                age = (t - first_pull) % batch
                for row in range(2 * arms if batch > 1 and age == 0 else 0):
                    for run in range(runs):
                        rows[frozen + row, run] = rows[row, run]
                for run in range(runs):
                    keys[2, run] = subkey(keys[1, run], t)
                explore = score(
                    seen_wins, seen_losses, float(t - age), keys[2], runs, scores, scratch, params
                )
                _choose(own, scores, keys[2], runs, explore, even_ties, slack)
                for run in range(runs):
                    if own[_BEST + run] != own[_BEST + run] and own[_HELD + STRIDE + run] == 0:
                        for arm in range(arms):
                            start[0, arm], start[1, arm] = (
                                seen_wins[arm, run],
                                seen_losses[arm, run],
                            )
                        return run
                pull(own, (wins, losses, means), keys[0], runs, t, terms)
                if measured and length_failed(own, _HELD, runs, t, start):
                    return BAD_LENGTH
                if reported < len(checkpoints) and checkpoints[reported] == t + 1:
                    _report(own, (wins, losses, means), start, runs, regrets[reported, offset:])
                    reported += 1
        return FINE

    return simulate
