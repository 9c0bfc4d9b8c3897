"""What the tuned paths need in order to serve a policy that declares a scheme but no shape."""

from dataclasses import dataclass, replace

import numpy as np

from banditproof.exact import prices
from banditproof.exact.allowance import Trace
from banditproof.exact.flows import Faults, Final
from banditproof.exact.paths import chain_cost, two_arms
from banditproof.exact.paths.path import ExactJob, Path, See, Wanted
from banditproof.exact.paths.two_arms import Patch
from banditproof.exact.prices import Cost
from banditproof.exact.pulls import Pulls, Reached
from banditproof.exact.tuned.stage import BlockStage
from banditproof.model.machines.filtered import folded
from banditproof.model.machines.scheme import Scheme


def of(job: ExactJob) -> Scheme:
    assert job.policy.scheme is not None
    return job.policy.scheme


def for_whole_stages(job: ExactJob) -> Scheme | None:
    """The job's scheme, if a path that holds a `BlockStage` might serve it."""
    scheme = job.policy.scheme
    if not scheme or job.world.arms != 2 or not job.in_floats:
        return None
    if job.wanted is Wanted.FLOWS or (job.wanted is Wanted.FINAL and not job.horizon):
        return None
    unknown = scheme.filters or scheme.shape.commitment or (scheme.balanced and job.start.t)
    return None if unknown or not _worth_compiling(job) else scheme


def _worth_compiling(job: ExactJob) -> bool:
    """Without a shape, a job that the general chain does at once is left to that."""
    if job.policy.shape:
        return True
    return chain_cost.priced(job, chain_cost.most_work(job)).seconds >= prices.WORTH_COMPILING


def final_of(
    stage: BlockStage, job: ExactJob, totals: np.ndarray, trace: Trace
) -> tuple[Final, Faults]:
    patches: list[list[Patch]] = [[] for _ in range(job.horizon + 1)]
    for pulls, left, top, cells in stage.masses():
        patches[pulls].append(Patch(left, top, cells))
    return two_arms.final_from(patches, two_arms.faults_from(job, totals, trace))


@dataclass(frozen=True)
class ByScheme:
    """A tuned path, for a policy whose filters are first made part of its rule."""

    path: Path

    def supports(self, job: ExactJob) -> bool:
        if job.policy.shape or not job.policy.scheme or job.world.arms != 2:
            return False
        return self.path.supports(_folded(job)) and _worth_compiling(job)

    def ceiling(self, job: ExactJob) -> Cost:
        return self.path.ceiling(_folded(job))

    def overshoot(self, job: ExactJob) -> Cost:
        return self.path.overshoot(_folded(job))

    def estimate(self, job: ExactJob) -> Cost:
        return self.path.estimate(_folded(job))

    def pulls(self, job: ExactJob, threads: int, reached: Reached) -> Pulls:
        job = _folded(job)
        pulls = self.path.pulls(job, threads, reached)
        accuracy = pulls.trace.accuracy or job.rule().accuracy
        return replace(pulls, trace=pulls.trace._replace(accuracy=accuracy))

    def final(self, job: ExactJob, threads: int) -> tuple[Final, Faults]:
        return self.path.final(_folded(job), threads)

    def flows(self, job: ExactJob, threads: int, since: int, see: See) -> Faults:
        return self.path.flows(_folded(job), threads, since, see)


def _folded(job: ExactJob) -> ExactJob:
    return replace(job, policy=folded(job.policy)) if of(job).filters else job
