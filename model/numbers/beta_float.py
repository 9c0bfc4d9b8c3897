"""The integral of `beta_exact` in floats, by quadrature, for many states at once."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from flint import arb

from banditproof.model.counts import distinct_counts
from banditproof.model.kinds import Value
from banditproof.model.numbers.accuracy import UNIT
from banditproof.model.numbers.beta_exact import first_is_larger
from banditproof.model.numbers.node_sums import integrate
from banditproof.model.numbers.precision import precision
from banditproof.model.numbers.real import rational
from banditproof.model.values import BetaParameters

_NEGLIGIBLE = -50.0  # the log of a node's mass, against the heaviest node's
_LEAST_FLOAT_LOG = -745.0
_LEAST_LOG = -600.0  # of an x that is safely a float


class _Nodes(NamedTuple):
    """Points x with ln x and ln(1 - x), and weights for an integral over the log odds."""

    log_x: np.ndarray
    log_rest: np.ndarray
    log_weight: np.ndarray


@lru_cache(maxsize=256)
def gauss_legendre(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Rising nodes in (0, 1) and their weights, each rounded once. numpy's lose several digits
    near the ends, where a lopsided posterior has all its mass."""
    with precision(100):
        roots = [arb.legendre_p_root(count, k, weight=True) for k in range(count)]
        nodes, weights = np.array([[float((1 - x) / 2), float(w / 2)] for x, w in roots]).T
    return nodes, weights


