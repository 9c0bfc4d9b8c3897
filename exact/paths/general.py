"""The general chain, which supports every job."""

from dataclasses import replace

import numpy as np

from banditproof.exact import pilots, prices
from banditproof.exact.allowance import allowance
from banditproof.exact.chain import Chain
from banditproof.exact.flows import Faults, Final, by_counts, show_flows
from banditproof.exact.paths import chain_cost, watching
from banditproof.exact.paths.path import ExactJob, See
from banditproof.exact.prices import Cost
from banditproof.exact.pulls import Pulls, Reached, chain_trace, observe


class GeneralChain:
    def supports(self, job: ExactJob) -> bool:
        return True

    def ceiling(self, job: ExactJob) -> Cost:
        return chain_cost.priced(job, chain_cost.most_work(job))

    def overshoot(self, job: ExactJob) -> Cost:
        if not job.policy.shape or (job.world.arms > 2 and job.outline.effort.sparse):
            return prices.SPARSE_OVERSHOOT
        return prices.OVERSHOOT

    def estimate(self, job: ExactJob) -> Cost:
        if not job.policy.shape:
            return watching.from_its_start(chain_cost.METER, job)
        each_pull = chain_cost.priced(replace(job, horizon=1), chain_cost.Work(0, 0)).seconds
        return pilots.scaled_up(self, job, each_pull)

    def pilot(self, job: ExactJob) -> Cost:
        chain = chain_cost.in_floats(job)
        with chain.numbers.working():
            pulls = observe(chain)
        return chain_cost.priced(job, chain_cost.Work(pulls.work, pulls.peak))

    def pulls(self, job: ExactJob, threads: int, reached: Reached) -> Pulls:
        return observe(Chain(job.policy, job.world, job.horizon, job.numbers, job.start), reached)

    def final(self, job: ExactJob, threads: int) -> tuple[Final, Faults]:
        chain = _unmerged(job)
        for last in chain:  # noqa: B007
            pass
        wins, losses = (np.ascontiguousarray(x, np.int32) for x in (last.wins, last.losses))
        faults = _faults(chain)
        return Final(wins, losses, last.mass, faults.of_a_chance()), faults

    def flows(self, job: ExactJob, threads: int, since: int, see: See) -> Faults:
        chain, widest = _unmerged(job), 0
        for stage in chain:
            widest = max(widest, len(stage.mass))
            if since <= stage.t < job.horizon:
                show_flows([by_counts(stage)], stage.t, see)
        return _faults(chain).after_adding(widest)


def _unmerged(job: ExactJob) -> Chain:
    return Chain(replace(job.policy, reducible=False), job.world, job.horizon, job.numbers)


def _faults(chain: Chain) -> Faults:
    rounding = allowance(chain.policy, chain.world, chain.horizon, chain_trace(chain))
    return Faults(float(chain.dropped + chain.doubted), rounding)
