"""The paths that run a machine's definition in Python, against the oracle.

A simulated value fails beyond 5.8 standard errors, which has chance 7e-9. The whole net makes under
100,000 comparisons, so a correct simulator fails it for at most one seed in 1,000.
"""

from dataclasses import replace
from fractions import Fraction

import net
import numpy as np
import pytest
import sympy

import banditproof as bp
from banditproof.analysis.audit.replay import Hypothesis, replay
from banditproof.analysis.audit.subject import Runs
from banditproof.model.machines.layer import Layer

LIMIT = 5.8
ROUNDING = 1e-13  # of the oracle, where irrational numbers make it use floats


def check_interval(policy, world, truth, **options):
    curve = bp.regret(policy, method="exact", **world, **options).curve
    for pulls, wanted in enumerate(truth):
        found, slack = curve.at(pulls), Fraction(ROUNDING if isinstance(wanted, float) else 0)
        assert Fraction(found.low) - slack <= wanted <= Fraction(found.high) + slack
        assert found.high - found.low <= 1e-9


def check_fractions(policy, world, truth):
    """Only an answer that the oracle cannot give as a fraction may be refused."""
    try:
        found = bp.regret(policy, numbers="rational", **world).curve.values
    except bp.BanditError as refusal:
        assert "irrational" in str(refusal) and isinstance(truth[-1], float)
        return False
    found = [Fraction(int(x.p), int(x.q)) for x in found]
    assert found == (pytest.approx(truth, abs=ROUNDING) if float in map(type, truth) else truth)
    return True


def check_polynomial(policy, world, truth):
    found = bp.regret(policy, means="p,q", horizon=world["horizon"], numbers="symbolic").value
    value = found.subs(dict(zip("qp", map(sympy.Rational, world["means"]), strict=True)))
    assert float(value) == pytest.approx(float(truth[-1]), abs=ROUNDING)


def check_close(means, errors, truth):
    assert (np.abs(means - np.array(truth, float)) <= LIMIT * errors + 1e-9).all()


def check_simulation(policy, world, truth, runs=100_000):
    curve = bp.regret(policy, method="simulate", runs=runs, curve=True, **world)[-1].curve
    assert curve.pulls[-1] == world["horizon"]
    check_close(curve.values, curve.stderr, [truth[pulls] for pulls in curve.pulls])


def check_replay(policy, tree, horizon):
    histories = [history for history in tree.chances if len(history) == horizon - 1]
    arms, rewards = np.array([(*history, (0, 0)) for history in histories]).T
    claim = Hypothesis(policy, policy.plan(tree.arms, horizon), tree.arms, 0, horizon)
    for step in replay(claim, Runs(arms, rewards, [0] * len(histories))):
        given = [tree.chances[history[: step.t]] for history in histories]
        wanted = np.array(given, float).T
        # A float that is 0 may only have underflowed.
        never = np.array([[x == 0 and not isinstance(x, float) for x in row] for row in given]).T
        assert np.abs(step.chances - wanted).max() < 1e-12
        assert step.allowed[wanted > 1e-12].all() and not step.chances[never].any()


@pytest.mark.parametrize(("text", "arms"), net.IN_PYTHON)
@pytest.mark.heavy(keep_every=2)
def test_the_chain_and_the_replay(text, arms):
    policy = net.read(text)
    undeclared = replace(policy, shape=None)
    on_means, on_priors = net.worlds(text, arms)
    check_replay(policy, net.tree(text, arms), net.HORIZON[arms])
    if check_fractions(policy, *on_means):
        check_fractions(undeclared, *on_priors)
        if arms == 2 and "first" not in text:  # p is the better mean, so the arms swap places
            check_polynomial(policy, *on_means)
    check_interval(policy, *on_priors, numbers="precise")
    check_interval(undeclared, *on_means)
    in_python = policy.wrapped(policy.text, lambda arms, horizon: Layer(compiles=False))
    check_simulation(in_python, *on_means, runs=8000)
    if arms > 2 or not policy.shape:  # else floats take a compiled path
        check_interval(policy, *on_priors)


@pytest.mark.parametrize("text", [form.format("thompson") for form in net.FORMS] + net.RULES[-4:])
@pytest.mark.parametrize("means", [[1, 0], [0, Fraction(1, 2), 1]])
def test_arms_that_always_win_or_always_lose(text, means):
    undeclared, (world, truth) = replace(net.read(text), shape=None), net.on_means(text, means)
    check_fractions(undeclared, world, truth)
    check_interval(undeclared, world, truth)
