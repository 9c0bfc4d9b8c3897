"""Simulation by skipping: which policies can, whether it pays, and the blocks of runs."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from banditproof.model.numbers.systems import Floats
from banditproof.model.policy import Policy
from banditproof.model.world import FixedMeans, World
from banditproof.montecarlo import prices
from banditproof.montecarlo import skipping_kernel as kernel
from banditproof.montecarlo.driver import Blocks, Going, Measured, Simulation
from banditproof.montecarlo.rare_starts import Tilt, weighted
from banditproof.montecarlo.worlds import keys_of, means_of_runs

_BLOCK, _PILOT_RUNS, _SLICE_SECONDS = 128, 64, 0.02
_PILOT_SECONDS = 0.5
_LEAST_ALLOWED = 2.0**13  # steps of one run before its first roulette


def step_seconds(policy: Policy, arms: int) -> float:
    """Of the kernel's unit of work, on one core."""
    scoring = prices.SKIPPING_SCORES * policy.plan(arms, 0).effort.arm * arms
    return 1e-9 * (prices.SKIPPING_STEP_NS + scoring)


def can_skip(policy: Policy, arms: int) -> bool:
    """Whether the rule has a bound, and decisions last one pull or until a loss."""
    if not policy.shape:
        return False
    batch, commitment = policy.shape
    endless = not commitment or (
        commitment.ends_on_loss and commitment.cap == np.inf and not commitment.length
    )
    return batch == 1 and endless and policy.plan(arms, 0).leaving() is not None


class Skipped(NamedTuple):
    regrets: np.ndarray  # (checkpoints, runs)
    weights: np.ndarray
    finals: np.ndarray  # (runs, wins or losses, arms)
    finished: int  # the runs; fewer than asked if the block was given up
    work: float


class Skipper:
    def __init__(
        self,
        policy: Policy,
        world: World,
        checkpoints: np.ndarray,
        seed: int,
        tilt: Tilt | None = None,
    ) -> None:
        rule = policy.plan(world.arms, int(checkpoints[-1]))
        scores, leaving = rule.scores(), rule.leaving()
        assert scores and leaving
        self.kernel = kernel.skipping_kernel(
            scores.score, scores.even_ties, scores.slack, leaving.bound, leaving.candidate
        )
        self.world, self.checkpoints, self.scratch_rows = (
            world,
            checkpoints.astype(float),
            scores.scratch_rows,
        )
        self.key, self.world_key = keys_of(seed)
        step = step_seconds(policy, world.arms)
        self.setting = kernel.Setting(
            seed=self.key,
            first_run=0,
            explore=leaving.steady_rate,
            stays_on_wins=bool(policy.shape and policy.shape.commitment),
            depth=tilt.depth if tilt else 0.0,
            allowed=max(4 * tilt.usual_seconds / step, _LEAST_ALLOWED) if tilt else np.inf,
            budget=_SLICE_SECONDS / step,
            score_params=scores.params,
            leaving_params=leaving.params,
        )

    def block(self, first_run: int, runs: int, going: Callable[[float], bool]) -> Skipped:
        """`going(work so far)` says whether to carry on."""
        arms, state = self.world.arms, np.zeros(kernel.STATE)
        run = kernel.Run(
            np.zeros((2, arms)),
            state,
            np.zeros(2, np.uint64),
            np.zeros((3, 2, arms)),
            np.zeros(arms + 1),
        )
        lane = kernel.Scoring(
            np.zeros(1, np.uint64), np.zeros((arms, 1)), np.zeros((self.scratch_rows, 1))
        )
        means = np.ascontiguousarray(means_of_runs(self.world, self.world_key, first_run, runs).T)
        regrets, weights = np.zeros((2, len(self.checkpoints), runs))
        out = kernel.Found(regrets, weights, np.zeros((runs, 2, arms)))
        setting = self.setting._replace(first_run=first_run)
        while state[kernel.RUN] < runs and going(state[kernel.WORK]):
            self.kernel(run, lane, means, self.checkpoints, out, setting)
        return Skipped(*out, int(state[kernel.RUN]), state[kernel.WORK])


class Pilot(NamedTuple):
    seconds: float  # of one run, from a count of steps
    regrets: np.ndarray  # (checkpoints, runs); one run of none, if none was finished


def pilot(policy: Policy, world: World, checkpoints: np.ndarray, seconds: float) -> Pilot:
    """A few runs, given up if they take more than `seconds` each. They are the same for every seed
    and share no stream with the runs that count."""
    runs, step = (
        int(np.clip(_PILOT_SECONDS / seconds, 8, _PILOT_RUNS)),
        step_seconds(policy, world.arms),
    )
    most = min(runs * seconds, 8 * _PILOT_SECONDS) / step
    found = Skipper(policy, world, checkpoints, 0).block(2**50, runs, lambda work: work < most)
    if not found.finished:
        return Pilot(
            step * max(2 * found.work, _contested_steps(world)), 0.0 * checkpoints[:, None]
        )
    return Pilot(step * found.work / found.finished, found.regrets[:, : found.finished])


def _contested_steps(world: World) -> float:
    """Nothing can be skipped until each arm is told from the best, in about 20/gap^2 pulls."""
    if not isinstance(world, FixedMeans):
        return 1e7
    return float(np.sum(20 / np.maximum(np.sort(world.gaps(Floats()))[1:], 1e-100) ** 2))


def simulate_skipping(
    policies: Sequence[Policy],
    world: World,
    checkpoints: np.ndarray,
    runs: int,
    seed: int = 0,
    threads: int = 1,
    keep_runs: bool = False,
    first_run: int = 0,
    tilts: Sequence[Tilt] = (),
) -> Simulation:
    """Like `simulate`, but the policies do not meet the same rewards."""
    tilts = tilts or [Tilt.none(len(checkpoints))] * len(policies)
    skippers = [
        Skipper(policy, world, checkpoints, seed, tilt)
        for policy, tilt in zip(policies, tilts, strict=True)
    ]

    def play(block: range, going: Going) -> Iterator[Measured]:
        found = [x.block(block.start, len(block), lambda work: going(0)) for x in skippers]
        going(len(block))
        counted = [
            weighted(x.regrets, x.weights, tilt.centres[:, None])
            for x, tilt in zip(found, tilts, strict=True)
        ]
        yield Measured(np.array(counted), np.array([x.regrets for x in found]))

    blocks = Blocks(policies, range(first_run, first_run + runs), _BLOCK, threads)
    return blocks.summarised(play, checkpoints, keep_runs)
