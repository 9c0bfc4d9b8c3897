"""Exact regret after every pull, with an interval that holds it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb

from banditproof.exact.allowance import MARGIN, allowance
from banditproof.exact.planner import follow
from banditproof.model.counts import Counts
from banditproof.model.numbers.accuracy import UNIT
from banditproof.model.numbers.beta_float import expected_largest
from banditproof.model.numbers.systems import Floats, NumberSystem, Precise
from banditproof.model.policy import Policy
from banditproof.model.world import BetaPrior, FixedMeans, World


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
    first = start.t if start else 0
    fixed = isinstance(world.at(first), FixedMeans)
    now = world.after(start or Counts.none(world.arms))
    with numbers.working():
        best = None if fixed else now.best_mean(numbers)
        pulls = follow(policy, world, horizon, numbers, threads, start)
        if fixed:
            gaps = _gaps(world, range(first, horizon), numbers)
            terms = losses = (pulls.arm_chances * gaps).sum(axis=1)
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
    relative, misplaced = allowance(policy, world, horizon, pulls.trace, first)
    best_error = expected_largest(now.priors).error if isinstance(now, BetaPrior) else 0.0
    # Each gap is rounded, multiplied and added.
    errors = (relative + UNIT * (world.arms + 2)) * terms + best_error
    errors += gap * (misplaced + MARGIN * pulls.doubted)
    running_sum = np.arange(len(regret)) * float(np.finfo(np.longdouble).eps) + 4 * UNIT
    either_way = _running(errors, numbers) + running_sum * _running(np.abs(losses), numbers)
    # Missing mass would have added regret on fixed means, and reward under a prior.
    missing = _running(MARGIN * gap * pulls.dropped, numbers)
    low, high = regret - either_way - missing * (not fixed), regret + either_way + missing * fixed
    if isinstance(world, FixedMeans) and pulls.strayed is not None:
        best_arm = int(np.argmin(world.gaps(numbers)))
        high += _running(MARGIN * gap * pulls.strayed[:, best_arm], numbers)
        low -= _running(MARGIN * gap * pulls.strayed[:, 1 - best_arm], numbers)
    most = np.maximum(np.arange(len(regret)) * gap * (1 + 4 * UNIT), regret)
    return ExactCurve(regret, pulls.arm_chances, doubtful, low.clip(0), np.minimum(high, most))


def _gaps(world: World, pulls: range, numbers: NumberSystem) -> np.ndarray:
    """A row for each pull, or one for all."""
    rows = []
    for t in pulls[:1] if world.steady else pulls:
        present = world.at(t)
        assert isinstance(present, FixedMeans)
        rows.append(present.gaps(numbers))
    return np.array(rows, numbers.dtype).reshape(-1, world.arms)


def _running(terms: np.ndarray, numbers: NumberSystem) -> Any:
    sums = np.append(numbers.array([0]), terms)
    if isinstance(numbers, Floats):  # where long doubles are longer, the sum adds next to no error
        return np.cumsum(sums, dtype=np.longdouble).astype(float)
    return np.cumsum(sums)
