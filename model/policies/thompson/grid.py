"""Every arm's posterior distribution function at 32 levels, and their products.

The levels run from 0 to 1, and are close where the largest draw is likely to fall. With h the
height x^a (1 - x)^b / B(a, b), a win takes h/a from a distribution function and a loss adds h/b,
so a pull changes one row in a few vector steps.

The leader is the arm with the most pulls. The others' rows are the leaves of a binary tree, whose
node n is the product of nodes 2n and 2n + 1: the law of the largest draw below it. Node 0 is the
leader's row, and its leaf holds ones.
"""

import math
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.beta_tails import distribution, height, peak
from banditproof.model.compiled.functions import fast_exp, fast_log
from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.primitives import read, read_tuple, where, write, write_tuple
from banditproof.model.compiled.vectors import (
    WIDE,
    count_marks,
    larger,
    load_wide,
    marks_at_most,
    store,
)
from banditproof.model.kinds import Value

LEVELS = WIDE
# A table begins with the leader; the draws made and the pulls due before the levels move; and a
# random stream. Then come the levels x, 1 - x, their logits, the tree, and what `Layout` places.
LEADER, DRAWS, DUE, STREAM = range(4)
X, REST_OF_X, LOGITS, TREE = (row * LEVELS for row in range(1, 5))
# Floors keep floats from underflowing. A height that was raised to its floor is too large, so an
# arm's heights are found afresh before any could have grown enough to matter.
_LEAST_CHANCE, LEAST_HEIGHT, MOST_GROWTH = 1e-150, 1e-200, 1e140
_LOWEST_LOGIT, _HIGHEST_LOGIT, _GUARDS = -80.0, 32.0, 3


class Layout(NamedTuple):
    arms: int
    leaves: int  # a power of two; arm k's node is leaves + k
    heights: int  # where the arms' rows of heights begin
    shapes: int  # likewise for each arm's a, b, and the growth since its heights were fresh
    size: int

    @classmethod
    def of(cls, arms: int) -> "Layout":
        leaves = 1 << (arms - 1).bit_length()
        heights = TREE + 2 * leaves * LEVELS
        shapes = heights + arms * LEVELS
        return cls(arms, leaves, heights, shapes, shapes + 3 * arms)


@jitable
def row_at(node: int) -> int:
    return TREE + node * LEVELS


@jitable
def node_of(table: np.ndarray, arm: int, layout: Layout) -> int:
    return where(arm == read(table, LEADER), 0, layout.leaves + arm)


@jitable
def shape_of(table: np.ndarray, arm: int, layout: Layout) -> tuple[float, float, float]:
    return read_tuple(table, layout.shapes + 3 * arm, 1, (0.0, 0.0, 0.0))


@jitable
def pulled(
    below: Value, heights: Value, side: Value, raised: float, size: float, won: bool
) -> tuple[Value, Value, float]:
    """A distribution function and its heights after a pull, and a bound on how those grew. For a
    win `raised` is a and `side` is x; for a loss they are b and 1 - x. `size` is a + b."""
    unit = 1 / raised
    growth = size * unit
    return below + heights * where(won, -unit, unit), heights * (side * growth), growth


@jitable
def floored(chances: Value) -> Value:
    return larger(chances, _LEAST_CHANCE)


@outlined
def _find_heights(table: np.ndarray, a: float, b: float, at: int) -> None:
    at_mean, row = peak(a, b), table[at:]
    for level in range(LEVELS):
        x = read(table, X + level)
        found = where((x > 0) & (x < 1), height(a, b, x, at_mean), 0.0)
        write(row, level, max(found, LEAST_HEIGHT))


@jitable
def _renew_above(table: np.ndarray, node: int) -> None:
    """The leader's row has no products above it."""
    row = load_wide(table, row_at(node))
    while node > 1:
        row = floored(row * load_wide(table, row_at(node ^ 1)))
        node >>= 1
        store(table, row_at(node), row)


@jitable
def _ones(table: np.ndarray) -> Value:
    return larger(load_wide(table, X), 1.0)


@outlined
def _promote(table: np.ndarray, arm: int, layout: Layout) -> None:
    old, new = layout.leaves + int(table[LEADER]), layout.leaves + arm
    store(table, row_at(old), load_wide(table, row_at(0)))
    store(table, row_at(0), load_wide(table, row_at(new)))
    store(table, row_at(new), _ones(table))
    _renew_above(table, old)
    _renew_above(table, new)
    table[LEADER] = arm


