"""What a float run may drop."""

import numpy as np

from banditproof.model.numbers.systems import Floats
from banditproof.model.world import World

_MEMORY = 0.75  # the weight of a wave, against that of the next
_LEAST_UPTAKE = 1e-4
_LEAST_STAKE = 0.01


def droppable_mass(world: World, pulls: int, numbers: Floats) -> np.ndarray:
    """The mass that may be dropped after each pull, for a quarter of the tolerance in all.

    Mass dropped with r pulls to go can cost r times the largest gap. Later pulls have more
    states, so they get larger shares.
    """
    share = np.arange(1, pulls + 1) / (pulls * (pulls + 1) / 2 or 1)
    cost = np.arange(pulls, 0, -1) * _stake(world)
    return numbers.tolerance / 4 * share / cost


def keeping_most(numbers: Floats) -> Floats:
    """Narrowed, if need be, so that a run drops at most a quarter of the mass in any world."""
    return Floats(min(numbers.tolerance, _LEAST_STAKE))


class Purse:
    """Up to half the tolerance, as pulls of a worse arm, paid out to waves of work.

    A wave is offered a sum, which it cannot exceed. It takes only a small part, since most sides
    of its boxes cost far less than they may, or far more. So an offer is divided by the share that
    recent waves took, but is never above half of what is left.
    """

    def __init__(self, world: World, numbers: Floats, most_rounding: float) -> None:
        tolerance = numbers.tolerance
        self.left = float(np.clip(tolerance - most_rounding, tolerance / 16, tolerance / 2))
        self.left /= _stake(world)
        self.offered = self.taken = 0.0  # of late

    def offer(self, share: float) -> float:
        """For a wave that has this share of the work still to do."""
        uptake = max(self.taken / self.offered, _LEAST_UPTAKE) if self.offered else 1.0
        offer = max(self.left, 0.0) * min(share / uptake, 0.5)
        self.offered, self.taken = _MEMORY * self.offered + offer, _MEMORY * self.taken
        return offer

    def pay(self, taken: float) -> None:
        self.left -= taken
        self.taken += taken


def _stake(world: World) -> float:
    """With no gap nothing is at stake, but the chance of each arm should still be right."""
    return max(world.largest_gap, _LEAST_STAKE)
