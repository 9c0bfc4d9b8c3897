"""The four counts of two arms, in kernels. A rule and its kernel that both find a count by these
functions share the work."""

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.loops import MOST_VECTORS
from banditproof.model.compiled.primitives import where
from banditproof.model.rules.contracts import PairCounts
from banditproof.model.rules.rule import Rule

ArmCounts = tuple[float, float]  # wins and losses
_LONG_CHAIN_NS = 1


def vectors_for(rule: Rule) -> int:
    """How many vectors of runs to interleave. A costly rule waits longer on its own steps."""
    return MOST_VECTORS if rule.effort.pair > _LONG_CHAIN_NS else 2


@jitable
def counts_of(counts: PairCounts, second: bool) -> ArmCounts:
    return where(second, (counts[2], counts[3]), (counts[0], counts[1]))


@jitable
def with_counts(counts: PairCounts, second: bool, own: ArmCounts) -> PairCounts:
    return where(second, counts[:2] + own, own + counts[2:])


@jitable
def after_pull(counts: PairCounts, second: bool, reward: float) -> ArmCounts:
    """Of the arm pulled. Their `whole_sum` costs nothing."""
    wins, losses = counts_of(counts, second)
    pulls, wins = wins + losses + 1, where(reward == 1, wins + 1, wins)
    return wins, pulls - wins
