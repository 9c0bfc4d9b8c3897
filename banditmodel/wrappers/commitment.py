"""What a wrapper declares when one decision can cover several pulls."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from banditmodel.numbers.real import LenientReal, Real
from banditmodel.rules.failure import evaluated
from banditmodel.rules.rule import Part, converted
from banditmodel.rules.ties import SLACK


@dataclass(frozen=True)
class Length:
    """A rule for how many pulls a decision may cover. Its value is rounded down."""

    name: str
    pulls: Part  # (the chosen arm's wins, its losses, t, params) -> a number, 1 or more
    params: tuple[Any, ...] = ()
    prepare: Callable[[], None] = lambda: None  # checks that `pulls` can be compiled
    users: tuple[Any, ...] = ()  # the user's function, if it is one

    def exact(self, wins: int, losses: int, t: int, real: type[Real]) -> float:
        def whole() -> float:
            value = real(
                self.pulls(real(wins), real(losses), real(t), converted(self.params, real))
            )
            if real is LenientReal:
                value *= 1 + Fraction(SLACK)  # as the simulator does
            if not value >= 1:
                raise ArithmeticError(f"it gave {value}, and a decision covers 1 pull or more")
            return math.floor(value) if value < 10**15 else math.inf

        return evaluated(self.name, lambda: f"wins {wins}, losses {losses}, t = {t}", whole)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Commitment:
    """The state carried is (arm, left, cap). The rule is asked whenever `left` is 0.

    A decision starts with `left` set by `length`, or else to `cap`. After each pull,
    `after(left, cap, won, terms)` gives the new `left` and `cap`. It runs on scalars, on arrays
    and in kernels.
    """

    cap: float
    after: Callable[..., tuple[Any, Any]]
    terms: tuple[float, float] = (0.0, 0.0)
    length: Length | None = None
