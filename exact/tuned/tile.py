"""The forward recursion for two arms in floats, on one tile of blocks.

A block passes its flow on arm 0 to the next block along, and its flow on arm 1 to the next block
up. Within a tile both flows are updated in place and stay in cache: each step shifts a flow's
origin so that a cell overwrites the one whose win feeds it.

A decision that may cover n pulls gives each flow n slots. Slot t mod n takes the decisions
made at pull t. Cells outside a flow's box are always zero.
"""

from functools import cache

import numpy as np

from banditproof.exact import prices
from banditproof.exact.tuned.blocks import (
    CELLS,
    CONTESTED,
    DOUBTED,
    DROPPED,
    EMPTY,
    FIRST_ARM,
    REWARD,
    SECOND_ARM,
    arrival,
    contested,
    shrink,
)
from banditproof.exact.tuned.doubts import note_doubts
from banditproof.exact.tuned.tile_records import Bandit, Frame, TileSpace
from banditproof.model.compiled.jit import jitable, kernel, outlined
from banditproof.model.compiled.primitives import write_tuple
from banditproof.model.compiled.vectors import WIDTH, load, padded, prefetch, spread, store, total
from banditproof.model.kinds import Value
from banditproof.model.rules.contracts import StateBlock
from banditproof.model.rules.rule import CHANCE, Part

ALONG, UP = 16, 32  # a tile's blocks in pulls of arm 0 and of arm 1
IN, OUT = np.bool_(False), np.bool_(True)  # not literals, which would each be compiled apart
# Rows of working space.
_WIN, _LOSE, _MEAN, _COLUMN_MASS, _RELEASED, _ROW_MASS, _FIRST_ROW, WORK_ROWS = range(8)


