"""A power below 1 magnifies chances that are far smaller than a rounding error."""

from fractions import Fraction

import numpy as np
import pytest

import banditproof as bp
from banditproof.analysis.policy_text import read_policy
from banditproof.model.numbers.accuracy import TINY
from banditproof.model.numbers.systems import Floats


def true_chances(rule, wins, losses):
    with Floats().working():
        return rule.exact(wins, losses).chances.astype(float)


@pytest.mark.parametrize(
    ("text", "wins", "losses"),
    [
        ("thompson", [90, 5], [3, 100]),
        ("thompson", [200, 0, 30], [0, 250, 30]),
        ("thompson", [300, 150, 190], [0, 100, 60]),
        ("thompson(prior=(2,3))", [1, 2, 80], [70, 120, 9]),
        ("discrete_thompson(points=11)", [90, 5, 40], [3, 100, 40]),
        ("egreedy(1e-30)", [9, 5], [3, 10]),
    ],
)
def test_fine_floats_are_accurate_however_small(text, wins, losses):
    rule = read_policy(text).plan(len(wins), 1000)
    counts = np.array([wins, losses])[:, :, None]
    truth = true_chances(rule, *counts)
    assert 0 < truth.min() < 1e-20
    assert rule.fine_floats(*counts).chances == pytest.approx(truth, rel=1e-9, abs=0)


@pytest.mark.parametrize("prior", [(1, 1), [(2, 300), (200, 1)]])
def test_the_fine_pair_follows_a_chance_down_past_floats_and_back(prior):
    rule = bp.thompson(prior=prior).plan(2, 0)
    pair, counts, draw = rule.fine_pair(), [0.0] * 4, np.random.default_rng(0)
    carry, seen = pair.begin(tuple(counts), pair.params), []
    for t in range(5000):
        arm = int(draw.integers(2))
        reward = float(draw.random() < (0.99 if arm == (t < 1400) else 0.01))
        carry = pair.advance(carry, tuple(counts), bool(arm), reward, pair.params)
        counts[2 * arm + 1 - int(reward)] += 1
        carry = pair.tidy(carry, tuple(counts), pair.params)
        if t % 200 == 0:
            truth = true_chances(rule, *np.array(counts, int).reshape(2, 2).T[:, :, None])[:, 0]
            signed = max(truth.min(), TINY) * (1 if truth[0] < truth[1] else -1)
            seen.append(pair.chance(carry, tuple(counts), t, pair.params))
            assert seen[-1] == pytest.approx(signed, rel=1e-8, abs=0)
    assert TINY in seen
    assert min(seen) < 0


@pytest.mark.parametrize(
    ("text", "means", "horizon"),
    [
        ("temper(thompson, 0.02)", [1, 0], 150),
        ("temper(thompson, 0.5, ramp=true)", [0, 1], 150),
        ("temper(thompson(prior=[(1,60),(60,1),(1,50)]), 0.02)", [0, 1, 0], 5),
        ("temper(egreedy(1e-30), 0.02)", [1, 0], 100),
    ],
)
def test_the_simulator_magnifies_the_true_chances(text, means, horizon):
    question = {"means": means, "horizon": horizon}
    exact = bp.regret(text, numbers="precise", **question)
    simulated = bp.regret(text, method="simulate", runs=4000, **question)
    assert abs(simulated.regret - exact.regret) < 4.9 * simulated.stderr


@pytest.mark.parametrize(
    ("inner", "means"),
    [("thompson", [1, 0]), ("thompson", [1, 0, 0]), ("edecay(ratio=0.5)", [1, 0])],
)
@pytest.mark.heavy(keep_every=3)
def test_a_power_of_a_chance_that_floats_cannot_hold_is_refused(inner, means):
    with pytest.raises(bp.BanditError, match="too small for floats"):
        bp.regret(f"temper({inner}, 0.0001)", means=means, horizon=2000, method="simulate", runs=2)


@pytest.mark.parametrize(("inner", "outer"), [(0.001, 2), (0.1, 0.01)])
def test_a_second_power_neither_hides_nor_magnifies_an_unknown_chance(inner, outer):
    twice, once = (
        bp.temper(bp.temper("thompson", inner), outer),
        f"temper(thompson, {inner * outer})",
    )
    short = {"means": [0, 1], "horizon": 100}
    exact = bp.regret(once, numbers="precise", **short).regret
    assert bp.regret(twice, numbers="precise", **short).regret == pytest.approx(exact, rel=1e-12)
    simulated = bp.regret(twice, method="simulate", runs=4000, **short)
    assert abs(simulated.regret - exact) < 4.9 * simulated.stderr
    for means in ([0, 1], [0, 1, 0]):
        with pytest.raises(bp.BanditError, match="too small for floats"):
            bp.regret(twice, means=means, horizon=4000, method="simulate", runs=2)


def test_a_chance_of_zero_stays_zero():
    question = {"means": [Fraction(4, 5), Fraction(3, 5)], "horizon": 30}
    tempered = bp.regret("temper(greedy, 0.01)", **question)
    assert tempered.high - tempered.low < 1e-9
    assert tempered.regret == pytest.approx(bp.regret("greedy", **question).regret, abs=1e-9)


def test_exact_floats_say_when_a_power_magnifies_their_rounding():
    """They do so only below the smallest float."""
    question, text = {"means": [0, 1], "horizon": 12}, "temper(edecay(ratio=1e-40), 0.01)"
    with pytest.warns(UserWarning, match="magnify"):
        wide = bp.regret(text, **question)
    assert wide.low <= bp.regret(text, numbers="precise", **question).regret <= wide.high < 12


def test_a_small_power_of_thompson_has_a_narrow_interval():
    question, text = {"means": [0, 1], "horizon": 80}, "temper(thompson, 0.05)"
    found, truth = bp.regret(text, **question), bp.regret(text, numbers="precise", **question)
    assert found.low <= truth.regret <= found.high < found.low + 1e-9
