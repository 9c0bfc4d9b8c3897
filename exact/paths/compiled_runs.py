"""What is wanted of a job, read off the compiled chain."""

import math

import numpy as np

from banditproof.exact.allowance import Trace, allowance
from banditproof.exact.compiled.chain import CompiledChain
from banditproof.exact.flows import Faults, Final, by_counts, show_flows
from banditproof.exact.paths import compiled_cost
from banditproof.exact.paths.path import ExactJob, See
from banditproof.exact.pulls import Pulls, Reached, contested_flow, trace_of
from banditproof.exact.stages import Stage
from banditproof.model import memory
from banditproof.model.world import FixedMeans


def pulls(job: ExactJob, threads: int, reached: Reached) -> Pulls:
    chain, arms, count = compiled_cost.chain_for(job), job.world.arms, job.horizon - job.start.t
    totals, (dropped, doubted) = np.zeros((count, arms + 1)), np.zeros((2, count))

    def sums(part: Stage) -> list[float]:
        fixed = isinstance(job.world, FixedMeans)
        reward = 0.0 if fixed else math.fsum(move.won.sum() for move in part.moves)
        return [*(move.flow.sum() for move in part.moves), reward]

    for pull, parts in enumerate(chain.pulls(sums, threads)):
        totals[pull] = [math.fsum(terms) for terms in zip(*parts, strict=True)] or 0
        dropped[pull], doubted[pull] = chain.dropped, chain.doubted
        reached(pull + 1)
    chances, trace = totals[:, :arms], _trace(chain)
    if job.policy.shape and trace.batch == 1:
        trace = trace._replace(contested=contested_flow(trace.form, chances))
    work, chances = compiled_cost.work_done(job, chain), chain.symmetry.shared_out(chances)
    return Pulls(chances, totals[:, arms], dropped, doubted, work.moves, work.widest, trace)


def final(job: ExactJob, threads: int) -> tuple[Final, Faults]:
    chain = compiled_cost.chain_for(job)
    for _ in chain.pulls(lambda part: None, threads, to_the_end=True):
        pass
    memory.require(sum(len(x.mass) for x in chain.stored) * (12 * job.world.arms + 16))
    parts = [(*cells.true_counts, cells.mass) for cells in chain.cells_left()]
    wins, losses, mass = zip(*parts, strict=True)
    counts = (np.concatenate(x, axis=1, dtype=np.int32) for x in (wins, losses))
    faults = _faults(chain)
    return Final(next(counts), next(counts), np.concatenate(mass), faults.of_a_chance()), faults


def flows(job: ExactJob, threads: int, since: int, see: See) -> Faults:
    chain = compiled_cost.chain_for(job)
    each_pull = chain.pulls(lambda part: by_counts(part) if part.t >= since else None, threads)
    for t, parts in enumerate(each_pull, job.start.t):
        show_flows([part for part in parts if part], t, see)
    return _faults(chain).after_adding(max((size.groups for size in chain.sizes), default=0))


def _trace(chain: CompiledChain) -> Trace:
    """Interchangeable arms take the mean of their places' totals."""
    trace = trace_of(chain.chooser, np.array(chain.arrivals, int))
    return trace._replace(sum_roundings=chain.symmetry.largest)


def _faults(chain: CompiledChain) -> Faults:
    rounding = allowance(chain.policy, chain.world, chain.horizon, _trace(chain), chain.start.t)
    return Faults(chain.dropped + chain.doubted, rounding)
