"""The report's conjecture: persistent Thompson sampling wins in the end."""

from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import sympy

from banditproof.exact.sure_arm.enclosure import Enclosure
from banditproof.exact.sure_arm.variants import Variant, enclose
from banditproof.proofs import cases, theorems
from banditproof.proofs.algebra import same
from banditproof.proofs.contests import by_simulation, judge
from banditproof.proofs.verdicts import (
    OURS,
    REPORT,
    Finding,
    Rigour,
    claim,
    proved_if,
    refuted_by,
    undecided,
)

PLAIN, PERSISTENT = "thompson", "persistent(thompson)"
COUNTEREXAMPLE = "0.9"
CROSSING = ("0.7851", "0.7852")
_TOLERANCE = "0.00001"
_HORIZON = 200  # by then the chain itself shows persistence above the plain limit


def limits(q: str, tolerance: str) -> tuple[Enclosure, Enclosure]:
    """The plain limit on (1, q), and the persistent one."""
    given = Fraction(q), Fraction(tolerance)
    return enclose(Variant.PLAIN, *given), enclose(Variant.PERSISTENT, *given)


def _ends(found: Enclosure) -> str:
    low, high = found.low * 10**6 // 1, -(-found.high * 10**6 // 1)
    return f"[{low / 10**6:.6f}, {high / 10**6:.6f}]"


def _both(q: str, plain: Enclosure, persistent: Enclosure) -> str:
    return (
        f"On (1, {q}) the plain limit is in {_ends(plain)} and the persistent one in "
        f"{_ends(persistent)}."
    )


def _proof(evidence: str, computed: dict[str, bool], written: str) -> Finding:
    """Adds the steps that every use of the enclosures rests on."""
    a, s, f = sympy.symbols("a s f", positive=True)
    wrong = sympy.rf(s + 1, a + 1) / sympy.rf(s + f + 2, a + 1)
    hazard = wrong * (s + f + a + 2) / f
    step = sympy.gammasimp(((hazard - hazard.subs(a, a + 1)) / wrong).rewrite(sympy.gamma))
    is_the_rule = all(
        1 - cases.first_chance(PLAIN, right, 0, wins, losses)
        == wrong.subs({a: right, s: wins, f: losses})
        for right, wins, losses in product(range(4), repeat=3)
    )
    found = proved_if(
        evidence,
        derived={"the chances w of a wrong pull telescope to h": same(step, 1), **computed},
        spot_checked={"w is the rule's own chance, for counts up to 3": is_the_rule},
        cited=[theorems.VILLE],
    )
    if found.verdict != "proved":
        return found
    argument = f"{written}, and the bounds on the tails and on rounding (docs/sure-arm.md)"
    return replace(found, grounds=found.grounds._replace(written=(argument,)))


def _below_one(rigour: Rigour) -> Finding:
    contests = [
        by_simulation(PERSISTENT, PLAIN, cases.means(means), 10_000, rigour, runs)
        for means, runs in (("0.8,0.6", 5000), ("0.99,0.79", 100_000))
    ]
    opening = "No finite horizon can settle it, and we have no proof. Simulated evidence follows."
    return undecided(judge(contests, opening).evidence)


@claim(
    "thompson-eventually-better",
    REPORT,
    '"We hypothesize that, for any bandit instance (mu_1, mu_2), there exists, a time that is a '
    "function of mu_1 and mu_2, beyond which the persistence outperforms the regular version even "
    'for the harder instances." (section 4, on Thompson sampling)',
    "The priors are uniform, and to outperform is to have less expected regret. We chose the "
    "instance. Its best mean is 1, as in the report's own (1, 0) bandit; the repair excludes that.",
)
def thompson_eventually_better(rigour: Rigour) -> Finding:
    plain, persistent = limits(COUNTEREXAMPLE, _TOLERANCE)
    world = cases.means(f"1,{COUNTEREXAMPLE}")
    reached, _ = cases.ends(cases.curve(PERSISTENT, world, _HORIZON, rigour))
    above = np.array([Fraction(regret) > plain.high for regret in reached.tolist()])
    proof = _proof(
        f"{_both(COUNTEREXAMPLE, plain, persistent)} Regret never falls, so the plain regret stays "
        "below its limit, while the persistent one rises to its own. It passes the plain limit by "
        f"horizon {above.argmax()}, and is worse at every horizon from there on.",
        {
            "the persistent limit is above the plain one": persistent.low > plain.high,
            "the exact chain's persistent regret passes the plain limit": bool(above.any()),
        },
        "that each regret rises to its limit",
    )
    if proof.verdict != "proved":
        return proof
    repair = "Where the best mean is below 1, persistent Thompson is better beyond some horizon."
    return refuted_by(
        proof,
        f"limit {PLAIN} '{PERSISTENT}' --means 1,{COUNTEREXAMPLE} --tolerance {_TOLERANCE}",
        (repair, _below_one(rigour)),
    )


@claim(
    "thompson-winner-changes",
    OURS,
    f"On the means (1, q), persistent Thompson wins in the end at q = {CROSSING[0]} and loses at "
    f"q = {CROSSING[1]}. At some q between them the two limits are equal.",
)
def thompson_winner_changes(rigour: Rigour) -> Finding:
    before, after = (limits(q, _TOLERANCE) for q in CROSSING)
    return _proof(
        f"{_both(CROSSING[0], *before)} {_both(CROSSING[1], *after)} It is not shown that the "
        "winner changes only once.",
        {
            f"the persistent limit is the lower at {CROSSING[0]}": before[1].high < before[0].low,
            f"the plain limit is the lower at {CROSSING[1]}": after[0].high < after[1].low,
        },
        "that both limits are continuous in q",
    )
