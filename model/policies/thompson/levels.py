"""Thompson sampling on many arms, with hardly any Beta draws.

Two uniform numbers place the leader's draw and the largest of the others in cells, between the
levels of grid.py. The second also leads down the tree to the first arm in its cell, and tells
whether that arm is alone there. Only arms that share the highest cell get draws, within the cell.

The note on the leader follows its distribution function at one level, the line. While its draw is
above the line and the others' are below, it stays, and its row catches up later.
"""

import math
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.beta_tails import LEAST_SHAPE, logit_within
from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.primitives import read, read_tuple, where, write_tuple
from banditproof.model.compiled.randomness import uniform
from banditproof.model.compiled.variates import fraction
from banditproof.model.compiled.vectors import (
    count_marks,
    first_mark,
    largest,
    load_wide,
    marks_at_most,
)
from banditproof.model.policies.thompson import grid
from banditproof.model.policies.thompson.grid import LEADER, LEVELS, Layout, row_at
from banditproof.model.rules.contracts import Context, Luck, Note
from banditproof.model.rules.rule import Nanoseconds, Standings
from banditproof.model.values import BetaParameters

_TWO = (0.0, 0.0)
# The chance that the others are all below the line; the line; the leader's distribution function
# and height there; and its a, b and growth.
_BLANK = (0.0, 0.5, 0.0, 0.0, 1.0, 1.0, 1.0)


class Params(NamedTuple):
    priors: np.ndarray  # (arms, 2)
    layout: Layout


def cost(priors: tuple[BetaParameters, ...]) -> Nanoseconds | None:
    """A tiny prior puts most draws too near 0 and 1 for any levels to part them."""
    if min(map(min, set(priors))) < LEAST_SHAPE:
        return None
    return Nanoseconds(staying=5, contested=13 * math.log2(len(priors)) + 16, opening=45)


def standings(priors: np.ndarray) -> Standings:
    params = Params(priors, Layout.of(len(priors)))
    parts = (_open, _schedule, _stays, _learn, _choose, _advance)
    return Standings(*parts, _BLANK, params, params.layout.size)


@jitable
def _open(table: np.ndarray, start: np.ndarray, params: Params) -> None:
    (priors, layout), t = params, 0.0
    for arm in range(layout.arms):
        shape = (start[0, arm] + priors[arm, 0], start[1, arm] + priors[arm, 1])
        write_tuple(table, layout.shapes + 3 * arm, 1, shape)
        t += start[0, arm] + start[1, arm]
    grid.lay_levels(table, -16.0, 16.0, layout)
    for _ in range(2):
        grid.move_levels(table, t, layout)


@jitable
def _schedule(t: float, params: Params) -> tuple[float, Context]:
    return 0.0, t


@jitable
def _quantiles(luck: Luck) -> tuple[float, float]:
    """Of the largest draw among the others, and of the leader's, each in (0, 1]."""
    return 1 - luck.uniform, 1 - uniform(luck.key, 0)


@jitable
def _stays(note: Note, t: float, context: Context, luck: Luck) -> bool:
    others, own = _quantiles(luck)
    return (others <= note[0]) & (own > note[2]) & (note[6] <= grid.MOST_GROWTH)


@jitable
def _advance(note: Note, arm: int, wins: float, losses: float, won: bool, params: Params) -> Note:
    others, x, below, height, a, b, growth = note
    side, raised = where(won, (x, a), (1 - x, b))
    below, height, factor = grid.pulled(below, height, side, raised, a + b, won)
    height = where(height > grid.LEAST_HEIGHT, height, grid.LEAST_HEIGHT)
    return others, x, below, height, where(won, a + 1, a), where(won, b, b + 1), growth * factor


@jitable
def _learn(table: np.ndarray, arm: int, wins: float, losses: float, params: Params) -> None:
    alpha, beta = read_tuple(params.priors, 2 * arm, 1, _TWO)
    grid.grow(table, arm, wins + alpha, losses + beta, params.layout)


@jitable
def _cell_of(table: np.ndarray, node: int, quantile: float) -> int:
    """Cell j lies between levels j and j + 1."""
    return LEVELS - 1 - count_marks(marks_at_most(quantile, load_wide(table, row_at(node))))


@jitable
def _ends(table: np.ndarray, node: int, cell: int) -> tuple[float, float]:
    return read_tuple(table, row_at(node) + cell, 1, _TWO)


@jitable
def _descend(
    table: np.ndarray,
    first: int,
    nodes: int,
    cell: int,
    quantile: float,
    outer: float,
    alone: float,
) -> tuple[int, float, float]:
    """Which of two or four nodes from `first` takes the product past `quantile`."""
    (low0, _), (low1, high1) = _ends(table, first, cell), _ends(table, first + 1, cell)
    low2, high2 = _ends(table, first + 2, cell) if nodes == 4 else (1.0, 1.0)
    low3, high3 = _ends(table, first + 3, cell) if nodes == 4 else (1.0, 1.0)
    front, back, back_low = low0 * low1, high2 * high3, low2 * low3
    past0 = quantile <= outer * (low0 * high1 * back)
    past1 = (quantile <= outer * (front * back)) & (nodes == 4)
    past2 = (quantile <= outer * (front * (low2 * high3))) & (nodes == 4)
    early = where(past0, (low0 * back, low0 * back_low), (high1 * back, low1 * back_low))
    late = where(past2, (front * low2, front * low2), (front * high3, front * low3))
    factors = where(past1, late, early)
    return first + past0 + past1 + past2, outer * factors[0], alone * factors[1]


