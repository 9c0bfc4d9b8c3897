"""Names for the values whose type varies, so that a signature still says what it takes."""

from typing import Any, TypeAlias

# A number or a truth: of one run in a kernel, or of many states in Python, in any number system.
Value: TypeAlias = Any
# One number of the number system in use: a float, a fraction, a ball or a polynomial.
Scalar: TypeAlias = Any
# An exact answer as users get it: a Fraction, an mpmath number or a sympy expression.
ExactValue: TypeAlias = Any
# Whatever a user passed, before it is read and checked.
Unread: TypeAlias = Any
# What JSON can hold.
Json: TypeAlias = Any
