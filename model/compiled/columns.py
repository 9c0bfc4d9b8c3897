"""One run's entries in a table that has a row for each arm or field, as a kernel's `Column`.

The stride, and the length if it is fixed, are part of the type. So loops over a column unroll, and
the loop over runs around them vectorises. Nothing can be raised from inside such a loop, so a
column notes any fault in a local variable, which is read after the loop.
"""

import operator
from collections.abc import Sequence

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic, make_attribute_wrapper, models, overload, register_model

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.lowering import Intrinsic, Overload, TypingContext
from banditproof.model.compiled.primitives import element, where
from banditproof.model.kinds import Value

# A fault is a set of bits. That of entry k is BAD_VALUE << k, and later ones share the last.
NO_SUCH_ENTRY, BAD_VALUE, LAST_ENTRY = 1, 2**8, 50
UNBOUNDED = -1.0  # the `most` of an entry that may be any float

_INLINE = {"forceinline": True, "error_model": "numpy", "_nrt": False}
_CONSTANT = (types.Literal, types.NoneType)
_FLOATS = types.CPointer(types.float64)
_FAULT = types.CPointer(types.int64)
_MEMBERS = [("data", _FLOATS), ("length", types.intp), ("fault", _FAULT), ("mosts", _FLOATS)]


class _ColumnType(types.Type):
    def __init__(self, stride: int, fixed_length: int | None, bounded: bool) -> None:
        self.stride, self.fixed_length, self.bounded = stride, fixed_length, bounded
        super().__init__(name=f"Column({stride}, {fixed_length}, {bounded})")

    @property
    def local(self) -> bool:
        """Such a column is never addressed by a variable, which would put it in memory that the
        lanes of a vector share."""
        return self.stride == 1


register_model(_ColumnType)(lambda manager, kind: models.StructModel(manager, kind, _MEMBERS))
for _name, _ in _MEMBERS:
    make_attribute_wrapper(_ColumnType, _name, _name)


@intrinsic
def no_fault(_: TypingContext) -> Intrinsic:
    """A local variable for columns to share, read as `fault[0]`. It must not be returned."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> ir.Value:
        fault = cgutils.alloca_once(builder, ir.IntType(64))
        builder.store(ir.IntType(64)(0), fault)
        return fault

    return _FAULT(), build


@intrinsic(prefer_literal=True)
def column(
    _: TypingContext,
    table: types.Type,
    at: types.Type,
    stride: types.Type,
    fixed_length: types.Type,
    length: types.Type,
    fault: types.Type,
    mosts: types.Type,
) -> Intrinsic:
    """The column that begins at `table[at]`.

    `stride` and `fixed_length` are constants, and the latter is None if `length` is data, and then
    1 or more. Unless `mosts` is None, each entry must be a whole number from 0 to its most.
    """
    if not (isinstance(stride, types.Literal) and isinstance(fixed_length, _CONSTANT)):
        return None
    fixed = None if fixed_length == types.none else fixed_length.literal_value
    kind = _ColumnType(stride.literal_value, fixed, mosts != types.none)

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> ir.Value:
        rows, first, _, _, entries, flag, bounds = args
        made = cgutils.create_struct_proxy(kind)(context, builder)
        made.data, made.length = element(context, builder, table, rows, first), entries
        made.fault = flag
        if kind.bounded:
            made.mosts = element(context, builder, mosts, bounds, first.type(0))
        return made._getvalue()

    return kind(table, types.intp, stride, fixed_length, types.intp, _FAULT, mosts), build


@intrinsic(prefer_literal=True)
def local_column(_: TypingContext, length: types.Type) -> Intrinsic:
    """A column of a constant length that is a local variable, so that it can stay in registers.
    Its faults are in its own `fault[0]`."""
    if not isinstance(length, types.Literal):
        return None
    kind = _ColumnType(1, length.literal_value, False)

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> ir.Value:
        made = cgutils.create_struct_proxy(kind)(context, builder)
        made.data = cgutils.alloca_once(builder, ir.DoubleType(), max(length.literal_value, 1))
        made.fault = cgutils.alloca_once(builder, ir.IntType(64))
        return made._getvalue()

    return kind(length), build


@jitable
def _entry(own: Value, at: int) -> int:
    at = where(at < 0, at + len(own), at)
    inside = (at >= 0) & (at < len(own))
    own.fault[0] |= where(inside, 0, NO_SUCH_ENTRY)
    return max(min(at, len(own) - 1), 0)


@overload(len, jit_options=_INLINE, strict=False)
def _length(own: types.Type) -> Overload:
    if not isinstance(own, _ColumnType):
        return None
    fixed_length = own.fixed_length
    if fixed_length is None:
        return lambda own: own.length
    return lambda own: fixed_length


@overload(operator.getitem, jit_options=_INLINE, strict=False)
def _get(own: types.Type, at: types.Type) -> Overload:
    if not (isinstance(own, _ColumnType) and isinstance(at, types.Integer)):
        return None
    stride = own.stride

    def get_local(own: Value, at: int) -> float:
        entry, value = _entry(own, at), 0.0
        for place in range(len(own)):
            value = where(entry == place, own.data[place], value)
        return value

    return get_local if own.local else lambda own, at: own.data[_entry(own, at) * stride]


@overload(operator.setitem, jit_options=_INLINE, strict=False)
def _set(own: types.Type, at: types.Type, value: types.Type) -> Overload:
    if not (isinstance(own, _ColumnType) and isinstance(at, types.Integer)):
        return None
    stride, bounded = own.stride, own.bounded

    def put(own: Value, at: int, value: float) -> None:
        entry, number = _entry(own, at), np.float64(value)
        if bounded:
            most = own.mosts[entry]
            fits = (number >= 0) & (number <= most) & (number == np.floor(number))
            own.fault[0] |= where(
                fits, 0, where(most == UNBOUNDED, 0, BAD_VALUE << min(entry, LAST_ENTRY))
            )
        own.data[entry * stride] = number

    def put_local(own: Value, at: int, value: float) -> None:
        entry = _entry(own, at)
        for place in range(len(own)):
            own.data[place] = where(entry == place, np.float64(value), own.data[place])

    return put_local if own.local else put
