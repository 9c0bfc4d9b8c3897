"""The tuned path for two arms in floats: waves of tiles, shared among threads."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from banditproof.exact.budget import droppable_mass
from banditproof.exact.tuned import tile
from banditproof.exact.tuned.blocks import EMPTY, TOTALS, Flows, Space
from banditproof.exact.tuned.doubts import NO_DOUBTS, settle, with_doubts
from banditproof.exact.tuned.thrift import Thrift
from banditproof.exact.tuned.tile import ALONG, UP
from banditproof.exact.tuned.tile_records import Bandit, Frame, Log, TileSpace
from banditproof.model import memory
from banditproof.model.compiled.vectors import WIDTH, aligned_zeros, padded
from banditproof.model.counts import Counts
from banditproof.model.numbers.systems import Floats
from banditproof.model.policy import Policy
from banditproof.model.rules.rule import Rule
from banditproof.model.work import Workers
from banditproof.model.world import World

_MOST_SLOTS = 64


class Schedule(NamedTuple):
    """How decisions continue: the slots needed, and whether a pull is repeated after (a win, a
    loss), first for a decision's earlier pulls and then for its last slot."""

    slots: int
    stays: tuple[tuple[bool, bool], tuple[bool, bool]]


def schedule(policy: Policy) -> Schedule | None:
    """None unless the policy declares decisions that fit the slots of a tile."""
    if not policy.shape or policy.shape.batch > 1:
        return None
    commitment, released = policy.shape.commitment, (False, False)
    if not commitment:
        return Schedule(1, (released, released))
    if commitment.length or commitment.grows or _MOST_SLOTS < commitment.cap < math.inf:
        return None
    repeated = (True, not commitment.ends_on_loss)
    if math.isinf(commitment.cap):
        return Schedule(1, (repeated, repeated))
    return Schedule(int(commitment.cap), (repeated if commitment.cap > 1 else released, released))


class _Edge(NamedTuple):
    boxes: np.ndarray
    cells: np.ndarray


def _no_flows() -> list[_Edge]:
    return [_Edge(np.tile(EMPTY, (blocks, 1)), np.empty(0)) for blocks in (UP, ALONG)]


class _Done(NamedTuple):
    """What one tile gives."""

    edges: list[_Edge]  # the flows that leave it
    totals: np.ndarray
    ledger: np.ndarray | None  # of those that it retired
    blocks: list[Flows]


class Sweep:
    """`run` gives a row of `TOTALS` for each pull from `start` to the horizon. Without `thrift`,
    each block may drop a fixed share of the tolerance."""

    def __init__(
        self,
        rule: Rule,
        plan: Schedule,
        world: World,
        horizon: int,
        numbers: Floats,
        start: Counts,
        thrift: Thrift | None = None,
    ) -> None:
        rows = rule.rows()
        assert rows is not None
        self.rule, self.plan, self.start, self.pulls = rule, plan, start, horizon - start.t
        self.kernel = tile.tile_kernel(rows.open, rows.fill, plan.stays, plan.slots > 1)
        self.bandit = Bandit((world.weights(0), world.weights(1)), rows.params)
        self.droppable = droppable_mass(world, self.pulls, numbers) / np.arange(1, self.pulls + 1)
        self.thrift, self.scratch = thrift, rows.scratch
        self.space = Space()
        self.peak_bytes = 0

    def run(
        self,
        threads: int,
        reached: Callable[[int], None],
        watch: tuple[int, Callable[[Flows], None]] | None = None,
    ) -> np.ndarray:
        """`watch` is a pull from which on to show each block, and the function to show it to."""
        self.since = watch[0] if watch else self.pulls
        totals = np.zeros((self.pulls + ALONG + UP, TOTALS))
        doubts = [NO_DOUBTS]
        # A tile is named by its first block's pulls since the start, and waits with its two edges.
        waiting: dict[tuple[int, int], list[_Edge]] = defaultdict(_no_flows)
        wave = [((0, 0), _no_flows())] if self.pulls else []
        with Workers(threads) as workers:
            while wave:
                size = sum(edge.cells.nbytes for _, edges in wave for edge in edges)
                self.peak_bytes = max(self.peak_bytes, 2 * size)
                memory.require(2 * size)
                if self.thrift:
                    self.thrift.open_wave([place for place, _ in wave])
                for (along, up), done, found in workers.map(self._run_tile, wave):
                    edges, sums, ledger, blocks = done
                    if self.thrift:
                        self.thrift.pay(along + up, sums, ledger)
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
        settle(self.rule, np.concatenate(doubts), totals, self.start.t)
        return totals[: self.pulls]

    def _run_tile(
        self, job: tuple[tuple[int, int], list[_Edge]]
    ) -> tuple[tuple[int, int], _Done, np.ndarray]:
        done, doubts = with_doubts(self.space, partial(self._attempt, *job))
        job[1].clear()  # frees the flows that came in
        return job[0], done, doubts

    def _attempt(self, place: tuple[int, int], edges: list[_Edge], doubts: np.ndarray) -> _Done:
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
        totals = np.zeros((ALONG + UP, TOTALS))
        leaving = self.space.zeros("leaving", (ALONG + UP) * slots * size)
        since, logged = self.since - sum(place), np.tile(EMPTY, (UP, ALONG, 1))
        watched = min(ALONG * UP, ALONG * max(self.pulls - self.since, 0)) * (since < ALONG + UP)
        log = self.space.zeros("log", 2 * watched * slots * size + 1)
        space = TileSpace(
            self.space.zeros("frames", (1 + ALONG) * slots * size),
            leaving,
            aligned_zeros(tile.WORK_ROWS, pitch),
            aligned_zeros(self.scratch[0], pitch),
            np.empty(1 + ALONG, np.int64),
            totals,
            doubts,
            Log(since, log, logged),
        )
        corner = (wins[0] + losses[0] + place[0], wins[1] + losses[1] + place[1])
        frame, cells = Frame(top, left, stride, size, slots), (edges[0].cells, edges[1].cells)
        thrift, ledger = self.thrift, None
        droppable = thrift.droppable(sum(place)) if thrift else self.droppable[sum(place) :]
        along, end = self.kernel(corner, boxes, cells, frame, space, self.bandit, seed, droppable)
        if thrift and thrift.retires:
            along, end, ledger = thrift.retire(corner, every, leaving, totals)
        edges = [
            _Edge(boxes[0], leaving[:along].copy()),
            _Edge(boxes[1], leaving[along:end].copy()),
        ]
        return _Done(edges, totals, ledger, self._unpacked(corner, log, logged))

    def _unpacked(self, corner: tuple[int, int], log: np.ndarray, boxes: np.ndarray) -> list[Flows]:
        blocks, at = [], 0
        for rise, across in np.argwhere(boxes[..., 0] < boxes[..., 1]).tolist():
            top, bottom, left, right = boxes[rise, across].tolist()
            pulls = (corner[0] + across, corner[1] + rise)
            shape = (2, self.plan.slots, bottom - top, padded(right - left))
            cells = log[at : (at := at + math.prod(shape))].reshape(shape)
            blocks.append(Flows(pulls, (left, top), cells[..., : right - left].sum(axis=1)))
        return blocks
