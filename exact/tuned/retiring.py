"""Retiring the flows whose future is settled, as they leave a tile. See docs/retiring.md.

A strip along a side of a box is cut into patches, and the rule bounds each patch at its worst
corner. Strips are peeled off for as long as their mass times those bounds is small enough.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from banditproof.exact import prices
from banditproof.exact.tuned.blocks import CELLS, CONTESTED, EMPTY, FIRST_ARM, SECOND_ARM
from banditproof.exact.tuned.tile import ALONG, UP
from banditproof.model.compiled.jit import kernel, outlined
from banditproof.model.compiled.primitives import read, where, write
from banditproof.model.compiled.vectors import WIDTH, load, padded, store
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.settling import Outlook, Record, Settling, StrayBound, least
from banditproof.model.world import FixedMeans

Box = tuple[int, int, int, int]  # first row, end row, first column, end column

PATCHES = 16  # in a strip
_MOST_STRIPS = 48  # across a box
SUM_ROUNDINGS = 4 * _MOST_STRIPS * PATCHES  # of a patch's mass, as a box's are added up
_NUDGE = 2.0**-50  # moves a mean past its rounding
# A ledger has the shape (pulls, leaders, ENTRIES): the mass retired from the flow on each arm, and
# a bound on the pulls by which that mass strays from the settled process.
STRAYED, ENTRIES = 2, 3
# Rows of working space. Those from `_BOUND` on are for each leader.
_MASS, _LEAST_WINS, _MOST_WINS, _BOUND, _WORK_ROWS = 0, 1, 3, 5, 7


class _Terms(NamedTuple):
    """What stays the same for a whole job."""

    priors: np.ndarray  # (arms, 2)
    means: np.ndarray
    leaders: tuple[int, int]  # a range of arms
    stays_on_wins: bool
    horizon: int
    params: RuleParams


class _Flow(NamedTuple):
    """Mass that has chosen an arm, and has not yet seen its reward."""

    cells: np.ndarray
    origin: int  # where row 0 and column 0 would lie
    stride: int
    pulls: tuple[int, int]  # before this one
    arm: int


@outlined
def _cut_up(flow: _Flow, strip: Box, across: bool, work: np.ndarray) -> None:
    """Each patch's mass and its ranges of wins, which allow for either reward."""
    start, end = (strip[2], strip[3]) if across else (strip[0], strip[1])
    for patch in range(PATCHES):
        near = start + (end - start) * patch // PATCHES
        far = start + (end - start) * (patch + 1) // PATCHES
        top, bottom, left, right = (
            (strip[0], strip[1], near, far) if across else (near, far, strip[2], strip[3])
        )
        mass = 0.0
        for row in range(top, bottom):
            in_row = 0.0
            for column in range(left, right):
                in_row += read(flow.cells, flow.origin + row * flow.stride + column)
            mass += in_row
        work[_MASS, patch] = mass
        work[_LEAST_WINS, patch], work[_LEAST_WINS + 1, patch] = left, top
        work[_MOST_WINS, patch] = min(right - 1, flow.pulls[0]) + (flow.arm == 0)
        work[_MOST_WINS + 1, patch] = min(bottom - 1, flow.pulls[1]) + (flow.arm == 1)


@outlined
def _repack(flow: _Flow, kept: Box, at: int) -> int:
    """Move the cells of `kept` down to `at`, in rows of whole vectors. Returns where they end."""
    columns = kept[3] - kept[2]
    for row in range(kept[0], kept[1]):
        source = flow.origin + row * flow.stride + kept[2]
        for column in range(0, columns, WIDTH):
            store(flow.cells, at + column, load(flow.cells, source + column))
        for column in range(columns, padded(columns)):
            write(flow.cells, at + column, 0.0)
        at += padded(columns)
    return at


