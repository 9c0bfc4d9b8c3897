"""What layers may do with their numbers, besides `+ - * /` and `where`."""

import numpy as np
from numba.extending import overload

from banditproof.model.compiled.functions import fast_exp, fast_log
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.machines.layer import Column, Seen, Value
from banditproof.model.numbers.accuracy import TINY
from banditproof.model.numbers.maths import exp

_INLINE = {"forceinline": True, "error_model": "numpy"}
_LEAST_KNOWN = 1e10 * TINY


def larger(x: Value, y: Value) -> Value:
    """Unlike a comparison, this has an answer for enclosures that overlap."""
    return np.maximum(x, y)


def smaller(x: Value, y: Value) -> Value:
    return np.minimum(x, y)


def power(base: Value, exponent: Value) -> Value:
    """For a base from 0 to 1 and an exponent of 0 or more. 0^0 is 1.

    Floats cannot tell apart bases near `TINY`, so where that matters they give NaN.
    """
    if not isinstance(base, np.ndarray):
        return np.power(base, exponent)
    return _float_power(base, exponent, np.power(base, exponent))


def decay(x: Value) -> Value:
    """e^x for x of at most 0. In floats it stays above 0, as it does in truth."""
    return np.maximum(exp(x), TINY) if isinstance(x, np.ndarray) else exp(x)


@jitable
def _float_power(base: Value, exponent: Value, rounded: Value) -> Value:
    unknown = (base < _LEAST_KNOWN) & (exponent > 0) & (rounded > 1e-18)
    above_zero = where(unknown, np.nan, where(rounded < TINY, TINY, rounded))
    return where(base > 0, above_zero, where(exponent > 0, 0.0 * base, 1.0))  # NaN stays NaN


def if_known(chance: Value) -> Value:
    """In floats, NaN for a chance so near `TINY` that it may stand for a smaller one."""
    return _float_if_known(chance) if isinstance(chance, np.ndarray) else chance


@jitable
def _float_if_known(chance: Value) -> Value:
    return where((chance > 0) & (chance < _LEAST_KNOWN), np.nan, chance)


def remainder(t: int, period: int) -> int:
    """`t % period`. In a kernel, `%` of whole numbers keeps the runs from being vectorised."""
    return t % period


@overload(remainder, jit_options=_INLINE, strict=False)
def _compiled_remainder(t: Value, period: Value) -> Value:
    return lambda t, period: t - period * int(t / period)  # exact, for t from 0 to 2^53


@overload(larger, jit_options=_INLINE, strict=False)
def _compiled_larger(x: Value, y: Value) -> Value:
    return lambda x, y: where(x > y, x, y)


@overload(smaller, jit_options=_INLINE, strict=False)
def _compiled_smaller(x: Value, y: Value) -> Value:
    return lambda x, y: where(x < y, x, y)


@overload(power, jit_options=_INLINE, strict=False)
def _compiled_power(base: Value, exponent: Value) -> Value:
    def by_logarithm(base: float, exponent: float) -> float:
        return _float_power(base, exponent, fast_exp(exponent * fast_log(base)))

    return by_logarithm


@overload(if_known, jit_options=_INLINE, strict=False)
def _compiled_if_known(chance: Value) -> Value:
    return lambda chance: _float_if_known(chance)


@overload(decay, jit_options=_INLINE, strict=False)
def _compiled_decay(x: Value) -> Value:
    return lambda x: fast_exp(x)  # which stops short of underflow


@jitable
def normalise(weights: Column) -> None:
    whole = weights[0]
    for arm in range(1, len(weights)):
        whole = whole + weights[arm]
    for arm in range(len(weights)):
        weights[arm] = weights[arm] / whole


def normalise_powers(weights: Column, exponent: Value) -> None:
    """Raise the weights to a power, and scale them to sum to 1."""
    largest = weights[0]
    for arm in range(1, len(weights)):  # relative to the largest, they cannot all underflow
        largest = larger(largest, weights[arm])
    for arm in range(len(weights)):
        weights[arm] = power(weights[arm] / largest, exponent)
    normalise(weights)


@overload(normalise_powers, jit_options=_INLINE | {"_nrt": False}, strict=False)
def _compiled_normalise_powers(weights: Column, exponent: Value) -> Value:
    def with_one_power_fewer(weights: Column, exponent: float) -> None:
        """The largest becomes 1, so its turn goes to arm 0."""
        largest, leader = weights[0], 0
        for arm in range(1, len(weights)):
            largest, leader = where(weights[arm] > largest, (weights[arm], arm), (largest, leader))
        first = whole = 1.0
        for arm in range(1, len(weights)):
            raised = power(where(arm == leader, weights[0], weights[arm]) / largest, exponent)
            first, weights[arm] = where(arm == leader, (raised, 1.0), (first, raised))
            whole += raised
        weights[0], scale = first, 1 / whole
        for arm in range(len(weights)):
            weights[arm] *= scale

    return with_one_power_fewer


def normalise_roots(weights: Column, half: Value) -> None:
    """`normalise_powers` for the power 1/2, which kernels find far sooner."""
    normalise_powers(weights, half)


@overload(normalise_roots, jit_options=_INLINE | {"_nrt": False}, strict=False)
def _compiled_normalise_roots(weights: Column, half: Value) -> Value:
    def by_square_roots(weights: Column, half: float) -> None:
        if len(weights) == 2:  # times the larger root, they need only one
            first, second = weights[0], weights[1]
            between = np.sqrt(first * second)
            weights[0], weights[1] = larger(first, between), larger(second, between)
        else:
            for arm in range(len(weights)):
                weights[arm] = np.sqrt(weights[arm])
        normalise(weights)

    return by_square_roots


@jitable
def pulls_of(seen: Seen, arm: int) -> Value:
    return seen.wins[arm] + seen.losses[arm]


@jitable
def pick(column: Column, arm: Value) -> Value:
    """The entry of an arm that differs from state to state."""
    value = column[0]
    for other in range(1, len(column)):
        value = where(arm == other, column[other], value)
    return value
