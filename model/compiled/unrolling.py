"""A loop over a few arms that is written out in full, so that the loop around it vectorises."""

from collections.abc import Sequence

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from banditproof.model.compiled.lowering import Intrinsic, TypingContext


@intrinsic(prefer_literal=True)
def scan(
    typing: TypingContext,
    step: types.Type,
    count: types.Type,
    first: types.Type,
    arguments: types.Type,
) -> Intrinsic:
    """The tuple of states after `state = step(k, state, *arguments)` for each k below `count`,
    which is a constant. The state is `first` to begin with, and keeps its type."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    given = (types.unliteral(first), *map(types.unliteral, arguments))
    called = typing.resolve_function_type(step, (types.intp, *given), {})
    states_type = types.UniTuple(called.return_type, count.literal_value)

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> ir.Value:
        call, states = context.get_function(step, called), []
        values = zip(cgutils.unpack_tuple(builder, args[3]), arguments, called.args[2:])  # noqa: B905
        passed = [context.cast(builder, *each) for each in values]
        state, kind = args[2], first
        for k in range(count.literal_value):
            state = context.cast(builder, state, kind, called.args[1])
            state = call(builder, [context.get_constant(types.intp, k), state, *passed])
            states.append(state)
            kind = called.return_type
        return context.make_tuple(builder, states_type, states)

    return states_type(step, count, first, arguments), build
