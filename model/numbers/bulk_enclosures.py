"""Enclosures for long arrays. An operation is one compiled pass in place of numpy's twenty."""

from collections.abc import Callable

import numpy as np

from banditproof.model.compiled.jit import kernel
from banditproof.model.numbers import ends
from banditproof.model.numbers.arrays import Enclosures
from banditproof.model.numbers.ends import Ends


class BulkEnclosures(Enclosures):
    pass


def _compiled(on_ends: Callable[[Ends, Ends], Ends]) -> Callable[[Ends, Ends], Ends]:
    @kernel
    def on_each(x: Ends, y: Ends, low: np.ndarray, high: np.ndarray) -> None:
        for at in range(len(low)):
            low[at], high[at] = on_ends((x[0][at], x[1][at]), (y[0][at], y[1][at]))

    def on_arrays(x: Ends, y: Ends) -> Ends:
        shape = np.broadcast(*x, *y).shape
        if len(shape) != 1:
            return on_ends(x, y)
        given = [
            np.ascontiguousarray(end) if end.shape == shape else np.full(shape, end)
            for end in (*x, *y)
        ]
        low, high = np.empty(shape), np.empty(shape)
        on_each((given[0], given[1]), (given[2], given[3]), low, high)
        return low, high

    return on_arrays


BulkEnclosures.operations = BulkEnclosures.operations_from(
    {ufunc: _compiled(x) if x in ends.COMPILES else x for ufunc, x in ends.OPERATIONS.items()}
)
