"""States in blocks.

A block is all the states that differ only in how each arm's pulls split into wins and losses. So
they share their pulls, and whatever the layers remember. Its states are its cells.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from banditproof.model.compiled.jit import kernel
from banditproof.model.compiled.primitives import read, write
from banditproof.model.machines.machine import Machine, States

COUNT = np.int16  # of an arm's wins or losses


@dataclass
class Cells:
    """Some states of a stage, in groups. A group lies within one block, and the layers run once
    for it, on its first cell."""

    machine: Machine
    firsts: States  # of each group
    blocks: np.ndarray  # which each group lies in, counted from 0
    starts: np.ndarray  # group g has the cells from starts[g] to starts[g + 1]
    wins: np.ndarray  # (arms, cells)
    mass: np.ndarray

    def __len__(self) -> int:
        return len(self.mass)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def true_counts(self) -> tuple[np.ndarray, np.ndarray]:
        return self.counts(np.arange(len(self.firsts)), 0)

    def counts(self, groups: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
        """The wins and losses inside that many layers, for the cells of these groups."""
        wins, losses = (x.astype(COUNT, order="C") for x in self.machine.counts(self.firsts, depth))
        counts = np.empty((2, len(wins), self.sizes[groups].sum()), COUNT)
        _count(self.wins, self.starts, groups, wins, losses, counts)
        return counts[0], counts[1]

    def states(self, groups: np.ndarray) -> States:
        """Each cell of these groups in full."""
        states = self.firsts.take(np.repeat(groups, self.sizes[groups]))
        self.machine.set_wins(states, self.counts(groups, 0)[0])
        return states

    def regrouped(self, cells: np.ndarray, begins: np.ndarray, mass: np.ndarray) -> "Cells":
        """These cells with new masses. A group starts at each that `begins` one, and must not run
        past its old group's end."""
        starts = np.flatnonzero(begins)
        old = np.searchsorted(self.starts, cells[starts], side="right") - 1
        firsts, wins = self.firsts.take(old), self.wins.take(cells, axis=1)
        self.machine.set_wins(firsts, wins[:, starts])
        starts = np.append(starts, len(cells))
        return Cells(self.machine, firsts, self.blocks[old], starts, wins, mass)

    def split(self, groups: np.ndarray) -> "Cells":
        """With each cell of the marked groups as a group of its own."""
        if not (groups & (self.sizes > 1)).any():
            return self
        begins = np.repeat(groups, self.sizes)
        begins[self.starts[:-1]] = True
        return self.regrouped(np.arange(len(self)), begins, self.mass)

    def spread(self, of_groups: np.ndarray, varied: np.ndarray, of_cells: np.ndarray) -> np.ndarray:
        """A column for each cell: its own in the `varied` groups, and elsewhere its group's."""
        spread = np.empty((len(of_groups), len(self)))
        given = (np.ascontiguousarray(of_groups), varied, np.ascontiguousarray(of_cells))
        _spread(self.starts, *given, spread)
        return spread


@dataclass
class Blocks:
    """Whole blocks as they are stored between pulls. Each has a box of wins, and a cell is known
    by its place in that box, counted with the last arm fastest."""

    keys: States  # what each block's states would be with no wins
    least: np.ndarray  # (blocks, arms): the corner of the box
    shape: np.ndarray  # likewise: its sides
    starts: np.ndarray
    places: np.ndarray
    mass: np.ndarray

    @classmethod
    def first(cls, machine: Machine) -> "Blocks":
        keys = machine.start()
        least = machine.counts(keys)[0].T.astype(np.int64, order="C")
        machine.set_wins(keys, 0)
        return cls(
            keys, least, np.ones_like(least), np.arange(2), np.zeros(1, np.int32), np.ones(1)
        )

    @cached_property
    def size(self) -> int:
        """In bytes."""
        arrays = (self.least, self.shape, self.starts, self.places, self.mass)
        return bytes_of(self.keys) + sum(array.nbytes for array in arrays)

    def cells(self, machine: Machine, least_mass: float) -> Cells:
        """All but the lighter ones."""
        count = int(np.count_nonzero(self.mass >= least_mass))
        starts, (mass, places) = np.zeros_like(self.starts), np.empty((2, count + 1))
        wins = np.empty((machine.arms, count), COUNT)
        _keep_heavy(self.starts, self.places, self.mass, least_mass, starts, places, mass)
        _find_wins(starts, places, self.least, self.shape, wins)
        blocks = np.flatnonzero(np.diff(starts))
        firsts = self.keys.take(blocks)
        machine.set_wins(firsts, wins[:, starts[blocks]])
        starts = np.append(starts[blocks], count)
        return Cells(machine, firsts, np.arange(len(blocks)), starts, wins, mass[:count])


def bytes_of(states: States) -> int:
    return states.whole.nbytes + 16 * len(states) * len(states.real)


@kernel
def _keep_heavy(
    starts: np.ndarray,
    places: np.ndarray,
    mass: np.ndarray,
    least_mass: float,
    kept_starts: np.ndarray,
    kept_places: np.ndarray,
    kept_mass: np.ndarray,
) -> None:
    """To avoid a branch, a light cell is written too, and then written over."""
    kept = 0
    for block in range(len(starts) - 1):
        for cell in range(starts[block], starts[block + 1]):
            own = read(mass, cell)
            write(kept_places, kept, read(places, cell))
            write(kept_mass, kept, own)
            kept += own >= least_mass
        kept_starts[block + 1] = kept


@kernel
def _find_wins(
    starts: np.ndarray, places: np.ndarray, least: np.ndarray, shape: np.ndarray, wins: np.ndarray
) -> None:
    """It uses up `places`. They are floats since those divide in vectors, and here exactly."""
    arms, cells = wins.shape
    for block in range(len(starts) - 1):
        for arm in range(arms - 1, -1, -1):
            corner, side = float(least[block, arm]), float(shape[block, arm])
            inverse = 1 / side
            for cell in range(starts[block], starts[block + 1]):
                place = read(places, cell)
                rest = np.floor((place + 0.5) * inverse)
                write(wins, arm * cells + cell, np.int32(corner + place - rest * side))
                write(places, cell, rest)


@kernel
def _count(
    wins: np.ndarray,
    starts: np.ndarray,
    groups: np.ndarray,
    first_wins: np.ndarray,
    first_losses: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Every tally of a cell differs from that of its group's first as their true wins do."""
    arms, chosen = counts.shape[1:]
    for arm in range(arms):
        own, done = wins[arm], 0
        for group in groups:
            first, end = starts[group], starts[group + 1]
            won, lost = first_wins[arm, group] - own[first], first_losses[arm, group] + own[first]
            for cell in range(end - first):
                true_wins = read(own, first + cell)
                write(counts, arm * chosen + done + cell, won + true_wins)
                write(counts, (arms + arm) * chosen + done + cell, lost - true_wins)
            done += end - first


@kernel
def _spread(
    starts: np.ndarray,
    of_groups: np.ndarray,
    varied: np.ndarray,
    of_cells: np.ndarray,
    spread: np.ndarray,
) -> None:
    for row in range(len(spread)):
        given, out, used = of_cells[row], spread[row], 0
        for group in range(len(varied)):
            first, size = starts[group], starts[group + 1] - starts[group]
            if varied[group]:
                for cell in range(size):
                    write(out, first + cell, read(given, used + cell))
                used += size
            else:
                shared = of_groups[row, group]
                for cell in range(size):
                    write(out, first + cell, shared)
