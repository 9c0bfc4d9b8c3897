"""Elementary functions as polynomials, since a call to the C library stops vectorisation.

Each is good to a few units in the last place.
"""

import math

import numpy as np

from banditproof.model.compiled.jit import fused
from banditproof.model.compiled.primitives import COUNTING, as_float, bits_of, float_with, where

_ATANH = tuple(2 / (2 * k + 1) for k in range(9, -1, -1))
_EXP = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_SIN = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(9, -1, -1))
_COS = tuple((-1) ** k / math.factorial(2 * k) for k in range(13, -1, -1))
_ROOT_HALF_BITS = bits_of(math.sqrt(0.5))
_UP_TO_ONE = bits_of(1.0) - _ROOT_HALF_BITS
_MANTISSA, _MANTISSA_BITS, _BIAS = np.uint64(2**52 - 1), np.uint64(52), 1023
_LN2 = math.log(2)
_LN2_HEAD, _LN2_TAIL = 0.6931471803691238, 1.9082149292705877e-10  # the head has 32 bits


@fused
def _polynomial(x: float, coefficients: tuple[float, ...]) -> float:
    """Highest power first: 4n + 2 terms, in groups that do not wait for each other."""
    square, value = x * x, coefficients[0] * x + coefficients[1]
    fourth = square * square
    for k in range(2, len(coefficients), 4):
        high = coefficients[k] * x + coefficients[k + 1]
        value = value * fourth + (high * square + (coefficients[k + 2] * x + coefficients[k + 3]))
    return value


@fused
def fast_log(x: float) -> float:
    """ln x for normal positive x, as e ln 2 + 2 atanh((m - 1)/(m + 1)) where x = m 2^e."""
    bits = bits_of(x) + _UP_TO_ONE  # so that m lies between the roots of 1/2 and 2
    exponent = as_float(bits >> _MANTISSA_BITS) - _BIAS
    mantissa = float_with((bits & _MANTISSA) + _ROOT_HALF_BITS)
    ratio = (mantissa - 1) / (mantissa + 1)
    return exponent * _LN2 + ratio * _polynomial(ratio * ratio, _ATANH)


@fused
def fast_exp(x: float) -> float:
    """e^x, with x first held within [-708, 709]."""
    x = where(x < -708.0, -708.0, where(x > 709.0, 709.0, x))
    exponent = np.rint(x * (1 / _LN2))
    rest = (x - exponent * _LN2_HEAD) - exponent * _LN2_TAIL
    power = float_with(bits_of(exponent + (COUNTING + _BIAS)) << _MANTISSA_BITS)
    return _polynomial(rest, _EXP) * power


@fused
def sine_and_cosine(angle: float) -> tuple[float, float]:
    """For angles within [-pi/2, pi/2]."""
    return angle * _polynomial(angle * angle, _SIN), _polynomial(angle * angle, _COS)
