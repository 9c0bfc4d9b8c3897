"""The tuned path for a two-armed rule that sees only (s0 - s1, f0 - f1), on fixed means.

States with the same pulls of each arm and the same lead in wins merge, which removes one
dimension. A layer has a row for each number of pulls of arm 1, and each row spans its own
range of leads.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from banditproof.exact import prices
from banditproof.exact.budget import droppable_mass
from banditproof.exact.tuned import blocks
from banditproof.model import memory
from banditproof.model.compiled.jit import jitable, kernel
from banditproof.model.numbers.systems import Floats
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.rule import Pair, Part
from banditproof.model.world import World

_LEAST, _END, _PLACE = range(3)  # a row's range of leads, and where its flows are packed


class _Stage(NamedTuple):
    rows: np.ndarray
    flows: np.ndarray  # to each arm, packed


class _Setting(NamedTuple):
    means: tuple[tuple[float, ...], ...]  # each arm's chances of a win and of a loss
    stays: tuple[bool, bool]  # after each
    params: RuleParams
    droppable: float


@jitable
def _add(target: np.ndarray, source: np.ndarray, factor: float) -> None:
    for at in range(len(source)):
        target[at] += factor * source[at]


@cache
def _layer_kernel(chance: Part) -> Part:
    @jitable
    def decide(
        mass: tuple[np.ndarray, ...], least: int, excess: int, t: int, params: RuleParams
    ) -> None:
        """Share out the free mass in row 2, where arm 0 has `excess` more pulls."""
        first, second, free = mass[0], mass[1], mass[2]
        for at in range(len(free)):
            lead = float(least + at)
            share = chance((0.0,), (lead, excess - lead, 0.0, 0.0), float(t), params)
            first[at] += free[at] * share
            second[at] += free[at] * (1 - share)

    @kernel
    def step(
        t: int,
        base: int,
        old: _Stage,
        new: _Stage,
        work: np.ndarray,
        setting: _Setting,
        sums: np.ndarray,
    ) -> int:
        """Row r has `base + r` pulls of arm 1. Returns the number of cells packed."""
        (rows, flows), (new_rows, new_flows) = old, new
        means, stays, params, droppable = setting
        packed = 0
        for row in range(len(rows) + 1):
            least, end = (0, 1) if t == 0 else (blocks.FAR, -blocks.FAR)
            for arm in range(2):
                if 0 <= row - arm < len(rows) and rows[row - arm, _LEAST] < rows[row - arm, _END]:
                    least = min(least, rows[row - arm, _LEAST] - arm)
                    end = max(end, rows[row - arm, _END] + 1 - arm)
            width = max(end - least, 0)
            mass = (work[0, :width], work[1, :width], work[2, :width])
            for part in mass:
                part[:] = 0.0
            if t == 0:
                mass[2][0] = 1.0
            for arm in range(2):
                if 0 <= row - arm < len(rows):
                    start, stop, place = rows[row - arm]
                    source, at = flows[arm, place : place + stop - start], start - least
                    _add(mass[arm if stays[0] else 2][at + 1 - 2 * arm :], source, means[arm][0])
                    _add(mass[arm if stays[1] else 2][at:], source, means[arm][1])
            decide(mass, least, t - 2 * (base + row), t, params)
            sums[blocks.FIRST_ARM] += blocks.summed(mass[0])
            sums[blocks.SECOND_ARM] += blocks.summed(mass[1])
            sums[blocks.CELLS] += prices.DIFFERENCE_CELLS * (width + 40)
            for at in range(width):
                mass[2][at] = mass[0][at] + mass[1][at]
            low, high, dropped = blocks.shrink(mass[2], width, droppable / (2 * len(rows) + 2))
            sums[blocks.DROPPED] += dropped
            new_rows[row, _LEAST], new_rows[row, _END], new_rows[row, _PLACE] = (
                least + low,
                least + high,
                packed,
            )
            for arm in range(2):
                kept, target = mass[arm][low:high], new_flows[arm, packed:]
                for at in range(high - low):
                    target[at] = kept[at]
            packed += high - low
        return packed

    return step


def run(
    pair: Pair,
    stays: tuple[bool, bool],
    world: World,
    horizon: int,
    numbers: Floats,
    reached: Callable[[int], None],
) -> tuple[np.ndarray, int]:
    """A row of `blocks.TOTALS` for each pull, and the most bytes held."""
    step, totals = _layer_kernel(pair.chance), np.zeros((horizon, blocks.TOTALS))
    means, droppable = (world.weights(0), world.weights(1)), droppable_mass(world, horizon, numbers)
    rows, base = np.empty((0, 3), np.int64), 0
    flows, spare, work = np.empty((2, 0)), np.empty((2, 0)), np.empty((3, horizon + 8))
    for t in range(horizon):
        live = rows[:, _LEAST] < rows[:, _END]
        starts = np.where(live, rows[:, _LEAST], blocks.FAR)
        ends = np.where(live, rows[:, _END], -blocks.FAR)
        spans = np.maximum(np.append(ends, -blocks.FAR), np.append(-blocks.FAR, ends)) - np.minimum(
            np.append(starts, blocks.FAR), np.append(blocks.FAR, starts)
        )
        room = int(np.maximum(spans + 2, 1).sum())
        if spare.shape[1] < room:
            memory.require(64 * room)
            spare = np.empty((2, 2 * room))
        new_rows = np.empty((len(rows) + 1, 3), np.int64)
        step(
            t,
            base,
            _Stage(rows, flows),
            _Stage(new_rows, spare),
            work,
            _Setting(means, stays, pair.params, droppable[t]),
            totals[t],
        )
        flows, spare = spare, flows
        kept = np.flatnonzero(new_rows[:, _LEAST] < new_rows[:, _END])
        if len(kept):
            rows, base = new_rows[kept[0] : kept[-1] + 1], base + int(kept[0])
        else:
            rows = new_rows[:0]
        reached(t)
    totals[:, blocks.CONTESTED] = totals[:, [blocks.FIRST_ARM, blocks.SECOND_ARM]].min(axis=1)
    return totals, 2 * flows.nbytes
