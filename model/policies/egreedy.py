"""Epsilon-greedy on empirical means."""

from collections.abc import Sequence

from banditproof.model import values
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where, whole_sum
from banditproof.model.kinds import Value
from banditproof.model.policy import Policy, call_text
from banditproof.model.rules.classic import Classic, Family
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.index import IndexRule
from banditproof.model.rules.index_compiled import Index
from banditproof.model.rules.index_settling import same_mean
from banditproof.model.rules.ties import read_ties
from banditproof.model.values import Number

_UNPULLED_INDEX = {"first": 2, "zero": 0}  # 2 beats every mean


@jitable
def _mean(wins: Value, losses: Value, beliefs: Sequence[Value]) -> tuple[Value]:
    pulls = whole_sum(wins, losses)
    return (where(pulls > 0, wins / pulls, beliefs[0]),)


@jitable
def _constant_rate(t: Value, params: RuleParams) -> tuple[Value, Value]:
    return params[0], t


def egreedy(epsilon: Number = 0.05, unpulled: str = "first", ties: str = "even") -> Policy:
    """With chance `epsilon` pull uniformly over all arms; else pull the best empirical mean.

    An unpulled arm strictly beats every pulled arm, or counts as 0 with `unpulled="zero"`.
    """
    rate, ties = values.probability("epsilon", epsilon), read_ties(ties)
    unpulled = values.word("value of unpulled", unpulled, list(_UNPULLED_INDEX))
    text = call_text(egreedy, epsilon=rate, unpulled=unpulled, ties=ties)
    index = Index(
        _mean,
        schedule=_constant_rate,
        even_ties=ties == "even",
        monotone=True,
        slack=0.0,
        line=same_mean,
    )
    beliefs = (_UNPULLED_INDEX[unpulled],)
    classic = Classic(Family.EPSILON_GREEDY, rate)
    return Policy(
        text, lambda arms, horizon: IndexRule(text, index, (beliefs,) * arms, (rate,), classic)
    )
