"""The kernel for a few arms, beyond the net. Each test of fit has a false-alarm rate of 1e-6."""

from dataclasses import replace

import numpy as np
import pytest
from cases import fixed
from test_skipping import ALARM, fit
from test_standings import played

import banditproof as bp
from banditproof.analysis.policy_text import read_policy
from banditproof.model.counts import Counts
from banditproof.montecarlo import standings
from banditproof.montecarlo.endings import simulated_endings
from banditproof.montecarlo.paths import player_for
from banditproof.montecarlo.rare_starts import Tilt
from banditproof.montecarlo.several_arms import SeveralPlayer
from banditproof.montecarlo.simulate import simulate

MEANS = (0.45, 0.8, 0.6, 0.8, 0.3, 0.0, 0.75, 0.1, 0.5, 0.7)


@pytest.mark.parametrize(
    ("text", "arms"), [("ucb1", 3), ("kg", 10), ("persistent(batch(greedy(ties=first), 7))", 5)]
)
@pytest.mark.heavy
def test_an_index_makes_the_very_runs_of_the_composed_kernel(text, arms):
    policy = read_policy(text)
    assert isinstance(player_for(policy, Counts.none(arms), 700, None), SeveralPlayer)
    job = ([policy, replace(policy, shape=None)], fixed(*MEANS[:arms]), [0, 50, 700], 300)
    for tilts in ((), [Tilt.around(np.arange(3.0), 700, 0.0)] * 2):
        ours, composed = simulate(*job, keep_runs=True, tilts=tilts).samples
        assert ours[-1].std() > 0
        assert ours == pytest.approx(composed, rel=1e-11)


@pytest.mark.parametrize("text", ["thompson([(0.01, 0.5), (3, 1), (0.5, 2)])", "egreedy(0.3)"])
@pytest.mark.heavy
def test_the_pulls_have_their_exact_distribution(text):
    exact = bp.outcomes(text, means=MEANS[:3], horizon=21, method="exact")
    ends = simulated_endings(read_policy(text), fixed(*MEANS[:3]), 21, 200_000, 0, 1)
    for arm, pulls in enumerate(ends.wins + ends.losses):
        assert fit(pulls, np.array(exact.pulls[arm])) > ALARM


@pytest.mark.parametrize(
    ("text", "arms", "horizon"),
    [
        ("thompson", 3, 100_000),
        ("thompson((0.5, 0.5))", 3, 300),
        ("batch(thompson, 150)", 5, 600),  # which makes some chances tiny
    ],
)
@pytest.mark.heavy
def test_thompsons_chances_keep_their_digits(text, arms, horizon, monkeypatch):
    monkeypatch.setattr(standings, "pays", lambda *job: False)
    start = Counts((1, 0, 2, 0, 0)[:arms], (0, 3, 1, 0, 0)[:arms])
    (wins, losses), space = played(text, fixed(*MEANS[:arms]), horizon, 6, start)
    rule = read_policy(text).plan(arms, horizon)
    integrals = space.state.reshape(-1, space.keys.shape[1])[1 - 2**arms :, :6]
    wanted = rule.fine_floats(wins.astype(np.int64), losses.astype(np.int64)).chances
    found = integrals[2 ** np.arange(arms) - 1]
    assert found == pytest.approx(wanted, rel=1e-9, abs=1e-14)


def test_a_strong_prior_is_left_to_draws():
    assert bp.thompson((2, 3)).plan(3, 9).several(Counts.none(3))
    assert not bp.thompson((700, 1)).plan(3, 9).several(Counts.none(3))


@pytest.mark.heavy
def test_threads_slices_and_groups_do_not_change_a_run():
    def regrets(pulls, runs, **more):
        job = ([bp.thompson()], fixed(*MEANS[:3]), pulls, runs)
        return simulate(*job, keep_runs=True, **more).samples[0][-1]

    once = regrets([1200], 600)
    assert np.array_equal(once, regrets(np.arange(1201), 600, threads=2))
    assert np.array_equal(once[570:], regrets([1200], 30, first_run=570))
