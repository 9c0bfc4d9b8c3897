"""Tiles of blocks, for a two-armed rule that sees every pull and whose decisions fit some slots."""

import numpy as np

from banditproof.exact import prices
from banditproof.exact.allowance import Trace
from banditproof.exact.flows import Faults, Final
from banditproof.exact.paths import two_arms
from banditproof.exact.paths.path import ExactJob, See, Wanted
from banditproof.exact.paths.two_arms import Patch, TunedPath
from banditproof.exact.prices import Cost
from banditproof.exact.pulls import Pulls, Reached, unheeded
from banditproof.exact.state_counts import state_counts
from banditproof.exact.tuned.blocks import Flows
from banditproof.exact.tuned.sweep import Schedule, Sweep, schedule
from banditproof.exact.tuned.thrift import Thrift
from banditproof.model.numbers.accuracy import Form


class Tiles(TunedPath):
    def supports(self, job: ExactJob) -> bool:
        if job.wanted is Wanted.FINAL and not job.horizon:  # it reads them off the last pull
            return False
        fits = two_arms.is_tunable(job) and schedule(job.policy) is not None
        return fits and job.outline.has_rows

    def cell_seconds(self, job: ExactJob) -> float:
        return prices.TILE_CELL_SECONDS * job.outline.effort.cell

    def ceiling(self, job: ExactJob) -> Cost:
        slots = self.slots(job)
        cells = state_counts(job.world, job.horizon, True, prices.BLOCK_OVERHEAD).in_all
        size = prices.TILE_STATE_BYTES * two_arms.widest_stage(job)
        return self.priced(job, cells * slots, size * slots)

    def pulls(self, job: ExactJob, threads: int, reached: Reached) -> Pulls:
        tiles = self.sweep(job)
        totals = tiles.run(threads, reached)
        return two_arms.pulls_from(totals, tiles.peak_bytes, self.trace(job))

    def flows(self, job: ExactJob, threads: int, since: int, see: See) -> Faults:
        totals = self.sweep(job).run(threads, unheeded, (since, see))
        return two_arms.faults_from(job, totals, self.trace(job))

    def final(self, job: ExactJob, threads: int) -> tuple[Final, Faults]:
        patches: list[list[Patch]] = [[] for _ in range(job.horizon + 1)]

        def last_pull(flows: Flows) -> None:
            for arm, flow in enumerate(flows.on_arm):
                wins = flows.least[arm] + np.arange(flow.shape[1 - arm])
                wins = wins[:, None] if arm else wins
                chances = job.world.outcome_chances(arm, wins, flows.pulls[arm] - wins, job.numbers)
                for won, chance in zip((1, 0), chances, strict=True):
                    left, top = flows.least[0] + won * (1 - arm), flows.least[1] + won * arm
                    patches[flows.pulls[0] + 1 - arm].append(Patch(left, top, flow * chance))

        return two_arms.final_from(patches, self.flows(job, threads, job.horizon - 1, last_pull))

    def slots(self, job: ExactJob) -> int:
        return _schedule(job).slots

    def sweep(self, job: ExactJob, thrift: Thrift | None = None) -> Sweep:
        plan = _schedule(job)
        return Sweep(job.rule(), plan, job.world, job.horizon, job.floats, job.start, thrift)

    def trace(self, job: ExactJob) -> Trace:
        """A pull adds four flows in pairs, takes 1 - c, multiplies, and sums over the slots. A
        total is summed along a row, down the rows, and then over tiles."""
        slots, pulls = self.slots(job), np.arange(job.start.t, job.horizon) + 1
        return Trace(Form.ROWS, 4 + slots, slots * (pulls / 8 + 1) + pulls + pulls / 8)


def _schedule(job: ExactJob) -> Schedule:
    plan = schedule(job.policy)
    assert plan is not None
    return plan
