"""Where flows lead.

A piece is the flow from one group of cells, for one arm and reward. It all goes to one block, which
the layers name by observing that pull in the group's first cell.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from banditproof.exact.compiled.cells import COUNT, Cells, bytes_of
from banditproof.exact.compiled.symmetry import Symmetry
from banditproof.exact.stages import Move
from banditproof.model import memory
from banditproof.model.compiled.jit import kernel
from banditproof.model.compiled.primitives import pointer, read, write
from banditproof.model.machines.machine import States

# The columns of a piece: the address of its flows, their count, the arm that gains a win (or -1),
# a number that only its block and move have, and then for each arm the address of its cells' wins.
FLOWS, CELLS, WINNER, ORIGIN, WINS = range(5)


@dataclass
class Pieces:
    keys: States  # of the block that each goes to
    slabs: np.ndarray  # that block's pulls of arm 0
    table: np.ndarray
    owners: Sequence[np.ndarray]  # what the addresses point into

    def take(self, at: np.ndarray) -> "Pieces":
        return Pieces(self.keys.take(at), self.slabs[at], self.table[at], self.owners)

    @property
    def size(self) -> int:
        """In bytes."""
        return bytes_of(self.keys) + self.table.nbytes + sum(x.nbytes for x in self.owners)


def pieces_of(cells: Cells, moves: list[Move], t: int, symmetry: Symmetry, forget: bool) -> Pieces:
    """If they `forget`, states keep only counts."""
    machine, firsts = cells.machine, cells.starts[:-1]
    outcomes, flows, chosen = [], [], []
    for arm, move in enumerate(moves):
        taken = np.flatnonzero(np.maximum.reduceat(move.flow, firsts))
        for reward, flow in ((1, move.won), (0, move.lost)):
            if len(flow) and len(taken):
                outcomes.append((arm, reward))
                flows.append(flow)
                chosen.append(taken)
    groups = np.concatenate([firsts[:0], *chosen])
    memory.require(len(groups) * 40 * machine.arms)
    outcome = np.repeat(np.arange(len(chosen)), [*map(len, chosen)])
    arms, rewards = np.array(outcomes, int).reshape(-1, 2)[outcome].T

    keys, order = cells.firsts.take(groups), np.arange(machine.arms)[:, None]
    machine.observe(keys, t, arms, rewards)
    machine.set_wins(keys, 0)
    pulls = machine.counts(keys)[1]
    if symmetry.sets:
        order = symmetry.order(pulls)
        machine.rename(keys, order)
        arms = (order == arms).argmax(axis=0)
    if forget:
        keys.whole[:, 2 * machine.arms :], keys.real = 0, []

    table, first = np.empty((len(groups), WINS + machine.arms), np.int64), firsts[groups]
    addresses = np.array([flow.ctypes.data for flow in flows], int)[outcome]
    table[:, FLOWS], table[:, ORIGIN] = addresses + 8 * first, addresses + cells.blocks[groups]
    table[:, CELLS], table[:, WINNER] = cells.sizes[groups], np.where(rewards, arms, -1)
    table[:, WINS:] = (cells.wins.ctypes.data + (order * len(cells) + first) * COUNT().nbytes).T
    owners = [cells.wins, *flows]
    if symmetry.orders_wins:
        owners.append(_order_wins(table, pulls, arms, symmetry.earlier(machine.arms)))
    return Pieces(keys, pulls[0].astype(np.int64), table, owners)


def _order_wins(
    table: np.ndarray, pulls: np.ndarray, pulled: np.ndarray, earlier: np.ndarray
) -> np.ndarray:
    """The arm just pulled stands last among those with its pulls. Point the pieces at a copy of
    those arms' wins, in which it has risen to its place in each cell."""
    rivals, arm, pieces = np.zeros_like(pulled), earlier[pulled], np.arange(len(pulled))
    while (tied := (arm >= 0) & (pulls[arm, pieces] == pulls[pulled, pieces])).any():
        rivals += tied
        arm = np.where(tied, earlier[arm], -1)
    copies = np.empty(((rivals + 1) * table[:, CELLS])[rivals > 0].sum(), COUNT)
    _insert_wins(table, pulled, rivals, earlier, copies, copies.ctypes.data)
    return copies


@kernel
def _insert_wins(
    table: np.ndarray,
    pulled: np.ndarray,
    rivals: np.ndarray,
    earlier: np.ndarray,
    copies: np.ndarray,
    address: int,
) -> None:
    used = 0
    for at in range(len(table)):
        if not rivals[at]:
            continue
        piece, arm, count = table[at], pulled[at], table[at, CELLS]
        rising = used + rivals[at] * count  # the last copy ends up with the most wins
        wins, gained = pointer(piece[WINS + arm], COUNT), piece[WINNER] >= 0
        for cell in range(count):
            write(copies, rising + cell, wins[cell] + gained)
        while used < rising:
            wins = pointer(piece[WINS + earlier[arm]], COUNT)
            for cell in range(count):
                own = read(copies, rising + cell)
                write(copies, used + cell, min(own, wins[cell]))
                write(copies, rising + cell, max(own, wins[cell]))
            piece[WINS + arm] = address + used * copies.itemsize
            arm, used = earlier[arm], used + count
        piece[WINS + arm], piece[WINNER] = address + used * copies.itemsize, -1
        used += count
