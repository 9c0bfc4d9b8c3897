"""Estimates hold a rule's exact numbers wherever they say anything, and settle most states."""

from itertools import product

import numpy as np
import pytest
from flint import arb
from test_accuracy import compiled_rows
from test_rule_arithmetic import INDICES
from test_rule_idioms import RECORDED

import banditproof as bp
from banditproof.model.compiled.vectors import aligned_zeros
from banditproof.model.numbers.real import LenientReal
from banditproof.model.numbers.systems import Floats
from banditproof.model.rules.contracts import StateBlock
from banditproof.model.rules.rule import CHANCE
from banditproof.model.tracing import first_pass


def divergences(wins, pulls):
    means = wins / np.maximum(pulls, 1)
    kls = np.array([max(0, bp.kl(mean, means.max())) for mean in means])
    return np.where(pulls > 0, pulls * kls + bp.log(pulls), -np.inf)


def imed(wins, pulls):
    index = divergences(wins, pulls)
    least = index == index.min()
    return least / least.sum()


def imed_with_a_tolerance(wins, pulls, arms):
    index = divergences(wins, pulls)
    least = np.flatnonzero(np.isclose(index, index.min()))
    chances = np.zeros(arms)
    chances[least] = 1 / len(least)
    return chances


def tenths(wins, losses, a=0.1, b=0.3):
    """Rounding would break its ties."""
    score = a * wins - b * losses
    best = score == score.max()
    return best / best.sum()


def hinged(wins, losses):
    weights = 1 + np.maximum(0.1 * wins - 0.3 * losses, 0) + (wins - wins.min()) / (losses + 1)
    return weights / weights.sum()


def program_of(plan):
    return plan.compiled.definition.record.program


def check_holds(low, high, exact):
    for least, most, number in zip(low.flat, high.flat, exact.flat, strict=True):
        assert not (arb(least) > number or arb(most) < number)


@pytest.mark.parametrize("rule", [imed, imed_with_a_tolerance, tenths, hinged, *RECORDED])
@pytest.mark.heavy(keep_every=3)
def test_estimates_hold_the_chances(rule):
    arms = 3 if rule in RECORDED else 2
    plan, t = bp.choice_rule(rule)().plan(arms, 200), 4 if arms == 3 else 8
    if not first_pass.can_estimate(program_of(plan)):
        assert rule in RECORDED and first_pass.of_chances(program_of(plan), False) is None
        return
    states = np.array([x for x in product(range(t + 1), repeat=2 * arms) if sum(x) == t]).T
    low, high = first_pass.in_python(program_of(plan), 1.0 * states, t).swapaxes(0, 1)
    with Floats().working():
        check_holds(low, high, plan.exact(*states.reshape(2, arms, -1), LenientReal).chances)


@pytest.mark.parametrize("name", ["int", "ceil", "remainder", "truthiness", "a third", "powers"])
def test_estimates_hold_an_index(name):
    rule, meaning = INDICES[name]
    states = list(product(range(0, 70, 3), (0, 1, 2, 7)))
    program = program_of(bp.index_rule(rule)().plan(2, 200))
    ((low, high),) = first_pass.in_python(program, np.array(states, float).T, 127)
    for state, least, most in zip(states, low, high, strict=True):
        assert not (least > meaning(*state, 127) or most < meaning(*state, 127))


def test_the_root_of_a_bonus_that_has_closed_is_known():
    def closing(wins, pulls):
        return wins / pulls + bp.sqrt(3 * max(0, bp.log(100 / pulls)) / pulls)

    wins, pulls = np.array([[0, 7, 60, 150], [20, 20, 120, 150]], float)
    program = program_of(bp.index_rule(closing)().plan(2, 200))
    ((low, high),) = first_pass.in_python(program, np.array([wins, pulls - wins]), 170)
    truth = wins / pulls + np.sqrt(3 * np.log(100 / pulls).clip(0) / pulls)
    assert (low <= truth).all() and (truth <= high).all() and (high - low < 1e-6).all()


@pytest.mark.parametrize("rule", [imed, imed_with_a_tolerance])
def test_the_usual_ways_to_share_a_minimum_leave_few_doubts(rule):
    program = program_of(bp.choice_rule(rule)().plan(2, 300))
    wins = np.array([*product(range(150, 200, 7), range(3, 22, 3))], float).T
    given = np.concatenate([wins, [[263], [23]] - wins])
    low, high = first_pass.in_python(program, given, 286).swapaxes(0, 1)
    assert first_pass.serves_chances(program, certain=True) and (high - low < 1e-14).all()


def test_chances_that_drift_with_the_counts_are_estimated_only_in_simulation():
    program = program_of(bp.choice_rule(hinged)().plan(2, 300))
    assert [first_pass.serves_chances(program, certain) for certain in (True, False)] == [0, 1]


@pytest.mark.parametrize("rule", [imed, tenths])
@pytest.mark.heavy
def test_both_engines_agree_with_the_definition(rule):
    """Blocks at this horizon have more rows than are decided at once."""
    policy, world = bp.choice_rule(rule), {"means": [0.5, 0.4], "horizon": 22}
    truth, found = bp.regret(policy, numbers="precise", **world), bp.regret(policy, **world)
    assert found.low <= truth.low <= truth.high <= found.high < found.low + 1e-9
    simulated = bp.regret(policy, method="simulate", runs=100_000, **world)
    assert abs(simulated.regret - truth.regret) < 5.8 * simulated.stderr


@pytest.mark.heavy
def test_rows_longer_than_a_register():
    plan = bp.choice_rule(imed)().plan(2, 400)
    rows, block = plan.rows(), StateBlock(330, 30, 40, 264, 3)
    scratch = aligned_zeros(rows.scratch[0], 512)
    assert not compiled_rows(rows.open, rows.fill)(block, 11, scratch, rows.params)[0]
    wins = np.stack([40 + np.arange(264), np.full(264, 13)])
    with Floats().working():
        truth = plan.exact(wins, np.array([[330], [30]]) - wins).chances[0].astype(float)
    assert (scratch[CHANCE, :264] == truth).all() and 0 < truth.mean() < 1
