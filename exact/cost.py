"""What an exact job will take, from counts of states, so that every machine agrees."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from banditmodel import memory
from banditmodel.numbers.systems import Floats, NumberSystem
from banditmodel.policy import Policy
from banditmodel.work import quietly
from banditmodel.world import FixedMeans, World
from exact import long_runs
from exact.chain import Chain
from exact.pulls import Path, follow, observe, path_for
from exact.state_table import state_bytes
from exact.tuned import differences, sweep, tile

# Seconds on two cores: for a cell of a tile, and for each arm in a state or layer of the chain.
_CELL, _STATE, _LAYER = 3.2e-10, 1.2e-7, 1.5e-4
_PILOT_SECONDS = 0.1
_MOST_EXCESS = 1000  # how far `_ceiling` is taken to overshoot, at worst
_MOST_TILE_EXCESS = 100  # the same for the memory of tiles, whose boxes are never very sparse
_GRID = 512


class Cost(NamedTuple):
    seconds: float  # in floats
    size: float  # bytes


def affordable(policy: Policy, world: World, horizon: int, numbers: Floats, seconds: float) -> bool:
    """Whether the job takes at most about `seconds`, in a few gigabytes."""
    limit = Cost(seconds, 3e9)
    return _within(estimate(policy, world, horizon, numbers, limit), limit)


def require_memory(policy: Policy, world: World, horizon: int, numbers: NumberSystem) -> None:
    limit = Cost(math.inf, memory.capacity())
    memory.require(estimate(policy, world, horizon, numbers, limit).size)


def _within(cost: Cost, limit: Cost, factor: float = 1) -> bool:
    return cost.seconds <= factor * limit.seconds and cost.size <= factor * limit.size


def estimate(
    policy: Policy, world: World, horizon: int, numbers: NumberSystem, limit: Cost
) -> Cost:
    """A ceiling on the cost, refined by short pilot runs if it leaves `limit` in doubt."""
    horizon = long_runs.chain_length(policy, world, horizon, numbers)
    ceiling = _ceiling(policy, world, horizon, numbers)
    if _within(ceiling, limit) or not _within(ceiling, limit, _MOST_EXCESS):
        return ceiling
    if (
        path_for(policy, world, numbers) is not Path.CHAIN
        and ceiling.size > _MOST_TILE_EXCESS * limit.size
    ):
        return ceiling
    length = horizon
    while length > 2 and _ceiling(policy, world, length, numbers).seconds > _PILOT_SECONDS:
        length = length * 4 // 5
    length = max(length, 2)
    earlier, later = ((n, _pilot(policy, world, n, numbers)) for n in (length * 2 // 3, length))
    while later[1].seconds < _PILOT_SECONDS and (length := length * 3 // 2) < horizon:
        earlier, later = later, (length, _pilot(policy, world, length, numbers))
    if later[0] < 3 * policy.batch:  # the pilots saw too little of the batches
        return ceiling
    # Follow the power law through the last two pilots.
    power = math.log(horizon / later[0]) / math.log(later[0] / earlier[0])
    grown = (
        b * min(max(b / a, 1), 1e3) ** min(power, 50)
        for a, b in zip(earlier[1], later[1], strict=True)
    )
    seconds, size = map(min, grown, ceiling)
    return Cost(seconds, max(size, _curve_bytes(world, horizon)))


def _curve_bytes(world: World, horizon: int) -> float:
    return 8.0 * (world.arms + 30) * horizon


def _pilot(policy: Policy, world: World, horizon: int, numbers: NumberSystem) -> Cost:
    with quietly():
        if path_for(policy, world, numbers) is not Path.CHAIN:
            pulls = follow(policy, world, horizon, numbers)
            return Cost(pulls.work * _CELL * policy.plan(2, 0).effort, max(pulls.peak, 1))
        if isinstance(world, FixedMeans) and world.symbols:
            world = replace(world, means=(0.5,) * world.arms)
        floats = numbers if isinstance(numbers, Floats) else Floats(0)
        pulls = observe(Chain(policy, world, horizon, floats))
        return _of_chain(policy, world, horizon, numbers, pulls.work, pulls.peak)


def _of_chain(
    policy: Policy, world: World, horizon: int, numbers: NumberSystem, states: float, widest: float
) -> Cost:
    grows = not isinstance(numbers, Floats) and policy.plan(world.arms, 0).denominators_grow
    seconds = (states * _STATE + horizon * _LAYER) * world.arms
    return Cost(seconds, widest * state_bytes(world.arms, numbers, horizon, grows))


@lru_cache(maxsize=1024)
def _states(
    world: World, horizon: int, trimmed: bool, margins: tuple[int, ...]
) -> tuple[float, float]:
    """The states in all layers and in the last, if any arm may get any number of pulls."""
    step = -(-(horizon + 1) // _GRID)
    pulls = np.arange(0, horizon + 1, step, dtype=float)
    layers = np.ones(1)
    for arm in range(world.arms):
        wins = pulls + 1
        if isinstance(world, FixedMeans) and not isinstance(mean := world.means[arm], str):
            likely = 16 * np.sqrt(pulls * float(mean * (1 - mean))) + 6 if trimmed else wins
            wins = np.minimum(wins, 1 if mean in (0, 1) else likely)
        wins = wins + (margins[arm] if margins else 0)
        layers = np.minimum(np.convolve(layers, wins * step)[: len(pulls)], 1e200)
        if layers[-1] == 1e200:
            break
    return float(layers.sum()), float(layers[-1] / step)


def _ceiling(policy: Policy, world: World, horizon: int, numbers: NumberSystem) -> Cost:
    trimmed = isinstance(numbers, Floats)
    states, widest = _states(world, horizon, trimmed, ())
    plan = sweep.schedule(policy) if path_for(policy, world, numbers) is not Path.CHAIN else None
    if plan and path_for(policy, world, numbers) is Path.DIFFERENCES:
        variance = max(w * lose for w, lose, *_ in map(world.weights, range(2)))
        widest = horizon * (16 * math.sqrt(horizon * variance) + 40)
        cost = Cost(horizon * widest / 2 * differences.CELL_COST * _CELL, 64 * widest)
    elif plan:
        cells = _states(world, horizon, trimmed, tile.OVERHEAD)[0]
        cost = Cost(cells * plan.slots * _CELL * policy.plan(2, 0).effort, 32 * widest * plan.slots)
    else:
        carried = _carried_states(policy, world.arms, horizon)
        last = _states(world, max(horizon - 1, 0), trimmed, ())[1] + widest
        cost = _of_chain(policy, world, horizon, numbers, states * carried, last / 2 * carried)
    return Cost(cost.seconds, cost.size + _curve_bytes(world, horizon))


def _carried_states(policy: Policy, arms: int, horizon: int) -> float:
    """About how many states of the wrappers go with each state of the counts."""
    half = min(policy.batch, horizon) // 2
    urns = math.exp(min(math.lgamma(half + arms) - math.lgamma(half + 1) - math.lgamma(arms), 200))
    commitment = policy.commitment
    if not commitment:
        return urns
    steady = sweep.schedule(replace(policy, batch=1))
    return urns * (1 + arms * (steady.slots if steady else horizon / 4))
