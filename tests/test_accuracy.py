"""Each rule's declared accuracy, against balls, in every form that the exact engine uses."""

from fractions import Fraction
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import pytest
from cases import SHAPED, THOROUGH
from flint import arb, ctx
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numba import njit

import banditproof as bp
from banditproof.analysis.loading import load_names
from banditproof.analysis.policy_text import read_policy
from banditproof.model.compiled.vectors import aligned_zeros, padded
from banditproof.model.counts import Counts
from banditproof.model.numbers.accuracy import UNIT, Accuracy, Form
from banditproof.model.numbers.beta_exact import first_is_larger
from banditproof.model.numbers.systems import Floats
from banditproof.model.rules.contracts import StateBlock
from banditproof.model.rules.rule import CHANCE, DOUBT

SEARCH = settings(max_examples=200 if THOROUGH else 15)
SOLVED = ("optimal", "gittins")  # they solve a problem as large as the horizon
HARDER = [
    "egreedy(0.9)",
    "edecay(c=3, power=0.3, ratio=0.999)",
    "edecay(c=1e30, power=12.3, ratio=0.9)",
    "binary_thompson(0.8, 0.2)",
    "binary_thompson(0.500000001, 0.5)",
    "binary_thompson(0.999999, 1e-6)",
    "discrete_thompson(points=101, ties=first)",
    "discrete_thompson(support=[1e-9, 0.2, 0.8, 0.999999999])",
]

shapes = st.one_of(
    st.sampled_from([Fraction(1, 10**6), Fraction(1, 2), Fraction(1), Fraction(10**6)]),
    st.integers(1, 190).map(Fraction),
    st.builds(lambda m, e: m * Fraction(10) ** e, st.integers(10, 99), st.integers(-7, 4)),
)


@st.composite
def two_priors(draw):
    """Often with nearly equal means, since otherwise one arm is usually all but certain."""
    a, b, c, d = (draw(shapes) for _ in range(4))
    level = Fraction(f"{float(b * c / a):.4g}")
    return [(a, b), (c, level if draw(st.booleans()) and 1e-6 <= level <= 1e6 else d)]


@st.composite
def states(draw, arms, most):
    """The arms' sample means lie a few standard errors apart, or anywhere."""
    scale, mean = (
        draw(st.sampled_from([min(most, x) for x in (6, 100, most)])),
        draw(st.floats(0, 1)),
    )
    pulls = [draw(st.integers(0, scale) | st.just(scale)) for _ in range(arms)]
    near = (st.integers(-4, 4).map(lambda z, n=n: round(n * mean + z * n**0.5 / 2)) for n in pulls)
    wins = [min(max(draw(x | st.integers(0, n)), 0), n) for x, n in zip(near, pulls, strict=True)]
    return Counts(tuple(wins), tuple(n - s for n, s in zip(pulls, wins, strict=True)))


def true_chances(rule, state):
    if rule.name.startswith("thompson") and len(state.wins) == 2:  # `exact` limits the shapes
        seen = zip(rule.priors, state.wins, state.losses, strict=True)
        first = first_is_larger(*((a + s, b + f) for (a, b), s, f in seen))
        return [first, 1 - first]
    return [arb(chance) for chance in rule.exact(*state.arrays()).chances[:, 0]]


def check(rule, form, state, found, first_row=None, truth=None):
    """`found` is each arm's chance, or for two arms the first's alone."""
    with ctx.workprec(110):
        truth = truth or true_chances(rule, state)
        errors = [float(arb(float(x)) - true) for x, true in zip(found, truth, strict=False)]
        contested = float(1 - max(truth, key=float))
        if first_row is not None:
            contested = min(float(truth[1]), 2 * (float(truth[0]) + first_row))
    absolute, relative = rule.accuracy(form, np.array(state.t))
    error = max(sum(x for x in errors if x > 0), -sum(x for x in errors if x < 0))
    assert error <= absolute + relative * contested, f"{error / UNIT:.3g} units at {state}"


def check_floats(rule, state):
    with ctx.workprec(110):
        truth = true_chances(rule, state)
    forms = [rule.floats, rule.bulk_floats()] if len(state.wins) > 2 else [rule.floats]
    for chances, doubtful in (
        form(*(x.astype(np.int16) for x in state.arrays())) for form in forms
    ):
        if not doubtful[0]:
            check(rule, Form.FLOATS, state, chances[:, 0], truth=truth)


def check_carried(rule, form, pair, state):
    counts = (state.wins[0], state.losses[0], state.wins[1], state.losses[1])
    if form is Form.PAIR:
        chance = compiled_pair(pair.chance)(tuple(map(float, counts)), float(state.t), pair.params)
    else:
        chance = pair.chance(pair.begin(counts, pair.params), counts, state.t, pair.params)
    check(rule, form, state, [chance])


@cache
def compiled_pair(chance):
    return njit(lambda counts, t, params: chance((0.0,), counts, t, params))


@cache
def compiled_rows(open_block, fill):
    @njit(error_model="numpy")
    def last_row(block, rows, scratch, params, unfilled=0):
        open_block(block, rows + unfilled, scratch, params)
        doubtful, first_row = False, np.empty(0)
        for row in range(rows):
            doubtful = fill(block, row, scratch, params)
            if row == 0:
                first_row = scratch[CHANCE].copy()
        return doubtful, first_row

    return last_row


