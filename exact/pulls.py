"""What each pull does on average, from the general chain or from its tuned path."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from banditmodel.counts import Counts
from banditmodel.numbers.systems import Floats, NumberSystem
from banditmodel.policy import Policy
from banditmodel.work import task
from banditmodel.world import FixedMeans, World
from exact import differences, sweep, tile
from exact.chain import Chain, merges_counts


@dataclass(frozen=True)
class Pulls:
    """One entry for each pull from the start to the horizon."""

    arm_chances: np.ndarray  # (pulls, arms)
    rewards: np.ndarray  # needed only under a prior
    dropped: np.ndarray  # mass that is missing from this pull
    doubted: np.ndarray  # mass that may have been sent the wrong way by now
    work: float  # states visited, or in tiles their cost in cells
    peak: float  # the most states in a layer, or in tiles the most bytes


def is_tuned(policy: Policy, world: World, numbers: NumberSystem) -> bool:
    return world.arms == 2 and isinstance(numbers, Floats) and sweep.schedule(policy) is not None


def by_differences(policy: Policy, world: World) -> bool:
    """Whether a tuned job can use the smaller chain."""
    plan = sweep.schedule(policy)
    return bool(plan and plan.slots == 1) and merges_counts(policy, world)


def follow(
    policy: Policy,
    world: World,
    horizon: int,
    numbers: NumberSystem,
    threads: int = 1,
    start: Counts | None = None,
) -> Pulls:
    start = start or Counts.none(world.arms)
    # Work up to pull t grows about as t^3 with two arms, once states are trimmed.
    power, done = 2 * world.arms - isinstance(numbers, Floats), 0.0
    with numbers.working(), task(f"{policy}, exactly", 1) as advance:

        def reached(pull: int) -> None:
            nonlocal done
            share = max(done, (pull / max(horizon - start.t, 1)) ** power)
            advance(share - done)
            done = share

        plan = sweep.schedule(policy) if is_tuned(policy, world, numbers) else None
        if plan and isinstance(numbers, Floats):
            rule = policy.plan(2, horizon)
            if by_differences(policy, world) and not start.t and (pair := rule.pair()):
                totals, peak = differences.run(
                    pair, plan.stays[1], world, horizon, numbers, reached
                )
            else:
                tiles = sweep.Sweep(rule, plan, world, horizon, numbers, start)
                totals, peak = tiles.run(threads, reached), tiles.peak_bytes
            return Pulls(
                totals[:, [tile.FIRST_ARM, tile.SECOND_ARM]],
                totals[:, tile.REWARD],
                np.cumsum(totals[:, tile.DROPPED]) - totals[:, tile.DROPPED],
                np.cumsum(totals[:, tile.DOUBTED]),
                totals[:, tile.CELLS].sum(),
                peak,
            )
        return observe(Chain(policy, world, horizon, numbers, start), reached)


def observe(chain: Chain, reached: Any = lambda pull: None) -> Pulls:
    pulls, dtype = chain.horizon - chain.start.t, chain.numbers.dtype
    chances = np.zeros((pulls, chain.arms), dtype)
    rewards, doubted, dropped = np.zeros(pulls, dtype), np.zeros(pulls, dtype), np.zeros(pulls)
    sizes = []
    for pull, layer in zip(range(pulls), chain, strict=False):
        chances[pull] = [total(move.flow) for move in layer.moves]
        if not isinstance(chain.world, FixedMeans):
            rewards[pull] = sum(total(move.won) for move in layer.moves)
        dropped[pull], doubted[pull] = layer.dropped, layer.doubted
        sizes.append(len(layer.mass))
        reached(pull)
    return Pulls(chances, rewards, dropped, doubted, sum(sizes), max(sizes, default=0))


def total(terms: np.ndarray) -> Any:
    """A sum by pairs, which keeps the fractions and polynomials in between short."""
    while terms.dtype == object and len(terms) > 2:
        terms = np.append(terms[:-1:2] + terms[1::2], terms[len(terms) & ~1 :])
    return terms.sum()
