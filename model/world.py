"""Worlds: Bernoulli arms whose means are fixed, or drawn from Beta priors."""

import keyword
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import ClassVar, Self

import numpy as np

from banditproof.model import arm_lists, limits, values
from banditproof.model.arm_lists import Names
from banditproof.model.counts import Counts, distinct_counts
from banditproof.model.errors import BanditError, TooLargeError
from banditproof.model.kinds import Scalar, Unread
from banditproof.model.numbers.beta_exact import chance_largest
from banditproof.model.numbers.beta_float import expected_largest
from banditproof.model.numbers.systems import Floats, NumberSystem, Symbolic
from banditproof.model.values import BetaParameters


@dataclass(frozen=True)
class World(ABC):
    names: Names = field(default=(), kw_only=True)
    steady: ClassVar[bool] = True  # the means are the same at every pull

    def at(self, t: int) -> "World":
        """The steady world that pull t meets. One that is not steady must give fixed means."""
        return self

    def unnamed(self) -> Self:
        return replace(self, names=())

    def arm_label(self, arm: int) -> str:
        name = self.names[arm] if self.names else ""
        return f"arm {arm} ({name})" if name else f"arm {arm}"

    @property
    @abstractmethod
    def arms(self) -> int: ...

    @property
    @abstractmethod
    def largest_gap(self) -> float:
        """The most regret that one pull can cost."""

    @abstractmethod
    def outcome_chances(
        self, arm: int, wins: np.ndarray, losses: np.ndarray, numbers: NumberSystem
    ) -> tuple[Scalar, Scalar]:
        """The chances that the arm wins and loses next: scalars, or one for each state."""

    @abstractmethod
    def weights(self, arm: int) -> tuple[float, float, float, float]:
        """(w, l, w + l, slope): a win has chance (w + slope * wins) / (w + l + slope * pulls)."""

    def can_happen(self, arm: int) -> tuple[bool, bool]:
        """Whether the arm can win, and whether it can lose."""
        return True, True

    @abstractmethod
    def best_mean(self, numbers: NumberSystem) -> Scalar:
        """E[the largest mean]."""

    @abstractmethod
    def after(self, counts: Counts) -> "World":
        """The world as it stands for someone who has seen `counts`."""


@dataclass(frozen=True)
class FixedMeans(World):
    """Known means. A mean may be a symbol's name, and then the first arm is the best."""

    means: tuple[Scalar, ...]

    @property
    def arms(self) -> int:
        return len(self.means)

    @property
    def symbols(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(mean for mean in self.means if isinstance(mean, str)))

    @property
    def largest_gap(self) -> float:
        return 1.0 if self.symbols else float(max(self.means) - min(self.means))

    def _mean_and_complement(self, mean: Scalar, numbers: NumberSystem) -> tuple[Scalar, Scalar]:
        if isinstance(mean, str) and isinstance(numbers, Symbolic):
            return numbers.mean_and_complement(mean)
        return numbers.of(mean), numbers.of(1 - mean)

    def outcome_chances(
        self, arm: int, wins: np.ndarray, losses: np.ndarray, numbers: NumberSystem
    ) -> tuple[Scalar, Scalar]:
        return self._mean_and_complement(self.means[arm], numbers)

    def weights(self, arm: int) -> tuple[float, float, float, float]:
        return float(self.means[arm]), float(1 - self.means[arm]), 1.0, 0.0

    def best_mean(self, numbers: NumberSystem) -> Scalar:
        return self._mean_and_complement(
            self.means[0] if self.symbols else max(self.means), numbers
        )[0]

    def can_happen(self, arm: int) -> tuple[bool, bool]:
        return self.means[arm] != 0, self.means[arm] != 1

    def gaps(self, numbers: NumberSystem) -> np.ndarray:
        """The best mean less each mean, subtracted before any rounding."""
        if not self.symbols:
            best = max(self.means)
            return numbers.array([best - mean for mean in self.means])
        means = [self._mean_and_complement(mean, numbers)[0] for mean in self.means]
        return np.fromiter((means[0] - mean for mean in means), object)

    @cached_property
    def in_floats(self) -> np.ndarray:
        return np.array(self.means, dtype=float)

    def after(self, counts: Counts) -> World:
        return self

    def texts(self) -> list[str]:
        return [mean if isinstance(mean, str) else values.show(mean) for mean in self.means]

    def __str__(self) -> str:
        return f"means ({', '.join(arm_lists.written(self.texts(), self.names))})"


