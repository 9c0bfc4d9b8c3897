"""How a job is simulated: by stepping or by skipping, with how many runs, and at which pulls."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from banditproof.analysis.question import Question
from banditproof.model import limits
from banditproof.model.machines.layer import Layer, keeps_chances, magnify
from banditproof.model.numbers.systems import Floats
from banditproof.model.policy import Policy
from banditproof.model.rules.rule import Rule
from banditproof.model.world import FixedMeans, World
from banditproof.montecarlo import prices, skipping, standings
from banditproof.montecarlo.composed.sources import Source, source_for
from banditproof.montecarlo.composed.stage import unrolled
from banditproof.montecarlo.paths import Path, path_for
from banditproof.montecarlo.simulate import simulate

EVERY_PULL_UP_TO = 10_000
SMOOTH_UP_TO = 1000  # beyond this, one point in 32 already makes a smooth curve
USUAL_RUNS, _FEWEST_RUNS, _USUAL_SECONDS = 100_000, 512, 20  # seconds on one core
_POINTS_PER_DECADE = 8
_WORTH_A_PILOT = 1.5e-4  # seconds for a run of steps
_PILOT_RUNS, _PILOT_SEED = 32, limits.SEED**2  # no user's seed, nor any stage's, is that large


def stepping_seconds(policy: Policy, arms: int, horizon: int, contested: float = math.inf) -> float:
    """Of one run on one core, roughly, if so many pulls are `contested`."""
    rule = policy.plan(arms, 0)
    nanoseconds = rule.effort.pair if arms == 2 else standings.scoring_nanoseconds(rule, arms)
    if policy.shape and arms > 2:
        nanoseconds = standings.tuned_nanoseconds(rule, arms, horizon, contested)
    # Such a policy is surely tuned. Asking for its path would make its tables, which can take long.
    if not (policy.shape and type(rule).scores is not Rule.scores):
        path, layers = path_for(policy, arms, horizon), policy.layers(arms, horizon)
        if path is Path.COMPOSED:
            tracked = source_for(rule, arms, layers) is Source.TRACKER
            if tracked and (tracker := rule.tracker(magnify(layers))):
                nanoseconds = tracker.nanoseconds
            nanoseconds += sum(_layer_nanoseconds(layer, arms) for layer in layers)
        elif path is Path.PLAIN:
            period = max((layer.period for layer in layers), default=1)
            nanoseconds += (
                prices.PLAIN_NS + prices.PLAIN_LAYER_NS * len(layers) + prices.PLAIN_ARM_NS * arms
            )
            if magnify(layers) or not rule.recurrence(Floats()):
                nanoseconds += _asking_nanoseconds(rule, arms, horizon) / period
    return max(horizon, 1) * 1e-9 * nanoseconds


def _layer_nanoseconds(layer: Layer, arms: int) -> float:
    """In a composed kernel."""
    if layer.act is keeps_chances:
        return prices.LAYER_NS
    if not unrolled(arms):
        return prices.LAYER_NS + prices.LOOPED_ACT_NS * arms
    return prices.LAYER_NS + prices.UNROLLED_ACT_NS * arms * (
        prices.TRUSTED_ACT_SHARE if layer.trusted else 1
    )


def _asking_nanoseconds(rule: Rule, arms: int, horizon: int) -> float:
    """Of the rule's chances on the plain path, for each run, as a mean over the pulls."""
    if type(rule).floats is Rule.floats:
        return prices.EXACT_ARM_NS * arms
    if rule.effort.integrates:  # fitted to Thompson on three arms
        return prices.FLOATS_NS + min(80 * horizon, 5000 * math.sqrt(horizon)) * math.sqrt(arms / 3)
    return prices.FLOATS_NS + rule.effort.arm * arms**2


def default_runs(seconds_each: float) -> int:
    return int(min(USUAL_RUNS, max(_FEWEST_RUNS, float(f"{_USUAL_SECONDS / seconds_each:.1g}"))))


def out_of_reach(seconds_each: float, question: Question) -> bool:
    """Whether even the fewest default runs would take minutes, and nobody insisted."""
    return question.method == "auto" and not question.runs and seconds_each * _FEWEST_RUNS > 60


def checkpoints(horizons: Sequence[int], dense: bool) -> np.ndarray:
    """The horizons, and points between that are spread evenly on a plain and a log scale."""
    last = max(horizons)
    if dense and last <= EVERY_PULL_UP_TO:
        return np.arange(last + 1)
    count = EVERY_PULL_UP_TO // 2 if dense else min(100, last // 32)
    between = np.append(np.linspace(0, last, count + 1), np.geomspace(1, max(last, 1), count))
    return np.union1d(between.round().astype(np.int64).clip(0, last), horizons)


def log_spaced(horizons: Sequence[int]) -> np.ndarray:
    """The checkpoints when skipping."""
    steps = np.arange(math.floor(_POINTS_PER_DECADE * math.log10(max(horizons))))
    return np.union1d((10 ** (steps / _POINTS_PER_DECADE)).round().astype(np.int64), [0, *horizons])


class Pace(NamedTuple):
    seconds: float  # of one run of every policy
    skips: bool


def pace(policies: Sequence[Policy], world: World, horizons: Sequence[int]) -> Pace:
    """Skipping is chosen if a pilot's count of steps says that it is faster, so that every
    machine chooses alike."""
    each = _stepping_seconds_each(policies, world, max(horizons))
    long_enough = max(each) > _WORTH_A_PILOT and max(horizons) > EVERY_PULL_UP_TO
    can_skip = (skipping.can_skip(policy, world.arms) for policy in policies)
    if long_enough and world.steady and all(can_skip):
        seconds = sum(pilot.seconds for pilot in _skipping_pilots(policies, world, horizons))
        if seconds < sum(each):
            return Pace(seconds, True)
    drawing_means = 0.0 if isinstance(world, FixedMeans) else prices.BETA_DRAW_SECONDS * world.arms
    return Pace(sum(each) + drawing_means, False)


def pilot_regrets(
    policies: Sequence[Policy], world: World, horizons: Sequence[int], pulls: np.ndarray
) -> list[np.ndarray]:
    """A few plain runs of each policy, of shape (pulls, runs). No seed changes them."""
    if pace(policies, world, horizons).skips:
        return [pilot.regrets for pilot in _skipping_pilots(policies, world, horizons)]
    return [_stepping_pilot(policy, world, tuple(pulls.tolist())) for policy in policies]


def _stepping_seconds_each(policies: Sequence[Policy], world: World, horizon: int) -> list[float]:
    contested = standings.contested_pulls(world, horizon)
    return [stepping_seconds(policy, world.arms, horizon, contested) for policy in policies]


def _skipping_pilots(
    policies: Sequence[Policy], world: World, horizons: Sequence[int]
) -> list[skipping.Pilot]:
    most = max(_stepping_seconds_each(policies, world, max(horizons)))
    return [_skipping_pilot(policy, world, tuple(horizons), most) for policy in policies]


@lru_cache(maxsize=64)
def _skipping_pilot(
    policy: Policy, world: World, horizons: tuple[int, ...], seconds: float
) -> skipping.Pilot:
    return skipping.pilot(policy, world, log_spaced(horizons), seconds)


@lru_cache(maxsize=16)
def _stepping_pilot(policy: Policy, world: World, pulls: tuple[int, ...]) -> np.ndarray:
    samples = simulate([policy], world, pulls, _PILOT_RUNS, _PILOT_SEED, keep_runs=True).samples
    assert samples is not None
    return samples[0]
