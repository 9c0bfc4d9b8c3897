"""Arrays of numbers that numpy's functions cannot make wrong: enclosures, and exact numbers.

They have just what the layers of a machine use. Whole numbers and truths mix with them freely.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from fractions import Fraction
from typing import Any, ClassVar, Self

import numpy as np
from flint import arb, fmpq
from numpy.lib.mixins import NDArrayOperatorsMixin

from banditproof.model.numbers import ends
from banditproof.model.numbers.real import Real, rational
from banditproof.model.numbers.systems import outward


class Numbers(NDArrayOperatorsMixin, ABC):
    """`parts` are arrays of one shape, with an entry for each state."""

    operations: ClassVar[dict[np.ufunc, Callable[..., Any]]]

    def __init__(self, *parts: np.ndarray) -> None:
        self.parts = parts

    @classmethod
    @abstractmethod
    def of(cls, value: Any) -> Self:
        """From whole numbers, a Fraction or a ball."""

    @abstractmethod
    def words(self, labels: dict[Hashable, int]) -> np.ndarray:
        """A row of 64-bit words for each entry. Among the arrays that are given the same `labels`,
        rows are the same only for entries that are."""

    def __getitem__(self, at: np.ndarray | slice) -> Self:
        return type(self)(*(part[at] for part in self.parts))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **more: Any) -> Any:
        if method != "__call__" or more or ufunc not in self.operations:
            return NotImplemented
        with np.errstate(all="ignore"):
            return self.operations[ufunc](*map(self.of, operands))

    def __array_function__(self, function: Any, _: Any, operands: Any, more: Any) -> Any:
        if function is np.concatenate:
            parts = zip(*(piece.parts for piece in operands[0]), strict=True)
            return type(self)(*map(np.concatenate, parts))
        if function is not np.where:
            return NotImplemented
        condition, yes, no = operands
        pairs = zip(self.of(yes).parts, self.of(no).parts, strict=True)
        return type(self)(*(np.where(condition, *pair) for pair in pairs))


class Enclosures(Numbers):
    """Floats below and above each number."""

    @classmethod
    def of(cls, value: Any) -> Self:
        if isinstance(value, cls):
            return value
        if isinstance(value, Fraction | arb):
            ball = value if isinstance(value, arb) else arb(rational(value))
            return cls(*map(np.array, outward(ball)))
        return cls(*[np.asarray(value, float)] * 2)

    @property
    def low(self) -> np.ndarray:
        return self.parts[0]

    @property
    def high(self) -> np.ndarray:
        return self.parts[1]

    def words(self, labels: dict[Hashable, int]) -> np.ndarray:
        return np.column_stack(self.parts).view(np.uint64)

    @classmethod
    def operations_from(
        cls, on_ends: dict[np.ufunc, Callable[..., ends.Ends]]
    ) -> dict[np.ufunc, Callable[..., Self]]:
        def lifted(operation: Callable[..., ends.Ends]) -> Callable[..., Self]:
            return lambda *given: cls(*map(np.asarray, operation(*(x.parts for x in given))))

        return {ufunc: lifted(operation) for ufunc, operation in on_ends.items()}


Enclosures.operations = Enclosures.operations_from(ends.OPERATIONS)


class Exact(Numbers):
    """Fractions for as long as possible, else balls."""

    @classmethod
    def of(cls, value: Any) -> Self:
        if isinstance(value, cls):
            return value
        return cls(np.asarray(_plain(np.asarray(value, object)), object))

    @property
    def values(self) -> np.ndarray:
        return self.parts[0]

    def words(self, labels: dict[Hashable, int]) -> np.ndarray:
        keys = (
            (x.mid().man_exp(), x.rad().man_exp()) if isinstance(x, arb) else x for x in self.values
        )
        return np.fromiter((labels.setdefault(x, len(labels)) for x in keys), np.uint64)[:, None]


_plain = np.frompyfunc(lambda x: Real(x).value, 1, 1)


def _exactly(operation: Callable[..., Any], operands: int = 2) -> Callable[..., Exact]:
    each = np.frompyfunc(operation, operands, 1)
    return lambda *given: Exact(np.asarray(each(*(x.values for x in given)), object))


def _extreme(of_fractions: Callable[..., fmpq], of_balls: Callable[..., arb]) -> Callable[..., Any]:
    def choose(x: fmpq | arb, y: fmpq | arb) -> fmpq | arb:
        return of_fractions(x, y) if x < y or x > y or x == y else of_balls(arb(x), arb(y))

    return choose


def _power(base: fmpq | arb, exponent: fmpq | arb) -> fmpq | arb:
    if isinstance(base, fmpq) or exponent == 0:
        return (Real(base) ** exponent).value
    if base > 0:
        return base ** arb(exponent)
    return arb(0).union(base.abs_upper() ** arb(exponent))


Exact.operations = {
    np.add: _exactly(operator.add),
    np.subtract: _exactly(operator.sub),
    np.multiply: _exactly(lambda x, y: fmpq(0) if x == 0 or y == 0 else x * y),
    np.divide: _exactly(lambda x, y: fmpq(0) if x == 0 else x / y),
    np.power: _exactly(_power),
    np.exp: _exactly(lambda x: fmpq(1) if x == 0 else arb(x).exp(), 1),
    np.maximum: _exactly(_extreme(max, arb.max)),
    np.minimum: _exactly(_extreme(min, arb.min)),
}