@jitable
def _first_in(
    table: np.ndarray, cell: int, quantile: float, leaves: int
) -> tuple[int, float, bool]:
    """The first leaf with a draw in the cell that `quantile` gave the root; a uniform number for
    `_next_in`; and whether that would find no more.

    As the leaves in turn are put below the cell, the product falls from the root's high end to its
    low end. The leaf that takes it past `quantile` is the first.
    """
    node, outer, alone = 1, 1.0, 1.0  # `alone` has every other leaf below the cell
    if first_mark(leaves) % 2:
        node, outer, alone = _descend(table, 2, 2, cell, quantile, outer, alone)
    while node < leaves:  # two levels at a time, since each step must wait for memory
        node, outer, alone = _descend(table, 4 * node, 4, cell, quantile, outer, alone)
    low, high = _ends(table, node, cell)
    rest = quantile - outer * low
    return node, rest / (outer * (high - low)), rest <= alone * (high - low)


@jitable
def _missing(table: np.ndarray, node: int, cell: int) -> float:
    """The chance that no draw under the node is in the cell, given that none is above it."""
    low, high = _ends(table, node, cell)
    return low / high


@jitable
def _next_in(table: np.ndarray, node: int, cell: int, luck: float, leaves: int) -> int:
    """The next leaf after `node` with a draw in the cell, or 0."""
    none = 1.0
    while True:
        node = (node + 1) >> first_mark(node + 1)  # the next subtree to the right
        if node == 1:
            return 0
        further = none * _missing(table, node, cell)
        if further < luck:
            break
        none = further
    while node < leaves:
        further = none * _missing(table, 2 * node, cell)
        node, none = 2 * node + (further >= luck), where(further >= luck, further, none)
    return node


@outlined
def _contest(
    table: np.ndarray,
    cell: int,
    first: int,
    luck: float,
    leads: bool,
    key: np.uint64,
    layout: Layout,
) -> int:
    """The arm with the largest draw among those in the cell: the leaf `first`, the later ones that
    `luck` begins to find, and the leader if it `leads`."""
    stream = table[grid.STREAM : grid.STREAM + 2].view(np.uint64)
    stream[0], stream[1] = key, 0
    ends = read_tuple(table, grid.X + cell, 1, _TWO)
    logits = read_tuple(table, grid.LOGITS + cell, 1, _TWO)
    leader = int(table[LEADER])
    node, best, highest = 0 if leads else first, leader, -math.inf
    while True:
        arm = node - layout.leaves if node else leader
        low, high = _ends(table, node, cell)
        if low < high:  # only rounding can reach a leaf of ones
            a, b, _ = grid.shape_of(table, arm, layout)
            draw = logit_within(a, b, ends, logits, high - low, stream)
            best, highest = where(draw > highest, (arm, draw), (best, highest))
        table[grid.DRAWS] -= 1
        if node == 0:
            node = first
            continue
        node, luck = _next_in(table, node, cell, luck, layout.leaves), fraction(stream)
        if node == 0:
            return best


@jitable
def _note(table: np.ndarray, layout: Layout) -> Note:
    """Its line is the level at which the leader is likeliest to stay."""
    leader = int(read(table, LEADER))
    staying = load_wide(table, row_at(1)) * (1.0 - load_wide(table, row_at(0)))
    line = first_mark(marks_at_most(largest(staying), staying))
    below, others = read_tuple(table, row_at(0) + line, LEVELS, _TWO)
    height = read(table, layout.heights + leader * LEVELS + line)
    a, b, growth = grid.shape_of(table, leader, layout)
    return others, read(table, grid.X + line), below, height, a, b, growth


@jitable
def _choose(
    table: np.ndarray, t: float, context: Context, luck: Luck, params: Params
) -> tuple[int, Note]:
    layout, (others, own) = params.layout, _quantiles(luck)
    cell, own_cell = _cell_of(table, 1, others), _cell_of(table, 0, own)
    arm = leader = int(read(table, LEADER))
    if own_cell <= cell:
        first, onward, alone = _first_in(table, cell, others, layout.leaves)
        arm = first - layout.leaves
        if own_cell == cell or not alone:
            arm = _contest(table, cell, first, onward, own_cell == cell, luck.key, layout)
    # Not before the choice: a luck that did not stay is uniform only within the present cells.
    if grid.is_stale(table, t):
        grid.move_levels(table, t, layout)
    return arm, _note(table, layout) if arm == leader else _BLANK
