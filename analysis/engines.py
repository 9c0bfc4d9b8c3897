"""Running a planned pass on its engine."""

from dataclasses import replace

import numpy as np

from banditproof.analysis import tolerances
from banditproof.analysis.estimates import NEAR_TIES, ROUNDING, Curve, warn_if_wide
from banditproof.analysis.pacing import checkpoints
from banditproof.analysis.planner import Pass
from banditproof.analysis.question import Question
from banditproof.analysis.sampling import Sampler
from banditproof.exact import long_runs
from banditproof.exact.regret import exact_regret
from banditproof.model import limits
from banditproof.model.numbers.systems import Floats, NumberSystem, Precise
from banditproof.model.policy import Policy
from banditproof.model.world import World


def run(job: Pass, question: Question, dense: bool = False, keep_runs: bool = False) -> list[Curve]:
    """Each policy's curve, then each later policy's less the first's."""
    if job.nothing_to_lose:
        pulls = checkpoints(job.horizons, dense)
        return [Curve(pulls, 0.0 * pulls, Floats(), 0.0 * pulls, 0.0 * pulls)] * (
            2 * len(job.policies) - 1
        )
    if not job.exact:
        return Sampler(job.policies, job.world, job.horizons, question, dense, keep_runs).whole()

    def curve_of(policy: Policy) -> Curve:
        """If nobody chose a tolerance, any width that `auto` might have chosen needs no warning."""
        harmless = tolerances.WIDEST if question.tolerance_is_open else 0.0
        numbers, threads = job.numbers(question), question.threads
        curve = exact_curve(policy, job.world, job.horizons, numbers, threads, dense, harmless)
        if not (dense and job.narrow_pulls):
            return curve
        start = exact_curve(
            policy, job.world, [job.narrow_pulls], question.numbers, threads, dense, harmless
        )
        return curve.sharpened(start)

    curves = [curve_of(policy) for policy in job.policies]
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
    harmless: float = 0.0,
) -> Curve:
    """Every pull, or past a shortcut's reach only checkpoints. Beyond the largest horizon that
    users may give lies the limit. Plain rounding draws no warning up to a width of `harmless`."""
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
    elif isinstance(numbers, Floats):
        cause = NEAR_TIES if found.doubtful else ROUNDING
        if found.doubtful and not policy.shape:  # its layers' rounding counts as doubt too
            cause = f"rounding that its layers magnify (try --numbers precise), or {NEAR_TIES}"
        if found.doubtful or found.width > harmless:
            warn_if_wide(policy, found.width, numbers.tolerance, cause)
    return Curve(pulls, found.regret, numbers, found.low, found.high, found.arm_chances)
