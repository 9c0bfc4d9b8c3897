"""The one place that chooses between an exact answer and a simulated one.

`--method` decides if it is given. Under `auto` an answer is exact where that is quick, judged from
counts of states, so that every machine chooses alike; if no tolerance was given, it may widen to
that end. An exact job that cannot fit in memory is refused here, before any work.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain

from banditproof.analysis import tolerances
from banditproof.analysis.question import Question
from banditproof.exact import all_means, cost, events
from banditproof.exact.paths.path import Wanted
from banditproof.model import memory
from banditproof.model.numbers.systems import Floats, NumberSystem, Rationals
from banditproof.model.policy import Policy
from banditproof.model.world import BetaPrior, FixedMeans, World

EXACT_SECONDS = 15  # for each policy
TUNING_SECONDS = 4  # for each value that is tried
_START_SHARE = 0.2  # of those exact seconds, added for the narrow start of a widened curve
_MOST_EVENT_STATES = 6e7
# Horizons past which the work on the final states outweighs finding them.
_MOST_CALIBRATED, _MOST_UNDER_PRIOR = 500, 300


@dataclass(frozen=True)
class Pass:
    """One pass of one engine, which answers for all of `horizons`."""

    policies: Sequence[Policy]
    world: World
    horizons: list[int]
    exact: bool
    nothing_to_lose: bool = False  # the means are equal, so no engine need run
    tolerance: float | None = None  # if it is wider than the question's
    narrow_pulls: int = 0  # a dense curve then keeps the question's tolerance for so many pulls

    @property
    def horizon(self) -> int:
        return max(self.horizons)

    def numbers(self, question: Question) -> NumberSystem:
        return Floats(self.tolerance) if self.tolerance else question.numbers


def _is_exact(question: Question, is_quick: Callable[[], bool]) -> bool:
    return is_quick() if question.method == "auto" else question.method == "exact"


def regret_is_exact(
    policies: Sequence[Policy],
    world: World,
    question: Question,
    horizon: int,
    seconds: float,
) -> bool:
    """One method serves all these policies, so that they compare like with like."""
    job = (world, horizon, question.numbers, seconds)
    return _is_exact(question, lambda: all(cost.affordable(policy, *job) for policy in policies))


def passes(policies: Sequence[Policy], world: World, question: Question, whole: bool) -> list[Pass]:
    """The passes that give the regret of these policies together, at the question's horizons.

    A `whole` curve comes from one engine, so its longest horizon decides.
    """
    horizons, numbers = sorted(set(question.horizons)), question.numbers
    afresh = any(policy.uses_horizon for policy in policies)
    groups = [[h] for h in horizons] if afresh or not whole else [horizons]
    is_exact = partial(regret_is_exact, policies, world, question, seconds=EXACT_SECONDS)
    split = bisect_left(groups, True, key=lambda group: not is_exact(group[-1]))
    narrow, rest = groups[:split], groups[split:]

    @cache
    def widened(last: int) -> float | None:
        """A tolerance for the rest of the groups, as far as this one."""
        job = (policies, world, question, [*chain(*rest[: last + 1])], EXACT_SECONDS)
        return tolerances.narrower_than_simulating(*job) if question.may_widen else None

    def gathered(chosen: list[list[int]]) -> list[list[int]]:
        return chosen if afresh or not chosen else [[*chain(*chosen)]]

    needless = question.method == "auto" and not world.largest_gap
    wide = 0 if needless else bisect_left(range(len(rest)), True, key=lambda at: not widened(at))
    planned = [Pass(policies, world, listed, True) for listed in gathered(narrow)]
    for listed in gathered(rest[:wide]):
        start = tolerances.narrow_pulls(policies, world, listed[-1], EXACT_SECONDS * _START_SHARE)
        planned.append(
            Pass(policies, world, listed, True, tolerance=widened(wide - 1), narrow_pulls=start)
        )
    planned += [Pass(policies, world, listed, False, needless) for listed in gathered(rest[wide:])]
    if isinstance(numbers, Rationals) and not _best_mean_is_a_fraction(world):
        raise numbers.refusal()  # with many arms, finding out by integrating takes minutes
    if question.method == "exact":
        for policy in policies:
            tolerances.require_memory(policy, world, horizons[-1], numbers)
            tolerances.warn_if_slow(policy, world, horizons[-1], numbers)
    return planned


def _best_mean_is_a_fraction(world: World) -> bool:
    """Under a prior it is an integral, which we can do in fractions if all alphas or all betas
    are whole."""
    if not isinstance(world, BetaPrior):
        return True
    sides = zip(*world.priors, strict=True)
    return any(all(shape.denominator == 1 for shape in side) for side in sides)


def endings_are_exact(
    policy: Policy, world: World, question: Question, horizon: int, numbers: Floats
) -> bool:
    """For the distribution of the final counts, in these floats."""

    def is_quick() -> bool:
        if isinstance(world, BetaPrior) and horizon > _MOST_UNDER_PRIOR:
            return False
        return cost.affordable(policy, world, horizon, numbers, EXACT_SECONDS, Wanted.FINAL)

    if exact := _is_exact(question, is_quick):
        cost.require_memory(policy, world, horizon, numbers, Wanted.FINAL)
    if question.method == "exact":
        tolerances.warn_if_slow(policy, world, horizon, numbers, Wanted.FINAL)
    return exact


def calibrates(policy: Policy, question: Question, horizon: int) -> bool:
    """Whether to cover all equal means. No simulation can, so this is done whenever it is quick."""
    if question.method == "exact":
        return True
    job = (policy, all_means.UNIFORM, horizon, Floats())
    return horizon <= _MOST_CALIBRATED and cost.affordable(*job, EXACT_SECONDS)


def events_are_exact(policy: Policy, world: FixedMeans, question: Question, decisions: int) -> bool:
    """For the chance of an event after each of this many decisions."""
    states, size = events.work(policy, world, decisions)
    if exact := _is_exact(question, lambda: states < _MOST_EVENT_STATES):
        memory.require(size)
    return exact
