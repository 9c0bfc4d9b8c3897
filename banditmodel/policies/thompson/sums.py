"""Two-armed Thompson chances for whole rows of states, as running sums.

With posteriors Beta(a, b) and Beta(c, d), turning one loss into a win raises
g = P(first > second) by T/a on the first arm, and lowers it by T/c on the second, where

    T = B(a + c, b + d - 1) / (B(a, b) B(c, d)).

Within a block T is a product of three factors: one for the column, one for the row and one for
their sum. Gamma functions are tabulated as mantissa and exponent, so nothing overflows and each
term is good to a few units in the last place.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, ctx

from banditmodel.compiled.jit import jitable, outlined
from banditmodel.compiled.vectors import WIDTH, larger, load, smaller, store, two_to
from banditmodel.numbers.real import rational
from banditmodel.policies.thompson.recurrence import first_chance
from banditmodel.rules.rule import CHANCE, FREE_ROW, Rows
from banditmodel.values import BetaParameters

# Tables of Gamma(x + k), where x is a, b, c or d of the priors, or one of these sums.
_A, _B, _C, _D, _AB, _CD, _AC, _BD, _ALL = range(9)
# Rows of scratch. A scaled factor takes two: its mantissas, then its exponents.
_ANCHOR, _SUMS, _COLUMN, _DIAGONAL = FREE_ROW, FREE_ROW + 1, FREE_ROW + 2, FREE_ROW + 4


def rows(priors: Sequence[BetaParameters], horizon: int) -> Rows:
    (a, b), (c, d) = priors
    bases = (a, b, c, d, a + b, c + d, a + c, b + d, a + b + c + d)
    tables = {base: _gamma_table(base, horizon + 3) for base in set(bases)}
    mantissas, exponents = np.stack([tables[base] for base in bases], axis=1)
    params = (mantissas, exponents, tuple(map(float, (a, b, c, d))), first_chance(priors))
    return Rows(_open_block, _fill, params)


def _gamma_table(base: Fraction, length: int) -> np.ndarray:
    table = np.empty((2, length))
    with ctx.workprec(100):
        shape = arb(rational(base))
        gamma = shape.gamma()
        for k in range(length):
            mantissa, exponent = gamma.mid().man_exp()
            fraction, shift = math.frexp(int(mantissa))
            table[:, k] = fraction, int(exponent) + shift
            gamma *= shape + k
    return table


@outlined
def _overlap(params: Any, s0: int, f0: int, s1: int, f1: int) -> float:
    """h = B(a + c, b + d) / (B(a, b) B(c, d)) at these counts."""
    m, e = params[0], params[1]
    n0, n1, s, f, t = s0 + f0, s1 + f1, s0 + s1, f0 + f1, s0 + f0 + s1 + f1
    power = e[_AC, s] + e[_BD, f] + e[_AB, n0] + e[_CD, n1]
    power -= e[_ALL, t] + e[_A, s0] + e[_B, f0] + e[_C, s1] + e[_D, f1]
    top = m[_AC, s] * m[_BD, f] * m[_AB, n0] * m[_CD, n1]
    bottom = m[_ALL, t] * m[_A, s0] * m[_B, f0] * m[_C, s1] * m[_D, f1]
    return 0.0 if power < -900 else math.ldexp(top / bottom, int(power))


@outlined
def _move_anchor(anchor: Any, target: Any, params: Any) -> float:
    """Walk the anchor (four counts, and g less its first value) to `target`; return g."""
    moved = 0.0
    for rising in range(2):  # falling first keeps the walk inside the tables
        for kind in range(4):
            sign = 1.0 if (kind in (_A, _D)) == rising else -1.0
            while anchor[kind] < target[kind] if rising else anchor[kind] > target[kind]:
                anchor[kind] -= 1 - rising
                h = _overlap(params, int(anchor[0]), int(anchor[1]), int(anchor[2]), int(anchor[3]))
                moved += sign * h / (params[2][kind] + anchor[kind])
                anchor[kind] += rising
    anchor[4] += moved
    return params[3] + anchor[4]


@jitable
def _row_factor(block: Any, row: int, params: Any) -> tuple[float, float]:
    m, e = params[0], params[1]
    wins = block[4] + row
    losses = block[1] - wins
    return (
        m[_CD, block[1]] / (m[_C, wins] * m[_D, losses]),
        e[_CD, block[1]] - e[_C, wins] - e[_D, losses],
    )


@jitable
def _terms(scratch: Any, row: int, column: int, mantissa: float, exponent: float) -> Any:
    """T for one vector of a row, given the row's factor."""
    stride = scratch.shape[1]
    across, along = _COLUMN * stride + column, _DIAGONAL * stride + row + column
    power = load(scratch, across + stride) + load(scratch, along + stride) + exponent
    scale = two_to(smaller(larger(power, -900.0), 100.0))
    return load(scratch, across) * load(scratch, along) * mantissa * scale


@jitable
def _open_block(block: Any, rows: int, scratch: np.ndarray, params: Any) -> None:
    pulls, other_pulls, least, columns, other_least = block
    m, e, shapes, _ = params
    t, stride = pulls + other_pulls, scratch.shape[1]
    for column in range(columns):
        wins = np.uint64(min(least + column, pulls))
        losses = np.uint64(pulls) - wins
        scratch[_COLUMN, column] = m[_AB, pulls] / (m[_A, wins] * m[_B, losses])
        scratch[_COLUMN + 1, column] = e[_AB, pulls] - e[_A, wins] - e[_B, losses]
    last = max(t - 1, 0)
    for diagonal in range(rows + columns):
        wins = np.uint64(min(least + other_least + diagonal, last))
        losses = np.uint64(last) - wins
        scratch[_DIAGONAL, diagonal] = m[_AC, wins] * m[_BD, losses] / m[_ALL, last]
        scratch[_DIAGONAL + 1, diagonal] = e[_AC, wins] + e[_BD, losses] - e[_ALL, last]
    corner = (least, pulls - least, other_least, other_pulls - other_least)
    g = _move_anchor(scratch[_ANCHOR], corner, params)
    mantissa, exponent = _row_factor(block, 0, params)
    for column in range(0, columns, WIDTH):
        store(scratch, _SUMS * stride + column, _terms(scratch, 0, column, mantissa, exponent))
    for column in range(columns):
        step = scratch[_SUMS, column] / (shapes[_A] + (least + column))
        scratch[_SUMS, column] = g
        g += step


@jitable
def _fill(block: Any, row: int, scratch: np.ndarray, params: Any) -> bool:
    stride = scratch.shape[1]
    mantissa, exponent = _row_factor(block, row, params)
    mantissa /= params[2][_C] + (block[4] + row)
    for column in range(0, block[3], WIDTH):
        g = load(scratch, _SUMS * stride + column)
        store(scratch, CHANCE * stride + column, smaller(larger(g, 0.0), 1.0))
        store(
            scratch, _SUMS * stride + column, g - _terms(scratch, row, column, mantissa, exponent)
        )
    return False