def _polynomial_nodes(degree: int) -> _Nodes:
    x, weights = gauss_legendre(degree // 2 + 1)
    log_x = np.where(x < 0.5, np.log(x), np.log1p(-x[::-1]))
    return _Nodes(log_x, log_x[::-1], np.log(weights / (x * x[::-1])))


def _tanh_sinh_nodes(size: float, least_shape: float, arms: int) -> _Nodes:
    # The largest of many draws is narrowly spread, however wide each is.
    step = min(1 / 24, 0.3 / math.sqrt(size), 1 / (6 * math.log(arms)))
    reach = math.ceil(math.asinh(16 / min(1, least_shape)) / step)
    grid = step * np.arange(-reach, reach + 1)
    log_x = -np.logaddexp(0, -math.pi * np.sinh(grid))
    return _Nodes(log_x, log_x[::-1], np.log(np.cosh(grid)))


class BetaQuadrature:
    """Nodes on which the chance of being largest is good to rounding, up to `pulls` pulls.

    With whole priors the integrand is a polynomial, which Gauss-Legendre integrates exactly.
    Otherwise the tanh-sinh rule follows the singularities at 0 and 1, in logarithms.
    """

    def __init__(self, priors: Sequence[BetaParameters], pulls: int) -> None:
        self.priors = np.array(priors, dtype=float)
        size = float(self.priors.sum()) + pulls
        if size < 400 and all(x.denominator == 1 for prior in priors for x in prior):
            self.nodes = _polynomial_nodes(int(size) - len(priors))
        else:
            # Every posterior lies between these two, so nodes beyond them carry nothing.
            nodes = _tanh_sinh_nodes(size, self.priors.min(), len(priors))
            least, most = self.priors.min(axis=0), self.priors.max(axis=0) + pulls
            alpha, beta = np.array([[least[0], most[0]], [most[1], least[1]]])[:, :, None]
            used = np.flatnonzero((_log_masses(nodes, alpha, beta) > _NEGLIGIBLE).any(axis=0))
            self.nodes = _Nodes(*(part[used[0] : used[-1] + 1] for part in nodes))

    def chances(self, wins: np.ndarray, losses: np.ndarray) -> np.ndarray:
        """The chance that each arm's posterior draw is largest; arrays are (arms, states)."""
        kinds, kind_of = np.unique(self.priors, axis=0, return_inverse=True)
        present, row_of = distinct_counts(kind_of.ravel(), wins, losses)
        masses, below = self.tables(kinds[present[:, 0]] + present[:, 1:])
        return integrate(masses, below, below, row_of)

    def tables(self, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row (alpha, beta) and node: its mass, and the chance of a draw below it."""
        masses, tails, upper = _tabulate(self.nodes, shapes)
        return masses, np.where(upper, 1 - tails, tails)

    def fine_chances(self, wins: np.ndarray, losses: np.ndarray) -> np.ndarray:
        """Likewise, but keeping the far tails, so that the smallest chances are accurate too."""
        kinds, kind_of = np.unique(self.priors, axis=0, return_inverse=True)
        present, row_of = distinct_counts(kind_of.ravel(), wins, losses)
        shapes = kinds[present[:, 0]] + present[:, 1:]
        masses, tails, upper = _tabulate(self.nodes, shapes, negligible=_LEAST_FLOAT_LOG)
        below = np.where(upper, 1 - tails, tails)
        row, node = np.nonzero(upper & (below < 1e-3))  # there the subtraction cancelled
        below[row, node] = _lower_tails(shapes[row], _Nodes(*(x[node] for x in self.nodes)))
        return integrate(masses, below, below, row_of)


def quadrature_error(priors: Sequence[BetaParameters], pulls: Value) -> Value:
    """The most by which the quadrature misses the chance of any set of arms, after these pulls.

    Rounding moves a node by a few units in its last place, which matters more as a posterior
    narrows. The constants are tested against balls, not derived.
    """
    sharpest = float(max(alpha + beta for alpha, beta in priors))
    return UNIT * (16 + len(priors) + 4 * np.sqrt(sharpest + pulls))


def fine_error(priors: Sequence[BetaParameters], pulls: int) -> float:
    """The relative error of `fine_chances`. Far in a tail, moving a node matters as many times as
    there are counts. The constants are tested against balls, not derived."""
    return UNIT * (2000 + 16 * (float(sum(map(sum, priors))) + pulls))


class Approximation(NamedTuple):
    value: float
    error: float


@lru_cache(maxsize=256)
def expected_largest(priors: tuple[BetaParameters, ...]) -> Approximation:
    """The mean of the largest draw, one from each."""
    if len(priors) == 2:  # x f(x; a, b) = a/(a + b) f(x; a + 1, b)
        with precision(80):
            terms = [
                rational(a / (a + b)) * first_is_larger((a + 1, b), other)
                for (a, b), other in (priors, priors[::-1])
            ]
            return Approximation(float(sum(terms)), UNIT)
    rule = BetaQuadrature(priors, 1)  # the factor x counts as a pull
    kinds, counts = np.unique(rule.priors, axis=0, return_counts=True)
    all_below, density = np.ones(len(rule.nodes.log_x)), np.zeros(len(rule.nodes.log_x))
    for kind, count in zip(kinds, counts, strict=True):
        (masses,), (tails,), (upper,) = _tabulate(rule.nodes, kind[None])
        below = np.where(upper, 1 - tails, tails)
        others = below ** (count - 1)
        density = others * (density * below + count * masses * all_below)
        all_below = all_below * others * below
    mean = (density * np.exp(rule.nodes.log_x)).sum() / density.sum()
    return Approximation(float(mean), float(quadrature_error(priors, 1)))


def _log_masses(nodes: _Nodes, alpha: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """ln of weight x^alpha (1 - x)^beta, less its largest value. Shapes are columns."""
    # Let y be x or 1 - x, whichever has the smaller mean, and measure it from that mean. Close to
    # it the two terms nearly cancel, so there both come from one difference.
    flipped, small, large = alpha > beta, np.minimum(alpha, beta), np.maximum(alpha, beta)
    log_y = np.where(flipped, nodes.log_rest, nodes.log_x)
    log_other = np.where(flipped, nodes.log_x, nodes.log_rest)
    mean = small / (small + large)
    excess = np.exp(log_y) - mean
    close = np.abs(excess) < mean / 2
    excess = np.where(close, excess, 0)
    logs = nodes.log_weight + np.where(
        close,
        small * np.log1p(excess / mean) + large * np.log1p(-excess / (1 - mean)),
        small * (log_y - np.log(mean)) + large * (log_other - np.log1p(-mean)),
    )
    return logs - logs.max(axis=1, keepdims=True)


def _tabulate(
    nodes: _Nodes, shapes: np.ndarray, negligible: float = _NEGLIGIBLE
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row (alpha, beta) and node: its mass, the chance of one side of the node, and
    whether that is the upper side."""
    from scipy.special import betainc

    logs = _log_masses(nodes, shapes[:, :1], shapes[:, 1:])
    masses = np.exp(logs)
    # Where a posterior has no mass, the side away from its peak has no chance.
    tails = np.zeros(logs.shape)
    upper = np.arange(logs.shape[1]) > logs.argmax(axis=1)[:, None]
    row, node = np.nonzero(logs > negligible)
    upper[row, node] = high = (nodes.log_x > nodes.log_rest)[node]
    # For two whole shapes scipy takes a power of the rounded 1 - x, and so loses a unit for each
    # unit of the larger. The next float up gets its other methods, and is as good a shape.
    shapes = np.where(shapes > 40, np.nextafter(shapes, math.inf), shapes)
    near, far = shapes[row, high.astype(int)], shapes[row, 1 - high]
    log_near = np.minimum(nodes.log_x, nodes.log_rest)[node]
    # Where x itself would underflow, the tail is a multiple of x^near.
    held = np.maximum(log_near, _LEAST_LOG)
    tails[row, node] = betainc(near, far, np.exp(held)) * np.exp(near * (log_near - held))
    return masses / masses.sum(axis=1, keepdims=True), tails, upper


def _lower_tails(shapes: np.ndarray, nodes: _Nodes) -> np.ndarray:
    """For a row (alpha, beta) at each node above 1/2. Near 1, rounding x would lose 1 - x."""
    from scipy.special import betainc, betaincc

    tails = betainc(*shapes.T, np.exp(nodes.log_x))
    near_one = nodes.log_rest < math.log(1e-3)
    (alpha, beta), log_rest = shapes[near_one].T, nodes.log_rest[near_one]
    # Where 1 - x would underflow, the upper tail is a multiple of (1 - x)^beta.
    held = np.maximum(log_rest, _LEAST_LOG)
    below = betaincc(beta, alpha, np.exp(held))
    tails[near_one] = below - (1 - below) * np.expm1(beta * (log_rest - held))
    return tails
