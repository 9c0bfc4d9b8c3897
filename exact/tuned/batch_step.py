"""One batch of the forward recursion, for a range of blocks.

With A and B for one pull of each arm, and m and P the mass and arm 0's chance as a batch of b pulls
begins, the block that it ends in is the sum over k of

    A^k B^(b - k) [m C(b, k) P^k (1 - P)^(b - k)]     from the block with k fewer pulls of arm 0.

A and B commute, so neighbouring terms are added as soon as they have had the same pulls. Pairing
them like the carries of a binary counter takes about b log b pulls in place of b^2.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from banditproof.exact import prices
from banditproof.exact.tuned.blocks import (
    CELLS,
    CONTESTED,
    DOUBTED,
    DROPPED,
    FAR,
    FIRST_ARM,
    REWARD,
    SECOND_ARM,
    arrival,
    contested,
    shrink,
    summed,
)
from banditproof.exact.tuned.doubts import note_doubts
from banditproof.model.compiled.functions import fast_exp, fast_log
from banditproof.model.compiled.jit import jitable, kernel, outlined
from banditproof.model.compiled.primitives import where, write_tuple
from banditproof.model.compiled.vectors import WIDTH, load, padded, spread, store, total
from banditproof.model.numbers.maths import IMPOSSIBLE
from banditproof.model.rules.contracts import RuleParams, StateBlock
from banditproof.model.rules.rule import CHANCE, DOUBT, Part

# A block is its box and its pulls; its cell (row, column) lies at ORIGIN + row * PITCH + column.
# A term of the sum also counts the blocks that it stands for.
TOP, BOTTOM, LEFT, RIGHT, PULLS, OTHER_PULLS, ORIGIN, PITCH, MERGED, FIELDS = range(10)
_WIN, _LOSE, _MEAN, _ROW_MASS, _COLUMN_MASS, _CHOSEN, _OTHER, _FIRST_ROW, WORK_ROWS = range(9)
_ADD, _REPLACE = np.bool_(True), np.bool_(False)  # literals would each be compiled apart
_NEGLIGIBLE = -200.0  # a log chance


Weights = tuple[float, float, float, float]  # of one arm, as `arrival` takes them


class Cells(NamedTuple):
    blocks: np.ndarray
    planes: np.ndarray


class Split(NamedTuple):
    """How a batch is shared between the arms."""

    log_ways: np.ndarray  # ln C(b, k), for the b pulls that are drawn
    least: int  # before those, each arm is brought up to this many pulls


class Deciding(NamedTuple):
    weights: tuple[Weights, Weights]
    params: RuleParams
    negligible: float  # a doubtful state this light is not listed
    uses: int  # pulls that are drawn from each state's chances


class DecisionSpace(NamedTuple):
    work: np.ndarray
    scratch: np.ndarray
    doubts: np.ndarray


@kernel
def frame_targets(old: np.ndarray, size: int, least: int, new: np.ndarray) -> None:
    """Give each new block the box that holds all that can reach it."""
    for target in range(len(new)):
        write_tuple(new, target * FIELDS, 1, (FAR, -FAR, FAR, -FAR))
    for source in old:
        owed, other_owed = max(least - source[PULLS], 0), max(least - source[OTHER_PULLS], 0)
        for k in range(size + 1):
            box = new[source[PULLS] + owed + k - max(old[0, PULLS], least)]
            box[TOP], box[LEFT] = min(box[TOP], source[TOP]), min(box[LEFT], source[LEFT])
            box[BOTTOM] = max(box[BOTTOM], source[BOTTOM] + other_owed + size - k)
            box[RIGHT] = max(box[RIGHT], source[RIGHT] + owed + k)


@outlined
def _pull_up_to(
    frames: np.ndarray,
    term: np.ndarray,
    pulls: int,
    other_pulls: int,
    weights: tuple[Weights, Weights],
    work: np.ndarray,
) -> int:
    """In place, from the far end. Returns the cells stepped."""
    cells, pitch, span = 0, term[PITCH], work.shape[1]
    for made in range(term[PULLS] + 1, pulls + 1):
        term[RIGHT] += 1
        columns = padded(term[RIGHT] - term[LEFT])
        for column in range(columns):
            write_tuple(
                work, column, span, arrival(weights[0], min(term[LEFT] + column, made), made)
            )
        for row in range(term[TOP], term[BOTTOM]):
            place = term[ORIGIN] + row * pitch + term[LEFT]
            for column in range(columns - WIDTH, -1, -WIDTH):
                won = load(frames, place + column - 1) * load(work, _WIN * span + column)
                lost = load(frames, place + column) * load(work, _LOSE * span + column)
                store(frames, place + column, won + lost)
        cells += (columns + WIDTH) * (term[BOTTOM] - term[TOP] + 10)
    for made in range(term[OTHER_PULLS] + 1, other_pulls + 1):
        term[BOTTOM] += 1
        for row in range(term[BOTTOM] - 1, term[TOP] - 1, -1):
            win, lose, _ = arrival(weights[1], row, made)
            place = term[ORIGIN] + row * pitch
            for at in range(place + term[LEFT], place + term[RIGHT], WIDTH):
                store(frames, at, load(frames, at - pitch) * win + load(frames, at) * lose)
        cells += (term[RIGHT] - term[LEFT] + 2 * WIDTH) * (term[BOTTOM] - term[TOP])
    term[PULLS], term[OTHER_PULLS] = pulls, other_pulls
    return cells


@outlined
def _move(
    frames: np.ndarray, term: np.ndarray, cells: np.ndarray, block: np.ndarray, adding: np.bool_
) -> None:
    """Put the term in `block`, and leave its frame zero."""
    for row in range(term[TOP], term[BOTTOM]):
        source, target = term[ORIGIN] + row * term[PITCH], block[ORIGIN] + row * block[PITCH]
        for column in range(term[LEFT], term[RIGHT], WIDTH):
            there = load(cells, target + column) if adding else spread(0.0)
            store(cells, target + column, there + load(frames, source + column))
            store(frames, source + column, spread(0.0))


@jitable
def _weigh(
    frames: np.ndarray,
    term: np.ndarray,
    cells: np.ndarray,
    source: np.ndarray,
    split: tuple[float, float, float],
) -> bool:
    """Start a term from a block. False if it has no mass."""
    (pulls, other_pulls, log_ways), columns, mass = split, source[RIGHT] - source[LEFT], 0.0
    for row in range(source[TOP], source[BOTTOM]):
        at = source[ORIGIN] + row * source[PITCH] + source[LEFT]
        masses, firsts, seconds = cells[0, at:], cells[1, at:], cells[2, at:]
        out = frames[term[ORIGIN] + row * term[PITCH] + source[LEFT] :][: padded(columns)]
        for column in range(len(out)):
            level = log_ways + (pulls * firsts[column] + other_pulls * seconds[column])
            share = masses[column] * fast_exp(max(level, _NEGLIGIBLE))
            out[column] = where((level > _NEGLIGIBLE) & (column < columns), share, 0.0)
        mass += summed(out)
    for field in range(OTHER_PULLS + 1):
        term[field] = source[field]
    term[MERGED] = 1
    return mass > 0


@outlined
def trim(masses: np.ndarray, block: np.ndarray, droppable: float, work: np.ndarray) -> float:
    """Shrink the box of a block whose rows are padded with zeros. Returns the mass dropped."""
    rows, columns, span = block[BOTTOM] - block[TOP], block[RIGHT] - block[LEFT], work.shape[1]
    for column in range(0, columns, WIDTH):
        store(work, _COLUMN_MASS * span + column, spread(0.0))
    for row in range(rows):
        at = block[ORIGIN] + (block[TOP] + row) * block[PITCH] + block[LEFT]
        work[_ROW_MASS, row] = summed(masses[at : at + padded(columns)])
        for column in range(0, columns, WIDTH):
            place = _COLUMN_MASS * span + column
            store(work, place, load(work, place) + load(masses, at + column))
    low, high, from_rows = shrink(work[_ROW_MASS], rows, droppable / 4)
    near, far, from_columns = shrink(work[_COLUMN_MASS], columns, droppable / 4)
    block[TOP], block[BOTTOM] = block[TOP] + low, block[TOP] + (high if near < far else low)
    block[LEFT], block[RIGHT] = block[LEFT] + near, block[LEFT] + far
    return from_rows + from_columns


@kernel
def gather(
    old: Cells,
    new: Cells,
    batch: Split,
    model: tuple[tuple[Weights, Weights], float],
    space: tuple[np.ndarray, ...],
    sums: np.ndarray,
) -> None:
    """The planes hold m, ln P and ln(1 - P)."""
    log_ways, least = batch
    (sources, cells), (targets, fresh), (weights, droppable) = old, new, model
    (frames, terms, work), size = space, len(log_ways) - 1
    for at in range(len(targets)):
        target, depth, stepped = targets[at], 0, 0
        pitch = padded(target[RIGHT] - target[LEFT] + WIDTH) + WIDTH
        area = (target[BOTTOM] - target[TOP] + 2) * pitch
        for source in range(len(sources) + 1):
            last = source == len(sources)
            k = -1 if last else target[PULLS] - max(sources[source, PULLS], least)
            if 0 <= k <= size:
                term = terms[depth]
                term[ORIGIN] = depth * area + (1 - target[TOP]) * pitch + WIDTH - target[LEFT]
                term[PITCH] = pitch
                split = (float(k), float(size - k), log_ways[k])
                depth += _weigh(frames, term, cells, sources[source], split)
                stepped += (
                    prices.BATCH_TERM_CELLS
                    * (term[BOTTOM] - term[TOP])
                    * (term[RIGHT] - term[LEFT] + 16)
                )
            while depth > 1 and (last or terms[depth - 1, MERGED] == terms[depth - 2, MERGED]):
                lower, upper, depth = terms[depth - 2], terms[depth - 1], depth - 1
                for term in (lower, upper):
                    met = (upper[PULLS], lower[OTHER_PULLS])
                    stepped += _pull_up_to(frames, term, met[0], met[1], weights, work)
                _move(frames, upper, frames, lower, _ADD)
                lower[TOP], lower[LEFT] = min(lower[TOP], upper[TOP]), min(lower[LEFT], upper[LEFT])
                lower[BOTTOM] = max(lower[BOTTOM], upper[BOTTOM])
                lower[RIGHT] = max(lower[RIGHT], upper[RIGHT])
                lower[MERGED] += upper[MERGED]
        target[BOTTOM] = target[TOP]
        if depth:
            term = terms[0]
            stepped += _pull_up_to(frames, term, target[PULLS], target[OTHER_PULLS], weights, work)
            _move(frames, term, fresh[0], target, _REPLACE)
            for side in range(4):
                target[side] = term[side]
            sums[at, DROPPED] = trim(fresh[0], target, droppable, work)
        sums[at, CELLS] = stepped


@cache
def decision_kernel(open_block: Part, fill: Part, logs: bool) -> Part:
    @kernel
    def decide(stage: Cells, model: Deciding, space: DecisionSpace, sums: np.ndarray) -> None:
        """Fill in each cell's chances, and add up what each pull of the batch does on average."""
        (blocks, cells), (weights, params, negligible, uses) = stage, model
        work, scratch, doubts = space
        for at in range(len(blocks)):
            own, totals = blocks[at], sums[at]
            rows, width = own[BOTTOM] - own[TOP], own[RIGHT] - own[LEFT]
            if rows <= 0:
                continue
            block = StateBlock(own[PULLS], own[OTHER_PULLS], own[LEFT], padded(width), own[TOP])
            for column in range(block.columns):
                work[_MEAN, column] = arrival(weights[0], own[LEFT] + column, block.pulls)[2]
            open_block(block, rows, scratch, params)
            chosen, other, reward = work[_CHOSEN], work[_OTHER], work[_WIN]
            firsts_sum = seconds_sum = rewards = doubted = 0.0
            as_first_row = spread(0.0)
            for row in range(rows):
                doubtful = fill(block, row, scratch, params)
                place = own[ORIGIN] + (own[TOP] + row) * own[PITCH] + own[LEFT]
                masses, firsts, seconds = cells[0, place:], cells[1, place:], cells[2, place:]
                for column in range(block.columns):
                    first = scratch[CHANCE, column]
                    if logs:
                        firsts[column] = where(first > 1e-300, fast_log(first), IMPOSSIBLE)
                        seconds[column] = where(first < 1, fast_log(1 - first), IMPOSSIBLE)
                    else:
                        firsts[column], seconds[column] = first, 1 - first
                for column in range(block.columns):
                    chosen[column] = where(
                        column < width, masses[column] * scratch[CHANCE, column], 0.0
                    )
                for column in range(block.columns):
                    other[column] = where(
                        column < width, masses[column] * (1 - scratch[CHANCE, column]), 0.0
                    )
                for column in range(0, block.columns, WIDTH):
                    if row == 0:
                        store(work[_FIRST_ROW], column, load(scratch[CHANCE], column))
                    mass = load(chosen, column) + load(other, column)
                    as_first_row = as_first_row + mass * load(work[_FIRST_ROW], column)
                for column in range(block.columns):
                    reward[column] = chosen[column] * work[_MEAN, column]
                on_second = summed(other[: block.columns])
                firsts_sum, seconds_sum = (
                    firsts_sum + summed(chosen[: block.columns]),
                    seconds_sum + on_second,
                )
                other_mean = arrival(weights[1], own[TOP] + row, block.other_pulls)[2]
                rewards += summed(reward[: block.columns]) + on_second * other_mean
                if doubtful:
                    for column in range(block.columns):  # a share may go wrong at each use
                        scratch[DOUBT, column] = min(max(uses * scratch[DOUBT, column], -1.0), 1.0)
                    flows = (chosen, other)
                    doubted += note_doubts(
                        doubts, block, own[TOP] + row, flows, scratch, negligible
                    )
            totals[FIRST_ARM], totals[SECOND_ARM] = firsts_sum, seconds_sum
            totals[REWARD], totals[DOUBTED] = rewards, doubted
            totals[CONTESTED] = contested(firsts_sum, seconds_sum, total(as_first_row))

    return decide
