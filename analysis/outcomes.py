"""Beyond the mean: distributions, error rates and bias."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from banditproof.analysis import pacing, planner, significance
from banditproof.analysis.endings import Endings, grouped
from banditproof.analysis.estimates import NEAR_TIES, ROUNDING, warn_if_wide
from banditproof.analysis.question import Question
from banditproof.analysis.rows import PYTHON_ONLY, WorldRow
from banditproof.exact import all_means
from banditproof.exact.planner import final_counts
from banditproof.model import limits, memory
from banditproof.model.errors import BanditError, TooLargeError
from banditproof.model.kinds import Value
from banditproof.model.numbers.systems import Floats
from banditproof.model.policy import Policy
from banditproof.model.world import BetaPrior, FixedMeans, World
from banditproof.montecarlo.endings import simulated_endings
from banditproof.montecarlo.intervals import Interval, Sample
from banditproof.montecarlo.statistics import Moments

LEVELS = (0.05, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)


@dataclass(frozen=True, eq=False)
class Distribution:
    values: np.ndarray  # in rising order
    chances: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, chances: np.ndarray) -> "Distribution":
        mantissas, exponents = np.frexp(values)  # values that differ only by rounding are one
        _, first, place = np.unique(np.ldexp(mantissas.round(12), exponents), True, True)
        distinct = values[first]
        return cls(distinct, grouped(place, chances))

    def quantile(self, level: float) -> float:
        """The least value with at least this chance of no more."""
        at = int(np.searchsorted(np.cumsum(self.chances), level - 1e-11))
        return float(self.values[min(at, len(self.values) - 1)])

    def tail_mean(self, level: float) -> float:
        """The mean of the largest 1 - level of outcomes."""
        edge = self.quantile(level)
        return edge + float(np.maximum(self.values - edge, 0) @ self.chances) / (1 - level)

    def summary(self, measure: Callable[["Distribution", float], float]) -> dict[str, float]:
        return {str(level): measure(self, level) for level in LEVELS}


@dataclass(frozen=True)
class OutcomeRow(WorldRow):
    policy: str
    horizon: int
    method: str
    runs: int | None
    error: float  # of any one chance: at most this if exact, and with 95% confidence if simulated
    reward: float
    reward_variance: float
    regret: float
    low: float
    high: float
    regret_variance: float
    regret_quantiles: dict[str, float] | None
    regret_tail_means: dict[str, float] | None
    regret_distribution: list[list[float]] | None  # pairs of a regret and its chance
    pulls: list[list[float]]
    pulls_mean: list[float]
    pulls_variance: list[float]
    pulls_quantiles: list[dict[str, float]]
    pulls_tail_means: list[dict[str, float]]
    worse_majority: float
    names_best: float
    bias: list[float | None]
    mse: list[float | None]
    test: str | None = None
    alpha: float | None = None
    rejection: float | None = None
    worst_type_one_error: float | None = None
    critical_p: float | None = None
    critical_log_p: float | None = None  # for when critical_p underflows
    critical_z: float | None = None
    critical_error: float | None = None
    endings: Any = field(default=None, metadata=PYTHON_ONLY, repr=False, compare=False)

    def expectation(self, function: Callable[[Value, Value], Value]) -> Value:
        """Of `function(wins, losses)`, where `wins[k]` is arm k's final count."""
        return self.endings.expectation(function)


def _endings(
    policy: Policy, world: World, horizon: int, question: Question
) -> tuple[Endings, float, int | None]:
    """With the error of a chance, and the runs if it is simulated."""
    assert isinstance(question.numbers, Floats)
    numbers = Floats(question.numbers.tolerance / (horizon + 1) ** 2)  # enough for variances too
    policy = replace(policy, reducible=False)
    if planner.endings_are_exact(policy, world, question, horizon, numbers):
        (wins, losses, chance, error), _ = final_counts(
            policy, world, horizon, numbers, question.threads
        )
        assert isinstance(world, FixedMeans | BetaPrior)
        warn_if_wide(
            "each chance", error, question.numbers.tolerance, f"{ROUNDING}, or {NEAR_TIES}"
        )
        endings = Endings(wins, losses, chance, world)
        return endings, error + endings.rounding, None
    runs = question.runs or pacing.default_runs(
        pacing.stepping_seconds(policy, world.arms, horizon)
    )
    memory.require(120.0 * runs * world.arms, "use fewer runs", "keeping every run")
    wins, losses, means = simulated_endings(
        policy, world, horizon, runs, question.seed, question.threads
    )
    truth = world if isinstance(world, FixedMeans) else means
    return Endings(wins, losses, np.full(runs, 1 / runs), truth), chance_error(runs), runs


def chance_error(runs: int) -> float:
    """The 95% half-width at a chance of 1/2. Counts are whole, so it needs half a run more."""
    return min(0.98 / runs**0.5 + 0.5 / runs, 1)


