"""Two-armed Thompson chances for whole rows of states, as running sums.

With posteriors Beta(a, b) and Beta(c, d), turning one loss into a win raises
g = P(first > second) by T/a on the first arm, and lowers it by T/c on the second, where

    T = B(a + c, b + d - 1) / (B(a, b) B(c, d)).

Within a block T is a product of three factors: one for the column, one for the row and one for
their sum. Gamma functions are tabulated as a mantissa in two floats and an exponent, so nothing
overflows and each factor is rounded once.

Sums are held in two floats as well, so only the terms bring errors. The first row is summed
inwards from both ends, where g is known to about 90 bits, and each column is summed from there.
So the error is small beside 1 - g, and beside the first row's g.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import arb

from banditproof.model.compiled.double_floats import Double, plus, times
from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.vectors import WIDTH, counting, larger, load, spread, store, two_to
from banditproof.model.kinds import Value
from banditproof.model.numbers.accuracy import UNIT, Accuracy
from banditproof.model.numbers.precision import precision
from banditproof.model.numbers.real import rational
from banditproof.model.policies.thompson.recurrence import first_chance
from banditproof.model.rules.contracts import StateBlock
from banditproof.model.rules.rule import CHANCE, FREE_ROW, Rows
from banditproof.model.values import BetaParameters

# A term is rounded at most 8 times and g once more, which near 1 costs half a unit.
ACCURACY = Accuracy(0.501 * UNIT, 10 * UNIT)

# Tables of 1/Gamma(x + k), where x is a, b, c or d of the priors or their total; then of
# Gamma(x + k), where x is a sum of two.
_A, _B, _C, _D, _ALL, _AB, _CD, _AC, _BD = range(9)
# Rows of scratch. Sums take two, heads then tails, and so do factors: mantissas then exponents.
LEFT, RIGHT, SUMS, COLUMN, ROW, _DIAGONAL = (FREE_ROW + row for row in (0, 1, 2, 4, 6, 8))
SCRATCH_ROWS = _DIAGONAL + 2
_NO_TERM = -1e9  # the exponent for counts that cannot occur


class Tables(NamedTuple):
    heads: np.ndarray
    tails: np.ndarray
    exponents: np.ndarray
    last: int  # the tables for losses run backwards from here, so that vectors can load them
    alpha: float  # of arm 0's prior
    first_chance: Double


def rows(priors: tuple[BetaParameters, ...], horizon: int) -> Rows:
    (a, b), (c, d) = priors
    wanted = [(x, -1) for x in (a, b, c, d, a + b + c + d)]
    wanted += [(x, 1) for x in (a + b, c + d, a + c, b + d)]
    tables = {each: _gamma_table(*each, horizon + 3) for each in set(wanted)}
    stacked = np.zeros((3, len(wanted), horizon + 3 + WIDTH))
    for kind, each in enumerate(wanted):
        stacked[:, kind, :-WIDTH] = (
            np.fliplr(tables[each]) if kind in (_B, _D, _BD) else tables[each]
        )
    heads, tails, exponents = stacked
    params = Tables(heads, tails, exponents, horizon + 2, float(a), first_chance(priors))
    return Rows(_open_block, _fill, params)


def _gamma_table(base: Fraction, power: int, length: int) -> np.ndarray:
    """Gamma(base + k) to the power 1 or -1."""
    entries = []
    with precision(128):
        shape = arb(rational(base))
        gamma = shape.gamma() ** power
        for k in range(length):
            mantissa, exponent = map(int, gamma.mid().man_exp())
            head, shift = math.frexp(mantissa)
            tail = math.ldexp(mantissa - int(float(mantissa)), -shift)
            entries.append((head, tail, exponent + shift))
            gamma = gamma * (shape + k) if power > 0 else gamma / (shape + k)
    return np.array(entries).T


@jitable
def _three(tables: Tables, kinds: Sequence[int], i: int, j: int, k: int) -> tuple[Double, float]:
    """The product of the entries for i pulls, j wins and k losses: its mantissa and exponent."""
    x, y = (kinds[0], np.uint64(i)), (kinds[1], np.uint64(j))
    z = (kinds[2], np.uint64(tables.last - k))
    heads, tails, exponents = tables.heads, tables.tails, tables.exponents
    product = times(times((heads[x], tails[x]), (heads[y], tails[y])), (heads[z], tails[z]))
    return product, exponents[x] + exponents[y] + exponents[z]


@jitable
def overlap(tables: Tables, counts: np.ndarray | Sequence[int], kind: int) -> tuple[Double, float]:
    """The mantissa and exponent of h, as in `recurrence`, over the shape of this kind if any."""
    s0, f0, s1, f1 = int(counts[0]), int(counts[1]), int(counts[2]), int(counts[3])
    first = _three(tables, (_AB, _A, _B), s0 + f0, s0 + (kind == _A), f0 + (kind == _B))
    second = _three(tables, (_CD, _C, _D), s1 + f1, s1 + (kind == _C), f1 + (kind == _D))
    both = _three(tables, (_ALL, _AC, _BD), s0 + f0 + s1 + f1, s0 + s1, f0 + f1)
    return times(times(first[0], second[0]), both[0]), first[1] + second[1] + both[1]


@jitable
def _step(tables: Tables, counts: np.ndarray, kind: int) -> Double:
    """How far g moves when this count rises."""
    (head, tail), power = overlap(tables, counts, kind)
    if power < -110:
        return 0.0, 0.0
    scale = np.int64((int(power) + 1023) << 52).view(np.float64)
    return head * scale, tail * scale


@outlined
def move_anchor(anchor: np.ndarray, target: Sequence[int], tables: Tables) -> Double:
    """Walk the anchor (four counts, and g less its first value) to `target`; return g."""
    moved = (anchor[4], anchor[5])
    for rising in range(2):  # falling first keeps the walk inside the tables
        for kind in range(4):
            sign = 1.0 if (kind in (_A, _D)) == rising else -1.0
            while anchor[kind] < target[kind] if rising else anchor[kind] > target[kind]:
                anchor[kind] -= 1 - rising
                head, tail = _step(tables, anchor, kind)
                moved = plus((moved[0], moved[1] + sign * tail), sign * head)
                anchor[kind] += rising
    anchor[4], anchor[5] = plus((moved[0], 0.0), moved[1])
    head, tail = plus((anchor[4], anchor[5] + tables.first_chance[1]), tables.first_chance[0])
    return plus((head, 0.0), tail)


@outlined
def _tabulate(
    tables: Tables, kinds: Sequence[int], firsts: Sequence[int], length: int, out: np.ndarray
) -> None:
    """Products of three tables' entries, from those at `firsts`. The second entry moves up and the
    third down, as wins replace losses. `out` takes a row of mantissas and one of exponents."""
    heads, tails, exponents = tables.heads, tables.tails, tables.exponents
    size, stride = heads.shape[1], out.shape[1]
    fixed, rising = (kinds[0], firsts[0]), kinds[1] * size + firsts[1]
    falling = kinds[2] * size + tables.last - firsts[2]
    shared, power = (spread(heads[fixed]), spread(tails[fixed])), exponents[fixed]
    possible = max(min(length, firsts[2] + 1), 0)
    for at in range(0, possible, WIDTH):
        up, down = rising + at, falling + at
        product = times(shared, (load(heads, up), load(tails, up)))
        head, tail = times(product, (load(heads, down), load(tails, down)))
        store(out, at, head + tail)
        store(out, stride + at, load(exponents, up) + load(exponents, down) + power)
    for at in range(possible, length):
        out[0, at], out[1, at] = 0.0, _NO_TERM


@jitable
def terms(
    scratch: np.ndarray, factors: int, line: int, at: int, mantissa: float, exponent: float
) -> Value:
    """T for one vector of a row or a column, given that line's own factor. `factors` is where
    those of the lines that cross it are: COLUMN for a row, and ROW for a column."""
    stride = scratch.shape[1]
    across, along = factors * stride + at, _DIAGONAL * stride + line + at
    power = load(scratch, across + stride) + load(scratch, along + stride) + exponent
    return load(scratch, across) * load(scratch, along) * mantissa * two_to(larger(power, -900.0))


@jitable
def tabulate_factors(block: StateBlock, rows: int, scratch: np.ndarray, tables: Tables) -> None:
    pulls, other_pulls, least, columns, other_least = block
    losses, other_losses = pulls - least, other_pulls - other_least
    _tabulate(tables, (_AB, _A, _B), (pulls, least, losses), columns, scratch[COLUMN:])
    # A row's factor comes already divided by c.
    firsts = (other_pulls, other_least + 1, other_losses)
    _tabulate(tables, (_CD, _C, _D), firsts, rows, scratch[ROW:])
    firsts = (max(pulls + other_pulls - 1, 0), least + other_least, losses + other_losses - 1)
    _tabulate(tables, (_ALL, _AC, _BD), firsts, rows + columns, scratch[_DIAGONAL:])


@jitable
def _open_block(block: StateBlock, rows: int, scratch: np.ndarray, tables: Tables) -> None:
    tabulate_factors(block, rows, scratch, tables)
    _, other_pulls, least, columns, other_least = block
    other_losses = other_pulls - other_least
    (head, tail), exponent = _three(tables, (_CD, _C, _D), other_pulls, other_least, other_losses)
    steps, stride = scratch[CHANCE], scratch.shape[1]
    for column in range(0, columns, WIDTH):
        shapes = counting() + float(least + column) + tables.alpha
        found = terms(scratch, COLUMN, 0, column, head + tail, exponent)
        store(scratch, CHANCE * stride + column, found / shapes)
    _sum_first_row(block, steps, scratch, tables)


@jitable
def _sum_first_row(
    block: StateBlock, steps: np.ndarray, scratch: np.ndarray, tables: Tables
) -> None:
    """From the right while g is above 1/2, and the rest from the left."""
    pulls, other_pulls, least, columns, other_least = block
    heads, tails, other_losses = scratch[SUMS], scratch[SUMS + 1], other_pulls - other_least
    left_over = min(columns, pulls - least + 1)
    for column in range(left_over, columns):
        heads[column] = tails[column] = 0.0
    most = least + left_over - 1
    g = move_anchor(scratch[RIGHT], (most, pulls - most, other_least, other_losses), tables)
    while left_over > 0 and g[0] > 0.5:
        left_over -= 1
        heads[np.uint64(left_over)], tails[np.uint64(left_over)] = g
        g = plus(g, -steps[np.uint64(max(left_over - 1, 0))])
    if left_over > 0:
        g = move_anchor(scratch[LEFT], (least, pulls - least, other_least, other_losses), tables)
        for column in range(left_over):
            heads[column], tails[column] = g
            g = plus(g, steps[column])


@jitable
def _fill(block: StateBlock, row: int, scratch: np.ndarray, tables: Tables) -> bool:
    stride = scratch.shape[1]
    mantissa, exponent = scratch[ROW, row], scratch[ROW + 1, row]
    for column in range(0, block.columns, WIDTH):
        at = SUMS * stride + column
        head, tail = load(scratch, at), load(scratch, at + stride)
        g = head + tail
        store(scratch, CHANCE * stride + column, larger(g, 0.0))
        store(scratch, at, g)
        lost = tail - (g - head)
        store(scratch, at + stride, lost - terms(scratch, COLUMN, row, column, mantissa, exponent))
    return False
