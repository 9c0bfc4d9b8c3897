"""The simulator's paths for any machine: the composed kernel, and the plain path in Python."""

from fractions import Fraction

import numpy as np
import pytest
from cases import THOROUGH, fixed
from flint import fmpq

import banditproof as bp
from banditproof.analysis.pacing import stepping_seconds
from banditproof.analysis.policy_text import read_policy
from banditproof.model import memory
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.errors import BanditError, TooLargeError
from banditproof.model.machines.layer import Field, Kind, Layer
from banditproof.model.numbers.real import Real
from banditproof.model.policies.thompson import tracking
from banditproof.model.policy import Policy
from banditproof.model.rules.index import IndexRule
from banditproof.model.rules.index_compiled import Index
from banditproof.model.rules.rule import Decisions, Rule
from banditproof.model.world import BetaPrior
from banditproof.montecarlo.composed.sources import Source, source_for
from banditproof.montecarlo.endings import simulated_endings
from banditproof.montecarlo.paths import Path, path_for
from banditproof.montecarlo.rare_starts import Tilt
from banditproof.montecarlo.simulate import simulate

LIMIT = 4.9  # standard errors, which a right simulator passes with chance 1e-6
MEANS = (0.45, 0.8, 0.6, 0.8, 0.3)


def inside(policy, layer):
    return policy.wrapped(f"own({policy})", lambda arms, horizon: layer)


def in_python(policy):
    return inside(policy, Layer(compiles=False))


def runs_of(policies, arms, pulls=(0, 7, 60), runs=300, **more):
    return simulate(policies, fixed(*MEANS[:arms]), pulls, runs, keep_runs=True, **more).samples


def distance(policy, arms, horizon=9):
    world = {"means": MEANS[:arms], "horizon": horizon}
    found = bp.regret(policy, method="simulate", runs=100_000, **world)
    return abs(found.regret - bp.regret(policy, method="exact", **world).regret) / found.stderr


SAME_RUNS = [
    ("clip(delay(thompson, 3), 0.1)", 2),
    ("persistent(mix(delay(burn_in(delay(egreedy, 2), 3), 4), 0.2), cap=2, add=1)", 3),
    ("temper(batch(egreedy(0.3, ties=first), 4), 0.7)", 5),
    ("clip(batch(thompson, 2), 0.1)", 3),
    ("temper(delay(thompson, 2), 0.5)", 5),
    ("temper(egreedy(0.1), 0.5)", 2),
    *[(text, arms) for text in ("exp3", "elimination(0.1)") for arms in (2, 5) if THOROUGH],
]


@pytest.mark.parametrize(("text", "arms"), SAME_RUNS)
@pytest.mark.heavy(keep_every=7)
def test_both_paths_make_the_same_runs_plain_or_tilted(text, arms):
    both = [read_policy(text), in_python(read_policy(text))]
    assert [path_for(policy, arms, 60) for policy in both] == [Path.COMPOSED, Path.PLAIN]
    compiled, plain = runs_of(both, arms)
    assert compiled[-1].std() > 0
    assert compiled == pytest.approx(plain)
    tilted, plain = runs_of(both, arms, tilts=[Tilt.around(np.arange(3.0), 60, 0.0)] * 2)
    assert tilted == pytest.approx(plain)
    assert tilted != pytest.approx(compiled)


def test_every_path_meets_the_rewards_of_the_tuned_kernel():
    tuned, world = bp.thompson(), BetaPrior(((Fraction(1), Fraction(2)),) * 2)
    expected = simulated_endings(tuned, world, 40, 2100, 3, 1)
    drawing = [read_policy("discrete_thompson(points=4)")] if THOROUGH else []
    for policy in (bp.clip(bp.delay(tuned, 3), 0), in_python(tuned), *drawing):
        found = simulated_endings(policy, world, 40, 2100, 3, 2)
        assert np.array_equal(found.means, expected.means)
        alike = found.wins + found.losses == expected.wins + expected.losses
        assert alike.sum() > 200
        assert np.array_equal(found.wins[alike], expected.wins[alike])


def test_threads_slices_and_blocks_do_not_change_a_run():
    policy = read_policy("clip(delay(thompson, 50), 0.1)")
    (once,) = runs_of([policy], 2, [30_000], 260)
    (often,) = runs_of([policy], 2, np.arange(0, 30_001, 20), 260, threads=2)
    assert np.array_equal(once[-1], often[-1])
    (together,) = runs_of([policy], 2, [60], 1000)  # several groups take turns in one space
    (last,) = runs_of([policy], 2, [60], 100, first_run=900)
    assert np.array_equal(together[:, 900:], last)


