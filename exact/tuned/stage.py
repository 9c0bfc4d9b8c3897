"""The states after some number of pulls, as blocks, for the tuned paths that hold them all."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from banditproof.exact.tuned import batch_step
from banditproof.exact.tuned.batch_step import (
    BOTTOM,
    FIELDS,
    LEFT,
    ORIGIN,
    OTHER_PULLS,
    PITCH,
    PULLS,
    RIGHT,
    TOP,
    Cells,
    Deciding,
    DecisionSpace,
)
from banditproof.exact.tuned.blocks import CONTESTED, FIRST_ARM, REWARD, SECOND_ARM, TOTALS, Space
from banditproof.exact.tuned.doubts import NO_DOUBTS, with_doubts
from banditproof.model import memory
from banditproof.model.compiled.vectors import WIDTH, aligned_zeros, padded
from banditproof.model.counts import Counts
from banditproof.model.rules.rule import Rule
from banditproof.model.work import Workers
from banditproof.model.world import World

EACH_PULL = [FIRST_ARM, SECOND_ARM, REWARD, CONTESTED]  # the totals that a decision gives
_SLICE = 2**21  # cells times pulls in one call of a kernel
_CELL_BYTES = 48  # three planes, in this stage and the next


class BlockStage:
    """`blocks` has a row of `batch_step.FIELDS` for each, in order of their pulls of arm 0. The
    planes of `cells` hold each state's mass and then its two chances, or their logarithms."""

    def __init__(self, rule: Rule, world: World, start: Counts, logs: bool) -> None:
        rows = rule.rows()
        assert rows is not None
        self.rows, self.weights = rows, (world.weights(0), world.weights(1))
        self.kernel = batch_step.decision_kernel(rows.open, rows.fill, logs)
        self.space, self.peak_bytes = Space(), 0
        self.cells = self.spare = np.zeros((3, 0))
        (wins, other_wins), (losses, other_losses) = start.wins, start.losses
        self.begin(
            [(wins + losses, other_wins + other_losses)], wins, other_wins, np.ones((1, 1, 1))
        )

    def begin(self, pulls: list[tuple[int, int]], left: int, top: int, masses: np.ndarray) -> None:
        """Start afresh from blocks with these pulls of each arm, which share a box."""
        box = (top, top + masses.shape[1], left, left + masses.shape[2])
        blocks = np.array([(*box, *each, 0, 0, 0) for each in pulls])
        self.place(blocks)
        self.spare[0] = 0
        self.move_to(blocks)
        for (*_, cells), mass in zip(self.masses(), masses, strict=True):
            cells[:] = mass

    def masses(self) -> Iterator[tuple[int, int, int, np.ndarray]]:
        """For each block: its pulls of arm 0, its first column and row, and its cells."""
        for block in self.blocks.tolist():
            start = block[ORIGIN] + block[TOP] * block[PITCH] + block[LEFT]
            rows = block[BOTTOM] - block[TOP]
            cells = self.cells[0, start:][: rows * block[PITCH]].reshape(rows, -1)
            yield block[PULLS], block[LEFT], block[TOP], cells[:, : block[RIGHT] - block[LEFT]]

    def targets(self, size: int, least: int = 0) -> np.ndarray:
        """The blocks after each arm is brought up to `least` pulls, and `size` more are made. They
        are placed in the spare cells."""
        old = self.blocks
        first, last = np.maximum(old[[0, -1], PULLS], least)
        new = np.empty((last - first + size + 1, FIELDS), np.int64)
        batch_step.frame_targets(old, size, least, new)
        new[:, PULLS] = first + np.arange(len(new))
        new[:, OTHER_PULLS] = first + max(old[0, OTHER_PULLS], least) + size - new[:, PULLS]
        new = new[new[:, TOP] < new[:, BOTTOM]]
        self.place(new)
        return new

    def place(self, blocks: np.ndarray) -> None:
        """Find room for `blocks` in the spare cells."""
        blocks[:, PITCH] = padded(blocks[:, RIGHT] - blocks[:, LEFT]) + WIDTH
        ends = np.cumsum(sizes := blocks[:, PITCH] * (blocks[:, BOTTOM] - blocks[:, TOP] + 1))
        blocks[:, ORIGIN] = ends - sizes - blocks[:, TOP] * blocks[:, PITCH] - blocks[:, LEFT]
        self.peak_bytes = max(self.peak_bytes, _CELL_BYTES * int(ends[-1]))
        if self.spare.shape[1] < ends[-1]:
            memory.require(self.peak_bytes)
            self.spare = aligned_zeros(3, padded(int(ends[-1] * 1.3)))

    def move_to(self, blocks: np.ndarray) -> None:
        """Make these blocks, which are in the spare cells, the present ones."""
        self.blocks = blocks[blocks[:, TOP] < blocks[:, BOTTOM]]
        self.cells, self.spare = self.spare, self.cells

    def work(self, blocks: np.ndarray) -> np.ndarray:
        """Working space for any of these blocks."""
        sides = blocks[:, [BOTTOM, RIGHT]] - blocks[:, [TOP, LEFT]]
        length = padded(max(int(sides.sum(axis=1).max()) + 4 * WIDTH, self.rows.scratch[1]))
        return aligned_zeros(batch_step.WORK_ROWS, length)

    def decide(
        self, workers: Workers, droppable: float, uses: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fill in the chances, from which `uses` pulls are drawn. Returns the `TOTALS` of one such
        pull, and the states in doubt."""
        sums = np.zeros((len(self.blocks), TOTALS))
        negligible = droppable / 256 / max(len(sums), 1) / uses
        model = Deciding(self.weights, self.rows.params, negligible, uses)

        def decide(part: slice) -> np.ndarray:
            def attempt(doubts: np.ndarray) -> None:
                work = self.work(self.blocks[part])
                space = DecisionSpace(
                    work, aligned_zeros(self.rows.scratch[0], work.shape[1]), doubts
                )
                self.kernel(Cells(self.blocks[part], self.cells), model, space, sums[part])

            return with_doubts(self.space, attempt)[1]

        doubts = [NO_DOUBTS, *workers.map(decide, slices(self.blocks, 8))]
        return sums.sum(axis=0), np.concatenate(doubts)


def areas(blocks: np.ndarray) -> np.ndarray:
    return (blocks[:, BOTTOM] - blocks[:, TOP]) * (blocks[:, RIGHT] - blocks[:, LEFT] + WIDTH)


def slices(blocks: np.ndarray, cost: int) -> list[slice]:
    """They follow from the blocks alone, so threads cannot change the answer."""
    shares = np.cumsum(areas(blocks)) * cost // _SLICE
    edges = [*np.unique(shares, return_index=True)[1].tolist(), len(blocks)]
    return [slice(*ends) for ends in pairwise(edges)]
