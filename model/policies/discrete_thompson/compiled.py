"""Discrete posteriors in kernels. Likelihoods are taken relative to the largest, in logarithms."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.double_floats import split_log
from banditproof.model.compiled.functions import fast_exp
from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.primitives import where
from banditproof.model.compiled.randomness import uniform
from banditproof.model.compiled.vectors import (
    WIDTH,
    at_most,
    larger,
    largest,
    load,
    padded,
    smaller,
    spread,
    store,
    sums_before,
    total,
)
from banditproof.model.numbers.maths import IMPOSSIBLE
from banditproof.model.rules.contracts import RuleParams, StateBlock
from banditproof.model.rules.rule import CHANCE, FREE_ROW, Rows, Scores

_NEGLIGIBLE = -300.0  # a log likelihood ratio


class Tables(NamedTuple):
    factors: np.ndarray  # x and 1 - x, padded with zeros to whole vectors
    # Five rows: the heads of their logs, the log of a prior that leaves out the padding, the tails.
    logs: np.ndarray
    points: int


def tables(support: Sequence[Fraction]) -> Tables:
    factors, logs = np.zeros((2, padded(len(support)))), np.zeros((5, padded(len(support))))
    logs[2, len(support) :] = -math.inf
    for at, point in enumerate(support):
        for side, factor in enumerate((point, 1 - point)):
            factors[side, at] = factor
            logs[side, at], logs[3 + side, at] = split_log(factor) if factor else (IMPOSSIBLE, 0)
    return Tables(factors, logs, len(support))


@outlined
def _likelihoods(wins: float, losses: float, logs: np.ndarray, out: np.ndarray) -> None:
    """The heads' sums are exact, so a level loses nothing when the largest is taken from it."""
    size, tops = logs.shape[1], spread(-math.inf)
    for x in range(0, size, WIDTH):
        head = load(logs, x) * wins + load(logs, size + x) * losses + load(logs, 2 * size + x)
        tops = larger(tops, head + _tails(wins, losses, logs, x))
        store(out, x, head)
    top = largest(tops)
    for x in range(0, size, WIDTH):
        store(out, x, (load(out, x) - top) + _tails(wins, losses, logs, x))
    for x in range(size):
        out[x] = where(out[x] > _NEGLIGIBLE, fast_exp(out[x]), 0.0)


@jitable
def _tails(wins: float, losses: float, logs: np.ndarray, x: int) -> tuple[float, float]:
    size = logs.shape[1]
    return load(logs, 3 * size + x) * wins + load(logs, 4 * size + x) * losses


def scores(given: Tables, arms: int, even_ties: bool) -> Scores:
    """The points run down the columns of a table that is one vector wide."""
    # Between fresh starts from the counts, no weight can move by more than e^200.
    period = max(1, min(64, int(200 / -np.log(given.factors[given.factors > 0].min(initial=0.5)))))
    size = given.factors.shape[1]
    order = np.arange(size).reshape(WIDTH, -1).T.ravel()
    params = (given.factors.take(order, axis=1), given.logs.take(order, axis=1), period)
    return Scores(_draw, params, arms * (size + 2 * WIDTH), even_ties)


@jitable
def _renew(record: np.ndarray, wins: float, losses: float, params: RuleParams) -> None:
    """A record is a vector (wins, pulls + 1, updates, total weight), then a vector of the weight
    before each column, then the weights."""
    factors, logs, period = params
    size, sums = factors.shape[1], spread(0.0)
    if record[1] == wins + losses and 0 < record[2] < period:
        factor = size * (record[0] == wins)
        for x in range(0, size, WIDTH):
            weights = load(record, 2 * WIDTH + x) * load(factors, factor + x)
            store(record, 2 * WIDTH + x, weights)
            sums = sums + weights
    else:
        _likelihoods(wins, losses, logs, record[2 * WIDTH :])
        record[2] = 0
        for x in range(0, size, WIDTH):
            sums = sums + load(record, 2 * WIDTH + x)
    store(record, WIDTH, sums_before(sums))
    record[0], record[1], record[2], record[3] = wins, wins + losses + 1, record[2] + 1, total(sums)


