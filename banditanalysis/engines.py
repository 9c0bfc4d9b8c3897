"""Choosing an engine for each horizon, and running it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from banditanalysis.estimates import Curve
from banditanalysis.question import Question
from banditmodel import limits
from banditmodel.numbers.systems import Floats, NumberSystem, Precise
from banditmodel.policy import Policy
from banditmodel.world import World
from exact import cost, long_runs, memory
from exact.regret import exact_regret
from montecarlo.simulate import simulate
from montecarlo.statistics import MISS, Moments

EXACT_SECONDS = 15
EVERY_PULL_UP_TO = 10_000


@dataclass(frozen=True)
class Job:
    """One pass of one engine, which answers for all of `horizons`."""

    policies: Sequence[Policy]
    world: World
    horizons: list[int]
    exact: bool

    @property
    def horizon(self) -> int:
        return max(self.horizons)


def plan_jobs(
    policies: Sequence[Policy], world: World, question: Question, whole: bool
) -> list[Job]:
    """The passes needed for these policies together. Oversized ones are refused here.

    A `whole` curve comes from one engine, so its longest horizon decides.
    """
    horizons, numbers = sorted(set(question.horizons)), question.numbers
    afresh = any(policy.uses_horizon for policy in policies)
    groups = [[h] for h in horizons] if afresh or not whole else [horizons]
    exact = len(groups) if question.method == "exact" else 0
    while question.method == "auto" and isinstance(numbers, Floats) and exact < len(groups):
        if not all(
            cost.affordable(p, world, groups[exact][-1], numbers, EXACT_SECONDS) for p in policies
        ):
            break
        exact += 1
    jobs = []
    for is_exact, chosen in ((True, groups[:exact]), (False, groups[exact:])):
        passes = chosen if afresh else [[h for group in chosen for h in group]]
        jobs += [Job(policies, world, listed, is_exact) for listed in passes if listed]
    if question.method == "exact":
        for policy in policies:
            cost.require_memory(policy, world, horizons[-1], numbers)
    return jobs


def run(job: Job, question: Question, dense: bool = False, keep_runs: bool = False) -> list[Curve]:
    """Each policy's curve, then each later policy's less the first's."""
    if not job.exact and question.method == "auto" and not job.world.largest_gap and not keep_runs:
        pulls = checkpoints(job.horizons, dense)  # with equal means there is nothing to lose
        return [Curve(pulls, 0.0 * pulls, Floats(), 0.0 * pulls, 0.0 * pulls)] * (
            2 * len(job.policies) - 1
        )
    if not job.exact:
        return _simulated(job, question, dense, keep_runs)
    curves = [
        exact_curve(policy, job.world, job.horizons, question.numbers, question.threads, dense)
        for policy in job.policies
    ]
    common = min((curve.pulls for curve in curves), key=len)
    curves = [curve.only(common) for curve in curves]
    return curves + [curve.less(curves[0]) for curve in curves[1:]]


def exact_curve(
    policy: Policy,
    world: World,
    horizons: list[int],
    numbers: NumberSystem,
    threads: int,
    dense: bool = False,
) -> Curve:
    """Every pull, or past a shortcut's reach only checkpoints. Beyond the largest horizon that
    users may give lies the limit."""
    known = long_runs.shortcut(policy, world, numbers)
    pulls = np.arange(min(max(horizons), known.reach if known else limits.HORIZON) + 1)
    found = exact_regret(policy, world, int(pulls[-1]), numbers, threads)
    if known and max(horizons) > known.reach:
        later = checkpoints(horizons, dense)
        pulls = np.append(pulls, later := later[later > known.reach])
        found = known.extend(found, [h if h <= limits.HORIZON else None for h in later.tolist()])
    if isinstance(numbers, Precise):
        missing = numbers.digits * 3.322 + 4 - found.regret[-1].rel_accuracy_bits()
        if missing > 0 and not found.doubtful and numbers.guard_bits < 10_000:
            wider = replace(numbers, guard_bits=4 * numbers.guard_bits + 256)
            return exact_curve(policy, world, horizons, wider, threads, dense)
    elif isinstance(numbers, Floats) and (width := found.width) > numbers.tolerance:
        cause = "near ties that cannot be settled" if found.doubtful else "the rounding of floats"
        warnings.warn(
            f"the interval for {policy} is {width:.1e} wide, more than the tolerance, because of "
            f"{cause}" + "; --numbers precise can narrow it" * (not found.doubtful),
            stacklevel=2,
        )
    return Curve(pulls, found.regret, numbers, found.low, found.high, found.arm_chances)


def default_runs(world: World, horizon: int) -> int:
    """100,000, or fewer where that would take more than about ten seconds."""
    affordable = 2e10 / (max(horizon, 1) * (1 if world.arms == 2 else 5 * world.arms))
    return int(min(100_000, max(512, float(f"{affordable:.1g}"))))


def out_of_reach(world: World, horizon: int, question: Question) -> bool:
    """Whether even the fewest default runs would take minutes, and nobody insisted."""
    return question.method == "auto" and not question.runs and horizon * world.arms > 2e8


def checkpoints(horizons: list[int], dense: bool) -> np.ndarray:
    """The horizons, and points between that are spread evenly on a plain and a log scale."""
    last = max(horizons)
    if dense and last <= EVERY_PULL_UP_TO:
        return np.arange(last + 1)
    count = EVERY_PULL_UP_TO // 2 if dense else min(100, last // 32)
    between = np.append(np.linspace(0, last, count + 1), np.geomspace(1, max(last, 1), count))
    return np.union1d(between.round().astype(np.int64).clip(0, last), horizons)


def _simulated(job: Job, question: Question, dense: bool, keep_runs: bool) -> list[Curve]:
    pulls = checkpoints(job.horizons, dense)
    runs = question.runs or default_runs(job.world, job.horizon)
    if keep_runs:
        pulls = pulls if dense else np.array(job.horizons)
        memory.require(
            8.0 * runs * len(pulls) * len(job.policies), "keep fewer runs", "keeping every run"
        )
    found = simulate(
        job.policies, job.world, pulls, runs, question.seed, question.threads, keep_runs=keep_runs
    )
    worst = pulls * job.world.largest_gap

    def curve(moments: Moments, least: np.ndarray) -> Curve:
        half, mean = moments.half_width(worst - least), moments.mean
        low, high = np.maximum(mean - half, least), np.minimum(mean + half, np.maximum(worst, mean))
        band = moments.half_width(worst - least, MISS / len(pulls))
        return Curve(pulls, mean, Floats(), low, high, runs=runs, stderr=moments.stderr, band=band)

    curves = [curve(moments, 0 * worst) for moments in found.regrets]
    if found.samples:
        curves = [replace(c, samples=kept) for c, kept in zip(curves, found.samples, strict=True)]
    return curves + [curve(moments, -worst) for moments in found.differences]
