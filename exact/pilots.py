"""Estimating a job from shorter ones of its kind."""

import math
from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache
from typing import Protocol

import numpy as np

from banditproof.exact.paths.path import ExactJob, Wanted
from banditproof.exact.prices import DEAREST_PILOT, PILOT_SECONDS, Cost
from banditproof.model.numbers.systems import Floats


class Piloted(Hashable, Protocol):
    def ceiling(self, job: ExactJob) -> Cost: ...

    def pilot(self, job: ExactJob) -> Cost:
        """Run a short job, and price the work that it really took."""


def scaled_up(path: Piloted, job: ExactJob, each_pull: float = 0.0) -> Cost:
    """Short runs reach some share of their ceiling, which is taken to follow a power law.

    The seconds that `each_pull` takes, however few the states, are no part of that share. They
    fade as jobs grow, which would look like a share that falls.
    """
    ceiling = _ceiling(path, job, job.horizon)
    if not _first_pilots(path, job).within(DEAREST_PILOT):
        return ceiling
    shorter, longer = _pilot_lengths(path, job)
    if not saw_the_layers_work(job, longer):
        return ceiling

    def fixed(pulls: int) -> np.ndarray:
        return np.array([each_pull * pulls, 0.0])

    earlier, later = (
        (_pilot(path, job, n) - fixed(n)) / (_ceiling(path, job, n) - fixed(n))
        for n in (shorter, longer)
    )
    power = max(math.log(job.horizon / longer), 0) / math.log(longer / shorter)
    shares = np.minimum(later * np.minimum(later / earlier, 1) ** power, 1)
    scaled = shares * (ceiling - fixed(job.horizon)) + fixed(job.horizon)
    return Cost(*np.maximum(scaled, _pilot(path, job, longer)).tolist())


def saw_the_layers_work(job: ExactJob, pulls: int) -> bool:
    """Whether this many pulls span two of any layer's batches or delays."""
    layers = job.policy.layers(job.world.arms, job.horizon)
    slowest = max((layer.period + layer.lag for layer in layers), default=1)
    return slowest == 1 or pulls >= 2 * slowest


def _pilot_lengths(path: Piloted, job: ExactJob) -> tuple[int, int]:
    """The last two of a rising series, which ends once a pilot says enough or would be dear."""
    shorter, longer = 1, 2
    while (following := longer + max(longer // job.world.arms, 1)) < job.horizon:
        now, then = _ceiling(path, job, longer), _ceiling(path, job, following)
        if then.seconds >= PILOT_SECONDS:
            taken = _pilot(path, job, longer)
            seconds, size = np.divide(then, now) * taken
            too_large = job.in_floats and size > DEAREST_PILOT.size
            if taken.seconds >= PILOT_SECONDS or seconds > DEAREST_PILOT.seconds or too_large:
                break
        shorter, longer = longer, following
    return shorter, longer


def _first_pilots(path: Piloted, job: ExactJob) -> Cost:
    """The cost of two pulls, which with thousands of arms is already large."""
    ceiling = _ceiling(path, replace(job, numbers=Floats()), 2)
    if ceiling.within(DEAREST_PILOT):
        return ceiling
    with Floats().working():
        opening = job.policy.plan(job.world.arms, 2).floats(*job.start.arrays())
    share = np.count_nonzero(opening.chances) / job.world.arms  # of arms that can be pulled first
    return Cost(share * ceiling.seconds, share * ceiling.size)


def _ceiling(path: Piloted, job: ExactJob, horizon: int) -> Cost:
    return path.ceiling(replace(job, horizon=horizon)).with_curve(job.world.arms, horizon)


def _pilot(path: Piloted, job: ExactJob, horizon: int) -> Cost:
    return _remembered(path, replace(job, horizon=horizon, wanted=Wanted.PULLS))


@lru_cache(maxsize=256)
def _remembered(path: Piloted, job: ExactJob) -> Cost:
    with job.numbers.working():
        return path.pilot(job)
