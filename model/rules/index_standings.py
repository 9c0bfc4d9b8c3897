"""An index's standings, for an index that needs no rival and never falls as t grows.

Each arm has a ceiling: its index at the end of a window of pulls, or just its index if t does not
change it. Only arms whose ceilings reach the best index need a look. Those that tie for it are
listed, and one number bounds all the rest. While the listed arms have one summary and beat that
bound, a choice is a place in the list, and a pull takes an arm off it.

Ties are listed in order, so a run makes the same pulls as when every arm is scored.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.primitives import (
    bits_of,
    read,
    read_tuple,
    where,
    write,
    write_tuple,
)
from banditproof.model.compiled.vectors import (
    WIDE,
    first_mark,
    larger,
    largest,
    load_wide,
    marks_at_most,
    store,
    those_below,
)
from banditproof.model.rules.contracts import Context, Luck, Note, RuleParams
from banditproof.model.rules.index_compiled import Index, first_member
from banditproof.model.rules.index_scores import arm_summary
from banditproof.model.rules.rule import Nanoseconds, Part, Standings
from banditproof.model.rules.ties import lowest_tie

# A table begins with the length of the list, the place last chosen in it, the bound on the rest,
# the window's last t, the context then, its length, and the nanoseconds that loose ceilings have
# cost in it.
_COUNT, _PLACE, _REST, _EXPIRY, _CONTEXT, _WINDOW, _WASTE = range(7)
_CEILINGS = 8  # the first of the rows, which have a place for each arm
_ROUNDING = 1e-12  # by which floats might make a rising index fall


class Params(NamedTuple):
    rule: RuleParams  # as for `arm_summary`
    arms: int
    stride: int  # from one row to the next
    nanoseconds: float  # of one index, in a vector


def is_steady(index: Index) -> bool:
    return index.value is first_member


def serves(index: Index) -> bool:
    return is_steady(index) or ((index.rises or index.monotone) and not index.needs_rival)


def form(index: Index, rule_params: RuleParams, alike: bool) -> Standings:
    """If the arms' beliefs are `alike`, they are not looked up."""
    arms, length = len(rule_params[0]), index.summary_length
    stride = -(-arms // WIDE) * WIDE
    params = Params(rule_params, arms, stride, float(index.effort.arm))
    blank = (math.inf,) + (0.0,) * (1 + length)
    size = _summaries_at(params) + stride * (2 * length + 1)
    pace = Nanoseconds(staying=1.5, contested=2 + arms / 100, opening=28)
    if not is_steady(index):
        pace = Nanoseconds(1 + index.effort.arm, 45 + 6 * index.effort.arm + arms / 100, opening=35)
    return Standings(*_parts(index, alike), blank, params, size, pace)


@jitable
def _list_at(params: Params) -> int:
    return _CEILINGS + params.stride


@jitable
def _summaries_at(params: Params) -> int:
    return _CEILINGS + 2 * params.stride + WIDE  # the list moves in whole vectors


@jitable
def _listed(table: np.ndarray, place: int, params: Params) -> int:
    return int(read(table, _list_at(params) + place))


@jitable
def _highest(table: np.ndarray, params: Params) -> float:
    top = load_wide(table, _CEILINGS)
    for at in range(WIDE, params.stride, WIDE):
        top = larger(top, load_wide(table, _CEILINGS + at))
    return largest(top)


@jitable
def _first_reaching(table: np.ndarray, level: float) -> int:
    at = 0
    while True:
        marks = marks_at_most(level, load_wide(table, _CEILINGS + at))
        if marks:
            return at + first_mark(marks)
        at += WIDE


@jitable
def _list_reaching(table: np.ndarray, level: float, params: Params) -> tuple[int, float]:
    """List the arms whose ceilings reach `level`. Returns how many, and the highest of the rest."""
    count, rest = 0, those_below(load_wide(table, _CEILINGS), level)
    for at in range(0, params.stride, WIDE):
        ceilings = load_wide(table, _CEILINGS + at)
        marks, rest = marks_at_most(level, ceilings), larger(rest, those_below(ceilings, level))
        while marks and at + first_mark(marks) < params.arms:
            write(table, _list_at(params) + count, at + first_mark(marks))
            count, marks = count + 1, marks & (marks - 1)
    return count, largest(rest)


@jitable
def _strike_off(table: np.ndarray, place: int, count: int, params: Params) -> None:
    for at in range(_list_at(params) + place, _list_at(params) + count - 1, WIDE):
        store(table, at, load_wide(table, at + 1))
    write(table, _COUNT, count - 1)


@jitable
def _same(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    """By their bits, since an unpulled arm's summary may hold NaN."""
    same = True
    for member in range(len(first)):
        same &= bits_of(first[member]) == bits_of(second[member])
    return same


@cache
def _parts(index: Index, alike: bool) -> tuple[Part, Part, Part, Part, Part, Part]:
    of_arm, length = arm_summary(index.summary, alike), index.summary_length
    timing, value, slack, even_ties = index.schedule, index.value, index.slack, index.even_ties
    steady, like = is_steady(index), (0.0,) * length

    @jitable
    def schedule(t: float, params: Params) -> tuple[float, Context]:
        return timing(t, params.rule[2])

    @jitable
    def summary_of(table: np.ndarray, arm: int, params: Params) -> tuple[float, ...]:
        return read_tuple(table, _summaries_at(params) + arm, params.stride, like)

    @jitable
    def raised(found: float) -> float:
        return found if steady else found * where(found > 0, 1 + _ROUNDING, 1 - _ROUNDING)

    @jitable
    def last_context(table: np.ndarray, params: Params) -> Context:
        """One that is a single float is kept, which can save a logarithm."""
        context = schedule(read(table, _EXPIRY), params)[1]
        return read(table, _CONTEXT) if isinstance(context, float) else context

    @outlined
    def evaluate(
        summaries: np.ndarray, count: int, context: Context, out: np.ndarray, params: Params
    ) -> None:
        for at in range(count):
            own = read_tuple(summaries, at, params.stride, like)
            write(out, at, value(own, own, context))

    @jitable
    def open_window(table: np.ndarray, t: float, params: Params) -> None:
        """It is shorter if the last one was given up, and else longer."""
        window = table[_WINDOW] * (0.5 if t <= table[_EXPIRY] else 1.2)
        table[_WINDOW], table[_WASTE] = max(window, 2.0), 0.0
        table[_EXPIRY] = math.inf if steady else t + np.floor(table[_WINDOW])
        ceilings, context = table[_CEILINGS:], schedule(table[_EXPIRY], params)[1]
        if isinstance(context, float):
            table[_CONTEXT] = context
        evaluate(table[_summaries_at(params) :], params.arms, context, ceilings, params)
        for arm in range(params.arms):
            write(ceilings, arm, raised(read(ceilings, arm)))

    @jitable
    def open_table(table: np.ndarray, start: np.ndarray, params: Params) -> None:
        table[_EXPIRY], table[_WINDOW] = -1.0, 8.0
        table[_CEILINGS : _list_at(params)] = -math.inf
        for arm in range(params.arms):
            own = of_arm(start[0, arm], start[1, arm], arm, params.rule)
            write_tuple(table, _summaries_at(params) + arm, params.stride, own)

    @jitable
    def are_alike(table: np.ndarray, count: int, params: Params) -> bool:
        first = summary_of(table, _listed(table, 0, params), params)
        for place in range(1, count):
            if not _same(summary_of(table, _listed(table, place, params), params), first):
                return False
        return True

    @jitable
    def keep_best(table: np.ndarray, count: int, context: Context, params: Params) -> int:
        """Leave on the list only the arms that tie for the best index, and return how many."""
        copies = table[_summaries_at(params) + length * params.stride :]
        found = copies[length * params.stride :]
        for place in range(count):
            own = summary_of(table, _listed(table, place, params), params)
            write_tuple(copies, place, params.stride, own)
        evaluate(copies, count, context, found, params)
        best, kept, rest = -math.inf, 0, table[_REST]
        for place in range(count):
            best = max(best, read(found, place))
        for place in range(count):
            arm = _listed(table, place, params)
            tied = read(found, place) >= lowest_tie(best, slack)
            write(table, _list_at(params) + kept, arm)
            kept, rest = kept + tied, max(rest, where(tied, rest, read(table, _CEILINGS + arm)))
        table[_REST] = rest
        if kept < count:
            table[_WASTE] += 0.1 * params.arms + count * (2 + params.nanoseconds)
        return kept

    @outlined
    def rank(table: np.ndarray, t: float, context: Context, params: Params) -> int:
        """List the arms that tie for the best index, and return how many. The list is kept for
        later choices only if they have one summary."""
        wasteful = not steady and table[_WASTE] > params.arms * params.nanoseconds
        if t > table[_EXPIRY] or wasteful:
            open_window(table, t, params)
        level = _highest(table, params)
        if not steady:
            own = summary_of(table, _first_reaching(table, level), params)
            level = value(own, own, context)
        count, table[_REST] = _list_reaching(table, lowest_tie(level, slack), params)
        table[_COUNT] = count
        if not are_alike(table, count, params):
            count = keep_best(table, count, context, params)
            table[_COUNT] = count if are_alike(table, count, params) else 0
        return count

    @jitable
    def stays(note: Note, t: float, context: Context, luck: Luck) -> bool:
        """A note is the highest ceiling of the other arms, when it expires, and a summary."""
        own = note[2:]
        return (lowest_tie(value(own, own, context), slack) > note[0]) & (steady | (t <= note[1]))

    @jitable
    def advance(
        note: Note, arm: int, wins: float, losses: float, won: bool, params: Params
    ) -> Note:
        return note[:2] + of_arm(wins, losses, arm, params.rule)

    @jitable
    def learn(table: np.ndarray, arm: int, wins: float, losses: float, params: Params) -> None:
        own = of_arm(wins, losses, arm, params.rule)
        if _same(own, summary_of(table, arm, params)):
            return
        before, rest = read(table, _CEILINGS + arm), read(table, _REST)
        ceiling = raised(value(own, own, last_context(table, params)))
        write_tuple(table, _summaries_at(params) + arm, params.stride, own)
        write(table, _CEILINGS + arm, ceiling)
        count, place = int(read(table, _COUNT)), int(read(table, _PLACE))
        if count == 1 and _listed(table, 0, params) == arm:
            return
        write(table, _REST, max(rest, ceiling))
        if count > 1 and before > rest:  # it is listed; a list that is not above the rest is dead
            if place >= count or _listed(table, place, params) != arm:
                place = 0
                while _listed(table, place, params) != arm:
                    place += 1
            _strike_off(table, place, count, params)

    @jitable
    def choose(
        table: np.ndarray, t: float, context: Context, luck: Luck, params: Params
    ) -> tuple[int, Note]:
        count, first = int(read(table, _COUNT)), _listed(table, 0, params)
        rest, expiry = read(table, _REST), read(table, _EXPIRY)
        if not (
            count
            and read(table, _CEILINGS + first) > rest
            and stays((rest, expiry, *summary_of(table, first, params)), t, context, luck)
        ):
            count = rank(table, t, context, params)
        place = min(int(luck.uniform * count), count - 1) if even_ties else 0
        arm, bar = _listed(table, place, params), read(table, _REST)
        write(table, _PLACE, place)
        if count > 1:
            bar = max(bar, read(table, _CEILINGS + arm)) if read(table, _COUNT) else math.inf
        return arm, (bar, read(table, _EXPIRY), *summary_of(table, arm, params))

    return open_table, schedule, stays, learn, choose, advance
