"""One dimension fewer, for a two-armed rule that sees only the differences of the counts."""

import math

import numpy as np

from banditproof.exact import prices
from banditproof.exact.allowance import Trace
from banditproof.exact.chain import merges_counts
from banditproof.exact.paths import two_arms
from banditproof.exact.paths.path import ExactJob, Wanted
from banditproof.exact.paths.two_arms import TunedPath
from banditproof.exact.prices import Cost
from banditproof.exact.pulls import Pulls, Reached
from banditproof.exact.tuned import differences, sweep
from banditproof.model.numbers.accuracy import Form


class Differences(TunedPath):
    def supports(self, job: ExactJob) -> bool:
        if job.wanted is not Wanted.PULLS or job.start.t or not two_arms.is_tunable(job):
            return False
        schedule = sweep.schedule(job.policy)
        if not schedule or schedule.slots > 1:
            return False
        return merges_counts(job.policy, job.world) and job.outline.pair() is not None

    def cell_seconds(self, job: ExactJob) -> float:
        return prices.TILE_CELL_SECONDS * job.outline.effort.cell

    def ceiling(self, job: ExactJob) -> Cost:
        variance = max(win * lose for win, lose, *_ in map(job.world.weights, range(2)))
        widest = job.horizon * (16 * math.sqrt(job.horizon * variance) + 40)
        cells = job.horizon * widest / 2 * prices.DIFFERENCE_CELLS
        return Cost(cells * prices.TILE_CELL_SECONDS, prices.DIFFERENCE_STATE_BYTES * widest)

    def pulls(self, job: ExactJob, threads: int, reached: Reached) -> Pulls:
        pair, schedule = job.rule().pair(), sweep.schedule(job.policy)
        assert pair and schedule
        totals, peak_bytes = differences.run(
            pair, schedule.stays[1], job.world, job.horizon, job.floats, reached
        )
        # A pull adds up to four flows, takes 1 - c, multiplies, and adds what stayed. A total is
        # summed along a row and down the rows.
        trace = Trace(Form.PAIR, 7, 2 * np.arange(1, job.horizon + 1))
        return two_arms.pulls_from(totals, peak_bytes, trace)
