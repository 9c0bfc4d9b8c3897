"""The two-armed solver: which states to keep, and in what order the tiles run.

With r pulls left, d = |p - q| and v the sum over arms of r / (4 n (n + r)), where n = alpha + beta,
a state's value exceeds W(r) max(p, q) by at most W(r) (v/d) exp(-d^2 / 2v). States where that is
below `cut` get the lower value, so every value is too low by at most `cut`. docs/optimal.md has
the proof.
"""

import threading
from concurrent.futures import CancelledError

import numpy as np

from banditproof.exact.bellman import band_tile
from banditproof.exact.bellman.problem import MEND, Problem
from banditproof.model import memory
from banditproof.model.compiled.vectors import WIDTH, aligned_zeros, padded
from banditproof.model.kinds import Value
from banditproof.model.work import Advance, Workers, task

SIDE = 32  # blocks along each side of a tile
Blocks = list[np.ndarray | None]  # None where no pulls are left


def choice_row(t: Value, other_pulls: Value, other_wins: Value) -> Value:
    """Where the table of choices keeps this row of states."""
    return t * (t + 1) * (t + 2) // 6 + other_pulls * (other_pulls + 1) // 2 + other_wins


class Band:
    def __init__(self, problem: Problem, cut: float, choosing: bool = False) -> None:
        self.problem, self.cut = problem, cut
        self.priors = band_tile.TwoPriors(*(float(x) for prior in problem.priors for x in prior))
        self.symmetric = problem.priors[0] == problem.priors[1] and not choosing
        rows = choice_row(problem.horizon, 0, 0) * choosing
        self.cells, size = self._survey()
        memory.require(size + 4 * rows, MEND)
        # For each row: the first column where arm 0 may be best, and the last where arm 1 may be.
        self.choices = np.empty((rows, 2), np.int16)
        self.kernel = band_tile.tile_kernel(choosing, problem.discount != 1)
        self.space = threading.local()

    def _geometry(
        self, pulls: Value, other_pulls: Value
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each block's half-width, W(r) and stored columns."""
        left = np.maximum(self.problem.horizon - pulls - other_pulls, 0).astype(float)
        alpha, beta, other_alpha, other_beta = self.priors
        sizes = (pulls + (alpha + beta), other_pulls + (other_alpha + other_beta))
        spread = np.sqrt(sum(left / (4 * n * (n + left)) for n in sizes))
        weight = self.problem.weight(left)
        # d = z sqrt(v) must have z^2/2 + ln z >= level. Iterating from z = 1 lands above the root
        # at every odd step.
        level, z = np.log(np.maximum(weight * spread / self.cut, 1)), 1.0
        for _ in range(3):
            z = np.sqrt(np.maximum(2 * (level - np.log(z)), 1))
        half = np.minimum(z * spread * (1 + 1e-9), 1)
        return half, weight, padded(np.minimum(pulls + 1, 2 * half * sizes[0] + 2).astype(np.int64))

    def _survey(self) -> tuple[float, float]:
        """The cells in all, and the most bytes held, from a sample of the blocks."""
        step = self.problem.horizon // 200 + 1
        pulls = np.arange(step // 2, self.problem.horizon, step, dtype=float)
        _, weight, columns = self._geometry(pulls, pulls[:, None])
        kept = (weight > 0) & ((pulls >= pulls[:, None]) | (not self.symmetric))
        cells = kept * columns * (pulls[:, None] + 1)
        return cells.sum() * step**2, 8 * 1.25 * step * cells.sum(axis=1).max(initial=0)

    def solve(self, threads: int) -> float:
        """The optimal value, less at most `cut`.

        Strips of SIDE levels run from the most pulls of arm 1 down, each from the most pulls of
        arm 0 down. A thread follows just behind the one on the strip above.
        """
        horizon = self.problem.horizon
        if not horizon:
            return 0.0
        self.ready: dict[tuple[int, int], Blocks] = {}
        self.arrival = threading.Condition()
        top = (horizon - 1) // (2 if self.symmetric else 1) // SIDE * SIDE
        with task("Bellman's recursion", self.cells) as advance, Workers(threads) as workers:
            list(
                workers.map(
                    lambda strip: self._strip(strip, workers, advance), range(top, -1, -SIDE)
                )
            )
        root = self.ready[0, 0][0]
        assert root is not None
        other_mean = self.priors.other_alpha / (self.priors.other_alpha + self.priors.other_beta)
        return float(root[0, 0] + self.problem.weight(np.array(horizon)) * other_mean)

    def _above(self, pulls: int, level: int, workers: Workers) -> Blocks:
        if pulls + level >= self.problem.horizon:
            return [None] * SIDE
        with self.arrival:
            while (pulls, level) not in self.ready and not workers.stopping.is_set():
                self.arrival.wait(0.1)
            if workers.stopping.is_set():
                raise CancelledError
            return self.ready.pop((pulls, level))

    def _strip(self, level: int, workers: Workers, advance: Advance) -> None:
        right: Blocks = [None] * SIDE
        start = (self.problem.horizon - 1 - level) // SIDE * SIDE
        for pulls in range(start, level - 1 if self.symmetric else -1, -SIDE):
            if self.symmetric and pulls == level:
                bottom = self._diagonal(level, right, advance)
            else:
                above = self._above(pulls, level + SIDE, workers)
                right, bottom = self._tile((pulls, level), right, above, advance)
            with self.arrival:
                self.ready[pulls, level] = bottom
                self.arrival.notify_all()

    def _diagonal(self, least: int, right: Blocks, advance: Advance) -> Blocks:
        """The triangle of blocks in which arm 0 has at least as many pulls, a level at a time."""
        above: Blocks = []
        for level in range(least + SIDE - 1, least - 1, -1):
            beside = [right[level - least]]
            if above:
                beside, above = self._tile((level + 1, level), beside, above, advance)
            twin = [self._mirrored(beside[0], level)]
            above = self._tile((level, level), beside, twin, advance)[1] + above
        return above

    def _mirrored(self, block: np.ndarray | None, level: int) -> np.ndarray | None:
        if block is None:
            return None
        half, weight, columns = self._geometry(np.array([level]), np.array([level + 1]))
        out = np.empty((level + 2, columns[0]))
        band_tile.mirror(self.priors, block, half[0], weight[0], out)
        return out

    def _tile(
        self, corner: tuple[int, int], right: Blocks, above: Blocks, advance: Advance
    ) -> tuple[Blocks, Blocks]:
        """From the blocks beyond a tile's far edges, those on its near edges."""
        across, levels = len(above), len(right)
        pulls, other_pulls = (
            corner[0] + np.arange(across + 1),
            corner[1] + np.arange(levels + 1)[:, None],
        )
        half, weight, columns = self._geometry(pulls, other_pulls)
        t = pulls + other_pulls

        def block(level: int, at: int) -> np.ndarray | None:
            return (
                np.empty((corner[1] + level + 1, columns[level, at])) if weight[level, at] else None
            )

        bottom = [block(0, at) for at in range(across)]
        left = [bottom[0]] + [block(level, 0) for level in range(1, levels)]
        addresses = np.zeros(t.shape, np.int64)
        edges = (
            (addresses[:-1, -1], right),
            (addresses[-1, :-1], above),
            (addresses[:-1, 0], left),
            (addresses[0, :-1], bottom),
        )
        for places, blocks in edges:
            places[:] = [0 if cells is None else cells.ctypes.data for cells in blocks]
        near = 2 * self.cut + 8 * self.problem.rounding(self.problem.horizon - t)
        geometry = band_tile.Geometry(
            half,
            weight,
            near,
            columns,
            addresses,
            choices=choice_row(t, other_pulls, 0),
            widest_half=half[:-1, :-1].max(axis=1),
            most_columns=columns[:-1, :-1].max(axis=1),
        )
        shape = (levels + 2, across + 1, padded(corner[0] + across + 4 * WIDTH) | WIDTH)
        if getattr(self.space, "ring", np.empty(0)).size < (size := int(np.prod(shape))):
            self.space.ring = aligned_zeros(size)
        ring, discount = self.space.ring[:size].reshape(shape), float(self.problem.discount)
        tile = band_tile.Tile(*corner, across, levels)
        self.kernel(tile, self.priors, discount, geometry, ring, self.choices)
        advance(float((columns * (other_pulls + 1) * (weight > 0))[:-1, :-1].sum()))
        return left, bottom
