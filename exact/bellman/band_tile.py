"""Bellman's recursion for two arms, on the band of states where the choice is still open.

With p and q the posterior means of arms 0 and 1, U = V - W(r) q obeys

    U = max(p - q + D E[U after a pull of arm 0],  D E[U after a pull of arm 1]),

and outside the band it is replaced by its lower bound W(r) max(p - q, 0).

A block has given pulls of each arm, a row for each count of losses on arm 1, and in each row one
stretch of wins on arm 0. A tile of blocks advances row by row, and each row overwrites the one that
follows its win, so one row of each block is held, in cache.
Only the blocks on its edges are read from and written to memory.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable, kernel
from banditproof.model.compiled.vectors import (
    WIDTH,
    at_most,
    counting,
    larger,
    largest,
    load,
    padded,
    prefetch,
    spread,
    store,
)
from banditproof.model.rules.rule import Part

_FAR = 2.0**30


class TwoPriors(NamedTuple):
    alpha: float
    beta: float
    other_alpha: float
    other_beta: float


class Tile(NamedTuple):
    pulls: int  # of arm 0, in its first block
    other_pulls: int
    across: int  # blocks
    levels: int


class Geometry(NamedTuple):
    """An entry for each level and block of a tile, the edges beyond included."""

    half: np.ndarray  # the band's half-width in p - q
    weight: np.ndarray  # W(r)
    near: np.ndarray  # a difference too small to decide by
    columns: np.ndarray  # stored in each row
    address: np.ndarray  # of the block's cells, or 0 if it is not on an edge
    choices: np.ndarray  # its first row in the table of choices
    widest_half: np.ndarray  # these two have an entry for each level only
    most_columns: np.ndarray


class _Row(NamedTuple):
    """Of one block. In a column, p is (alpha + column) * share."""

    alpha: float
    share: float
    q: float
    weight: float


class _Places(NamedTuple):
    """Where rows start in the ring."""

    own: int  # until it is overwritten, this holds the row after a win on arm 1
    after_first: int  # after a pull of arm 0
    after_other_loss: int


@jitable
def first_column(priors: TwoPriors, pulls: int, q: float, half: float, columns: int) -> int:
    """Where a block's stored stretch begins, in the row with mean q."""
    start = math.ceil((q - half) * (priors.alpha + priors.beta + pulls) - priors.alpha)
    return max(0, min(start, pulls + 1 - columns))


@jitable
def _other_mean(priors: TwoPriors, pulls: int, wins: int) -> float:
    return (priors.other_alpha + wins) / (priors.other_alpha + priors.other_beta + pulls)


@jitable
def _stretch(
    priors: TwoPriors, tile: Tile, geometry: Geometry, level: int, wins: int
) -> tuple[int, int]:
    """Whole vectors that cover this row's stored stretch in every block of one level."""
    half, columns = geometry.widest_half[level], geometry.most_columns[level]
    other_pulls, most_pulls = tile.other_pulls + level, tile.pulls + tile.across - 1
    q = _other_mean(priors, other_pulls, min(max(wins, 0), other_pulls))
    low = min(
        first_column(priors, tile.pulls, q, half, columns),
        first_column(priors, most_pulls, q, half, columns),
    )
    high = (q + half) * (priors.alpha + priors.beta + most_pulls) - priors.alpha + WIDTH + 3
    return low & -WIDTH, padded(max(columns, int(min(high, most_pulls + 1))))


@jitable
def _bound(ring: np.ndarray, place: int, low: int, high: int, row: _Row) -> None:
    alpha, share, q, weight = row
    for column in range(low, high, WIDTH):
        store(
            ring, place + column, larger((counting() + (alpha + column)) * share - q, 0.0) * weight
        )


