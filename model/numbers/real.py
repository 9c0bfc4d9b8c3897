"""The number that a rule computes with when its decision must be exact."""

import math
import operator
from collections.abc import Callable
from contextvars import ContextVar
from fractions import Fraction
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np
from flint import arb, fmpq

from banditproof.model.kinds import Scalar
from banditproof.model.numbers.identities import Origin, provably_equal

IN_EXACT_RULE = ContextVar("in an exact rule", default=False)  # then log(2) is exact too
_SIMPLE_DENOMINATOR = 10**4
_MOST_BITS = 10**6  # longer fractions are kept as balls
_VAST = arb(2) ** _MOST_BITS


class InexactError(ArithmeticError):
    """A float met exact arithmetic, or a comparison could not be settled."""


class TooNearError(InexactError):
    """More bits might settle it."""


def rational(value: Fraction | int) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def _sign(value: Scalar) -> float:
    """All that matters of a number that meets infinity. A float could overflow or vanish."""
    if isinstance(value, float):
        return value
    if isinstance(value, arb) and value.contains(0):
        raise TooNearError("it needs the sign of an irrational number that is too near 0")
    return float((value > 0) - (value < 0))


def _divide(top: Scalar, bottom: Scalar) -> Scalar:
    """Division by zero gives infinity or NaN, as it does in compiled code."""
    return _sign(top) * math.inf if bottom == 0 else top / bottom


def _power(base: Scalar, exponent: Scalar) -> Scalar:
    if isinstance(base, float) or isinstance(exponent, float):
        return float(base) ** float(exponent)
    if isinstance(base, arb) and isinstance(exponent, fmpq) and exponent == 0:
        return fmpq(1)
    if base == 0 or base == 1:
        return fmpq(1) if exponent == 0 or base == 1 else base if exponent > 0 else math.inf
    if isinstance(base, fmpq) and isinstance(exponent, fmpq):
        if abs(exponent) * base.height_bits() > _MOST_BITS:
            return arb(base) ** arb(exponent)
        if exponent.q == 1:
            return base ** int(exponent)
        if base > 0 and exponent.q < 64:
            root = fmpq(base.p.root(int(exponent.q)), base.q.root(int(exponent.q)))
            if root ** int(exponent.q) == base:
                return root ** int(exponent.p)
    return arb(base) ** arb(exponent)


def _only_whole(ball: arb) -> fmpq | None:
    """The one whole number in `ball`. flint's own search aborts on a vast or minute ball."""
    if not (abs(ball) < _VAST and ball.rad() < 0.25):
        return None
    nearest = (ball.mid() + 0.5).mid().floor() if not ball.is_integer() else ball
    return nearest.fmpq() if nearest.is_exact() and ball.contains(nearest) else None


def _floor(value: Scalar) -> Scalar:
    if isinstance(value, float):
        return value
    if isinstance(value, fmpq):
        return fmpq(value.floor())
    if not value.rad() < 0.25 or not abs(value) < _VAST:
        raise TooNearError("it rounds a number that is too large to be known to the last unit")
    if (floor := _only_whole(value.floor())) is None:
        raise TooNearError(
            "it rounds an irrational number that is too near a whole one; add 1/10**9 to it"
        )
    return floor


def _is_undefined(step: str, operands: tuple["Real", ...]) -> bool:
    """Why a ball is not finite: there is surely no such number, as with the root of -1."""
    if step == "power":
        return bool(operands[0].value < 0) and not arb(operands[1].value).contains_integer()
    return step in ("log", "lgamma", "gamma") and bool(operands[0].value <= 0)


def _arithmetic(operation: Callable[[Scalar, Scalar], Scalar]) -> tuple[Any, Any]:
    def forward(self: "Real", other: Scalar) -> Scalar:
        return self._apply(operation, self, other)

    def reflected(self: "Real", other: Scalar) -> Scalar:
        return self._apply(operation, other, self)

    return forward, reflected


def _comparison(operation: Callable[[Scalar, Scalar], bool]) -> Any:
    def compare(self: "Real", other: Scalar) -> Scalar:
        left, right = self.value, self._plain(other)
        if right is NotImplemented:
            return right
        if isinstance(left, float) or isinstance(right, float):
            return operation(_sign(left), _sign(right))
        has_ball = isinstance(left, arb) or isinstance(right, arb)
        if has_ball and arb(left).overlaps(arb(right)):
            if provably_equal(self.source, type(self)(other).source):
                return operation(0, 0)
            raise TooNearError("it compares irrational numbers that are too near to order")
        return operation(left, right)

    return compare


