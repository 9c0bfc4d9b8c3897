"""The report's bounds on the chance of a bad state and on the time spent in them."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache, partial
from math import comb
from typing import NamedTuple

import numpy as np
import sympy
from flint import arb, fmpq

from banditproof.analysis.bad_states import oriented, pulls_needed
from banditproof.analysis.policy_text import read_policy
from banditproof.exact.events import event_chances
from banditproof.model.good_states import is_bad, is_not_good
from banditproof.model.kinds import Value
from banditproof.model.numbers.systems import Floats
from banditproof.model.policy import Policy
from banditproof.model.values import show
from banditproof.model.world import FixedMeans
from banditproof.proofs import cases, formulas, repaired_bound, theorems
from banditproof.proofs.bounds import grid_worlds
from banditproof.proofs.evaluation import Instance
from banditproof.proofs.repaired_bound import is_geometric_sum
from banditproof.proofs.verdicts import (
    REPORT,
    Finding,
    Rigour,
    cited,
    claim,
    proved_if,
    refuted,
    supported,
    undecided,
)

_EPSILONS = (Fraction(1, 20), Fraction(1, 2), Fraction(1))
_NOT_GOOD, _BAD, _BEYOND_MIDDLE = range(3)


class Case(NamedTuple):
    policy: Policy
    instance: Instance
    chances: np.ndarray  # a row for each event, and a column for each count of decisions
    missing: float

    def __str__(self) -> str:
        return f"{self.policy} on {self.instance.world}"

    def command(self, decisions: int) -> str:
        return (
            f"bounds '{self.policy}' --means {cases.typed(self.instance.world)} --horizon "
            f"{decisions}"
        )


def _beyond_middle(world: FixedMeans, s1: Value, f1: Value, s2: Value, f2: Value) -> Value:
    """The event that the report bounds: M2 - mu_2 >= Delta / 2."""
    middle = Fraction(sum(world.means), 2)
    return (s2 + f2 > 0) & (s2 * middle.denominator >= (s2 + f2) * middle.numerator)


@cache
def _case(policy: Policy, world: FixedMeans, rate: Fraction, decisions: int) -> Case:
    tests = (is_not_good, is_bad, partial(_beyond_middle, world))
    limits = (decisions, pulls_needed(policy, world, decisions))
    found = event_chances(
        policy, world, limits, Floats(), [oriented(test, world) for test in tests]
    )
    return Case(policy, Instance(world, rate), *found)


def _grid(persistent: bool, rigour: Rigour) -> tuple[list[Case], str]:
    steps = rigour.either(4, 8)
    decisions = rigour.either(12, 20) if persistent else rigour.either(50, 80)
    form = "persistent(egreedy({}))" if persistent else "egreedy({})"
    found = [
        _case(read_policy(form.format(rate)), world, rate, decisions)
        for rate in _EPSILONS
        for world in grid_worlds(steps)
    ]
    rates = ", ".join(map(show, _EPSILONS))
    return found, f"means in steps of 1/{steps}, epsilon {rates}, and t up to {decisions}"


def _violations(
    grid: list[Case], bound: sympy.Expr, event: int, summed: bool = False
) -> Iterator[tuple[int, Case, float, float]]:
    """(t, the case, its exact value, the bound), with the least t first."""
    for t in range(1, grid[0].chances.shape[1]):
        for case in grid:
            actual = case.chances[event, 1 if summed else t : t + 1].sum()
            if actual > case.instance.along(bound, np.array([t]))[0]:
                most = case.instance.enclose(bound, t)[1]
                if actual * (1 - 1e-12) > most:
                    yield t, case, actual, most


def _counterexample(found: tuple[int, Case, float, float] | None, quantity: str = "chance") -> str:
    if not found:
        return "no violation"
    t, case, actual, bound = found
    return f"for {case} at t = {t} the exact {quantity} is {actual:.6g} and the bound {bound:.6g}"


def _repaired(persistent: bool, summed: bool, rigour: Rigour) -> tuple[str, Finding]:
    grid, described = _grid(persistent, rigour)
    if summed:
        bound, bounded = (
            formulas.BAD_TIME_REPAIRED,
            "expected time in bad states is at most 2 r / (1 - r)",
        )
    else:
        bound, bounded = formulas.BAD_CHANCE_REPAIRED, "chance of a bad state is at most 2 r^t"
    statement = (
        f"For eps > 0 and mu_1 > mu_2, with r = 1 - (eps/2)(1 - exp(-Delta^2/2)), the {bounded}, "
        "even if ties and unpulled arms count as bad."
    )
    found = next(_violations(grid, bound, _NOT_GOOD, summed), None)
    if found:
        return statement, refuted(_counterexample(found, "value"), found[1].command(found[0]))
    return statement, proved_if(
        "It is weaker than the bound that the report aims at, and is enough for its conclusion.",
        derived=repaired_bound.derived_steps(),
        spot_checked={f"it held exactly for {described}": not found},
        written=repaired_bound.WRITTEN,
        cited=[theorems.VILLE],
    )


def _flaws(grid: list[Case], bound: sympy.Expr) -> str:
    """What is wrong with the report's two steps towards `bound`."""
    step = next(_violations(grid, bound, _BEYOND_MIDDLE), None)
    flaws = (
        "The report's argument is invalid. Its bound on P(M2 - mu_2 >= Delta/2) treats a random "
        f"count of pulls as its mean (the search of that bound found: {_counterexample(step)})."
    )
    worst = max(grid, key=lambda case: (case.chances[_BAD] - case.chances[_BEYOND_MIDDLE]).max())
    t = int((worst.chances[_BAD] - worst.chances[_BEYOND_MIDDLE]).argmax())
    bad, beyond = worst.chances[[_BAD, _BEYOND_MIDDLE], t]
    if bad > beyond + worst.missing:
        flaws += (
            f" Its next step ignores the best arm's error: for {worst} at t = {t}, P(M1 < M2) is "
            f"{bad:.4f} but P(M2 - mu_2 >= Delta/2) is only {beyond:.4f}."
        )
    return flaws


