"""One pull of the forward recursion for a rule that learns late, for a range of blocks.

A reward is drawn only when the rule is shown it. So a state is the counts that the rule has seen,
and the queue of arms that it has not: a whole number whose bits are the arms, the oldest highest.
The pull takes m(x, queue) c_k(x) to the queue with k added. Then the oldest arm leaves the queue,
and its win or loss moves x. Each cell of a block holds a run of masses, one for each queue.
"""

from typing import NamedTuple

import numpy as np

from banditproof.exact import prices
from banditproof.exact.tuned.batch_step import (
    BOTTOM,
    LEFT,
    ORIGIN,
    OTHER_PULLS,
    PITCH,
    PULLS,
    RIGHT,
    TOP,
    Weights,
    trim,
)
from banditproof.exact.tuned.blocks import CELLS, DROPPED, arrival, summed
from banditproof.model.compiled.jit import jitable, kernel
from banditproof.model.compiled.primitives import read, where, write


class Queues(NamedTuple):
    blocks: np.ndarray
    cells: np.ndarray  # planes of the total mass and the two chances, placed as the blocks say
    masses: np.ndarray
    places: np.ndarray  # for each block, the origin and pitch of its runs in `masses`
    length: int  # of a run, which is the count of queues


class Pull(NamedTuple):
    shows: bool  # the oldest arm leaves the queue
    adds: bool  # an arm joins it
    alternates: bool  # that arm is the other than last time, whatever the rule's chances


@jitable
def _add_flows(
    old: Queues, source: int, new: Queues, target: int, shares: tuple[float, float], pull: Pull
) -> None:
    """From a run of masses, or the half of one that has the same oldest arm, to another run."""
    first, second = shares
    masses, out = old.masses, new.masses
    if not pull.adds:
        for queue in range(new.length):
            write(
                out,
                target + queue,
                read(out, target + queue) + read(masses, source + queue) * first,
            )
    elif pull.alternates:
        for queue in range(new.length >> 1):
            at = target + 2 * queue + 1 - ((source + queue) & 1)
            write(out, at, read(out, at) + read(masses, source + queue) * first)
    else:
        for queue in range(new.length >> 1):
            mass, at = read(masses, source + queue), target + 2 * queue
            on_first, on_second = read(out, at) + mass * first, read(out, at + 1) + mass * second
            write(out, at, on_first)
            write(out, at + 1, on_second)


@kernel
def gather(
    old: Queues,
    new: Queues,
    pull: Pull,
    weights: tuple[Weights, Weights],
    droppable: float,
    work: np.ndarray,
    sums: np.ndarray,
) -> None:
    """A cell of total mass 0 is skipped, and its run is not written."""
    for at in range(len(new.blocks)):
        block, stepped = new.blocks[at], 0
        fresh = new.cells[0, block[ORIGIN] + block[TOP] * block[PITCH] + block[LEFT] :]
        for place in range((block[BOTTOM] - block[TOP]) * block[PITCH]):
            fresh[place] = 0.0
        sources = (_find(old, block[PULLS] - pull.shows), _find(old, block[PULLS]))
        for row in range(block[TOP], block[BOTTOM]):
            down = arrival(weights[1], row, block[OTHER_PULLS])
            for column in range(block[LEFT], block[RIGHT]):
                across = arrival(weights[0], column, block[PULLS])
                target = (new.places[at, 0] + row * new.places[at, 1] + column) * new.length
                reached = False
                for way in range(4 if pull.shows else 1):
                    arm, won = way >> 1, way & 1
                    outcome = where(arm == 0, across, down)
                    share = where(pull.shows, where(won == 1, outcome[0], outcome[1]), 1.0)
                    before = (row - won * arm, column - won * (1 - arm))
                    cell, run = _cell(old, sources[arm], before)
                    if cell < 0 or share == 0:
                        continue
                    for queue in range(0 if reached else new.length):
                        write(new.masses, target + queue, 0.0)
                    reached, shares = True, (share, share)
                    if pull.adds and not pull.alternates:
                        shares = (share * old.cells[1, cell], share * old.cells[2, cell])
                    _add_flows(old, run + arm * (old.length >> 1), new, target, shares, pull)
                if reached:
                    mass = summed(new.masses[target : target + new.length])
                    new.cells[0, block[ORIGIN] + row * block[PITCH] + column] = mass
                stepped += prices.DELAY_CELL_QUEUES + (new.length if reached else 0)
        sums[at, DROPPED], sums[at, CELLS] = trim(new.cells[0], block, droppable, work), stepped


@jitable
def _find(old: Queues, pulls: int) -> int:
    """The block with these pulls of arm 0, or -1."""
    for at in range(len(old.blocks)):
        if old.blocks[at, PULLS] == pulls:
            return at
    return -1


@jitable
def _cell(old: Queues, at: int, wins: tuple[int, int]) -> tuple[int, int]:
    """Where a cell of a block lies in the planes, and where its run does; -1 if it has no mass."""
    block, (row, column) = old.blocks[at], wins
    if at < 0 or not (block[TOP] <= row < block[BOTTOM] and block[LEFT] <= column < block[RIGHT]):
        return -1, -1
    cell = block[ORIGIN] + row * block[PITCH] + column
    run = (old.places[at, 0] + row * old.places[at, 1] + column) * old.length
    return (cell, run) if old.cells[0, cell] > 0 else (-1, -1)
