"""The forward recursion for two arms in floats, on one tile of blocks.

The states with given pulls of each arm form a block: rows count the wins of arm 1 and columns
those of arm 0. A block passes its flow on arm 0 to the next block along, and its flow on arm 1
to the next block up. Within a tile both flows are updated in place and stay in cache: each step
shifts a flow's origin so that a cell overwrites the one whose win feeds it.

A decision that may cover n pulls gives each flow n slots. Slot t mod n takes the decisions
made at pull t. Cells outside a flow's box are always zero.
"""

from functools import cache
from typing import Any

import numpy as np

from banditmodel.compiled.jit import jitable, kernel, outlined
from banditmodel.compiled.primitives import borrow
from banditmodel.compiled.vectors import WIDTH, load, padded, spread, store, total
from banditmodel.rules.rule import CHANCE, DOUBT, Part

ALONG, UP = 8, 32  # a tile's blocks in pulls of arm 0 and of arm 1
IN, OUT = np.bool_(False), np.bool_(True)  # not literals, which would each be compiled apart
FAR = 1 << 40
EMPTY = (FAR, -FAR, FAR, -FAR)  # a box is (first row, end row, first column, end column)
# Columns of the totals for each pull.
FIRST_ARM, SECOND_ARM, REWARD, DROPPED, DOUBTED, CELLS, TOTALS = range(7)
# Rows of working space.
_WIN, _LOSE, _MEAN, _RELEASED, _COLUMN_MASS, _ROW_MASS, WORK_ROWS = range(7)


@outlined
def _exchange(
    frames: Any, origin: int, frame: Any, box: Any, cells: Any, at: int, outward: bool
) -> int:
    """Copy a flow's box in from packed `cells`, or move it out to them."""
    top, left, stride, size, slots = frame
    for slot in range(slots):
        for row in range(box[0], box[1]):
            place = origin + slot * size + (row - top) * stride + box[2] - left
            for column in range(0, box[3] - box[2], WIDTH):
                if outward:
                    store(cells, at, load(frames, place + column))
                    store(frames, place + column, spread(0.0))
                else:
                    store(frames, place + column, load(cells, at))
                at += WIDTH
    return at


@outlined
def _shrink(masses: Any, length: int, droppable: float) -> tuple[int, int, float]:
    """The range left when each end gives up at most `droppable`, and the mass given up."""
    start, end, head, tail = 0, length, 0.0, 0.0
    while start < end and head + masses[start] <= droppable:
        head += masses[start]
        start += 1
    while start < end and tail + masses[end - 1] <= droppable:
        tail += masses[end - 1]
        end -= 1
    return start, end, head + tail


@outlined
def _clear(frames: Any, corner: int, frame: Any, rows: int, columns: int, kept: Any) -> None:
    """Zero the cells of a block that lie outside the box `kept`."""
    for slot in range(frame[4]):
        place = corner + slot * frame[3]
        for row in range(rows):
            if row < kept[0] or row >= kept[1]:
                for column in range(0, columns, WIDTH):
                    store(frames, place + column, spread(0.0))
            else:
                for column in range(kept[2], 0, -WIDTH):
                    store(frames, place + column - WIDTH, spread(0.0))
                for column in range(kept[3], columns, WIDTH):
                    store(frames, place + column, spread(0.0))
            place += frame[2]


@jitable
def _chances(weights: Any, wins: int, pulls: int) -> tuple[float, float]:
    """The chances of a win and a loss: (weight + slope * count) / (weights + slope * pulls)."""
    win, lose, size, slope = weights
    share = 1 / (size + slope * pulls)
    return (win + slope * wins) * share, (lose + slope * (pulls - wins)) * share


@jitable
def _step_row(
    frames: Any,
    places: Any,
    frame: Any,
    columns: int,
    work: Any,
    scratch: Any,
    second_arm: Any,
    stays: Any,
    deciding: bool,
) -> Any:
    """One slot of one row. Returns its flows on each arm and its reward, as vectors."""
    (along, up), stride, pitch = places, frame[2], work.shape[1]
    second_win, second_lose, second_mean = second_arm
    stay_won, stay_lost = stays
    firsts, seconds, rewards = spread(0.0), spread(0.0), spread(0.0)
    for column in range(0, columns, WIDTH):
        first_won = load(frames, along + column) * load(work, _WIN * pitch + column)
        first_lost = load(frames, along + column + 1) * load(work, _LOSE * pitch + column)
        second_won = load(frames, up + column) * second_win
        second_lost = load(frames, up + column + stride) * second_lose
        first = first_won * stay_won + first_lost * stay_lost
        second = second_won * stay_won + second_lost * stay_lost
        free = load(work, _RELEASED * pitch + column) + (
            (first_won + second_won) * (1 - stay_won) + (first_lost + second_lost) * (1 - stay_lost)
        )
        if deciding:
            chance = load(scratch, CHANCE * pitch + column)
            first, second = first + free * chance, second + free * (1.0 - chance)
        else:
            store(work, _RELEASED * pitch + column, free)
        store(frames, along + column, first)
        store(frames, up + column, second)
        mass = _COLUMN_MASS * pitch + column
        store(work, mass, load(work, mass) + (first + second))
        firsts, seconds = firsts + first, seconds + second
        rewards = rewards + first * load(work, _MEAN * pitch + column)
    return firsts, seconds, rewards + seconds * second_mean


