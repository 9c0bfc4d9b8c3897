"""Beta draws for many runs at once.

A Beta(a, b) draw is G_a / (G_a + G_b) for Gamma draws G, by Marsaglia and Tsang's method: with
d = a - 1/3 and w = normal / sqrt(9 d), accept d (1 + w)^3 with chance exp(3 d r), where
r = ln(1 + w) - w + w^2/2 - w^3/3. Since r >= -w^4 / (4 min(1, 1 + w)), nearly every draw is
accepted in a vectorised pass without a logarithm. The rest are settled one at a time.
"""

import math

import numpy as np

from banditproof.model.compiled.functions import fast_exp, fast_log, sine_and_cosine
from banditproof.model.compiled.jit import fused, outlined
from banditproof.model.compiled.primitives import where
from banditproof.model.compiled.randomness import subkey, uniform

COUNTERS = 8  # that one draw uses
SCRATCH_ROWS = 3


@fused
def _log_uniform(key: np.uint64, counter: int) -> float:
    return fast_log(1 - uniform(key, counter))


@fused
def _normals(square: float, key: np.uint64, counter: int) -> tuple[float, float]:
    """Box and Muller's pair, given its squared radius."""
    radius, turn = math.sqrt(square), 2 * uniform(key, counter) - 1
    sine, cosine = sine_and_cosine(math.pi * (abs(turn) - 0.5))
    return radius * sine, math.copysign(radius * cosine, turn)


@fused
def _proposal(shape: float, normal: float) -> tuple[float, float]:
    """d and w. A shape below 1 is raised by 1."""
    d = where(shape < 1, shape + 1, shape) - 1 / 3
    return d, normal / math.sqrt(9 * d)


@outlined
def _settle(shape: float, normal: float, key: np.uint64, counter: int) -> float:
    while True:
        d, w = _proposal(shape, normal)
        if w > -1:
            rest = fast_log(1 + w) - w * (1 - w * (1 / 2 - w / 3))
            if uniform(key, counter) >= 1 - fast_exp(3 * d * rest):
                return d * (1 + w) ** 3
        key = subkey(key, counter + 1)
        normal = _normals(-2 * _log_uniform(key, -1), key, -2)[0]


@fused
def _quickly(shape: float, normal: float, key: np.uint64, counter: int) -> float:
    """The draw if it is surely accepted, else -1."""
    d, w = _proposal(shape, normal)
    sure = uniform(key, counter) * where(w < 0, 1 + w, 1.0) > 0.75 * d * (w * w) ** 2
    return where(sure, d * (1 + w) ** 3, -1.0)


@fused
def gamma_draw(shape: float, key: np.uint64) -> float:
    """One draw. A shape below 1 is raised by 1."""
    normal = _normals(-2 * _log_uniform(key, 0), key, 1)[0]
    draw = _quickly(shape, normal, key, 2)
    return draw if draw >= 0 else _settle(shape, normal, key, 2)


@outlined
def _gammas(
    counts: np.ndarray,
    prior: float,
    keys: np.ndarray,
    counter: int,
    normals: np.ndarray,
    draws: np.ndarray,
) -> None:
    for run in range(len(keys)):
        draws[run] = _quickly(counts[run] + prior, normals[run], keys[run], counter)
    for run in range(len(keys)):
        if draws[run] < 0:
            draws[run] = _settle(counts[run] + prior, normals[run], keys[run], counter)


@fused
def _log_shrink(shape: float, key: np.uint64, counter: int) -> float:
    """G_a = G_(a + 1) U^(1/a)."""
    return where(shape < 1, _log_uniform(key, counter) / shape, 0.0)


@outlined
def draw_odds(
    counts: tuple[np.ndarray, np.ndarray],
    prior: tuple[float, float],
    keys: np.ndarray,
    counter: int,
    logarithm: bool,
    odds: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Fill `odds` with x / (1 - x), for x from Beta(wins + alpha, losses + beta) and each key.

    Shapes below 1 need `logarithm`, which gives the logit: it neither underflows nor ties.
    """
    (wins, losses), (alpha, beta), runs = counts, prior, len(keys)
    first, second, bottom = scratch[0], scratch[1], scratch[2]
    for run in range(runs):
        bottom[run] = -2 * _log_uniform(keys[run], counter)
    for run in range(runs):
        first[run], second[run] = _normals(bottom[run], keys[run], counter + 1)
    _gammas(wins, alpha, keys, counter + 2, first, odds)
    _gammas(losses, beta, keys, counter + 4, second, bottom)
    for run in range(runs):
        odds[run] /= bottom[run]
    if logarithm:
        for run in range(runs):
            rise = _log_shrink(wins[run] + alpha, keys[run], counter + 6)
            fall = _log_shrink(losses[run] + beta, keys[run], counter + 7)
            odds[run] = fast_log(odds[run]) + rise - fall
