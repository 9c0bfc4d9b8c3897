"""Trading the width of an exact interval for time."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence

import numpy as np

from banditproof.analysis import pacing
from banditproof.analysis.question import Question
from banditproof.exact import cost
from banditproof.exact.paths.path import Wanted
from banditproof.model.errors import TooLargeError, warn
from banditproof.model.numbers.systems import Floats, NumberSystem
from banditproof.model.policy import Policy
from banditproof.model.world import World

WIDEST = 1.0
_WIDER = (1e-6, 1e-4, 1e-3, 1e-2, 0.1, WIDEST)
_NARROW_STARTS = (1000, 700, 500, 300, 200, 100, 50, 20)  # in pulls
_STANDARD_ERRORS = 3.92  # across a 95% interval, before any allowance for unseen runs
_HOUR = 3600
_SLOW_SECONDS, _QUICK_SECONDS = _HOUR, 600


def _narrowest(tolerances: Sequence[float], is_quick: Callable[[float], bool]) -> float | None:
    if not tolerances or not is_quick(tolerances[-1]):
        return None
    return tolerances[bisect_left(tolerances[:-1], True, key=is_quick)]


def narrower_than_simulating(
    policies: Sequence[Policy],
    world: World,
    question: Question,
    horizons: list[int],
    seconds: float,
) -> float | None:
    """The narrowest tolerance that `seconds` buy for each policy, if that beats a simulation."""

    def is_quick(tolerance: float) -> bool:
        job = (world, max(horizons), Floats(tolerance), seconds)
        return all(cost.affordable(policy, *job) for policy in policies)

    if not is_quick(WIDEST):  # first, since even a few runs of such a job may take long
        return None
    simulated = _simulated_width(policies, world, question, horizons)
    return _narrowest([tolerance for tolerance in _WIDER if tolerance < simulated], is_quick)


def _simulated_width(
    policies: Sequence[Policy], world: World, question: Question, horizons: list[int]
) -> float:
    """A low guess at the narrowest interval that a simulation would give, for each policy that
    enters it: the exact interval of a difference is as wide as those of two policies."""
    seconds, skips = pacing.pace(policies, world, horizons)
    pulls = pacing.log_spaced(horizons) if skips else np.array(horizons)
    asked = np.isin(pulls, horizons)
    first, *later = (x[asked] for x in pacing.pilot_regrets(policies, world, horizons, pulls))
    samples = np.stack([first, *later, *((regrets - first) / 2 for regrets in later)])
    # A rare run among these few would make the spread look far larger than it is.
    deviation = np.sort(samples)[..., 1:-1].std(axis=-1).min()
    runs = question.runs or pacing.default_runs(seconds / len(policies))
    width = _STANDARD_ERRORS * float(deviation) / math.sqrt(runs)
    return min(width, question.precision or math.inf)


def narrow_pulls(policies: Sequence[Policy], world: World, horizon: int, seconds: float) -> int:
    """How many of a widened curve's first pulls `seconds` buy at the usual tolerance. Early
    differences between policies can be far smaller than a long curve's width."""
    if any(policy.uses_horizon for policy in policies):  # a shorter run would follow another plan
        return 0

    def is_quick(pulls: int) -> bool:
        return all(cost.ceiling(x, world, pulls, Floats()).seconds <= seconds for x in policies)

    return next((pulls for pulls in _NARROW_STARTS if pulls < horizon and is_quick(pulls)), 0)


def require_memory(policy: Policy, world: World, horizon: int, numbers: NumberSystem) -> None:
    """Refuse a regret that cannot fit, and name a tolerance that would if there is one."""

    def fits(tolerance: float) -> bool:
        return cost.fits_in_memory(policy, world, horizon, Floats(tolerance))

    try:
        cost.require_memory(policy, world, horizon, numbers)
    except TooLargeError as refusal:
        wider = [x for x in _WIDER if isinstance(numbers, Floats) and x > numbers.tolerance]
        if fitting := _narrowest(wider, fits):
            raise TooLargeError(f"{refusal}, or --tolerance {fitting:g}") from None
        raise


def warn_if_slow(
    policy: Policy, world: World, horizon: int, numbers: NumberSystem, wanted: Wanted = Wanted.PULLS
) -> None:
    """Say so at the start of an exact job that will take hours, and say what would not."""
    if cost.ceiling(policy, world, horizon, numbers, wanted).seconds <= _SLOW_SECONDS:
        return

    def seconds(system: NumberSystem) -> float:
        return cost.estimate(policy, world, horizon, system, wanted).seconds

    if (needed := seconds(numbers)) <= _SLOW_SECONDS:
        return
    if isinstance(numbers, Floats):
        option, wider = "--tolerance", [x for x in _WIDER if x > numbers.tolerance]
    else:
        option, wider = "--numbers float --tolerance", [Floats().tolerance, *_WIDER]
    quick = _narrowest(wider, lambda tolerance: seconds(Floats(tolerance)) <= _QUICK_SECONDS)
    if quick is None:
        mend = "no tolerance would make it quick, so consider --method simulate"
    else:
        mend = f"with {option} {quick:g} it would take about {_duration(seconds(Floats(quick)))}"
    warn(f"{policy} at horizon {horizon:,} will take about {_duration(needed)}; {mend}")


def _duration(seconds: float) -> str:
    units = (("year", 365 * 24 * _HOUR), ("day", 24 * _HOUR), ("hour", _HOUR), ("minute", 60))
    name, length = next((unit for unit in units if seconds >= unit[1]), ("second", 1))
    count = max(round(float(f"{seconds / length:.2g}")), 1)
    return f"1 {name}" if count == 1 else f"{count:,} {name}s"
