"""Functions for rules, which work on floats, on exact numbers and in kernels."""

from typing import Any

import numpy as np
from numba.extending import overload

from banditmodel.numbers.real import Real


def _apply(function: np.ufunc, x: Any) -> Any:
    # numpy calls the method of the same name on a Real, alone or in an array.
    return function(Real(x) if isinstance(x, int) else x)


def log(x: Any) -> Any:
    """The natural logarithm, in every number system."""
    return _apply(np.log, x)


def sqrt(x: Any) -> Any:
    """The square root, in every number system."""
    return _apply(np.sqrt, x)


def exp(x: Any) -> Any:
    """The exponential, in every number system."""
    return _apply(np.exp, x)


def _compile_as(function: Any, ufunc: np.ufunc) -> None:
    overload(function, jit_options={"forceinline": True}, strict=False)(
        lambda x: lambda x: ufunc(x)
    )


_compile_as(log, np.log)
_compile_as(sqrt, np.sqrt)
_compile_as(exp, np.exp)