@cache
def tile_kernel(choosing: bool, discounted: bool) -> Part:
    @jitable
    def step(
        ring: np.ndarray,
        places: _Places,
        low: int,
        high: int,
        row: _Row,
        discount: float,
        near: float,
        pulls: int,
    ) -> tuple[float, float]:
        """Returns the first column where arm 0 may be best, and the last where arm 1 may be."""
        (place, along, lost), (alpha, share, q, _) = places, row
        wins, first, last = counting() + low, spread(-_FAR), spread(-_FAR)
        for column in range(low, high, WIDTH):
            p = wins * share + alpha * share
            after_loss, other_loss = load(ring, along + column), load(ring, lost + column)
            rise = p * (load(ring, along + column + 1) - after_loss)
            other = other_loss + (load(ring, place + column) - other_loss) * q
            if discounted:
                own, other = (after_loss + rise) * discount + (p - q), other * discount
            else:
                own = after_loss + (rise + (p - q))
            store(ring, place + column, larger(own, other))
            if choosing:
                first = larger(first, (at_most(other - near, own) - 1.0) * _FAR - wins)
                last = larger(
                    last, (at_most(own - near, other) * at_most(wins, pulls) - 1.0) * _FAR + wins
                )
            wins = wins + WIDTH
        return (min(-largest(first), high), max(largest(last), low - 1)) if choosing else (0.0, 0.0)

    @kernel
    def run_tile(
        tile: Tile,
        priors: TwoPriors,
        discount: float,
        geometry: Geometry,
        ring: np.ndarray,
        choices: np.ndarray,
    ) -> None:
        least, other_least, across, levels = tile
        slots, slot_size, pitch = len(ring), ring[0].size, ring.shape[2]
        for wins in range(other_least + levels, -1, -1):
            for level in range(levels, max(wins - other_least, 0) - 1, -1):
                losses = other_least + level - wins
                now, lost = losses % slots * slot_size, (losses + 1) % slots * slot_size
                q = _other_mean(priors, other_least + level, wins)
                low, high = _stretch(priors, tile, geometry, min(level, levels - 1), wins)
                # The level below reads this row twice, each time over a stretch of its own.
                near = _stretch(priors, tile, geometry, max(level - 1, 0), wins - 1)[0]
                far = _stretch(priors, tile, geometry, max(level - 1, 0), wins)[1]
                near, far = min(near, low), max(far, high)
                for block in range(across - (level == levels), -1, -1):
                    pulls, offset = least + block, block * pitch
                    place, address = now + offset, geometry.address[level, block]
                    share = 1 / (priors.alpha + priors.beta + pulls)
                    row = _Row(priors.alpha, share, q, geometry.weight[level, block])
                    given = level == levels or block == across or row.weight == 0
                    if given:
                        _bound(ring, place, near, far + WIDTH, row)
                    else:
                        _bound(ring, place, near, low, row)
                        places = _Places(place, place + pitch, lost + offset)
                        tie = geometry.near[level, block]
                        ends = step(ring, places, low, high, row, discount, tie, pulls)
                        _bound(ring, place, high, far + WIDTH, row)
                        if choosing:
                            entry = geometry.choices[level, block] + wins
                            choices[entry, 0], choices[entry, 1] = ends
                    if address:
                        columns = geometry.columns[level, block]
                        stored = losses * columns
                        start = place + first_column(
                            priors, pulls, q, geometry.half[level, block], columns
                        )
                        for column in range(0, columns, WIDTH):
                            prefetch(address, stored + columns + column)
                            if given:
                                store(ring, start + column, load(address, stored + column))
                            else:
                                store(address, stored + column, load(ring, start + column))

    return run_tile


@kernel
def mirror(
    priors: TwoPriors, block: np.ndarray, half: float, weight: float, out: np.ndarray
) -> None:
    """With equal priors, the block with the arms' pulls exchanged: V is the same, so U shifts."""
    pulls, other_pulls = len(out) - 1, len(block) - 1
    for wins in range(pulls + 1):
        p = _other_mean(priors, pulls, wins)
        start = first_column(priors, other_pulls, p, half, out.shape[1])
        for column in range(out.shape[1]):
            other_wins = min(start + column, other_pulls)
            q = _other_mean(priors, other_pulls, other_wins)
            at = wins - first_column(priors, pulls, q, half, block.shape[1])
            known = (
                block[other_pulls - other_wins, at]
                if 0 <= at < block.shape[1]
                else weight * max(p - q, 0.0)
            )
            out[pulls - wins, column] = known + weight * (q - p)