def _chance(bound: sympy.Expr, persistent: bool, rigour: Rigour) -> Finding:
    grid, described = _grid(persistent, rigour)
    repair = _repaired(persistent, False, rigour)
    if found := next(_violations(grid, bound, _BAD), None):
        return refuted(f"It fails: {_counterexample(found)}.", found[1].command(found[0]), repair)
    times = np.arange(1, grid[0].chances.shape[1])
    nearest = max(
        ((case.chances[_BAD, 1:] + case.missing) / case.instance.along(bound, times)).max()
        for case in grid
    )
    evidence = (
        f"For {described}, the exact chance is at most {np.ceil(100 * nearest) / 100:.2f} of the "
        f"bound.\n{_flaws(grid, bound)}"
    )
    if wider := next(_violations(grid, bound, _NOT_GOOD), None):
        evidence += (
            "\nBeyond the claim, it would fail if ties and unpulled arms counted as bad: "
            f"{_counterexample(wider)}."
        )
    return supported(evidence, repair) if nearest < 1 else undecided(evidence)


def _time(bound: sympy.Expr, term: sympy.Expr, persistent: bool, rigour: Rigour) -> Finding:
    grid, described = _grid(persistent, rigour)
    found = next(_violations(grid, bound, _BAD, summed=True), None)
    if not found:
        return supported(f"It held exactly for {described}.")
    evidence = f"As printed it fails: {_counterexample(found, 'time')}."
    mended = sympy.exp(-formulas.EXPONENT) / (1 - sympy.exp(-formulas.EXPONENT))
    if is_geometric_sum(bound / -sympy.exp(-formulas.EXPONENT), formulas.BAD_CHANCE):
        still = next(_violations(grid, mended, _BAD, summed=True), None)
        evidence += (
            " That is a misprint: the denominator's exponent has lost a minus sign. With it "
            f"mended, a search of {described} found: {_counterexample(still, 'time')}."
        )
    if not is_geometric_sum(mended, term):
        evidence += (
            " The mended bound is still not the sum of the report's terms, since it drops "
            "1/(1 - mu_2) from their exponent; that slip only loosens it."
        )
    return refuted(evidence, found[1].command(found[0]), _repaired(persistent, True, rigour))


