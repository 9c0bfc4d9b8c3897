"""The forms that keep the smallest chances accurate for the exact engine, against balls."""

import math
from fractions import Fraction

import numpy as np
import pytest
from cases import fixed
from flint import arb, ctx
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from test_accuracy import SEARCH, compiled_rows, planned, states, two_priors

import banditproof as bp
from banditproof.analysis.policy_text import read_policy
from banditproof.exact.regret import exact_regret
from banditproof.model.compiled.vectors import aligned_zeros, padded
from banditproof.model.numbers.accuracy import UNIT, VAGUE
from banditproof.model.numbers.beta_exact import first_is_larger
from banditproof.model.numbers.systems import Floats, Precise
from banditproof.model.rules.contracts import StateBlock
from banditproof.model.rules.rule import CHANCE, DOUBT


def enough_bits(smallest):
    return ctx.workprec(90 - int(math.log2(max(smallest, VAGUE))))


def true_chances(rule, state):
    if rule.name.startswith("thompson") and len(state.wins) == 2:  # `exact` limits the shapes
        seen = zip(rule.priors, state.wins, state.losses, strict=True)
        first = first_is_larger(*((a + s, b + f) for (a, b), s, f in seen))
        return [first, 1 - first]
    return [arb(chance) for chance in rule.exact(*state.arrays()).chances[:, 0]]


def check(found, true, error, state):
    if found < VAGUE:
        assert true < VAGUE * (1 + error), state
    else:
        missed = abs(float(arb(found) / true - 1))
        assert missed <= error, f"{missed / UNIT:.3g} units at {state}"


def check_fine_rows(rule, data, most):
    """A run of blocks on one scratch, each reaching some way around the state that is checked."""
    rows, error = rule.fine_rows()
    scratch, run = aligned_zeros(rows.scratch[0], 1024), compiled_rows(rows.open, rows.fill)
    for _ in range(2):
        state = data.draw(states(2, most))
        (wins, other_wins), (losses, other_losses) = state.wins, state.losses
        room = (*state.wins, *state.losses)
        left, above, right, below = (data.draw(st.integers(0, min(n, 240))) for n in room)
        pulls = (wins + losses, other_wins + other_losses)
        block = StateBlock(*pulls, wins - left, padded(left + 1 + right), other_wins - above)
        doubtful, _ = run(block, above + 1, scratch, rows.params, below)
        assert np.abs(scratch[CHANCE, : block.columns]).max() <= 1
        if not (doubtful and scratch[DOUBT, left]):
            signed = scratch[CHANCE, left]
            with enough_bits(abs(signed)):
                true = true_chances(rule, state)[math.copysign(1, signed) < 0]
                assert true < 0.51 and (signed != 0 or true == 0)
                check(abs(signed), true, error(np.array(state.t)), state)


def check_small_chances(rule, state):
    chances, error = rule.small_chances(*state.arrays())
    with enough_bits(chances.min()):
        for found, true in zip(chances[:, 0], true_chances(rule, state), strict=True):
            check(found, true, error, state)


@pytest.mark.parametrize(
    "text", ["thompson", "egreedy(1e-20)", "edecay(c=3, power=2.3, ratio=0.9)", "greedy", "uniform"]
)
@given(data=st.data())
@SEARCH
@pytest.mark.heavy
def test_fine_rows_are_as_accurate_as_they_declare(text, data):
    check_fine_rows(planned(read_policy(text), 2, 6001), data, 3000)


@given(priors=two_priors(), data=st.data())
@settings(SEARCH, phases=[Phase.generate])
@pytest.mark.heavy
def test_thompson_with_extreme_priors(priors, data):
    rule = bp.thompson(priors).plan(2, 601)
    check_fine_rows(rule, data, 300)
    check_small_chances(rule, data.draw(states(2, 300)))


@pytest.mark.parametrize(
    ("text", "arms", "most"),
    [
        ("thompson", 2, 1000),
        ("thompson", 3, 100),
        ("thompson(prior=(0.3, 2))", 4, 30),
        ("binary_thompson(0.8, 0.2)", 2, 3000),
        ("discrete_thompson(support=[1e-9, 0.2, 0.8, 0.999])", 3, 300),
        ("edecay(ratio=0.5)", 3, 300),
    ],
)
@given(data=st.data())
@SEARCH
@pytest.mark.heavy
def test_small_chances_are_as_accurate_as_they_declare(text, arms, most, data):
    rule = planned(read_policy(text), arms, arms * most + 1)
    check_small_chances(rule, data.draw(states(arms, most)))


@pytest.mark.parametrize(
    ("text", "means", "horizon"),
    [
        ("temper(thompson(prior=[(1,40),(40,1)]), 0.05)", (0.9, 0.1), 8),
        ("temper(thompson(prior=[(1,40),(40,1),(1,1)]), 0.05)", (0.9, 0.1, 0.5), 3),
        ("temper(binary_thompson(0.999999, 1e-6), 0.02)", (0.9, 0.1), 8),
        ("temper(edecay(ratio=1e-6), 0.02)", (0.9, 0.1), 8),
    ],
)
def test_a_small_power_leaves_the_chain_a_narrow_interval(text, means, horizon):
    job = (read_policy(text), fixed(*map(Fraction, map(str, means))), horizon)
    found, truth = exact_regret(*job, Floats(1e-13)), exact_regret(*job, Precise()).regret[-1]
    assert found.low[-1] <= truth <= found.high[-1] < found.low[-1] + 1e-11