def _estimation(endings: Endings) -> dict[str, Any]:
    """How well the sample means serve."""
    pulled, is_best = endings.pulls > 0, endings.is_best()
    means = np.divide(endings.wins, endings.pulls, out=np.full(pulled.shape, -1.0), where=pulled)
    named = means == means.max(axis=0)
    truth, spread = endings.mean_and_spread()
    errors, seen = (means - truth) * pulled, endings.mean(pulled)

    def given_pulled(values: np.ndarray) -> list[float | None]:
        return [
            float(x / p) if p else None for x, p in zip(endings.mean(values), seen, strict=True)
        ]

    return {
        "worse_majority": float(
            endings.mean((2 * endings.pulls > endings.horizon) * (1 - is_best)).sum()
        ),
        "names_best": float(endings.mean((named * is_best).sum(axis=0) / named.sum(axis=0))),
        "bias": given_pulled(errors),
        "mse": given_pulled(errors**2 + spread * pulled),
    }


def _calibration(
    policy: Policy, horizon: int, test: str, alpha: float, question: Question
) -> dict[str, Any]:
    """Always exact, and left out where that is out of reach."""
    try:
        policy.check(all_means.UNIFORM, horizon)
    except BanditError:  # the policy has no meaning for some equal means
        return {}
    if not planner.calibrates(policy, question, horizon):
        return {}
    states = all_means.coefficients(policy, horizon, question.threads)
    if states.error > 1e-6:  # ties that cannot be settled leave too much open
        return {}
    chosen = significance.TESTS[test]
    found = significance.calibrated(chosen, alpha, states)
    log_p = -math.inf if found.critical is None else chosen.log_p(found.critical)
    finite = math.isfinite(log_p)  # JSON has no infinity
    return {
        "worst_type_one_error": found.worst_error,
        "critical_p": math.exp(log_p),
        "critical_log_p": log_p if finite else None,
        "critical_z": found.critical if chosen.is_z and finite else None,
        "critical_error": found.critical_error,
    }


def _regret_interval(
    regret: float, regrets: np.ndarray | None, error: float, runs: int | None, most: float
) -> tuple[float, float]:
    if runs and regrets is not None:
        moments = Moments.of(np.ascontiguousarray(regrets[None], float))
        (low,), (high,) = Sample.within(moments, Interval(np.zeros(1), np.array([most]))).interval()
        return float(low), float(high)
    half = most * error
    return max(regret - half, 0.0), math.nextafter(regret + half, math.inf) if half else regret


def outcome_row(
    named: tuple[str, Policy],
    world: World,
    horizon: int,
    question: Question,
    test: str | None,
    alpha: float,
) -> OutcomeRow:
    """With two arms, the rejections are Fisher's unless `test` is given, which adds its
    calibration."""
    label, policy = named
    if (horizon + 1) * world.arms > limits.LISTED_PULLS:
        raise TooLargeError(
            "outcomes lists every count of pulls, so horizon times arms can be at most "
            f"{limits.LISTED_PULLS:,}"
        )
    if question.precision:
        raise BanditError("outcomes has many measures and no one precision; set --runs instead")
    if test and world.arms != 2:
        raise BanditError(f"a test compares two arms, not {world.arms}; leave out --test")
    endings, error, runs = _endings(policy, world, horizon, question)
    regrets, (regret, variance) = endings.regrets(), endings.regret_moments()
    most = horizon * world.largest_gap
    low, high = _regret_interval(regret, regrets, error, runs, most)
    spread = None if regrets is None else Distribution.of(regrets, endings.chance)
    counts = np.arange(horizon + 1.0)
    pulls = [Distribution(counts, grouped(n, endings.chance, horizon + 1)) for n in endings.pulls]
    testing: dict[str, Any] = {}
    if world.arms == 2:
        rejected = significance.TESTS[test or "fisher"].rejects(endings.wins, endings.losses, alpha)
        testing = {
            "test": test or "fisher",
            "alpha": alpha,
            "rejection": float(endings.mean(rejected)),
        }
        testing |= _calibration(policy, horizon, test, alpha, question) if test else {}
    rewards = endings.wins.sum(axis=0)
    return OutcomeRow(
        world=world,
        policy=label,
        horizon=horizon,
        method="simulate" if runs else "exact",
        runs=runs,
        error=error,
        reward=float(endings.mean(rewards)),
        reward_variance=endings.variance(rewards),
        regret=regret,
        low=low,
        high=high,
        regret_variance=variance,
        regret_quantiles=spread.summary(Distribution.quantile) if spread else None,
        regret_tail_means=spread.summary(Distribution.tail_mean) if spread else None,
        regret_distribution=np.column_stack([spread.values, spread.chances]).tolist()
        if spread
        else None,
        pulls=[each.chances.tolist() for each in pulls],
        pulls_mean=endings.mean(endings.pulls).tolist(),
        pulls_variance=[endings.variance(n) for n in endings.pulls],
        pulls_quantiles=[each.summary(Distribution.quantile) for each in pulls],
        pulls_tail_means=[each.summary(Distribution.tail_mean) for each in pulls],
        **_estimation(endings),
        **testing,
        endings=endings,
    )