@claim(
    "hoeffding",
    REPORT,
    "For i.i.d. variables in [0, 1] with mean mu, of which the first k have mean M(k): P(M(k) - "
    "mu >= c) <= exp(-2 k c^2), where c >= 0 (section 4, Fact 1)",
)
def hoeffding(rigour: Rigour) -> Finding:
    most = rigour.either(30, 80)
    for p in (fmpq(n, 10) for n in range(1, 10)):
        for k in range(1, most + 1):
            tail = fmpq(0)
            for wins in (w for w in range(k, -1, -1) if w > p * k):
                tail += comb(k, wins) * p**wins * (1 - p) ** (k - wins)
                if not arb(tail) <= arb(-2 * k * (fmpq(wins, k) - p) ** 2).exp():
                    return undecided(
                        f"It could not be confirmed for {wins} wins of {k} at mean {p}."
                    )
    return cited(
        theorems.HOEFFDING,
        "It needs a fixed k, and the report applies it to a random count of pulls.",
        [f"it held in exact arithmetic for Bernoulli means in tenths, every c, and k up to {most}"],
    )


@claim(
    "bad-state-probability",
    REPORT,
    "P(M_1(t) < M_2(t)) <= exp(-eps t Delta^2 / 4). \"This is the probability of being in a 'bad' "
    'state in eps-greedy at time t." (section 4)',
    "M1 and M2 are the sample means of the better and the worse arm, so the event needs both to "
    "have been pulled. Time t is after t pulls. Unpulled arms go first, and ties are split "
    "evenly.",
)
def bad_state_probability(rigour: Rigour) -> Finding:
    return _chance(formulas.BAD_CHANCE, False, rigour)


@claim(
    "bad-state-probability-persistent",
    REPORT,
    'P(M_1(t) < M_2(t)) <= exp(-eps (t / (1 - mu_2)) Delta^2 / 4). "This is the probability of '
    "being in a 'bad' state in persistent eps-greedy at time t.\" (section 4)",
    "As for bad-state-probability, but time t is the end of the t-th decision.",
)
def bad_state_probability_persistent(rigour: Rigour) -> Finding:
    return _chance(formulas.BAD_CHANCE_PERSISTENT, True, rigour)


@claim(
    "bad-state-sum",
    REPORT,
    '"Let the expected number of times this event happens till time T be k_2(T)." Then k_2(T) <= '
    "exp(-eps Delta^2 / 4) / (1 - exp(eps Delta^2 / 4)) (section 4, for the regular version)",
    "The event is that of bad-state-probability. We judge the last bound of the printed chain.",
)
def bad_state_sum(rigour: Rigour) -> Finding:
    return _time(formulas.BAD_TIME, formulas.BAD_CHANCE, False, rigour)


@claim(
    "bad-state-sum-persistent",
    REPORT,
    '"Let the expected number of times this event happens till time T be k_2(T)." Then k_2(T) <= '
    "exp(-eps Delta^2 / 4) / (1 - exp(eps Delta^2 / 4)) (section 4, for the persistence "
    "version)",
    "The event is that of bad-state-probability-persistent, and T counts decisions. We judge the "
    "last bound of the printed chain.",
)
def bad_state_sum_persistent(rigour: Rigour) -> Finding:
    return _time(formulas.BAD_TIME_PERSISTENT, formulas.BAD_CHANCE_PERSISTENT, True, rigour)
