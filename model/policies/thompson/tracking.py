"""Thompson's chances on a few arms, for layers that need the chances themselves.

The recurrence is that of `subsets`. But a floor keeps pulling poor arms, and a power magnifies tiny
chances, so here each integral has an exponent of its own and an estimate of its error. A run's
integrals are all found afresh once a chance has too few digits left.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable, kernel, outlined
from banditproof.model.compiled.vectors import (
    WIDTH,
    at_most,
    larger,
    largest,
    load,
    smaller,
    spread,
    store,
    two_to,
)
from banditproof.model.kinds import Value
from banditproof.model.numbers.accuracy import TINY, UNIT
from banditproof.model.policies.thompson.integrals import (
    EXPONENT,
    ROWS,
    VALUE,
    VARIANCE,
    fresh_error,
    integrate,
)
from banditproof.model.rules.rule import Tracker
from banditproof.model.values import BetaParameters

MOST_ARMS = 10
# How far the error of a chance may grow past that of a fresh integral: absolutely, and if even the
# smallest chances matter, relatively.
_ABSOLUTE_GROWTH, _RELATIVE_GROWTH = 1e3, 1e5
_LEAST_EXPONENT = -1010.0  # with it, a chance is near TINY
_FARTHEST = 300.0  # subsets whose exponents differ by more are taken to differ by this
_PULLED, _RAISED, _SIZE = range(ROWS)  # each arm's rows of scratch
_SUBSET_NS, _AFRESH_NS = 0.4, 2.5  # for each subset: times the arms; and more, if fine


class _Params(NamedTuple):
    priors: np.ndarray
    fine: bool


def tracker(priors: tuple[BetaParameters, ...], fine: bool) -> Tracker:
    shapes, arms = np.array(priors, dtype=float), len(priors)
    nanoseconds = 2**arms * (_SUBSET_NS * arms + (_AFRESH_NS if fine else 0))
    return Tracker(_advance, _fill, _Params(shapes, fine), partial(_begin, shapes), nanoseconds)


def _begin(priors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    table = np.zeros((ROWS * (2 ** len(priors) + len(priors)), 1))
    _integrate_alone(table, counts.reshape(-1, 1), priors)
    return table[:, 0]


@kernel
def _integrate_alone(table: np.ndarray, counts: np.ndarray, priors: np.ndarray) -> None:
    integrate(table, counts, 0, priors)


@jitable
def _get(table: np.ndarray, subset: int, row: int, run: int) -> Value:
    return load(table, (ROWS * subset + row) * table.shape[1] + run)


@jitable
def _put(table: np.ndarray, subset: int, row: int, run: int, vector: Value) -> None:
    store(table, (ROWS * subset + row) * table.shape[1] + run, vector)


@jitable
def _shapes(counts: np.ndarray, arm: int, run: int, priors: np.ndarray) -> tuple[Value, Value]:
    stride = counts.shape[1]
    wins, losses = (
        load(counts, arm * stride + run),
        load(counts, (len(priors) + arm) * stride + run),
    )
    return wins + priors[arm, 0], losses + priors[arm, 1]


@jitable
def _advance_subset(
    table: np.ndarray, subset: int, arms: int, run: int, sign: Value, own: tuple[Value, Value]
) -> None:
    """`own` has 1 / a_k and (a_k + b_k) / a_k for the arm pulled, or with b_k after a loss."""
    exponent = _get(table, subset, EXPONENT, run)
    inside = raised = size = terms = variances = own_term = own_variance = spread(0.0)
    for arm in range(arms):
        scratch, wider = (1 << arms) + arm, subset | (1 << arm)
        pulled = _get(table, scratch, _PULLED, run)
        if wider == subset:
            inside, raised = inside + pulled, raised + _get(table, scratch, _RAISED, run)
            size = size + _get(table, scratch, _SIZE, run)
        else:
            apart = _get(table, wider, EXPONENT, run) - exponent
            scale = two_to(smaller(larger(apart, -_FARTHEST), _FARTHEST))
            term = _get(table, wider, VALUE, run) * scale
            variance = _get(table, wider, VARIANCE, run) * scale * scale
            terms, own_term = terms + term, own_term + pulled * term
            variances, own_variance = variances + variance, own_variance + pulled * variance
    per_raised, growth = own
    step = inside * growth / size
    kept = step * raised + (1.0 - inside)
    before = kept * _get(table, subset, VALUE, run)
    value = before + sign * (step * terms - per_raised * own_term)
    variance = kept * kept * _get(table, subset, VARIANCE, run) + step * step * variances
    variance = variance + per_raised * per_raised * own_variance
    variance = variance + (before * before + value * value) * (2 * UNIT**2)
    square = value * value + variance
    shift = (at_most(square, 2.0**-64) - at_most(2.0**64, square)) * 48.0
    scale = two_to(shift)
    _put(table, subset, VALUE, run, value * scale)
    _put(table, subset, VARIANCE, run, variance * scale * scale)
    _put(table, subset, EXPONENT, run, exponent - shift)


@outlined
def _advance(
    table: np.ndarray,
    counts: np.ndarray,
    arms_pulled: np.ndarray,
    rewards: np.ndarray,
    runs: int,
    params: _Params,
) -> None:
    arms = len(params.priors)
    for run in range(0, runs, WIDTH):
        which, won = load(arms_pulled, run), load(rewards, run)
        own_raised = own_size = spread(0.0)
        for arm in range(arms):
            a, b = _shapes(counts, arm, run, params.priors)
            pulled, raised = at_most(which, arm) * at_most(arm, which), won * a + (1.0 - won) * b
            own_raised, own_size = own_raised + pulled * raised, own_size + pulled * (a + b)
            _put(table, (1 << arms) + arm, _PULLED, run, pulled)
            _put(table, (1 << arms) + arm, _RAISED, run, raised)
            _put(table, (1 << arms) + arm, _SIZE, run, a + b)
        own = (1.0 / own_raised, own_size / own_raised)
        for subset in range(1, 1 << arms):  # each needs the larger ones as they were
            _advance_subset(table, subset, arms, run, 2.0 * won - 1.0, own)


@jitable
def _read_chances(
    table: np.ndarray, run: int, chances: np.ndarray, allowed: float, params: _Params
) -> Value:
    """Returns 1 for each run of the vector that has too large an error, and 0 for the others."""
    worn = spread(0.0)
    for arm in range(len(params.priors)):
        value, exponent = _get(table, 1 << arm, VALUE, run), _get(table, 1 << arm, EXPONENT, run)
        scale = two_to(larger(exponent, _LEAST_EXPONENT))
        store(chances, arm * chances.shape[1] + run, larger(value * scale, TINY))
        if params.fine:
            most = value * (allowed * _RELATIVE_GROWTH)
        else:
            most = two_to(smaller(0.0 - exponent, _FARTHEST)) * (allowed * _ABSOLUTE_GROWTH)
        too_large = at_most(most * most, _get(table, 1 << arm, VARIANCE, run))
        worn = larger(worn, too_large * at_most(_LEAST_EXPONENT, exponent))
    return worn


@outlined
def _fill(
    table: np.ndarray, counts: np.ndarray, runs: int, chances: np.ndarray, params: _Params
) -> None:
    size, marks = 0.0, table[0]  # the empty subset's row is free
    for arm in range(len(params.priors)):
        size += params.priors[arm, 0] + params.priors[arm, 1]
        size += counts[arm, 0] + counts[len(params.priors) + arm, 0]
    allowed = fresh_error(size)
    for first in range(0, runs, WIDTH):
        worn = _read_chances(table, first, chances, allowed, params)
        if largest(worn) > 0:
            store(marks, first, worn)
            for run in range(first, min(first + WIDTH, runs)):
                if marks[run]:
                    integrate(table, counts, run, params.priors)
            _read_chances(table, first, chances, allowed, params)
