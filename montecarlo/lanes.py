"""What the stepping kernels share: a group of runs side by side, and their streams.

A kernel takes each group of up to LANES runs of a block through one slice of pulls. It keeps a
group's state in rows, and at each checkpoint writes every run's regret. A run's rewards are a
function of (run, arm, pulls of that arm) alone, so every policy meets the same rewards.
"""

from functools import cache

import numpy as np

from banditproof.model.compiled.jit import jitable, kernel
from banditproof.model.compiled.primitives import as_integer, where
from banditproof.model.compiled.randomness import crossed, subkey, uniform
from banditproof.model.compiled.vectors import aligned_zeros
from banditproof.model.counts import Counts
from banditproof.model.kinds import Value
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.rule import Pair, Part

LANES = 256
STRIDE = LANES + 8  # keeps the rows of state out of each other's cache sets
TIDY_EVERY = 8  # pulls, for a `Pair`
FINE = -1  # what a kernel returns, unless a run has failed


@jitable
def streams_of(seed: np.uint64, run: Value) -> tuple[Value, Value]:
    """The keys of a run's rewards and of its choices."""
    return subkey(seed, 2 * run), subkey(seed, 2 * run + 1) | np.uint64(1)


@jitable
def open_streams(keys: np.ndarray, seed: np.uint64, first_run: int, runs: int) -> None:
    """Row 0 of `keys` drives each run's rewards, and row 1 its choices."""
    for run in range(runs):
        keys[0, run], keys[1, run] = streams_of(seed, first_run + run)


@jitable
def next_luck(key: Value, arm: Value, pulls: Value) -> float:
    """Each arm reads its own stretch of the run's stream, longer than any horizon."""
    return uniform(key, as_integer(pulls) + (as_integer(arm) << 40))


@jitable
def next_reward(key: Value, arm: Value, pulls: Value, mean: float) -> float:
    return where(next_luck(key, arm, pulls) < mean, 1.0, 0.0)


@jitable
def choice_luck(key: Value, seed: np.uint64, t: Value) -> float:
    return crossed(key, subkey(seed, -1 - t))


@jitable
def anywhere(luck: float, explore: float, arms: int) -> float:
    """The arm for a luck below the chance of exploring."""
    return min(np.floor(luck * (arms / explore)), arms - 1)


@jitable
def unexplored(luck: Value, explore: float) -> Value:
    """Any other luck, made uniform again."""
    return (luck - explore) * (1 / (1 - explore))


def new_rows(count: int) -> np.ndarray:
    return aligned_zeros(count * STRIDE)


def new_keys() -> np.ndarray:
    """Two rows for `open_streams`, one for the keys of a single pull, and one to spare."""
    return aligned_zeros(4, STRIDE).view(np.uint64)


def first_carry(pair: Pair, start: Counts) -> tuple[float, ...]:
    counts = (start.wins[0], start.losses[0], start.wins[1], start.losses[1])
    return _beginner(pair.begin)(tuple(map(float, counts)), pair.params)


@cache
def _beginner(begin: Part) -> Part:
    @kernel
    def begun(counts: tuple[float, ...], params: RuleParams) -> tuple[float, ...]:
        return begin(counts, params)

    return begun


def slice_span(work: int) -> int:
    """The pulls that take some milliseconds, if each is `work` simple steps on one arm."""
    return max(1, 2**24 // (LANES * work))
