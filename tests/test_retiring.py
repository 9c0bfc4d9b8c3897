"""Retiring settled states: each rule's bound against the exact future, and whole enclosures."""

from functools import cache
from itertools import cycle

import numba
import numpy as np
import pytest
from cases import fixed

import banditproof as bp
from banditproof.analysis.policy_text import read_policy
from banditproof.exact import cost, planner
from banditproof.exact.paths import long_tiles
from banditproof.exact.paths.path import ExactJob
from banditproof.exact.regret import exact_regret
from banditproof.exact.tuned import thrift
from banditproof.model.counts import Counts
from banditproof.model.machines.filtered import folded
from banditproof.model.numbers.systems import Floats
from banditproof.model.rules.settling import Outlook, Record

RULES = ["greedy", "thompson", "egreedy(0.2)", "edecay(c=20)", "ucb1", "klucb"]
POLICIES = RULES + [f"persistent({rule})" for rule in RULES]
UNEVEN = [
    "thompson(prior=[(0.01, 0.3), (40, 2.5)])",
    "persistent(thompson(prior=(0.5, 0.5)))",
    "greedy(prior=[(1, 9), (0.3, 0.1)], ties=first)",
    "edecay(c=1, power=0, ratio=0.9, prior=[(30, 1), (1, 1)])",
    "egreedy(0.1, unpulled=zero)",
    "egreedy(0)",
    "persistent(uniform)",
]
WORLDS = [(0.8, 0.3), (0.1, 0.6), (1, 0.7), (0, 0.2), (1, 0), (0.97, 0.99), (0.5, 0.5)]


@cache
def compiled(bound):
    return numba.njit(lambda *arguments: bound(*arguments), error_model="numpy")


def strayed(policy, means, start, left, leader):
    """The follower's pulls beyond those of the settled process, by tiles that retire nothing."""
    horizon, follower, persistent = start.t + left, 1 - leader, policy.stays_until_loss
    exact = exact_regret(policy, fixed(*means), horizon, Floats(1e-12), start=start)
    rates = np.zeros(left)
    if rate_at := policy.plan(2, 0).settling().rate:
        rates += rate_at(np.arange(start.t, horizon, dtype=float))
    settled, on_follower, free = 0.0, 0.0, 1.0
    for rate in rates:
        on_follower = on_follower * means[follower] * persistent + free * rate
        settled += on_follower
        won = on_follower * means[follower] + (1 - on_follower) * means[leader]
        free = 1 - won * persistent
    return exact.arm_chances[:, follower].sum() - settled


def promised(policy, means, start, left, leader):
    settling = policy.plan(2, 0).settling()
    records = [
        Record(alpha + wins, beta + losses, float(mean))
        for (alpha, beta), wins, losses, mean in zip(
            settling.priors, start.wins, start.losses, means, strict=True
        )
    ]
    outlook = Outlook(float(start.t), float(left), policy.stays_until_loss, False)
    return compiled(settling.bound)(records[leader], records[1 - leader], outlook, settling.params)


@pytest.mark.parametrize("text", POLICIES + UNEVEN)
@pytest.mark.heavy
def test_no_state_strays_more_than_its_bound(text):
    """Among states whose bound is neither useless nor too small to check."""
    policy, random, checked = read_policy(text), np.random.default_rng(1), 0
    sticks = policy.plan(2, 0).settling().sticks
    for _ in range(3000):
        means = random.choice([0, 0.03, 0.2, 0.4, 0.55, 0.8, 0.98, 1], 2, replace=False).tolist()
        pulls = np.exp(random.uniform(0, 6.5, 2)).astype(int)
        wins = random.binomial(pulls, np.clip(means + random.normal(0, 0.15, 2), 0, 1))
        start = Counts(tuple(wins.tolist()), tuple((pulls - wins).tolist()))
        left = int(random.choice([3, 30, 120]))
        case = (policy, means, start, left, int(np.argmax(wins / pulls if sticks else means)))
        if 1e-8 < promised(*case) < left / 2:
            assert -1e-9 <= strayed(*case) <= promised(*case) + 1e-9, case
            if (checked := checked + 1) == 25:
                break
    assert checked == 25


@pytest.mark.parametrize(
    ("text", "means", "start", "left", "share"),
    [
        ("greedy", (0.1, 0.3), Counts((1, 500), (15, 9500)), 400, 0.7),
        ("thompson", (0.8, 0.05), Counts((24_000, 0), (6000, 4)), 3, 0.55),
    ],
)
@pytest.mark.heavy
def test_a_slightly_smaller_bound_is_caught(text, means, start, left, share):
    """Where the argument gives little away, the check above has little to spare."""
    case = (read_policy(text), means, start, left, 0)
    assert share * promised(*case) + 1e-9 < strayed(*case) <= promised(*case) < left


