"""The rows of `sums`, with the smaller chance accurate however small.

Each chance is summed in the direction in which it grows, so no term cancels another: 1 - g down the
columns from the first row, and g along the rows from the first column. That row is summed from its
right end and that column from its foot. Everything is held times 2^400, so that nothing that
matters underflows.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.double_floats import plus
from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.primitives import where
from banditproof.model.compiled.vectors import (
    WIDTH,
    at_most,
    counting,
    larger,
    load,
    smaller,
    store,
    sums_before,
    total,
)
from banditproof.model.kinds import Value
from banditproof.model.numbers.accuracy import TINY, UNIT
from banditproof.model.policies.thompson import sums
from banditproof.model.policies.thompson.fine import trailing
from banditproof.model.policies.thompson.sums import COLUMN, LEFT, RIGHT, ROW, SUMS, Tables
from banditproof.model.rules.contracts import StateBlock
from banditproof.model.rules.rule import CHANCE, FineRows, Rows
from banditproof.model.values import BetaParameters

_BITS = 400
_ONE = 2.0**_BITS
_LEAST_ANCHORED = 2.0**-30  # an anchor is good to about 90 bits
# Rows of scratch: 1 - g in the present row, g in the first column, and 1/a for each column.
_UPPER, _EDGE, _INVERSES = SUMS, SUMS + 1, sums.SCRATCH_ROWS


class _Params(NamedTuple):
    tables: Tables
    shapes: tuple[float, ...]  # the priors' a, b, c and d


def rows(priors: tuple[BetaParameters, ...], horizon: int) -> FineRows:
    shapes = tuple(float(shape) for prior in priors for shape in prior)
    params = _Params(sums.rows(priors, horizon).params, shapes)
    return FineRows(Rows(_open_block, _fill, params, (_INVERSES + 1, 0)), partial(_error, priors))


def _error(priors: tuple[BetaParameters, ...], pulls: Value) -> Value:
    """Relatively. A sum's terms that matter are about as many as the root of the counts."""
    return UNIT * (32 + 4 * np.sqrt(pulls + float(sum(map(sum, priors)))))


@outlined
def _corner(
    anchor: np.ndarray, counts: tuple[int, ...], second: np.bool_, params: _Params
) -> float:
    """g at these counts, or 1 - g for the `second` arm."""
    head, tail = sums.move_anchor(anchor, counts, params.tables)
    chance = (1 - head) - tail if second else head
    if chance > _LEAST_ANCHORED:
        return chance * _ONE
    a, b = counts[0] + params.shapes[0], counts[1] + params.shapes[1]
    c, d = counts[2] + params.shapes[2], counts[3] + params.shapes[3]
    a, b, c, d = where(second, (c, d, a, b), (a, b, c, d))
    (mantissa, _), exponent = sums.overlap(params.tables, counts, -1)
    return trailing(a, b, c, d, mantissa) * 2.0 ** max(exponent + _BITS, -900.0)


@outlined
def _open_block(block: StateBlock, rows: int, scratch: np.ndarray, params: _Params) -> None:
    pulls, other_pulls, least, columns, other_least = block
    stride, upper, edge = scratch.shape[1], scratch[_UPPER], scratch[_EDGE]
    sums.tabulate_factors(block, rows, scratch, params.tables)

    mantissa, exponent = scratch[ROW, 0], scratch[ROW + 1, 0] + _BITS
    for column in range(0, columns, WIDTH):
        inverses = 1.0 / (counting() + float(least + column) + params.shapes[0])
        store(scratch, _INVERSES * stride + column, inverses)
        down = sums.terms(scratch, COLUMN, 0, column, mantissa, exponent)
        store(upper, column, down * inverses * (other_least + params.shapes[2]))
    last = min(columns - 1, pulls - least)
    counts = (least + last, pulls - least - last, other_least, other_pulls - other_least)
    chance = (_corner(scratch[RIGHT], counts, np.bool_(True), params), 0.0)
    for column in range(last, columns):
        upper[column] = chance[0]
    _sum_backwards(upper, last, chance)

    mantissa, exponent = scratch[COLUMN, 0], scratch[COLUMN + 1, 0] + _BITS
    for row in range(0, rows, WIDTH):
        store(edge, row, sums.terms(scratch, ROW, 0, row, mantissa, exponent))
    most = other_least + rows - 1
    counts = (least, pulls - least, most, other_pulls - most)
    chance = (_corner(scratch[LEFT], counts, np.bool_(False), params), 0.0)
    edge[rows - 1] = chance[0]
    _sum_backwards(edge, rows - 1, chance)


@jitable
def _sum_backwards(steps: np.ndarray, end: int, chance: tuple[float, float]) -> None:
    for at in range(end - 1, -1, -1):
        chance = plus(chance, steps[np.uint64(at)])
        steps[np.uint64(at)] = chance[0] + chance[1]


@jitable
def _unscaled(chance: Value) -> Value:
    return larger(chance, TINY * _ONE) * (1 / _ONE)


@jitable
def _fill(block: StateBlock, row: int, scratch: np.ndarray, params: _Params) -> bool:
    stride, lower = scratch.shape[1], scratch[_EDGE, row]
    mantissa, exponent = scratch[ROW, row], scratch[ROW + 1, row] + _BITS
    shape = block.other_least + row + params.shapes[2]
    for column in range(0, block.columns, WIDTH):
        down = sums.terms(scratch, COLUMN, row, column, mantissa, exponent)
        uppers = load(scratch, _UPPER * stride + column)
        store(scratch, _UPPER * stride + column, uppers + down)
        if lower > _ONE / 2:  # and so it stays, along the row
            signed = 0.0 - _unscaled(smaller(uppers, _ONE))
        else:
            across = down * load(scratch, _INVERSES * stride + column) * shape
            lowers, lower = sums_before(across) + lower, lower + total(across)
            sign = 2.0 * at_most(lowers, uppers) - 1.0
            signed = _unscaled(smaller(smaller(lowers, uppers), _ONE)) * sign
        store(scratch, CHANCE * stride + column, signed)
    return False
