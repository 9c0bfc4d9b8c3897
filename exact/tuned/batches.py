"""The tuned path for batches, which holds the states only where a batch begins."""

import math
from collections.abc import Callable

import numpy as np

from banditproof.exact import prices
from banditproof.exact.budget import droppable_mass
from banditproof.exact.tuned import batch_step
from banditproof.exact.tuned.batch_step import BOTTOM, FIELDS, PITCH, TOP, Cells, Split
from banditproof.exact.tuned.blocks import (
    CELLS,
    DOUBTED,
    DROPPED,
    FIRST_ARM,
    REWARD,
    SECOND_ARM,
    TOTALS,
    arrival,
    shrink,
)
from banditproof.exact.tuned.doubts import settle
from banditproof.exact.tuned.stage import EACH_PULL, BlockStage, areas, slices
from banditproof.model import memory
from banditproof.model.compiled.vectors import WIDTH
from banditproof.model.counts import Counts
from banditproof.model.kinds import Value
from banditproof.model.machines.scheme import Scheme
from banditproof.model.numbers.systems import Floats
from banditproof.model.rules.rule import Rule
from banditproof.model.work import Workers
from banditproof.model.world import World


class Batches:
    """Balanced pulls need a start with no counts."""

    def __init__(
        self, rule: Rule, scheme: Scheme, world: World, horizon: int, numbers: Floats, start: Counts
    ) -> None:
        self.rule, self.size, self.balanced = rule, scheme.shape.batch, scheme.balanced
        self.start, self.pulls = start, horizon - start.t
        self.droppable = droppable_mass(world, self.pulls, numbers)
        self.stage = BlockStage(rule, world, start, logs=True)

    def run(self, threads: int, reached: Callable[[int], None], to_the_end: bool) -> np.ndarray:
        """A row of TOTALS for each pull. Regret needs no states after the last batch begins."""
        totals, opening = np.zeros((self.pulls, TOTALS)), 2 * self.balanced
        totals[:opening] = balanced_pull(self.stage.weights)
        begins = self.pulls if opening >= self.pulls else opening - opening % self.size
        if begins:
            totals[begins - 1, DROPPED] = self._balance(begins)
        with Workers(threads) as workers:
            for first in range(begins, self.pulls, self.size):
                # The pulls of a batch that are drawn from the rule are exchangeable.
                drawn = totals[max(first, opening) : first + self.size]
                droppable = self.droppable[first : first + self.size].sum()
                sums, doubts = self.stage.decide(workers, droppable, len(drawn))
                drawn[:, EACH_PULL], totals[first, DOUBTED] = sums[EACH_PULL], sums[DOUBTED]
                settle(self.rule, doubts, totals, self.start.t, len(drawn))
                if to_the_end or first + self.size < self.pulls:
                    least = self.balanced if first < opening else 0
                    drawn[-1, [DROPPED, CELLS]] = self._advance(
                        workers, len(drawn), least, droppable
                    )
                drawn[0, CELLS] += prices.BATCH_DECISION_CELLS * areas(self.stage.blocks).sum()
                reached(min(first + self.size, self.pulls))
        return totals

    def _balance(self, pulls: int) -> float:
        """Go to the states after this many balanced pulls. Returns the mass dropped."""
        fewer, more = pulls // 2, pulls - pulls // 2
        splits = sorted({(fewer, more), (more, fewer)})
        droppable = min(self.droppable[:pulls].sum(), 0.5)  # the stage needs a box to begin from
        ends, laws = [], []
        for arm, weights in enumerate(self.stage.weights):
            law = np.array([_wins_after(weights, split[arm], more + 1) for split in splits])
            ends.append(shrink(law.mean(axis=0), more + 1, droppable / 4))
            laws.append(law[:, ends[arm][0] : ends[arm][1]])
        memory.require(64.0 * laws[0].size * laws[1].shape[1])
        masses = laws[1][:, :, None] * laws[0][:, None, :] / len(splits)
        self.stage.begin(splits, ends[0][0], ends[1][0], masses)
        return ends[0][2] + ends[1][2]

    def _advance(self, workers: Workers, size: int, least: int, droppable: float) -> np.ndarray:
        stage = self.stage
        if not len(stage.blocks):
            return np.zeros(2)
        memory.require(48.0 * size**3 / 6)
        new = stage.targets(size, least)
        sums, depth = np.zeros((len(new), TOTALS)), (size + 1).bit_length() + 1
        split = Split(np.array([math.log(math.comb(size, k)) for k in range(size + 1)]), least)
        room = depth * int(((new[:, BOTTOM] - new[:, TOP] + 2) * (new[:, PITCH] + WIDTH)).max())
        old, model = Cells(stage.blocks, stage.cells), (stage.weights, droppable / len(new))

        def gather(part: slice) -> None:
            terms = np.empty((depth, FIELDS), np.int64)
            space = (stage.space.zeros("frames", room), terms, stage.work(new[part]))
            batch_step.gather(old, Cells(new[part], stage.spare), split, model, space, sums[part])

        list(workers.map(gather, slices(new, 4 * size)))
        stage.move_to(new)
        return sums.sum(axis=0)[[DROPPED, CELLS]]


def balanced_pull(weights: tuple[batch_step.Weights, ...]) -> np.ndarray:
    """Its `TOTALS`. It is as likely to go to either arm, whatever has been won."""
    totals = np.zeros(TOTALS)
    totals[[FIRST_ARM, SECOND_ARM, CELLS]] = 0.5, 0.5, 1
    totals[REWARD] = sum(arrival(own, 0, 0)[2] for own in weights) / 2
    return totals


def _wins_after(weights: batch_step.Weights, pulls: int, length: int) -> np.ndarray:
    """The chance of each count of wins, in this many pulls of one arm."""
    law = np.zeros(length)
    law[0] = 1
    for made in range(1, pulls + 1):
        wins: Value = np.arange(made + 1)
        win, lose, _ = arrival(weights, wins, made)
        law[: made + 1] = np.append(0, law[:made]) * win + law[: made + 1] * lose
    return law
