"""A batch at a step, for a two-armed rule that learns only between batches."""

import math

import numpy as np

from banditproof.exact import prices
from banditproof.exact.allowance import Trace
from banditproof.exact.flows import Faults, Final
from banditproof.exact.paths import schemes, two_arms
from banditproof.exact.paths.path import ExactJob
from banditproof.exact.paths.two_arms import TunedPath
from banditproof.exact.prices import Cost
from banditproof.exact.pulls import Pulls, Reached, unheeded
from banditproof.exact.state_counts import state_counts
from banditproof.exact.tuned.batches import Batches
from banditproof.model.numbers.accuracy import Form


class WholeBatches(TunedPath):
    def supports(self, job: ExactJob) -> bool:
        scheme = schemes.for_whole_stages(job)
        return scheme is not None and scheme.shape.batch > 1 and job.outline.has_rows

    def cell_seconds(self, job: ExactJob) -> float:
        """The rule is asked only once a batch."""
        return prices.BATCH_CELL_SECONDS * (1 + (job.outline.effort.cell - 1) / 4 / job.batch)

    def ceiling(self, job: ExactJob) -> Cost:
        size = job.batch
        last = max(job.horizon - 1, 0) // size * size  # the last batch leads nowhere
        states = state_counts(job.world, last, True, (16 + size // 4, size // 4) if last else ())
        each = prices.BATCH_TERM_CELLS + math.log2(size) + 2 * prices.BATCH_DECISION_CELLS / size
        return self.priced(job, states.in_all * each, prices.BATCH_STATE_BYTES * states.at_last)

    def pulls(self, job: ExactJob, threads: int, reached: Reached) -> Pulls:
        batches = _batches(job)
        totals = batches.run(threads, reached, to_the_end=False)
        return two_arms.pulls_from(totals, batches.stage.peak_bytes, _trace(job))

    def final(self, job: ExactJob, threads: int) -> tuple[Final, Faults]:
        batches = _batches(job)
        totals = batches.run(threads, unheeded, to_the_end=True)
        return schemes.final_of(batches.stage, job, totals, _trace(job))


def _batches(job: ExactJob) -> Batches:
    return Batches(job.rule(), schemes.of(job), job.world, job.horizon, job.floats, job.start)


def _trace(job: ExactJob) -> Trace:
    """A pull adds two flows, takes 1 - P and multiplies. Once a batch, it takes exp and merges the
    terms. A total is summed along a row and down the rows."""
    each_pull = 3 + (7 + math.log2(job.batch + 1)) / job.batch
    pulls = np.arange(job.start.t, job.horizon) + 1
    return Trace(Form.ROWS, each_pull, 2 * pulls, batch=job.batch)
