"""The chance that one of several Beta variables is the largest, exactly.

    P(X_k is largest) = integral over [0, 1] of f_k(x) times the product of F_j(x), j != k.

With whole betas every factor is x^alpha times a polynomial, and the answer is a fraction.
Otherwise the integral is split at 1/2, each (1 - x)^(beta - 1) is replaced by its Taylor
polynomial, and the answer is a ball that covers the remainder.
"""

import math
import operator
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate

from flint import arb, arb_poly, ctx, fmpq, fmpq_poly

from banditproof.model import limits
from banditproof.model.errors import TooLargeError
from banditproof.model.kinds import Scalar
from banditproof.model.numbers.real import rational
from banditproof.model.values import BetaParameters

_Series = dict[Fraction, Scalar]  # the sum of x^key times a polynomial
_MOST_TERMS = 10**7  # in a product of series; each takes some microseconds


def beta_function(a: Fraction, b: Fraction) -> Scalar:
    """B(a, b): a fraction if a or b is whole, else a ball."""
    for whole, other in ((b, a), (a, b)):
        if whole.denominator == 1 and whole < 20_000:
            return math.prod(
                (fmpq(max(k, 1)) / (rational(other) + k) for k in range(int(whole))), start=fmpq(1)
            )
    top, left, right = (arb.gamma_fmpq(rational(x)) for x in (a + b, a, b))
    return left * right / top


def overlap(a: Fraction, b: Fraction, c: Fraction, d: Fraction) -> arb:
    """h = B(a + c, b + d) / (B(a, b) B(c, d)), as a ball."""
    return _gamma_ratio((a + c, b + d, a + b, c + d), (a + b + c + d, a, b, c, d))


def _gamma_ratio(above: Sequence[Fraction], below: Sequence[Fraction]) -> arb:
    top, bottom = (sum(arb(rational(x)).lgamma() for x in side) for side in (above, below))
    return arb(top - bottom).exp()


def first_is_larger(first: BetaParameters, second: BetaParameters) -> arb:
    """g = P(Beta(a, b) > Beta(c, d)) as a ball, for shapes of any size.

    Raising a by one adds h/a to g, raising d adds h/d, and in the end g is 1. So 1 - g is the
    sum of those steps. What is left after any of them is at most the mean of (the second's odds
    over the first's)^s, by Markov's inequality, and that is a ratio of Gamma functions.
    """
    if first == second:
        return arb(0.5)
    (a, b), (c, d) = first, second
    if a * d < b * c:
        return 1 - first_is_larger(second, first)
    negligible = arb(2) ** -ctx.prec
    with ctx.extraprec(48):
        steps, h = arb(0), overlap(a, b, c, d)
        while True:
            s = (a * d - b * c) / (a + b + c + d)
            rest = _gamma_ratio((a - s, b + s, c + s, d - s), (a, b, c, d))
            if rest < negligible:
                return 1 - steps + arb(0, rest.upper())
            if d < a:  # 1 - Y against 1 - X is the same contest, and a small shape moves it most
                a, b, c, d = d, c, b, a
            raised, own, shared, size = (arb(rational(x)) for x in (a, a + b, a + c, a + b + c + d))
            stride = 16 + math.isqrt(int(a))
            for k in range(stride):
                step = h / (raised + k)
                steps += step
                h = step * (own + k) * (shared + k) / (size + k)
            a += stride


def chance_largest(posteriors: Sequence[BetaParameters], arm: int) -> Scalar:
    if len(set(posteriors)) == 1:
        return fmpq(1, len(posteriors))
    if max(map(sum, posteriors)) > limits.EXACT_PRIOR:
        raise TooLargeError(
            "exact numbers take unequal priors with alpha + beta up to "
            f"{limits.EXACT_PRIOR:,}; use floats"
        )
    own = posteriors[arm]
    others = Counter(pair for k, pair in enumerate(posteriors) if k != arm)
    mirrored = Counter({pair[::-1]: count for pair, count in others.items()})
    if all(beta.denominator == 1 for _, beta in posteriors):
        return _integral(own, others, whole_range=True, above=False)
    if all(alpha.denominator == 1 for alpha, _ in posteriors):
        return _integral(own[::-1], mirrored, whole_range=True, above=True)
    cancellation = 2 * math.ceil(sum(alpha + beta for alpha, beta in posteriors)) + 32
    with ctx.extraprec(cancellation):
        upper = _integral(own[::-1], mirrored, whole_range=False, above=True)
        return upper + _integral(own, others, whole_range=False, above=False)


def _integral(
    own: BetaParameters, others: Counter[BetaParameters], whole_range: bool, above: bool
) -> Scalar:
    """The integral from 0 to 1 or 1/2 of own's density times each other's F, or 1 - F."""
    polynomial = fmpq_poly if whole_range else arb_poly
    _require_few_terms(others, above)
    density, error = _density(*own, whole_range)
    product: _Series = {own[0]: polynomial(density)}  # each key is one more than its power
    spread = 1 + error
    for (alpha, beta), count in others.items():
        density, error = _density(alpha, beta, whole_range)
        cdf = polynomial([term / rational(alpha + n) for n, term in enumerate(density)])
        if above:  # (1 - F)^count, by the binomial theorem
            powers = accumulate([-cdf] * count, operator.mul, initial=polynomial([1]))
            factor = {n * alpha: power * math.comb(count, n) for n, power in enumerate(powers)}
        else:
            factor = {count * alpha: cdf**count}
        product = _multiply(product, factor)
        spread *= (1 + error) ** count
    end = fmpq(1) if whole_range else fmpq(1, 2)
    value = sum(
        (1 if whole_range else arb(end) ** arb(rational(key)))
        * sum(term * end**n / rational(key + n) for n, term in enumerate(series.coeffs()))
        for key, series in product.items()
    )
    return value if whole_range else value + arb(0, (spread - 1).abs_upper())


def _require_few_terms(others: Counter[BetaParameters], above: bool) -> None:
    degree = sum(count * (_length(beta) - 1) for (_, beta), count in others.items())
    keys = 1
    if above:
        grain = math.lcm(*(alpha.denominator for alpha, _ in others))
        span = sum(count * alpha for (alpha, _), count in others.items())
        keys = min(math.prod(count + 1 for count in others.values()), int(span * grain) + 1)
    if keys * (degree + 1) > _MOST_TERMS:
        raise TooLargeError(
            f"exact numbers integrate series of up to {_MOST_TERMS:,} terms, and these "
            f"{others.total() + 1:,} Beta distributions need more; use floats, or fewer arms"
        )


def _length(beta: Fraction) -> int:
    """The terms kept of (1 - x)^(beta - 1)."""
    return int(beta) if beta.denominator == 1 else math.ceil(beta) + ctx.prec


def _density(alpha: Fraction, beta: Fraction, exact: bool) -> tuple[list[Scalar], Scalar]:
    """Taylor coefficients of f(x) / x^(alpha - 1), and a bound on the mass they miss below 1/2."""
    length = _length(beta)
    terms = [1 / beta_function(alpha, beta)]
    for n in range(length):
        terms.append(terms[-1] * rational((n + 1 - beta) / (n + 1)))
    if exact:
        return terms[:-1], 0
    # Past n = beta the terms shrink, so at x <= 1/2 the rest is below twice the first left out.
    return terms[:-1], abs(arb(terms[-1])) * 2 / 2**length / rational(alpha)


def _multiply(left: _Series, right: _Series) -> _Series:
    product: _Series = {}
    for a, first in left.items():
        for b, second in right.items():
            product[a + b] = first * second + product.get(a + b, 0)
    return product