@jitable
def grow(table: np.ndarray, arm: int, new_a: float, new_b: float, layout: Layout) -> None:
    """Bring an arm's row to a later posterior, by its wins and then its losses."""
    a, b, growth = shape_of(table, arm, layout)
    node, at = node_of(table, arm, layout), layout.heights + arm * LEVELS
    wins, losses = int(new_a - a + 0.5), int(new_b - b + 0.5)
    below = load_wide(table, row_at(node))
    while wins + losses:
        won, made, heights = wins > 0, 0, load_wide(table, at)
        side = load_wide(table, where(won, X, REST_OF_X))
        raised, due = where(won, a, b), where(won, wins, losses)
        size = a + b
        while made < due and growth <= MOST_GROWTH:
            below, heights, factor = pulled(below, heights, side, raised, size, won)
            heights, growth = larger(heights, LEAST_HEIGHT), growth * factor
            raised, size, made = raised + 1, size + 1, made + 1
        store(table, at, heights)
        wins, losses = where(won, (wins - made, losses), (wins, losses - made))
        a, b = where(won, (raised, b), (a, raised))
        if growth > MOST_GROWTH:
            _find_heights(table, a, b, at)
            growth = 1.0
    write_tuple(table, layout.shapes + 3 * arm, 1, (new_a, new_b, growth))
    store(table, row_at(node), floored(below))
    _renew_above(table, node)
    top_a, top_b, _ = shape_of(table, int(read(table, LEADER)), layout)
    if new_a + new_b > top_a + top_b:
        _promote(table, arm, layout)


@outlined
def lay_levels(table: np.ndarray, low: float, high: float, layout: Layout) -> None:
    """Space the inner levels evenly between two logits, but for a few guards that reach further
    down, and find every row afresh."""
    for level in range(LEVELS):
        steps = level - _GUARDS - 1 - max(_GUARDS - level, 0) ** 2
        x = 1 / (1 + fast_exp(-low - (high - low) / (LEVELS - _GUARDS - 3) * steps))
        write_tuple(table, X + level, LOGITS - X, (x, fast_log(x / (1 - x))))
    table[X], table[X + LEVELS - 1] = 0.0, 1.0
    table[LOGITS], table[LOGITS + LEVELS - 1] = -math.inf, math.inf
    store(table, REST_OF_X, 1.0 - load_wide(table, X))
    for node in range(layout.leaves, 2 * layout.leaves):
        store(table, row_at(node), _ones(table))
    for arm in range(layout.arms):
        a, b, _ = shape_of(table, arm, layout)
        at = layout.heights + arm * LEVELS
        _find_heights(table, a, b, at)
        below = distribution(a, b, load_wide(table, X), load_wide(table, at))
        store(table, row_at(node_of(table, arm, layout)), floored(below))
        write(table, layout.shapes + 3 * arm + 2, 1.0)
    for node in range(layout.leaves - 1, 0, -1):
        both = load_wide(table, row_at(2 * node)) * load_wide(table, row_at(2 * node + 1))
        store(table, row_at(node), floored(both))


@jitable
def is_stale(table: np.ndarray, t: float) -> bool:
    """If draws have cost more than moving the levels would, or the largest is sinking below them.
    Time does it too, so that rounding cannot pile up."""
    own, others = read_tuple(table, row_at(0) + _GUARDS + 1, LEVELS, (0.0, 0.0))
    return (read(table, DRAWS) < 0) | (own * others > 0.1) | (t > read(table, DUE))


@outlined
def move_levels(table: np.ndarray, t: float, layout: Layout) -> None:
    """Close in on the largest draw, with a margin; or reach further where it has left the levels.

    Any levels give the right law. Below the first, every arm needs a draw, so that must be rare.
    """
    largest = load_wide(table, row_at(0)) * load_wide(table, row_at(1))
    first = count_marks(marks_at_most(largest, min(0.003, 3 / (t + layout.arms)))) - 1
    last = count_marks(marks_at_most(largest, 0.9))
    span = table[LOGITS + LEVELS - 2] - table[LOGITS + 1]
    low = table[LOGITS + first] if first > 0 else table[LOGITS + 1] - span / 2
    high = table[LOGITS + last] if last < LEVELS - 1 else table[LOGITS + LEVELS - 2] + span / 2
    low = min(max(low, _LOWEST_LOGIT), _HIGHEST_LOGIT - 1)
    high = max(min(high, _HIGHEST_LOGIT), low + 1e-9)
    lay_levels(table, low, high, layout)
    table[DRAWS] = layout.arms * (6 + math.sqrt(t / layout.arms))
    table[DUE] = 4 * t + 64 * layout.arms
