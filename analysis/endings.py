"""How runs end: final counts with their chances, and what they say about the means."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from banditproof.model.kinds import Value
from banditproof.model.numbers.accuracy import UNIT
from banditproof.model.numbers.beta_float import BetaQuadrature, quadrature_error
from banditproof.model.numbers.systems import Floats
from banditproof.model.world import BetaPrior, FixedMeans

_CHUNK = 2**20


def grouped(groups: np.ndarray, chances: np.ndarray, length: int = 0) -> np.ndarray:
    """The chance of each group. Adding millions of states one by one would lose digits, so each
    chance is split into a multiple of 2^-52, and those add exactly, and a tiny rest."""
    heads = (chances + 1) - 1
    return np.bincount(groups, heads, length) + np.bincount(groups, chances - heads, length)


@dataclass(frozen=True, eq=False)
class Endings:
    """Exact states, or simulated runs of equal chance. Arrays have shape (arms, states)."""

    wins: np.ndarray
    losses: np.ndarray
    chance: np.ndarray
    # Fixed means; or each run's own means; or a prior, of which only the posterior is known.
    truth: FixedMeans | np.ndarray | BetaPrior

    @cached_property
    def pulls(self) -> np.ndarray:
        return self.wins + self.losses

    @property
    def horizon(self) -> int:
        return int(self.pulls[:, 0].sum())

    @property
    def rounding(self) -> float:
        """What these measures add to the error of a chance, or of regret over its range."""
        if isinstance(self.truth, BetaPrior):
            return float(quadrature_error(self.truth.priors, self.horizon + 1))
        return UNIT * (len(self.wins) + 2)

    @cached_property
    def _gaps(self) -> np.ndarray:
        """Fixed means are subtracted before they are rounded, which could make them equal."""
        if isinstance(self.truth, FixedMeans):
            return self.truth.gaps(Floats())[:, None]
        assert isinstance(self.truth, np.ndarray)
        return self.truth.max(axis=0) - self.truth

    def mean(self, values: Value) -> Value:
        return (values * self.chance).sum(axis=-1)

    def variance(self, values: np.ndarray) -> float:
        return float(self.mean((values - self.mean(values)) ** 2))

    def expectation(self, function: Callable[[Value, Value], Value]) -> Value:
        """Of `function(wins, losses)`, which is tried on whole arrays before single states."""
        wins, losses = self.wins.astype(np.int64), self.losses.astype(np.int64)

        def singly(states: Value) -> np.ndarray:
            return np.array([function(wins[:, at], losses[:, at]) for at in states], float).T

        probes = np.unique(np.linspace(0, len(self.chance) - 1, 24).astype(int))
        wanted = singly(probes)
        try:
            values = np.asarray(function(wins, losses), float)
            agrees = values.shape == (*wanted.shape[:-1], len(self.chance)) and np.allclose(
                values[..., probes], wanted, rtol=1e-12, atol=0, equal_nan=True
            )
        except (TypeError, ValueError, IndexError):
            agrees = False
        return self.mean(values if agrees else singly(range(len(self.chance)))).tolist()

    @cached_property
    def _posterior(self) -> tuple[np.ndarray, np.ndarray]:
        assert isinstance(self.truth, BetaPrior)
        alpha, beta = self.truth.in_floats.T[:, :, None]
        return self.wins + alpha, self.pulls + alpha + beta

    def mean_and_spread(self) -> tuple[np.ndarray, Value]:
        """Each arm's true mean given the state, and its variance."""
        if isinstance(self.truth, FixedMeans):
            return self.truth.in_floats[:, None], 0.0
        if isinstance(self.truth, np.ndarray):
            return self.truth, 0.0
        top, size = self._posterior
        return top / size, top * (size - top) / (size**2 * (size + 1))

    def is_best(self, *raised: int) -> np.ndarray:
        """The chance that each arm is a best one, given the state and a win more on `raised`."""
        if not isinstance(self.truth, BetaPrior):
            return self._gaps == 0
        rule = BetaQuadrature(self.truth.priors, self.horizon + len(raised))
        extra = np.bincount(raised, minlength=len(self.wins))[:, None] if raised else 0
        parts = (slice(at, at + _CHUNK) for at in range(0, len(self.chance), _CHUNK))
        return np.hstack(
            [rule.chances(self.wins[:, at] + extra, self.losses[:, at]) for at in parts]
        )

    def regrets(self) -> np.ndarray | None:
        """Each state's regret, if the means are known."""
        if isinstance(self.truth, BetaPrior):
            return None
        return (self._gaps * self.pulls).sum(axis=0)

    def regret_moments(self) -> tuple[float, float]:
        """The mean and variance. Under a prior, regret is the sum over k of (T [k is best] - n_k)
        mu_k, and a factor mu_k under the integral is one more win on arm k."""
        if (regrets := self.regrets()) is not None:
            return float(self.mean(regrets)), self.variance(regrets)
        assert isinstance(self.truth, BetaPrior)
        (top, size), pulls, horizon = self._posterior, self.pulls, self.horizon
        mean = horizon * self.truth.best_mean(Floats()) - self.mean(self.wins.sum(axis=0))
        square = 0.0
        for j, k in combinations_with_replacement(range(len(pulls)), 2):
            moment = top[j] / size[j] * (top[k] + (j == k)) / (size[k] + (j == k))
            best = horizon * self.is_best(j, k)
            product = (j == k) * horizon * best[j] - best[j] * pulls[k] - best[k] * pulls[j]
            square += (1 + (j != k)) * self.mean(moment * (product + 1.0 * pulls[j] * pulls[k]))
        return float(mean), max(float(square - mean**2), 0.0)
