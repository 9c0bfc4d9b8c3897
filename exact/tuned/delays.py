"""The tuned path for a rule that learns some pulls late. `delay_step` has the recursion."""

from collections.abc import Callable

import numpy as np

from banditproof.exact import prices
from banditproof.exact.budget import droppable_mass
from banditproof.exact.tuned import delay_step
from banditproof.exact.tuned.batch_step import BOTTOM, LEFT, RIGHT, TOP
from banditproof.exact.tuned.batches import balanced_pull
from banditproof.exact.tuned.blocks import CELLS, DOUBTED, DROPPED, TOTALS
from banditproof.exact.tuned.delay_step import Pull, Queues
from banditproof.exact.tuned.doubts import settle
from banditproof.exact.tuned.stage import EACH_PULL, BlockStage, slices
from banditproof.model import memory
from banditproof.model.counts import Counts
from banditproof.model.machines.scheme import Scheme
from banditproof.model.numbers.systems import Floats
from banditproof.model.rules.rule import Rule
from banditproof.model.work import Workers
from banditproof.model.world import World


def queued_pulls(scheme: Scheme, pulls: int, to_the_end: bool) -> int:
    """How many of the pulls join the queue. Regret needs only those that will be shown in time."""
    if to_the_end:
        return pulls
    return max(pulls - 1 - scheme.delay, 0) if 2 * scheme.balanced < pulls else 0


class Delays:
    """Balanced pulls need a start with no counts."""

    def __init__(
        self, rule: Rule, scheme: Scheme, world: World, horizon: int, numbers: Floats, start: Counts
    ) -> None:
        self.rule, self.scheme, self.start, self.pulls = rule, scheme, start, horizon - start.t
        self.droppable = droppable_mass(world, self.pulls, numbers)
        self.stage = BlockStage(rule, world, start, logs=False)
        self.masses, self.spare = np.ones(1), np.empty(0)
        self.places, self.count = _places(self.stage.blocks)[0], 1
        self.peak_bytes = 0

    def run(self, threads: int, reached: Callable[[int], None], to_the_end: bool) -> np.ndarray:
        """A row of TOTALS for each pull. At the end, the stage has seen every pull."""
        totals = np.zeros((self.pulls, TOTALS))
        delay, opening = self.scheme.delay, 2 * self.scheme.balanced
        queued = queued_pulls(self.scheme, self.pulls, to_the_end)
        with Workers(threads) as workers:
            for t, own in enumerate(totals):
                if t < opening:
                    own[:] = balanced_pull(self.stage.weights)
                    self.stage.cells[1:] = 0.5
                else:
                    self._decide(workers, t, own)
                shows, adds = delay <= t < delay + queued, t < queued
                if shows or adds:
                    pull = Pull(shows, adds, t < opening and t % 2 == 1)
                    own[[DROPPED, CELLS]] += self._advance(workers, pull, self.droppable[t])
                reached(t + 1)
            while to_the_end and self.count > 1:
                self._advance(workers, Pull(True, False, False), 0.0)
        return totals

    def _decide(self, workers: Workers, t: int, totals: np.ndarray) -> None:
        sums, doubts = self.stage.decide(workers, self.droppable[t], 1)
        totals[[*EACH_PULL, DOUBTED]] = sums[[*EACH_PULL, DOUBTED]]
        totals[CELLS] = 1
        settle(self.rule, doubts, totals[None], self.start.t + max(t - self.scheme.delay, 0))

    def _advance(self, workers: Workers, pull: Pull, droppable: float) -> np.ndarray:
        stage = self.stage
        if not len(stage.blocks):
            self.count = 1
            return np.zeros(2)
        new, count = stage.targets(int(pull.shows)), self.count << pull.adds >> pull.shows
        places, cells = _places(new)
        self.peak_bytes = max(self.peak_bytes, stage.peak_bytes + 16 * cells * count)
        if len(self.spare) < cells * count:
            memory.require(self.peak_bytes)
            self.spare = np.empty(2 * cells * count)  # only what is written takes up memory
        old = Queues(stage.blocks, stage.cells, self.masses, self.places, self.count)
        sums = np.zeros((len(new), TOTALS))

        def gather(part: slice) -> None:
            some = Queues(new[part], stage.spare, self.spare, places[part], count)
            work, each = stage.work(new[part]), droppable / len(new)
            delay_step.gather(old, some, pull, stage.weights, each, work, sums[part])

        list(workers.map(gather, slices(new, count + prices.DELAY_CELL_QUEUES)))
        self.places, self.count = places[new[:, TOP] < new[:, BOTTOM]], count
        self.masses, self.spare = self.spare, self.masses
        stage.move_to(new)
        return sums.sum(axis=0)[[DROPPED, CELLS]]


def _places(blocks: np.ndarray) -> tuple[np.ndarray, int]:
    """Each block's origin and pitch if their cells lie end to end, and the count of those."""
    pitches = blocks[:, RIGHT] - blocks[:, LEFT]
    ends = np.cumsum(sizes := pitches * (blocks[:, BOTTOM] - blocks[:, TOP]))
    origins = ends - sizes - blocks[:, TOP] * pitches - blocks[:, LEFT]
    return np.column_stack([origins, pitches]), int(ends[-1])
