"""The report's experiments on Thompson sampling."""

import math

import numpy as np
import sympy

from banditproof.analysis.policy_text import read_policy
from banditproof.montecarlo.skipping import simulate_skipping
from banditproof.proofs import cases, formulas, theorems
from banditproof.proofs.cases import PERSISTENT, PLAIN
from banditproof.proofs.claims.slump import MAP_HORIZON, slump_map
from banditproof.proofs.contests import SURE, Contest, by_simulation, exactly, judge, support
from banditproof.proofs.evaluation import Instance
from banditproof.proofs.verdicts import REPORT, Finding, Rigour, cited, claim, undecided


@claim(
    "thompson-better",
    REPORT,
    '"For most problem instances, the persistence variant outperforms the regular version '
    'consistently (Tables 4 and 5)." (section 4, on Thompson sampling)',
    "Consistently means that it is worse at no horizon computed. Most means more than half of an "
    "even grid of pairs of means.",
)
def thompson_better(rigour: Rigour) -> Finding:
    horizon, contests = rigour.either(500, cases.REPORTED_HORIZON), []
    for means in cases.REPORTED_MODERATE:
        spans = cases.persistence_is_worse(PLAIN, cases.means(means), horizon, rigour)
        text = (
            f"means {means}: up to horizon {horizon}, it is worse {cases.spans_text(spans)} (exact)"
        )
        contests.append(Contest(-1 if spans else 1, text, cases.repeat(PLAIN, means, horizon)))
        at_the_end = exactly if rigour.thorough else by_simulation
        contests.append(
            at_the_end(PERSISTENT, PLAIN, cases.means(means), cases.REPORTED_HORIZON, rigour)
        )
    rows = slump_map(rigour)
    clear = sum(not row.worse for row in rows)
    text = (
        f"up to horizon {MAP_HORIZON}, it is never worse on {clear} of {len(rows)} grid instances "
        "(exact)"
    )
    command = f"compare {PLAIN} '{PERSISTENT}' --grid 51 --horizon {MAP_HORIZON}"
    return judge([*contests, Contest(1 if 2 * clear > len(rows) else -1, text, command)])


@claim(
    "thompson-matches-lower-bound",
    REPORT,
    '"Some popular algorithms for this setting that match the lower bound are UCB1 and Thompson '
    'Sampling." (section 1)',
    "This is the half on Thompson sampling. To match is to reach the bound's constant in the "
    "limit, which follows from thompson-bound as it holds for every eps > 0.",
)
def thompson_matches_lower_bound(rigour: Rigour) -> Finding:
    lines, near, runs = [], True, rigour.either(4000, 40_000)
    for means in ("0.8,0.6", "0.7,0.2"):
        world, pulls = cases.means(means), np.array([10**8, 10**12])
        samples = simulate_skipping(
            [read_policy(PLAIN)], world, pulls, runs, threads=rigour.threads, keep_runs=True
        ).samples
        assert samples is not None
        slopes = np.diff(samples[0], axis=0)[0] / math.log(10**4)
        constant = Instance(world).value(formulas.LAI_ROBBINS / sympy.log(formulas.T), 3)
        error = slopes.std(ddof=1) / runs**0.5
        near &= abs(slopes.mean() - constant) + SURE * error < 0.2 * constant
        lines.append(
            f"means {means}: slope {slopes.mean():.3f} (standard error {error:.3f}), constant "
            f"{constant:.3f}"
        )
    evidence = "\n".join(
        [f"The slope of regret in ln T from 10^8 to 10^12, in {runs:,} runs:", *lines]
    )
    step = (
        f"each slope is within 20% of the constant, by {SURE} standard errors (a nominal "
        "error rate "
        "of 1e-5, which does not allow for unseen runs)"
    )
    if not near:
        return undecided(f"Could not confirm that {step}. {evidence}")
    return cited(theorems.THOMPSON, evidence, [step])


@claim(
    "two-arms-generalise",
    REPORT,
    '"Our experiments are done for the two-armed case because usually analysis of the two-armed '
    'bandit problem can be generalised to the n-armed bandit." (section 3)',
    "The report's three findings should recur with three and five arms: persistence helps "
    "Thompson sampling at moderate means, slumps at high ones, and helps epsilon-greedy in the "
    "end. We chose the instances and horizons, and chose (0.99, 0.95, 0.94, 0.93, 0.92) because "
    "it slumps.",
)
def two_arms_generalise(rigour: Rigour) -> Finding:
    contests = []
    for moderate, high, horizon in (
        ("0.8,0.6,0.4", "0.99,0.89,0.85", 300),
        ("0.8,0.6,0.5,0.4,0.2", "0.99,0.95,0.94,0.93,0.92", 1000),
    ):
        contests += [
            by_simulation(PERSISTENT, PLAIN, cases.means(moderate), 1000, rigour, 5000),
            by_simulation(PLAIN, PERSISTENT, cases.means(high), horizon, rigour, 20_000),
            by_simulation(
                "persistent(egreedy)", "egreedy", cases.means(moderate), 10_000, rigour, 5000
            ),
        ]
    spread = cases.means("0.99,0.89,0.87,0.85,0.8")
    return support(
        contests,
        "The last case is another instance with high means, spread more widely.",
        [by_simulation(PLAIN, PERSISTENT, spread, 300, rigour, 20_000)],
    )
