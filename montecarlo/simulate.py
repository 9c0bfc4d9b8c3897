"""Simulation by stepping: policies make every pull, and meet the same rewards."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from banditproof.model import memory
from banditproof.model.counts import Counts
from banditproof.model.policy import Policy
from banditproof.model.world import World
from banditproof.montecarlo.contracts import Block, Slice
from banditproof.montecarlo.driver import Blocks, Going, Measured, Simulation
from banditproof.montecarlo.lanes import LANES
from banditproof.montecarlo.moving_means import MovingPlayer
from banditproof.montecarlo.paths import player_for
from banditproof.montecarlo.rare_starts import Tilt
from banditproof.montecarlo.standings import contested_pulls
from banditproof.montecarlo.watching import Watch
from banditproof.montecarlo.worlds import keys_of, means_of_runs

_MEND = "use fewer arms, threads or points of support, or a shorter delay"
_SLICE_VALUES = 2**17  # regrets written in one call: they stay in cache


def simulate(
    policies: Sequence[Policy],
    world: World,
    checkpoints: Sequence[int] | np.ndarray,
    runs: int,
    seed: int = 0,
    threads: int = 1,
    start: Counts | None = None,
    keep_runs: bool = False,
    watch: Watch | None = None,
    first_run: int = 0,
    tilts: Sequence[Tilt] = (),
) -> Simulation:
    """Each run's regret at the increasing `checkpoints`, of which the last is the horizon."""
    stepper = Stepper(policies, world, checkpoints, seed, start, watch, tilts)

    def play(numbers: range, going: Going) -> Iterator[Measured]:
        block = stepper.block(numbers)
        return stepper.play(block, [player.space(block) for player in stepper.players], going)

    blocks = stepper.blocks(range(first_run, first_run + runs), threads, stepper.groups_at_once)
    return blocks.summarised(play, stepper.checkpoints, keep_runs)


class Stepper:
    """Takes a block of runs of each policy to the horizon, a slice at a time."""

    def __init__(
        self,
        policies: Sequence[Policy],
        world: World,
        checkpoints: Sequence[int] | np.ndarray,
        seed: int,
        start: Counts | None = None,
        watch: Watch | None = None,
        tilts: Sequence[Tilt] = (),
    ) -> None:
        self.policies, self.start = policies, start or Counts.none(world.arms)
        self.world, self.checkpoints = world.after(self.start), np.asarray(checkpoints, np.int64)
        self.key, self.world_key = keys_of(seed)
        horizon = int(self.checkpoints[-1])
        self.pulls = horizon - self.start.t
        contested = contested_pulls(self.world, horizon)
        self.players = [
            player_for(policy, self.start, horizon, watch, contested)
            if world.steady
            else MovingPlayer(policy, self.start, horizon, watch, world)
            for policy in policies
        ]
        self.tilts = tilts or [Tilt.none(len(checkpoints))] * len(policies)
        self.span = min(player.span for player in self.players)

    @property
    def groups_at_once(self) -> int:
        """More than one only if a single slice takes them all to the horizon."""
        in_cache = _SLICE_VALUES // (LANES * len(self.checkpoints))
        return max(1, min(self.span // (self.pulls + 4), in_cache))

    def blocks(self, runs: range, threads: int, groups: int) -> Blocks:
        lanes = min(player.lanes for player in self.players)
        spaces = min(threads, -(-len(runs) // (lanes * groups)))
        rows = sum(player.rows for player in self.players)
        memory.require(8.0 * rows * lanes * spaces, _MEND, "the simulation")
        return Blocks(self.policies, runs, lanes * groups, threads)

    def block(self, runs: range) -> Block:
        start = np.array([self.start.wins, self.start.losses], float)
        means = means_of_runs(self.world, self.world_key, runs.start, len(runs))
        return Block(self.key, runs.start, len(runs), start, self.start.t, means)

    def play(self, block: Block, spaces: Sequence[Any], going: Going) -> Iterator[Measured]:
        t, done, carry_on = self.start.t, 0, True
        while done < len(self.checkpoints) and carry_on:
            ahead = self.checkpoints[done : done + _SLICE_VALUES // LANES]
            end = min(t + self.span, int(ahead[-1]))
            due = ahead[ahead <= end]
            values = np.zeros((len(self.players), len(due), block.runs))
            later = int(len(due) > 0 and due[0] == t)  # no pulls, so no regret
            for player, space, out, tilt in zip(
                self.players, spaces, values, self.tilts, strict=True
            ):
                onward = tilt._replace(centres=tilt.centres[done + later :])
                player.play(space, block, Slice(t, end, due[later:], out[later:], onward))
            if len(due):
                yield Measured(values, values)
            carry_on = going(block.runs * (end - t) / max(self.pulls, 1))
            t, done = end, done + len(due)