@cache
def _kernel(bound: StrayBound) -> Callable[..., tuple[int, int, int]]:
    @outlined
    def bound_patches(flow: _Flow, leader: int, terms: _Terms, work: np.ndarray) -> None:
        follower, t = 1 - leader, flow.pulls[0] + flow.pulls[1] + 1
        held = terms.stays_on_wins and flow.arm == follower
        outlook = Outlook(float(t), float(terms.horizon - t), terms.stays_on_wins, held)
        pulls = flow.pulls[leader] + (flow.arm == leader)
        other_pulls = flow.pulls[follower] + (flow.arm == follower)
        a, b = terms.priors[leader, 0], terms.priors[leader, 1]
        c, d = terms.priors[follower, 0], terms.priors[follower, 1]
        mean, other_mean = terms.means[leader] - _NUDGE, terms.means[follower] + _NUDGE
        for patch in range(work.shape[1]):
            wins = read(work, (_LEAST_WINS + leader) * PATCHES + patch)
            other_wins = read(work, (_MOST_WINS + follower) * PATCHES + patch)
            pulls_astray = bound(
                Record(a + wins, b + (pulls - wins), mean),
                Record(c + other_wins, d + (other_pulls - other_wins), other_mean),
                outlook,
                terms.params,
            )
            write(work, (_BOUND + leader) * PATCHES + patch, least(outlook.left, pulls_astray))

    @outlined
    def retire_strip(
        flow: _Flow, terms: _Terms, spare: float, work: np.ndarray, entries: np.ndarray
    ) -> float:
        """Enter the patches in `work`, unless they cost more than `spare`. Returns their cost."""
        first, last = terms.leaders[0], terms.leaders[1] - 1
        for leader in range(first, last + 1):
            bound_patches(flow, leader, terms, work)
        cost = 0.0
        for patch in range(PATCHES):
            cost += work[_MASS, patch] * min(
                work[_BOUND + first, patch], work[_BOUND + last, patch]
            )
        if cost <= spare:
            for patch in range(PATCHES):
                leader = where(
                    work[_BOUND + last, patch] < work[_BOUND + first, patch], last, first
                )
                entries[leader, flow.arm] += work[_MASS, patch]
                entries[leader, STRAYED] += work[_MASS, patch] * work[_BOUND + leader, patch]
        return cost

    @kernel
    def retire(
        corner: tuple[int, int],
        boxes: np.ndarray,
        cells: np.ndarray,
        terms: _Terms,
        spare: float,
        work: np.ndarray,
        ledger: np.ndarray,
    ) -> tuple[int, int, int]:
        """Shrinks the `boxes` and their packed `cells` in place. Each side of a box may cost
        `spare`. Returns where the flows on each arm now end, and how many strips were tried."""
        source = written = first_end = strips = 0
        for place in range(UP + ALONG):
            arm, box = int(place >= UP), boxes[place]
            along, up = (place - UP, UP - 1) if arm else (ALONG - 1, place)
            if box[0] < box[1]:
                stride, pulls = padded(box[3] - box[2]), (corner[0] + along, corner[1] + up)
                flow = _Flow(cells, source - box[0] * stride - box[2], stride, pulls, arm)
                source += (box[1] - box[0]) * stride
                # A side is a place in a `Box`: an odd one is an end, and `near` is the start of
                # the same axis. The last pull's flows have no future to retire.
                for side in range(4 if pulls[0] + pulls[1] + 1 < terms.horizon else 0):
                    near, unspent = side & 2, spare
                    depth = 1 + (box[near + 1] - box[near]) // _MOST_STRIPS
                    while box[0] < box[1] and box[2] < box[3]:
                        step = min(depth, box[near + 1] - box[near])
                        start = box[side] - step * (side & 1)
                        strip = (box[0], box[1], start, start + step)
                        if not near:
                            strip = (start, start + step, box[2], box[3])
                        _cut_up(flow, strip, not near, work)
                        strips += 1
                        cost = retire_strip(flow, terms, unspent, work, ledger[along + up])
                        if not cost <= unspent:
                            break
                        unspent -= cost
                        box[side] += -step if side & 1 else step
                if box[0] < box[1] and box[2] < box[3]:
                    written = _repack(flow, (box[0], box[1], box[2], box[3]), written)
                else:
                    box[0], box[1], box[2], box[3] = EMPTY
            if not arm:
                first_end = written
        return first_end, written, strips

    return retire


class Retirement:
    """One job's retiring. The means must differ."""

    def __init__(
        self, settling: Settling, world: FixedMeans, stays_on_wins: bool, first: int, horizon: int
    ) -> None:
        best = int(world.means[1] > world.means[0])
        leaders = (0, 2) if settling.sticks else (best, best + 1)
        priors = np.array(settling.priors, float)
        self.terms = _Terms(
            priors, world.in_floats, leaders, stays_on_wins, horizon, settling.params
        )
        self.kernel = _kernel(settling.bound)
        times = np.arange(first, horizon, dtype=float)
        self.rates = np.zeros(len(times)) + (settling.rate(times) if settling.rate else 0.0)
        stays = (world.weights(arm)[:2] if stays_on_wins else (0.0, 1.0) for arm in range(2))
        self.stays = np.array(list(stays))

    def retire(
        self,
        corner: tuple[int, int],
        boxes: np.ndarray,
        cells: np.ndarray,
        spare: float,
        totals: np.ndarray,
    ) -> tuple[int, int, np.ndarray]:
        """For the flows that leave one tile: where those on each arm now end, and its ledger."""
        ledger, work = np.zeros((ALONG + UP, 2, ENTRIES)), np.empty((_WORK_ROWS, PATCHES))
        along, end, strips = self.kernel(corner, boxes, cells, self.terms, spare, work, ledger)
        totals[0, CELLS] += strips * prices.STRIP_CELLS
        return along, end, ledger

    def credit(self, ledger: np.ndarray, totals: np.ndarray) -> None:
        """Add to each pull's totals what the retired mass does in the settled process."""
        _follow_settled(ledger, self.rates, self.stays, totals)


@kernel
def _follow_settled(
    ledger: np.ndarray, rates: np.ndarray, stays: np.ndarray, totals: np.ndarray
) -> None:
    """`stays` has each arm's chances of being pulled again unasked, and of not."""
    for leader in range(2):
        first = second = 0.0
        for pull in range(1, len(rates)):
            first, second = (
                first + ledger[pull - 1, leader, 0],
                second + ledger[pull - 1, leader, 1],
            )
            free = first * stays[0, 1] + second * stays[1, 1]
            follows, leaves = free * (1 - rates[pull]), free * rates[pull]
            first = first * stays[0, 0] + (leaves if leader else follows)
            second = second * stays[1, 0] + (follows if leader else leaves)
            totals[pull, FIRST_ARM] += first
            totals[pull, SECOND_ARM] += second
            totals[pull, CONTESTED] += leaves
