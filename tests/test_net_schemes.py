"""The tuned paths for schemes against the oracle, and further on against the general chain."""

from dataclasses import replace

import net
import numpy as np
import pytest
from cases import fixed
from test_net_definitions import check_interval

import banditproof as bp
from banditproof.exact import planner, prices
from banditproof.exact.paths.path import ExactJob, Wanted
from banditproof.exact.paths.schemes import ByScheme
from banditproof.exact.paths.whole_batches import WholeBatches
from banditproof.exact.regret import exact_regret
from banditproof.model.counts import Counts
from banditproof.model.numbers.systems import Floats, Precise

NUMBERS = Floats(1e-11)
WORLD = fixed(*net.MEANS[2])


@pytest.fixture(autouse=True)
def short_jobs_too(monkeypatch):
    monkeypatch.setattr(prices, "WORTH_COMPILING", 0)


def is_tuned(policy, horizon=12, **changes):
    job = replace(ExactJob(policy, WORLD, horizon, NUMBERS), **changes)
    return isinstance(planner.path_for(job), ByScheme | WholeBatches)


def final_table(policy, horizon):
    final, _ = planner.final_counts(policy, WORLD, horizon, NUMBERS, 1)
    table = np.zeros((horizon + 1,) * 3)
    np.add.at(table, (final.wins[0], final.losses[0], final.wins[1]), final.chance)
    return table


def check_against_the_chain(policy, horizon, start=None):
    tuned, chain = (
        exact_regret(each, WORLD, horizon, NUMBERS, 2, start)
        for each in (policy, replace(policy, wider=None))
    )
    assert (tuned.low <= chain.high).all() and (chain.low <= tuned.high).all()
    assert np.abs(tuned.arm_chances - chain.arm_chances).max() < 1e-10 and tuned.width < 1e-10


@pytest.mark.parametrize("text", net.SCHEMED)
@pytest.mark.heavy(keep_every=100)
def test_the_kernels(text):
    policy = net.read(text)
    assert is_tuned(policy)
    for world, truth in net.worlds(text, 2):
        check_interval(policy, world, truth)
    check_against_the_chain(policy, 36 if policy.scheme.only_filters else 13)
    for horizon in (1, 3, 10):
        undeclared = final_table(replace(policy, wider=None), horizon)
        assert np.abs(final_table(policy, horizon) - undeclared).max() < 1e-10


@pytest.mark.parametrize(
    ("text", "tuned"),
    [
        ("delay(thompson, 2)", True),
        ("burn_in(thompson, 4)", True),
        ("burn_in(delay(thompson, 2), 4)", False),
    ],
)
@pytest.mark.heavy
def test_from_counts_already_seen(text, tuned):
    start = Counts((3, 0), (2, 1))
    assert is_tuned(net.read(text), seen=start) == tuned
    check_against_the_chain(net.read(text), 16, start)


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        ("delay(batch(thompson, 2), 1)", {}),
        ("delay(persistent(thompson), 1)", {}),
        ("persistent(delay(thompson, 1))", {}),
        ("burn_in(persistent(thompson), 2)", {}),
        ("clip(persistent(thompson), 0.1)", {}),
        ("clip(exp3, 0.1)", {}),
        ("temper(discrete_thompson(points=4), 0.5)", {}),  # its rows lose the smallest chances
        ("delay(thompson, 2)", {"wanted": Wanted.FLOWS}),
        ("delay(thompson, 2)", {"world": fixed(0.1, 0.2, 0.3)}),
        ("clip(thompson, 0.1)", {"numbers": Precise()}),
    ],
)
def test_what_no_tuned_path_can_honour_is_turned_down(text, changes):
    assert not is_tuned(net.read(text), **changes)


@pytest.mark.heavy
def test_the_maps():
    policy = net.read("clip(thompson, low=0.3)")
    rows = bp.compare(policy, replace(policy, wider=None, text="chain"), horizon=9, grid=4)
    assert is_tuned(policy, wanted=Wanted.FLOWS)
    assert np.abs([row.difference for row in rows]).max() < 1e-12


@pytest.mark.parametrize(
    ("text", "widest"),
    [
        ("temper(thompson(prior=[(1,40),(40,1)]), 0.05)", 1e-11),
        # Here the smaller chance is below what floats hold, so the interval must widen.
        ("temper(thompson(prior=[(1,600),(600,1)]), 0.02)", 1e-3),
        ("batch(temper(thompson(prior=[(1,600),(600,1)]), 0.02), 4)", 1e-3),
        ("temper(temper(thompson(prior=[(1,40),(40,1)]), 30), 0.002)", 8),
    ],
)
@pytest.mark.heavy
def test_small_powers(text, widest):
    job = (net.read(text), fixed(0.9, 0.1), 8)
    found, truth = exact_regret(*job, NUMBERS), exact_regret(*job, Precise(digits=600)).regret[-1]
    assert is_tuned(job[0])
    assert found.low[-1] <= truth <= found.high[-1] < found.low[-1] + widest


@bp.index_rule
def average(wins, pulls):
    return wins / pulls


@pytest.mark.heavy
def test_a_rule_is_not_held_to_states_in_which_it_is_not_asked():
    policy, world = bp.burn_in(average, 1), {"means": [0.3, 0.8], "horizon": 12}
    found, truth = bp.regret(policy, **world), bp.regret(policy, numbers="rational", **world)
    assert is_tuned(policy) and found.low <= truth.value <= found.high < found.low + 1e-9
    with pytest.raises(bp.BanditError, match="NaN"):
        bp.regret(bp.burn_in(average, 0), **world)


@pytest.mark.parametrize(
    ("text", "horizon", "reward"),
    [
        ("burn_in(clip(thompson, 0.1), 15)", 148, 67.2820293561),
        ("temper(thompson, 0.5, ramp=true)", 148, 64.6350191007),
        ("delay(thompson, 5)", 75, 33.6827274603),
    ],
)
@pytest.mark.heavy
def test_trials_against_a_separate_recursion(text, horizon, reward):
    found = bp.outcomes(text, means=[0.3, 0.5], horizon=horizon, method="exact")
    assert horizon * 0.5 - found.regret == pytest.approx(reward, abs=1e-9)


@pytest.mark.heavy
def test_a_long_job_with_the_better_arm_second():
    policy, world = net.read("burn_in(thompson, 2)"), {"means": [0.1, 0.9], "horizon": 600}
    long = bp.regret(policy, tolerance=1e-4, **world)
    whole = bp.regret(replace(policy, reducible=False), **world)
    assert long.low <= whole.low < whole.high <= long.high < long.low + 1e-4


@pytest.mark.parametrize(
    "text", ["thompson", "delay(thompson, 1)", "burn_in(batch(thompson, 3), 4)"]
)
@pytest.mark.heavy
def test_a_tolerance_that_would_pay_for_dropping_every_state(text):
    job = {"means": [0.3, 0.8], "horizon": 10, "method": "exact"}
    truth = bp.regret(text, numbers="rational", **job).value
    found = bp.regret(text, tolerance=1e6, **job)
    assert found.low <= truth <= found.high
    final, _ = planner.final_counts(net.read(text), WORLD, 10, Floats(1e6), 1)
    assert 0.75 <= 1 - final.error <= final.chance.sum()
    assert bp.outcomes(text, tolerance=1e6, **job).regret == pytest.approx(float(truth), abs=0.05)
