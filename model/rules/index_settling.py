"""How likely an index rule is ever to put the follower first. See docs/retiring.md.

While the follower's mean stays below one line and the leader's above another, the leader has the
larger index. Ville's inequality bounds the chance that either is ever crossed.
"""

from collections.abc import Hashable
from functools import cache
from typing import Protocol

from banditproof.model.compiled.functions import fast_exp, fast_log
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.settling import Outlook, Record, StrayBound, balance, least, most

_CLEARANCE = 2.0**-30  # between a mean and its line, which is far more than they are rounded by
_STEEPEST = 200.0


class Line(Hashable, Protocol):
    def __call__(
        self,
        mean: float,
        pulls: float,
        leader_pulls: float,
        outlook: Outlook,
        params: RuleParams,
        /,
    ) -> float:
        """A mean above which the leader has the larger index until the horizon, if the follower
        has at most this `mean` and at least these `pulls`, and the leader at most `leader_pulls`.
        """


@jitable
def same_mean(
    mean: float, pulls: float, leader_pulls: float, outlook: Outlook, params: RuleParams
) -> float:
    """The `Line` of an index that is just the mean."""
    return mean


@jitable
def _growth(slope: float, mean: float, line: float) -> tuple[float, float]:
    """ln E exp(slope (line - reward)), which is convex in the slope, and its derivative."""
    lost = (1 - mean) * fast_exp(slope)
    return fast_log(mean + lost) - slope * (1 - line), lost / (mean + lost) - (1 - line)


@jitable
def crossing(wins: float, losses: float, mean: float, line: float) -> float:
    """At least the chance that wins / (wins + losses) is ever at or below `line`."""
    mean, line = least(mean, 1 - _CLEARANCE), most(line, 0.0) + _CLEARANCE
    safe = fast_log(mean * (1 - line) / (line * (1 - mean)))  # where the growth is least
    fall = -_growth(safe, mean, line)[0]
    growth, rise = _growth(2 * safe, mean, line)
    bold = most(safe, least(_STEEPEST, 2 * safe - growth / rise))
    # The growth lies under its chord, so it is not positive where the chord is 0.
    share = least(1.0, most(0.0, fall / (fall + most(_growth(bold, mean, line)[0], 0.0))))
    slope, margin = safe + share * (bold - safe), wins * (1 - line) - losses * line
    return where((line < mean) & (margin > 0), fast_exp(-slope * margin), 1.0)


@cache
def bound_for(line: Line, explores: bool) -> StrayBound:
    @jitable
    def bound(leader: Record, follower: Record, outlook: Outlook, params: RuleParams) -> float:
        size, pulls = leader.wins + leader.losses, follower.wins + follower.losses
        own, seen = leader.wins / size, follower.wins / pulls
        above = line(seen, pulls, size + outlook.left, outlook, params)
        chance = 0.0
        if explores or outlook.held:  # otherwise the follower's mean moves only once it is first
            bottom = most(seen, follower.mean)
            room = most(least(own, leader.mean) - (above - seen) - bottom, 0.0)
            arms = (size, abs(own - leader.mean)), (pulls, abs(seen - follower.mean))
            below = bottom + most(0.0, balance(room, arms[0], arms[1], 0.0))
            above = line(least(below, 1.0), pulls, size + outlook.left, outlook, params)
            chance = crossing(follower.losses, follower.wins, 1 - follower.mean, 1 - below)
        chance += crossing(leader.wins, leader.losses, leader.mean, above)
        return outlook.left * where((size > 0) & (pulls > 0), chance, 1.0)

    return bound
