"""Means that move and runs that stop, defined only here, are right on both engines."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import pytest

import banditproof as bp
from banditproof.analysis import pacing
from banditproof.analysis.question import read_question
from banditproof.analysis.sampling import Sampler
from banditproof.exact.regret import exact_regret
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.machines.layer import Field, Kind, Layer
from banditproof.model.numbers.systems import Floats, Rationals
from banditproof.model.policy import call_text
from banditproof.model.world import FixedMeans, World
from banditproof.montecarlo.simulate import simulate


@dataclass(frozen=True)
class Drifting(World):
    means: tuple
    rises: tuple
    horizon: int
    steady = False
    largest_gap = 1.0
    outcome_chances = weights = best_mean = None  # only `at` may be asked

    @property
    def arms(self):
        return len(self.means)

    def at(self, t):
        share = Fraction(t, self.horizon - 1)
        pairs = zip(self.means, self.rises, strict=True)
        return FixedMeans(tuple(Fraction(mean) + Fraction(rise) * share for mean, rise in pairs))

    def after(self, counts):
        return self


def agree(policy, world, truth):
    found = exact_regret(policy, world, world.horizon, Floats())
    assert found.low[-1] - 1e-11 <= truth <= found.high[-1] + 1e-11
    assert found.width < 1e-9
    (runs,) = simulate([policy], world, [world.horizon], 40_000).regrets
    assert abs(runs.mean[-1] - truth) < 4.9 * runs.stderr[-1]


def test_a_common_drift_gives_the_known_regret():
    world, truth = Drifting(("0.3", "0.5"), ("0.25", "0.25"), 20), 1.41942061028
    agree(bp.thompson(), world, truth)
    in_fractions = exact_regret(bp.thompson(), world, 20, Rationals()).regret[-1]
    assert float(in_fractions) == pytest.approx(truth, abs=1e-11)


def test_regret_is_against_the_best_arm_at_each_pull():
    world = Drifting(("0.1", "0.6", "0.5"), ("0.8", "-0.4", "0"), 9)
    each_pull = (world.at(t).means for t in range(9))
    agree(bp.uniform(), world, float(sum(max(means) - sum(means) / 3 for means in each_pull)))


def test_means_that_move_are_never_skipped_over():
    world = Drifting(("0.9", "0.1"), ("-0.8", "0.8"), 10**7)
    assert not pacing.pace([bp.egreedy(0.5)], world, [world.horizon]).skips


def test_no_rule_is_trusted_to_recover_where_the_means_move():
    world = Drifting(("0.9", "0.1"), ("-0.8", "0.8"), 300)
    question = read_question(world.horizon, {"means": [0.9, 0.1], "runs": 200})
    (curve,) = Sampler([bp.ucb1()], world, [world.horizon], question).whole()
    assert not curve.approximate.any()


@jitable
def _declare(chances, state, seen, params):
    for arm in range(2):
        is_sure = (state[0] == 0) & (seen.wins[arm] - seen.wins[1 - arm] >= params[0])
        state[0] = where(is_sure, arm + 1, state[0])
    for arm in range(2):
        chances[arm] = where(state[0] == 0, chances[arm], where(state[0] == arm + 1, 1, 0))


def stop_at_a_lead(policy, wins):
    """Declare the first of two arms to lead by `wins`, and give it the pulls that are left."""
    layer = Layer(_declare, params=(wins,), fields=(Field(Kind.WHOLE, most=2),))
    return policy.wrapped(call_text(stop_at_a_lead, policy, wins=wins), lambda *_: layer)


@cache
def walked(lead, left):
    """The regret of even pulls on (0.3, 0.5), while arm 0's lead walks to 2 or -2."""
    gap, up, down = Fraction(1, 5), Fraction(3, 20), Fraction(5, 20)
    if abs(lead) == 2 or not left:
        return gap * left if lead == 2 else 0
    steps = ((up, 1), (down, -1), (1 - up - down, 0))
    return gap / 2 + sum(chance * walked(lead + step, left - 1) for chance, step in steps)


@pytest.mark.parametrize(
    "how",
    [
        {"numbers": "rational"},
        {"method": "exact"},
        pytest.param({"method": "simulate"}, marks=pytest.mark.heavy),
    ],
)
def test_a_run_that_stops_has_the_regret_of_its_walk(how):
    found = bp.regret(stop_at_a_lead(bp.uniform(), 2), means=[0.3, 0.5], horizon=12, **how)
    assert found.regret == pytest.approx(walked(0, 12), abs=4.9 * (found.stderr or 0) + 1e-11)
