"""The states of a float run, and what may be wrong with them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from banditproof.exact.allowance import MARGIN, Allowance
from banditproof.exact.stages import Stage
from banditproof.exact.tuned.blocks import Flows
from banditproof.model.numbers.accuracy import UNIT


class Faults(NamedTuple):
    """What may be wrong with the states of a float run."""

    lost: float  # the mass dropped or doubted
    allowance: Allowance

    def of_a_chance(self) -> float:
        """The most by which the chance of any event is wrong."""
        return MARGIN * self.lost + float(sum(x.max(initial=0) for x in self.allowance))

    def after_adding(self, states: int) -> "Faults":
        """If up to this many with the same counts are added one by one."""
        relative, misplaced = self.allowance
        return Faults(self.lost, Allowance(relative + MARGIN * UNIT * states, misplaced))


class Final(NamedTuple):
    """Final counts of shape (arms, states), and the chance of each state."""

    wins: np.ndarray
    losses: np.ndarray
    chance: np.ndarray
    error: float  # the most by which the chance of any event is wrong


class Slabs(NamedTuple):
    """Two-armed flows by the counts alone."""

    first: int  # the fewest pulls of arm 0
    flows: np.ndarray  # (pulls of arm 0 from there, arm, wins of arm 1, wins of arm 0)


def by_counts(stage: Stage) -> Slabs:
    """Of a stage, or of a part of one."""
    pulls, side = np.add(stage.wins[0], stage.losses[0], dtype=np.int64), stage.t + 1
    first, slabs = int(pulls.min()), int(np.ptp(pulls)) + 1
    places = ((pulls - first) * side + stage.wins[1]) * side + stage.wins[0]
    flows = [np.bincount(places[move.states], move.flow, slabs * side**2) for move in stage.moves]
    return Slabs(first, np.stack([x.reshape(slabs, side, side) for x in flows], axis=1))


def show_flows(parts: list[Slabs], t: int, see: Callable[[Flows], None]) -> None:
    """Show `see` one block for each number of pulls of arm 0."""
    blocks: dict[int, np.ndarray] = {}
    for first, flows in parts:
        for pulls, slab in enumerate(flows, first):
            blocks[pulls] = blocks.get(pulls, 0) + slab[:, : t + 1 - pulls, : pulls + 1]
    for pulls, block in sorted(blocks.items()):
        see(Flows((pulls, t - pulls), (0, 0), block))
