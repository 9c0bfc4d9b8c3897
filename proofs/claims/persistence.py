"""Whether persistence helps."""

import math
from fractions import Fraction
from itertools import product

import sympy

from banditproof.proofs import cases, formulas, repaired_bound, theorems
from banditproof.proofs.algebra import INTERIOR, same, sign
from banditproof.proofs.claims.rates import derived_rate, exploring_check, mean_run
from banditproof.proofs.contests import Contest, at_horizons, exactly, support
from banditproof.proofs.evaluation import Instance
from banditproof.proofs.formulas import T, delta, mu1, mu2
from banditproof.proofs.verdicts import (
    REPORT,
    Finding,
    Rigour,
    claim,
    proved_if,
    supported,
    undecided,
)

_WORLD = cases.means("0.8,0.6")
_ARGMAX = "egreedy(unpulled=zero, ties=first)"
_ALGORITHMS = ("uniform", "greedy", "egreedy", "edecay", "thompson", "ucb1", "klucb", "kg")


@claim(
    "persistence-helps",
    REPORT,
    '"So, with persistence we expect the better arms to be picked more often and hence incur '
    'lesser regret as compared to the regular variant of most bandit algorithms." (section 2)',
    "We chose eight algorithms and two horizons. One is helped if its regret falls on more than "
    "half of the six instances in the report's tables, and most means more than half. With two "
    "arms, less regret is the same as more pulls of the better arm.",
)
def persistence_helps(rigour: Rigour) -> Finding:
    helped, lines = dict.fromkeys((50, 100), 0), []
    for policy, horizon in product(_ALGORITHMS, helped):
        persistent = f"persistent({policy})"
        signs = {
            means: exactly(persistent, policy, cases.means(means), horizon, rigour).sign
            for means in cases.REPORTED
        }
        wins = sum(found > 0 for found in signs.values())
        higher = "; ".join(means for means, found in signs.items() if found < 0) or "none"
        helped[horizon] += 2 * wins > len(signs)
        lines.append(
            f"{policy} at {horizon}: lower on {wins} of {len(signs)}, and higher on {higher}"
        )
    tally = " and ".join(f"{count} at horizon {horizon}" for horizon, count in helped.items())
    opening = (
        f"By exact regret, of {len(_ALGORITHMS)} algorithms persistence helps {tally}. The report "
        "itself gives an exception: see thompson-slump."
    )
    verdict = supported if 2 * min(helped.values()) > len(_ALGORITHMS) else undecided
    return verdict("\n".join([opening, *lines]))


@claim(
    "egreedy-eventually-better",
    REPORT,
    '"Therefore, beyond a certain horizon, persistent eps-greedy is going to be better than '
    'regular eps-greedy." (section 4)',
    "There are two arms with unequal means, as in the report's analysis, and eps > 0.",
)
def egreedy_eventually_better(rigour: Rigour) -> Finding:
    plain, persistent = derived_rate(False), derived_rate(True)
    odds = sympy.Symbol("odds", positive=True)
    wrong, longest_mistake = odds / (1 + odds), delta * mean_run(mu2)
    length = wrong * mean_run(mu2) + (1 - wrong) * mean_run(mu1)
    excess = wrong * longest_mistake - persistent * length
    bound = persistent * (T + mean_run(mu1)) + longest_mistake * (1 + formulas.BAD_TIME_REPAIRED)
    steps = repaired_bound.derived_steps() | {
        (
            "whatever its chance of the worse arm, a decision's mean regret exceeds rate 2 times "
            "its mean length by less than Delta / (1 - mu_2)"
        ): (sign(longest_mistake - excess, INTERIOR) == 1),
        "the argument's terms add up to the bound that `bounds` calls egreedy-regret": same(
            bound, formulas.EGREEDY_REGRET_PERSISTENT
        ),
        "rate 2 is below rate 1 for all 0 < mu_2 < mu_1 < 1 and 0 < eps < 1": (
            sign(plain - persistent, INTERIOR) == 1
        ),
    }
    if not all(steps.values()):
        return proved_if("", derived=steps)
    beyond = Instance(_WORLD, Fraction(1, 20)).enclose(bound.subs(T, 0) / (plain - persistent))[1]
    spans = cases.persistence_is_worse("egreedy", _WORLD, 1000, rigour)
    return proved_if(
        "The report's argument for its bound on bad states is invalid, so we use our own. On "
        f"{_WORLD} with epsilon 0.05, it guarantees the claim beyond horizon "
        f"{math.ceil(beyond):,}; in exact values up to 1000, with ties split evenly, persistence "
        f"is worse only {cases.spans_text(spans)}.",
        derived=steps,
        spot_checked=exploring_check(),
        written=repaired_bound.WRITTEN
        | {
            "Persistence wins in the end": (
                "plain regret is at least rate 1 times T, and persistent regret at most rate 2 "
                "times T plus a constant, edges included"
            )
        },
        cited=[theorems.VILLE],
    )


@claim(
    "egreedy-always-better",
    REPORT,
    '"We see that for eps-greedy, for all problem instances and all horizons we run experiments '
    'at, the persistence variant outperforms the regular one." (section 4)',
    "The instances and horizons are those of tables 1 to 3. The report does not say how it "
    "treats ties and unpulled arms. We take a plain argmax: an unpulled arm counts as 0, and "
    "ties go to the first arm, which in the tables is the best.",
)
def egreedy_always_better(rigour: Rigour) -> Finding:
    horizon, persistent = rigour.either(450, cases.REPORTED_HORIZON), f"persistent({_ARGMAX})"
    contests = []
    for means in cases.REPORTED_EGREEDY:
        world = cases.means(means)
        contests.append(_never_worse(_ARGMAX, means, horizon, rigour))
        contests.append(exactly(persistent, _ARGMAX, world, 100, rigour))
        later = [1000, cases.REPORTED_HORIZON]
        if rigour.thorough:
            contests += [exactly(persistent, _ARGMAX, world, each, rigour) for each in later]
        else:
            contests += at_horizons(persistent, _ARGMAX, world, later, rigour, 40_000)
    others = [_never_worse("egreedy", "0.8,0.6", 1000, rigour)]
    for policy, means in (
        ("egreedy(unpulled=zero)", "0.8,0.6"),
        ("egreedy(ties=first)", "0.8,0.6"),
        ("egreedy(ties=first)", "0.6,0.8"),
        (_ARGMAX, "0.6,0.8"),
    ):
        others.append(_never_worse(policy, means, horizon, rigour))
    return support(
        contests,
        "It depends on the conventions. The cases beyond the claim use others, starting with our "
        "defaults: ties split evenly, and unpulled arms first.",
        others,
    )


def _never_worse(policy: str, means: str, horizon: int, rigour: Rigour) -> Contest:
    world = cases.means(means)
    spans = cases.persistence_is_worse(policy, world, horizon, rigour)
    text = (
        f"{world}, up to horizon {horizon}: persistence makes {policy} worse "
        f"{cases.spans_text(spans)} (exact)"
    )
    return Contest(-1 if spans else 1, text, cases.repeat(policy, means, horizon))
