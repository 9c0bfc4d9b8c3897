"""Means of runs at each checkpoint, and their intervals."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from banditmodel.compiled.jit import kernel
from banditmodel.compiled.vectors import WIDTH, load, spread, total

MISS = 0.05  # the chance that an interval misses


@dataclass(frozen=True)
class Moments:
    runs: int
    mean: np.ndarray
    squares: np.ndarray  # the sum of squared distances from the mean

    @classmethod
    def of(cls, values: np.ndarray) -> "Moments":
        """`values` has a row for each checkpoint and a column for each run."""
        mean, squares = np.empty((2, len(values)))
        _summarise(values, mean, squares)
        return cls(values.shape[1], mean, squares)

    @classmethod
    def joined(cls, spans: list["Moments"]) -> "Moments":
        """The same runs, at the checkpoints of each span in turn."""
        means, squares = zip(*((span.mean, span.squares) for span in spans), strict=True)
        return cls(spans[0].runs, np.concatenate(means), np.concatenate(squares))

    def __add__(self, other: "Moments") -> "Moments":
        runs, step = self.runs + other.runs, other.mean - self.mean
        between = step**2 * (self.runs * other.runs / runs)
        return Moments(
            runs, self.mean + step * (other.runs / runs), self.squares + other.squares + between
        )

    def at_least_as_spread_as(self, other: "Moments") -> "Moments":
        scaled = other.squares * ((self.runs - 1) / max(other.runs - 1, 1))
        return Moments(self.runs, self.mean, np.maximum(self.squares, scaled))

    @property
    def stderr(self) -> np.ndarray:
        return np.sqrt(self.squares / (self.runs * max(self.runs - 1, 1)))

    def half_width(self, reach: np.ndarray, miss: float = MISS) -> np.ndarray:
        """Student's interval, for runs that lie at most `reach` apart.

        If every run agreed, a different outcome of chance ln(1/miss)/runs could have been missed.
        """
        if self.runs == 1:
            return reach
        unseen = reach * min(1, math.log(1 / miss) / self.runs)
        return np.where(self.squares > 0, _student(miss, self.runs - 1) * self.stderr, unseen)


def _student(miss: float, freedom: int) -> float:
    if freedom < 1000:
        from scipy.special import stdtrit  # slow to import, and only needed here

        return float(-stdtrit(freedom, miss / 2))
    z = -NormalDist().inv_cdf(miss / 2)  # then Fisher's expansion in 1/freedom
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)


@kernel
def _summarise(values: np.ndarray, mean: np.ndarray, squares: np.ndarray) -> None:
    runs = values.shape[1]
    whole = runs & -WIDTH
    for row in range(len(values)):
        centre = values[row, 0]  # so that runs which all agree give exactly no spread
        for _ in range(2):
            sums, powers = spread(0.0), spread(0.0)
            for run in range(0, whole, WIDTH):
                distance = load(values, row * runs + run) - centre
                sums, powers = sums + distance, powers + distance * distance
            shift, squares[row] = total(sums), total(powers)
            for run in range(whole, runs):
                shift += values[row, run] - centre
                squares[row] += (values[row, run] - centre) ** 2
            centre += shift / runs
        mean[row] = centre
