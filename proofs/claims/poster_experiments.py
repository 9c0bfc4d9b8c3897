"""The poster's experiments. Unless it is tuned, decaying exploration is `edecay(c=3.5)`, which is
about the best of its form at horizon 1000."""

from dataclasses import replace

import numpy as np

from banditproof.analysis.policy_text import read_policy
from banditproof.model.world import BetaPrior, World
from banditproof.montecarlo.endings import simulated_endings
from banditproof.montecarlo.intervals import Interval, Sample
from banditproof.montecarlo.simulate import simulate
from banditproof.montecarlo.statistics import Moments
from banditproof.proofs import cases
from banditproof.proofs.claims.poster import UNIFORM_PRIORS
from banditproof.proofs.contests import MISS, by_simulation, exactly, judge
from banditproof.proofs.verdicts import POSTER, Finding, Rigour, claim, supported, undecided

_TWO, _FIVE = BetaPrior(UNIFORM_PRIORS), BetaPrior(UNIFORM_PRIORS[:1] * 5)
_HORIZON, _EARLY = 450, 10
_KG = ("kg", "kg(remaining=including)")  # both readings of the poster's H - t
_DECAY = "edecay(c=3.5)"
_DECAYING = [f"edecay(c={c})" for c in (0.5, 1, 2, 3.5, 6, 10, 16, 25)]
_SCHEDULES = [
    *_DECAYING,
    *(f"edecay(c={c}, power=2)" for c in (10, 30, 100, 300)),
    *(f"edecay(c={c}, power=0, ratio={r})" for c in (0.5, 1, 3) for r in (0.8, 0.9, 0.95, 0.98)),
]
_CONSTANT = [f"edecay(c={c}, power=0)" for c in (0, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16)]


def _best(policies: list[str], world: World, horizon: int, rigour: Rigour) -> str:
    runs = rigour.either(20_000, 200_000)
    found = simulate(
        [read_policy(text) for text in policies], world, [horizon], runs, threads=rigour.threads
    )
    return policies[int(np.argmin([moments.mean[0] for moments in found.regrets]))]


@claim(
    "kg-starts-well",
    POSTER,
    '"Knowledge gradient starts off well, but can\'t keep up with the other methods." (Results)',
    "This is the first half. Well means ahead of the other heuristics after 10 of figure 4's 450 "
    "pulls, on both readings of H - t. The poster gives no schedule; ours is edecay(c=3.5), "
    "about the best of its form at horizon 1000.",
)
def kg_starts_well(rigour: Rigour) -> Finding:
    return judge(
        exactly(kg, other, _TWO, _HORIZON, rigour, _EARLY)
        for kg in _KG
        for other in ("thompson", _DECAY)
    )


@claim(
    "kg-falls-behind",
    POSTER,
    '"Knowledge gradient starts off well, but can\'t keep up with the other methods." (Results)',
    "This is the second half: by the end of figure 4's 450 pulls it is behind each other method, "
    "on both readings of H - t. The poster gives no schedule for decaying exploration, so we take "
    "the best of a grid of polynomial and geometric ones. One outside that grid might do better.",
)
def kg_falls_behind(rigour: Rigour) -> Finding:
    def behind(*others: str) -> Finding:
        return judge(exactly(other, kg, _TWO, _HORIZON, rigour) for kg in _KG for other in others)

    found = behind("optimal", "thompson", _best(_SCHEDULES, _TWO, _HORIZON, rigour))
    if found.verdict != "refuted":
        return found
    repair = "It ends behind dynamic programming and Thompson sampling."
    return replace(found, repair=(repair, behind("optimal", "thompson")))


@claim(
    "kg-weak-at-high-means",
    POSTER,
    '"The policy behaves very well when we have few successes, but badly for high." (Knowledge '
    "Gradient)",
    "Well and badly are as against Thompson sampling. We chose two instances with the same gap.",
)
def kg_weak_at_high_means(rigour: Rigour) -> Finding:
    low, high = cases.means("0.2,0.1"), cases.means("0.9,0.8")
    contests = [exactly(kg, "thompson", low, _HORIZON, rigour) for kg in _KG]
    contests += [exactly("thompson", kg, high, _HORIZON, rigour) for kg in _KG]
    return judge(contests)


@claim(
    "decay-beats-constant",
    POSTER,
    '"The best way to do this is to use a decreasing sequence eps_t giving it the name epsilon '
    'decay greedy." (Greedy Policies, on exploring at random)',
    "Best means better than any constant rate on a grid, in figure 2's settings. The poster "
    "gives no schedule, so we tune c in min(1, c / (t + 1)) on a grid, with uniform means.",
)
def decay_beats_constant(rigour: Rigour) -> Finding:
    pairs = [
        (_best(_DECAYING, w, 1000, rigour), _best(_CONSTANT, w, 1000, rigour), w)
        for w in (_TWO, _FIVE)
    ]
    return judge(
        [by_simulation(*pair, 1000, rigour) for pair in pairs],
        "Each is the best of a grid of values.",
    )


