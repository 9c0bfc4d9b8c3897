"""UCB1."""

import math
from collections.abc import Sequence

from banditproof.model.compiled.jit import fused, jitable
from banditproof.model.compiled.primitives import where, whole_sum
from banditproof.model.kinds import Value
from banditproof.model.numbers.maths import log, sqrt
from banditproof.model.policy import Policy, call_text
from banditproof.model.rules.classic import Classic, Family
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.index import IndexRule
from banditproof.model.rules.index_compiled import Index
from banditproof.model.rules.settling import Outlook
from banditproof.model.rules.ties import read_ties


@jitable
def _mean_and_spread(wins: Value, losses: Value, beliefs: Sequence[Value]) -> tuple[Value, Value]:
    pulls = whole_sum(wins, losses)
    share = 1 / pulls
    return where(pulls > 0, wins * share, math.inf), where(pulls > 0, share * sqrt(pulls), pulls)


@jitable
def _width(t: Value, params: RuleParams) -> tuple[Value, Value]:
    return 0, sqrt(2 * log(where(t > 0, t, t + 1)))


@fused
def _upper_bound(own: Sequence[Value], rival: Sequence[Value], width: Value) -> Value:
    return own[0] + width * own[1]


@jitable
def _line(
    mean: float, pulls: float, leader_pulls: float, outlook: Outlook, params: RuleParams
) -> float:
    excess = sqrt(1 / pulls) - sqrt(1 / leader_pulls)
    return mean + excess * _width(outlook.t + where(excess > 0, outlook.left, 0.0), params)[1]


def ucb1(ties: str = "even") -> Policy:
    """Pull unpulled arms first; then the largest mean + sqrt(2 ln t / n)."""
    ties = read_ties(ties)
    text = call_text(ucb1, ties=ties)
    # ln t is transcendental, so two arms tie only if their counts are the same.
    index = Index(
        _mean_and_spread,
        2,
        _width,
        _upper_bound,
        even_ties=ties == "even",
        monotone=True,
        recovers=True,
        rounding_hides_ties=False,
        line=_line,
    )
    classic = Classic(Family.UCB1)
    return Policy(text, lambda arms, horizon: IndexRule(text, index, ((0,),) * arms, (), classic))
