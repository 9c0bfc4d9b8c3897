"""Which path steps a policy. What the policy and its rule declare decides which can."""

from enum import Enum
from typing import Any

from banditproof.model.counts import Counts
from banditproof.model.policy import Policy
from banditproof.montecarlo import standings
from banditproof.montecarlo.composed.player import ComposedPlayer
from banditproof.montecarlo.composed.sources import Source, source_for
from banditproof.montecarlo.contracts import Player
from banditproof.montecarlo.plain import PlainPlayer
from banditproof.montecarlo.several_arms import SeveralPlayer
from banditproof.montecarlo.tuned import TunedPlayer
from banditproof.montecarlo.watching import Watch


class Path(Enum):
    TUNED = "a kernel written for the policy's declared shape"
    STANDINGS = "likewise, with each run's standings in place of a score for every arm"
    COMPOSED = "a kernel made of its layers' own functions"
    PLAIN = "its definition, in Python"


def path_for(policy: Policy, arms: int, horizon: int, contested: float = 0) -> Path:
    """`contested` is as `standings.contested_pulls` counts them."""
    rule, layers = policy.plan(arms, horizon), policy.layers(arms, horizon)
    if policy.shape and standings.pays(rule, arms, horizon, contested):
        return Path.STANDINGS
    source = source_for(rule, arms, []) if policy.shape else None
    compiles = all(layer.compiles for layer in layers)
    # On two arms the kernel for scores serves only layers that cannot be composed.
    if source and (arms > 2 or source in (Source.FIRST_CHANCES, Source.PAIR) or not compiles):
        return Path.TUNED
    if compiles and source_for(rule, arms, layers):
        return Path.COMPOSED
    return Path.PLAIN


def player_for(
    policy: Policy, start: Counts, horizon: int, watch: Watch | None, contested: float = 0
) -> Player[Any]:
    arms = len(start.wins)
    path = path_for(policy, arms, horizon, contested)
    if path is Path.STANDINGS and policy.shape:
        return standings.StandingsPlayer(policy.plan(arms, horizon), policy.shape, arms, horizon)
    if path is Path.TUNED and policy.shape:
        rule = policy.plan(arms, horizon)
        if arms > 2 and (form := rule.several(start)):
            return SeveralPlayer(form, policy.shape, arms)
        return TunedPlayer(rule, policy.shape, start, watch)
    if path is Path.COMPOSED and not watch:
        return ComposedPlayer(policy, start, horizon)
    return PlainPlayer(policy, start, horizon, watch)
