"""Numbers that stand for every state at once, and record the steps taken with them."""

import math
import operator
from collections.abc import Callable
from typing import NoReturn

import numpy as np
from flint import fmpq

from banditproof.model.numbers.real import LenientReal, Real
from banditproof.model.tracing.kinds import Quantity, Truth

# Other steps are named as in enclosures.py.
GIVEN, TIME, CONSTANT, LOOKUP = "given", "time", "constant", "lookup"
_MOST_SQUARINGS = 6


class UntraceableError(Exception):
    """These states cannot be recorded, so they are left to exact arithmetic."""


class Tape:
    """Steps in the order taken. A step that is asked for twice is recorded once."""

    def __init__(self, most_steps: int) -> None:
        self.steps: list[Traced] = []
        self.most_steps = most_steps
        self._known: dict[tuple[object, ...], Traced] = {}

    @property
    def full(self) -> bool:
        return len(self.steps) > self.most_steps

    def leaf(self, kind: str, value: Real | int | None = None) -> "Traced":
        """A row of the counts that are given, t, or a constant."""
        key = (kind, getattr(value, "identity", value))
        if key not in self._known:
            self._known[key] = Traced(self, kind, (), value)
        return self._known[key]

    def number(self, value: Quantity) -> "Traced":
        return value if isinstance(value, Traced) else self.leaf(CONSTANT, LenientReal(value))

    def step(self, kind: str, *operands: Quantity) -> "Traced":
        numbers = tuple(map(self.number, operands))
        key = (kind, *(number.place for number in numbers))
        if key not in self._known:
            if len(self.steps) > 2 * self.most_steps:
                raise UntraceableError
            self._known[key] = Traced(self, kind, numbers)
        return self._known[key]


def is_truth(value: object) -> bool:
    return isinstance(value, bool) or (isinstance(value, Traced) and value.is_truth)


def truth(value: Quantity) -> Truth:
    """`bool(value)`."""
    if isinstance(value, Traced):
        return value if value.is_truth else value != 0
    return bool(value)


def select(condition: Truth, yes: Quantity, no: Quantity) -> Quantity:
    """`yes if condition else no`, for numbers."""
    condition = truth(condition)
    if not isinstance(condition, Traced):
        return yes if condition else no
    if yes is no or (type(yes) is type(no) and isinstance(yes, int | float) and yes == no):
        return yes
    if yes is True and no is False:
        return condition
    if condition.kind == "select" and condition.negates is not None:
        return select(condition.negates, no, yes)
    chosen = condition.tape.step("select", condition, yes, no)
    if is_truth(yes) and is_truth(no):
        chosen.is_truth = True
        chosen.negates = condition if yes is False and no is True else None
    return chosen


def negation(value: Quantity) -> Truth:
    return select(value, False, True)


def both(first: Quantity, second: Quantity) -> Truth:
    return select(first, truth(second), False)


def either(first: Quantity, second: Quantity) -> Truth:
    return select(first, True, truth(second))


_Operation = Callable[[Quantity, Quantity], Quantity]


def _paired(operation: _Operation) -> tuple[_Operation, _Operation]:
    return operation, lambda self, other: operation(other, self)


def _recorded(kind: str) -> Callable[..., "Traced"]:
    def record(*operands: Quantity) -> "Traced":
        return next(x for x in operands if isinstance(x, Traced)).tape.step(kind, *operands)

    return record


def _power(base: Quantity, exponent: Quantity) -> Quantity:
    """Small whole and half powers are multiplied out, which keeps fractions known as such."""
    fixed = None if isinstance(exponent, Traced) else LenientReal(exponent).value
    if not isinstance(fixed, fmpq) or fixed.q > 2 or abs(fixed) > 2**_MOST_SQUARINGS:
        return _recorded("power")(base, exponent)
    if fixed < 0:
        return 1 / _power(base, -fixed)
    if fixed.q == 2:
        return _power(base.sqrt(), int(fixed.p))
    if fixed < 2:
        return base if fixed == 1 else 1
    square = _power(base * base, int(fixed) // 2)
    return square * base if int(fixed) % 2 else square


def _and(first: Quantity, second: Quantity) -> Quantity:
    if is_truth(first) and is_truth(second):
        return both(first, second)
    if isinstance(second, int) and second >= 0 and not second & (second + 1):
        return first % (second + 1)
    raise UntraceableError


def _of_truths(operation: _Operation) -> _Operation:
    def checked(first: Quantity, second: Quantity) -> Quantity:
        if not (is_truth(first) and is_truth(second)):
            raise UntraceableError
        return operation(first, second)

    return checked


class Traced:
    """The result of one step of a tape."""

    def __init__(
        self,
        tape: Tape,
        kind: str,
        operands: tuple["Traced", ...],
        value: Real | int | np.ndarray | None = None,
    ) -> None:
        self.tape, self.kind, self.operands, self.value = tape, kind, operands, value
        self.place, self.is_truth = len(tape.steps), kind in ("less", "equal")
        self.negates: Traced | None = None
        tape.steps.append(self)

    __add__, __radd__ = _paired(_recorded("add"))
    __sub__, __rsub__ = _paired(_recorded("subtract"))
    __mul__, __rmul__ = _paired(_recorded("multiply"))
    __truediv__, __rtruediv__ = _paired(_recorded("divide"))
    __floordiv__, __rfloordiv__ = _paired(lambda x, y: math.floor(x / y))
    __mod__, __rmod__ = _paired(lambda x, y: x - y * (x // y))
    __pow__, __rpow__ = _paired(_power)
    __lshift__, __rlshift__ = _paired(lambda x, y: x * math.floor(2**y))
    __rshift__, __rrshift__ = _paired(lambda x, y: x // math.floor(2**y))
    __and__, __rand__ = _paired(_and)
    __or__, __ror__ = _paired(_of_truths(either))
    __xor__, __rxor__ = _paired(_of_truths(operator.ne))
    __lt__, __gt__ = _paired(_recorded("less"))
    __le__, __ge__ = _paired(lambda x, y: negation(y < x))
    __eq__, __ne__ = _recorded("equal"), lambda self, other: negation(self == other)  # type: ignore[assignment]
    __floor__, sqrt, log, exp = map(_recorded, ("floor", "sqrt", "log", "exp"))

    def special(self, name: str) -> "Traced":
        return self.tape.step(name, self)

    def looked_up(self, table: np.ndarray) -> "Traced":
        """The entry of `table` at this place, counted flat."""
        if table.dtype.kind != "f" and np.abs(table, dtype=float).max() >= 2**52:
            raise UntraceableError
        entry = Traced(self.tape, LOOKUP, (self,), table)
        return entry != 0 if table.dtype == bool else entry

    def __neg__(self) -> "Traced":
        return 0 - self

    def __pos__(self) -> "Traced":
        return self

    def __abs__(self) -> "Traced":
        return select(self < 0, -self, self)

    def __ceil__(self) -> "Traced":
        return -math.floor(-self)

    def __bool__(self) -> NoReturn:
        raise UntraceableError
