"""Calls from a kernel by address: to Python, and to another kernel that is compiled apart."""

from collections.abc import Callable, Sequence

from llvmlite import ir
from numba import typeof, types
from numba.core.base import BaseContext
from numba.core.dispatcher import Dispatcher
from numba.core.typing import Signature
from numba.extending import intrinsic

from banditproof.model.compiled.lowering import Intrinsic, TypingContext
from banditproof.model.compiled.primitives import element
from banditproof.model.kinds import Value


@intrinsic
def call_back(_: TypingContext, address: types.Type, note: types.Type) -> Intrinsic:
    """Call a C function that takes a pointer to the floats of `note`, and returns nothing."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> None:
        data = element(context, builder, note, args[1], args[0].type(0))
        callback = ir.FunctionType(ir.VoidType(), [data.type]).as_pointer()
        builder.call(builder.inttoptr(args[0], callback), [data])

    return types.void(types.intp, note), build


def address_of(kernel: Dispatcher, like: tuple[object, ...]) -> int:
    """Of `kernel` as it is compiled for arguments of the same types as these."""
    signature = tuple(map(typeof, like))
    kernel.compile(signature)
    compiled = kernel.overloads[signature]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def caller(like: tuple[object, ...]) -> Callable[[int, tuple[Value, ...]], None]:
    """For kernels: a function of such an address and a tuple of such arguments."""
    kinds = tuple(map(typeof, like))

    @intrinsic
    def call(_: TypingContext, address: types.Type, arguments: types.Type) -> Intrinsic:
        def build(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            args: Sequence[ir.Value],
        ) -> None:
            kind = context.call_conv.get_function_type(types.none, kinds)
            function = builder.inttoptr(args[0], kind.as_pointer())
            given = [builder.extract_value(args[1], place) for place in range(len(kinds))]
            context.call_conv.call_function(builder, function, types.none, kinds, given)

        return types.void(types.intp, types.Tuple(kinds)), build

    return call
