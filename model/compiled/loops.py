"""A loop over runs that tells the compiler what it cannot find out: that they are independent.

Left to itself, LLVM sees rows of one array at a fixed distance, and so handles one vector at a
time. A pull is a long chain of dependent steps, and the processor then mostly waits. Here the steps
of several vectors are interleaved, with no checks for overlap and no code for leftovers.
"""

from collections.abc import Sequence

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.lowering import Intrinsic, TypingContext

ONE_BY_ONE, MOST_VECTORS = 0, 4
_MULTIPLE = 8 * MOST_VECTORS


@jitable
def lanes_for(runs: int) -> int:
    """`runs`, and the padding that `each_lane` also visits."""
    return (runs + _MULTIPLE - 1) & -_MULTIPLE


@jitable
def pad(row: np.ndarray, runs: int) -> None:
    """Make the padding copies of the last run, so that it meets no state that no run meets."""
    for lane in range(runs, lanes_for(runs)):
        row[lane] = row[runs - 1]


class _Distinct(ir.values.MDValue):
    """Metadata that LLVM knows by its identity, and that may refer to itself."""

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, module: ir.Module) -> None:
        super().__init__(module, (), name=str(len(module.metadata)))

    def descr(self, text: list[str]) -> None:
        text.append("distinct ")
        super().descr(text)


def _that_fit(vectors: int, context: BaseContext) -> int:
    """AVX2 has half the registers of AVX-512."""
    _, _, features = context.codegen().magic_tuple()
    return vectors if "+avx512f" in features else max(vectors // 2, 1)


def _declare_independent(blocks: list[ir.Block], latch: ir.Block, vectors: int) -> None:
    module = latch.module
    accesses, loop = _Distinct(module), _Distinct(module)
    for block in blocks:
        for instruction in block.instructions:
            if isinstance(instruction, ir.CallInstr):  # inlining hands this on to what it does
                instruction.set_metadata("llvm.access.group", accesses)
    loop.operands = (
        loop,
        module.add_metadata(["llvm.loop.parallel_accesses", accesses]),
        module.add_metadata(["llvm.loop.interleave.count", cgutils.int32_t(vectors)]),
    )
    latch.terminator.set_metadata("llvm.loop", loop)


@intrinsic(prefer_literal=True)
def each_lane(
    typing: TypingContext,
    body: types.Type,
    runs: types.Type,
    vectors: types.Type,
    arguments: types.Type,
) -> Intrinsic:
    """Call `body(lane, *arguments)` for each of `lanes_for(runs)`, with 1, 2 or 4 `vectors` at a
    time; or ONE_BY_ONE, for the runs alone. Returns the bitwise or of its results, if it has any.

    `vectors` is a constant. No lane may touch memory that another writes.
    """
    if not isinstance(vectors, types.IntegerLiteral):
        return None
    given = tuple(map(types.unliteral, arguments))
    called = typing.resolve_function_type(body, (types.intp, *given), {})
    together = vectors.literal_value

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> ir.Value:
        count, call = args[1], context.get_function(body, called)
        if together:
            count = builder.add(count, count.type(_MULTIPLE - 1))
            count = builder.and_(count, count.type(-_MULTIPLE))
        values = cgutils.unpack_tuple(builder, args[3])
        casts = zip(values, arguments, called.args[1:], strict=True)
        passed = [context.cast(builder, *each) for each in casts]
        found = cgutils.alloca_once_value(builder, ir.IntType(64)(0))
        with cgutils.for_range(builder, count) as loop:
            first, known = builder.block, len(builder.function.blocks)
            result = call(builder, [loop.index, *passed])
            if called.return_type != types.none:
                result = context.cast(builder, result, called.return_type, types.int64)
                builder.store(builder.or_(builder.load(found), result), found)
            latch = builder.block
        if together:
            blocks = [first, *builder.function.blocks[known:]]
            _declare_independent(blocks, latch, _that_fit(together, context))
        return builder.load(found)

    return types.int64(body, types.intp, vectors, arguments), build
