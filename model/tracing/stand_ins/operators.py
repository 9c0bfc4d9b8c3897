"""What Python's operators mean in a rule, on numbers, tuples and arrays of objects."""

import operator
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial

import numpy as np

from banditproof.model.numbers.real import LenientReal, Real
from banditproof.model.tracing.kinds import Held, Truth
from banditproof.model.tracing.tape import Traced, both, either, is_truth, negation, select, truth

Function = Callable[..., Held]
_OF_MASKS: dict[object, Function] = {operator.add: either, operator.mul: both}  # as in numpy
_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)
_LONGEST_POWER = 4096  # larger exponents go to `Real`, which bounds their cost


def exact(x: Held) -> Held:
    return x if isinstance(x, Real | Traced) else LenientReal(x)


def objects(x: Held) -> np.ndarray:
    return np.asarray(x, dtype=object)


def elementwise(function: Function) -> Function:
    def apply(*operands: Held) -> Held:
        if any(isinstance(x, np.ndarray | list | tuple) for x in operands):
            with np.errstate(all="ignore"):
                return np.frompyfunc(function, len(operands), 1)(*map(objects, operands))
        return function(*operands)

    return apply


def is_open(value: object) -> bool:
    """Whether it depends on the state."""
    if isinstance(value, tuple | np.ndarray):
        return any(map(is_open, value.flat if isinstance(value, np.ndarray) else value))
    return isinstance(value, Traced)


def is_mask(array: object) -> bool:
    return isinstance(array, np.ndarray) and array.size > 0 and all(map(is_truth, array.flat))


def _compared(order: Function, left: tuple[Held, ...], right: tuple[Held, ...]) -> Truth:
    """Tuples compare as their first members that differ."""
    if not left or not right:
        return order(len(left), len(right))
    if (alike := binary(operator.eq, left[0], right[0])) is False:
        return binary(order, left[0], right[0])
    rest = _compared(order, left[1:], right[1:])
    return rest if alike is True else select(alike, rest, binary(order, left[0], right[0]))


def chosen(condition: Truth, yes: Held, no: Held) -> Held:
    """`select`, for tuples too."""
    if isinstance(condition, Traced) and isinstance(yes, tuple):
        return tuple(chosen(condition, *pair) for pair in zip(yes, no, strict=True))
    return select(condition, yes, no)


def binary(operation: Function, left: Held, right: Held) -> Held:
    """`operation`, with no rounding even between plain numbers."""
    if isinstance(left, Real | Traced) and not isinstance(right, np.ndarray):
        return operation(left, right)
    if operation is operator.contains and isinstance(left, tuple | list | np.ndarray):
        return any_of(binary(operator.eq, member, right) for member in left)
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        if operation is operator.matmul:
            return dot(left, right)
        if operation in (operator.is_, operator.is_not):
            return operation(left, right)
        if operation in _OF_MASKS and is_mask(objects(left)) and is_mask(objects(right)):
            return elementwise(_OF_MASKS[operation])(left, right)
        return elementwise(partial(binary, operation))(left, right)
    if isinstance(left, tuple) and isinstance(right, tuple) and operation in _ORDERS:
        return _compared(operation, left, right)
    if isinstance(left, int) and isinstance(right, int):
        whole_power = operation is not operator.pow or 0 <= right <= _LONGEST_POWER
        by_zero = right == 0 and operation in (operator.floordiv, operator.mod)
        if whole_power and not by_zero and operation is not operator.truediv:
            return operation(left, right)
    if isinstance(left, np.generic) or isinstance(right, np.generic):  # from a list of them
        return binary(operation, *(np.asarray(x).item() for x in (left, right)))
    if isinstance(left, int | float | Fraction) and isinstance(right, int | float | Fraction):
        return operation(exact(left), right)
    return operation(left, right)


def unary(operation: Function, x: Held) -> Held:
    if operation is operator.not_:
        return negation(as_bool(x))
    if operation is operator.invert:
        return elementwise(lambda x: negation(x) if is_truth(x) else -1 - x)(x)
    return operation(x)


plus, times, over, power = (
    partial(binary, x) for x in (operator.add, operator.mul, operator.truediv, operator.pow)
)


def as_bool(x: Held = False) -> Truth:
    return truth(x.item() if isinstance(x, np.ndarray) else x)


def any_of(members: Iterable[Held]) -> Truth:
    found: Truth = False
    for member in members:
        if (found := either(found, member)) is True:
            break
    return found


def all_of(members: Iterable[Held]) -> Truth:
    return negation(any_of(map(negation, members)))


def dot(left: Held, right: Held) -> Held:
    return np.dot(elementwise(exact)(left), elementwise(exact)(right))
