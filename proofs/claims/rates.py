"""The report's rates of regret in a good state: its equations (1) and (2)."""

import sympy

from banditproof.analysis.policy_text import read_policy
from banditproof.model.good_states import is_not_good
from banditproof.proofs import cases, formulas
from banditproof.proofs.algebra import INTERIOR, same, sign
from banditproof.proofs.evaluation import Instance
from banditproof.proofs.formulas import delta, epsilon, mu, mu1, mu2
from banditproof.proofs.verdicts import REPORT, Finding, Rigour, claim, proved_if, refuted

_WORLD, _EPSILON = cases.means("0.9,0.2"), "0.5"  # where bad states fade quickly


def mean_run(mean: sympy.Expr) -> sympy.Expr:
    """Solves L = 1 + P(the wrapper stays) L, with the wrapper's own rule for staying."""
    shape = read_policy("persistent(uniform)").shape
    commitment = shape.commitment if shape else None
    assert commitment is not None
    after_win, after_loss = (
        int(commitment.after(commitment.cap, commitment.cap, won, commitment.terms)[0] > 0)
        for won in (True, False)
    )
    length, stays = sympy.Dummy("L"), after_win * mean + after_loss * (1 - mean)
    (solution,) = sympy.solve(1 + stays * length - length, length)
    return solution


def wrong_chance() -> sympy.Expr:
    """The rule's chance of the worse arm in a good state, or NaN if it is not one affine function
    of epsilon on all small good states."""
    good = [state for state in cases.small_states(2) if not is_not_good(*state)]
    rates = (0, 1, sympy.Rational(1, 20))
    found = {
        tuple(1 - cases.first_chance(f"egreedy({e})", *state) for e in rates) for state in good
    }
    greedy, exploring, usual = found.pop()
    line = greedy + (exploring - greedy) * epsilon
    return line if not found and line.subs(epsilon, rates[2]) == usual else sympy.nan


def exploring_check() -> dict[str, bool]:
    step = (
        "the policy picks the worse arm with chance eps/2 in good states, for counts up to 2 and "
        "eps = 0, 0.05 and 1"
    )
    return {step: same(wrong_chance(), epsilon / 2)}


def derived_rate(persistent: bool) -> sympy.Expr:
    """Regret for each pull: a decision's mean regret over its mean length."""
    wrong = wrong_chance()
    right_run, wrong_run = (mean_run(mean) if persistent else 1 for mean in (mu1, mu2))
    return delta * wrong * wrong_run / (wrong * wrong_run + (1 - wrong) * right_run)


@claim(
    "run-length",
    REPORT,
    '"When an arm with mean mu_i is picked, in expectation, with persistence, it will be picked '
    '1/(1 - mu_i) times before the next decision needs to be made about which arm to pick." '
    "(section 2)",
    "The mean is below 1.",
)
def run_length(rigour: Rigour) -> Finding:
    step = "L = 1 + P(stay) L solves to the stated length, with the wrapper's own rule for staying"
    return proved_if(
        "The horizon may cut the last decision short.",
        derived={step: same(mean_run(mu), formulas.RUN_LENGTH)},
        written={"Rates in a good state": "the mean length L is finite and obeys that equation"},
    )


def _rate(stated: sympy.Expr, persistent: bool, rigour: Rigour) -> Finding:
    policy = f"persistent(egreedy({_EPSILON}))" if persistent else f"egreedy({_EPSILON})"
    regret = cases.curve(policy, _WORLD, 400, rigour).values
    slopes = {t: regret[t] - regret[t - 1] for t in (10, 50, 400)}
    value = Instance(_WORLD, cases.means(_EPSILON).means[0]).value(stated)
    seen = (
        f"On {_WORLD} with epsilon {_EPSILON} the formula gives {value:.9f}, and the exact regret "
        f"of pull {', '.join(f'{t} is {slope:.9f}' for t, slope in slopes.items())}."
    )
    derived = same(derived_rate(persistent), stated)
    if not derived and abs(slopes[400] - value) > 1e-6:
        return refuted(seen, f"regret '{policy}' --means {cases.typed(_WORLD)} --horizon 399,400")
    return proved_if(
        seen,
        derived={"a decision's mean regret over its mean length is the formula": derived},
        spot_checked=exploring_check(),
        written={"Rates in a good state": "in every good state only exploring picks the worse arm"},
    )


@claim(
    "good-state-rate",
    REPORT,
    '"In a good state, the expected regret in one time step is:" eps Delta / 2 (section 4, '
    "equation 1)",
    "A state is good if both arms have been pulled and M1 > M2.",
)
def good_state_rate(rigour: Rigour) -> Finding:
    return _rate(formulas.RATE, False, rigour)


@claim(
    "good-state-rate-persistent",
    REPORT,
    "\"In a good state, the expected regret per time step (the actual time, not the 'compound' "
    'time) is:" [eps Delta / (2 (1 - mu_2))] / [eps / (2 (1 - mu_2)) + (1 - eps/2) / (1 - mu_1)] '
    "(section 4, equation 2)",
    "A state is good if both arms have been pulled and M1 > M2. Regret per time step is a "
    "decision's mean regret over its mean length.",
)
def good_state_rate_persistent(rigour: Rigour) -> Finding:
    return _rate(formulas.RATE_PERSISTENT, True, rigour)


@claim(
    "rate-gap",
    REPORT,
    '(1) - (2) >= 0. "Clearly, (2) is less than (1)." (section 4)',
    "It is strictly less for eps > 0 and mu_1 > mu_2.",
)
def rate_gap(rigour: Rigour) -> Finding:
    gap = formulas.RATE - formulas.RATE_PERSISTENT
    steps = {
        "the difference equals the report's last line": same(gap, formulas.RATE_GAP),
        "it is positive for all 0 < mu_2 < mu_1 < 1 and 0 < eps < 1": sign(gap, INTERIOR) == 1,
    }
    return proved_if(
        f"It factors as {sympy.factor(gap)}.",
        derived=steps,
        written={"Edges": "it stays positive where mu_2 = 0, mu_1 = 1 or eps = 1"},
    )
