"""A vector of eight floats for kernels, and a wide one of 32.

The rows of the exact recursions are short and updated in place, where the compiler's own
vectoriser spends most of its time on overlap checks and leftovers. LLVM maps these vectors
to whatever the processor has. Loads and stores are unchecked: callers pad their rows.
"""

import math
import operator
from collections.abc import Callable, Sequence

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic, models, overload, register_model

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.lowering import Intrinsic, Overload, TypingContext
from banditproof.model.compiled.primitives import element
from banditproof.model.kinds import Value

WIDTH, WIDE = 8, 32
# For each byte of marks, the places of its ones and then those of its zeros.
MARKED_PLACES = 1.0 * np.argsort(~np.arange(256)[:, None] >> np.arange(WIDTH) & 1, kind="stable")
_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)


class _VectorType(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(name=f"Vector{width}")
        self.width = width

    @property
    def floats(self) -> ir.VectorType:
        return ir.VectorType(ir.DoubleType(), self.width)


_vector, _wide = _VectorType(WIDTH), _VectorType(WIDE)
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.floats))


def _vector_among(*kinds: types.Type) -> _VectorType | None:
    return next((kind for kind in kinds if isinstance(kind, _VectorType)), None)


@jitable
def padded(length: Value) -> Value:
    """`length` rounded up to whole vectors."""
    return (length + WIDTH - 1) & -WIDTH


def aligned_zeros(*shape: int, make: Callable[[int], np.ndarray] = np.zeros) -> np.ndarray:
    """Floats that start on a cache line, so that whole vectors do not straddle two."""
    length = math.prod(shape)
    raw = make(length + WIDTH)
    skip = -raw.ctypes.data % 64 // 8
    return raw[skip : skip + length].reshape(shape)


def _address(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
) -> ir.Value:
    if isinstance(signature.args[0], types.Integer):  # the address of an array's first element
        start = builder.inttoptr(args[0], ir.DoubleType().as_pointer())
        return builder.bitcast(builder.gep(start, [args[1]]), _FLOATS.as_pointer())
    place = element(context, builder, signature.args[0], args[0], args[1])
    return builder.bitcast(place, _FLOATS.as_pointer())


def _loader(kind: _VectorType) -> Callable[..., Value]:
    @intrinsic
    def load(_: TypingContext, array: types.Type, at: types.Type) -> Intrinsic:
        def build(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            args: Sequence[ir.Value],
        ) -> ir.Value:
            place = _address(context, builder, signature, args)
            return builder.load(builder.bitcast(place, kind.floats.as_pointer()), align=8)

        return kind(array, types.intp), build

    return load


load, load_wide = _loader(_vector), _loader(_wide)


@intrinsic
def store(_: TypingContext, array: types.Type, at: types.Type, vector: types.Type) -> Intrinsic:
    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> None:
        place = _address(context, builder, signature, args)
        builder.store(args[2], builder.bitcast(place, vector.floats.as_pointer()), align=8)

    return types.void(array, types.intp, vector), build


