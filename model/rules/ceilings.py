"""Standings for an index of one arm's counts and t.

Each arm has a ceiling: a bound on its index over a window of pulls. Only arms whose ceilings reach
the best index need a look. Those that tie for it are listed, and one number bounds all the rest.
While the listed arms have one summary and beat that bound, a choice is a place in the list, and a
pull takes an arm off it.

Ties are listed in order, so a run makes the same pulls as when every arm is scored.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.primitives import read, read_tuple, where, write, write_tuple
from banditproof.model.rules import contracts
from banditproof.model.rules.ceiling_table import (
    CEILINGS,
    COUNT,
    EXPIRY,
    OPENED,
    OUTLOOK,
    PLACE,
    REST,
    WASTE,
    WINDOW,
    Params,
    first_reaching,
    highest,
    list_at,
    list_reaching,
    listed,
    same,
    strike_off,
    summaries_at,
)
from banditproof.model.rules.contracts import NO_ARM, Context, Luck, Note, RuleParams
from banditproof.model.rules.rule import Part, Standings


class Bounds(NamedTuple):
    """What is known of an index. An arm ties for the best if its high end reaches every low end."""

    summary: Part  # (wins, losses, arm, params) -> a tuple of `length` floats
    length: int
    schedule: contracts.Schedule
    ends: Part  # (summary, context) -> the low end and the high end
    outlook: Part  # (a window's first t, its last, params) -> what `ceiling` needs of it
    ceiling: Part  # (summary, outlook) -> at least the index, all through the window
    steady: bool  # t changes nothing, so one window lasts for ever
    even_ties: bool
    # If ends that overlap prove no tie: (the summaries, `Params`, t, the list, its length) leaves
    # only the best arms on the list and returns how many, or 0 if the rule fails.
    settle: Part | None = None


def standings(bounds: Bounds, rule_params: RuleParams, arms: int, nanoseconds: float) -> Standings:
    """`nanoseconds` are of one index, in a vector."""
    params = Params.of(rule_params, arms, nanoseconds)
    blank = (math.inf,) + (0.0,) * (1 + bounds.length)
    size = summaries_at(params) + params.stride * (2 * bounds.length + 2)
    return Standings(*_parts(bounds), blank, params, size)


@cache
def _parts(bounds: Bounds) -> tuple[Part, Part, Part, Part, Part, Part]:
    of_arm, length, timing, ends, outlook_over, ceiling_of, steady, even_ties, settle = bounds
    doubts, like = settle is not None, (0.0,) * length

    @jitable
    def schedule(t: float, params: Params) -> tuple[float, Context]:
        return timing(t, params.rule)

    @jitable
    def summary_of(table: np.ndarray, arm: int, params: Params) -> tuple[float, ...]:
        return read_tuple(table, summaries_at(params) + arm, params.stride, like)

    @jitable
    def outlook_of(table: np.ndarray, params: Params) -> Context:
        """One that is a single float is kept, which can save a logarithm."""
        outlook = outlook_over(read(table, OPENED), read(table, EXPIRY), params.rule)
        return read(table, OUTLOOK) if isinstance(outlook, float) else outlook

    @outlined
    def open_window(table: np.ndarray, t: float, params: Params) -> None:
        """It is shorter if the last one was given up, and else longer."""
        window = max(table[WINDOW] * (0.5 if t <= table[EXPIRY] else 1.2), 2.0)
        table[WINDOW], table[WASTE] = window, 0.0
        table[OPENED], table[EXPIRY] = t, math.inf if steady else t + np.floor(window)
        outlook = outlook_over(t, table[EXPIRY], params.rule)
        if isinstance(outlook, float):
            table[OUTLOOK] = outlook
        for arm in range(params.arms):
            write(table, CEILINGS + arm, ceiling_of(summary_of(table, arm, params), outlook))

    @jitable
    def open_table(table: np.ndarray, start: np.ndarray, params: Params) -> None:
        table[EXPIRY], table[WINDOW] = -1.0, 8.0
        table[CEILINGS : list_at(params)] = -math.inf
        for arm in range(params.arms):
            own = of_arm(start[0, arm], start[1, arm], arm, params.rule)
            write_tuple(table, summaries_at(params) + arm, params.stride, own)

    @jitable
    def are_alike(table: np.ndarray, count: int, params: Params) -> bool:
        first = summary_of(table, listed(table, 0, params), params)
        for place in range(1, count):
            if not same(summary_of(table, listed(table, place, params), params), first):
                return False
        return True

    @jitable
    def keep_best(
        table: np.ndarray, count: int, context: Context, params: Params
    ) -> tuple[int, bool]:
        """Leave on the list only the arms that may be best. Returns how many, and whether their
        ends are all one number."""
        stride = params.stride
        copies = table[summaries_at(params) + length * stride :]
        found = copies[length * stride :]
        for place in range(count):
            write_tuple(
                copies, place, stride, summary_of(table, listed(table, place, params), params)
            )
        for place in range(count):
            write_tuple(
                found, place, stride, ends(read_tuple(copies, place, stride, like), context)
            )
        level, kept, exact, rest = -math.inf, 0, True, table[REST]
        for place in range(count):
            level = max(level, read(found, place))
        for place in range(count):
            arm, (low, high) = (
                listed(table, place, params),
                read_tuple(found, place, stride, (0.0, 0.0)),
            )
            write(table, list_at(params) + kept, arm)
            kept, exact = kept + (high >= level), exact & ((high < level) | (low == high))
            rest = max(rest, where(high >= level, rest, read(table, CEILINGS + arm)))
        table[REST] = rest
        if kept < count:
            table[WASTE] += 0.1 * params.arms + count * (2 + params.nanoseconds)
        return kept, exact

    @outlined
    def rank(table: np.ndarray, t: float, context: Context, params: Params) -> int:
        """List the arms that tie for the best index, and return how many. The list is kept for
        later choices only if they have one summary."""
        wasteful = not steady and table[WASTE] > params.arms * params.nanoseconds
        if t > table[EXPIRY] or wasteful:
            open_window(table, t, params)
        top = first_reaching(table, highest(table, params), params)
        level = ends(summary_of(table, top, params), context)[0]
        count, table[REST] = list_reaching(table, level, params)
        table[COUNT], known = count, level > -math.inf
        if known and are_alike(table, count, params):
            return count
        count, exact = keep_best(table, count, context, params)
        if are_alike(table, count, params) and (known or count < params.arms):
            table[COUNT] = count
            return count
        table[COUNT] = 0
        if doubts and not exact:
            summaries, best = table[summaries_at(params) :], table[list_at(params) :]
            return settle(summaries, params, t, best, count)  # type: ignore[misc]
        return count

    @jitable
    def stays(note: Note, t: float, context: Context, luck: Luck) -> bool:
        """A note is the highest ceiling of the other arms, when it expires, and a summary."""
        return (ends(note[2:], context)[0] > note[0]) & (steady | (t <= note[1]))

    @jitable
    def advance(
        note: Note, arm: int, wins: float, losses: float, won: bool, params: Params
    ) -> Note:
        return note[:2] + of_arm(wins, losses, arm, params.rule)

    @jitable
    def learn(table: np.ndarray, arm: int, wins: float, losses: float, params: Params) -> None:
        own = of_arm(wins, losses, arm, params.rule)
        if same(own, summary_of(table, arm, params)):
            return
        before, rest = read(table, CEILINGS + arm), read(table, REST)
        ceiling = ceiling_of(own, outlook_of(table, params))
        write_tuple(table, summaries_at(params) + arm, params.stride, own)
        write(table, CEILINGS + arm, ceiling)
        count, place = int(read(table, COUNT)), int(read(table, PLACE))
        if count == 1 and listed(table, 0, params) == arm:
            return
        write(table, REST, max(rest, ceiling))
        if count > 1 and before > rest:  # it is listed; a list that is not above the rest is dead
            if place >= count or listed(table, place, params) != arm:
                place = 0
                while listed(table, place, params) != arm:
                    place += 1
            strike_off(table, place, count, params)

    @jitable
    def choose(
        table: np.ndarray, t: float, context: Context, luck: Luck, params: Params
    ) -> tuple[int, Note]:
        count, first = int(read(table, COUNT)), listed(table, 0, params)
        rest, expiry = read(table, REST), read(table, EXPIRY)
        if not (
            count
            and read(table, CEILINGS + first) > rest
            and stays((rest, expiry, *summary_of(table, first, params)), t, context, luck)
        ):
            count = rank(table, t, context, params)
        if not count:
            return NO_ARM, (math.inf, 0.0, *like)
        place = min(int(luck.uniform * count), count - 1) if even_ties else 0
        arm, bar = listed(table, place, params), read(table, REST)
        write(table, PLACE, place)
        bar = max(bar, read(table, CEILINGS + arm)) if count > 1 else bar
        bar = bar if read(table, COUNT) else math.inf
        return arm, (bar, read(table, EXPIRY), *summary_of(table, arm, params))

    return open_table, schedule, stays, learn, choose, advance
