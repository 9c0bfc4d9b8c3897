"""Exact regret after every pull, with an interval that holds it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb

from banditmodel.counts import Counts
from banditmodel.numbers.systems import Floats, NumberSystem, Precise
from banditmodel.policy import Policy
from banditmodel.world import FixedMeans, World
from exact.pulls import follow

_UNIT = 2.0**-53


@dataclass(frozen=True)
class ExactCurve:
    """Entry i is the regret of the first i pulls. Balls and fractions carry their own accuracy."""

    regret: np.ndarray
    arm_chances: np.ndarray  # entry i is for pull i + 1
    doubtful: bool  # a near tie could not be settled
    low: np.ndarray | None = None
    high: np.ndarray | None = None

    @property
    def width(self) -> float:
        return 0.0 if self.low is None or self.high is None else float(self.high[-1] - self.low[-1])


def exact_regret(
    policy: Policy,
    world: World,
    horizon: int,
    numbers: NumberSystem,
    threads: int = 1,
    start: Counts | None = None,
) -> ExactCurve:
    """Regret is the sum over pulls of gap times chance, or under a prior of E[best] less reward."""
    fixed = isinstance(world, FixedMeans)
    with numbers.working():
        best = None if fixed else world.after(start or Counts.none(world.arms)).best_mean(numbers)
        pulls = follow(policy, world, horizon, numbers, threads, start)
        if isinstance(world, FixedMeans):
            terms = losses = (pulls.arm_chances * world.gaps(numbers)).sum(axis=1)
        else:
            terms, losses = pulls.rewards, np.array([best]) - pulls.rewards
        regret = _running(losses, numbers)
        gap = world.largest_gap
        doubtful = any(float(mass) > 1e-15 for mass in pulls.doubted[-1:])
        if isinstance(numbers, Precise):
            doubts = _running(pulls.doubted, numbers)
            regret += numbers.array([arb(0, (doubt * gap * 2).abs_upper()) for doubt in doubts])
        if not isinstance(numbers, Floats):
            return ExactCurve(regret, pulls.arm_chances, doubtful)
    # The rounding allowance: 8 units for each step that a pull's mass has taken, and 64 units
    # of the largest gap for the policy's chances.
    steps = np.arange(1, len(terms) + 1)
    either_way = _running(_UNIT * (8 * steps * terms + 64 * gap) + gap * pulls.doubted, numbers)
    # Missing mass would have added regret on fixed means, and reward under a prior.
    missing = _running(gap * pulls.dropped, numbers)
    low, high = regret - either_way - missing * (not fixed), regret + either_way + missing * fixed
    return ExactCurve(regret, pulls.arm_chances, doubtful, np.maximum(low, 0), high)


def _running(terms: np.ndarray, numbers: NumberSystem) -> Any:
    sums = np.append(numbers.array([0]), terms)
    if isinstance(numbers, Floats):  # a plain running sum would add an error of its own
        return np.cumsum(sums, dtype=np.longdouble).astype(float)
    return np.cumsum(sums)
