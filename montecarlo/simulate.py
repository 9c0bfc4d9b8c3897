"""Running policies on the same rewards, in blocks of runs that are shared among threads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from banditmodel import memory
from banditmodel.compiled.vectors import aligned_zeros
from banditmodel.counts import Counts
from banditmodel.errors import BanditError
from banditmodel.numbers.real import LenientReal
from banditmodel.numbers.systems import Floats
from banditmodel.policy import Policy
from banditmodel.rules.rule import converted
from banditmodel.work import Advance, Workers, task
from banditmodel.world import World
from montecarlo import many_arms, two_arms
from montecarlo.lanes import BAD_LENGTH, FINE, LANES, STRIDE
from montecarlo.statistics import Moments
from montecarlo.watching import Watch, watched
from montecarlo.worlds import means_of_runs

_SLICE_WORK = 2**24  # arm-pulls in one call of a kernel: some milliseconds, so Ctrl-C is quick
_MEND = "use fewer arms, or fewer points of support"
_SLICE_VALUES = 2**17  # regrets written in one call: they stay in cache


@dataclass(frozen=True)
class Simulation:
    """For each policy, and then for each later policy less the first, run by run."""

    checkpoints: np.ndarray
    regrets: list[Moments]
    differences: list[Moments]
    samples: list[np.ndarray] | None  # each policy's regrets, of shape (checkpoints, runs)

    @classmethod
    def of(
        cls, checkpoints: np.ndarray, blocks: Iterable[list[Moments]], samples: Any
    ) -> "Simulation":
        """From the `with_differences` of each block of runs."""
        totals = reduce(lambda so_far, block: [*map(add, so_far, block)], blocks)
        policies = (len(totals) + 1) // 2
        return cls(checkpoints, totals[:policies], totals[policies:], samples)


def with_differences(regrets: Any) -> list[Moments]:
    return [Moments.of(x) for x in (*regrets, *(later - regrets[0] for later in regrets[1:]))]


def label(policies: Sequence[Policy]) -> str:
    return f"{', '.join(map(str, policies))}, simulated"[:60]


class _Player:
    """A policy's kernel, with what it needs."""

    def __init__(self, policy: Policy, arms: int, horizon: int, watch: Watch | None) -> None:
        self.rule = rule = policy.plan(arms, horizon)
        commitment, pair = policy.commitment, rule.pair() if arms == 2 else None
        self.length = length = commitment.length if commitment else None
        wrapper = (commitment.after if commitment else None, length.pulls if length else None)
        if length:
            length.prepare()
        if pair:
            pair = watched(pair, watch) if watch else pair
            staged = policy.batch > 1 or not rule.trusted
            self.kernel = two_arms.two_arm_kernel(
                *pair[:3], pair.tidy, wrapper, staged, bool(watch)
            )
            self.counts = two_arms.counts_in
            self.rows, params = two_arms.ROWS, pair.params
        else:
            scores = rule.scores()
            self.kernel = many_arms.many_arm_kernel(
                scores._replace(params=None, scratch_rows=0), wrapper, not rule.trusted
            )
            self.counts = many_arms.counts_in
            self.rows, params = many_arms.rows_needed(arms, scores), scores.params
        cap, terms = (commitment.cap, commitment.terms) if commitment else (0.0, (0.0, 0.0))
        self.setting = (
            policy.batch,
            cap,
            (terms, converted(length.params, float) if length else ()),
            params,
        )

    def space(self) -> tuple[np.ndarray, np.ndarray]:
        return aligned_zeros(self.rows * STRIDE), aligned_zeros(3, STRIDE).view(np.uint64)

    def play(self, arrays: tuple[Any, ...], runs: Any, start: Counts) -> None:
        counts = np.array([start.wins, start.losses], dtype=float)
        outcome = self.kernel(*arrays, (runs, counts, *self.setting))
        if outcome == FINE:
            return
        # The kernel left the state in `counts`. Python can usually say more about what is wrong.
        wins, losses = counts.astype(np.int64)[:, :, None]
        with Floats().working():
            if outcome == BAD_LENGTH and self.length:
                name, seen = self.length.name, (int(wins[0, 0]), int(losses[0, 0]), int(wins[1, 0]))
                self.length.exact(*seen, LenientReal)
                state = "wins {}, losses {}, t = {}".format(*seen)
            else:
                name, state = self.rule.name, str(Counts.column(wins, losses, 0))
                self.rule.exact(wins, losses, LenientReal)
        raise BanditError(f"the rule {name} gave NaN in floats at {state}; guard against overflow")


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
) -> Simulation:
    """Each run's regret at the increasing `checkpoints`, of which the last is the horizon."""
    job = Job(
        policies, world, np.asarray(checkpoints, np.int64), runs, seed, start, keep_runs, watch
    )
    job.skipped = first_run
    with task(label(policies), runs * job.pulls) as advance, Workers(threads) as workers:
        blocks = workers.map(
            lambda first: job.run(first, workers, advance), range(0, runs, job.block)
        )
        return Simulation.of(job.checkpoints, blocks, job.samples)


