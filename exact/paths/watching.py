"""Estimating a job on a chain from its own first pulls."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from banditproof.exact import prices
from banditproof.exact.paths.path import ExactJob
from banditproof.exact.pilots import saw_the_layers_work
from banditproof.exact.prices import Cost

_LONGEST_WATCHED = 10**5  # a watched run allocates for its whole horizon


class Work(NamedTuple):
    moves: float
    widest: float  # states


class Meter(NamedTuple):
    """How one chain counts its work."""

    most_work: Callable[[ExactJob], Work]
    priced: Callable[[ExactJob, Work], Cost]
    # Runs the job, until the next pull might make this a dear pilot.
    by_each_pull: Callable[[ExactJob], Iterator[Work]]


@lru_cache(maxsize=256)
def from_its_start(meter: Meter, job: ExactJob) -> Cost:
    """Watch the first pulls of the job itself, and extend the share of its ceiling that they reach.

    Layers may act by the horizon, and may multiply the states at any pull, so short jobs would say
    little. The watch lasts for a small share of the time that it foresees.
    """
    watched = replace(job, horizon=min(job.horizon, _LONGEST_WATCHED))
    so_far, enough = list[Work](), prices.PILOT_SECONDS
    for work in meter.by_each_pull(watched):
        so_far.append(work)
        spent = meter.priced(replace(job, horizon=len(so_far)), work).seconds
        if spent >= enough and saw_the_layers_work(job, len(so_far)):
            foreseen = meter.priced(job, _extended(meter, job, so_far)).seconds
            if spent >= prices.WATCHED_SHARE * foreseen or foreseen > prices.NOT_WORTH_WATCHING:
                break
            enough = 1.5 * spent
    return meter.priced(job, _extended(meter, job, so_far))


def _extended(meter: Meter, job: ExactJob, so_far: list[Work]) -> Work:
    """The share of the ceiling that a run reaches is taken to follow a power law."""
    ceiling, longer = meter.most_work(job), len(so_far)
    if longer == job.horizon > 0:
        return so_far[-1]
    if longer < 2 or not saw_the_layers_work(job, longer):
        return ceiling
    # A whole number of batches apart, so that both are at the same point of theirs.
    layers = job.policy.layers(job.world.arms, job.horizon)
    period = max((layer.period for layer in layers), default=1)
    shorter = longer - max(longer // 4 // period, 1) * period
    earlier, later = (
        np.divide(so_far[n - 1], meter.most_work(replace(job, horizon=n)))
        for n in (shorter, longer)
    )
    power = math.log(job.horizon / longer) / math.log(longer / shorter)
    shares = np.exp(np.minimum(np.log(later) + power * np.log(later / earlier), 0))
    return Work(*np.maximum(shares * ceiling, so_far[-1]).tolist())
