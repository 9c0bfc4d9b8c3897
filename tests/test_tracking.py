"""Thompson's chances on a few arms, as the simulator tracks them."""

from functools import cache

import numpy as np
import pytest
from numba import njit

import banditproof as bp
from banditproof.model.numbers.systems import Floats

RUNS = 8


@pytest.mark.parametrize(
    ("prior", "means", "pulls"),
    [
        ((1, 1), [0.95, 0.05, 0.5], 1500),
        ([(1e-6, 1e-6), (0.5, 0.5), (300, 2)], [0.3, 0.6, 0.99], 200),
        ((2, 3), [0, 1, 0.5, 0.5, 0.4], 300),
    ],
)
@pytest.mark.parametrize("fine", [True, False])
@pytest.mark.heavy
def test_chances_follow_the_definition_far_down_and_back(prior, means, pulls, fine):
    arms, draw = len(means), np.random.default_rng(0)
    rule = bp.thompson(prior).plan(arms, pulls)
    tracker, counts, chances = (
        rule.tracker(fine),
        np.zeros((2 * arms, RUNS)),
        np.zeros((arms, RUNS)),
    )
    table = tracker.begin(np.zeros((2, arms)))[:, None].repeat(RUNS, axis=1)
    advance, fill, least = compiled(tracker.advance), compiled(tracker.fill), []
    for t in range(pulls + 1):
        fill(table, counts, RUNS, chances, tracker.params)
        if t % (pulls // 5) == 0:
            with Floats().working():
                truth = rule.exact(*np.split(counts[:, -1:].astype(int), 2)).chances.astype(float)
            allowed = {"rel": 1e-7, "abs": 0} if fine else {"rel": 0, "abs": 1e-11}
            assert chances[:, -1:] == pytest.approx(truth, **allowed)
            least.append(truth.min())
        arm, now = draw.integers(arms, size=RUNS), means if t < 0.4 * pulls else np.roll(means, 1)
        won = draw.random(RUNS) < np.take(now, arm)
        advance(table, counts, arm.astype(float), won.astype(float), RUNS, tracker.params)
        counts[arm + arms * ~won, np.arange(RUNS)] += 1
    assert min(least) < 1e-12


@pytest.mark.parametrize("shape", [1e-6, 1e-3, 0.1])
@pytest.mark.heavy
def test_fresh_chances_keep_their_digits_beside_an_arm_that_never_lost(shape):
    """Under a tiny prior, nearly all of that arm's posterior is next to 1."""
    rule = bp.thompson((shape, shape)).plan(3, 100)
    counts, chances = np.array([[0, 59, 20], [3, 0, 18]]), np.zeros((3, RUNS))
    tracker = rule.tracker(True)
    table = tracker.begin(1.0 * counts)[:, None].repeat(RUNS, axis=1)
    seen = counts.reshape(-1, 1).repeat(RUNS, axis=1).astype(float)
    compiled(tracker.fill)(table, seen, RUNS, chances, tracker.params)
    with Floats().working():
        truth = rule.exact(*counts[:, :, None]).chances.astype(float)
    assert chances[:, :1] == pytest.approx(truth, rel=1e-13, abs=0)


@cache
def compiled(part):
    return njit(lambda *arguments: part(*arguments))
