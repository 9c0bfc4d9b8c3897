"""How compiled code asks Python for the exact answer at a state that floats leave in doubt."""

import ctypes
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.addresses import call_back
from banditproof.model.compiled.jit import allocating, jitable
from banditproof.model.counts import Counts
from banditproof.model.errors import BanditError
from banditproof.model.numbers.real import LenientReal
from banditproof.model.numbers.systems import Floats
from banditproof.model.tracing.programs import Program
from banditproof.model.user.definitions import Definition

_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_double))
_REMEMBERED_COUNTS = 2**20


class Setting(NamedTuple):
    """The `params` of a user's rule in a kernel."""

    program: Program
    callback: int  # its address
    even_ties: bool
    relative_error: float  # allowed in a choice rule's chances, as in `Accuracy`
    certain: bool  # for an exact engine, which must be told of a tie that is not proved
    decider: int = 0  # the address of a kernel of deciding.py


class Settler:
    """Keep it for as long as a kernel may use its `address`."""

    def __init__(self, definition: Definition, arms: int) -> None:
        self.definition, self.arms = definition, arms
        self._answer = lru_cache(_REMEMBERED_COUNTS // (2 * arms + 4))(self._fresh_answer)
        self._callback = _CALLBACK(self._settle)
        self.address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0

    def _settle(self, note: "ctypes._Pointer[ctypes.c_double]") -> None:
        """The note is (certain, t, wins, losses), and the answer follows it."""
        size = 2 + 2 * self.arms
        for place, number in enumerate(self._answer(*map(int, note[:size])), size):
            note[place] = number

    def _fresh_answer(self, certain: int, t: int, *counts: int) -> list[float]:
        """Nothing if the rule fails. If the state turns out to matter, the engine reports why."""
        state = Counts(counts[: self.arms], counts[self.arms :])
        try:
            with Floats().working():
                numbers, vague = self.definition.answer(state, t, LenientReal)
        except BanditError:
            return []
        return [] if vague and certain else [float(number) for number in numbers]


@jitable
def count_doubts(out: np.ndarray) -> int:
    doubts = 0
    for state in range(out.shape[1]):
        doubts += math.isnan(out[0, state])
    return doubts


@allocating
def settle(given: np.ndarray, t: float, out: np.ndarray, setting: Setting) -> None:
    """Replace each column of `out` that begins with NaN. It stays NaN if the rule fails there."""
    if not count_doubts(out):
        return
    size = 2 + len(given)
    note = np.empty(size + len(out))
    for state in range(out.shape[1]):
        if math.isnan(out[0, state]):
            note[0], note[1] = setting.certain, t
            for row in range(len(given)):
                note[2 + row] = given[row, state]
            for row in range(len(out)):
                note[size + row] = math.nan
            call_back(setting.callback, note)
            for row in range(len(out)):
                out[row, state] = note[size + row]
