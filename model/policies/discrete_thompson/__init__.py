"""Thompson sampling with a prior that is uniform on finitely many means.

Let P_j(x) be arm j's posterior and B_j(x) its chance of a draw below x. Draws can tie, and
1/(1 + ties) is the integral of z^ties over [0, 1], so with even ties

    chance of arm k = sum over x of P_k(x) times the integral of the product of B_j + z P_j.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import fmpq

from banditproof.model import limits, values
from banditproof.model.counts import distinct_counts
from banditproof.model.errors import BanditError, TooLargeError
from banditproof.model.numbers.accuracy import UNIT, Accuracy, Form
from banditproof.model.numbers.beta_float import gauss_legendre
from banditproof.model.numbers.node_sums import integrate
from banditproof.model.numbers.real import Real, rational
from banditproof.model.policies.discrete_thompson import compiled
from banditproof.model.policy import Policy, call_text
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.rule import (
    Decisions,
    Effort,
    Rows,
    Rule,
    Scores,
    SmallChances,
    pulls_made,
)
from banditproof.model.rules.ties import read_ties
from banditproof.model.values import Number, Numbers
from banditproof.model.world import World


@dataclass
class _DiscreteThompson(Rule):
    name: str
    support: tuple[Fraction, ...]
    arms: int
    even_ties: bool
    least_sure_chance = 1e-250  # its chances come from logarithms, and no sum cancels

    @property
    def symmetric(self) -> bool:
        return self.even_ties

    @property
    def effort(self) -> Effort:
        cell, move = 1 + len(self.support) / 14, 1 + len(self.support) * self.arms / 250
        return Effort(cell, move, pair=2 * (6 + cell), arm=6 + cell)

    def exact(self, wins: np.ndarray, losses: np.ndarray, real: type[Real] = Real) -> Decisions:
        present, row_of = distinct_counts(np.zeros(self.arms, int), wins, losses)
        points = [rational(x) for x in self.support]
        weights = np.array([[x**s * (1 - x) ** f for x in points] for _, s, f in present.tolist()])
        at, below = _posteriors(weights)
        chances = np.empty(wins.shape, object)
        for arm, own in enumerate(row_of):
            powers = [at[own]]  # coefficients of a polynomial in z
            for other in (k for k in range(self.arms) if k != arm):
                under, level = below[row_of[other]], at[row_of[other]]
                if self.even_ties:
                    pairs = zip([*powers, 0], [0, *powers], strict=True)
                    powers = [under * same + level * lower for same, lower in pairs]
                else:
                    powers = [powers[0] * (under + level if other > arm else under)]
            chances[arm] = sum(x.sum(axis=1) * fmpq(1, n + 1) for n, x in enumerate(powers))
        return Decisions(chances, np.zeros(wins.shape[1], bool))

    def floats(self, wins: np.ndarray, losses: np.ndarray) -> Decisions:
        present, row_of = distinct_counts(np.zeros(self.arms, int), wins, losses)
        logs = self._tables.logs[:, : len(self.support)]
        heads, tails = present[:, 1:] @ logs[:2], present[:, 1:] @ logs[3:]
        at, below = _posteriors(np.exp(heads - (heads + tails).max(axis=1, keepdims=True) + tails))
        if self.even_ties:  # Gauss-Legendre is exact for the polynomial in z
            nodes, weights = gauss_legendre((self.arms + 1) // 2)
            earlier = later = np.hstack([below + at * z for z in nodes])
            at = np.hstack([at * weight for weight in weights])
        else:
            earlier, later = below, below + at
        return Decisions(integrate(at, earlier, later, row_of), np.zeros(wins.shape[1], bool))

    def small_chances(self, wins: np.ndarray, losses: np.ndarray) -> SmallChances:
        """Each is a sum of positive products, of weights whose logarithms add up to under 600."""
        units = 2000 + self.arms * (len(self.support) + pulls_made(wins, losses) * 2.0**-17)
        return SmallChances(self.floats(wins, losses).chances, UNIT * units)

    def accuracy(self, form: Form, pulls: np.ndarray) -> Accuracy:
        """Mostly the rounding of sums over the support. Errors of unequal terms tend to cancel,
        but those of a flat posterior can all lean one way, so their drift is measured."""
        points = len(self.support)
        flat = np.cumsum(np.full(points, 1 / points)) - np.arange(1, points + 1) / points
        units = 4 + self.arms + points**0.5 + pulls * 2.0**-19
        return Accuracy(UNIT * units + self.arms * np.abs(flat).max() / 2)

    def scores(self) -> Scores:
        return compiled.scores(self._tables, self.arms, self.even_ties)

    def rows(self) -> Rows:
        return compiled.rows(self._tables, self.even_ties)

    @cached_property
    def _tables(self) -> RuleParams:
        return compiled.tables(self.support)

    def check(self, world: World, horizon: int, batched: bool) -> None:
        mixed = any(all(world.can_happen(arm)) for arm in range(self.arms))
        if horizon > 2 and mixed and self.support == (0, 1):
            raise BanditError(
                f"on {world}, {self.name} can meet a history with zero likelihood under every "
                "mean that it allows; add a point between 0 and 1"
            )


def _posteriors(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """P and B for each row of likelihoods."""
    at = weights / weights.sum(axis=1, keepdims=True)
    return at, np.hstack([0 * at[:, :1], np.cumsum(at, axis=1)[:, :-1]])


def discrete_thompson(
    points: Number = 101, support: Numbers | None = None, ties: str = "even"
) -> Policy:
    """Thompson sampling with each arm's prior uniform on `support`, or on an even grid of
    `points` means that includes 0 and 1."""
    count, ties = values.whole("points", points, 2, limits.POINTS), read_ties(ties)
    if support is None:
        means = [Fraction(k, count - 1) for k in range(count)]
        text = call_text(discrete_thompson, points=count, ties=ties)
    else:
        if len(listed := values.items("support", support)) > limits.POINTS:
            raise TooLargeError(f"a support can have at most {limits.POINTS:,} points")
        means = sorted({values.probability("a point of support", x) for x in listed})
        if len(means) < 2 or count not in (101, len(means)):
            raise BanditError("give either points, or a support of two or more different means")
        text = call_text(discrete_thompson, support=means, ties=ties)
    return Policy(
        text, lambda arms, horizon: _DiscreteThompson(text, tuple(means), arms, ties == "even")
    )
