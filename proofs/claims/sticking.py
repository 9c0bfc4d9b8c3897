"""The poster's claims on which policies can get stuck with an inferior arm."""

import sympy

from banditproof.proofs import cases, theorems
from banditproof.proofs.algebra import sign, x, y
from banditproof.proofs.formulas import mu
from banditproof.proofs.verdicts import POSTER, Finding, Rigour, claim, proved_if

_WORLD = cases.means("0.8,0.6")


@claim(
    "greedy-can-stick",
    POSTER,
    '"The problem with never exploring is that we may never even try to pull the optimal arm '
    'depending on the results from the others." (Greedy Policies)',
    "Greedy takes the best posterior mean, from uniform priors. We chose the instance.",
)
def greedy_can_stick(rigour: Rigour) -> Finding:
    horizon, worse = rigour.either(200, 800), sympy.Rational(min(_WORLD.means))
    # base^lead is a martingale for these bases.
    bases = sympy.solve(mu * x + (1 - mu) / x - 1, x)
    ruin = min(base.subs(mu, worse) for base in bases)
    never = worse * (1 - ruin) / 2
    wins, losses = x + y, x
    chances = cases.curve("greedy", _WORLD, horizon, rigour).arm_chances
    assert chances is not None
    return proved_if(
        f"On {_WORLD}, it never pulls the best arm with chance at least {never}.",
        derived={
            "greedy splits its first pull evenly": (
                cases.first_chance("greedy", 0, 0, 0, 0) == sympy.S.Half
            ),
            "more wins than losses put a posterior mean above 1/2": (
                sign((wins + 1) / (wins + losses + 2) - sympy.S.Half) == 1
            ),
            (
                f"{ruin} to the power of the worse arm's lead is a martingale, and its base is "
                "below 1"
            ): (bool(ruin < 1)),
        },
        spot_checked={
            (
                "the policy keeps an arm with more wins than losses over an unpulled one, for "
                "counts up to 12"
            ): all(
                cases.first_chance("greedy", 0, 0, s, f) == 0 for s in range(13) for f in range(s)
            ),
            f"the exact chance of the worse arm stays above the bound up to pull {horizon}": bool(
                chances[:, 1].min() > float(never)
            ),
        },
        written={"Greedy can stick": "the best arm is never tried if that lead never falls to 0"},
        cited=[theorems.VILLE],
    )


def _beta_moment(order: int) -> sympy.Expr:
    """E[X^order] for X ~ Beta(x, y), as a ratio of Beta functions."""
    return sympy.gammasimp((sympy.beta(x + order, y) / sympy.beta(x, y)).rewrite(sympy.gamma))


def _first_draw_is_larger(s1: int, f1: int, s2: int, f2: int) -> sympy.Expr:
    first, second = (sympy.Poly(x**s * (1 - x) ** f, x) for s, f in ((s1, f1), (s2, f2)))
    below = second.integrate()
    return (first * below).integrate()(1) / (first.integrate()(1) * below(1))


@claim(
    "thompson-never-sticks",
    POSTER,
    "\"The advantage is the policy will not get 'stuck' with an inferior arm like a greedy method "
    'could, and given an infinite horizon will eventually find the best arm." (Thompson '
    "Sampling)",
    "With probability 1, a best arm is pulled infinitely often, and the chance that the next "
    "pull is of an inferior arm tends to 0.",
)
def thompson_never_sticks(rigour: Rigour) -> Finding:
    mean = _beta_moment(1)
    variance = _beta_moment(2) - mean**2
    return proved_if(
        "It holds for any number of arms and any fixed means. It sets no time: slump-ends "
        "shows how long a mistake can last.",
        derived={
            f"Beta(x, y) has mean {mean}, and variance below 1/(x + y)": (
                sign(1 / (x + y) - variance) == 1
            )
        },
        spot_checked={
            (
                "the policy's chance of an arm is that of its draw being the larger, for two "
                "arms and counts up to 2"
            ): all(
                cases.first_chance("thompson", *state) == _first_draw_is_larger(*state)
                for state in cases.small_states(2)
            )
        },
        written={
            "Thompson never sticks": (
                "a neglected best arm would keep a chance bounded away from 0, and a "
                "well-sampled one beats every inferior arm"
            )
        },
        cited=[theorems.STRONG_LAW, theorems.BOREL_CANTELLI],
    )
