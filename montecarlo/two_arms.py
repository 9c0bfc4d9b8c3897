"""The kernel for two arms: one branch-free loop over runs for each pull."""

from functools import cache
from typing import Any

import numpy as np

from banditmodel.compiled.jit import jitable, kernel
from banditmodel.compiled.primitives import borrow, read_tuple, where, write_tuple
from banditmodel.compiled.randomness import uniform
from banditmodel.rules.rule import Part, unchanged
from montecarlo.lanes import FINE, LANES, STRIDE, committer, open_streams, wins_next

# Where each part of the state begins. The counts come first.
_MEANS, _CHANCE, _HELD, _CARRY = (row * STRIDE for row in (4, 6, 7, 10))
ROWS = 10 + 8  # room for a carry of eight floats
_TIDY_EVERY = 8
_FOUR = (0.0, 0.0, 0.0, 0.0)


@cache
def two_arm_kernel(
    begin: Part, chance: Part, advance: Part, tidy: Part, after: Part | None, staged: bool
) -> Part:
    """When `staged`, chances are stored before use: to last a batch, or to be checked."""
    hold, settle = committer(after)
    tidies, holds = tidy is not unchanged, after is not None

    @jitable
    def pull(state: Any, keys: Any, runs: int, t: int, like: Any, params: Any, terms: Any) -> None:
        for run in range(runs):
            counts = read_tuple(state, run, STRIDE, _FOUR)
            carry = read_tuple(state, _CARRY + run, STRIDE, like)
            first = state[_CHANCE + run] if staged else chance(carry, counts, float(t), params)
            arm = hold(state, _HELD + run, where(uniform(keys[1, run], t) < first, 0.0, 1.0))
            second = arm > 0
            wins, losses = where(second, counts[2:], counts[:2])
            mean = where(second, state[_MEANS + STRIDE + run], state[_MEANS + run])
            won = wins_next(keys[0, run], 2, arm, wins + losses, mean)
            settle(state, _HELD + run, arm, won, (wins, losses, float(t)), terms)
            write_tuple(state, _CARRY + run, STRIDE, advance(carry, counts, second, won, params))
            pulled = wins + where(won, 1.0, 0.0), losses + where(won, 0.0, 1.0)
            write_tuple(state, run, STRIDE, where(second, counts[:2] + pulled, pulled + counts[2:]))

    @kernel
    def simulate(
        states: Any, streams: Any, means: Any, span: Any, checkpoints: Any, regrets: Any, setting: Any
    ) -> int:
        (seed, first_run, all_runs), start, batch, cap, terms, params = setting
        origin = (start[0, 0], start[1, 0], start[0, 1], start[1, 1])
        first_pull = int(origin[0] + origin[1] + origin[2] + origin[3])
        like = begin(origin, params)
        for offset in range(0, all_runs, LANES):
            runs, slot = min(LANES, all_runs - offset), offset // LANES % len(states)
            state, keys = borrow(states[slot]), borrow(streams[slot])
            if span[0] == first_pull:
                open_streams(keys, seed, first_run + offset, runs)
                drawn = offset % means.shape[1]
                for run in range(runs):
                    write_tuple(state, run, STRIDE, origin)
                    write_tuple(state, _HELD + run, STRIDE, (0.0, 0.0, cap))
                    write_tuple(state, _CARRY + run, STRIDE, like)
                for run in range(runs):
                    write_tuple(state, _MEANS + run, STRIDE, (means[0, np.uint64(drawn + run)], means[1, np.uint64(drawn + run)]))
            reported = 0
            for t in range(span[0], span[1]):
                if tidies and t % _TIDY_EVERY == 0:
                    for run in range(runs):
                        counts = read_tuple(state, run, STRIDE, _FOUR)
                        carry = read_tuple(state, _CARRY + run, STRIDE, like)
                        write_tuple(state, _CARRY + run, STRIDE, tidy(carry, counts, params))
                if staged and (t - first_pull) % batch == 0:
                    failures = 0
                    for run in range(runs):
                        counts = read_tuple(state, run, STRIDE, _FOUR)
                        first = chance(read_tuple(state, _CARRY + run, STRIDE, like), counts, float(t), params)
                        asked = (batch > 1) | (state[_HELD + STRIDE + run] == 0) if holds else True
                        state[_CHANCE + run] = where(asked, first, 0.0)
                        failures += asked & (first != first)
                    for run in range(runs if failures else 0):
                        if state[_CHANCE + run] != state[_CHANCE + run]:
                            start[0, 0], start[1, 0], start[0, 1], start[1, 1] = read_tuple(state, run, STRIDE, _FOUR)
                            return run
                pull(state, keys, runs, t, like, params, terms)
                if reported < len(checkpoints) and checkpoints[reported] == t + 1:
                    out = borrow(regrets[reported, offset:])
                    for run in range(runs):
                        counts = read_tuple(state, run, STRIDE, _FOUR)
                        lead = state[_MEANS + run] - state[_MEANS + STRIDE + run]
                        seconds = (counts[2] + counts[3]) - (origin[2] + origin[3])
                        out[run] = where(lead > 0, lead * seconds, -lead * (t + 1 - first_pull - seconds))
                    reported += 1
        return FINE

    return simulate
