"""A bound on Thompson's future pulls of the worse arm. docs/retiring.md derives it.

Fix a line x between the true means. The follower is chosen only if its draw is above x or the
leader's is below. The odds of either fall geometrically, in the mean, with that arm's own pulls.
"""

import math
from typing import NamedTuple

from banditproof.model.compiled.functions import fast_exp, fast_log
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.settling import Outlook, Record, balance, least, most

_SPREADS = 2.5  # the line stays this many posterior spreads below the leader, if it can


class _Tail(NamedTuple):
    """An arm's posterior below a line that is under its true mean."""

    chance: float  # at least its mass now
    odds: float  # after k more pulls, its mean odds are at most odds * (1 - decay)^k
    decay: float


@jitable
def _coarse(x: float) -> float:
    """Near x, and such that 1 - x is not rounded."""
    return (x + 64.0) - 64.0


@jitable
def _tail(arm: Record, line: float) -> _Tail:
    """In logits the posterior density is y^a (1 - y)^b / B(a, b), which is log-concave."""
    a, b, mean = arm
    size = a + b
    # Any window of values between the line and the true mean is valid. This one is about the best.
    variance, own = line * (1 - line) / size, a / size
    spread, apart = math.sqrt(variance), (own - mean) / 2
    centre = mean + apart - math.sqrt(apart * apart + 2 * variance)
    centre = most(centre, line + least(spread, (mean - line) / 2))
    half = least(spread, least(mean - centre, centre - line)) / 2
    low, high = _coarse(centre - half), _coarse(centre + half)

    won, lost = size / a, size / b
    low_logs = fast_log(low * won), fast_log((1 - low) * lost)
    high_logs = fast_log(high * won), fast_log((1 - high) * lost)
    width = (high_logs[0] - low_logs[0]) - (high_logs[1] - low_logs[1]) - 2.0**-42
    # Logarithms of the density, as a share of its peak, with room for their rounding.
    slack = size * 2.0**-42
    at_line = a * fast_log(line * won) + b * fast_log((1 - line) * lost) + slack
    in_window = least(a * low_logs[0] + b * low_logs[1], a * high_logs[0] + b * high_logs[1])
    # By Stirling's series the peak lies between `peak` and that over `shortfall`'s exponential.
    peak, shortfall = math.sqrt(a * b / (2 * math.pi * size)), (won + lost) / (12 * size)
    slope = a * (1 - line) - b * line - slack
    whole = shortfall - fast_log(peak)
    below = where(slope > 0, least(whole, at_line - fast_log(slope)), whole)
    decay = least(
        (low - line) * (mean - low) / (low * (1 - low)),
        (high - line) * (mean - high) / (high * (1 - high)),
    )
    odds = below - in_window + slack
    valid = (line > 0) & (low > line) & (high < mean) & (width > 0) & (odds < 700)
    return _Tail(
        least(1.0, peak * fast_exp(below)), where(valid, fast_exp(odds) / width, math.inf), decay
    )


@jitable
def _line(leader: Record, follower: Record, decisions: float) -> float:
    """Any line between the true means is valid. This one makes the two arms' terms about equal."""
    size, pulls = leader.wins + leader.losses, follower.wins + follower.losses
    own, seen = leader.wins / size, follower.wins / pulls
    top, bottom = least(own, leader.mean), most(seen, follower.mean)
    middle = (leader.mean + follower.mean) / 2
    variance = middle * (1 - middle)
    # Rises count once for each decision, and dips for about as long as the leader's record is.
    waiting = 2 * variance * fast_log(1 + decisions)
    handicap = waiting - 2 * variance * fast_log(1 + size / 4)
    even = bottom + balance(
        most(top - bottom, 0.0), (size, 2 * (own - top)), (pulls, 2 * (bottom - seen)), handicap
    )
    highest = top - _SPREADS * math.sqrt((top * (1 - top) + 1 / size) / size)
    lowest = least(middle, bottom + math.sqrt(waiting / pulls))
    return _coarse(most(lowest, least(highest, even)))


@jitable
def bound(leader: Record, follower: Record, outlook: Outlook, params: RuleParams) -> float:
    # While the follower waits, a persistent leader comes to a decision only when it loses.
    decisions = where(outlook.stays_on_wins, 1 + outlook.left * (1 - leader.mean), outlook.left)
    line = _line(leader, follower, decisions)
    dips = _tail(leader, line)
    rises = _tail(Record(follower.losses, follower.wins, 1 - follower.mean), 1 - line)
    by_dips = dips.odds * least(outlook.left, 1 / dips.decay)
    first_rise = least(1.0, decisions * rises.chance)
    ever = where(outlook.held, 1.0, least(1.0, by_dips + first_rise))
    scale = decisions * rises.odds
    later_rises = where(scale > 1, 1 + fast_log(scale), scale) / rises.decay
    chosen = by_dips + first_rise + ever * later_rises
    valid = (dips.odds < math.inf) & (scale < math.inf)
    return where(valid, chosen / where(outlook.stays_on_wins, 1 - follower.mean, 1.0), math.nan)
