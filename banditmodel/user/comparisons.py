"""In a user's compiled rule, floats that differ only by rounding compare as equal.

Otherwise `0.7 - 0.6 >= 0.1` would be false in floats and true in fractions, and the number systems
would run different policies.
"""

import operator
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

import numpy as np
from numba.core import ir, rewrites
from numba.extending import register_jitable

from banditmodel.rules.ties import SLACK

USERS_FUNCTIONS: WeakSet[Callable[..., Any]] = WeakSet()


def _forgiving(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    if_equal = compare(0, 0)

    @register_jitable(forceinline=True, _nrt=True)
    def forgiving(left: Any, right: Any) -> Any:
        apart = np.abs(1.0 * left - right)
        tied = apart < SLACK * np.minimum(np.abs(1.0 * left), np.abs(1.0 * right))
        return (compare(left, right) | tied) if if_equal else (compare(left, right) & ~tied)

    return forgiving


_FORGIVING = {
    compare: _forgiving(compare)
    for compare in (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne)
}


@rewrites.register_rewrite("before-inference")
class _ForgiveRounding(rewrites.Rewrite):
    def match(self, func_ir: Any, block: Any, typemap: Any, calltypes: Any) -> bool:
        if func_ir.func_id.func not in USERS_FUNCTIONS:
            return False
        self.block = block
        self.found: list[ir.Expr] = [x for x in block.find_exprs("binop") if x.fn in _FORGIVING]
        return bool(self.found)

    def apply(self) -> Any:
        for comparison in self.found:
            comparison.fn = _FORGIVING[comparison.fn]
        return self.block