@cache
def tile_kernel(open_block: Part, fill: Part) -> Part:
    @jitable
    def step_block(
        frames: Any, places: Any, frame: Any, block: Any, rows: int, space: Any, model: Any, sums: Any, doubts: Any
    ) -> None:
        pulls, other_pulls, least, columns, other_least = block
        work, scratch = space
        weights, stays, params, negligible, seeded = model
        stride, size, slots = frame[2:]
        for column in range(columns):
            wins = min(least + column, pulls)
            work[_WIN, column] = _chances(weights[0], wins - 1, max(pulls - 1, 0))[0]
            work[_LOSE, column] = _chances(weights[0], wins, max(pulls - 1, 0))[1]
            work[_MEAN, column] = _chances(weights[0], wins, pulls)[0]
            work[_COLUMN_MASS, column] = 0.0
        open_block(block, rows, scratch, params)
        newest = (pulls + other_pulls) % slots
        firsts, seconds, rewards = spread(0.0), spread(0.0), spread(0.0)
        work[_RELEASED, 0] = seeded
        for row in range(rows):
            doubtful = fill(block, row, scratch, params)
            wins, before = other_least + row, max(other_pulls - 1, 0)
            second_arm = (
                _chances(weights[1], wins - 1, before)[0],
                _chances(weights[1], wins, before)[1],
                _chances(weights[1], wins, other_pulls)[0],
            )
            along, up, mass = places[0] + row * stride, places[1] + row * stride, spread(0.0)
            for slot in range(slots):
                if slot != newest:
                    at = (along + slot * size, up + slot * size)
                    flows = _step_row(frames, at, frame, columns, work, scratch, second_arm, stays[0], False)
                    firsts, seconds, rewards = firsts + flows[0], seconds + flows[1], rewards + flows[2]
                    mass = mass + flows[0] + flows[1]
            along, up = along + newest * size, up + newest * size
            flows = _step_row(frames, (along, up), frame, columns, work, scratch, second_arm, stays[1], True)
            firsts, seconds, rewards = firsts + flows[0], seconds + flows[1], rewards + flows[2]
            work[_ROW_MASS, row] = total(mass + flows[0] + flows[1])
            if slots > 1 or seeded:
                for column in range(0, columns, WIDTH):
                    store(work, _RELEASED * work.shape[1] + column, spread(0.0))
            for column in range(columns if doubtful else 0):
                if scratch[DOUBT, column]:
                    at_stake = frames[along + column] + frames[up + column]
                    if at_stake > negligible:
                        state = (least + column, wins, pulls, other_pulls)
                        doubts.append((state, scratch[CHANCE, column], at_stake))
                    else:
                        sums[DOUBTED] += at_stake
        sums[FIRST_ARM] += total(firsts)
        sums[SECOND_ARM] += total(seconds)
        sums[REWARD] += total(rewards)
        sums[CELLS] += rows * columns * slots

    @kernel
    def run_tile(
        corner: Any, boxes: Any, cells: Any, frame: Any, space: Any, model: Any, droppable: Any
    ) -> Any:
        """`boxes` and `cells` hold the flows that enter, on arm 0 and on arm 1. The boxes are
        updated in place. `droppable` has the mass that a block may drop, for each pull left."""
        frames, work, scratch, leaving = borrow(space[0]), borrow(space[1]), borrow(space[2]), space[3]
        weights, stays, params, seed = model
        top, left, stride, size, slots = frame
        totals = np.zeros((ALONG + UP, TOTALS))
        doubts = [((0, 0, 0, 0), 0.0, 0.0)]  # tells numba the type
        doubts.pop()
        # Each flow's origin: where the cell (top, left) lies now.
        origins = np.empty(1 + ALONG, np.int64)
        read, written, at = 0, 0, 0
        for across in range(ALONG):
            origins[1 + across] = (1 + across) * slots * size + (UP + 1) * stride + WIDTH
            at = _exchange(frames, origins[1 + across], frame, boxes[1][across], cells[1], at, IN)
        for rise in range(UP):
            origins[0] = stride + ALONG + WIDTH
            box = boxes[0][rise]
            read = _exchange(frames, origins[0], frame, box, cells[0], read, IN)
            for across in range(min(ALONG, len(droppable) - rise)):
                below = boxes[1][across]
                origins[0] -= 1
                origins[1 + across] -= stride
                first_row, end_row = min(box[0], below[0]), max(box[1], below[1] + 1)
                least, end = min(box[2], below[2]), max(box[3] + 1, below[3])
                seeded = seed and rise + across == 0
                if seeded:
                    first_row, end_row, least, end = top, top + 1, left, left + 1
                if first_row >= end_row:
                    continue
                rows, columns = end_row - first_row, padded(end - least)
                offset = (first_row - top) * stride + least - left
                places = (origins[0] + offset, origins[1 + across] + offset)
                block = (corner[0] + across, corner[1] + rise, least, columns, first_row)
                sums, spare = totals[rise + across], droppable[rise + across] / 4
                step_block(
                    frames, places, frame, block, rows, (work, scratch),
                    (weights, stays, params, spare / 64, 1.0 if seeded else 0.0), sums, doubts,
                )
                low, high, from_rows = _shrink(work[_ROW_MASS], rows, spare)
                near, far, from_columns = _shrink(work[_COLUMN_MASS], end - least, spare)
                sums[DROPPED] += from_rows + from_columns
                for place in places:
                    _clear(frames, place, frame, rows, end - least, (low, high, near, far))
                kept = (first_row + low, first_row + high, least + near, least + far)
                for side in range(4):
                    box[side] = below[side] = kept[side] if low < high and near < far else EMPTY[side]
            written = _exchange(frames, origins[0], frame, box, leaving, written, OUT)
        at = written
        for across in range(ALONG):
            at = _exchange(frames, origins[1 + across], frame, boxes[1][across], leaving, at, OUT)
        return written, at, totals, doubts

    return run_tile