@intrinsic
def prefetch(_: TypingContext, array: types.Type, at: types.Type) -> Intrinsic:
    """Ask for a vector's memory ahead of its use. Any address is safe."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> None:
        place = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [place, *map(cgutils.int32_t, (0, 2, 1))])  # read, level 2, data

    return types.void(array, types.intp), build


def _shuffle(builder: ir.IRBuilder, vector: ir.Value, order: list[int]) -> ir.Value:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(vector, vector.type(None), mask)  # places past it read a zero


def _spread(
    context: BaseContext,
    builder: ir.IRBuilder,
    kind: types.Type,
    value: ir.Value,
    like: _VectorType = _vector,
) -> ir.Value:
    if kind == like:
        return value
    scalar = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_FLOATS(None), scalar, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * like.width)


def _elementwise(
    instruction: Callable[..., ir.Value], result: types.Type | None = None
) -> Callable[..., Value]:
    """An operation on two vectors, of which either may be a scalar."""

    @intrinsic
    def operation(_: TypingContext, left: types.Type, right: types.Type) -> Intrinsic:
        like = _vector_among(left, right) or _vector

        def build(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            args: Sequence[ir.Value],
        ) -> ir.Value:
            pairs = zip(signature.args, args, strict=True)
            return instruction(builder, *(_spread(context, builder, x, y, like) for x, y in pairs))

        return (result or like)(left, right), build

    return operation


def _maximum(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


def _define(python_operator: Callable[..., Value], instruction: str) -> None:
    operation = _elementwise(lambda b, x, y: getattr(b, instruction)(x, y, flags=("contract",)))

    @overload(python_operator, jit_options={"forceinline": True}, strict=False)
    def _(left: types.Type, right: types.Type) -> Overload:
        return (lambda left, right: operation(left, right)) if _vector_among(left, right) else None


def _filled(like: ir.Value, number: float) -> ir.Value:
    return like.type([number] * like.type.count)


def _marks(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    bits = builder.bitcast(builder.fcmp_ordered("<=", x, y), ir.IntType(x.type.count))
    return builder.zext(bits, ir.IntType(64))


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
larger = _elementwise(_maximum)
at_most = _elementwise(
    lambda b, x, y: b.select(b.fcmp_ordered("<=", x, y), _filled(x, 1.0), _filled(x, 0.0))
)
marks_at_most = _elementwise(_marks, types.int64)  # a bit for each place, from the lowest
those_below = _elementwise(  # and minus infinity in the other places
    lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, _filled(x, -math.inf))
)
smaller = _elementwise(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))


@intrinsic
def spread(_: TypingContext, scalar: types.Type) -> Intrinsic:
    return _vector(scalar), lambda c, builder, s, args: _spread(c, builder, scalar, args[0])


@intrinsic
def counting(_: TypingContext) -> Intrinsic:
    """0, 1, 2 and so on."""
    return _vector(), lambda *_: _FLOATS([float(i) for i in range(WIDTH)])


def _reduction(combine: Callable[..., ir.Value]) -> Callable[..., Value]:
    @intrinsic
    def reduce(_: TypingContext, vector: types.Type) -> Intrinsic:
        def build(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            args: Sequence[ir.Value],
        ) -> ir.Value:
            folded = args[0]
            while half := folded.type.count // 2:
                halves = (_shuffle(builder, folded, [*range(at, at + half)]) for at in (0, half))
                folded = combine(builder, *halves)
            return builder.extract_element(folded, cgutils.int32_t(0))

        return types.float64(vector), build

    return reduce


total = _reduction(lambda builder, x, y: builder.fadd(x, y))
largest = _reduction(_maximum)


@intrinsic
def four_totals(
    _: TypingContext, a: types.Type, b: types.Type, c: types.Type, d: types.Type
) -> Intrinsic:
    """The `total` of each, for half the work, and then four zeros."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> ir.Value:
        def folded(x: ir.Value, y: ir.Value, gap: int) -> ir.Value:
            lower = [i for i in range(2 * WIDTH) if not i & gap]
            masks = (
                ir.VectorType(ir.IntType(32), WIDTH)([i + up for i in lower]) for up in (0, gap)
            )
            return builder.fadd(*(builder.shuffle_vector(x, y, mask) for mask in masks))

        pairs = folded(folded(args[0], args[1], 4), folded(args[2], args[3], 4), 2)
        return folded(pairs, _FLOATS(None), 1)

    return _vector(_vector, _vector, _vector, _vector), build


@intrinsic
def sums_before(_: TypingContext, vector: types.Type) -> Intrinsic:
    """In each place, the sum of the earlier ones."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> ir.Value:
        def shifted(sums: ir.Value, gap: int) -> ir.Value:
            return _shuffle(builder, sums, [i - gap if i >= gap else WIDTH for i in range(WIDTH)])

        sums = shifted(args[0], 1)
        for gap in (1, 2, 4):
            sums = builder.fadd(sums, shifted(sums, gap))
        return sums

    return _vector(_vector), build


@intrinsic
def two_to(_: TypingContext, exponent: types.Type) -> Intrinsic:
    """2 to the power of whole numbers from -1022 to 1023."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> ir.Value:
        # Adding 2^52 leaves the biased exponent in the low bits.
        biased = builder.fadd(args[0], _FLOATS([2.0**52 + 1023] * WIDTH))
        bits = builder.shl(builder.bitcast(biased, _INTEGERS), _INTEGERS([52] * WIDTH))
        return builder.bitcast(bits, _FLOATS)

    return _vector(_vector), build


@intrinsic
def count_marks(_: TypingContext, marks: types.Type) -> Intrinsic:
    return types.int64(types.int64), lambda c, builder, s, args: builder.ctpop(args[0])


@intrinsic
def first_mark(_: TypingContext, marks: types.Type) -> Intrinsic:
    """The place of the lowest bit that is set."""
    return types.int64(types.int64), lambda c, builder, s, args: builder.cttz(
        args[0], cgutils.false_bit
    )
