"""The poster's experiments. Unless it is tuned, decaying exploration is `edecay(c=3.5)`, which is
about the best at horizon 1000."""

import numpy as np

from banditanalysis.policy_text import read_policy
from banditmodel.world import BetaPrior, World
from montecarlo.endings import simulated_endings
from montecarlo.simulate import simulate
from proofs import cases
from proofs.claims.poster import UNIFORM_PRIORS
from proofs.contests import SURE, by_simulation, exactly, judge
from proofs.verdicts import POSTER, Effort, Finding, claim, supported, undecided

_TWO, _FIVE = BetaPrior(UNIFORM_PRIORS), BetaPrior(UNIFORM_PRIORS[:1] * 5)
_HORIZON, _EARLY = 450, 10
_KG = ("kg", "kg(remaining=including)")  # both readings of the poster's H - t
_DECAY = "edecay(c=3.5)"
_DECAYING = [f"edecay(c={c})" for c in (0.5, 1, 2, 3.5, 6, 10, 16, 25)]
_CONSTANT = [f"edecay(c={c}, power=0)" for c in (0, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16)]


def _best(policies: list[str], world: World, horizon: int, effort: Effort) -> str:
    runs = effort.either(20_000, 200_000)
    found = simulate(
        [read_policy(text) for text in policies], world, [horizon], runs, threads=effort.threads
    )
    return policies[int(np.argmin([moments.mean[0] for moments in found.regrets]))]


@claim(
    "kg-starts-well", POSTER, "The knowledge gradient starts well: ahead of the other heuristics."
)
def kg_starts_well(effort: Effort) -> Finding:
    return judge(
        exactly(kg, other, _TWO, _HORIZON, effort, _EARLY)
        for kg in _KG
        for other in ("thompson", _DECAY)
    )


@claim(
    "kg-falls-behind",
    POSTER,
    "By horizon 450 the knowledge gradient has fallen behind the other methods.",
)
def kg_falls_behind(effort: Effort) -> Finding:
    return judge(
        exactly(other, kg, _TWO, _HORIZON, effort)
        for kg in _KG
        for other in ("optimal", "thompson", _DECAY)
    )


@claim(
    "kg-weak-at-high-means",
    POSTER,
    "The knowledge gradient does well when wins are few, and badly when they are many.",
)
def kg_weak_at_high_means(effort: Effort) -> Finding:
    low, high = cases.means("0.2,0.1"), cases.means("0.9,0.8")
    contests = [exactly(kg, "thompson", low, _HORIZON, effort) for kg in _KG]
    contests += [exactly("thompson", kg, high, _HORIZON, effort) for kg in _KG]
    return judge(contests, "We take well and badly as against Thompson sampling, at the same gap.")


@claim(
    "decay-beats-constant", POSTER, "Exploring at a falling rate is better than at a constant one."
)
def decay_beats_constant(effort: Effort) -> Finding:
    pairs = [
        (_best(_DECAYING, w, 1000, effort), _best(_CONSTANT, w, 1000, effort), w)
        for w in (_TWO, _FIVE)
    ]
    return judge(
        [by_simulation(*pair, 1000, effort) for pair in pairs],
        "Each is the best of a grid of values.",
    )


@claim(
    "edecay-worst-early",
    POSTER,
    "Decaying exploration is the worst of the four methods at the start.",
)
def edecay_worst_early(effort: Effort) -> Finding:
    return judge(
        [
            exactly(other, _DECAY, _TWO, _HORIZON, effort, _EARLY)
            for other in ("optimal", "kg", "thompson")
        ],
        "The poster gives no rate, and this depends on it.",
        [exactly("thompson", "edecay", _TWO, _HORIZON, effort, _EARLY)],
    )


def _each_is_best_at_home(
    less: tuple[World, int], more: tuple[World, int], grid: list[str], effort: Effort
) -> Finding:
    """Tunes in both settings, and expects `more` to want the later value of the grid."""
    small, large = (_best(grid, *setting, effort) for setting in (less, more))
    if grid.index(small) >= grid.index(large):
        return undecided(f"Tuning gave {small} for the one and {large} for the other.")
    contests = [
        by_simulation(small, large, *less, effort, 100_000),
        by_simulation(large, small, *more, effort, 100_000),
    ]
    return judge(contests, "Each setting's best value on a grid, against the other's.")


@claim("more-arms-more-exploration", POSTER, "Five arms want more exploration than two.")
def more_arms_more_exploration(effort: Effort) -> Finding:
    return _each_is_best_at_home((_TWO, 1000), (_FIVE, 1000), _DECAYING, effort)


@claim(
    "best-epsilon-depends-on-horizon",
    POSTER,
    "The best rate of exploration depends on the horizon.",
)
def best_epsilon_depends_on_horizon(effort: Effort) -> Finding:
    return _each_is_best_at_home((_TWO, 100), (_TWO, 3000), _DECAYING, effort)


@claim("thompson-starts-slowly", POSTER, "Thompson sampling takes a while to find good choices.")
def thompson_starts_slowly(effort: Effort) -> Finding:
    return judge(
        exactly(other, "thompson", _TWO, _HORIZON, effort, _EARLY) for other in ("optimal", *_KG)
    )


@claim(
    "thompson-learns-five-arms",
    POSTER,
    "On (0.1, 0.3, 0.5, 0.7, 0.9), Thompson sampling tries every arm, and soon picks the "
    "best almost every time.",
)
def thompson_learns_five_arms(effort: Effort) -> Finding:
    world, runs = cases.means("0.1,0.3,0.5,0.7,0.9"), effort.either(10_000, 100_000)
    early, late = (
        np.add(
            *simulated_endings(read_policy("thompson"), world, horizon, runs, 0, effort.threads)[:2]
        )
        for horizon in (200, 400)
    )
    best, tried = (late - early)[-1] / 200, (late > 0).all(axis=0)  # the same runs, carried on
    learns = all(x.mean() - SURE * x.std() / runs**0.5 > 0.95 for x in (best, tried))
    return (supported if learns else undecided)(
        f"In {runs:,} runs, the best arm got {best.mean():.1%} of pulls 201 to 400, and "
        f"{tried.mean():.1%} of runs had tried every arm. We ask for 95% of each, at an error "
        "rate of 1e-5."
    )
