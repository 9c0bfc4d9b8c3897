"""Adding up the flows that meet.

A block's pieces are added, in a fixed order, into a dense box of wins, which takes the place of a
hash table. The cells that got any mass are then read off it.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from banditproof.exact.compiled.cells import COUNT, Blocks
from banditproof.exact.compiled.pieces import CELLS, FACTOR, FLOWS, ORIGIN, WINNER, WINS, Pieces
from banditproof.exact.state_table import StateTable, keys_of
from banditproof.exact.tuned.blocks import Space
from banditproof.model import memory
from banditproof.model.compiled.jit import jitable, kernel
from banditproof.model.compiled.primitives import pointer, read, write
from banditproof.model.machines.machine import States

EXPONENTS = 2048  # of floats
_TALLIES = 4  # of each exponent, taken in turn so that no sum waits for the one before
_LARGEST_BOX = 2**31  # places have 32 bits
_SPARSE = 4  # a box with this many places for each flow is not searched


def portions(parts: list[Pieces], end: int, work_in_each: int) -> list[tuple[int, int]]:
    """The ranks below `end`, cut into ranges of about equal work."""
    tallies = [part.between(0, end).work_by_rank() for part in parts]
    if not sum(len(ranks) for ranks, _ in tallies):
        return []
    ranks, work = map(np.concatenate, zip(*tallies, strict=True))
    order = np.argsort(ranks)
    done = np.cumsum(work[order])
    count = -(-done[-1] // work_in_each)
    lasts = ranks[order[np.searchsorted(done, done[-1] * np.arange(1, count + 1) // count)]]
    return list(pairwise([0, *(np.unique(lasts) + 1).tolist()]))


def _by_block(pieces: Pieces) -> tuple[States, np.ndarray, np.ndarray]:
    """The blocks that they lead to, in order of rank; and the pieces' rows, where block b has those
    from bounds[b] to bounds[b + 1]."""
    keys = keys_of(pieces.keys, {})
    block_of, firsts = StateTable(keys, len(keys) // 2).add(keys)
    by_rank = np.argsort(pieces.ranks[firsts], kind="stable")
    bounds = np.append(0, np.cumsum(np.bincount(block_of)[by_rank]))
    free, table = np.empty_like(firsts), np.empty_like(pieces.table)
    free[by_rank] = bounds[:-1]
    _sort_by_block(pieces.table, block_of, free, table)
    return pieces.keys.take(firsts[by_rank]), bounds, table


def _joined(parts: list[Pieces]) -> Pieces:
    if len(parts) == 1:
        return parts[0]
    real = [np.concatenate(x) for x in zip(*(part.keys.real for part in parts), strict=True)]
    return Pieces(
        States(np.concatenate([part.keys.whole for part in parts]), [*real]),
        np.concatenate([part.ranks for part in parts]),
        np.concatenate([part.table for part in parts]),
        [owner for part in parts for owner in part.owners],
    )


class Met(NamedTuple):
    blocks: Blocks
    by_exponent: np.ndarray  # their mass, as `lightest` takes it
    arrivals: int  # at least the most flows that met in one state


def add_up(parts: list[Pieces], space: Space, ranks: tuple[int, int]) -> Met:
    """Make the blocks in this range of ranks. `parts` must hold every piece that leads to them."""
    near = (part for part in parts if part.ranks[0] < ranks[1] and part.ranks[-1] >= ranks[0])
    keys, bounds, table = _by_block(_joined([part.between(*ranks) for part in near]))
    least, shape = np.empty((2, len(keys), table.shape[1] - WINS), np.int64)
    flows = np.empty(len(keys), np.int64)
    arrivals = _find_boxes(table, bounds, least, shape, flows)
    volumes = shape.prod(axis=1, dtype=float)
    memory.require(16 * volumes.max() if volumes.max() < _LARGEST_BOX else np.inf)
    room = int(np.minimum(volumes, flows).sum()) + 1
    starts, places, mass = np.zeros_like(bounds), np.empty(room, np.int32), np.empty(room)
    box, by_exponent = space.zeros("box", int(volumes.max())), np.zeros((_TALLIES, EXPONENTS))
    offsets = np.empty(table[:, CELLS].max(), np.int32)
    _add_up(table, bounds, least, shape, flows, offsets, box, starts, places, mass, by_exponent)
    for kept in (places, mass):
        kept.resize(starts[-1], refcheck=False)
    return Met(Blocks(keys, least, shape, starts, places, mass), by_exponent.sum(axis=0), arrivals)


@kernel
def _sort_by_block(
    table: np.ndarray, block_of: np.ndarray, free: np.ndarray, sorted_table: np.ndarray
) -> None:
    for piece in range(len(table)):
        row, place = table[piece], sorted_table[free[block_of[piece]]]
        for column in range(len(row)):
            place[column] = row[column]
        free[block_of[piece]] += 1


@kernel
def _find_boxes(
    table: np.ndarray, bounds: np.ndarray, least: np.ndarray, shape: np.ndarray, flows: np.ndarray
) -> int:
    """Also counts each block's flows. Returns the most that may meet in a cell: pieces from one
    block and move come together, and bring it at most one between them."""
    arrivals = 0
    for block in range(len(flows)):
        first, end = bounds[block], bounds[block + 1]
        flows[block] = origins = 0
        for piece in range(first, end):
            flows[block] += table[piece, CELLS]
            origins += piece == first or not _continues(table, piece)
        arrivals = max(arrivals, origins)
        for arm in range(least.shape[1]):
            lowest, highest = 2**15, 0
            for piece in range(first, end):
                wins = pointer(table[piece, WINS + arm], COUNT)
                low = high = wins[0]
                for cell in range(table[piece, CELLS]):
                    low, high = min(low, wins[cell]), max(high, wins[cell])
                gained = table[piece, WINNER] == arm
                lowest, highest = min(lowest, low + gained), max(highest, high + gained)
            least[block, arm], shape[block, arm] = lowest, highest - lowest + 1
    return arrivals


@jitable
def _continues(table: np.ndarray, piece: int) -> bool:
    return table[piece, ORIGIN] == table[piece - 1, ORIGIN]


@kernel
def _add_up(
    table: np.ndarray,
    bounds: np.ndarray,
    least: np.ndarray,
    shape: np.ndarray,
    flows: np.ndarray,
    offsets: np.ndarray,
    box: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    mass: np.ndarray,
    by_exponent: np.ndarray,
) -> None:
    """`box` is zero before and after. To avoid a branch, every place is written to the list, and
    is written over unless it counts."""
    found = 0
    for block in range(len(flows)):
        volume = 1
        for side in shape[block]:
            volume *= side
        sparse = volume > _SPARSE * flows[block]
        for piece in range(bounds[block], bounds[block + 1]):
            _find_places(table[piece], least[block], shape[block], offsets)
            flow = pointer(table[piece, FLOWS], np.float64)
            factor = np.int64(table[piece, FACTOR]).view(np.float64)
            if sparse:
                for cell in range(table[piece, CELLS]):
                    place = read(offsets, cell)
                    before, more = read(box, place), flow[cell] * factor
                    write(places, found, place)
                    found += (before == 0) & (more != 0)
                    write(box, place, before + more)
            else:
                for cell in range(table[piece, CELLS]):
                    place = read(offsets, cell)
                    write(box, place, read(box, place) + flow[cell] * factor)
        if not sparse:
            for place in range(volume):
                write(places, found, place)
                found += read(box, place) != 0
        for cell in range(starts[block], found):
            own = read(box, read(places, cell))
            write(box, read(places, cell), 0.0)
            write(mass, cell, own)
            exponent = np.float64(own).view(np.int64) >> 52 & EXPONENTS - 1
            at = (cell & _TALLIES - 1) * EXPONENTS + exponent
            write(by_exponent, at, read(by_exponent, at) + own)
        starts[block + 1] = found


@jitable
def _find_places(
    piece: np.ndarray, least: np.ndarray, shape: np.ndarray, places: np.ndarray
) -> None:
    """Where in the box each of the piece's flows lands."""
    count = piece[CELLS]
    for cell in range(count):
        write(places, cell, 0)
    for arm in range(len(shape)):
        if shape[arm] > 1:
            wins = pointer(piece[WINS + arm], COUNT)
            side, shift = shape[arm], (piece[WINNER] == arm) - least[arm]
            for cell in range(count):
                write(places, cell, read(places, cell) * side + wins[cell] + shift)
