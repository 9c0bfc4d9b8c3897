"""Polynomials on the unit interval or square, in the Bernstein basis C(n, k) x^k (1 - x)^(n - k).

Such a polynomial lies below its largest coefficient and equals its corner coefficients at the
corners. Halving the domain tightens both, which encloses the maximum between any grid's points.
"""

import heapq
from functools import lru_cache
from itertools import count, product
from typing import NamedTuple

import numpy as np

_MOST_HALVINGS = 3000


def basis(degree: int, points: np.ndarray) -> list[np.ndarray]:
    """For each degree up to this one, the basis at each point: shape (points, degree + 1)."""
    tables, x = [np.ones((len(points), 1))], points[:, None]
    for _ in range(degree):
        tables.append(
            np.pad(tables[-1] * (1 - x), ((0, 0), (0, 1)))
            + np.pad(tables[-1] * x, ((0, 0), (1, 0)))
        )
    return tables


def times_x(coefficients: np.ndarray, axis: int) -> np.ndarray:
    """The product with that axis's variable, one degree higher."""
    moved = np.moveaxis(coefficients, axis, -1)
    size = moved.shape[-1]
    raised = np.concatenate([0 * moved[..., :1], moved * (np.arange(1, size + 1) / size)], axis=-1)
    return np.moveaxis(raised, -1, axis)


def elevated(coefficients: np.ndarray, axis: int) -> np.ndarray:
    """The same polynomial, one degree higher along that axis."""
    return times_x(coefficients, axis) + np.flip(times_x(np.flip(coefficients, axis), axis), axis)


@lru_cache(maxsize=4)
def _halves(degree: int) -> tuple[np.ndarray, np.ndarray]:
    """De Casteljau's matrices, for the lower and the upper half."""
    lower = np.vstack(
        [
            np.pad(row, ((0, 0), (0, degree - n)))
            for n, row in enumerate(basis(degree, np.array([0.5])))
        ]
    )
    return lower, lower[::-1, ::-1].copy()


class Maximum(NamedTuple):
    low: float  # attained at `place`
    high: float
    place: tuple[float, ...]


def maximum(polynomials: list[np.ndarray], width: float) -> Maximum:
    """The largest value of any of them, by branch and bound."""
    best, order = Maximum(-np.inf, 0, ()), count()
    boxes: list[tuple[float, int, np.ndarray, np.ndarray, np.ndarray]] = []

    def add(coefficients: np.ndarray, start: np.ndarray, size: np.ndarray) -> None:
        nonlocal best
        for corner in product((0, 1), repeat=coefficients.ndim):
            if (
                value := float(coefficients[tuple(-end for end in corner)])
            ) > best.low + width / 100:
                best = Maximum(value, 0, tuple((start + size * corner).tolist()))
        if (top := float(coefficients.max())) > best.low + width:
            heapq.heappush(boxes, (-top, next(order), coefficients, start, size))

    for coefficients in polynomials:
        add(coefficients, np.zeros(coefficients.ndim), np.ones(coefficients.ndim))
    for _ in range(_MOST_HALVINGS):
        if not boxes or -boxes[0][0] <= best.low + width:
            break
        _, _, coefficients, start, size = heapq.heappop(boxes)
        axis = int(size.argmax())
        step = size * (np.arange(len(size)) == axis) / 2
        for side, matrix in enumerate(_halves(coefficients.shape[axis] - 1)):
            add(
                coefficients @ matrix.T if axis else matrix @ coefficients,
                start + side * step,
                size - step,
            )
    return best._replace(high=max(best.low + width, -boxes[0][0] if boxes else -np.inf))
