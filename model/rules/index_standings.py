"""The ceilings of an index that needs no rival and never falls as t grows: its value at the end
of a window."""

from functools import cache

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.rules.ceilings import Bounds
from banditproof.model.rules.contracts import Context, RuleParams
from banditproof.model.rules.index_compiled import Index, first_member
from banditproof.model.rules.index_scores import arm_summary, shared_schedule
from banditproof.model.rules.rule import Nanoseconds
from banditproof.model.rules.ties import lowest_tie

_ROUNDING = 1e-12  # by which floats might make a rising index fall


def cost(index: Index, arms: int) -> Nanoseconds | None:
    """None if it has no such ceilings."""
    if index.value is first_member:
        return Nanoseconds(staying=1.5, contested=2 + arms / 100, opening=28)
    if index.needs_rival or not (index.rises or index.monotone):
        return None
    return Nanoseconds(1 + index.effort.arm, 45 + 20 * index.effort.arm + arms / 100, opening=35)


@cache
def bounds(index: Index, alike: bool) -> Bounds:
    """If the arms' beliefs are `alike`, they are not looked up."""
    schedule, value, slack = shared_schedule(index.schedule), index.value, index.slack
    steady = value is first_member

    @jitable
    def ends(own: tuple[float, ...], context: Context) -> tuple[float, float]:
        found = float(value(own, own, context))
        return lowest_tie(found, slack), found

    @jitable
    def outlook(first: float, last: float, params: RuleParams) -> Context:
        return schedule(last, params)[1]

    @jitable
    def ceiling(own: tuple[float, ...], last_context: Context) -> float:
        found = float(value(own, own, last_context))
        return found if steady else found * where(found > 0, 1 + _ROUNDING, 1 - _ROUNDING)

    summary, length = arm_summary(index.summary, alike), index.summary_length
    return Bounds(summary, length, schedule, ends, outlook, ceiling, steady, index.even_ties)
