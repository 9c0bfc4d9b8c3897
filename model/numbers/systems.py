"""The four number systems of the exact engine."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np
from flint import arb, fmpq, fmpq_mpoly_ctx

from banditproof.model.errors import BanditError
from banditproof.model.kinds import ExactValue, Scalar
from banditproof.model.numbers import pickling
from banditproof.model.numbers.precision import precision
from banditproof.model.numbers.real import rational

DECISION_BITS = 256  # irrational indices are ordered at this precision or more

pickling.register()


def outward(ball: arb) -> tuple[float, float]:
    """The nearest floats that enclose a ball."""
    low, high = float(ball.lower()), float(ball.upper())
    return (
        low if ball >= low else math.nextafter(low, -math.inf),
        high if ball <= high else math.nextafter(high, math.inf),
    )


class NumberSystem(ABC):
    name: ClassVar[str]
    dtype: ClassVar[Any] = object

    @abstractmethod
    def of(self, value: Scalar) -> Scalar:
        """An int, Fraction, fmpq or ball as a number of this system."""

    def array(self, values: Sequence[Scalar] | np.ndarray) -> np.ndarray:
        return np.fromiter((self.of(value) for value in values), self.dtype, len(values))

    def working(self) -> AbstractContextManager[object]:
        """Sets the precision of balls for a computation in this system."""
        return precision(DECISION_BITS)


@dataclass(frozen=True)
class Floats(NumberSystem):
    """Floats. States of negligible mass are dropped, and the interval allows for them."""

    name = "float"
    dtype = np.float64
    tolerance: float = 1e-9

    def of(self, value: Scalar) -> float:
        return float(value)


@dataclass(frozen=True)
class Rationals(NumberSystem):
    name = "rational"

    def of(self, value: Scalar) -> Scalar:
        if not isinstance(value, arb):
            return value if isinstance(value, fmpq) else rational(value)
        if not value.is_exact():
            raise self.refusal()
        return value.fmpq()

    def refusal(self) -> BanditError:
        return BanditError(
            f"this answer rests on irrational numbers, so it has no {self.name} form; "
            "use --numbers precise"
        )


@dataclass(frozen=True)
class Precise(NumberSystem):
    """Balls: a midpoint, and a radius that rigorously covers all rounding."""

    name = "precise"
    digits: int = 30
    guard_bits: int = 96

    def of(self, value: Scalar) -> arb:
        return arb(rational(value) if isinstance(value, Fraction) else value)

    def working(self) -> AbstractContextManager[object]:
        bits = math.ceil(self.digits * math.log2(10)) + self.guard_bits
        return precision(max(bits, DECISION_BITS))


@dataclass(frozen=True)
class Symbolic(Rationals):
    """Polynomials in the means.

    1 - p is a variable of its own until `expand`, so each state's mass stays one term.
    """

    name = "symbolic"
    symbols: tuple[str, ...] = ()

    @property
    def _ring(self) -> Any:
        return fmpq_mpoly_ctx.get(("x", 2 * max(1, len(self.symbols))))

    def mean_and_complement(self, symbol: str) -> tuple[Scalar, Scalar]:
        at = 2 * self.symbols.index(symbol)
        return self._ring.gen(at), self._ring.gen(at + 1)

    def expand(self, value: Scalar) -> Scalar:
        """`value` as a polynomial in the means alone."""
        means = self._ring.gens()[::2]
        return (self._ring.constant(0) + value).compose(*(x for p in means for x in (p, 1 - p)))

    def to_sympy(self, value: Scalar, factored: bool = False) -> ExactValue:
        import sympy

        symbols = [sympy.Symbol(name) for name in self.symbols]

        def convert(polynomial: Scalar) -> ExactValue:
            return sympy.Add(
                *(
                    sympy.Mul(
                        sympy.Rational(int(scale.p), int(scale.q)),
                        *(x ** int(n) for x, n in zip(symbols, powers[::2], strict=False)),
                    )
                    for powers, scale in polynomial.terms()
                )
            )

        polynomial = self.expand(value)
        if not factored or polynomial.is_constant():
            return convert(polynomial)
        scale, factors = polynomial.factor()
        parts = [convert(factor) ** int(power) for factor, power in factors]
        leading = [] if scale == 1 else [sympy.Rational(int(scale.p), int(scale.q))]
        return sympy.Mul(*leading, *parts, evaluate=False)
