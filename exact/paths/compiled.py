"""The compiled chain, for any job in floats that is large enough to repay compiling."""

from banditproof.exact import prices
from banditproof.exact.chain import merges_counts
from banditproof.exact.compiled.symmetry import Symmetry
from banditproof.exact.flows import Faults, Final
from banditproof.exact.paths import chain_cost
from banditproof.exact.paths.general import GeneralChain
from banditproof.exact.paths.path import ExactJob, See
from banditproof.exact.prices import Cost
from banditproof.exact.pulls import Pulls, Reached

_LONGEST = 2**15 - 2  # horizon, since its counts have 16 bits
# With more arms, only a few pulls are in reach. Blocks are then tiny, and cost more than they save.
_MOST_ARMS, _MOST_KINDS_OF_ARM = 1000, 32


class CompiledBlocks:
    """Its modules load only once it is chosen, which spares small jobs the time."""

    def supports(self, job: ExactJob) -> bool:
        """The general chain keeps a rule of the differences, where it needs a dimension fewer."""
        if not job.in_floats or job.horizon > _LONGEST or job.world.arms > _MOST_ARMS:
            return False
        if merges_counts(job.merging, job.world):
            return False
        merged = sum(len(arms) - 1 for arms in Symmetry.of(job.merging, job.world, job.start).sets)
        if job.world.arms - merged > _MOST_KINDS_OF_ARM:
            return False
        moves = chain_cost.most_work(job).moves
        return moves * chain_cost.move_seconds(job) > prices.WORTH_COMPILING

    def ceiling(self, job: ExactJob) -> Cost:
        from banditproof.exact.paths import compiled_cost

        return compiled_cost.priced(job, compiled_cost.most_work(job))

    def overshoot(self, job: ExactJob) -> Cost:
        return GeneralChain().overshoot(job)

    def estimate(self, job: ExactJob) -> Cost:
        from banditproof.exact.paths import compiled_cost

        return compiled_cost.estimate(job)

    def pulls(self, job: ExactJob, threads: int, reached: Reached) -> Pulls:
        from banditproof.exact.paths import compiled_runs

        return compiled_runs.pulls(job, threads, reached)

    def final(self, job: ExactJob, threads: int) -> tuple[Final, Faults]:
        from banditproof.exact.paths import compiled_runs

        return compiled_runs.final(job, threads)

    def flows(self, job: ExactJob, threads: int, since: int, see: See) -> Faults:
        from banditproof.exact.paths import compiled_runs

        return compiled_runs.flows(job, threads, since, see)