@pytest.mark.parametrize("text", ["mix(delay(thompson, 2), 0.3)", "burn_in(batch(thompson, 4), 1)"])
@pytest.mark.heavy
def test_a_draw_stands_in_for_chances(text):
    assert path_for(read_policy(text), 3, 9) is Path.COMPOSED
    assert distance(text, 3) < LIMIT


def test_a_draw_does_not_stand_in_where_a_layer_needs_the_chances():
    policy = read_policy("mix(clip(thompson, 0.05), 0.1)")
    assert source_for(policy.plan(3, 9), 3, policy.layers(3, 9)) is Source.TRACKER
    assert path_for(policy, tracking.MOST_ARMS + 1, 9) is Path.PLAIN


class Defined(Rule):
    name = "defined"

    def exact(self, wins, losses, real=Real):
        weights = [
            [fmpq(int(s) + 1, int(s + 3 * f) + 2) for s, f in zip(*arm, strict=True)]
            for arm in zip(wins, losses, strict=True)
        ]
        weights = np.array(weights, object)
        return Decisions(weights / weights.sum(axis=0), np.zeros(wins.shape[1], bool))


def test_a_rule_with_only_its_definition_is_simulated():
    assert distance(Policy("defined", lambda arms, horizon: Defined()), 3, 6) < LIMIT


@jitable
def long_summary(wins, losses, beliefs):
    mean = (wins + 1) / (wins + losses + 2)
    return wins, losses, wins, losses, wins, losses, mean


@jitable
def last_member(own, rival, context):
    return own[6]


@pytest.mark.parametrize("arms", [2, 3])
@pytest.mark.heavy
def test_a_long_carry_or_summary_gets_its_room(arms):
    index = Index(long_summary, 7, value=last_member, slack=0.0)
    policy = Policy("long", lambda arms, horizon: IndexRule("long", index, ((0,),) * arms))
    assert distance(policy, arms) < LIMIT


@jitable
def counting(arm, reward, state, seen, params):
    state[0] = state[0] + params[0]
    return arm, reward


@jitable
def misbehaving(chances, state, seen, params):
    chances[params[0]] = chances[0] + params[1]


@jitable
def flipping(arm, reward, state, seen, params):
    return arm, where(reward == 1, 0, 1)


def not_jitable(chances, state, seen, params):
    return


COUNTER = (Field(Kind.WHOLE, most=5),)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (Layer(observe=counting, params=(Fraction(1),), fields=COUNTER), "field 0 .* whole number"),
        (Layer(observe=counting, params=(Fraction(1, 8),), fields=COUNTER), "field 0 .* whole"),
        (Layer(observe=counting, params=(1,), fields=COUNTER, compiles=False), "field 0 .* whole"),
        (Layer(misbehaving, params=(2, 0)), "not there"),
        (Layer(misbehaving, params=(0, 1)), "no distribution"),
        (Layer(misbehaving, params=(0, 1), compiles=False), "no distribution"),
        (Layer(observe=flipping), "must pass on"),
        (Layer(not_jitable), "compiles=False"),
    ],
)
@pytest.mark.heavy(keep_every=3)
def test_a_faulty_layer_is_an_error(layer, message):
    with pytest.raises(BanditError, match=message):
        runs_of([inside(bp.egreedy(), layer)], 2, [20])


def test_default_runs_allow_for_the_path():
    texts = ("thompson", "mix(thompson, 0.1)", "clip(thompson, 0.01)")
    tuned, composed, plain = (stepping_seconds(read_policy(text), 12, 1000) for text in texts)
    assert tuned < composed < plain / 100


def test_a_queue_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "capacity", lambda: 3e8)
    with pytest.raises(TooLargeError, match="shorter delay"):
        runs_of([read_policy("delay(delay(thompson, 100000), 100000)")], 2, [10**6])


def test_a_rule_may_fail_where_it_is_not_asked():
    @bp.index_rule
    def mean(wins, pulls):
        return wins / pulls

    assert distance(bp.burn_in(mean, 1), 2) < LIMIT
    with pytest.raises(BanditError, match="the rule mean failed"):
        distance(bp.burn_in(mean, 0), 2)
