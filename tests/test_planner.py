"""Paths are chosen from declarations, and `auto` is exact where that is quick."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from cases import fixed

import banditproof as bp
from banditproof.analysis import planner
from banditproof.analysis.policy_text import read_policy
from banditproof.analysis.question import read_question
from banditproof.exact import cost
from banditproof.exact import planner as exact_planner
from banditproof.exact.paths import chain_cost, compiled_cost
from banditproof.exact.paths.general import GeneralChain
from banditproof.exact.paths.path import ExactJob, Wanted
from banditproof.model.counts import Counts
from banditproof.model.numbers.systems import Floats, Rationals
from banditproof.model.rules.rule import Rule

WORLD = fixed(0.7, 0.4)
BINARY = "binary_thompson(0.7, 0.4)"


@pytest.mark.parametrize(
    ("policy", "changes", "path"),
    [
        ("thompson", {}, "Tiles"),
        ("persistent(thompson, cap=3)", {"wanted": Wanted.FLOWS}, "Tiles"),
        ("thompson", {"numbers": Rationals()}, "GeneralChain"),
        ("thompson", {"world": fixed(0.7, 0.4, 0.1)}, "GeneralChain"),
        ("thompson", {"world": fixed(0.7, 0.4, 0.1), "horizon": 60}, "CompiledBlocks"),
        ("exp3", {"wanted": Wanted.FLOWS, "horizon": 25}, "CompiledBlocks"),
        ("exp3", {"numbers": Rationals(), "horizon": 25}, "GeneralChain"),
        ("thompson", {"wanted": Wanted.FINAL, "horizon": 0}, "GeneralChain"),
        (BINARY, {}, "Differences"),
        (BINARY, {"wanted": Wanted.FINAL}, "Tiles"),
        (BINARY, {"seen": Counts((1, 0), (0, 0))}, "Tiles"),
        ("batch(thompson, 3)", {"wanted": Wanted.FINAL}, "WholeBatches"),
        ("batch(thompson, 3)", {"wanted": Wanted.FLOWS}, "GeneralChain"),
        ("persistent(batch(thompson, 3))", {}, "GeneralChain"),
        ("clip(thompson, 0.1)", {}, "GeneralChain"),
    ],
)
def test_each_job_takes_its_fastest_path(policy, changes, path):
    job = replace(ExactJob(read_policy(policy), WORLD, 10, Floats()), **changes)
    assert type(exact_planner.path_for(job)).__name__ == path


def test_a_path_needs_only_its_place_in_the_list(monkeypatch):
    class Outsider(GeneralChain):
        def pulls(self, job, threads, reached):
            ran.append(job.horizon)
            return super().pulls(job, threads, reached)

    ran = []
    monkeypatch.setattr(exact_planner, "PATHS", [Outsider(), *exact_planner.PATHS])
    assert bp.regret("thompson", means=[1, 0], horizon=6).regret == pytest.approx(1983559 / 1512000)
    assert ran == [6]


class OnlyDefined(Rule):
    """Thompson sampling with no faster form."""

    name = "only_defined"

    def __init__(self, arms, horizon):
        self.inner = bp.thompson().plan(arms, horizon)

    def exact(self, *counts):
        return self.inner.exact(*counts)

    def floats(self, *counts):
        return self.inner.floats(*counts)


@pytest.mark.parametrize("wrap", [lambda policy: policy, bp.persistent, lambda x: bp.batch(x, 3)])
def test_a_rule_with_only_its_definition_falls_to_the_chain(wrap):
    policies = [wrap(bp.Policy("only_defined", OnlyDefined)), wrap(bp.thompson())]
    for ours, theirs in (
        bp.regret(policies, means=[0.7, 0.4], horizon=8),
        bp.outcomes(policies, means=[0.7, 0.4], horizon=8),
        bp.worst_case(policies, horizon=8),
    ):
        assert ours.regret == pytest.approx(theirs.regret, abs=1e-9)
    assert np.allclose([row.difference for row in bp.compare(*policies, horizon=8, grid=3)], 0)


def is_exact(policy, horizon, **world):
    question = read_question(horizon, world or {"means": [0.7, 0.4]})
    return planner.regret_is_exact(
        [read_policy(policy)], question.worlds[0], question, horizon, planner.EXACT_SECONDS
    )


@pytest.mark.parametrize(
    ("policy", "horizon"),
    [
        ("exp3", 12),
        ("exp3", 19),
        ("clip(thompson, 0.1)", 100),
        ("delay(thompson, 5)", 26),
        ("delay(thompson, 50)", 10),
        ("elimination", 300),
        ("clip(batch(thompson, 50), 0.1)", 55),
        ("delay(thompson, 8)", 100),
        ("temper(thompson, 0.5)", 300),
    ],
)
def test_auto_is_exact_where_that_takes_seconds(policy, horizon):
    assert is_exact(policy, horizon)


@pytest.mark.parametrize(
    ("policy", "horizon", "world"),
    [
        ("exp3", 30, {"means": [0.7, 0.4]}),
        ("exp3", 100, {"means": [0.7, 0.4]}),
        ("delay(thompson, 50)", 100, {"means": [0.7, 0.4]}),
        ("temper(batch(thompson, 50), 1, ramp=true)", 100, {"means": [0.7, 0.4]}),
        ("mix(greedy(ties=first), 0.1)", 4, {"prior": (1, 1), "arms": 1000}),
        ("burn_in(batch(thompson, 30), 1)", 60, {"prior": (1, 1), "arms": 10}),
    ],
)
def test_the_hopeless_is_simulated_or_refused_in_little_memory(policy, horizon, world):
    tracemalloc.start()
    try:
        assert not is_exact(policy, horizon, **world)
        with pytest.raises(bp.TooLargeError, match="memory"):
            bp.regret(policy, horizon=horizon, method="exact", **world)
        assert tracemalloc.get_traced_memory()[1] < 5e8
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("policy", "horizon"), [("exp3", 18), ("mix(ucb1, 0.1)", 130), ("delay(greedy, 4)", 45)]
)
def test_a_watched_start_foresees_the_work(policy, horizon, monkeypatch):
    monkeypatch.setattr(exact_planner, "PATHS", [GeneralChain()])
    job = (replace(read_policy(policy), wider=None), WORLD, horizon, Floats())
    done = exact_planner.follow(*job)
    true = chain_cost.priced(ExactJob(*job), chain_cost.Work(done.work, done.peak))
    assert np.abs(np.log2(np.divide(cost.estimate(*job), true))).max() < 1


@pytest.mark.heavy
@pytest.mark.parametrize("policy", ["kg", "ucb1"])
def test_pilots_foresee_the_work_of_a_rule_that_reaches_few_states(policy):
    (world,) = read_question(1, {"prior": (1, 1), "arms": 3}).worlds
    job = (read_policy(policy), world, 140, Floats())
    done = exact_planner.follow(*job, threads=2)
    true = compiled_cost.priced(ExactJob(*job), chain_cost.Work(done.work, done.peak))
    assert abs(np.log2(cost.estimate(*job).seconds / true.seconds)) < 1


def test_a_short_job_is_small_however_much_its_layers_could_hold():
    nested = "delay(batch(delay(exp3, 3), 4), 2)"  # it learns nothing in five pulls
    found = bp.regret(nested, means=[0.5, 0.6, 0.7], horizon=5, method="exact")
    assert found.low <= 0.5 <= found.high
