"""The tuned path for two arms in floats: waves of tiles, shared among threads."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from banditmodel.compiled.vectors import WIDTH, aligned_zeros, padded
from banditmodel.counts import Counts
from banditmodel.numbers.systems import Floats
from banditmodel.policy import Policy
from banditmodel.rules.rule import Rule
from banditmodel.work import Workers
from banditmodel.world import World
from exact import memory, tile
from exact.budget import droppable_mass, settled
from exact.tile import ALONG, UP

_MOST_SLOTS = 64


class Schedule(NamedTuple):
    """How decisions continue: the slots needed, and whether a pull is repeated after (a win, a
    loss), first for a decision's earlier pulls and then for its last slot."""

    slots: int
    stays: tuple[tuple[bool, bool], tuple[bool, bool]]


def schedule(policy: Policy) -> Schedule | None:
    """Runs the wrapper's own rule to see whether it fits the slots of a tile."""
    commitment = policy.commitment
    if policy.batch > 1 or (commitment and commitment.length):
        return None
    if not commitment:
        return Schedule(1, ((False, False), (False, False)))
    cap = commitment.cap
    lefts = [cap] if math.isinf(cap) else list(range(int(min(cap, _MOST_SLOTS + 1)), 0, -1))
    steps = [
        [commitment.after(left, cap, won, commitment.terms) for won in (True, False)]
        for left in lefts
    ]
    if len(lefts) > _MOST_SLOTS or any(new_cap != cap for step in steps for _, new_cap in step):
        return None
    stays = [(won[0] > 0, lost[0] > 0) for won, lost in steps]
    return Schedule(len(lefts), (stays[0], stays[-1]))


class Flows(NamedTuple):
    """One block's flows."""

    pulls: tuple[int, int]  # of each arm, before this pull
    least: tuple[int, int]  # wins of each arm in the first cell
    on_arm: np.ndarray  # (arm, wins of arm 1, wins of arm 0)


class _Edge(NamedTuple):
    boxes: np.ndarray
    cells: np.ndarray


def _no_flows() -> list[_Edge]:
    return [_Edge(np.tile(tile.EMPTY, (blocks, 1)), np.empty(0)) for blocks in (UP, ALONG)]


