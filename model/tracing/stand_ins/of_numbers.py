"""The functions of `math` and numpy that take numbers."""

import math
import operator
import sys
from fractions import Fraction
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from banditproof.model.numbers.real import Real
from banditproof.model.tracing.kinds import Quantity, Truth
from banditproof.model.tracing.stand_ins.operators import (
    Function,
    binary,
    elementwise,
    exact,
    over,
    plus,
    power,
    times,
)
from banditproof.model.tracing.stand_ins.ordering import (
    ignoring_nan,
    largest,
    maximum,
    minimum,
    smallest,
)
from banditproof.model.tracing.tape import Traced, both, either, is_truth, negation, select, truth

_LARGEST = sys.float_info.max


def _floor(x: Quantity) -> Quantity:
    x = exact(x)
    return x if isinstance(x, Real) and isinstance(x.value, float) else math.floor(x)


def _ceil(x: Quantity) -> Quantity:
    return -_floor(-exact(x))


def truncated(x: Quantity = 0) -> Quantity:
    return select(exact(x) < 0, _ceil(x), _floor(x))


def rounded(x: Quantity, ndigits: int | None = None) -> Quantity:
    """Halves go to the even neighbour."""
    if ndigits:
        scale = exact(10) ** ndigits
        return rounded(x * scale) / scale
    raised = exact(x) + Fraction(1, 2)
    nearest = _floor(raised)
    return select(raised == nearest, nearest - nearest % 2, nearest)


def nan_to_num(
    x: Quantity, nan: Quantity = 0, posinf: Quantity = _LARGEST, neginf: Quantity = -_LARGEST
) -> Quantity:
    def finite(x: Quantity) -> Quantity:
        return select(x != x, nan, select(x == math.inf, posinf, select(x == -math.inf, neginf, x)))

    return elementwise(finite)(x)


def log(x: Quantity, base: Quantity = None) -> Quantity:
    return exact(x).log() if base is None else exact(x).log() / exact(base).log()


def _special(name: str) -> Function:
    return lambda x: exact(x).special(name)


def sqrt(x: Quantity) -> Quantity:
    return exact(x).sqrt()


def exp(x: Quantity) -> Quantity:
    return exact(x).exp()


def _asin(x: Quantity) -> Quantity:
    return _special("atan")(x / sqrt(1 - exact(x) ** 2))


def _gamma(x: Quantity) -> Quantity:
    x = exact(x)
    return exp(x.special("lgamma")) if isinstance(x, Traced) else x.special("gamma")


def _is_infinite(x: Quantity) -> Truth:
    return abs(exact(x)) == math.inf


def is_close(x: Quantity, y: Quantity, rtol: Quantity = 1e-5, atol: Quantity = 1e-8) -> Quantity:
    def close(x: Quantity, y: Quantity) -> Quantity:
        near = abs(x - y) <= exact(atol) + exact(rtol) * abs(y)
        return select(either(_is_infinite(x), _is_infinite(y)), x == y, near)

    return elementwise(lambda x, y: close(exact(x), exact(y)))(x, y)


def is_near(x: Quantity, y: Quantity, *, rel_tol: Quantity = 1e-9, abs_tol: Quantity = 0) -> Truth:
    x, y = exact(x), exact(y)
    near = abs(x - y) <= largest(exact(rel_tol) * largest(abs(x), abs(y)), abs_tol)
    return select(either(_is_infinite(x), _is_infinite(y)), x == y, near)


def conversion(dtype: DTypeLike) -> Function:
    """What becomes of a number that is stored in an array of this type."""
    kind = np.dtype(dtype).kind
    return elementwise(truncated if kind in "iu" else truth if kind == "b" else as_number)


def as_number(x: Quantity) -> Quantity:
    return select(x, 1, 0) if is_truth(x) else x


# By their names in `math`, in numpy, or in both.
OF_NUMBERS: dict[str, Function] = {
    "log": log,
    "log2": lambda x: log(x, 2),
    "log10": lambda x: log(x, 10),
    "log1p": lambda x: log(exact(x) + 1),
    "logaddexp": lambda x, y: log(exp(x) + exp(y)),
    "exp": exp,
    "exp2": lambda x: power(2, x),
    "expm1": lambda x: exp(x) - 1,
    "sqrt": sqrt,
    "cbrt": lambda x: select(x < 0, -1, 1) * abs(exact(x)) ** Fraction(1, 3),
    "square": lambda x: power(x, 2),
    "hypot": lambda x, y: sqrt(power(x, 2) + power(y, 2)),
    "pow power float_power": power,
    "add": plus,
    "subtract": partial(binary, operator.sub),
    "multiply": times,
    "divide": over,
    "fabs abs": abs,
    "sign": lambda x: select(x > 0, 1, select(x < 0, -1, x)),
    "copysign": lambda x, y: select(y < 0, -abs(x), abs(x)),
    "floor": _floor,
    "ceil": _ceil,
    "trunc": truncated,
    "rint round around": rounded,
    "fmod": lambda x, y: x - times(y, truncated(over(x, y))),
    "maximum": maximum,
    "minimum": minimum,
    "fmax": lambda *pair: ignoring_nan(largest)(pair),
    "fmin": lambda *pair: ignoring_nan(smallest)(pair),
    "mod": partial(binary, operator.mod),
    "floor_divide": partial(binary, operator.floordiv),
    "equal": partial(binary, operator.eq),
    "not_equal": partial(binary, operator.ne),
    "greater": partial(binary, operator.gt),
    "greater_equal": partial(binary, operator.ge),
    "less": partial(binary, operator.lt),
    "less_equal": partial(binary, operator.le),
    "isinf": _is_infinite,
    "isnan": lambda x: exact(x) != x,
    "isfinite": lambda x: abs(exact(x)) < math.inf,
    "logical_and": both,
    "logical_or": either,
    "logical_not": negation,
    "sinh": lambda x: (exp(x) - exp(-x)) / 2,
    "cosh": lambda x: (exp(x) + exp(-x)) / 2,
    "tanh": lambda x: 1 - 2 / (exp(2 * x) + 1),
    "asinh arcsinh": lambda x: log(x + sqrt(power(x, 2) + 1)),
    "acosh arccosh": lambda x: log(x + sqrt(power(x, 2) - 1)),
    "atanh arctanh": lambda x: log((1 + exact(x)) / (1 - exact(x))) / 2,
    "sin": _special("sin"),
    "cos": _special("cos"),
    "tan": lambda x: _special("sin")(x) / _special("cos")(x),
    "atan arctan": _special("atan"),
    "asin arcsin": _asin,
    "acos arccos": lambda x: 2 * _special("atan")(sqrt((1 - exact(x)) / (1 + exact(x)))),
    "erf": _special("erf"),
    "erfc": lambda x: 1 - _special("erf")(x),
    "lgamma": _special("lgamma"),
    "gamma": _gamma,
}
