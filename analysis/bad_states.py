"""How often epsilon-greedy, plain or persistent, is in a bad state: the report's event M1 < M2.

Time counts decisions.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from banditproof.analysis import pacing, planner
from banditproof.analysis.question import Question
from banditproof.exact.allowance import MARGIN, Trace, allowance
from banditproof.exact.events import Event, event_chances, pulls_needed
from banditproof.exact.pulls import PULL_ROUNDINGS
from banditproof.model.good_states import count_bad, is_bad
from banditproof.model.kinds import Value
from banditproof.model.numbers.accuracy import UNIT, Form
from banditproof.model.numbers.systems import Floats
from banditproof.model.policy import Policy
from banditproof.model.world import FixedMeans
from banditproof.montecarlo.intervals import Interval, Sample
from banditproof.montecarlo.simulate import simulate
from banditproof.montecarlo.watching import Watch

# The flows that can meet in a state: each arm's win and loss, or under persistence each arm's loss
# when chosen and when held.
_MOST_ARRIVALS = 4


class Actual(NamedTuple):
    number: float
    low: float
    high: float
    method: str


def oriented(test: Callable[..., Value], world: FixedMeans) -> Event:
    best = world.means.index(max(world.means))
    return lambda wins, losses: test(wins[best], losses[best], wins[1 - best], losses[1 - best])


def _exactly(
    policy: Policy, world: FixedMeans, decisions: int, numbers: Floats
) -> tuple[Actual, Actual]:
    """docs/float-interval.md derives the intervals."""
    pulls, test = pulls_needed(policy, world, decisions), oriented(is_bad, world)
    counts: list[int] = []  # of the bad states after each pull

    def counted(wins: np.ndarray, losses: np.ndarray) -> np.ndarray:
        bad = test(wins, losses)
        counts.append(int(np.count_nonzero(bad)))
        return bad

    (chances,), missing = event_chances(policy, world, (decisions, pulls), numbers, [counted])
    # Sample means tie as fractions, so no mass is ever in doubt.
    trace = Trace(Form.FLOATS, PULL_ROUNDINGS, arrivals=_MOST_ARRIVALS)
    rounding = allowance(policy, world, len(counts), trace)
    # States are added one by one, and under persistence a decision can end at any pull.
    additions = max(counts) if policy.is_bare else sum(counts)
    relative = float(rounding.relative[-1]) + MARGIN * UNIT * additions
    misplaced = float(rounding.misplaced[-1])

    def enclosed(x: float, most: int) -> Actual:
        error = relative * x + misplaced * most
        high = x + error + MARGIN * float(missing) * most
        return Actual(x, max(x - error, 0.0), min(high, most), "exact")

    return enclosed(float(chances[-1]), 1), enclosed(float(chances[1:].sum()), decisions)


def bad_states(
    policy: Policy, world: FixedMeans, decisions: int, question: Question
) -> tuple[Actual, Actual] | None:
    """The chance of a bad state after this many decisions, and the expected number of them up to
    then. None if `auto` finds it out of reach."""
    pulls = pulls_needed(policy, world, decisions)
    if planner.events_are_exact(policy, world, question, decisions):
        numbers = question.numbers if isinstance(question.numbers, Floats) else Floats()
        return _exactly(policy, world, decisions, numbers)
    if pacing.out_of_reach(seconds := pacing.stepping_seconds(policy, 2, pulls), question):
        return None
    runs = question.runs or pacing.default_runs(4 * seconds)

    def simulated(first: int) -> Actual:
        params = (
            world.means[0] > world.means[1],
            policy.stays_until_loss,
            float(first),
            float(decisions),
        )
        job = ([policy], world, [pulls], runs, question.seed, question.threads)
        (moments,) = simulate(*job, watch=Watch(count_bad, params)).regrets
        most, mean = decisions - first + 1, float(moments.mean[0])
        if most == 1:  # a proportion, often a tiny one, where Student's interval fails
            from scipy.stats import binomtest

            low, high = binomtest(round(mean * runs), runs).proportion_ci()
            return Actual(mean, float(low), float(high), "simulate")
        (low,), (high,) = Sample.within(moments, Interval(np.zeros(1), np.array([most]))).interval()
        return Actual(mean, float(low), float(high), "simulate")

    return simulated(decisions), simulated(1)