def check_rows(rule, data, most):
    """A run of blocks on one scratch, each reaching some way around the state that is checked."""
    rows = rule.rows()
    scratch = aligned_zeros(rows.scratch[0], padded(max(1024, rows.scratch[1])))
    for _ in range(2):
        state = data.draw(states(2, most))
        (wins, other_wins), (losses, other_losses) = state.wins, state.losses
        left, above, right = (data.draw(st.integers(0, min(n, 300))) for n in (*state.wins, losses))
        columns = padded(left + 1 + right)
        block = StateBlock(
            wins + losses, other_wins + other_losses, wins - left, columns, other_wins - above
        )
        run = compiled_rows(rows.open, rows.fill)
        doubtful, first_row = run(block, above + 1, scratch, rows.params)
        assert 0 <= scratch[CHANCE, :columns].min() <= scratch[CHANCE, :columns].max() <= 1
        if not (doubtful and scratch[DOUBT, left]):
            check(rule, Form.ROWS, state, [scratch[CHANCE, left]], first_row[left])


@lru_cache(maxsize=4)
def planned(policy, arms, horizon):
    return policy.plan(arms, horizon)


def check_form(policy, form, data):
    """Does nothing if the engine never asks this rule for this form."""
    text = str(policy)
    most = 3 if text.startswith(SOLVED) else 300 if "discrete" in text else 3000
    arms = data.draw(st.integers(2, 4)) if form is Form.FLOATS and "binary" not in text else 2
    if text.startswith("thompson") and form is Form.FLOATS:
        arms, most = (2, most) if "[" in text else (arms, 100)
    rule = planned(policy, arms, arms * most + 1)
    if form is Form.FLOATS:
        check_floats(rule, data.draw(states(arms, most)))
    elif form is Form.ROWS:
        check_rows(rule, data, most)
    elif form is Form.PAIR and rule.differences_only:
        check_carried(rule, form, rule.pair(), data.draw(states(2, 10 * most)))
    elif form is Form.RECURRENCE and (pair := rule.recurrence(Floats())):
        check_carried(rule, form, pair, data.draw(states(2, most)))


@pytest.mark.parametrize("policy", SHAPED + HARDER)
@given(data=st.data())
@SEARCH
@pytest.mark.heavy(keep_every=10)
def test_every_rule_is_as_accurate_as_it_declares(policy, data):
    for form in Form:
        check_form(read_policy(policy), form, data)


@pytest.mark.skipif(not THOROUGH, reason="a rule takes many seconds to compile")
@pytest.mark.parametrize("name", ["softmax", "moss"])
@given(data=st.data())
@SEARCH
def test_users_rules_are_as_accurate_as_they_declare(name, data):
    for form in Form:
        check_form(users_policy(name), form, data)


@cache
def users_policy(name):
    return load_names([Path(__file__).parents[1] / "examples" / "my_rules.py"])[name]()


@pytest.mark.parametrize("form", [Form.FLOATS, Form.RECURRENCE, Form.ROWS])
@given(priors=two_priors(), data=st.data())
@settings(SEARCH, max_examples=3 * SEARCH.max_examples)
@pytest.mark.heavy(keep_every=3)
def test_thompson_with_extreme_priors(form, priors, data):
    check_form(bp.thompson(priors), form, data)


@given(small=st.tuples(*[st.integers(1, 45)] * 2), large=st.integers(10**5, 10**6))
@settings(SEARCH, max_examples=10 * SEARCH.max_examples)
def test_thompson_with_whole_lopsided_priors(small, large):
    rule = bp.thompson([(x, large * x // max(small)) for x in small]).plan(2, 1)
    check_floats(rule, Counts.none(2))


@given(own=st.tuples(shapes, shapes), power=shapes, others=st.sampled_from([2, 9, 999]))
@SEARCH
def test_thompson_on_many_arms_with_extreme_priors(own, power, others):
    """The largest of n draws from Beta(p, 1) is a draw from Beta(n p, 1)."""
    priors = [own] + [(min(power, 10**6 // others), Fraction(1))] * others
    rule, state = bp.thompson(priors).plan(len(priors), 1), Counts.none(len(priors))
    with ctx.workprec(110):
        first = first_is_larger(own, (others * Fraction(priors[1][0]), Fraction(1)))
        truth = [first] + [(1 - first) / others] * others
    check(rule, Form.FLOATS, state, rule.floats(*state.arrays()).chances[:, 0], truth=truth)


@pytest.mark.parametrize(
    ("policy", "form"),
    [
        ("thompson", Form.FLOATS),
        ("thompson", Form.RECURRENCE),
        ("thompson", Form.ROWS),
        ("binary_thompson(0.7, 0.4)", Form.PAIR),
        ("discrete_thompson(points=11)", Form.ROWS),
        ("egreedy", Form.FLOATS),
    ],
)
def test_a_declaration_that_is_too_small_is_caught(policy, form, monkeypatch):
    kind = type(read_policy(policy).plan(2, 1))
    declared = kind.accuracy
    monkeypatch.setattr(
        kind, "accuracy", lambda *asked: Accuracy(*(part / 30 for part in declared(*asked)))
    )

    @given(data=st.data())
    @settings(max_examples=200, phases=[Phase.generate], report_multiple_bugs=False)
    def search(data):
        check_form(read_policy(policy), form, data)

    with pytest.raises(AssertionError, match="units at"):
        search()
