"""The (1, 0) bandit and binary bandits."""

import sympy

from banditproof.exact import one_zero
from banditproof.model.numbers.systems import Precise, Rationals
from banditproof.model.policies import binary_thompson
from banditproof.proofs import cases, formulas
from banditproof.proofs.algebra import INTERIOR, same, sign, z
from banditproof.proofs.formulas import mu1, mu2
from banditproof.proofs.verdicts import REPORT, Finding, Rigour, claim, proved_if, refuted

_EXAMPLE = {mu1: sympy.Rational(4, 5), mu2: sympy.Rational(3, 10)}


def _wrong_pull_is_as_stated() -> bool:
    """P(Y > X) = E[Y^(a + 1)] for X ~ Beta(a + 1, 1) and Y ~ Beta(1, b + 1)."""
    a, b = sympy.symbols("a b", integer=True, nonnegative=True)
    chance = sympy.beta(a + 2, b + 1) / sympy.beta(1, b + 1)
    ratio = chance * one_zero.one_in(b, a + b, sympy.binomial)
    return bool(sympy.gammasimp(ratio.rewrite(sympy.gamma)) == 1)


@claim(
    "one-zero-regret",
    REPORT,
    '"It was extremely complex because of the complicated expression for probabilities of arm '
    "choices from a given state but it did give us the exact expected regret for the simple (1, "
    '0) bandit." (section 6, on Thompson sampling as a Markov chain)',
    "The report prints no value, so we judge whether the chain gives one. Ours are the limits "
    "1.6228870152... and, with persistence, e - 2.",
)
def one_zero_regret(rigour: Rigour) -> Finding:
    world, horizon = cases.means("1,0"), rigour.either(40, 100)
    exact = cases.curve("thompson", world, horizon, rigour, Rationals()).values
    symbol, closed, persistent_limit = one_zero.persistent_closed_form()
    persistent = cases.curve("persistent(thompson)", world, 12, rigour, Rationals()).values[-1]
    with Precise().working():
        stepped, limit = one_zero.thompson_regrets((horizon, None), 120)
        steps_agree, digits = stepped.contains(exact[-1]), limit.str(30, radius=False)
    if abs(sympy.Rational(digits) - formulas.ONE_ZERO_LIMIT) > sympy.Rational(1, 10**10):
        return refuted(f"The limit is {digits}.", "limit thompson --means 1,0 --digits 30")
    spot_checked = {
        "the policy's chance of a wrong pull is 1 / C(t + 2, b + 1), for counts up to 10": all(
            1 - cases.first_chance("thompson", a, 0, 0, b)
            == sympy.Rational(1, one_zero.one_in(b, a + b))
            for a in range(11)
            for b in range(11)
        ),
        f"the recursion matches the general chain's fraction at horizon {horizon}": steps_agree,
        "the closed form for persistence matches the chain at horizon 12": same(
            closed.subs(symbol, 12), sympy.Rational(str(persistent))
        ),
    }
    derived = {
        "the integral for the chance of a wrong pull is 1 / C(t + 2, b + 1), for all counts": (
            _wrong_pull_is_as_stated()
        ),
        "with persistence, the chances of the wrong pulls sum to e - 2": same(
            persistent_limit, formulas.ONE_ZERO_LIMIT_PERSISTENT
        ),
        "without it, ball arithmetic encloses the limit to 30 digits": limit.rad() < 1e-30,
    }
    return proved_if(
        f"The regret at horizon 6 is {exact[6]}, and the limit is {digits}.",
        derived=derived,
        spot_checked=spot_checked,
        written={
            "The (1, 0) bandit": "the recursion, and the bounds on what its truncation leaves out"
        },
    )


def _updated(belief: sympy.Expr, if_true: sympy.Expr, if_false: sympy.Expr) -> sympy.Expr:
    """Bayes' rule, given an outcome's likelihood under a hypothesis and under its rival."""
    return belief * if_true / (belief * if_true + (1 - belief) * if_false)


def expected_rise(mean: sympy.Expr, rival_mean: sympy.Expr) -> sympy.Expr:
    """Of the belief z/(1 + z) that an arm has its true mean, after one pull of it."""
    belief = z / (1 + z)
    after = mean * _updated(belief, mean, rival_mean) + (1 - mean) * _updated(
        belief, 1 - mean, 1 - rival_mean
    )
    return sympy.factor(after - belief)


def _belief(
    mean: sympy.Expr, rival: sympy.Expr, wins: int, losses: int, belief: sympy.Expr = sympy.S.Half
) -> sympy.Expr:
    return _updated(belief, mean**wins * (1 - mean) ** losses, rival**wins * (1 - rival) ** losses)


@claim(
    "binary-submartingale",
    REPORT,
    '"We were able to show that, in expectation, probability of choosing optimal arm would '
    'increase from any state." (section 6, on binary bandits)',
    "The true means are the two support points, strictly between 0 and 1. We try both priors "
    "that fit the text: two joint hypotheses, and two points for each arm.",
)
def binary_submartingale(rigour: Rigour) -> Finding:
    high, low = _EXAMPLE.values()
    joint, separate = (
        f"binary_thompson({high}, {low})",
        f"discrete_thompson(support=[{low}, {high}])",
    )
    states = cases.small_states(2)
    derived = {
        (
            "a pull of either arm raises the expected belief in its true mean, for all means and "
            "beliefs"
        ): all(sign(expected_rise(*pair), INTERIOR) == 1 for pair in ((mu1, mu2), (mu2, mu1))),
    }
    spot_checked = {
        (
            "with two joint hypotheses, the policy's formula is that belief, symbolically for "
            "counts up to 1"
        ): all(
            same(
                binary_thompson.first_hypothesis(mu1, mu2, s1 - s2, f1 - f2),
                _belief(mu2, mu1, s2, f2, _belief(mu1, mu2, s1, f1)),
            )
            for s1, f1, s2, f2 in cases.small_states(1)[1:]
        )
        and all(
            cases.first_chance(joint, *s)
            == _belief(low, high, s[2], s[3], _belief(high, low, *s[:2]))
            for s in states
        ),
        (
            "with a two-point prior for each arm, the policy's chance is the average of the two "
            "beliefs, for counts up to 2"
        ): all(
            cases.first_chance(separate, *s)
            == (_belief(high, low, *s[:2]) + _belief(low, high, *s[2:])) / 2
            for s in states
        ),
    }
    return proved_if(
        f"At odds z, a pull of the best arm adds {expected_rise(mu1, mu2)}.",
        derived=derived,
        spot_checked=spot_checked,
        written={
            "Binary bandits": (
                "on either reading, the chance of the best arm is made of such beliefs for all "
                "counts"
            )
        },
    )
