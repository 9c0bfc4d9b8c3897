"""The one place that chooses an exact path, and runs a job on it."""

from banditproof.exact.budget import keeping_most
from banditproof.exact.flows import Faults, Final
from banditproof.exact.paths import (
    compiled,
    differences,
    general,
    long_tiles,
    queues,
    schemes,
    tiles,
    whole_batches,
)
from banditproof.exact.paths.path import ExactJob, Path, See, Wanted
from banditproof.exact.pulls import Pulls
from banditproof.model.counts import Counts
from banditproof.model.numbers.systems import Floats, NumberSystem
from banditproof.model.policy import Policy
from banditproof.model.work import task
from banditproof.model.world import World

# Where two support a job, the earlier is the faster. The last supports them all.
PATHS: list[Path] = [
    differences.Differences(),
    long_tiles.LongTiles(),
    tiles.Tiles(),
    whole_batches.WholeBatches(),
    schemes.ByScheme(long_tiles.LongTiles()),
    schemes.ByScheme(tiles.Tiles()),
    schemes.ByScheme(whole_batches.WholeBatches()),
    schemes.ByScheme(queues.Queues()),
    compiled.CompiledBlocks(),
    general.GeneralChain(),
]


def path_for(job: ExactJob) -> Path:
    if not job.world.steady:  # the others read the means once
        return PATHS[-1]
    return next(path for path in PATHS if path.supports(job))


def follow(
    policy: Policy,
    world: World,
    horizon: int,
    numbers: NumberSystem,
    threads: int = 1,
    start: Counts | None = None,
) -> Pulls:
    """What each pull from `start` to the horizon does on average."""
    job = ExactJob(policy, world, horizon, numbers, Wanted.PULLS, start)
    # Work up to pull t grows about as t^3 with two arms, once states are trimmed.
    power, done = 2 * world.arms - job.in_floats, 0.0
    pulls = max(horizon - job.start.t, 1)
    with numbers.working(), task(f"{policy}, exactly", 1) as advance:

        def reached(pull: int) -> None:
            nonlocal done
            share = max(done, (pull / pulls) ** power)
            advance(share - done)
            done = share

        return path_for(job).pulls(job, threads, reached)


def final_counts(
    policy: Policy, world: World, horizon: int, numbers: Floats, threads: int
) -> tuple[Final, Faults]:
    """However wide the tolerance, states are left to describe."""
    job = ExactJob(policy, world, horizon, keeping_most(numbers), Wanted.FINAL)
    with task(f"{policy}, exactly"), numbers.working():
        return path_for(job).final(job, threads)


def watch_flows(
    policy: Policy, world: World, horizon: int, numbers: Floats, threads: int, see: See
) -> Faults:
    """Show `see` every two-armed block before the horizon, in a fixed order."""
    job = ExactJob(policy, world, horizon, numbers, Wanted.FLOWS)
    with task(f"{policy}, exactly"), numbers.working():
        return path_for(job).flows(job, threads, 0, see)
