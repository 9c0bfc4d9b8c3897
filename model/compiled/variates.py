"""Exact draws of counts up to 10^12, one at a time, from a stream: an array (key, counter).

A large binomial or Poisson draw places one order statistic near its mean, by a Beta or Gamma draw,
which leaves a problem of about the square root of the size. Nothing is approximated.
"""

import math

import numpy as np

from banditproof.model.compiled.beta_draws import gamma_draw
from banditproof.model.compiled.functions import fast_log
from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.randomness import subkey, uniform

_SMALL = 24.0  # means up to this are drawn by inversion


@jitable
def next_key(stream: np.ndarray) -> np.uint64:
    stream[1] += np.uint64(1)
    return subkey(stream[0], stream[1])


@jitable
def fraction(stream: np.ndarray) -> float:
    """In (0, 1]."""
    stream[1] += np.uint64(1)
    return 1 - uniform(stream[0], stream[1])


@outlined
def gamma(shape: float, stream: np.ndarray) -> float:
    """For a shape of 1 or more."""
    return gamma_draw(shape, next_key(stream))


@outlined
def logit_of_beta(a: float, b: float, stream: np.ndarray) -> float:
    logit = fast_log(gamma_draw(a, next_key(stream)) / gamma_draw(b, next_key(stream)))
    if a < 1:  # then the draw was for a + 1
        logit += fast_log(fraction(stream)) / a
    return logit - (fast_log(fraction(stream)) / b if b < 1 else 0.0)


@outlined
def failures_before(chance: float, stream: np.ndarray) -> float:
    """A geometric count; infinite if the chance is 0."""
    if chance <= 0 or chance >= 1:
        return math.inf if chance <= 0 else 0.0
    return np.floor(math.log(fraction(stream)) / math.log1p(-chance))


@outlined
def binomial(trials: float, chance: float, stream: np.ndarray) -> float:
    count, sign, miss = 0.0, 1.0, 1 - chance
    while True:
        if chance > miss:
            count, sign, chance, miss = count + sign * trials, -sign, miss, chance
        if trials * chance <= _SMALL:
            break
        rank = np.floor((trials + 1) * chance)
        below, above = gamma(rank, stream), gamma(trials + 1 - rank, stream)
        excess = below / (below + above) - chance  # where the uniform of that rank lies
        if excess <= 0:
            count, trials, chance = count + sign * rank, trials - rank, -excess / (miss - excess)
            miss = 1 - chance
        else:
            trials, miss = rank - 1, excess / (chance + excess)
            chance = 1 - miss
    if trials * chance == 0:
        return count
    term, odds, hits = math.exp(trials * math.log1p(-chance)), chance / miss, 0.0
    rest = fraction(stream) - term
    while rest > 0 and hits < trials and term > 1e-20:
        hits += 1
        term *= odds * (trials + 1 - hits) / hits
        rest -= term
    return count + sign * hits


@outlined
def poisson(mean: float, stream: np.ndarray) -> float:
    count = 0.0
    while mean > _SMALL:
        rank = np.floor(mean)
        arrival = gamma(rank, stream)
        if arrival > mean:
            return count + binomial(rank - 1, mean / arrival, stream)
        count, mean = count + rank, mean - arrival
    term, hits = math.exp(-mean), 0.0
    rest = fraction(stream) - term
    while rest > 0 and term > 1e-20:
        hits += 1
        term *= mean / hits
        rest -= term
    return count + hits


@outlined
def wins_before(losses: float, mean: float, stream: np.ndarray) -> float:
    """The wins of an arm before that many losses: a negative binomial count."""
    if losses == 0 or mean == 1:
        return math.inf if losses else 0.0
    return poisson(gamma(losses, stream) * mean / (1 - mean), stream)
