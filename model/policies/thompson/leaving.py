"""A bound on Thompson's chance of leaving the leader, and exact draws given that bound.

Fix a line x. Another arm can win only if its draw is above x or the leader's is below. In logits a
Beta density is log-concave, so each such tail lies under an exponential of known mass. A candidate
picks one tail in proportion to its mass, draws from it by rejection, draws the other arms freely,
and counts for one over the number of tails that occurred. That gives every outcome in which some
tail occurs exactly its true chance.
"""

import math

import numpy as np

from banditproof.model.compiled.beta_tails import height, peak
from banditproof.model.compiled.functions import fast_log
from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.variates import fraction, logit_of_beta
from banditproof.model.rules.contracts import RuleParams


@outlined
def tail_mass(a: float, b: float, x: float) -> float:
    """x^a (1 - x)^b / (B(a, b) |a - (a + b) x|).

    For x below the mean, it falls with a and rises with b.
    """
    return height(a, b, x, peak(a, b)) / abs(x * b - (1 - x) * a)


@jitable
def bound(
    wins: np.ndarray,
    losses: np.ndarray,
    leader: int,
    limits: tuple[float, float, float],
    t: float,
    plan: np.ndarray,
    priors: RuleParams,
) -> float:
    """`plan` keeps each arm's tail mass, and then x."""
    a, b = wins[leader] + priors[leader, 0], losses[leader] + priors[leader, 1] + limits[0]
    top, line = math.asin(math.sqrt(a / (a + b))), 0.0
    for arm in range(len(wins)):
        if arm != leader:
            won, lost = wins[arm] + priors[arm, 0], losses[arm] + priors[arm, 1]
            mean, size = won / (won + lost), won + lost
            below = math.asin(math.sqrt(mean))
            if below >= top - 1e-9:
                return math.inf
            # Any x between the means is valid. This one makes the two tails about equal: on the
            # arcsine scale a posterior's spread is 1 / (2 sqrt(size)).
            surprise = won * fast_log(mean * (a + b) / a) + lost * fast_log(
                lost / size * (a + b) / b
            )
            drop = math.sqrt(max(surprise, 0.01) / 2) / (math.sqrt(a + b) + math.sqrt(size))
            line = max(line, top - min(drop, 0.8 * (top - below)))
    x = plan[len(wins)] = math.sin(line) ** 2
    whole = plan[leader] = tail_mass(a, b, x)
    for arm in range(len(wins)):
        if arm != leader:
            plan[arm] = tail_mass(wins[arm] + priors[arm, 0], losses[arm] + priors[arm, 1], x)
            whole += plan[arm]
    return whole


@jitable
def candidate(
    wins: np.ndarray,
    losses: np.ndarray,
    leader: int,
    chance: float,
    t: float,
    plan: np.ndarray,
    stream: np.ndarray,
    priors: RuleParams,
) -> int:
    x, rest, chosen = plan[len(wins)], chance * fraction(stream), 0
    while chosen < len(wins) - 1 and rest > plan[chosen]:
        rest -= plan[chosen]
        chosen += 1
    a, b = wins[chosen] + priors[chosen, 0], losses[chosen] + priors[chosen, 1]
    if chosen == leader and fraction(stream) * plan[leader] > tail_mass(a, b, x):
        return leader
    depth = -fast_log(fraction(stream))
    step = depth / (x * b - (1 - x) * a)
    # ln(1 + x (e^step - 1)), which for a long step is step + ln x to the last digit.
    growth = math.log1p(x * math.expm1(step)) if step < 700 else step + math.log(x)
    if fast_log(fraction(stream)) > a * step - (a + b) * growth + depth:
        return leader
    line = math.log(x / (1 - x))
    best, highest, tails = chosen, line + step, 1
    for arm in range(len(wins)):
        if arm != chosen:
            draw = logit_of_beta(wins[arm] + priors[arm, 0], losses[arm] + priors[arm, 1], stream)
            tails += draw < line if arm == leader else draw > line
            if draw > highest:
                best, highest = arm, draw
    return best if fraction(stream) * tails <= 1 else leader
