"""An index on a few arms: a lane holds each arm's summary, and a pull renews one of them."""

import math
from functools import cache

import numpy as np

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import as_integer, read_tuple, where, write_tuple
from banditproof.model.compiled.unrolling import scan
from banditproof.model.rules.contracts import Context, Lane, RuleParams
from banditproof.model.rules.index_compiled import Index
from banditproof.model.rules.index_scores import arm_summary, shared_schedule
from banditproof.model.rules.rule import Part, Several
from banditproof.model.rules.ties import lowest_tie

Summary = tuple[float, ...]
# Each number of arms has a kernel of its own, whose length and time to compile grow with both.
_MOST_ARMS, _MOST_NANOSECONDS = 10, 20


def form(index: Index, params: RuleParams, alike: bool) -> Several | None:
    """`params` are as for `arm_summary`."""
    arms = len(params[0])
    if arms > _MOST_ARMS or arms * index.effort.arm > _MOST_NANOSECONDS:
        return None
    rows, nanoseconds = arms * index.summary_length, arms * (0.1 + index.effort.arm)
    return Several(*_parts(index, arms, alike), params, rows, nanoseconds, index.even_ties)


@jitable
def _higher(arm: int, best: float, scores: tuple[float, ...]) -> float:
    return where((arm == 0) | (scores[arm] > best), scores[arm], best)


@jitable
def _reaches(arm: int, _: float, scores: tuple[float, ...], level: float) -> float:
    return where(scores[arm] >= level, 1.0, 0.0)


@cache
def _parts(index: Index, arms: int, alike: bool) -> tuple[Part, Part, Part, Part]:
    of_arm, length = arm_summary(index.summary, alike), index.summary_length
    value, needs_rival, slack = index.value, index.needs_rival, index.slack
    lowest = (-math.inf,) * length

    @jitable
    def summary_of(arm: int, lane: Lane) -> Summary:
        return read_tuple(lane.rows, lane.at + arm * length * lane.stride, lane.stride, lowest)

    @jitable
    def renew(arm: int, fresh: Summary, lane: Lane, pulled: float) -> Summary:
        own = where(pulled == arm, fresh, summary_of(arm, lane))
        write_tuple(lane.rows, lane.at + arm * length * lane.stride, lane.stride, own)
        return fresh

    @jitable
    def open_lane(lane: Lane, start: np.ndarray, params: RuleParams) -> None:
        for arm in range(arms):
            renew(arm, of_arm(start[0, arm], start[1, arm], arm, params), lane, float(arm))

    @jitable
    def lead(arm: int, top: tuple[Summary, Summary], lane: Lane) -> tuple[Summary, Summary]:
        """The two summaries with the largest first members."""
        own, (first, second) = summary_of(arm, lane), top
        return where(
            own[0] > first[0], (own, first), (first, where(own[0] > second[0], own, second))
        )

    @jitable
    def score(
        arm: int, _: float, lane: Lane, top: tuple[Summary, Summary], context: Context
    ) -> float:
        own = summary_of(arm, lane)
        rival = where(own[0] == top[0][0], top[1], top[0]) if needs_rival else own
        return float(value(own, rival, context))

    @jitable
    def weights(lane: Lane, context: Context, params: RuleParams) -> tuple[float, ...]:
        top = scan(lead, arms, (lowest, lowest), (lane,))[-1] if needs_rival else (lowest, lowest)
        scores = scan(score, arms, 0.0, (lane, top, context))
        level = lowest_tie(scan(_higher, arms, 0.0, (scores,))[-1], slack)
        return scan(_reaches, arms, 0.0, (scores, level))

    @jitable
    def advance(
        lane: Lane, arm: float, wins: float, losses: float, won: bool, params: RuleParams
    ) -> None:
        scan(renew, arms, of_arm(wins, losses, as_integer(arm), params), (lane, arm))

    return open_lane, shared_schedule(index.schedule), weights, advance