class Sweep:
    """`run` gives a row of `tile.TOTALS` for each pull from `start` to the horizon."""

    def __init__(
        self, rule: Rule, plan: Schedule, world: World, horizon: int, numbers: Floats, start: Counts
    ) -> None:
        rows = rule.rows()
        assert rows is not None
        self.rule, self.plan, self.start, self.pulls = rule, plan, start, horizon - start.t
        self.kernel = tile.tile_kernel(rows.open, rows.fill, plan.stays, plan.slots > 1)
        self.model = ((world.weights(0), world.weights(1)), rows.params)
        self.droppable = droppable_mass(world, self.pulls, numbers) / np.arange(1, self.pulls + 1)
        self.scratch = rows.scratch
        self.space = threading.local()
        self.peak_bytes = 0

    def run(
        self,
        threads: int,
        reached: Callable[[int], None],
        watch: tuple[int, Callable[[Flows], None]] | None = None,
    ) -> np.ndarray:
        """`watch` is a pull from which on to show each block, and the function to show it to."""
        self.since = watch[0] if watch else self.pulls
        totals = np.zeros((self.pulls + ALONG + UP, tile.TOTALS))
        doubts = [np.empty((0, 6))]
        # A tile is named by its first block's pulls since the start, and waits with its two edges.
        waiting: dict[tuple[int, int], list[_Edge]] = defaultdict(_no_flows)
        wave = [((0, 0), _no_flows())] if self.pulls else []
        with Workers(threads) as workers:
            while wave:
                size = sum(edge.cells.nbytes for _, edges in wave for edge in edges)
                self.peak_bytes = max(self.peak_bytes, 2 * size)
                memory.require(2 * size)
                for (along, up), edges, sums, found, blocks in workers.map(self._run_tile, wave):
                    totals[along + up : along + up + ALONG + UP] += sums
                    doubts.append(found)
                    for flows in blocks if watch else ():
                        watch[1](flows)  # type: ignore[index]
                    for side, after in enumerate(((along + ALONG, up), (along, up + UP))):
                        if len(edges[side].cells) and sum(after) < self.pulls:
                            waiting[after][side] = edges[side]
                reached(min(sum(place) for place, _ in wave))
                ready = min((a // ALONG + b // UP for a, b in waiting), default=0)
                wave = [
                    (p, waiting.pop(p))
                    for p in sorted(waiting)
                    if p[0] // ALONG + p[1] // UP == ready
                ]
        self._settle(np.concatenate(doubts), totals)
        return totals[: self.pulls]

    def _run_tile(self, job: tuple[tuple[int, int], list[_Edge]]) -> Any:
        place, edges = job
        every, seed = np.concatenate([edge.boxes for edge in edges]), place == (0, 0)
        boxes = every[:UP], every[UP:]
        (top, _, left, _), (_, bottom, _, right) = (
            every.min(axis=0).tolist(),
            every.max(axis=0).tolist(),
        )
        wins, losses = self.start.wins, self.start.losses
        if seed:
            top, bottom, left, right = wins[1], wins[1] + 1, wins[0], wins[0] + 1
        # An odd number of vectors, so that the rows do not share cache sets.
        stride = padded(right - left + 2 * ALONG + 3 * WIDTH) | WIDTH
        height, slots = bottom - top + 2 * UP + 3, self.plan.slots
        size, pitch = height * stride, padded(max(stride + height, self.scratch[1])) | WIDTH
        totals, doubts = (
            np.zeros((ALONG + UP, tile.TOTALS)),
            self._zeros("doubts", 6).reshape(-1, 6),
        )
        doubts[0, 0] = 0
        leaving = self._zeros("leaving", (ALONG + UP) * slots * size)
        since, logged = self.since - sum(place), np.tile(tile.EMPTY, (UP, ALONG, 1))
        watched = min(ALONG * UP, ALONG * max(self.pulls - self.since, 0)) * (since < ALONG + UP)
        log = self._zeros("log", 2 * watched * slots * size + 1)
        space = (
            self._zeros("frames", (1 + ALONG) * slots * size),
            leaving,
            aligned_zeros(tile.WORK_ROWS, pitch),
            aligned_zeros(self.scratch[0], pitch),
            np.empty(1 + ALONG, np.int64),
            totals,
            doubts,
            (since, log, logged),
        )
        corner = (wins[0] + losses[0] + place[0], wins[1] + losses[1] + place[1])
        frame, cells = (top, left, stride, size, slots), (edges[0].cells, edges[1].cells)
        droppable = self.droppable[sum(place) :]
        along, end = self.kernel(corner, boxes, cells, frame, space, (*self.model, seed), droppable)
        found = int(doubts[0, 0])
        if found >= len(doubts):
            self._zeros("doubts", 6 * (found + 1))
            return self._run_tile(job)
        edges[:] = (
            _Edge(boxes[0], leaving[:along].copy()),
            _Edge(boxes[1], leaving[along:end].copy()),
        )
        return (
            place,
            edges,
            totals,
            doubts[1 : found + 1].copy(),
            self._unpacked(corner, log, logged),
        )

    def _unpacked(self, corner: tuple[int, int], log: np.ndarray, boxes: np.ndarray) -> list[Flows]:
        blocks, at = [], 0
        for rise, across in np.argwhere(boxes[..., 0] < boxes[..., 1]).tolist():
            top, bottom, left, right = boxes[rise, across].tolist()
            pulls = (corner[0] + across, corner[1] + rise)
            shape = (2, self.plan.slots, bottom - top, padded(right - left))
            cells = log[at : (at := at + math.prod(shape))].reshape(shape)
            blocks.append(Flows(pulls, (left, top), cells[..., : right - left].sum(axis=1)))
        return blocks

    def _zeros(self, name: str, length: int) -> np.ndarray:
        """This thread's reusable space. Tiles leave the frames zero."""
        if len(getattr(self.space, name, ())) < length:
            setattr(self.space, name, aligned_zeros(2 * length))
        return getattr(self.space, name)

    def _settle(self, doubts: np.ndarray, totals: np.ndarray) -> None:
        """Count as doubted whatever mass an exact decision would have sent elsewhere."""
        if not len(doubts):
            return
        states, used, mass = doubts[:, :4].astype(np.int64), doubts[:, 4], doubts[:, 5]
        wins, pulls = states.T[:2], states.T[2:]
        times = pulls.sum(axis=0)
        order = np.argsort(times, kind="stable")
        for at in np.split(order, np.flatnonzero(np.diff(times[order])) + 1):
            chances, unsettled = settled(self.rule, wins[:, at], pulls[:, at] - wins[:, at])
            wrong = np.where(unsettled, 1, np.abs(chances[0] - used[at]))
            totals[times[at[0]] - self.start.t, tile.DOUBTED] += mass[at] @ (
                wrong * (wrong > 1e-15)
            )
