"""The bounds on regret that the report quotes."""

import math

import numpy as np
import sympy
from flint import arb

from banditanalysis.policy_text import read_policy
from banditmodel.numbers.systems import Rationals
from montecarlo.simulate import simulate
from proofs import cases, formulas
from proofs.bounds import grid_worlds
from proofs.evaluation import Instance
from proofs.formulas import T
from proofs.verdicts import REPORT, Effort, Finding, claim, refuted, supported, undecided

_WORLD = cases.means("0.8,0.6")


def _lai_robbins_constant(instance: Instance) -> tuple[float, float]:
    return instance.enclose(formulas.LAI_ROBBINS / sympy.log(T), 3)


@claim(
    "lai-robbins",
    REPORT,
    "Every policy's regret is at least (the sum of Delta / KL over the worse arms + o(1)) ln T.",
)
def lai_robbins(effort: Effort) -> Finding:
    stubborn, instance = "egreedy(0, unpulled=zero, ties=first)", Instance(_WORLD)
    constant = _lai_robbins_constant(instance)[0]
    stays = all(cases.first_chance(stubborn, s, f, 0, 0) == 1 for s in range(6) for f in range(6))
    if not (
        stays
        and constant > 0
        and cases.curve(stubborn, _WORLD, 60, effort, Rationals()).values[-1] == 0
    ):
        return undecided("No policy was found below the bound.")
    thompson = cases.curve("thompson", _WORLD, 500, effort).values[-1]
    repair = undecided(
        "This is Lai and Robbins' theorem; no finite computation decides it. It says nothing of a "
        f"finite horizon: on {_WORLD} at 500, its leading term is "
        f"{instance.value(formulas.LAI_ROBBINS, 500):.2f} and Thompson's exact regret is "
        f"{thompson:.2f}."
    )
    return refuted(
        f"It holds only for consistent policies. {stubborn} never leaves the first arm, whose "
        f"sample mean cannot fall below the other's index of 0. On {_WORLD} its regret is 0 at "
        f"every horizon (machine-checked to 60), while the constant is {constant:.4f}.",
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
    "UCB1's regret is at most 8 ln T times the sum of 1/Delta, plus (1 + pi^2/3) times the "
    "sum of Delta.",
)
def ucb1_bound(effort: Effort) -> Finding:
    steps, horizon = effort.either(5, 10), effort.either(400, 800)
    worlds = [(world, horizon) for world in grid_worlds(steps)] + [(cases.means("0.9,0.5,0.1"), 40)]
    ratios, informative = [], 0
    for world, last in worlds:
        found, instance = cases.curve("ucb1", world, last, effort), Instance(world)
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
    return supported(
        f"It held exactly for two means in steps of 1/{steps} at every horizon up to {horizon}, "
        f"and on {worlds[-1][0]} up to 40. It was at least {min(ratios):.1f} times the regret, "
        f"and said more than the trivial bound on only {informative} of the {len(worlds)} "
        "instances."
    )


def _slope(effort: Effort) -> tuple[float, float]:
    """UCB1's regret for each unit of ln T, from 10^4 to 10^5, with its standard error."""
    job = ([read_policy("ucb1")], _WORLD, [10**4, 10**5], effort.either(4096, 65536))
    samples = simulate(*job, threads=effort.threads, keep_runs=True).samples
    assert samples is not None
    slopes = np.diff(samples[0], axis=0)[0] / math.log(10)
    return slopes.mean(), slopes.std(ddof=1) / len(slopes) ** 0.5


@claim("ucb1-matches-lower-bound", REPORT, "UCB1 matches the Lai-Robbins bound.")
def ucb1_matches_lower_bound(effort: Effort) -> Finding:
    world, start = cases.means("1,0"), 100
    log_start, pulls = arb(start).log(), 4  # the most pulls of the worse arm that are below ln 100
    few = log_start + arb(1) / start
    behind = (
        _lai_robbins_constant(Instance(world))[1] < 1
        and arb(cases.curve("ucb1", world, start, effort, Rationals()).values[-1]) > log_start
        and (2 * log_start / few).sqrt() > 1 + (2 * log_start / (start - few)).sqrt()
        and cases.first_chance("ucb1", start - pulls, 0, 0, pulls) == 0
    )
    slope, error = _slope(effort)
    measured = (
        f"On {_WORLD}, its simulated regret grows by {slope:.2f} (standard error {error:.2f}) for "
        "each unit of ln T from 10^4 to 10^5, where the constant is "
        f"{_lai_robbins_constant(Instance(_WORLD))[0]:.2f}."
    )
    if not behind:
        return undecided(measured)
    order = ucb1_bound(effort)
    return refuted(
        f"It matches the order, not the constant. On {world} the constant is 0, yet the "
        "regret is at least "
        f'ln T for all T >= {start}: see "UCB1 on (1, 0)" in docs/proofs.md, whose base case and '
        f"inequality were machine-checked. {measured}",
        "bounds ucb1 --means 1,0 --horizon 100,1000",
        ("UCB1's regret has the same order, ln T, as ucb1-bound states.", order),
    )


@claim(
    "thompson-bound",
    REPORT,
    "For some C, Thompson's regret is at most C + (1 + eps) (ln T + ln ln T) times the sum "
    "of Delta / KL. We take eps = 0.1.",
)
def thompson_bound(effort: Effort) -> Finding:
    """Some C always fits finitely many horizons, so fit it on the first half and test it on the
    rest."""
    horizon, lines, lasting = effort.either(400, 1000), [], True
    for means in ("0.3,0.1", "0.7,0.2", "0.8,0.6", "0.99,0.79", "0.99,0.89"):
        instance = Instance(cases.means(means))
        found = cases.curve("thompson", instance.world, horizon, effort)
        pulls, regrets = found.pulls[3:], found.ceiling()[3:]
        constant = instance.least_constant(formulas.THOMPSON, pulls, regrets)
        if constant is None:
            return undecided(f"No least constant fits on means {means}.")
        tightest = pulls[(instance.along(formulas.THOMPSON, pulls, constant) - regrets).argmin()]
        lasting &= tightest <= horizon // 2
        lines.append(f"means {means}: C = {constant:.4f}, set by T = {tightest}")
    opening = f"The least C that fits every horizon from 3 to {horizon}, exactly"
    if lasting:
        return supported(
            "\n".join([f"{opening}, is set in the first half and still fits the second:", *lines])
        )
    return undecided("\n".join([f"{opening}, was still rising in the second half:", *lines]))
