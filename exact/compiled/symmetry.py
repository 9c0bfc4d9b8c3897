"""Arms that neither the policy nor the world can tell apart.

States that differ only in the order of such arms have the same future, so one stands for them all:
that in which those arms' pulls never rise. Where pulls are equal their wins never rise either, if
no layer remembers an arm.
"""

from typing import NamedTuple

import numpy as np

from banditproof.model.counts import Counts
from banditproof.model.machines.layer import names_no_arm
from banditproof.model.policy import Policy
from banditproof.model.world import BetaPrior, FixedMeans, World


class Symmetry(NamedTuple):
    sets: tuple[tuple[int, ...], ...] = ()  # of two or more interchangeable arms
    orders_wins: bool = False

    @classmethod
    def of(cls, policy: Policy, world: World, start: Counts) -> "Symmetry":
        layers = policy.layers(world.arms, 0)
        declared = policy.plan(world.arms, 0).symmetric and all(layer.rename for layer in layers)
        if not (declared and policy.reducible):
            return cls()
        assert isinstance(world, FixedMeans | BetaPrior)
        truths = world.means if isinstance(world, FixedMeans) else world.priors
        alike: dict[object, list[int]] = {}
        for arm, kind in enumerate(zip(truths, start.wins, start.losses, strict=True)):
            alike.setdefault(kind, []).append(arm)
        sets = tuple(tuple(arms) for arms in alike.values() if len(arms) > 1)
        forgetful = all(layer.rename is names_no_arm and not layer.lag for layer in layers)
        return cls(sets, bool(sets) and forgetful)

    @property
    def largest(self) -> int:
        return max(map(len, self.sets), default=1)

    def order(self, pulls: np.ndarray) -> np.ndarray:
        """For each state, the arm to put in each place. Both arrays are (arms, states)."""
        order = np.repeat(np.arange(len(pulls))[:, None], pulls.shape[1], axis=1)
        for arms in map(np.array, self.sets):
            order[arms] = arms[np.argsort(-pulls[arms].astype(np.int16), axis=0, kind="stable")]
        return order

    def earlier(self, arms: int) -> np.ndarray:
        """For each arm, the one before it in its set, or -1."""
        earlier = np.full(arms, -1)
        for members in self.sets:
            earlier[list(members[1:])] = members[:-1]
        return earlier

    def shared_out(self, by_place: np.ndarray) -> np.ndarray:
        """From the chance of each place to that of each arm. Rows are pulls."""
        by_arm = by_place.copy()
        for arms in map(list, self.sets):
            by_arm[:, arms] = by_place[:, arms].mean(axis=1, keepdims=True)
        return by_arm
