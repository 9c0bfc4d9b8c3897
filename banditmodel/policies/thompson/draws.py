"""Beta draws for many runs at once, for Thompson sampling on any number of arms.

A Beta(a, b) draw is G_a / (G_a + G_b) for Gamma draws G. The score is its logit,
ln G_a - ln G_b, which orders the arms alike and neither underflows nor ties under tiny priors.
Gamma draws follow Marsaglia and Tsang's method. The first attempt is vectorised; the few that
are rejected are redone one at a time.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from banditmodel.compiled.functions import fast_log, sine_and_cosine
from banditmodel.compiled.jit import fused, jitable
from banditmodel.compiled.primitives import where
from banditmodel.compiled.randomness import subkey, uniform
from banditmodel.rules.rule import Part, Scores
from banditmodel.values import BetaParameters

_DRAWS = 8  # counters that one attempt may use


def scores(priors: Sequence[BetaParameters]) -> Scores:
    shapes = np.array(priors, dtype=float)
    return Scores(_scorer(bool(shapes.min() < 1)), shapes, even_ties=False)


@fused
def _log_uniform(key: Any, counter: int) -> float:
    return fast_log(1 - uniform(key, counter))


@fused
def _gamma(shape: float, normal: float, key: Any, counter: int) -> tuple[float, bool]:
    """A proposal for a shape of 1 or more, and whether it is accepted."""
    d = shape - 1 / 3
    root = 1 + normal / math.sqrt(9 * d)
    cube = root * root * root
    limit = normal * normal / 2 + d * (1 - cube + fast_log(cube))
    return d * cube, (root > 0) & (_log_uniform(key, counter) < limit)


@fused
def _attempt(a: float, b: float, key: Any, counter: int, small_shapes: bool) -> float:
    """The logit of a Beta(a, b) draw, or NaN if it was rejected."""
    radius = math.sqrt(-2 * _log_uniform(key, counter))
    turn = 2 * uniform(key, counter + 1) - 1
    sine, cosine = sine_and_cosine(math.pi * (abs(turn) - 0.5))
    normals = radius * sine, math.copysign(radius * cosine, turn)
    top, top_accepted = _gamma(where(a < 1, a + 1, a), normals[0], key, counter + 2)
    bottom, bottom_accepted = _gamma(where(b < 1, b + 1, b), normals[1], key, counter + 3)
    logit = fast_log(top / bottom)
    if small_shapes:  # G_a = G_(a + 1) U^(1/a)
        logit += where(a < 1, _log_uniform(key, counter + 4) / a, 0.0)
        logit -= where(b < 1, _log_uniform(key, counter + 5) / b, 0.0)
    return where(top_accepted & bottom_accepted, logit, math.nan)


@cache
def _scorer(small_shapes: bool) -> Part:
    @jitable
    def score(
        wins: Any, losses: Any, t: float, keys: Any, runs: int, scores: Any, scratch: Any, shapes: Any
    ) -> float:
        for arm in range(len(wins)):
            alpha, beta, counter = shapes[arm, 0], shapes[arm, 1], arm * _DRAWS
            for run in range(runs):
                a, b = wins[arm, run] + alpha, losses[arm, run] + beta
                scores[arm, run] = _attempt(a, b, keys[run], counter, small_shapes)
            for run in range(runs):
                key = keys[run]
                while scores[arm, run] != scores[arm, run]:
                    key = subkey(key, counter + _DRAWS - 1)
                    a, b = wins[arm, run] + alpha, losses[arm, run] + beta
                    scores[arm, run] = _attempt(a, b, key, counter, small_shapes)
        return 0.0

    return score
