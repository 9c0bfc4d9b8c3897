"""A queue of arms in each state, for a two-armed rule that learns some pulls late."""

import numpy as np

from banditproof.exact import prices
from banditproof.exact.allowance import Trace
from banditproof.exact.flows import Faults, Final
from banditproof.exact.paths import schemes, two_arms
from banditproof.exact.paths.path import ExactJob, Wanted
from banditproof.exact.paths.two_arms import TunedPath
from banditproof.exact.prices import Cost
from banditproof.exact.pulls import Pulls, Reached, unheeded
from banditproof.exact.state_counts import state_counts
from banditproof.exact.tuned.delays import Delays, queued_pulls
from banditproof.model.numbers.accuracy import Accuracy, Form
from banditproof.model.rules.rule import Rule

_LONGEST_QUEUE = 28  # a longer one fits in memory only if few of its values can occur


class Queues(TunedPath):
    def supports(self, job: ExactJob) -> bool:
        scheme = schemes.for_whole_stages(job)
        if not (scheme and scheme.delay) or _longest_queue(job) > _LONGEST_QUEUE:
            return False
        return job.outline.has_rows

    def cell_seconds(self, job: ExactJob) -> float:
        """The rule is asked once for all of a state's queues."""
        asking = job.outline.effort.cell * prices.TILE_CELL_SECONDS
        return prices.QUEUE_SECONDS + asking / (prices.DELAY_CELL_QUEUES + 2 ** _longest_queue(job))

    def ceiling(self, job: ExactJob) -> Cost:
        """The final counts take as many pulls again as the queue holds, while it halves."""
        queues, shown = 2 ** _longest_queue(job), _queued(job)
        if job.wanted is Wanted.FINAL:
            shown -= _longest_queue(job)
        states = state_counts(job.world, shown, True)
        cells = (states.in_all + states.at_last) * (prices.DELAY_CELL_QUEUES + queues)
        return self.priced(job, cells, states.at_last * (prices.BATCH_STATE_BYTES + 16 * queues))

    def pulls(self, job: ExactJob, threads: int, reached: Reached) -> Pulls:
        delays = _delays(job)
        totals = delays.run(threads, reached, to_the_end=False)
        return two_arms.pulls_from(totals, delays.peak_bytes, _trace(job, delays.rule))

    def final(self, job: ExactJob, threads: int) -> tuple[Final, Faults]:
        delays = _delays(job)
        totals = delays.run(threads, unheeded, to_the_end=True)
        return schemes.final_of(delays.stage, job, totals, _trace(job, delays.rule))


def _queued(job: ExactJob) -> int:
    return queued_pulls(schemes.of(job), job.horizon - job.start.t, job.wanted is Wanted.FINAL)


def _longest_queue(job: ExactJob) -> int:
    return min(schemes.of(job).delay, _queued(job))


def _delays(job: ExactJob) -> Delays:
    return Delays(job.rule(), schemes.of(job), job.world, job.horizon, job.floats, job.start)


def _trace(job: ExactJob, rule: Rule) -> Trace:
    """A pull takes 1 - c, multiplies twice and adds four flows, with one rounding to spare for
    the pulls that are chosen and shown in different steps. A total is summed over the queues, along
    a row and down the rows. The rule's accuracy is that of the pulls that it has seen."""

    def accuracy(form: Form, pulls: np.ndarray) -> Accuracy:
        return rule.accuracy(form, np.maximum(pulls - schemes.of(job).delay, job.start.t))

    pulls = np.arange(job.start.t, job.horizon) + 1
    return Trace(Form.ROWS, 7, 2 * pulls + 2 ** _longest_queue(job) // 8, accuracy=accuracy)
