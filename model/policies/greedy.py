"""Greedy on posterior means, plain or with exploration that decays."""

from collections.abc import Sequence

import numpy as np

from banditproof.model import values
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.kinds import Value
from banditproof.model.numbers.accuracy import FEW_ROUNDINGS, TINY, UNIT, Accuracy, Form
from banditproof.model.policy import Policy, call_text
from banditproof.model.rules.beliefs import posterior, posterior_rule
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.index import IndexRule
from banditproof.model.rules.index_compiled import Index
from banditproof.model.rules.index_settling import same_mean
from banditproof.model.rules.ties import read_ties
from banditproof.model.values import Number, Priors

_DEGREES = (1, 2)


@jitable
def _mean(wins: Value, losses: Value, beliefs: Sequence[Value]) -> tuple[Value]:
    return (posterior(wins, losses, beliefs)[0],)


@jitable
def _decaying_rate(t: Value, params: RuleParams) -> tuple[Value, Value]:
    c, power, ratio, shortfall, _ = params
    # In floats, this is what rounding took from a ratio near 1. The power would multiply it by t.
    lost = (1 - ratio) - shortfall
    rate = c * ratio**t * (1 + t * lost) / (t + 1) ** power
    if isinstance(rate, float):  # a power below 1 can magnify it, so underflow must not make it 0
        rate = where((rate < TINY) & (c * ratio > 0), TINY, rate)
    return where(rate < 1, rate, 1), t


class _DecayingRule(IndexRule):
    def accuracy(self, form: Form, pulls: np.ndarray) -> Accuracy:
        """As for a steady rate, with the rounding of the rate itself."""
        c, power, ratio, _, _ = map(float, self.params)
        rate = c * ratio**pulls / (pulls + 1.0) ** power
        absolute, relative = FEW_ROUNDINGS
        return Accuracy(absolute + np.where(rate < 2, rate, 0) * self.rate_error(pulls), relative)

    def rate_error(self, pulls: np.ndarray) -> np.ndarray:
        _, power, _, shortfall, _ = map(float, self.params)
        return UNIT * (12 + power * np.log1p(pulls) + 4 * shortfall * pulls)


def greedy(prior: Priors = (1, 1), ties: str = "even") -> Policy:
    """Pull the best posterior mean, (alpha + wins) / (alpha + beta + pulls)."""
    priors, ties = values.beta_priors(prior), read_ties(ties)
    text, index = (
        call_text(greedy, prior=priors, ties=ties),
        Index(_mean, even_ties=ties == "even", monotone=True, line=same_mean),
    )
    return Policy(text, lambda *shape: posterior_rule(text, index, priors, shape, (), _DEGREES))


def edecay(
    c: Number = 1, power: Number = 1, ratio: Number = 1, prior: Priors = (1, 1), ties: str = "even"
) -> Policy:
    """`greedy`, exploring uniformly with chance min(1, c ratio^t / (t + 1)^power)."""
    priors, ties = values.beta_priors(prior), read_ties(ties)
    rate = {
        "c": values.within("c", c, 0, None),
        "power": values.within("power", power, 0, 25),
        "ratio": values.probability("ratio", ratio),
    }
    text = call_text(edecay, **rate, prior=priors, ties=ties)
    index = Index(
        _mean, schedule=_decaying_rate, even_ties=ties == "even", monotone=True, line=same_mean
    )
    params = [*rate.values(), 1 - rate["ratio"]]

    def plan(arms: int, horizon: int) -> IndexRule:
        rule = posterior_rule(text, index, priors, (arms, horizon), params, _DEGREES)
        return _DecayingRule(**vars(rule))

    return Policy(text, plan)
