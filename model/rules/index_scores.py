"""An index's compiled forms for any number of arms."""

import math
from functools import cache

import numpy as np

from banditproof.model.compiled.jit import jitable, kernel
from banditproof.model.compiled.primitives import read_tuple, where, write_tuple
from banditproof.model.kinds import Value
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.index_compiled import Index, first_member
from banditproof.model.rules.rule import Kept, Part


def scratch_rows(index: Index) -> int:
    """Room for the summaries of the two leading arms."""
    return 2 * index.summary_length * index.needs_rival


@cache
def arm_summary(summary: Part, alike: bool = False) -> Part:
    """If the arms' beliefs are `alike` they need no looking up, which would stop vectorisation."""

    @jitable
    def of_arm(wins: float, losses: float, arm: int, params: RuleParams) -> Value:
        beliefs, like, _ = params
        return summary(
            wins, losses, like if alike else read_tuple(beliefs, arm * len(like), 1, like)
        )

    return of_arm


@cache
def shared_schedule(schedule: Part) -> Part:
    """For the same params as `arm_summary`."""

    @jitable
    def of_all_arms(t: float, params: RuleParams) -> Value:
        return schedule(t, params[2])

    return of_all_arms


@cache
def scorer(index: Index, kept: bool = False) -> Part:
    _, length, schedule, value, needs_rival = index[:5]
    of_arm, lowest = arm_summary(index.summary), (-math.inf,) * length
    already_there = kept and value is first_member and length == 1

    @jitable
    def from_counts(
        wins: np.ndarray, losses: np.ndarray, arm: int, run: int, arms: int, params: RuleParams
    ) -> Value:
        return of_arm(wins[arm, run], losses[arm, run], arm, params)

    @jitable
    def from_table(
        table: np.ndarray, _: object, arm: int, run: int, arms: int, params: RuleParams
    ) -> Value:
        return read_tuple(table, arm * table.shape[1] + run, arms * table.shape[1], lowest)

    summary = from_table if kept else from_counts

    @jitable
    def score(
        wins: np.ndarray,
        losses: np.ndarray,
        t: float,
        keys: np.ndarray,
        runs: int,
        scores: np.ndarray,
        scratch: np.ndarray,
        params: RuleParams,
    ) -> float:
        explore, context = schedule(t, params[2])
        arms, stride = scores.shape
        if needs_rival:
            for run in range(runs):
                write_tuple(scratch, run, stride, lowest + lowest)
            for arm in range(arms):
                for member in range(length - 1, -1, -1):  # the first decides, so it moves last
                    leaders, seconds = scratch[member], scratch[length + member]
                    for run in range(runs):
                        own = summary(wins, losses, arm, run, arms, params)
                        mine, leader, second = own[0], leaders[run], seconds[run]
                        leads, follows = mine > leader, mine > second
                        if member:
                            leads, follows = mine > scratch[0, run], mine > scratch[length, run]
                            for other in range(1, length):
                                mine = where(other == member, own[other], mine)
                        leaders[run] = where(leads, mine, leader)
                        seconds[run] = where(leads, leader, where(follows, mine, second))
        for arm in range(0 if already_there else arms):
            for run in range(runs):
                rival = own = summary(wins, losses, arm, run, arms, params)
                if needs_rival:
                    leader = read_tuple(scratch, run, stride, own)
                    second = read_tuple(scratch, length * stride + run, stride, own)
                    rival = where(own[0] == leader[0], second, leader)
                scores[arm, run] = value(own, rival, context)
        return explore

    return score


def kept(index: Index, alike: bool) -> Kept:
    length = index.summary_length
    rows = length + (index.value is not first_member or length > 1)
    quick = rows > length and index.effort.arm <= 1 and not index.needs_rival
    parts = (shared_schedule(index.schedule), index.value) if quick else None
    return Kept(arm_summary(index.summary, alike), length, scorer(index, True), rows, parts)


@cache
def scoring_kernel(index: Index) -> Part:
    score = scorer(index)

    @kernel
    def score_states(
        wins: np.ndarray,
        losses: np.ndarray,
        t: float,
        scores: np.ndarray,
        scratch: np.ndarray,
        params: RuleParams,
    ) -> float:
        return score(wins, losses, t, None, wins.shape[1], scores, scratch, params)

    return score_states
