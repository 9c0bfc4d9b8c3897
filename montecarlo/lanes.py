"""What the two kernels share: a group of runs side by side, their streams and their decisions.

A kernel takes groups of up to LANES runs from pull `span[0]` to `span[1]`. It keeps a
group's state in rows of `state`, and at each checkpoint writes every run's regret.
A run's rewards are a function of (run, arm, pulls of that arm) alone, so every policy
meets the same rewards.
"""

from functools import cache
from typing import Any

import numpy as np

from banditmodel.compiled.jit import jitable
from banditmodel.compiled.primitives import where
from banditmodel.compiled.randomness import subkey, uniform
from banditmodel.rules.rule import Part

LANES = 256
STRIDE = LANES + 8  # keeps the rows of state out of each other's cache sets
FINE = -1  # a kernel's result, or else the run at which the rule gave no answer


@jitable
def open_streams(keys: np.ndarray, seed: Any, first_run: int, runs: int) -> None:
    """Row 0 of `keys` drives each run's rewards, and row 1 its choices."""
    for run in range(runs):
        keys[0, run] = subkey(seed, 2 * (first_run + run))
        keys[1, run] = subkey(seed, 2 * (first_run + run) + 1) | np.uint64(1)


@jitable
def next_reward(key: Any, arm: Any, pulls: Any, mean: float) -> float:
    """Each arm reads its own stretch of the run's stream, longer than any horizon."""
    return where(uniform(key, np.int64(pulls) + (np.int64(arm) << 40)) < mean, 1.0, 0.0)


@jitable
def _chosen(state: np.ndarray, at: int, chosen: float) -> float:
    return chosen


@jitable
def _nothing(state: np.ndarray, at: int, arm: float, won: bool, seen: Any, terms: Any) -> None:
    return


@jitable
def _held(state: np.ndarray, at: int, chosen: float) -> float:
    return where(state[at + STRIDE] > 0, state[at], chosen)


@cache
def committer(after: Part | None) -> tuple[Part, Part]:
    """One part replaces a fresh choice by the arm held; the other records the pull's outcome.

    The wrapper's state (arm, left, cap) is at `at`, `at + STRIDE` and `at + 2 STRIDE`.
    """
    if after is None:
        return _chosen, _nothing

    @jitable
    def settle(state: np.ndarray, at: int, arm: float, won: bool, seen: Any, terms: Any) -> None:
        left, cap = state[at + STRIDE], state[at + 2 * STRIDE]
        left, cap = after(where(left > 0, left, cap), cap, won, terms)
        state[at], state[at + STRIDE], state[at + 2 * STRIDE] = arm, left, cap

    return _held, settle
