"""How to simulate a question: by stepping or skipping, with how many runs, and to what
precision."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from banditanalysis.estimates import Curve
from banditanalysis.question import Question
from banditmodel import limits, memory
from banditmodel.errors import TooLargeError
from banditmodel.numbers.systems import Floats
from banditmodel.policy import Policy
from banditmodel.world import World
from montecarlo import skipping
from montecarlo.simulate import Simulation, simulate
from montecarlo.statistics import MISS, Moments

EVERY_PULL_UP_TO = 10_000
SMOOTH_UP_TO = 1000  # beyond this, one point in 32 already makes a smooth curve
USUAL_RUNS, _FEWEST_RUNS, _USUAL_SECONDS = 100_000, 512, 20  # seconds on one core
COVERED_HORIZON = 1000  # coverage has been measured this far, with the usual runs
_POINTS_PER_DECADE = 8
_WORTH_A_PILOT = 1.5e-4  # seconds for a run of steps


def stepping_seconds(policy: Policy, arms: int, horizon: int) -> float:
    """Of one run on one core, roughly."""
    effort = policy.plan(arms, 0).effort
    return max(horizon, 1) * 1e-9 * (effort.pair if arms == 2 else 2 + effort.arm * arms)


def default_runs(seconds_each: float) -> int:
    return int(min(USUAL_RUNS, max(_FEWEST_RUNS, float(f"{_USUAL_SECONDS / seconds_each:.1g}"))))


def out_of_reach(seconds_each: float, question: Question) -> bool:
    """Whether even the fewest default runs would take minutes, and nobody insisted."""
    return question.method == "auto" and not question.runs and seconds_each * _FEWEST_RUNS > 60


def checkpoints(horizons: Sequence[int], dense: bool) -> np.ndarray:
    """The horizons, and points between that are spread evenly on a plain and a log scale."""
    last = max(horizons)
    if dense and last <= EVERY_PULL_UP_TO:
        return np.arange(last + 1)
    count = EVERY_PULL_UP_TO // 2 if dense else min(100, last // 32)
    between = np.append(np.linspace(0, last, count + 1), np.geomspace(1, max(last, 1), count))
    return np.union1d(between.round().astype(np.int64).clip(0, last), horizons)


def _log_spaced(horizons: Sequence[int]) -> np.ndarray:
    steps = np.arange(math.floor(_POINTS_PER_DECADE * math.log10(max(horizons))))
    return np.union1d((10 ** (steps / _POINTS_PER_DECADE)).round().astype(np.int64), [0, *horizons])


class Pace(NamedTuple):
    seconds: float  # of one run of every policy
    typical: list[np.ndarray] | None = None  # each one's regrets in a pilot, if they will skip


def pace(policies: Sequence[Policy], world: World, horizons: Sequence[int]) -> Pace:
    """Skipping is chosen if a pilot's count of steps says that it is faster, so that every
    machine chooses alike."""
    each = [stepping_seconds(policy, world.arms, max(horizons)) for policy in policies]
    stepping = sum(each)
    long_enough = max(each) > _WORTH_A_PILOT and max(horizons) > EVERY_PULL_UP_TO
    if long_enough and all(skipping.can_skip(policy, world.arms) for policy in policies):
        pilots = [_pilot(policy, world, tuple(horizons), max(each)) for policy in policies]
        if (seconds := sum(pilot.seconds for pilot in pilots)) < stepping:
            return Pace(seconds, [pilot.typical for pilot in pilots])
    return Pace(stepping)


@lru_cache(maxsize=64)
def _pilot(
    policy: Policy, world: World, horizons: tuple[int, ...], seconds: float
) -> skipping.Pilot:
    return skipping.pilot(policy, world, _log_spaced(horizons), seconds)


class Sampler:
    """The simulation of one job, whole or in blocks of runs."""

    def __init__(
        self,
        policies: Sequence[Policy],
        world: World,
        horizons: list[int],
        question: Question,
        dense: bool = False,
        keep_runs: bool = False,
    ) -> None:
        self.policies, self.world, self.horizons = policies, world, horizons
        self.question, self.keep_runs = question, keep_runs
        self.seconds, self.typical = pace(policies, world, horizons)
        self.runs = question.runs or default_runs(self.seconds / len(policies))
        self.pulls = _log_spaced(horizons) if self.typical else checkpoints(horizons, dense)
        if keep_runs and not dense:
            self.pulls = np.array(horizons)
        self.worst = self.pulls * world.largest_gap

    def run(self, runs: int, seed: int, first_run: int = 0) -> Simulation:
        if self.keep_runs:
            size = 8.0 * runs * len(self.pulls) * len(self.policies)
            memory.require(size, "keep fewer runs", "keeping every run")
        job = (self.policies, self.world, self.pulls, runs, seed, self.question.threads)
        if self.typical:  # kept runs must be plain draws, so they are not importance-sampled
            typical = None if self.keep_runs else self.typical
            return skipping.simulate_skipping(*job, typical, self.keep_runs, first_run)
        return simulate(*job, keep_runs=self.keep_runs, first_run=first_run)

    def whole(self) -> list[Curve]:
        found = self.run(self.runs, self.question.seed)
        if self.question.precision:
            asked = np.searchsorted(self.pulls, self.horizons)
            found = _to_precision(found, self.run, asked, self.worst, self.question)
        return self.curves(found)

    def curves(self, found: Simulation) -> list[Curve]:
        """Each policy's curve, then each later policy's less the first's."""
        curves = [self._curve(moments, 0 * self.worst) for moments in found.regrets]
        if found.samples:
            curves = [
                replace(c, samples=kept) for c, kept in zip(curves, found.samples, strict=True)
            ]
        return curves + [self._curve(moments, -self.worst) for moments in found.differences]

    def _curve(self, moments: Moments, least: np.ndarray) -> Curve:
        half, mean = moments.half_width(self.worst - least), moments.mean
        low = np.maximum(mean - half, np.minimum(least, mean))
        high = np.minimum(mean + half, np.maximum(self.worst, mean))
        band = moments.half_width(self.worst - least, MISS / len(self.pulls))
        covered = COVERED_HORIZON if moments.runs >= USUAL_RUNS else 0
        return Curve(
            self.pulls, mean, Floats(), low, high, None, moments.runs, moments.stderr, band, covered
        )


def _to_precision(
    found: Simulation,
    run: Callable[[int, int], Simulation],
    asked: np.ndarray,
    worst: np.ndarray,
    question: Question,
) -> Simulation:
    """Stein's rule, repeated: each stage only sizes the next, which has fresh runs.

    Stopping when the variance happens to look small would favour the samples that missed the rare
    bad runs. So a stage is judged, and its interval drawn, with the largest variance seen so far.
    """
    assert question.precision is not None
    for stage in range(1, 1000):
        answer, reach = (
            (found.differences[0], 2 * worst) if found.differences else (found.regrets[0], worst)
        )
        excess = answer.half_width(reach)[asked].max() / question.precision
        if excess <= 1:
            break
        runs = answer.runs * max(1.25 * (excess**2 if answer.squares[asked].any() else excess), 1.5)
        if runs > limits.RUNS:
            raise TooLargeError(f"that precision needs about {runs:.0e} runs; ask for less")
        fresh = run(math.ceil(runs), question.seed + stage * limits.SEED)
        regrets, differences = (
            [new.at_least_as_spread_as(old) for new, old in zip(*pair, strict=True)]
            for pair in ((fresh.regrets, found.regrets), (fresh.differences, found.differences))
        )
        found = replace(fresh, regrets=regrets, differences=differences)
    return found
