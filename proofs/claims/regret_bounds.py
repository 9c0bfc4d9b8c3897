"""The bounds on regret that the report quotes."""

import math

import numpy as np
import sympy
from flint import arb

from banditproof.analysis.policy_text import read_policy
from banditproof.model.numbers.systems import Rationals
from banditproof.montecarlo.simulate import simulate
from banditproof.proofs import cases, formulas, theorems
from banditproof.proofs.bounds import grid_worlds
from banditproof.proofs.evaluation import Instance
from banditproof.proofs.formulas import T
from banditproof.proofs.verdicts import (
    REPORT,
    Finding,
    Rigour,
    cited,
    claim,
    proved_if,
    refuted,
    refuted_by,
    undecided,
)

_WORLD = cases.means("0.8,0.6")


def _lai_robbins_constant(instance: Instance) -> tuple[float, float]:
    return instance.enclose(formulas.LAI_ROBBINS / sympy.log(T), 3)


@claim(
    "lai-robbins",
    REPORT,
    '"Previously, Lai and Robbins [LR85] gave lower bounds on regret for all bandit algorithms:" '
    "E[R(T)] >= [the sum over worse arms of Delta_i / D(mu_i || mu*) + o(1)] ln T (section 1)",
    'We take the word "all" literally, and chose the policy and the instance.',
)
def lai_robbins(rigour: Rigour) -> Finding:
    stubborn, instance = "egreedy(0, unpulled=zero, ties=first)", Instance(_WORLD)
    constant = _lai_robbins_constant(instance)[0]
    stays = all(cases.first_chance(stubborn, s, f, 0, 0) == 1 for s in range(6) for f in range(6))
    proof = proved_if(
        f'The word "all" is too strong: the theorem is for consistent policies. {stubborn} never '
        f"leaves the first arm, so on {_WORLD} its regret is 0 at every horizon, while the "
        f"constant is {constant:.4f}.",
        derived={"the constant is positive, in ball arithmetic": constant > 0},
        spot_checked={
            "the policy keeps the first arm, for counts up to 5": stays,
            "its exact regret at horizon 60 is 0": (
                cases.curve(stubborn, _WORLD, 60, rigour, Rationals()).values[-1] == 0
            ),
        },
        written={"Below the Lai-Robbins bound": "it keeps the first arm for all counts"},
    )
    thompson = cases.curve("thompson", _WORLD, 500, rigour).values[-1]
    repair = cited(
        theorems.LAI_ROBBINS,
        f"It says nothing of a finite horizon: on {_WORLD} at 500, its leading term is "
        f"{instance.value(formulas.LAI_ROBBINS, 500):.2f} and Thompson's exact regret is "
        f"{thompson:.2f}.",
    )
    return refuted_by(
        proof,
        f"bounds '{stubborn}' --means 0.8,0.6 --horizon 60",
        (
            "The bound holds in the limit, for policies whose regret is o(T^a) for all a > 0 "
            "on every instance.",
            repair,
        ),
    )


@claim(
    "ucb1-bound",
    REPORT,
    '"Upper bound on expected regret for UCB1 from [ACF02]:" E[R(T)] <= 8 [the sum over worse '
    "arms of ln T / Delta_i] + (1 + pi^2/3) (the sum of Delta_j) (section 1)",
)
def ucb1_bound(rigour: Rigour) -> Finding:
    steps, horizon = rigour.either(5, 10), rigour.either(400, 800)
    worlds = [(world, horizon) for world in grid_worlds(steps)] + [(cases.means("0.9,0.5,0.1"), 40)]
    ratios, informative = [], 0
    for world, last in worlds:
        found, instance = cases.curve("ucb1", world, last, rigour), Instance(world)
        pulls, (low, high) = found.pulls[1:], (side[1:] for side in cases.ends(found))
        bound = instance.along(formulas.UCB1, pulls)
        for t in pulls[low > bound].tolist():
            if low[t - 1] > (most := instance.enclose(formulas.UCB1, t)[1]):
                evidence = (
                    f"On {world} at horizon {t}, regret is {low[t - 1]:.6g} and the bound "
                    f"{most:.6g}."
                )
                return refuted(evidence, f"bounds ucb1 --means {cases.typed(world)} --horizon {t}")
        ratios.append((bound / high).min())
        informative += bool((bound < pulls * world.largest_gap).any())
    return cited(
        theorems.UCB1,
        f"Where we computed it, the bound was at least {np.floor(10 * min(ratios)) / 10:.1f} times "
        f"the regret, and said more than the trivial bound on {informative} of the {len(worlds)} "
        "instances.",
        [
            f"it held exactly for two means in steps of 1/{steps} at every horizon up to "
            f"{horizon}, and on {worlds[-1][0]} up to {worlds[-1][1]}"
        ],
    )


