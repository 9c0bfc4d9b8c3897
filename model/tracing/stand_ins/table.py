"""Each function that has a stand-in, and that stand-in."""

import math
import operator
from functools import reduce

import numpy as np

from banditproof.model.numbers import maths
from banditproof.model.numbers.real import Real
from banditproof.model.tracing.kinds import Held
from banditproof.model.tracing.stand_ins.of_arrays import OF_ARRAYS, total
from banditproof.model.tracing.stand_ins.of_numbers import (
    OF_NUMBERS,
    as_number,
    exp,
    is_near,
    log,
    rounded,
    sqrt,
    truncated,
)
from banditproof.model.tracing.stand_ins.operators import (
    Function,
    all_of,
    any_of,
    as_bool,
    binary,
    elementwise,
    objects,
    power,
    times,
)
from banditproof.model.tracing.stand_ins.ordering import in_order, largest, smallest, sort
from banditproof.model.tracing.tape import Traced, UntraceableError


def _is_instance(x: Held, kinds: Held) -> bool:
    """A rule's numbers pass for floats. On a tape, whole ones cannot be told from the rest."""
    if isinstance(x, Traced) and len({isinstance(y, kinds) for y in (0.0, 0, False)}) > 1:
        raise UntraceableError
    return isinstance(0.0 if isinstance(x, Real | Traced) else x, kinds)


STAND_INS: dict[object, Function] = {
    **{
        getattr(module, name): elementwise(function)
        for names, function in OF_NUMBERS.items()
        for name in names.split()
        for module in (math, np)
        if hasattr(module, name)
    },
    **{getattr(np, name): function for name, function in OF_ARRAYS.items() if hasattr(np, name)},
    **dict.fromkeys((int, np.int64, np.int32), elementwise(truncated)),
    **dict.fromkeys(
        (float, np.float64), lambda x: float(x) if isinstance(x, str) else as_number(x)
    ),
    np.sort: lambda row, kind=None: np.apply_along_axis(sort, -1, objects(row)),
    maths.log: elementwise(log),
    maths.sqrt: elementwise(sqrt),
    maths.exp: elementwise(exp),
    math.fsum: total,
    math.prod: lambda members, start=1: reduce(times, members, start),
    math.isclose: is_near,
    abs: elementwise(abs),
    isinstance: _is_instance,
    np.isscalar: lambda x: isinstance(x, Real | Traced) or np.isscalar(x),
    bool: as_bool,
    round: rounded,
    max: largest,
    min: smallest,
    sum: total,
    any: any_of,
    all: all_of,
    sorted: in_order,
    pow: lambda x, y, *modulus: pow(x, y, *modulus) if modulus else power(x, y),
    divmod: lambda x, y: (binary(operator.floordiv, x, y), binary(operator.mod, x, y)),
}
ELEMENTWISE = {abs, maths.log, maths.sqrt, maths.exp} | {
    function for function in STAND_INS if isinstance(function, np.ufunc)
}
# These would give floats, so exact number systems refuse them.
FLOATS_ONLY = {
    getattr(math, name) for names in OF_NUMBERS for name in names.split() if hasattr(math, name)
} - {math.floor, math.ceil, math.trunc, math.isinf, math.isnan, math.isfinite}
