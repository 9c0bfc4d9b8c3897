"""The integral of `beta_exact` in floats, by quadrature, for many states at once."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from banditmodel.compiled.jit import kernel
from banditmodel.compiled.vectors import WIDTH, load, spread, store, total
from banditmodel.counts import distinct_counts
from banditmodel.values import BetaParameters


class BetaQuadrature:
    """Nodes on which the chance of being largest is good to rounding, up to `pulls` pulls.

    With whole priors the integrand is a polynomial, which Gauss-Legendre integrates exactly.
    Otherwise the tanh-sinh rule follows the singularities at 0 and 1, in logarithms.
    """

    def __init__(self, priors: Sequence[BetaParameters], pulls: int) -> None:
        self.priors = np.array(priors, dtype=float)
        degree = float(self.priors.sum()) + pulls
        if degree < 400 and all(x.denominator == 1 for prior in priors for x in prior):
            nodes, weights = np.polynomial.legendre.leggauss(int(degree - len(priors)) // 2 + 1)
            self.log_x, self.log_rest = np.log((1 + nodes) / 2), np.log((1 - nodes) / 2)
            self.log_weight = np.log(weights) - self.log_x - self.log_rest
        else:
            step = min(1 / 24, 0.3 / math.sqrt(degree))
            reach = math.ceil(math.asinh(16 / min(1, self.priors.min())) / step)
            grid = step * np.arange(-reach, reach + 1)
            logit = math.pi * np.sinh(grid)
            self.log_x, self.log_rest = -np.logaddexp(0, -logit), -np.logaddexp(0, logit)
            self.log_weight = np.log(np.cosh(grid))

    def chances(self, wins: np.ndarray, losses: np.ndarray) -> np.ndarray:
        """The chance that each arm's posterior draw is largest; arrays are (arms, states)."""
        kinds, kind_of = np.unique(self.priors, axis=0, return_inverse=True)
        present, row_of = distinct_counts(kind_of, wins, losses)
        posteriors = kinds[present[:, 0]] + present[:, 1:]
        masses, below = self._tabulate(posteriors[:, :1], posteriors[:, 1:])
        return integrate(masses, below, below, row_of)

    def _tabulate(self, alpha: np.ndarray, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each posterior's mass at each node, and its distribution function there."""
        from scipy.special import betainc, betaln

        size = alpha + beta
        # Centred on the mean, so that large counts do not cancel.
        log_mass = self.log_weight + (
            alpha * (self.log_x - np.log(alpha / size))
            + beta * (self.log_rest - np.log(beta / size))
        )
        masses = np.exp(log_mass - log_mass.max(axis=1, keepdims=True))
        low = self.log_x < self.log_rest
        log_near = np.minimum(self.log_x, self.log_rest)
        near, far = np.where(low, alpha, beta), np.where(low, beta, alpha)
        tail = betainc(near, far, np.exp(log_near))
        tiny = log_near < -600  # x itself would underflow, and the leading term is all there is
        tail[:, tiny] = np.exp(near[:, tiny] * log_near[tiny] - betaln(alpha, beta)) / near[:, tiny]
        return masses / masses.sum(axis=1, keepdims=True), np.where(low, tail, 1 - tail)


def integrate(
    masses: np.ndarray, earlier: np.ndarray, later: np.ndarray, row_of: np.ndarray
) -> np.ndarray:
    """For each arm and state, the sum over nodes of its mass times the `earlier` table of each
    arm before it and the `later` table of each arm after it; scaled to sum to 1 over arms."""
    padding = ((0, 0), (0, -masses.shape[1] % WIDTH))
    tables = tuple(np.ascontiguousarray(np.pad(x, padding)) for x in (masses, earlier, later))
    chances = np.empty(row_of.shape)
    _sum_products(tables, row_of, chances, *np.zeros((2, len(row_of) * WIDTH)))
    return chances / chances.sum(axis=0)


@kernel
def _sum_products(tables: Any, row_of: Any, chances: Any, before: Any, sums: Any) -> None:
    masses, earlier, later = tables
    arms, states = row_of.shape
    nodes = masses.shape[1]
    for state in range(states):
        for node in range(0, nodes, WIDTH):
            product = spread(1.0)
            for arm in range(arms):
                store(before, arm * WIDTH, product)
                product = product * load(earlier, row_of[arm, state] * nodes + node)
            product = spread(1.0)
            for arm in range(arms - 1, -1, -1):
                at, own = row_of[arm, state] * nodes + node, arm * WIDTH
                store(sums, own, load(sums, own) + load(masses, at) * load(before, own) * product)
                product = product * load(later, at)
        for arm in range(arms):
            chances[arm, state] = total(load(sums, arm * WIDTH))
            store(sums, arm * WIDTH, spread(0.0))