@jitable
def _pick(record: np.ndarray, size: int, fraction: float) -> float:
    """Invert the distribution function: count the points whose running weight is not enough."""
    rest, passed = fraction * record[3] - load(record, WIDTH), spread(0.0)
    for x in range(0, size, WIDTH):
        rest = rest - load(record, 2 * WIDTH + x)
        passed = passed + at_most(0.0, rest)
    return total(passed)


@jitable
def _draw(
    wins: np.ndarray,
    losses: np.ndarray,
    t: float,
    keys: np.ndarray,
    runs: int,
    scores: np.ndarray,
    scratch: np.ndarray,
    params: RuleParams,
) -> float:
    size = params[0].shape[1]
    records = scratch.reshape(len(wins), -1, size + 2 * WIDTH)
    for arm in range(len(wins)):
        for run in range(runs):
            scores[arm, run] = uniform(keys[run], arm)
        for run in range(runs):
            record = records[arm, run]
            if record[1] != wins[arm, run] + losses[arm, run] + 1:
                _renew(record, wins[arm, run], losses[arm, run], params)
            passed = at_most(load(record, WIDTH), scores[arm, run] * record[3])
            scores[arm, run] = (total(passed) - 1) * (size // WIDTH)  # the top of the column
    for run in range(runs):  # the row matters only among arms that share the best column
        best, sharing = -1.0, 0
        for arm in range(len(wins)):
            best = max(best, scores[arm, run])
        for arm in range(len(wins)):
            sharing += scores[arm, run] == best
        if sharing > 1:
            for arm in range(len(wins)):
                if scores[arm, run] == best:
                    scores[arm, run] = _pick(records[arm, run], size, uniform(keys[run], arm))
    return 0.0


def rows(given: Tables, even_ties: bool) -> Rows:
    params = (given.logs, given.points, 0.5 if even_ties else 1.0)
    return Rows(_open_block, _fill, params, (FREE_ROW + 1 + given.points, given.logs.shape[1]))


@outlined
def _posterior(wins: int, pulls: int, params: RuleParams, out: np.ndarray) -> None:
    logs = params[0]
    _likelihoods(float(wins), float(pulls - wins), logs, out)
    sums = spread(0.0)
    for x in range(0, logs.shape[1], WIDTH):
        sums = sums + load(out, x)
    for x in range(0, logs.shape[1], WIDTH):
        store(out, x, load(out, x) / total(sums))


@jitable
def _open_block(block: StateBlock, rows: int, scratch: np.ndarray, params: RuleParams) -> None:
    """For each point and column, the chance that arm 0's draw beats that point."""
    pulls, _, least, columns, _ = block
    posterior = scratch[FREE_ROW]
    for column in range(columns):
        _posterior(min(least + column, pulls), pulls, params, posterior)
        above = 0.0
        for x in range(params[1] - 1, -1, -1):
            scratch[FREE_ROW + 1 + x, column] = above + params[2] * posterior[x]
            above += posterior[x]


@jitable
def _fill(block: StateBlock, row: int, scratch: np.ndarray, params: RuleParams) -> bool:
    posterior, stride = scratch[FREE_ROW], scratch.shape[1]
    _posterior(block.other_least + row, block.other_pulls, params, posterior)
    first, last = 0, params[1] - 1
    while posterior[first] < 1e-22:
        first += 1
    while posterior[last] < 1e-22:
        last -= 1
    for column in range(0, block.columns, WIDTH):
        chance = spread(0.0)
        for x in range(first, last + 1):
            chance = chance + load(scratch, (FREE_ROW + 1 + x) * stride + column) * posterior[x]
        store(scratch, CHANCE * stride + column, smaller(chance, 1.0))
    return False