@dataclass(frozen=True)
class BetaPrior(World):
    """Each arm's mean is drawn independently from its own Beta distribution."""

    priors: tuple[BetaParameters, ...]

    @property
    def arms(self) -> int:
        return len(self.priors)

    @property
    def largest_gap(self) -> float:
        return 1.0

    def outcome_chances(
        self, arm: int, wins: np.ndarray, losses: np.ndarray, numbers: NumberSystem
    ) -> tuple[Scalar, Scalar]:
        alpha, beta = self.priors[arm]
        if isinstance(numbers, Floats):
            size = wins + (losses + float(alpha + beta))
            return (wins + float(alpha)) / size, (losses + float(beta)) / size
        if not len(wins):
            return 0, 0
        present, (row_of,) = distinct_counts(np.zeros(1, int), wins[None], losses[None])
        means = [(alpha + s) / (alpha + beta + s + f) for _, s, f in present.tolist()]
        return numbers.array(means)[row_of], numbers.array([1 - mean for mean in means])[row_of]

    def weights(self, arm: int) -> tuple[float, float, float, float]:
        alpha, beta = self.priors[arm]
        return float(alpha), float(beta), float(alpha + beta), 1.0

    def best_mean(self, numbers: NumberSystem) -> Scalar:
        return _best_mean(self.priors, numbers)

    @cached_property
    def in_floats(self) -> np.ndarray:
        return np.array(self.priors, dtype=float)

    def after(self, counts: Counts) -> World:
        seen = zip(self.priors, counts.wins, counts.losses, strict=True)
        return BetaPrior(
            tuple((alpha + s, beta + f) for (alpha, beta), s, f in seen), names=self.names
        )

    def __str__(self) -> str:
        shown = [f"Beta({values.show(alpha)}, {values.show(beta)})" for alpha, beta in self.priors]
        if len(set(shown)) == 1 and not self.names:
            return f"{self.arms} arms from {shown[0]}"
        return f"arms from {', '.join(arm_lists.written(shown, self.names))}"


@lru_cache(maxsize=256)
def _best_mean(priors: tuple[BetaParameters, ...], numbers: NumberSystem) -> Scalar:
    """x f(x; a, b) = a/(a + b) f(x; a + 1, b), so E[best] sums chances of being largest."""
    if isinstance(numbers, Floats):
        return expected_largest(priors).value
    best = numbers.of(0)
    for alpha, beta in set(priors):
        arm = priors.index((alpha, beta))
        raised = (*priors[:arm], (alpha + 1, beta), *priors[arm + 1 :])
        with numbers.working():
            chance = chance_largest(raised, arm)
            weight = priors.count((alpha, beta)) * alpha / (alpha + beta)
            best += numbers.of(weight) * numbers.of(chance)
    return best


def read_worlds(means: Unread, prior: Unread, arms: Unread, symbolic: bool = False) -> list[World]:
    """The worlds that a user asked for: one or more lists of means, or one prior."""
    if (means is None) == (prior is None):
        raise BanditError("give either --means, such as 0.8,0.6, or --prior, such as 1,1")
    count = None if arms is None else values.whole("arms", arms, 2, limits.ARMS)
    if prior is not None:
        if symbolic:
            raise BanditError("symbolic numbers need named means, such as --means p,q, not a prior")
        priors, names = arm_lists.read_priors(prior)
        if len(names) == 1:
            raise BanditError("a named prior is that of one arm; give one for each arm")
        return [BetaPrior(values.for_each_arm(priors, count or max(2, len(priors))), names=names)]
    instances, listed = [], 0
    for given in values.lists("means", means):  # count them all first, since reading is slower
        instances.append(arm_lists.read_per_arm("means", given))
        if (listed := listed + len(instances[-1].entries)) > limits.MEANS:
            raise TooLargeError(f"the instances can have at most {limits.MEANS:,} means in all")
    worlds: list[World] = [_fixed(instance, symbolic) for instance in instances]
    if count is not None and any(world.arms != count for world in worlds):
        raise BanditError(f"--arms {count} disagrees with the number of means; leave it out")
    return worlds


def _fixed(given: arm_lists.PerArm, symbolic: bool) -> FixedMeans:
    members, names = given
    if len(members) < 2:
        raise BanditError("a bandit needs two or more arms; give a mean for each, such as 0.8,0.6")
    world = FixedMeans(tuple(_mean(member, symbolic) for member in members), names=names)
    known = [mean for mean in world.means if isinstance(mean, Fraction)]
    if world.symbols and isinstance(world.means[0], Fraction) and max(known) > world.means[0]:
        raise BanditError("with symbolic means the best arm comes first; reorder them")
    return world


def _mean(given: Unread, symbolic: bool) -> Fraction | str:
    text = given.strip() if isinstance(given, str) else ""
    if text.isidentifier() and text.lower() not in (str(math.nan), str(math.inf)):
        if not symbolic or keyword.iskeyword(text):
            raise BanditError(
                f"the mean {text[:60]!r} is not a number; names such as p,q need --numbers symbolic"
            )
        return text
    mean = values.number("a mean", given)
    if not 0 <= mean <= 1:
        hint = (
            " (write decimals with a point, as in 0.8,0.6, or 4%,5%)"
            if mean.denominator == 1
            else ""
        )
        raise BanditError(f"a mean must be from 0 to 1, not {values.show(mean)}{hint}")
    return mean
