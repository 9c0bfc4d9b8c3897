"""Many decisions at once, stopped exactly where one of the stretch's limits is first passed.

A stretch is an array of wins and one of losses. Each decision goes to the leader, or with a steady
chance to a uniform arm. Under persistence it is a run of wins and then one loss.
"""

import math
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.variates import binomial, gamma, wins_before

Limits = tuple[float, float, float]  # the leader's losses, any other arm's wins, and the pulls


class Decider(NamedTuple):
    """What the law of a stretch's decisions depends on."""

    means: np.ndarray
    explore: float
    stays_on_wins: bool


@outlined
def draw(
    stretch: np.ndarray, decisions: float, leader: int, model: Decider, stream: np.ndarray
) -> None:
    means, explore, stays_on_wins = model
    exploring = binomial(decisions, explore * (len(means) - 1) / len(means), stream)
    staying, others = decisions - exploring, len(means) - 1
    for arm in range(len(means)):
        share = staying
        if arm != leader:
            share = binomial(exploring, 1 / others, stream) if exploring else 0.0
            exploring, others = exploring - share, others - 1
        if not share:
            stretch[0, arm], stretch[1, arm] = 0.0, 0.0
        elif stays_on_wins:
            stretch[0, arm], stretch[1, arm] = wins_before(share, means[arm], stream), share
        else:
            stretch[0, arm] = binomial(share, means[arm], stream)
            stretch[1, arm] = share - stretch[0, arm]


@jitable
def _fits(done: np.ndarray, part: np.ndarray, leader: int, limits: Limits) -> bool:
    pulls, fits = 0.0, done[1, leader] + part[1, leader] <= limits[0]
    for arm in range(done.shape[1]):
        pulls += done[0, arm] + done[1, arm] + part[0, arm] + part[1, arm]
        fits &= arm == leader or done[0, arm] + part[0, arm] <= limits[1]
    return fits and pulls <= limits[2]


@outlined
def _first_half(
    whole: np.ndarray, half: np.ndarray, stays_on_wins: bool, stream: np.ndarray
) -> None:
    """Give each decision a uniform time, and keep those before the middle."""
    for arm in range(whole.shape[1]):
        wins, losses = whole[0, arm], whole[1, arm]
        early = half[1, arm] = binomial(losses, 0.5, stream)
        if not stays_on_wins:
            half[0, arm] = binomial(wins, 0.5, stream)
        elif early == 0 or early == losses or wins == math.inf:
            half[0, arm] = wins if early else 0.0
        else:  # the wins fall among the runs as in Polya's urn
            before, after = gamma(early, stream), gamma(losses - early, stream)
            half[0, arm] = binomial(wins, before / (before + after), stream)


@outlined
def cut(
    space: np.ndarray, leader: int, limits: Limits, stays_on_wins: bool, stream: np.ndarray
) -> int:
    """Move to `space[0]` the decisions of `space[1]` before the first that passes a limit.

    Returns that decision's arm, and leaves it alone in `space[1]`; or -1 if none does. What is
    discarded lies after a stopping time, so drawing it afresh changes nothing.
    """
    done, rest, half = space[0], space[1], space[2]
    arms = done.shape[1]
    for arm in range(arms):
        done[0, arm], done[1, arm] = 0.0, 0.0
    if _fits(done, rest, leader, limits):
        for arm in range(arms):
            done[0, arm], done[1, arm] = rest[0, arm], rest[1, arm]
        return -1
    while True:
        decisions, last = 0.0, 0
        for arm in range(arms):
            own = rest[1, arm] + (0.0 if stays_on_wins else rest[0, arm])
            decisions, last = decisions + own, arm if own else last
        if decisions == 1:
            return last
        _first_half(rest, half, stays_on_wins, stream)
        fits = _fits(done, half, leader, limits)
        for arm in range(arms):
            for kind in range(2):
                done[kind, arm] += half[kind, arm] if fits else 0.0
                rest[kind, arm] = rest[kind, arm] - half[kind, arm] if fits else half[kind, arm]
