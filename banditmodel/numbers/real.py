"""The number that a rule computes with when its decision must be exact."""

import math
import operator
from collections.abc import Callable
from contextvars import ContextVar
from fractions import Fraction
from numbers import Integral
from typing import Any

from flint import arb, fmpq

IN_EXACT_RULE = ContextVar("in an exact rule", default=False)  # then log(2) is exact too
_MOST_BITS = 10**6  # longer powers are kept as balls


class InexactError(ArithmeticError):
    """A float met exact arithmetic, or a comparison could not be settled."""


def rational(value: Fraction | int) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def _divide(top: Any, bottom: Any) -> Any:
    """Division by zero gives infinity or NaN, as it does in compiled code."""
    return float(top) * math.inf if bottom == 0 else top / bottom


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, float) or isinstance(exponent, float):
        return float(base) ** float(exponent)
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


def _floor(value: Any) -> Any:
    if isinstance(value, float):
        return value
    floor = value.floor().unique_fmpz() if isinstance(value, arb) else value.floor()
    if floor is None:
        raise InexactError(
            "it rounds an irrational number that is too near a whole one; add 1/10**9 to it"
        )
    return fmpq(floor)


def _arithmetic(operation: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    def forward(self: "Real", other: Any) -> Any:
        return self._apply(operation, self.value, self._plain(other))

    def reflected(self: "Real", other: Any) -> Any:
        return self._apply(operation, self._plain(other), self.value)

    return forward, reflected


def _comparison(operation: Callable[[Any, Any], bool]) -> Any:
    def compare(self: "Real", other: Any) -> Any:
        left, right = self.value, self._plain(other)
        if right is NotImplemented:
            return right
        if isinstance(left, float) or isinstance(right, float):
            return operation(float(left), float(right))
        if isinstance(left, arb) or isinstance(right, arb):
            if left is right or (isinstance(left, arb) and _same_ball(left, right)):
                return operation(0, 0)
            if arb(left).overlaps(arb(right)):
                raise InexactError("it compares irrational numbers that are too near to order")
        return operation(left, right)

    return compare


def _same_ball(left: arb, right: Any) -> bool:
    """Identical balls hundreds of bits long come from identical computations."""
    return isinstance(right, arb) and left.mid() == right.mid() and left.rad() == right.rad()


class Real:
    """A fraction for as long as possible, else a rigorous ball; or infinity, or NaN.

    It refuses finite floats, and comparisons that its balls cannot settle.
    """

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value if type(value) is fmpq else self._plain(value)
        if self.value is NotImplemented:
            raise TypeError(f"{value!r} is not a number")

    @classmethod
    def _plain(cls, value: Any) -> Any:
        if isinstance(value, Real):
            return value.value
        if isinstance(value, arb):
            if not value.is_finite():
                return math.nan
            modest = value.is_exact() and abs(value.man_exp()[1]) < _MOST_BITS
            return value.fmpq() if modest else value
        if isinstance(value, int | Integral):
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

    def _apply(self, operation: Callable[..., Any], left: Any, right: Any) -> Any:
        if left is NotImplemented or right is NotImplemented:
            return NotImplemented
        if isinstance(left, float) or isinstance(right, float):
            result = operation(float(left), float(right))
            return type(self)(int(result) if math.isfinite(result) else result)
        return type(self)(operation(left, right))

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(_divide)
    __floordiv__, __rfloordiv__ = _arithmetic(lambda x, y: _floor(_divide(x, y)))
    __mod__, __rmod__ = _arithmetic(lambda x, y: x - y * _floor(_divide(x, y)))
    __pow__, __rpow__ = _arithmetic(_power)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)

    def __neg__(self) -> "Real":
        return type(self)(-self.value)

    def __abs__(self) -> "Real":
        return type(self)(abs(self.value))

    def __bool__(self) -> bool:
        return self != 0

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
        return type(self)(-math.inf if self.value == 0 else arb(self.value).log())

    def exp(self) -> "Real":
        if isinstance(self.value, float):
            return type(self)(0 if self.value < 0 else self.value)
        return type(self)(arb(self.value).exp())


class LenientReal(Real):
    """A `Real` that reads a float as its shortest decimal: for checking ties in float runs."""

    __slots__ = ()

    @staticmethod
    def _from_float(value: float) -> fmpq:
        return rational(Fraction(str(value)))

    def __float__(self) -> float:
        return float(self.value)
