"""When an index rule surely stays with its leader, but for exploring.

It serves an index that falls with losses, rises with t and, for a fixed sample mean, is monotone
in the pulls; and a rate of exploring that never rises.
"""

import math
from functools import cache

import numpy as np

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.variates import fraction
from banditproof.model.kinds import Value
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.index_compiled import Index
from banditproof.model.rules.index_scores import arm_summary
from banditproof.model.rules.rule import Part


@cache
def parts(index: Index, in_bulk: bool) -> tuple[Part, Part]:
    """Exploring pulls are candidates, unless the rate is steady and they are drawn `in_bulk`."""
    summary, schedule, value = arm_summary(index.summary), index.schedule, index.value

    @jitable
    def at(wins: float, losses: float, arm: int, context: Value, params: RuleParams) -> float:
        own = summary(wins, losses, arm, params)
        return value(own, own, context)

    @jitable
    def bound(
        wins: np.ndarray,
        losses: np.ndarray,
        leader: int,
        limits: tuple[float, float, float],
        t: float,
        plan: np.ndarray,
        params: RuleParams,
    ) -> float:
        most_losses, most_wins, most_pulls = limits
        explore, now = schedule(t, params[2])
        later = schedule(t + most_pulls, params[2])[1]
        won, lost = wins[leader], losses[leader] + most_losses
        stretch = max((wins[leader] + losses[leader] + most_pulls) / (won + lost), 1.0)
        least = min(
            at(won, lost, leader, now, params),
            at(won * stretch, lost * stretch, leader, now, params),
        )
        for arm in range(len(wins)):
            if arm != leader and not at(
                wins[arm] + most_wins, losses[arm], arm, later, params
            ) < least * (1 - 1e-12):
                return math.inf
        return 0.0 if in_bulk else float(explore)

    @jitable
    def candidate(
        wins: np.ndarray,
        losses: np.ndarray,
        leader: int,
        chance: float,
        t: float,
        plan: np.ndarray,
        stream: np.ndarray,
        params: RuleParams,
    ) -> int:
        explores = fraction(stream) * chance <= schedule(t, params[2])[0]
        return math.ceil(fraction(stream) * len(wins)) - 1 if explores else leader

    return bound, candidate