def _slope(rigour: Rigour) -> tuple[float, float]:
    """UCB1's regret for each unit of ln T, from 10^4 to 10^5, with its standard error."""
    job = ([read_policy("ucb1")], _WORLD, [10**4, 10**5], rigour.either(4096, 65536))
    samples = simulate(*job, threads=rigour.threads, keep_runs=True).samples
    assert samples is not None
    slopes = np.diff(samples[0], axis=0)[0] / math.log(10)
    return slopes.mean(), slopes.std(ddof=1) / len(slopes) ** 0.5


@claim(
    "ucb1-matches-lower-bound",
    REPORT,
    '"Some popular algorithms for this setting that match the lower bound are UCB1 and Thompson '
    'Sampling." (section 1)',
    "This is the half on UCB1. To match is to reach the printed bound with its constant; the "
    "repair takes it to mean the order alone. We chose the instance.",
)
def ucb1_matches_lower_bound(rigour: Rigour) -> Finding:
    world, start = cases.means("1,0"), 100
    log_start, pulls = arb(start).log(), 4  # the most pulls of the worse arm that are below ln 100
    few = log_start + arb(1) / start
    regret = cases.curve("ucb1", world, start, rigour, Rationals()).values[-1]
    slope, error = _slope(rigour)
    measured = (
        f"On {_WORLD}, its simulated regret grows by {slope:.2f} (standard error {error:.2f}) for "
        "each unit of ln T from 10^4 to 10^5, where the constant is "
        f"{_lai_robbins_constant(Instance(_WORLD))[0]:.2f}."
    )
    proof = proved_if(
        f"It matches the order, not the constant. On {world} the constant is 0, yet the regret is "
        f"at least ln T for all T >= {start}. {measured}",
        derived={
            "the constant is below 1": _lai_robbins_constant(Instance(world))[1] < 1,
            f"the exact regret at horizon {start} is above ln {start}": arb(regret) > log_start,
            f"the bounds on the two indices are in order at t = {start}, in ball arithmetic": (
                (2 * log_start / few).sqrt() > 1 + (2 * log_start / (start - few)).sqrt()
            ),
        },
        spot_checked={
            f"the policy picks the worse arm at t = {start} if it has had {pulls} pulls": (
                cases.first_chance("ucb1", start - pulls, 0, 0, pulls) == 0
            )
        },
        written={"UCB1 on (1, 0)": "the induction from there to every later horizon"},
    )
    return refuted_by(
        proof,
        "bounds ucb1 --means 1,0 --horizon 100,1000",
        ("UCB1's regret has the same order, ln T, as ucb1-bound states.", ucb1_bound(rigour)),
    )


@claim(
    "thompson-bound",
    REPORT,
    '"Upper bound on expected regret of Thompson Sampling from [KKM12]:" E[R(T)] <= (1 + eps) '
    "[the sum over worse arms of Delta_i (ln T + ln ln T) / D(mu_i || mu*)] + C(eps, mu_1, ..., "
    'mu_n), "where eps and C are problem dependent constants" (section 1)',
    "For the spot check we take eps = 0.1, and horizons from 3, where ln ln T is positive.",
)
def thompson_bound(rigour: Rigour) -> Finding:
    """Some C always fits finitely many horizons, so fit it on the first half and test it on the
    rest."""
    horizon, lines, lasting = rigour.either(400, 1000), [], True
    for means in ("0.3,0.1", "0.7,0.2", "0.8,0.6", "0.99,0.79", "0.99,0.89"):
        instance = Instance(cases.means(means))
        found = cases.curve("thompson", instance.world, horizon, rigour)
        pulls, regrets = found.pulls[3:], found.ceiling()[3:]
        constant = instance.least_constant(formulas.THOMPSON, pulls, regrets)
        if constant is None:
            return undecided(f"No least constant fits on means {means}.")
        tightest = pulls[(instance.along(formulas.THOMPSON, pulls, constant) - regrets).argmin()]
        lasting &= tightest <= horizon // 2
        lines.append(f"means {means}: C = {constant:.4f}, set by T = {tightest}")
    opening = f"The least C that fits every horizon from 3 to {horizon}, exactly"
    if lasting:
        return cited(
            theorems.THOMPSON,
            "\n".join([f"{opening}:", *lines]),
            [
                "on each of these, the C that fits the first half of the horizons also fits "
                "the second"
            ],
        )
    return undecided("\n".join([f"{opening}, was still rising in the second half:", *lines]))
