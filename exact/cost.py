"""What an exact job will take on its path: the path's ceiling, or else its estimate.

A policy's own tables are left out, since simulation needs them too.
"""

import math
from dataclasses import replace

import numpy as np

from banditproof.exact import long_runs
from banditproof.exact.paths.path import ExactJob, Path, Wanted
from banditproof.exact.planner import path_for
from banditproof.exact.prices import USUAL_BYTES, Cost, curve_bytes
from banditproof.model import memory
from banditproof.model.numbers.systems import NumberSystem
from banditproof.model.policy import Policy
from banditproof.model.work import quietly
from banditproof.model.world import World


def affordable(
    policy: Policy,
    world: World,
    horizon: int,
    numbers: NumberSystem,
    seconds: float,
    wanted: Wanted = Wanted.PULLS,
) -> bool:
    """Whether the job takes at most about `seconds`, in a few gigabytes."""
    job, limit = ExactJob(policy, world, horizon, numbers, wanted), Cost(seconds, USUAL_BYTES)
    return _enough_to_judge(*_planned(job), limit).within(limit)


def fits_in_memory(policy: Policy, world: World, horizon: int, numbers: NumberSystem) -> bool:
    job, limit = ExactJob(policy, world, horizon, numbers), Cost(math.inf, memory.capacity())
    return _enough_to_judge(*_planned(job), limit).within(limit)


def require_memory(
    policy: Policy, world: World, horizon: int, numbers: NumberSystem, wanted: Wanted = Wanted.PULLS
) -> None:
    job = ExactJob(policy, world, horizon, numbers, wanted)
    memory.require(_enough_to_judge(*_planned(job), Cost(math.inf, memory.capacity())).size)


def ceiling(
    policy: Policy, world: World, horizon: int, numbers: NumberSystem, wanted: Wanted = Wanted.PULLS
) -> Cost:
    path, job = _planned(ExactJob(policy, world, horizon, numbers, wanted))
    return path.ceiling(job)


def estimate(
    policy: Policy, world: World, horizon: int, numbers: NumberSystem, wanted: Wanted = Wanted.PULLS
) -> Cost:
    return _estimate(*_planned(ExactJob(policy, world, horizon, numbers, wanted)))


def _planned(job: ExactJob) -> tuple[Path, ExactJob]:
    """The job's path, and a job whose pulls cost as much on it."""
    path = path_for(job)
    if job.wanted is Wanted.PULLS:
        horizon = long_runs.chain_length(job.policy, job.world, job.horizon, job.numbers)
        return path, replace(job, horizon=horizon)
    horizon = job.horizon
    if job.wanted is Wanted.FINAL:  # the states after the last batch are made too
        horizon = -(-horizon // job.batch) * job.batch + 1
    return path, replace(job, policy=replace(job.policy, reducible=False), horizon=horizon)


def _enough_to_judge(path: Path, job: ExactJob, limit: Cost) -> Cost:
    """A ceiling on the cost, or an estimate if that leaves `limit` in doubt."""
    ceiling = path.ceiling(job).with_curve(job.world.arms, job.horizon)
    seconds, size = np.divide(ceiling, path.overshoot(job))
    floor = Cost(seconds, max(size, curve_bytes(job.world.arms, job.horizon)))
    return _estimate(path, job) if floor.within(limit) and not ceiling.within(limit) else ceiling


def _estimate(path: Path, job: ExactJob) -> Cost:
    with quietly():
        seconds, size = path.estimate(job)
    return Cost(seconds, max(size, curve_bytes(job.world.arms, job.horizon)))