class Job:
    """Blocks and slices follow from the question alone, so threads cannot change the answer."""

    def __init__(
        self,
        policies: Sequence[Policy],
        world: World,
        checkpoints: np.ndarray,
        runs: int,
        seed: int,
        start: Counts | None,
        keep_runs: bool,
        watch: Watch | None,
    ) -> None:
        self.start = start or Counts.none(world.arms)
        self.world, self.checkpoints = world.after(self.start), checkpoints
        self.runs, self.skipped = runs, 0  # the runs before ours, which are simulated elsewhere
        self.key, self.world_key = np.random.SeedSequence(seed).generate_state(2, np.uint64)
        horizon = int(checkpoints[-1])
        self.pulls = horizon - self.start.t
        self.players = [_Player(policy, world.arms, horizon, watch) for policy in policies]
        self.samples = [np.zeros((len(checkpoints), runs)) for _ in policies] if keep_runs else None
        memory.require(8.0 * STRIDE * sum(p.rows for p in self.players), _MEND, "the simulation")
        self.span = max(1, _SLICE_WORK // (LANES * world.arms))
        groups = min(self.span // (self.pulls + 4), _SLICE_VALUES // (LANES * len(checkpoints)))
        self.block = LANES * max(1, groups)  # more than one group only if one slice does all

    def run(
        self, first_run: int, workers: Workers, advance: Advance, spaces: list[Any] | None = None
    ) -> list[Moments]:
        runs = min(self.block, self.runs - first_run)
        means = means_of_runs(self.world, self.world_key, self.skipped + first_run, runs)
        spaces = spaces or [player.space() for player in self.players]
        slices: list[list[Moments]] = []
        t, done = self.start.t, 0
        while done < len(self.checkpoints) and not workers.stopping.is_set():
            ahead = self.checkpoints[done : done + _SLICE_VALUES // LANES]
            end = min(t + self.span, int(ahead[-1]))
            due = ahead[ahead <= end]
            regrets = np.zeros((len(self.players), len(due), runs))
            later = int(len(due) > 0 and due[0] == t)  # no pulls, so no regret
            for player, space, out in zip(self.players, spaces, regrets, strict=True):
                arrays = (*space, means, (t, end), due[later:], out[later:])
                player.play(arrays, (self.key, self.skipped + first_run, runs), self.start)
            for kept, out in zip(self.samples or (), regrets, strict=False):
                kept[done : done + len(due), first_run : first_run + runs] = out
            if len(due):
                slices.append(with_differences(regrets))
            advance(runs * (end - t))
            t, done = end, done + len(due)
        return [Moments.joined(list(spans)) for spans in zip(*slices, strict=True)]
