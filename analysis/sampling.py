"""Simulating one job: its checkpoints, whether bad starts are sampled, and its intervals."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from banditproof.analysis import pacing
from banditproof.analysis.estimates import Curve
from banditproof.analysis.question import Question
from banditproof.model import limits, memory
from banditproof.model.errors import TooLargeError
from banditproof.model.numbers.systems import Floats
from banditproof.model.policy import Policy
from banditproof.model.world import World
from banditproof.montecarlo import unseen
from banditproof.montecarlo.driver import Simulation
from banditproof.montecarlo.intervals import Interval, Reach, Sample
from banditproof.montecarlo.rare_starts import Tilt
from banditproof.montecarlo.simulate import simulate
from banditproof.montecarlo.skipping import simulate_skipping
from banditproof.montecarlo.statistics import Moments

_FEWEST_TILTED = 128  # fewer runs would meet too few bad starts to rule anything out
_AFFORDABLE = 0.5  # standard errors that one worst run may add to the mean of plain runs


class Sampler:
    """The simulation of one job, whole or in blocks of runs."""

    def __init__(
        self,
        policies: Sequence[Policy],
        world: World,
        horizons: list[int],
        question: Question,
        dense: bool = False,
        keep_runs: bool = False,
    ) -> None:
        self.policies, self.world, self.horizons = policies, world, horizons
        self.question, self.keep_runs = question, keep_runs
        self.seconds, self.skips = pacing.pace(policies, world, horizons)
        self.runs = question.runs or pacing.default_runs(self.seconds / len(policies))
        if question.precision:
            self.runs = max(self.runs, _FEWEST_TILTED)
        if keep_runs and not dense:
            self.pulls = np.array(horizons)
        elif self.skips:
            self.pulls = pacing.log_spaced(horizons)
        else:
            self.pulls = pacing.checkpoints(horizons, dense)
        self.worst = self.pulls * world.largest_gap
        self.tilts = self._choose_tilts()

    @property
    def tilted(self) -> bool:
        return self.tilts[0].depth > 0

    def _choose_tilts(self) -> list[Tilt]:
        """Runs stay plain where allowing for the worst possible run widens the interval little.
        Kept runs must be plain draws, and where the means move a bad start is not the only danger.
        """
        plain = [Tilt.none(len(self.pulls))] * len(self.policies)
        if self.keep_runs or self.runs < _FEWEST_TILTED or not self.world.steady:
            return plain
        pilots = pacing.pilot_regrets(self.policies, self.world, self.horizons, self.pulls)
        deviation = min(float(regrets[-1].std()) for regrets in pilots)
        if self.worst[-1] <= _AFFORDABLE * deviation * math.sqrt(self.runs):
            return plain
        return [
            Tilt.around(np.median(regrets, axis=1), max(self.horizons), self.seconds)
            for regrets in pilots
        ]

    def run(self, runs: int, seed: int, first_run: int = 0) -> Simulation:
        if self.keep_runs:
            size = 8.0 * runs * len(self.pulls) * len(self.policies)
            memory.require(size, "keep fewer runs", "keeping every run")
        engine = simulate_skipping if self.skips else simulate
        job = (self.policies, self.world, self.pulls, runs, seed, self.question.threads)
        return engine(*job, tilts=self.tilts, keep_runs=self.keep_runs, first_run=first_run)

    def whole(self) -> list[Curve]:
        found = self.run(self.runs, self.question.seed)
        if self.question.precision:
            found = self._to_precision(found, self.question.precision)
        return self.curves(found)

    def curves(self, found: Simulation) -> list[Curve]:
        """Each policy's curve, then each later policy's less the first's."""
        each = map(self._regret_curve, self.policies, self.tilts, found.regrets)
        first, *later = curves = list(each)
        differences = [
            self._difference_curve(first, curve, moments)
            for curve, moments in zip(later, found.differences, strict=True)
        ]
        if found.samples:
            curves = [replace(c, samples=x) for c, x in zip(curves, found.samples, strict=True)]
        return curves + differences

    def _regret_curve(self, policy: Policy, tilt: Tilt, moments: Moments) -> Curve:
        full = reach = unseen.full_reach(moments.mean, self.worst, tilt)
        if self.tilted:
            near = unseen.reach_if_recovering(policy, self.world, self.pulls)
            reach = Reach(np.minimum(full.below, near.below), np.minimum(full.above, near.above))
        narrowed = (reach.below < full.below) | (reach.above < full.above)
        return self._curve(Sample(moments, reach, Interval(0 * self.worst, self.worst)), narrowed)

    def _difference_curve(self, first: Curve, later: Curve, moments: Moments) -> Curve:
        assert first.sample and later.sample
        assert first.approximate is not None and later.approximate is not None
        reach = later.sample.reach.less(first.sample.reach)
        sample = Sample(moments, reach, Interval(-self.worst, self.worst))
        return self._curve(sample, first.approximate | later.approximate)

    def _curve(self, sample: Sample, approximate: np.ndarray) -> Curve:
        return Curve(
            self.pulls,
            sample.estimate,
            Floats(),
            *sample.interval(),
            runs=sample.moments.runs,
            sample=sample,
            approximate=approximate,
        )

    def _to_precision(self, found: Simulation, precision: float) -> Simulation:
        """Stein's rule, repeated: each stage only sizes the next, which has fresh runs.

        Stopping when the variance happens to look small would favour the samples that missed the
        rare bad runs. So a stage is judged, and its interval drawn, with the largest spread so far.
        """
        asked = np.searchsorted(self.pulls, self.horizons)

        def half_width(sample: Sample, runs: int) -> float:
            low, high = sample._replace(moments=sample.moments.as_if_from(runs)).interval()
            return float((high - low)[asked].max()) / 2

        for stage in range(1, 1000):
            answer = self.curves(found)[-1].sample
            assert answer is not None
            runs = answer.moments.runs
            if half_width(answer, runs) <= precision:
                break
            runs = math.ceil(1.5 * runs)
            while half_width(answer, runs) > 0.9 * precision:
                runs = math.ceil(1.1 * runs)
                if runs > limits.RUNS:
                    raise TooLargeError(
                        f"that precision needs over {limits.RUNS:.0e} runs; ask for less"
                    )
            fresh = self.run(runs, self.question.seed + stage * limits.SEED)
            found = fresh.at_least_as_spread_as(found)
        return found
