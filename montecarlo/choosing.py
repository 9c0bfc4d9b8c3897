"""From each arm's score to the arm that each run pulls, eight runs at a time."""

import math
from functools import cache

import numpy as np

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.compiled.randomness import uniform
from banditproof.model.compiled.vectors import (
    WIDTH,
    at_most,
    larger,
    largest,
    load,
    smaller,
    spread,
    store,
)
from banditproof.model.kinds import Value
from banditproof.model.rules.rule import Part
from banditproof.montecarlo.lanes import STRIDE


@jitable
def _lowest_tie(scores: np.ndarray, run: int, slack: float) -> Value:
    """The least score that ties with the best."""
    even = odd = load(scores, (len(scores) - 1) * STRIDE + run)  # two chains, to overlap them
    for arm in range(0, len(scores) - 1, 2):
        even = larger(even, load(scores, arm * STRIDE + run))
        odd = larger(odd, load(scores, (arm + 1) * STRIDE + run))
    best = larger(even, odd)
    return smaller(best * (1 - slack), best * (1 + slack)) if slack else best


@cache
def chooser(even_ties: bool, slack: float) -> Part:
    @jitable
    def choose(
        scores: np.ndarray, keys: np.ndarray, runs: int, explore: float, chosen: np.ndarray
    ) -> None:
        """One of the arms with the best score, or a uniform arm when exploring."""
        arms = len(scores)
        for run in range(runs):
            chosen[run] = uniform(keys[run], -1) if even_ties else 0.0
        for run in range(0, runs, WIDTH):
            level = _lowest_tie(scores, run, slack)
            ties, onward = spread(0.0), spread(0.0)  # the arms from the chosen one on
            for arm in range(arms):
                ties = ties + at_most(level, load(scores, arm * STRIDE + run))
                onward = onward + ties
            if largest(ties) > 1:
                place, ties, onward = ties * load(chosen, run), spread(0.0), spread(0.0)
                for arm in range(arms):
                    ties = ties + at_most(level, load(scores, arm * STRIDE + run))
                    onward = onward + (1.0 - at_most(ties, place))
            store(chosen, run, arms - larger(onward, 1.0))  # stays in range, should scores be NaN
        if explore > 0:
            for run in range(runs):
                anywhere = np.floor(arms * uniform(keys[run], -2))
                chosen[run] = where(uniform(keys[run], -3) < explore, anywhere, chosen[run])

    return choose


@cache
def sharer(even_ties: bool, slack: float) -> Part:
    @jitable
    def share(scores: np.ndarray, runs: int, explore: float, chances: np.ndarray) -> None:
        """The chance that `choose` gives each arm."""
        arms = len(scores)
        for run in range(0, runs, WIDTH):
            level, ties = _lowest_tie(scores, run, slack), spread(0.0)
            for arm in range(arms):
                tied = at_most(level, load(scores, arm * STRIDE + run))
                if not even_ties:
                    tied = tied * (1.0 - ties)
                store(chances, arm * STRIDE + run, tied)
                ties = ties + tied
            each = (1 - explore) / ties
            for at in range(run, arms * STRIDE, STRIDE):
                store(chances, at, load(chances, at) * each + explore / arms)

    return share


@jitable
def unanswered(scores: np.ndarray, runs: int, left: np.ndarray) -> int:
    """A run that has no pulls `left` of its decision, and a score of NaN; or -1."""
    failures = 0
    for arm in range(len(scores)):
        for run in range(runs):
            failures += math.isnan(scores[arm, run]) & (left[run] == 0)
    if failures:
        for run in range(runs):
            for arm in range(len(scores)):
                if math.isnan(scores[arm, run]) and left[run] == 0:
                    return run
    return -1
