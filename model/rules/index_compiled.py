"""The definition of an index, and the compiled forms for two arms that follow from it."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import assume, read_tuple, where, whole_sum, write_tuple
from banditproof.model.kinds import Value
from banditproof.model.rules.contracts import PairCarry, PairCounts, RuleParams, StateBlock
from banditproof.model.rules.index_settling import Line
from banditproof.model.rules.pairs import after_pull
from banditproof.model.rules.rule import CHANCE, DOUBT, FREE_ROW, Effort, Part
from banditproof.model.rules.ties import SLACK, lowest_tie


@jitable
def never_explore(t: Value, params: RuleParams) -> tuple[Value, Value]:
    return 0, (t, params)


@jitable
def first_member(own: Sequence[Value], rival: Sequence[Value], context: Value) -> Value:
    return own[0]


class Index(NamedTuple):
    """An index in three steps, so that engines recompute only what a pull changes.

    All three run on floats and on exact numbers.
    """

    summary: Part  # (wins, losses, the arm's beliefs) -> a tuple that does not depend on t
    summary_length: int = 1
    schedule: Part = never_explore  # (t, params) -> (chance of exploring, context)
    value: Part = first_member  # (own summary, rival's summary, context) -> the index
    needs_rival: bool = False  # the rival is the other arm whose summary[0] is largest
    even_ties: bool = True
    slack: float = SLACK  # 0 if the index is rounded only once, so that floats tie exactly
    rounding_hides_ties: bool = True  # false if arms tie only where their floats do
    monotone: bool = False  # as index_leaving.py needs, for skipping
    rises: bool = False  # it never falls as t grows, as index_standings.py needs; or `monotone`
    recovers: bool = False  # see Rule.recovers
    effort: Effort = Effort()
    published: Callable[[Value], Value] = lambda value: (
        value
    )  # if `value` only rises with the index
    line: Line | None = None  # as index_settling.py needs, for retiring


@cache
def _chooser(even_ties: bool, slack: float) -> Part:
    @jitable
    def choose(first: float, second: float, explore: float) -> tuple[float, bool]:
        """The chance of arm 0, and whether the indices tied."""
        stands, rivalled = first >= lowest_tie(second, slack), second >= lowest_tie(first, slack)
        leading = where(rivalled, 0.5, 1 - explore / 2) if even_ties else 1 - explore / 2
        trailing = where(rivalled, explore / 2, math.nan) if slack else explore / 2
        return where(stands, leading, trailing), stands == rivalled

    return choose


@cache
def pair_parts(index: Index) -> tuple[Part, Part, Part]:
    """The carry is both summaries, and a pull renews one of them."""
    summary, length = index.summary, index.summary_length
    schedule, value = index.schedule, index.value
    choose = _chooser(index.even_ties, index.slack)

    @jitable
    def begin(counts: PairCounts, params: RuleParams) -> PairCarry:
        return summary(counts[0], counts[1], params[0]) + summary(counts[2], counts[3], params[1])

    @jitable
    def chance(carry: PairCarry, counts: PairCounts, t: float, params: RuleParams) -> float:
        explore, context = schedule(t, params[2])
        first, second = carry[:length], carry[length:]
        return choose(value(first, second, context), value(second, first, context), explore)[0]

    @jitable
    def advance(
        carry: PairCarry, counts: PairCounts, second: bool, reward: float, params: RuleParams
    ) -> PairCarry:
        wins, losses = after_pull(counts, second, reward)
        assume(whole_sum(wins, losses) > 0)  # so no summary need allow for an unpulled arm
        fresh = summary(wins, losses, where(second, params[1], params[0]))
        return where(second, carry[:length] + fresh, fresh + carry[length:])

    return begin, chance, advance


@cache
def fine_pair_parts(index: Index) -> tuple[Part, Part, Part]:
    """Outside a tie, the smaller chance is half that of exploring."""
    schedule, value, length = index.schedule, index.value, index.summary_length
    (begin, _, advance), choose = pair_parts(index), _chooser(index.even_ties, index.slack)

    @jitable
    def signed_smaller(carry: PairCarry, counts: PairCounts, t: float, params: RuleParams) -> float:
        explore, context = schedule(t, params[2])
        first, second = carry[:length], carry[length:]
        greedily = choose(value(first, second, context), value(second, first, context), 0.0)[0]
        return where(greedily == 1, -(explore / 2), where(greedily == 0, explore / 2, greedily))

    return begin, signed_smaller, advance


@cache
def row_parts(index: Index) -> tuple[Part, Part]:
    """Arm 0's indices, or its summaries if they need the rival, are tabulated once a block."""
    summary, schedule, value = index.summary, index.schedule, index.value
    needs_rival, slack = index.needs_rival, index.slack
    choose = _chooser(index.even_ties, slack)

    @jitable
    def open_block(block: StateBlock, rows: int, scratch: np.ndarray, params: RuleParams) -> None:
        pulls, other_pulls, least, columns, _ = block
        stride = scratch.shape[1]
        context = schedule(float(pulls + other_pulls), params[2])[1]
        for column in range(columns):
            wins = min(least + column, pulls)
            own = summary(float(wins), float(pulls - wins), params[0])
            if needs_rival:
                write_tuple(scratch, FREE_ROW * stride + column, stride, own)
            else:
                scratch[FREE_ROW, column] = value(own, own, context)

    @jitable
    def fill(block: StateBlock, row: int, scratch: np.ndarray, params: RuleParams) -> bool:
        pulls, other_pulls, least, columns, other_least = block
        stride, wins = scratch.shape[1], other_least + row
        explore, context = schedule(float(pulls + other_pulls), params[2])
        other = summary(float(wins), float(other_pulls - wins), params[1])
        fixed = 0.0 if needs_rival else value(other, other, context)
        twin = wins - least if pulls == other_pulls and params[0] == params[1] else -1
        doubts = False
        for column in range(columns):
            first, second = scratch[FREE_ROW, column], fixed
            if needs_rival:
                own = read_tuple(scratch, FREE_ROW * stride + column, stride, other)
                first, second = value(own, other, context), value(other, own, context)
            chance, tied = choose(first, second, explore)
            if slack:
                failed = chance != chance
                doubt = failed | (tied & (column != twin))
                chance = where(failed, 0.5, chance)
                scratch[DOUBT, column] = doubt
                doubts |= doubt
            scratch[CHANCE, column] = chance
        return doubts

    return open_block, fill


@cache
def fine_filler(index: Index) -> Part:
    """For `FineRows`. Outside a tie, the smaller chance is half that of exploring."""
    schedule, fill_coarsely = index.schedule, row_parts(index)[1]

    @jitable
    def fill(block: StateBlock, row: int, scratch: np.ndarray, params: RuleParams) -> bool:
        doubts = fill_coarsely(block, row, scratch, params)
        explore = schedule(float(block.pulls + block.other_pulls), params[2])[0]
        for column in range(block.columns):
            lead = scratch[CHANCE, column] - 0.5
            smaller = math.copysign(explore / 2, -lead)
            scratch[CHANCE, column] = where(abs(lead) > (1 - explore) / 4, smaller, 0.5)
        return doubts

    return fill
