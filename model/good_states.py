"""Good and bad states of a two-armed bandit. M1 is the better arm's sample mean, M2 the other's.

Each function takes (wins, losses) of the better arm, then of the worse.
"""

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.kinds import Value
from banditproof.model.rules.contracts import PairCounts, RuleParams


def is_not_good(s1: Value, f1: Value, s2: Value, f2: Value) -> Value:
    """The state is bad, or the sample means tie, or an arm is unpulled."""
    return s2 * f1 >= s1 * f2


@jitable
def is_bad(s1: Value, f1: Value, s2: Value, f2: Value) -> Value:
    """The report's event M1 < M2, for which both arms must have been pulled."""
    return s2 * f1 > s1 * f2


@jitable
def count_bad(so_far: float, counts: PairCounts, reward: float, params: RuleParams) -> float:
    """Adds 1 when one of the decisions from `first` to `last` ends in a bad state."""
    best_is_first, stays_on_wins, first, last = params
    ordered = where(best_is_first, counts, counts[2:] + counts[:2])
    made = counts[1] + counts[3] + where(stays_on_wins, 0.0, counts[0] + counts[2])
    ends = ((reward == 0) | (not stays_on_wins)) & (first <= made) & (made <= last)
    return so_far + where(ends & is_bad(ordered[0], ordered[1], ordered[2], ordered[3]), 1.0, 0.0)