class Real:
    """A fraction for as long as possible, else a rigorous ball; or infinity, or NaN.

    It refuses finite floats, and comparisons that its balls cannot settle.
    """

    __slots__ = ("origin", "value")

    def __init__(self, value: Scalar) -> None:
        self.value = value if type(value) is fmpq else self._plain(value)
        if self.value is NotImplemented:
            raise TypeError(f"{value!r} is not a number")
        self.origin: Origin | None = value.origin if isinstance(value, Real) else None

    @property
    def source(self) -> Origin | fmpq:
        """A fraction, or the steps that gave a ball."""
        if isinstance(self.value, arb) and self.origin is None:
            self.origin = Origin(f"ball {self.value.mid().man_exp()} {self.value.rad().man_exp()}")
        return self.origin or self.value

    @property
    def identity(self) -> str | int:
        """Shared only by equal numbers."""
        return self.source.digest if isinstance(self.source, Origin) else str(self.value)

    def _from(self, step: str, value: Scalar, *operands: "Real") -> "Real":
        """A result that knows its origin; or the whole number that it can be proved to be."""
        if isinstance(value, arb) and not value.is_finite() and not _is_undefined(step, operands):
            raise TooNearError("it needs a number that is too large, or too near 0, to hold")
        found = type(self)(value)
        if isinstance(found.value, arb):
            found.origin = Origin(step, *(operand.source for operand in operands))
            whole = _only_whole(found.value)
            if whole is not None and provably_equal(found.origin, whole):
                return type(self)(whole)
        return found

    @classmethod
    def _plain(cls, value: Scalar) -> Scalar:
        if isinstance(value, Real):
            return value.value
        if isinstance(value, arb):
            if not value.is_finite():
                return math.nan
            modest = value.is_exact() and abs(value.man_exp()[1]) < _MOST_BITS
            return value.fmpq() if modest else value
        if isinstance(value, int | Integral | np.bool_):
            return fmpq(int(value))
        if isinstance(value, float):
            if value in (0, 1):  # as in np.zeros and np.ones
                return fmpq(int(value))
            return cls._from_float(value) if math.isfinite(value) else float(value)
        if isinstance(value, Fraction):
            return rational(value)
        return value if isinstance(value, fmpq) else NotImplemented

    @staticmethod
    def _from_float(value: float) -> fmpq:
        raise InexactError(
            f"the float {value} slipped into exact arithmetic; make it a parameter, "
            "or divide by a whole number instead (x / 2, not 0.5 * x)"
        )

    def _apply(self, operation: Callable[..., Scalar], first: Scalar, second: Scalar) -> Scalar:
        kind, left, right = type(self), self._plain(first), self._plain(second)
        if left is NotImplemented or right is NotImplemented:
            return NotImplemented
        if isinstance(left, float) or isinstance(right, float):
            if operation is _power and left == -math.inf and not isinstance(right, float):
                return kind(math.inf) ** second * kind(-1) ** second
            if operation is _power:
                left = left if isinstance(left, float) else _sign(left) * 2 ** _sign(abs(left) - 1)
            result = operation(left if operation is _power else _sign(left), _sign(right))
            return kind(int(result) if math.isfinite(result) else result)
        if isinstance(left, fmpq) and isinstance(right, fmpq) and operation is not _power:
            result = operation(left, right)
            if isinstance(result, float) or result.height_bits() <= _MOST_BITS:
                return kind(result)
            # Each round of a loop can double the digits.
            return self._from(f"long {hash(result)}", arb(result))
        if operation is _divide and isinstance(right, arb):
            _sign(right)
        step = operation.__name__.strip("_")
        return self._from(step, operation(left, right), kind(first), kind(second))

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(_divide)
    __pow__, __rpow__ = _arithmetic(_power)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)

    def __floordiv__(self, other: Scalar) -> Scalar:
        quotient = self / other
        return type(self)(_floor(quotient.value)) if isinstance(quotient, Real) else quotient // 1

    def __rfloordiv__(self, other: Scalar) -> Scalar:
        return type(self)(other) // self

    def __mod__(self, other: Scalar) -> Scalar:
        return self - other * (self // other)

    def __rmod__(self, other: Scalar) -> Scalar:
        return type(self)(other) % self

    def __neg__(self) -> "Real":
        return 0 - self

    def __pos__(self) -> "Real":
        return self

    def __abs__(self) -> "Real":
        return self._from("abs", abs(self.value), self)

    def __bool__(self) -> bool:
        return self != 0

    def __hash__(self) -> int:
        """A fraction finds its entry in a dictionary. Equal balls may look different."""
        if isinstance(self.value, arb):
            raise TypeError("an irrational number cannot be a key")
        is_fraction = isinstance(self.value, fmpq)
        return hash(Fraction(int(self.value.p), int(self.value.q)) if is_fraction else self.value)

    def __floor__(self) -> int:
        return int(_floor(self.value))

    def __ceil__(self) -> int:
        return -math.floor(-self)

    def __int__(self) -> int:
        return math.floor(self) if self >= 0 else math.ceil(self)

    def __index__(self) -> int:
        if self != int(self):
            raise TypeError(f"{self} is not a whole number")
        return int(self)

    def __float__(self) -> float:
        raise InexactError(
            "a float slipped into exact arithmetic; use banditproof.log, sqrt and exp, not math's"
        )

    def __repr__(self) -> str:
        return str(self.value)

    def sqrt(self) -> "Real":
        return self ** fmpq(1, 2)

    def log(self) -> "Real":
        if isinstance(self.value, float):
            return type(self)(self.value if self.value > 0 else math.nan)
        return type(self)(-math.inf) if _sign(self.value) == 0 else self.special("log")

    def exp(self) -> "Real":
        if isinstance(self.value, float):
            return type(self)(0 if self.value < 0 else self.value)
        return self.special("exp")

    def special(self, name: str) -> "Real":
        """A function of balls, by its name in flint."""
        return self._from(name, getattr(arb(self.value), name)(), self)


class LenientReal(Real):
    """A `Real` that takes floats: the exact meaning of a rule that is run in floats."""

    __slots__ = ()

    @staticmethod
    @lru_cache(maxsize=1024)
    def _from_float(value: float) -> fmpq:
        """Its shortest decimal. But Python works out `1 / 3` and `3 * 0.1` before we see them, so
        a long decimal that is within rounding of a simple fraction means that fraction."""
        decimal = Fraction(str(value))
        simple = decimal.limit_denominator(_SIMPLE_DENOMINATOR)
        is_long = float(f"{value:.15g}") != value or decimal.denominator > 10**14
        is_near = abs(simple - decimal) <= 2 * math.ulp(value)
        # Near a long fraction is chance, and just short of 1, as in 1 - 1e-16, is on purpose.
        is_telling = abs(simple.numerator) * simple.denominator < 10**10 and abs(simple) != 1
        return rational(simple if is_long and is_near and is_telling else decimal)
