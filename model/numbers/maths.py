"""Functions for rules, which work on floats, on exact numbers and in kernels."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from banditproof.model.compiled.functions import fast_exp, fast_log
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.kinds import Value
from banditproof.model.numbers.real import IN_EXACT_RULE, Real

IMPOSSIBLE = -1e30  # stands for ln 0 in a log likelihood, since 0 times it must be 0


def _apply(function: np.ufunc, x: Value) -> Value:
    # numpy calls the method of the same name on a Real, alone or in an array.
    with np.errstate(all="ignore"):
        return function(Real(x) if isinstance(x, int) and IN_EXACT_RULE.get() else x)


def log(x: Value) -> Value:
    """The natural logarithm, in every number system."""
    return _apply(np.log, x)


def sqrt(x: Value) -> Value:
    """The square root, in every number system."""
    return _apply(np.sqrt, x)


def exp(x: Value) -> Value:
    """The exponential, in every number system."""
    return _apply(np.exp, x)


def _scalar_log(x: Value) -> float:
    ordinary = where(x < math.inf, fast_log(float(x)), x)
    return where(x > 0, ordinary, where(x == 0, -math.inf, math.nan))


def _scalar_exp(x: Value) -> float:
    return where(x < -708, 0.0, where(x > 709, math.inf, fast_exp(float(x))))


def _compile_as(function: Any, ufunc: np.ufunc, scalar: Any = None) -> None:
    @overload(function, jit_options={"forceinline": True, "error_model": "numpy"}, strict=False)
    def _(x: Value) -> Value:
        return scalar if scalar and isinstance(x, types.Number) else lambda x: ufunc(x)


_compile_as(log, np.log, _scalar_log)
_compile_as(sqrt, np.sqrt)
_compile_as(exp, np.exp, _scalar_exp)


@jitable
def entropy(p: Value) -> Value:
    """-p ln p - (1 - p) ln(1 - p), which is 0 at both ends."""
    return -where(p > 0, p * log(p), 0) - where(p < 1, (1 - p) * log(1 - p), 0)


@jitable
def kl(p: Value, q: Value) -> Value:
    """The Kullback-Leibler divergence of Bernoulli(q) from Bernoulli(p), with no clipping."""
    wins = p * (log(p) - log(q)) if p > 0 else 0
    return wins + ((1 - p) * (log(1 - p) - log(1 - q)) if p < 1 else 0)
