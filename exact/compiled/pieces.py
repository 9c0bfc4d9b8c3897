"""Where flows lead.

A piece is the flow from neighbouring cells of a block, for one arm and reward, that all goes to one
block. The layers name that block by observing the pull in the first cell of each group.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from banditproof.exact import prices
from banditproof.exact.compiled.cells import COUNT, Cells, bytes_of
from banditproof.exact.compiled.symmetry import Symmetry
from banditproof.exact.stages import Move
from banditproof.exact.state_table import keys_of
from banditproof.model import memory
from banditproof.model.compiled.jit import kernel
from banditproof.model.compiled.primitives import pointer, read, write
from banditproof.model.machines.machine import States

# The columns of a piece: the address of its flows, the bits of a float to multiply them by, their
# count, the arm that gains a win (or -1), a number that only its block and outcome have, and then
# for each arm the address of its cells' wins.
FLOWS, FACTOR, CELLS, WINNER, ORIGIN, WINS = range(6)

_RANK_BITS = 15  # for the pulls of one arm
_RANKED_ARMS = 4
_PIECE_BYTES_AN_ARM = 40


def ranks_of(pulls: np.ndarray) -> np.ndarray:
    """Numbers that put blocks in order of their pulls of arm 0, then of arm 1 and so on. A pull
    never lowers a rank."""
    ranks = np.zeros(pulls.shape[1], np.int64)
    for of_arm in pulls[:_RANKED_ARMS]:
        ranks = (ranks << _RANK_BITS) + of_arm
    return ranks


@dataclass
class Pieces:
    """In order of rank."""

    keys: States  # of the block that each goes to
    ranks: np.ndarray  # of that block
    table: np.ndarray
    owners: Sequence[np.ndarray]  # what the addresses point into

    def between(self, low: int, high: int) -> "Pieces":
        """Those whose rank is at least `low` and below `high`."""
        some = slice(*np.searchsorted(self.ranks, (low, high)))
        keys = States(self.keys.whole[some], [field[some] for field in self.keys.real])
        return Pieces(keys, self.ranks[some], self.table[some], self.owners)

    def work_by_rank(self) -> tuple[np.ndarray, np.ndarray]:
        """Each rank, and the work of adding up its pieces, in flows."""
        firsts = np.flatnonzero(np.diff(self.ranks, prepend=-1))
        return self.ranks[firsts], np.add.reduceat(
            self.table[:, CELLS] + prices.PIECE_FLOWS, firsts
        )

    @cached_property
    def size(self) -> int:
        """In bytes."""
        return bytes_of(self.keys) + self.table.nbytes + sum(x.nbytes for x in self.owners)


class _Outcome(NamedTuple):
    arm: int
    reward: int
    flows: np.ndarray
    factor: float  # a chance that all cells share, which is cheaper to apply when adding up


def _outcomes(moves: list[Move]) -> Iterator[_Outcome]:
    for arm, move in enumerate(moves):
        if isinstance(move.win, np.ndarray):
            yield from (_Outcome(arm, 1, move.won, 1.0), _Outcome(arm, 0, move.lost, 1.0))
        else:
            both = (_Outcome(arm, 1, move.flow, move.win), _Outcome(arm, 0, move.flow, move.lose))
            yield from (outcome for outcome in both if outcome.factor)


class _Sources(NamedTuple):
    """An entry for each piece."""

    outcome: np.ndarray  # its place in the list of them
    group: np.ndarray  # its first
    cells: np.ndarray  # how many


def pieces_of(cells: Cells, moves: list[Move], t: int, symmetry: Symmetry, forget: bool) -> Pieces:
    """If they `forget`, states keep only their counts."""
    machine, outcomes = cells.machine, list(_outcomes(moves))
    keys, sources = _observed(cells, moves, outcomes, t, forget)
    pulls = machine.counts(keys)[1]
    order = symmetry.order(pulls)
    ranks = ranks_of(np.take_along_axis(pulls, order[:_RANKED_ARMS], axis=0))
    by_rank = np.argsort(ranks, kind="stable")
    keys, order = keys.take(by_rank), order.take(by_rank, axis=1)
    sources = _Sources(*(part[by_rank] for part in sources))

    pulled = np.take([outcome.arm for outcome in outcomes], sources.outcome)
    if symmetry.sets:
        machine.rename(keys, order)
        pulled = (order == pulled).argmax(axis=0)
    table = _table(cells, outcomes, sources, pulled, order)
    owners = [cells.wins, *{id(outcome.flows): outcome.flows for outcome in outcomes}.values()]
    if symmetry.orders_wins:
        earlier = symmetry.earlier(machine.arms)
        owners.append(_order_wins(table, machine.counts(keys)[1], pulled, earlier))
    return Pieces(keys, ranks[by_rank], table, owners)


def _observed(
    cells: Cells, moves: list[Move], outcomes: list[_Outcome], t: int, forget: bool
) -> tuple[States, _Sources]:
    """The key of the block that each piece leads to, and where the piece comes from."""
    machine, (arms, rewards, _, _) = cells.machine, zip(*outcomes, strict=True)
    pulling = [np.flatnonzero(np.maximum.reduceat(move.flow, cells.starts[:-1])) for move in moves]
    counts = [len(pulling[arm]) for arm in arms]
    memory.require(sum(counts) * machine.arms * _PIECE_BYTES_AN_ARM)
    groups = np.concatenate([pulling[arm] for arm in arms])
    outcome = np.repeat(np.arange(len(outcomes)), counts)

    keys = cells.firsts.take(groups)
    machine.observe(keys, t, np.repeat(arms, counts), np.repeat(rewards, counts))
    machine.set_wins(keys, 0)
    if forget:
        keys.whole[:, 2 * machine.arms :], keys.real = 0, []

    # Neighbours in a block that lead to the same block need only one piece.
    begins = np.empty(len(keys), bool)
    _mark_changes(keys_of(keys, {}).view(np.uint64), groups, outcome, cells.blocks, begins)
    firsts = np.flatnonzero(begins)
    sizes = np.add.reduceat(cells.sizes[groups], firsts)
    return keys.take(firsts), _Sources(outcome[firsts], groups[firsts], sizes)


def _table(
    cells: Cells, outcomes: list[_Outcome], sources: _Sources, pulled: np.ndarray, order: np.ndarray
) -> np.ndarray:
    """Place k of a piece's new block is its arm `order[k]`, and `pulled` is a place."""
    _, rewards, flows, factors = zip(*outcomes, strict=True)
    won, first_cells = np.take(rewards, sources.outcome), cells.starts[sources.group]
    addresses = np.take([flow.ctypes.data for flow in flows], sources.outcome)
    table = np.empty((len(won), WINS + len(order)), np.int64)
    table[:, FLOWS] = addresses + first_cells * cells.mass.itemsize
    table[:, FACTOR] = np.take(factors, sources.outcome).view(np.int64)
    table[:, CELLS], table[:, WINNER] = sources.cells, np.where(won, pulled, -1)
    table[:, ORIGIN] = addresses + 2 * cells.blocks[sources.group] + won
    wins = cells.wins
    for column, arm in enumerate(order, WINS):
        table[:, column] = wins.ctypes.data + (arm * len(cells) + first_cells) * wins.itemsize
    return table


@kernel
def _mark_changes(
    keys: np.ndarray,
    groups: np.ndarray,
    outcome: np.ndarray,
    blocks: np.ndarray,
    begins: np.ndarray,
) -> None:
    for at in range(len(begins)):
        same = at > 0 and outcome[at] == outcome[at - 1] and groups[at] == groups[at - 1] + 1
        same = same and blocks[groups[at]] == blocks[groups[at - 1]]
        for word in range(keys.shape[1]):
            same = same and keys[at, word] == keys[at - 1, word]
        begins[at] = not same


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
