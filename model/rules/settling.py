"""A rule's promise that it will hardly ever leave a leading arm, and what its bounds share.

Two arms have fixed means. In the *settled process* every decision is for the leader, except that
one at pull t is for the follower with chance `rate(t)`. docs/retiring.md has the arguments.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple, Protocol

import numpy as np

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.rules.contracts import RuleParams


class Record(NamedTuple):
    """One arm. Its counts include the rule's prior."""

    wins: float
    losses: float
    mean: float  # the true one


class Outlook(NamedTuple):
    t: float  # pulls made
    left: float  # pulls to come
    stays_on_wins: bool  # a win is repeated with no decision
    held: bool  # the follower may be amid such a run


class StrayBound(Hashable, Protocol):
    def __call__(
        self, leader: Record, follower: Record, outlook: Outlook, params: RuleParams, /
    ) -> float:
        """At least the mean count of pulls to come that go to the follower, beyond those of the
        settled process; or NaN. It must hold too if either arm has the same pulls but the leader
        has more wins or a higher mean, or the follower fewer wins or a lower mean."""


class Settling(NamedTuple):
    """For two arms on fixed means, plain or persistent with no cap."""

    bound: StrayBound  # `@jitable`, and without branches so that it vectorises
    params: RuleParams
    priors: tuple[tuple[float, float], ...]  # added to each arm's wins and losses
    # From counts of pulls to a chance that each arm has in every state; None if that is 0.
    rate: Callable[[np.ndarray], np.ndarray] | None = None
    sticks: bool = False  # the bound serves a worse leader too, which needs a rate of 0


@jitable
def least(x: float, y: float) -> float:
    """`x` unless `y` is surely less."""
    return where(y < x, y, x)


@jitable
def most(x: float, y: float) -> float:
    """`x` unless `y` is surely more."""
    return where(y > x, y, x)


@jitable
def balance(
    room: float, upper: tuple[float, float], lower: tuple[float, float], handicap: float
) -> float:
    """Where to draw a line between two arms, as a height u above the lower of them.

    Each arm is a weight w and a lead e, and its exponent at a distance d is w d (d + e). They are
    `room` apart. At u, the lower arm's exponent is the upper one's plus `handicap`.
    """
    linear = upper[0] * (2 * room + upper[1]) + lower[0] * lower[1]
    constant = upper[0] * room * (room + upper[1]) + handicap
    square = most(0.0, linear * linear - 4 * (upper[0] - lower[0]) * constant)
    return 2 * constant / (linear + np.sqrt(square))