@claim(
    "edecay-worst-early",
    POSTER,
    '"At the beginning the epsilon decay greedy performs the worst as it has a high proportion '
    'of purely random decisions." (Results)',
    "The beginning is the first 10 of figure 4's 450 pulls. The poster gives no schedule; ours "
    "is edecay(c=3.5), about the best of its form at horizon 1000.",
)
def edecay_worst_early(rigour: Rigour) -> Finding:
    return judge(
        [
            exactly(other, _DECAY, _TWO, _HORIZON, rigour, _EARLY)
            for other in ("optimal", "kg", "thompson")
        ],
        "The poster gives no rate, and this depends on it.",
        [exactly("thompson", "edecay", _TWO, _HORIZON, rigour, _EARLY)],
    )


def _each_is_best_at_home(
    less: tuple[World, int], more: tuple[World, int], grid: list[str], rigour: Rigour
) -> Finding:
    """Tunes in both settings, and expects `more` to want the later value of the grid."""
    small, large = (_best(grid, *setting, rigour) for setting in (less, more))
    if grid.index(small) >= grid.index(large):
        return undecided(f"Tuning gave {small} for the one and {large} for the other.")
    contests = [
        by_simulation(small, large, *less, rigour, 100_000),
        by_simulation(large, small, *more, rigour, 100_000),
    ]
    return judge(contests, "Each setting's best value on a grid, against the other's.")


@claim(
    "more-arms-more-exploration",
    POSTER,
    '"We can see how with more bandits we should use a higher value of eps." (Greedy Policies)',
    "The settings are figure 2's: two and five arms at horizon 1000. The poster gives no "
    "schedule, so we tune c in min(1, c / (t + 1)) on a grid, with uniform means.",
)
def more_arms_more_exploration(rigour: Rigour) -> Finding:
    return _each_is_best_at_home((_TWO, 1000), (_FIVE, 1000), _DECAYING, rigour)


@claim(
    "best-epsilon-depends-on-horizon",
    POSTER,
    '"One of the problems with this method is that we have to change these parameters to be '
    'optimal for different scenarios such as the length of the horizon, or number of bandits." '
    "(Greedy Policies)",
    "We chose two arms, at horizons 100 and 3000; for the number of arms, see "
    "more-arms-more-exploration. The poster gives no schedule, so we tune c in min(1, c / (t + "
    "1)) on a grid, with uniform means.",
)
def best_epsilon_depends_on_horizon(rigour: Rigour) -> Finding:
    return _each_is_best_at_home((_TWO, 100), (_TWO, 3000), _DECAYING, rigour)


@claim(
    "thompson-starts-slowly",
    POSTER,
    '"Thompson Sampling also takes a while to find good choices, as we would expect looking at '
    'what the posterior distributions are." (Results)',
    "It should be behind dynamic programming and the knowledge gradient after 10 of figure 4's "
    "450 pulls.",
)
def thompson_starts_slowly(rigour: Rigour) -> Finding:
    return judge(
        exactly(other, "thompson", _TWO, _HORIZON, rigour, _EARLY) for other in ("optimal", *_KG)
    )


@claim(
    "thompson-learns-five-arms",
    POSTER,
    '"Here we can see how the policy quickly learns to pick the optimal arm almost every time. '
    "During the beginning though there is the opportunity to try the others just in case they "
    'have been unlucky." (Thompson Sampling, on figure 3)',
    "The means are figure 3's. We ask that the best arm get 95% of pulls 201 to 400, and that "
    "95% of runs have tried every arm by then.",
)
def thompson_learns_five_arms(rigour: Rigour) -> Finding:
    world, runs = cases.means("0.1,0.3,0.5,0.7,0.9"), rigour.either(10_000, 100_000)
    early, late = (
        np.add(
            *simulated_endings(read_policy("thompson"), world, horizon, runs, 0, rigour.threads)[:2]
        )
        for horizon in (200, 400)
    )
    best, tried = (late - early)[-1] / 200, (late > 0).all(axis=0)  # the same runs, carried on
    shares = Sample.within(Moments.of(np.array([best, tried])), Interval(np.zeros(2), np.ones(2)))
    learns = (shares.interval(MISS).low > 0.95).all()
    return (supported if learns else undecided)(
        f"In {runs:,} runs, the best arm got {best.mean():.1%} of pulls 201 to 400, and "
        f"{tried.mean():.1%} of runs had tried every arm. Each interval allows for unseen runs, "
        "at a nominal error rate of 1e-5."
    )