def retiring(monkeypatch, *job, **options):
    """With next to nothing spent on dropping, whose charge could hide a fault."""
    with monkeypatch.context() as patch:
        patch.setattr(thrift, "_RETIRING_WEIGHT", 1e6)
        patch.setattr(thrift, "_RETIRING_PERIOD", 1)
        patch.setattr(long_tiles, "LONG", 0)
        return exact_regret(*job, **options)


def check_enclosure(monkeypatch, text, means, tolerances, start=None):
    job = (read_policy(text), fixed(*means), 140 + (start.t if start else 0))
    truth = exact_regret(*job, Floats(1e-11), start=start)
    for tolerance in tolerances:
        found = retiring(monkeypatch, *job, Floats(tolerance), start=start)
        assert (found.low <= truth.high).all() and (truth.low <= found.high).all()
        assert (found.high - found.low).max() <= tolerance
        stake = max(job[1].largest_gap, 0.01)
        assert np.abs(found.arm_chances - truth.arm_chances).max() <= tolerance / stake


@pytest.mark.parametrize("text", POLICIES + UNEVEN + ["persistent(thompson, cap=3)", "kg"])
@pytest.mark.heavy(keep_every=100)
def test_the_whole_curve_is_enclosed(monkeypatch, text):
    starts = cycle([Counts((90, 10), (30, 40)), Counts((0, 200), (3, 200))])
    for means, start in zip(WORLDS, starts, strict=False):
        check_enclosure(monkeypatch, text, means, (1e-8, 1e-3, 1))
        check_enclosure(monkeypatch, text, means, (1e-4,), start)


@pytest.mark.heavy
def test_mass_retired_amid_a_run_of_the_follower_finishes_that_run(monkeypatch):
    text, settled = "persistent(egreedy(0.8, ties=first))", Counts((40, 270), (60, 30))
    check_enclosure(monkeypatch, text, (0.4, 0.9), (1e-6,), settled)


@pytest.mark.heavy
def test_an_enclosure_that_leaves_out_the_bound_is_caught(monkeypatch):
    close = thrift.Thrift.close
    monkeypatch.setattr(thrift.Thrift, "close", lambda *given: 0 * close(*given))
    with pytest.raises(AssertionError):
        check_enclosure(monkeypatch, "greedy", (0.8, 0.3), (1e-3,))


@pytest.mark.parametrize(
    "text", ["persistent(thompson, cap=3)", "clip(thompson, 0.1)", "mix(greedy, 0.1)", "kg"]
)
def test_only_a_bare_or_persistent_rule_that_declares_a_bound_retires(text):
    policy = read_policy(text)
    policy = policy if policy.shape else folded(policy)
    assert long_tiles._settling(ExactJob(policy, fixed(0.8, 0.3), 1000, Floats())) is None


@pytest.mark.parametrize(
    ("means", "regret", "margin"), [((0.7, 0.2), 6.267874, 1e-5), ((0.79, 0.99), 2.531674, 2e-5)]
)
@pytest.mark.heavy
def test_horizon_ten_thousand_against_a_separate_recursion(means, regret, margin):
    found = bp.regret("thompson", means=means, horizon=10_000, method="exact", tolerance=1e-3)
    assert found.low <= regret + margin and regret - 5e-7 <= found.high
    assert 2.5e-4 < found.high - found.low <= 1e-3


@pytest.mark.parametrize("text", ["persistent(egreedy)", "greedy"])
@pytest.mark.heavy
def test_a_long_horizon_against_simulation(text):
    job = {"means": [0.7, 0.2], "horizon": 20_000}
    found = bp.regret(text, **job, method="exact", tolerance=1e-3)
    simulated = bp.regret(text, **job, method="simulate", runs=40_000, seed=1)
    assert abs(found.regret - simulated.regret) < 4 * simulated.stderr


@pytest.mark.heavy
def test_room_is_left_for_rounding():
    """Here rounding takes two thirds of the usual tolerance."""
    assert (
        6e-10 < exact_regret(read_policy("thompson"), fixed(0.9, 0.1), 3600, Floats()).width < 1e-9
    )


@pytest.mark.heavy
def test_threads_change_nothing():
    job = (read_policy("thompson"), fixed(0.8, 0.3), 700, Floats(1e-4))
    one, three = exact_regret(*job, 1), exact_regret(*job, 3)
    assert (one.low == three.low).all() and (one.high == three.high).all()


@pytest.mark.parametrize(("text", "tolerance"), [("thompson", 1e-2), ("egreedy", 1e-7)])
@pytest.mark.heavy
def test_the_estimate_foresees_the_work(text, tolerance):
    job = (read_policy(text), fixed(0.7, 0.2), 5000, Floats(tolerance))
    done = planner.follow(*job)
    true = long_tiles.LongTiles().priced(ExactJob(*job), done.work, done.peak)
    assert true.within(cost.ceiling(*job))
    assert 1 / 3 < cost.estimate(*job).seconds / true.seconds < 3
