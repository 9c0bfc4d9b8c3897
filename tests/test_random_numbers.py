"""The random numbers behind rewards and choices: their law, and their independence.

Each statistic is judged at a chance of about 1e-6, allowing for how many there are.
"""

import os
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from banditproof.montecarlo.lanes import choice_luck, next_luck, streams_of
from banditproof.montecarlo.reward_words import WORD, Stretch, blank, first_digit, with_digit
from banditproof.montecarlo.worlds import keys_of

FALSE_ALARM = 1e-6
RUNS = 2048


def keys(seed):
    with np.errstate(over="ignore"):
        return streams_of(keys_of(seed)[0], np.arange(RUNS))


def words(seed, mean, pulls):
    stretch = Stretch(keys(seed)[0], np.full((2, RUNS), mean), np.full((2, RUNS), pulls))
    bits = stretch.words[..., None] << np.arange(WORD) < 0  # (word, arm, run, pull)
    return np.concatenate(bits, axis=-1)


def hashed(seed, mean, pulls):
    arms, later = np.arange(2)[:, None, None], pulls + np.arange(2 * WORD)
    return next_luck(keys(seed)[0][:, None], arms, later) < mean


def choices(seed, mean, pulls):
    """Two stretches of pulls stand in for the arms."""
    times = pulls + np.arange(4 * WORD).reshape(2, 1, -1)
    return choice_luck(keys(seed)[1][:, None], keys_of(seed)[0], times) < mean


def look_normal(scores):
    return np.abs(scores).max() < stats.norm.isf(FALSE_ALARM / 2 / np.size(scores))


def look_independent(events, mean):
    """`events` has axes for seeds, arms, runs and pulls."""
    x = (events - mean) / np.sqrt(mean * (1 - mean))
    scores = [*(x.sum(axis=(0, 1, 2)) / np.sqrt(x[..., 0].size))]
    for axis, length in enumerate(x.shape):
        along = np.moveaxis(x, axis, 0)
        for lag in {1, 2, 3, 27, 32, 37, WORD} & set(range(length)):
            products = along[lag:] * along[:-lag]
            scores.append(products.sum() / np.sqrt(products.size))
    for axis in (2, 3):  # sums over runs, and over pulls, must vary as sums of independent terms do
        squares = x.sum(axis=axis) ** 2 / x.shape[axis]
        excess = (1 - 6 * mean * (1 - mean)) / (mean * (1 - mean) * x.shape[axis])
        scores.append((squares.mean() - 1) / np.sqrt((2 + excess) / squares.size))
    return look_normal(scores)


@pytest.mark.parametrize("draw", [words, hashed, choices])
@pytest.mark.parametrize(("mean", "pulls"), [(0.5, 0), (0.01, 2**33), (2 / 3, WORD)])
def test_seeds_arms_runs_and_pulls_are_independent(draw, mean, pulls):
    events = np.array([draw(seed, mean, pulls) for seed in range(2)])
    assert look_independent(events, mean)
    events[:, 1, :, 5:9] = events[:, 0, :, 5:9]
    assert not look_independent(events, mean)


def test_counts_that_differ_by_a_power_of_two_get_other_rewards():
    for draw in (words, hashed, choices):
        agree = [(draw(0, 0.5, 0) == draw(0, 0.5, 2**power)).mean() for power in (16, 32, 39)]
        assert look_normal((np.array(agree) - 0.5) * 2 * np.sqrt(4 * WORD * RUNS))


def test_the_digits_of_a_pull_are_uniform_together():
    draft, numbers = blank(keys(0)[0], np.zeros(RUNS), 0), np.zeros((RUNS, WORD), np.int64)
    for _ in range(24):
        numbers = 2 * numbers + (draft.luck[0].view(np.int64)[:, None] << np.arange(WORD) < 0)
        draft = with_digit(draft, np.zeros(RUNS, bool))
    for twelve_digits in (numbers >> 12, (numbers >> 6) % 4096, numbers % 4096):
        assert stats.chisquare(np.bincount(twelve_digits.ravel())).pvalue > FALSE_ALARM


@pytest.mark.parametrize("mean", [1e-13, 1e-300, 1 - 2.0**-50, 0.3])
def test_a_pull_wins_just_if_its_number_is_below_the_mean(mean):
    """The numbers are those next to the mean, digit for digit."""
    places = 1100
    exact = int(Fraction(mean) * 2**places)
    numbers = [exact - 1, exact + 1, exact // 2, exact + exact // 2**55]
    draft, rest = blank(np.zeros(1, np.uint64), np.zeros(1), np.zeros(1)), np.array([mean])
    for place in reversed(range(places)):
        word = sum((number >> place & 1) << bit for bit, number in enumerate(numbers))
        one, rest = first_digit(rest)
        draft = with_digit(draft._replace(luck=(np.array([word], np.uint64), draft.luck[1])), one)
    assert (draft.wins[0] % 16, draft.open[0] % 16) == (0b0101, 0)


AS_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+avx,+fma,+bmi,+bmi2,+sse4.2,+popcnt,+lzcnt,+f16c",
}
SIMULATIONS = """
import banditproof as bp
two, three = {"means": [0.8, 0.6]}, {"means": [0.8, 0.6, 0.3]}
jobs = [("thompson", two), ("ucb1", two), ("egreedy", {"prior": (1, 2)})]
for policy, world in [*jobs, ("temper(thompson, 0.3)", two), ("clip(thompson, 0.1)", three)]:
    found = bp.regret(policy, horizon=700, method="simulate", runs=300, **world)
    print(found.regret.hex(), found.stderr.hex())
"""


@pytest.mark.heavy
def test_a_seed_gives_the_same_numbers_without_avx512():
    from llvmlite.binding import get_host_cpu_features

    if not get_host_cpu_features().get("avx512f"):
        pytest.skip("this processor has no AVX-512 to do without")
    command = [sys.executable, "-c", SIMULATIONS]
    own, as_avx2 = (subprocess.check_output(command, env=os.environ | x) for x in ({}, AS_AVX2))
    assert len(own.splitlines()) == 5
    assert own == as_avx2
