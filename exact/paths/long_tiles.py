"""Tiles for the regret of a long job on fixed means, which spends its tolerance with thrift."""

from dataclasses import replace

import numpy as np

from banditproof.exact import pilots, prices
from banditproof.exact.allowance import Trace, allowance
from banditproof.exact.budget import Purse
from banditproof.exact.live_states import Live, live_states
from banditproof.exact.paths import two_arms
from banditproof.exact.paths.path import ExactJob, Wanted
from banditproof.exact.paths.tiles import Tiles
from banditproof.exact.prices import Cost
from banditproof.exact.pulls import Pulls, Reached
from banditproof.exact.tuned.retiring import SUM_ROUNDINGS, Retirement
from banditproof.exact.tuned.thrift import Thrift
from banditproof.model.counts import Counts
from banditproof.model.numbers.systems import Floats
from banditproof.model.rules.settling import Settling
from banditproof.model.world import FixedMeans

LONG = 500  # pulls; fewer gain less than it costs to compile the retiring
_PILOTED = Floats(1e-6)


class LongTiles(Tiles):
    """Under a prior few states are light enough to go, so nothing would be gained."""

    def supports(self, job: ExactJob) -> bool:
        only_regret = job.wanted is Wanted.PULLS and job.policy.reducible
        long = isinstance(job.world, FixedMeans) and job.horizon - job.start.t > LONG
        return only_regret and long and super().supports(job)

    def ceiling(self, job: ExactJob) -> Cost:
        live, slots = _live(job), self.slots(job)
        return self.priced(job, slots * live.cells, slots * prices.TILE_STATE_BYTES * live.widest)

    def priced(self, job: ExactJob, cells: float, size: float) -> Cost:
        seconds, size = super().priced(job, cells, size)
        return Cost(seconds + job.horizon * prices.CURVE_PULL_SECONDS, size)

    def overshoot(self, job: ExactJob) -> Cost:
        """A rule that sticks for good may soon have no states left."""
        settling = _settling(job)
        if settling and settling.sticks and not job.outline.recovers:
            return prices.SPARSE_OVERSHOOT
        return super().overshoot(job)

    def estimate(self, job: ExactJob) -> Cost:
        """The ceiling says how the cost moves with the tolerance, so one set of pilots serves."""
        piloted = replace(job, numbers=_PILOTED)
        usual, asked = (self.ceiling(each).with_curve(2, job.horizon) for each in (piloted, job))
        seconds, size = (np.divide(asked, usual) * pilots.scaled_up(self, piloted)).tolist()
        seconds = max(seconds, job.horizon * prices.CURVE_PULL_SECONDS)
        # Pilots end before most of their states have retired, and foresee too little memory.
        return Cost(seconds, max(size, min(2 * size, asked.size)))

    def pulls(self, job: ExactJob, threads: int, reached: Reached) -> Pulls:
        means = _world(job).means
        if means[0] >= means[1] or not (_is_just_its_rule(job) and job.outline.symmetric):
            return self._with_thrift(job, threads, reached)
        # A block's rows are long, and so quick, if arm 0 has most of the pulls.
        seen = Counts(job.start.wins[::-1], job.start.losses[::-1])
        mirrored = replace(job, world=FixedMeans(means[::-1]), seen=seen)
        pulls = self._with_thrift(mirrored, threads, reached)
        strayed = None if pulls.strayed is None else pulls.strayed[:, ::-1]
        return replace(pulls, arm_chances=pulls.arm_chances[:, ::-1], strayed=strayed)

    def _with_thrift(self, job: ExactJob, threads: int, reached: Reached) -> Pulls:
        first, retirement, trace, live = job.start.t, None, self.trace(job), _live(job)
        if settling := _settling(job):
            stays_on_wins = job.policy.stays_until_loss
            retirement = Retirement(settling, _world(job), stays_on_wins, first, job.horizon)
            trace = trace._replace(sum_roundings=trace.sum_roundings + SUM_ROUNDINGS)
            if stays_on_wins:  # newly retired mass joins the runs under way
                trace = trace._replace(pull_roundings=trace.pull_roundings + 1)

        def ahead(pulls: int) -> float:
            return 1 - live.share_before(first + pulls)

        def report(pulls: int) -> None:
            """As the pulls that would be as far through a job whose work grows as their cube."""
            reached(int((job.horizon - first) * (1 - ahead(pulls) / ahead(0)) ** (1 / 3)))

        purse = Purse(job.world, job.floats, _most_rounding(job, trace))
        thrift = Thrift(purse, retirement, job.horizon - first, ahead)
        tiles = self.sweep(job, thrift)
        totals = tiles.run(threads, report)
        strayed = thrift.close(totals)
        return replace(two_arms.pulls_from(totals, tiles.peak_bytes, trace), strayed=strayed)


def _most_rounding(job: ExactJob, trace: Trace) -> float:
    """The width that rounding would give, if every choice were contested and went wrong."""
    relative, misplaced = allowance(job.policy, job.world, job.horizon, trace, job.start.t)
    return 2 * job.world.largest_gap * float((relative + misplaced).sum())


def _live(job: ExactJob) -> Live:
    stays_on_wins = job.policy.stays_until_loss
    return live_states(_world(job), job.horizon, job.floats, _settling(job), stays_on_wins)


def _world(job: ExactJob) -> FixedMeans:
    assert isinstance(job.world, FixedMeans)
    return job.world


def _is_just_its_rule(job: ExactJob) -> bool:
    """But perhaps for repeating every win. Any other layer voids what the rule declares."""
    return job.policy.is_bare or job.policy.stays_until_loss


def _settling(job: ExactJob) -> Settling | None:
    return job.outline.settling() if _is_just_its_rule(job) and job.world.largest_gap else None
