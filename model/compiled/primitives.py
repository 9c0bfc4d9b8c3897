"""Small operations that leave a compiled loop free of branches, so that it vectorises."""

from collections.abc import Callable, Sequence

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic, overload

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.lowering import Intrinsic, Overload, TypingContext
from banditproof.model.kinds import Value


def where(condition: Value, yes: Value, no: Value) -> Value:
    """`yes if condition else no`, for scalars, for arrays, and in kernels."""
    if isinstance(condition, np.ndarray):
        return np.where(condition, yes, no)
    return yes if condition else no


@intrinsic
def _select(_: TypingContext, condition: types.Type, yes: types.Type, no: types.Type) -> Intrinsic:
    common = _.unify_pairs(types.unliteral(yes), types.unliteral(no))
    return common(types.boolean, common, common), lambda c, builder, s, args: builder.select(*args)


@overload(where, jit_options={"forceinline": True}, strict=False)
def _compiled_where(condition: types.Type, yes: types.Type, no: types.Type) -> Overload:
    def choose(condition: Value, yes: Value, no: Value) -> Value:
        return _select(condition, yes, no)

    return choose


# Before AVX-512 no vector instruction converts between floats and 64-bit integers, so a loop that
# does is run partly one lane at a time. Floats from 2^52 to 2^53 count in their low bits, which
# lets an addition do the converting.
COUNTING = 2.0**52


@jitable
def bits_of(x: float) -> np.uint64:
    return np.float64(x).view(np.uint64)


@jitable
def float_with(bits: np.uint64) -> float:
    return np.uint64(bits).view(np.float64)


def as_integer(count: Value) -> Value:
    """`np.int64(count)`, for a whole number from 0 to below 2^52."""
    return np.int64(count)


@overload(as_integer, jit_options={"forceinline": True}, strict=False)
def _compiled_as_integer(count: types.Type) -> Callable[[float], np.int64]:
    if isinstance(count, types.Float):
        return lambda count: np.int64(bits_of(count + COUNTING) ^ bits_of(COUNTING))
    return lambda count: np.int64(count)


@jitable
def as_float(count: np.uint64) -> float:
    """`float(count)`, for a whole number from 0 to below 2^52."""
    return float_with(np.uint64(count) | bits_of(COUNTING)) - COUNTING


def whole_sum(x: Value, y: Value) -> Value:
    """x + y, for whole numbers. They add exactly, so a kernel may cancel (z - x) + x."""
    return x + y


@overload(whole_sum, jit_options={"forceinline": True, "fastmath": {"reassoc", "nsz"}})
def _compiled_whole_sum(x: Value, y: Value) -> Value:
    return whole_sum


def assume(truth: bool) -> None:
    """Tell the compiler what must be so."""
    assert truth


@intrinsic
def _assume(_: TypingContext, truth: types.Type) -> Intrinsic:
    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> None:
        builder.assume(args[0])

    return types.void(types.boolean), build


@overload(assume, inline="always", strict=False)  # in a function of its own, LLVM would drop it
def _compiled_assume(truth: Value) -> Value:
    return lambda truth: _assume(truth)


def element(
    context: BaseContext,
    builder: ir.IRBuilder,
    array_type: types.Type,
    array: ir.Value,
    at: ir.Value,
) -> ir.Value:
    """The address of element `at` of a contiguous array, counted flat and unchecked."""
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [at])


@intrinsic
def read(_: TypingContext, array: types.Type, at: types.Type) -> Intrinsic:
    """`array[at]`, with no allowance for a negative `at`, which can stop vectorisation."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> ir.Value:
        return builder.load(element(context, builder, array, *args))

    return array.dtype(array, types.intp), build


@intrinsic
def write(_: TypingContext, array: types.Type, at: types.Type, value: types.Type) -> Intrinsic:
    """The reverse of `read`."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> None:
        builder.store(args[2], element(context, builder, array, *args[:2]))

    return types.void(array, types.intp, array.dtype), build


@intrinsic
def pointer(_: TypingContext, address: types.Type, kind: types.Type) -> Intrinsic:
    """The numbers of this `kind` at an address, as in `array.ctypes.data`, to be indexed unchecked.
    The caller must keep their array alive."""
    made = types.CPointer(kind.instance_type)

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> ir.Value:
        return builder.inttoptr(args[0], context.get_value_type(made))

    return made(types.intp, kind), build


def _spaced(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
) -> list[ir.Value]:
    array, at, stride = args[:3]
    places = (
        builder.add(at, builder.mul(stride, at.type(i))) for i in range(len(signature.args[3]))
    )
    return [element(context, builder, signature.args[0], array, place) for place in places]


@intrinsic
def read_tuple(
    _: TypingContext, array: types.Type, at: types.Type, stride: types.Type, like: types.Type
) -> Intrinsic:
    """A tuple as long as `like`, from `array[at]`, `array[at + stride]` and so on."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> ir.Value:
        members = [builder.load(place) for place in _spaced(context, builder, signature, args)]
        return context.make_tuple(builder, like, members)

    return like(array, types.intp, types.intp, like), build


@intrinsic
def write_tuple(
    _: TypingContext, array: types.Type, at: types.Type, stride: types.Type, members: types.Type
) -> Intrinsic:
    """The reverse of `read_tuple`."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> None:
        places = _spaced(context, builder, signature, args)
        for member, place in zip(cgutils.unpack_tuple(builder, args[3]), places, strict=True):
            builder.store(member, place)

    return types.void(array, types.intp, types.intp, members), build
