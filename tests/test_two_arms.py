"""The kernels for two arms, and the tape of rewards that they share."""

from fractions import Fraction

import numpy as np
import pytest
from cases import fixed
from scipy import stats
from test_simulated_machines import in_python

import banditproof as bp
from banditproof.analysis.policy_text import read_policy
from banditproof.exact.planner import final_counts
from banditproof.model.counts import Counts
from banditproof.model.numbers.systems import Floats
from banditproof.model.world import BetaPrior
from banditproof.montecarlo.endings import simulated_endings
from banditproof.montecarlo.paths import Path, path_for
from banditproof.montecarlo.rare_starts import Tilt
from banditproof.montecarlo.simulate import simulate


def fit(policy, means, horizon, runs=200_000):
    """The p-value of the simulated pulls and wins of arm 0, against their exact law."""
    (wins, losses, chance, _), _ = final_counts(policy, fixed(*means), horizon, Floats(), 1)
    found = simulated_endings(policy, fixed(*means), horizon, runs, 0, 1)
    size = (horizon + 1) ** 2
    cells = (horizon + 1) * wins[0].astype(int) + losses[0]
    expected = runs * np.bincount(cells, chance, size)
    seen = np.bincount((horizon + 1) * found.wins[0] + found.losses[0], minlength=size)
    groups = np.where(expected >= 20, np.arange(size), size)  # the rare cells make one
    expected, seen = (np.bincount(groups, x)[np.unique(groups)] for x in (expected, seen))
    return stats.chi2.sf(((seen - expected) ** 2 / expected).sum(), len(seen) - 1)


@pytest.mark.parametrize(
    ("text", "means", "horizon"),
    [
        ("thompson", (0.8, 0.6), 200),  # a run needs new words of rewards three times
        ("egreedy", (0.012, 0.01), 200),
        ("ucb1", (0.3, 0.4), 200),
        ("persistent(thompson)", (0.45, 0.5), 140),
        ("klucb", (0.6, 0.8), 70),
        ("delay(thompson, 2)", (0.6, 0.8), 70),
        ("temper(thompson, 0.5)", (0.9, 0.2), 140),
        ("temper(egreedy, 0.5)", (0.6, 0.8), 70),
        ("clip(thompson, 0.2)", (0.6, 0.8, 0.3), 14),
    ],
)
@pytest.mark.heavy
def test_the_counts_have_their_exact_law(text, means, horizon):
    assert fit(read_policy(text), means, horizon) > 1e-6


@pytest.mark.parametrize(
    ("world", "start"),
    [
        (fixed(0.07, 0.11), None),  # the tilt lasts for several words
        (fixed(1, 0), None),
        (fixed(2**-13, 1 - 2**-13), None),  # only digits past the first twelve decide
        (fixed(0.3, 0.25), Counts((5, 2**33), (16, 3 * 2**33 + 7))),
        (BetaPrior(((Fraction(1), Fraction(4)),) * 2), Counts((1, 0), (2, 70))),
    ],
)
def test_the_tape_gives_the_rewards_and_weights_of_their_definition(world, start):
    both = [bp.egreedy(0.3), in_python(bp.egreedy(0.3))]
    pulls = np.array([1, 63, 64, 65, 128, 200, 330, 450]) + (start.t if start else 0)
    for tilt in (Tilt.none(len(pulls)), Tilt.around(np.arange(8.0), 450, 0.0)):
        job = {"start": start, "keep_runs": True, "tilts": [tilt] * 2}
        tuned, plain = simulate(both, world, pulls, 70, **job).samples
        assert tuned[-1].std() > 0
        assert tuned == pytest.approx(plain)


@pytest.mark.heavy
def test_draws_under_a_users_length_are_compiled_and_meet_the_same_rewards():
    drawing = bp.discrete_thompson(points=5)
    policy = bp.open_loop(drawing, length=lambda pulls: 1 + pulls // 3)
    assert path_for(policy, 2, 20) is Path.TUNED
    assert fit(policy, (0.6, 0.8), 20) > 1e-6

    # Each run keeps to its first arm, so those that chose alike must win alike.
    lasting = bp.open_loop(drawing, length=lambda pulls: 1000 + pulls)
    world, both = fixed(0.3, 0.6), (lasting, bp.open_loop(bp.egreedy(), length=1000))
    own, other = (simulated_endings(x, world, 300, 600, 0, 1) for x in both)
    same_arm = (own.wins[0] > 0) == (other.wins[0] > 0)
    assert same_arm.sum() > 200 and (own.wins == other.wins)[:, same_arm].all()


def test_a_mean_past_the_digits_that_all_runs_use_is_met():
    pulls, runs, mean = 20_000, 512, 2**-14 / 3
    wins, losses, _ = simulated_endings(bp.uniform(), fixed(mean, 1 - mean), pulls, runs, 0, 1)
    for rare, common in ((wins[0], losses[0]), (losses[1], wins[1])):
        assert stats.binomtest(rare.sum(), (rare + common).sum(), mean).pvalue > 1e-6
