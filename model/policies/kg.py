"""The knowledge gradient.

Let an arm's posterior be Beta(a, n - a) with mean p, and let c be the best other mean. One more
pull moves p to (a + 1)/(n + 1) or a/(n + 1), and raises the expected best mean by

    v = max(0, min(p ((a + 1)/(n + 1) - c), (1 - p) (c - a/(n + 1)))).

The first term applies when p <= c and the second when p >= c; each is the smaller there.
"""

from collections.abc import Sequence

from banditproof.model import values
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.kinds import Value
from banditproof.model.policy import Policy, call_text
from banditproof.model.rules.beliefs import posterior, posterior_rule
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.index_compiled import Index
from banditproof.model.rules.rule import Effort, Rule
from banditproof.model.rules.ties import read_ties
from banditproof.model.values import Priors


@jitable
def _pulls_left(t: Value, params: RuleParams) -> tuple[Value, Value]:
    last, scale = params
    return 0, (last - t, scale)


@jitable
def index_with_gradient(own: Sequence[Value], rival: Sequence[Value], context: Value) -> Value:
    """p + left * v, over one denominator."""
    (_, a, n), (_, rival_a, rival_n), (left, step) = own, rival, context
    next_n = n + step
    behind = rival_a * next_n - a * rival_n
    rise, fall = a * (step * rival_n - behind), (n - a) * behind
    gain = where(rise < fall, rise, fall)
    return (a * next_n * rival_n + left * where(gain > 0, gain, 0)) / (n * next_n * rival_n)


def kg(prior: Priors = (1, 1), remaining: str = "after", ties: str = "even") -> Policy:
    """Pull the largest posterior mean + (pulls left) * knowledge gradient.

    The pulls left are those after this one, or count it too with `remaining="including"`.
    """
    priors, ties = values.beta_priors(prior), read_ties(ties)
    remaining = values.word("value of remaining", remaining, ("after", "including"))
    text = call_text(kg, prior=priors, remaining=remaining, ties=ties)
    index = Index(
        posterior,
        3,
        _pulls_left,
        index_with_gradient,
        needs_rival=True,
        even_ties=ties == "even",
        effort=Effort(move=1.5, pair=0.9, arm=1),
    )

    def plan(arms: int, horizon: int) -> Rule:
        last = horizon - (remaining == "after")
        return posterior_rule(text, index, priors, (arms, horizon), [last], (3, 5))

    return Policy(text, plan, uses_horizon=True)
