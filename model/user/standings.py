"""The ceilings of a user's index, which need no declaration: its program is estimated with t as
uncertain as a window is long. Doubts go to enclosures, and those that remain to `decide`."""

import math
from functools import cache

import numpy as np

from banditproof.model.compiled.jit import allocating, jitable
from banditproof.model.compiled.primitives import read, read_tuple, where, write, write_tuple
from banditproof.model.rules.ceiling_table import Params
from banditproof.model.rules.ceilings import Bounds
from banditproof.model.rules.contracts import Context
from banditproof.model.rules.rule import Part
from banditproof.model.tracing import estimates
from banditproof.model.tracing.enclosures import HIGH, LOW, tied
from banditproof.model.tracing.programs import NO_NUMBER
from banditproof.model.tracing.running import enclose
from banditproof.model.user.deciding import decide
from banditproof.model.user.settling import Setting

ArmCounts = tuple[float, float]


@jitable
def _counts(wins: float, losses: float, arm: int, setting: Setting) -> ArmCounts:
    return wins, losses


@allocating
def _by_enclosures(
    counts: np.ndarray, stride: int, t: float, best: np.ndarray, count: int, setting: Setting
) -> int:
    """Shorten the list to the arms that are proved to tie. Returns how many, or 0 in doubt."""
    given, found = np.empty((2, count)), np.empty((4, count))
    for place in range(count):
        write_tuple(given, place, count, read_tuple(counts, int(best[place]), stride, (0.0, 0.0)))
    enclose(setting.program, given, t, found)
    top, kept = read_tuple(found, 0, count, NO_NUMBER), 0
    for place in range(count):
        own = read_tuple(found, place, count, NO_NUMBER)
        top = where(own[LOW] > top[LOW], own, top)
    for place in range(count):
        own = read_tuple(found, place, count, NO_NUMBER)
        if not own[HIGH] < top[LOW]:
            if not tied(own, top):
                return 0
            best[kept], kept = best[place], kept + 1
    return kept


@allocating
def _settle(counts: np.ndarray, params: Params, t: float, best: np.ndarray, count: int) -> int:
    setting, arms, stride, _ = params
    count = _by_enclosures(counts, stride, t, best, count, setting)
    if count:
        return count
    given, chances = np.empty((2 * arms, 1)), np.empty((arms, 1))
    for arm in range(arms):
        given[arm, 0], given[arms + arm, 0] = read(counts, arm), read(counts, stride + arm)
    decide(given, t, chances, setting)
    for arm in range(arms):
        write(best, count, arm)
        count += chances[arm, 0] > 0
    return 0 if math.isnan(chances[0, 0]) else count


@cache
def bounds(constants_of: Part, estimate: Part, steady: bool, even_ties: bool) -> Bounds:
    """`estimate` is from windows.py. A context is the constants and an estimate of t."""

    @jitable
    def schedule(t: float, setting: Setting) -> tuple[float, Context]:
        return 0.0, (constants_of(setting.program.constants), estimates.whole(t))

    @jitable
    def outlook(first: float, last: float, setting: Setting) -> Context:
        return constants_of(setting.program.constants), ((first + last) / 2, (last - first) / 2)

    @jitable
    def ends(own: ArmCounts, context: Context) -> tuple[float, float]:
        """Infinite where nothing is known."""
        low, high = estimates.ends(estimate(context[0], own[0], own[1], context[1]))
        return where(low <= high, (low, high), (-math.inf, math.inf))

    @jitable
    def ceiling(own: ArmCounts, window: Context) -> float:
        """An error that is mostly the window's need not be doubled to cover its own rounding."""
        value, error = estimate(window[0], own[0], own[1], window[1])
        high = value + min(2 * error, 1.001 * error + 1e-12 * abs(value))
        return where((error < math.inf) & (high == high), high, math.inf)

    return Bounds(_counts, 2, schedule, ends, outlook, ceiling, steady, even_ties, _settle)
