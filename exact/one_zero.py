"""Thompson sampling on the means (1, 0), for any horizon and in the limit.

After t pulls of which b were wrong, the next is wrong with chance w_b(t) = 1 / C(t + 2, b + 1).
The chances m_b(t) of b wrong pulls obey m_b(t + 1) = (1 - w_b) m_b + w_(b-1) m_(b-1), and the
regret is the sum of b m_b. docs/closed-forms.md proves the bounds that are used here.
"""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from flint import arb, arb_poly, fmpq

from banditproof.model.kinds import ExactValue, Scalar
from banditproof.model.numbers.precision import precision
from banditproof.model.work import task

Horizon = int | None  # None is the limit


def one_in(wrong: Scalar, t: Scalar, binomial: Any = math.comb) -> Scalar:
    """1 / w_b(t)."""
    return binomial(t + 2, wrong + 1)


@cache
def persistent_closed_form() -> tuple[ExactValue, ExactValue, ExactValue]:
    """(T, the regret of persistent Thompson at T, its limit), derived with sympy.

    The first pull of the best arm lasts for ever, so pull k is wrong only if all before it were.
    """
    import sympy

    j, k, horizon = sympy.symbols("j k T", integer=True, nonnegative=True)
    again = 1 / sympy.combsimp(one_in(j, j, sympy.binomial))
    all_wrong = sympy.simplify(sympy.product(again, (j, 0, k - 1)))
    regret = sympy.simplify(sympy.summation(all_wrong, (k, 1, horizon)))
    return horizon, regret, sympy.simplify(sympy.summation(all_wrong, (k, 1, sympy.oo)))


def persistent_regrets(horizons: Sequence[Horizon], bits: int) -> list[arb]:
    """Partial sums of 1/2! + 1/3! + ..., whose tail is less than the last term taken."""
    sums, term = [arb(0)], arb(1)
    while term > arb(2) ** -bits:
        term /= one_in(len(sums) - 1, len(sums) - 1)
        sums.append(sums[-1] + term)
    rest = sums[-1].union(sums[-1] + term)
    return [rest if h is None or h >= len(sums) else sums[h] for h in horizons]


@lru_cache(maxsize=16)
def thompson_regrets(horizons: tuple[Horizon, ...], bits: int) -> list[arb]:
    """Balls of radius about 2^-bits. Steps up to a turning point, and a series in 1/t beyond."""
    most = 2
    while math.lgamma(most + 2) / math.log(2) < bits + 8:
        most += 1
    degree = bits // 3 + 8
    turn = 32 * (most + degree)
    far = [h for h in horizons if h is None or h > turn]
    last = turn if far else max(h or 0 for h in horizons)
    with precision(2 * bits + 64), task("Thompson on (1, 0)", last * (1 + bool(far))) as advance:
        # Row `most` absorbs. From there at most 2 more pulls are wrong, on average.
        masses = np.array([arb(1)] + [arb(0)] * most)
        steps: dict[Horizon, arb] = {}
        wanted, counts = set(horizons), np.arange(most + 1).astype(object)
        for t in range(last + 1):
            if t in wanted:
                steps[t] = masses @ counts + (2 * masses[-1]).union(arb(0))
            for wrong in range(min(most - 1, t), -1, -1) if t < last else ():
                moving = masses[wrong] / one_in(wrong, t)
                masses[wrong] -= moving
                masses[wrong + 1] += moving
            advance(1)
        if far:
            series, error = _series(list(masses), turn, degree, lambda: advance(last / len(masses)))
            regret = sum((wrong * row for wrong, row in enumerate(series)), arb_poly())
            for h in far:
                y = arb(0) if h is None else 1 / arb(h + 2)
                steps[h] = (
                    regret(y) + (2 * series[-1](y)).union(arb(0)) + arb(0, (most + 2) * error)
                )
        return [steps[h] for h in horizons]


def _series(masses: list[arb], turn: int, degree: int, done: Any) -> tuple[list[Scalar], arb]:
    """Polynomials in y = 1/(t + 2) that follow each m_b from `turn` on, and their total error.

    Each solves the recursion up to order y^(degree + 1). What is left is analytic for
    |y| <= radius, so Schwarz's lemma bounds it, and a Markov step never enlarges an error.
    """
    start, radius = 1 / arb(turn + 2), 1 / arb(2 * (len(masses) + degree))
    length, most = degree + 2, len(masses) - 1
    rate, inflow = arb_poly([0, 1]), arb_poly()  # w_0 = y
    rows, largest, error = [], arb(0), arb(0)
    for wrong, mass in enumerate(masses):
        if wrong == most:
            rate = arb_poly()
        if wrong == 0:  # m_0 = 1/(t + 1) = y/(1 - y)
            row = arb_poly([0] + [1] * degree)
        else:
            driven = _solve(rate, inflow, 0, degree)
            free = _solve(rate, arb_poly(), 1, degree)
            row = driven + free * ((mass - driven(start)) / free(start))
        rows.append(row)
        error += abs(row(start) - mass)
        # On the circle, |y/(1 + y)| <= radius/(1 - radius) and |w_b| <= 1.
        largest += 4 * arb_poly([abs(c) for c in row.coeffs()])(radius / (1 - radius))
        inflow = arb_poly((rate * row).coeffs()[:length])
        # w_(b+1) = w_b (b + 2) y / (1 - (b + 1) y)
        ratio = arb_poly([0] + [(wrong + 2) * (wrong + 1) ** n for n in range(length)])
        rate = arb_poly((rate * ratio).coeffs()[:length])
        done()
    # The sum over t >= turn of (y/radius)^length, by its first term and an integral.
    tail = (start / radius) ** length * (1 + fmpq(turn + 2, length - 1))
    return rows, (error + largest * tail).abs_upper()


def _solve(rate: Scalar, inflow: Scalar, constant: int, degree: int) -> Scalar:
    """The series P with P(y/(1 + y)) - P(y) + rate P = inflow, where rate = O(y^2)."""
    rates = [rate[n] for n in range(degree + 2)]
    terms = [arb(constant)]
    for n in range(1, degree + 1):
        # The coefficient of y^(n + 1). That of (y/(1 + y))^k is (-1)^(n + 1 - k) C(n, k - 1).
        known = sum(
            term * (rates[n + 1 - k] + ((-1) ** (n + 1 - k) * math.comb(n, k - 1) if k else 0))
            for k, term in enumerate(terms)
        )
        terms.append((known - inflow[n + 1]) / n)
    return arb_poly(terms)
