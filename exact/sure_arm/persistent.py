"""Persistent Thompson sampling on (1, q), with p = 1 - q.

The first pull of the sure arm lasts for ever. Until then, a decision after s wins and f losses is
wrong with chance (s + 1)/(s + f + 2). It lasts 1/p pulls on average, and so costs 1.
"""

import math
from fractions import Fraction

import numpy as np
from flint import arb, fmpz

from banditproof.exact.sure_arm.enclosure import BITS, Enclosure, before_rounding
from banditproof.model.compiled.jit import jitable, kernel
from banditproof.model.kinds import Scalar
from banditproof.model.numbers.precision import precision
from banditproof.model.numbers.real import rational
from banditproof.model.numbers.systems import Floats, Precise
from banditproof.model.work import task

MOST_CELLS = {Floats: 1_500_000_000, Precise: 4_000_000}  # each some seconds
_FLOAT_DEPTH = 45  # rounding outweighs a mass of e^-45
_LEAST_GAP = Fraction(1, 1000)  # from here to 1, too few losses are affordable to be of use


@jitable
def _play_until_loss(mass: np.ndarray, q: Scalar, p: Scalar) -> Scalar:
    """Move mass[s] to the wins at the next loss. Gives the mass that runs off the end."""
    winning = 0 * q
    for s in range(len(mass)):
        here = mass[s] + winning
        mass[s] = here * p
        winning = here * q
    return winning


@kernel
def _play_in_floats(mass: np.ndarray, q: float, p: float) -> float:
    return _play_until_loss(mass, q, p)


def by_formula(q: Fraction) -> Enclosure:
    """Both ends approach 1/(2p), in ratio, as q approaches 1."""
    run = rational(1 / (1 - q))
    early, root = int(fmpz(2 * run.ceil()).isqrt()) + 1, int(run.ceil().root(3))
    with precision(BITS):
        m = arb(run)
        left_early = (early + 2 + 2 * (early * m).log()) / m
        low = (1 - left_early) * m * early / (early + 2)
        high = root**2 + 1 + m * (root + 1) / root + m * (root + 1) / (root**2 + 1)
        return Enclosure.between(low.max(arb(1)) / 2, high / 2)


def _run_length(q: Fraction, depth: float) -> int:
    """Wins in a row that have a chance below e^-depth."""
    return math.ceil(depth / (math.log(q.denominator) - math.log(q.numerator)))


def _affordable(q: Fraction, depth: float, cells: int) -> float:
    """The depth, lowered until a rough count of its cells fits. It affects only the width."""
    p = float(1 - q)
    while (depth / p) * (_run_length(q, depth) + 1 + depth * math.sqrt(2 * q / p) / p) > cells:
        depth *= 0.95
    return depth


def _by_losses(q: Fraction, depth: float, numbers: Floats | Precise) -> Enclosure:
    """Sum the chances of each further wrong decision, dropping masses below e^-depth."""
    in_floats = isinstance(numbers, Floats)
    play = _play_in_floats if in_floats else _play_until_loss
    budget = MOST_CELLS[type(numbers)]
    depth = _affordable(q, depth, budget)

    def ball(total: Scalar) -> arb:
        if in_floats:
            return before_rounding(total, 4 * most_wins + 5 * losses + 15)
        return arb(total)

    with precision(BITS + math.ceil(1.5 * depth)), task("Thompson's limit", budget) as advance:
        win, loss, negligible = numbers.of(q), numbers.of(1 - q), numbers.of(arb(-depth).exp())
        room = numbers.array([0] * _run_length(q, depth))
        mass = numbers.array([1])  # at a decision; entry i has first + i wins
        first = most_wins = losses = cells = 0
        regret, dropped = arb(0), arb(0)
        while len(mass):
            wins = np.arange(first, first + len(mass)).astype(numbers.dtype)
            most_wins = max(most_wins, first + len(mass) + len(room))
            mass = mass * (wins + 1) / (wins + (losses + 2))
            regret += ball(mass.sum())

            mass = np.concatenate([mass, room])
            still_winning = play(mass, win, loss)
            losses, cells = losses + 1, cells + len(mass)
            advance(len(mass))

            kept = np.flatnonzero(mass > negligible)
            goes_on = len(kept) > 0 and cells < budget
            start, stop = (int(kept[0]), int(kept[-1]) + 1) if goes_on else (0, 0)
            lost = still_winning + mass[:start].sum() + mass[stop:].sum()
            dropped += ball(lost) * rational(4 / (1 - q) + Fraction(most_wins, losses) + 2)
            mass, first = mass[start:stop], first + start
        return Enclosure.between(regret, regret + dropped)


def limit(q: Fraction, tolerance: Fraction) -> Enclosure:
    """An enclosure as narrow as `tolerance`, if `MOST_CELLS` allow it. Needs 0 < q < 1."""
    best = by_formula(q)
    if 1 - q <= _LEAST_GAP:
        return best
    digits = max(0.0, math.log(tolerance.denominator) - math.log(tolerance.numerator))
    depth = digits + math.log(digits + 1) + 6 - 3.5 * math.log(1 - q)
    best = best.within(_by_losses(q, min(depth, _FLOAT_DEPTH), Floats()))
    balls_can_help = _affordable(q, depth, MOST_CELLS[Precise]) >= min(depth, _FLOAT_DEPTH)
    if best.width > tolerance and balls_can_help:
        best = best.within(_by_losses(q, min(depth, 1000), Precise()))
    return best