@outlined
def _exchange(
    frames: np.ndarray,
    origin: int,
    frame: Frame,
    box: np.ndarray,
    cells: np.ndarray,
    at: int,
    outward: np.bool_,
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
def _clear(
    frames: np.ndarray, corner: int, frame: Frame, rows: int, columns: int, kept: tuple[int, ...]
) -> None:
    """Zero the cells of a block that lie outside the box `kept`."""
    first_row, end_row, first_column, end_column = kept
    for slot in range(frame.slots):
        place = corner + slot * frame.size
        for row in range(rows):
            if row < first_row or row >= end_row:
                for column in range(0, columns, WIDTH):
                    store(frames, place + column, spread(0.0))
            else:
                for column in range(first_column, 0, -WIDTH):
                    store(frames, place + column - WIDTH, spread(0.0))
                for column in range(end_column, columns, WIDTH):
                    store(frames, place + column, spread(0.0))
            place += frame.stride


@cache
def _row_stepper(stay_won: bool, stay_lost: bool, deciding: bool, several: bool) -> Part:
    """One slot of one row. Flows that do not stay on their arm are released to decide anew."""

    @jitable
    def divide(won: Value, lost: Value) -> tuple[Value, Value]:
        """The flow that stays, and the flow released. Adding -0.0 compiles to nothing."""
        nothing = spread(-0.0)
        stays = (won if stay_won else nothing) + (lost if stay_lost else nothing)
        return stays, (nothing if stay_won else won) + (nothing if stay_lost else lost)

    @jitable
    def step_row(
        frames: np.ndarray,
        places: tuple[int, ...],
        columns: int,
        work: np.ndarray,
        scratch: np.ndarray,
        other: tuple[float, ...],
        sums: tuple[Value, ...],
    ) -> tuple[Value, ...]:
        """Adds to the vectors `sums`: the flow on each arm, and arm 0's reward."""
        (along, up, above), (firsts, seconds, rewards) = places, sums
        pitch = work.shape[1]
        for column in range(0, columns, WIDTH):
            # Rows are too short for the processor to foresee the next.
            prefetch(frames, 3 * above - 2 * up + column)
            first, first_free = divide(
                load(frames, along + column) * load(work, _WIN * pitch + column),
                load(frames, along + column + 1) * load(work, _LOSE * pitch + column),
            )
            second, second_free = divide(
                load(frames, up + column) * other[0], load(frames, above + column) * other[1]
            )
            free = first_free + second_free
            mass = first + second
            if several:
                free = free + load(work, _RELEASED * pitch + column)
                store(work, _RELEASED * pitch + column, spread(0.0) if deciding else free)
            if deciding:
                # A flow is never a difference of flows, so a small one stays accurate.
                chance = load(scratch, CHANCE * pitch + column)
                first, second = first + free * chance, second + free * (1.0 - chance)
                mass = mass + free
            store(frames, along + column, first)
            store(frames, up + column, second)
            store(
                work,
                _COLUMN_MASS * pitch + column,
                load(work, _COLUMN_MASS * pitch + column) + mass,
            )
            firsts, seconds = firsts + first, seconds + second
            rewards = rewards + first * load(work, _MEAN * pitch + column)
        return firsts, seconds, rewards

    return step_row


@cache
def tile_kernel(
    open_block: Part, fill: Part, stays: tuple[tuple[bool, bool], ...], several: bool
) -> Part:
    step_earlier = _row_stepper(*stays[0], False, several)
    step_newest = _row_stepper(*stays[1], True, several)

    @outlined
    def step_block(
        frames: np.ndarray,
        places: tuple[int, ...],
        frame: Frame,
        block: StateBlock,
        rows: int,
        space: TileSpace,
        bandit: Bandit,
        negligible: float,
        seeded: bool,
        sums: np.ndarray,
    ) -> None:
        pulls, other_pulls, least, columns, other_least = block
        (weights, params), work, scratch = bandit, space.work, space.scratch
        stride, size, slots = frame.stride, frame.size, frame.slots
        for column in range(columns):
            chances = arrival(weights[0], min(least + column, pulls), pulls)
            write_tuple(work, column, work.shape[1], (*chances, 0.0))
        open_block(block, rows, scratch, params)
        newest = (pulls + other_pulls) % slots
        firsts = seconds = rewards = zero = spread(0.0)
        for row in range(rows):
            doubtful = fill(block, row, scratch, params)
            if row == 0:
                for column in range(0, columns, WIDTH):
                    store(work[_FIRST_ROW], column, load(scratch[CHANCE], column))
            other = arrival(weights[1], other_least + row, other_pulls)
            along, up, flows = (
                places[0] + row * stride,
                places[1] + row * stride,
                (zero, zero, zero),
            )
            if several:
                for slot in range(slots):
                    if slot != newest:
                        at = (along + slot * size, up + slot * size, up + slot * size + stride)
                        flows = step_earlier(frames, at, columns, work, scratch, other, flows)
            along, up = along + newest * size, up + newest * size
            flows = step_newest(
                frames, (along, up, up + stride), columns, work, scratch, other, flows
            )
            firsts, seconds = firsts + flows[0], seconds + flows[1]
            rewards = rewards + (flows[2] + flows[1] * other[2])
            work[_ROW_MASS, row] = total(flows[0] + flows[1])
            if seeded:  # the first block has one state, which nothing flows into
                chance = frames[along] = sums[FIRST_ARM] = scratch[CHANCE, 0]
                frames[up] = sums[SECOND_ARM] = 1 - chance
                sums[REWARD] = chance * work[_MEAN, 0] + (1 - chance) * other[2]
                work[_ROW_MASS, 0] = work[_COLUMN_MASS, 0] = 1.0
            if doubtful:
                decided = (frames[along:], frames[up:])
                sums[DOUBTED] += note_doubts(
                    space.doubts, block, other_least + row, decided, scratch, negligible
                )
        as_first_row = zero
        for column in range(0, columns, WIDTH):
            masses = load(work[_COLUMN_MASS], column)
            as_first_row = as_first_row + masses * load(work[_FIRST_ROW], column)
        sums[CONTESTED] += (
            1.0 if seeded else contested(total(firsts), total(seconds), total(as_first_row))
        )
        sums[FIRST_ARM] += total(firsts)
        sums[SECOND_ARM] += total(seconds)
        sums[REWARD] += total(rewards)
        sums[CELLS] += (
            (rows + prices.BLOCK_OVERHEAD[1]) * (columns + prices.BLOCK_OVERHEAD[0]) * slots
        )

    @kernel
    def run_tile(
        corner: tuple[int, int],
        boxes: tuple[np.ndarray, ...],
        cells: tuple[np.ndarray, ...],
        frame: Frame,
        space: TileSpace,
        bandit: Bandit,
        is_first: bool,
        droppable: np.ndarray,
    ) -> tuple[int, int]:
        """`boxes` and `cells` hold the flows that enter, on arm 0 and on arm 1. The boxes are
        updated in place. `droppable` has the mass that a block may drop, for each pull left.
        Returns where the flows that leave on each arm end in `space.leaving`."""
        frames, leaving, work, origins = space.frames, space.leaving, space.work, space.origins
        since, log, logged_boxes = space.log
        top, left, stride, size, slots = frame
        read, written, at, logged = 0, 0, 0, 0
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
                seeded = is_first and rise + across == 0
                if seeded:
                    first_row, end_row, least, end = top, top + 1, left, left + 1
                if first_row >= end_row:
                    continue
                least -= (least - left) % WIDTH  # so that arm 1's vectors lie within cache lines
                rows, columns = end_row - first_row, padded(end - least)
                offset = (first_row - top) * stride + least - left
                places = (origins[0] + offset, origins[1 + across] + offset)
                block = StateBlock(corner[0] + across, corner[1] + rise, least, columns, first_row)
                sums, spare = space.totals[rise + across], droppable[rise + across] / 4
                step_block(
                    frames, places, frame, block, rows, space, bandit, spare / 64, seeded, sums
                )
                low, high, from_rows = shrink(work[_ROW_MASS], rows, spare)
                near, far, from_columns = shrink(work[_COLUMN_MASS], end - least, spare)
                sums[DROPPED] += from_rows + from_columns
                for place in places:
                    _clear(frames, place, frame, rows, end - least, (low, high, near, far))
                kept = (first_row + low, first_row + high, least + near, least + far)
                for side in range(4):
                    box[side] = below[side] = (
                        kept[side] if low < high and near < far else EMPTY[side]
                    )
                if rise + across >= since:  # an observer wants this block's flows
                    for side in range(4):
                        logged_boxes[rise, across, side] = box[side]
                    for origin in (origins[0], origins[1 + across]):
                        _exchange(frames, origin, frame, box, log, logged, OUT)
                        logged = _exchange(frames, origin, frame, box, log, logged, IN)
            written = _exchange(frames, origins[0], frame, box, leaving, written, OUT)
        at = written
        for across in range(ALONG):
            at = _exchange(frames, origins[1 + across], frame, boxes[1][across], leaving, at, OUT)
        return written, at

    return run_tile
