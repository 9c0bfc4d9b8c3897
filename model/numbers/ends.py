"""Arithmetic on the two ends of an enclosure, which are floats in a kernel or else arrays."""

from collections.abc import Callable

import numpy as np

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.kinds import Value

Ends = tuple[Value, ...]  # low, high

_ROUNDING, _LIBRARY = 2.0**-52, 2.0**-50  # relative errors: of + - * /, and of exp and powers
_TINY = 5e-324  # covers underflow


@jitable
def _widened(low: Value, high: Value, error: float, exact: Value) -> Ends:
    """Results that are 0 stay so where they are `exact`, since a chance of 0 makes no states.
    An end that overflow has made NaN becomes infinite."""
    tiny = where(exact, 0.0, _TINY)
    lower, higher = low - (np.abs(low) * error + tiny), high + (np.abs(high) * error + tiny)
    return np.fmax(lower, where(low >= 0, 0.0, -np.inf)), np.fmin(higher, np.inf)


@jitable
def _is_zero(x: Ends) -> Value:
    return (x[0] == 0) & (x[1] == 0)


@jitable
def _around(corners: tuple[Value, Value, Value, Value], error: float, exact: Value) -> Ends:
    """For an operation that is monotone in each operand. A corner such as 0 times infinity is NaN,
    and the corners beside it give its range."""
    a, b, c, d = corners
    low, high = np.fmin(np.fmin(a, b), np.fmin(c, d)), np.fmax(np.fmax(a, b), np.fmax(c, d))
    return _widened(low, high, error, exact)


@jitable
def add(x: Ends, y: Ends) -> Ends:
    return _widened(x[0] + y[0], x[1] + y[1], _ROUNDING, True)


@jitable
def subtract(x: Ends, y: Ends) -> Ends:
    return _widened(x[0] - y[1], x[1] - y[0], _ROUNDING, True)


@jitable
def multiply(x: Ends, y: Ends) -> Ends:
    corners = (x[0] * y[0], x[0] * y[1], x[1] * y[0], x[1] * y[1])
    return _around(corners, _ROUNDING, _is_zero(x) | _is_zero(y))


@jitable
def divide(x: Ends, y: Ends) -> Ends:
    """Where the divisor may be 0, nothing is known but perhaps the sign."""
    corners = (x[0] / y[0], x[0] / y[1], x[1] / y[0], x[1] / y[1])
    low, high = _around(corners, _ROUNDING, _is_zero(x))
    unknown, least = (y[0] <= 0) & (y[1] >= 0), where((x[0] >= 0) & (y[0] >= 0), 0.0, -np.inf)
    return where(unknown, least, low), where(unknown, np.inf, high)


def _power(base: Ends, exponent: Ends) -> Ends:
    a, b, c, d = (np.power(np.maximum(x, 0), y) for x in base for y in exponent)
    return _around((a, b, c, d), _LIBRARY, _is_zero(base))


OPERATIONS: dict[np.ufunc, Callable[..., Ends]] = {
    np.add: add,
    np.subtract: subtract,
    np.multiply: multiply,
    np.divide: divide,
    np.power: _power,
    np.exp: lambda x: _widened(np.exp(x[0]), np.exp(x[1]), _LIBRARY, False),
    np.maximum: lambda x, y: tuple(map(np.maximum, x, y)),
    np.minimum: lambda x, y: tuple(map(np.minimum, x, y)),
}
COMPILES = (add, subtract, multiply, divide)
