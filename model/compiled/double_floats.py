"""Numbers held as the sum of two floats, which gives about 100 bits."""

from collections.abc import Sequence
from fractions import Fraction

from flint import arb
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.lowering import Intrinsic
from banditproof.model.numbers.precision import precision
from banditproof.model.numbers.real import rational

Double = tuple[float, float]  # a head, and a much smaller tail

_LOG_GRAIN = 2**20


def split(ball: arb) -> Double:
    head = float(ball)
    return head, float(ball - head)


def split_log(x: Fraction) -> Double:
    """ln x, with a head so short that its whole multiples add up exactly, to 2^33."""
    with precision(100):
        logarithm = arb(rational(x)).log()
        head = round(float(logarithm) * _LOG_GRAIN) / _LOG_GRAIN
        return head, float(logarithm - head)


@intrinsic
def _multiply_add(_: object, x: types.Type, y: types.Type, z: types.Type) -> Intrinsic:
    """x y + z for three floats or three vectors, rounded once on every processor."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> ir.Value:
        kind = args[0].type
        name = f"llvm.fma.v{kind.count}f64" if isinstance(kind, ir.VectorType) else "llvm.fma.f64"
        shape = ir.FunctionType(kind, [kind] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), args)

    return x(x, x, x), build


@jitable
def times(x: Double, y: Double) -> Double:
    """Of two `Double`s, or of two pairs of vectors."""
    # A plain product of vectors could be fused into a later sum, which would count `lost` twice.
    head = _multiply_add(x[0], y[0], x[0] - x[0])
    lost = _multiply_add(x[0], y[0], 0.0 - head)
    return head, _multiply_add(x[0], y[1], _multiply_add(x[1], y[0], lost))


@jitable
def plus(x: Double, y: float) -> Double:
    """The tail collects what the heads' sum loses, which Knuth's two-sum finds exactly."""
    head = x[0] + y
    taken = head - x[0]
    return head, x[1] + ((x[0] - (head - taken)) + (y - taken))
