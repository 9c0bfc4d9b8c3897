"""A number with the interval that says how good it is, at each point of a curve."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from flint import arb

from banditproof.model.errors import warn
from banditproof.model.kinds import ExactValue, Scalar
from banditproof.model.numbers.systems import NumberSystem, Precise, Symbolic, outward
from banditproof.montecarlo.intervals import MISS, Interval, Sample

ROUNDING, NEAR_TIES = "the rounding of floats", "near ties that cannot be settled"


class Estimate(NamedTuple):
    """The floats are None for symbolic results. `exact` and `value` are None for floats."""

    number: float | None
    low: float | None
    high: float | None
    exact: str | None = None
    value: ExactValue = None  # a Fraction, an mpmath number or a sympy expression


def warn_if_wide(subject: object, width: float, tolerance: float, cause: str) -> None:
    if width > tolerance:
        warn(
            f"the interval for {subject} is {width:.1e} wide, more than the tolerance, because of "
            f"{cause}"
        )


def estimate(number: Scalar, numbers: NumberSystem, factored: bool = False) -> Estimate:
    """An exact number in the forms that users get."""
    if isinstance(numbers, Symbolic):
        expression = numbers.to_sympy(number, factored)
        return Estimate(None, None, None, str(expression), expression)
    if not isinstance(numbers, Precise):
        fraction = Fraction(int(number.p), int(number.q))
        return Estimate(float(fraction), float(fraction), float(fraction), str(number), fraction)
    import mpmath

    with numbers.working():
        digits = "0" if number.contains(0) else number.str(numbers.digits, radius=False)
        if (
            number.rel_accuracy_bits() < 3.3 * numbers.digits
            and number.rad() > arb(10) ** -numbers.digits
        ):
            digits = number.str(
                numbers.digits, more=True
            )  # the ball itself, since a tie widened it
        mantissa, exponent = number.mid().man_exp()
        with mpmath.workdps(numbers.digits):
            value = mpmath.mpf((int(mantissa), int(exponent)))
        return Estimate(float(number), *outward(number), digits, value)


@dataclass(frozen=True, eq=False)
class Curve:
    """A regret, or a difference of regrets, after each number of pulls in `pulls`."""

    pulls: np.ndarray
    values: np.ndarray  # floats, or numbers of an exact system
    numbers: NumberSystem
    low: np.ndarray | None = None  # for floats
    high: np.ndarray | None = None
    arm_chances: np.ndarray | None = None  # exact only: row t is for pull t + 1
    runs: int | None = None
    sample: Sample | None = None  # simulated only
    approximate: np.ndarray | None = None  # where the interval trusts the policy to recover
    samples: np.ndarray | None = None  # each run's value, if asked for: (points, runs)

    @property
    def method(self) -> str:
        return "exact" if self.runs is None else "simulate"

    @cached_property
    def stderr(self) -> np.ndarray | None:
        return self.sample.moments.stderr if self.sample else None

    @cached_property
    def band(self) -> Interval | None:
        """A simulated curve's intervals, widened to hold at all its points at once."""
        return self.sample.interval(MISS / len(self.pulls)) if self.sample else None

    def place(self, pulls: int) -> int:
        return int(np.searchsorted(self.pulls, pulls))

    def at(self, pulls: int, factored: bool = False) -> Estimate:
        place = self.place(pulls)
        if self.low is None or self.high is None:
            return estimate(self.values[place], self.numbers, factored)
        return Estimate(float(self.values[place]), float(self.low[place]), float(self.high[place]))

    def approximate_at(self, pulls: int) -> bool:
        return self.approximate is not None and bool(self.approximate[self.place(pulls)])

    def error_at(self, pulls: int) -> float | None:
        return None if self.stderr is None else float(self.stderr[self.place(pulls)])

    def only(self, pulls: np.ndarray) -> "Curve":
        """An exact curve at some of its points."""
        at = np.searchsorted(self.pulls, pulls)
        low, high = (None if ends is None else ends[at] for ends in (self.low, self.high))
        return replace(self, pulls=pulls, values=self.values[at], low=low, high=high)

    def sharpened(self, start: "Curve") -> "Curve":
        """An exact regret in floats, with its first points taken from a narrower curve. Regret
        never falls, so each column can be made to rise across the join."""
        later = self.pulls > start.pulls[-1]

        def rising(narrow: np.ndarray | None, wide: np.ndarray | None) -> np.ndarray:
            assert narrow is not None and wide is not None
            return np.maximum.accumulate(np.append(narrow, wide[later]))

        early_chances, chances = start.arm_chances, self.arm_chances
        assert early_chances is not None and chances is not None
        return replace(
            self,
            pulls=np.append(start.pulls, self.pulls[later]),
            values=rising(start.values, self.values),
            low=rising(start.low, self.low),
            high=rising(start.high, self.high),
            arm_chances=np.concatenate([early_chances, chances[len(early_chances) :]]),
        )

    def less(self, other: "Curve") -> "Curve":
        """The difference of two exact curves."""
        with self.numbers.working():
            difference = replace(self, values=self.values - other.values, arm_chances=None)
        if self.low is None or other.low is None:
            return difference
        return replace(difference, low=self.low - other.high, high=self.high - other.low)

    def ceiling(self) -> np.ndarray:
        """The upper end of each point's interval, in floats."""
        return self.values.astype(float) if self.high is None else self.high

    def roof(self) -> np.ndarray:
        """The counterpart of `floor`."""
        if self.band is not None:
            return self.band.high
        return self.values if self.high is None else self.high

    def floor(self) -> np.ndarray:
        """What the curve is surely above, at all its points at once. Balls stand for themselves."""
        if self.band is not None:
            return self.band.low
        return self.values if self.low is None else self.low
