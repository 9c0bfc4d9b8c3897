"""A tape as data: its steps, with a register for each result, and its constants."""

import hashlib
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq

from banditproof.model.numbers.real import Real
from banditproof.model.numbers.systems import outward
from banditproof.model.tracing.enclosures import WHOLE_BELOW, Enclosure, whole
from banditproof.model.tracing.tape import CONSTANT, GIVEN, LOOKUP, TIME, Traced

RESULT = "result"
# Nanoseconds that each step takes for one state, roughly.
_COSTS = {
    GIVEN: 0.3, TIME: 0.3, CONSTANT: 0.3, RESULT: 0.4, "add_counts": 0.3, "add": 0.9,
    "subtract": 1.1, "multiply": 1.2, "divide": 1.8, "sqrt": 1.8, "log": 2.8, "exp": 2.8,
    "power": 8.0, "floor": 0.7, "less": 0.8, "equal": 0.8, "select": 1.0,
    "sin": 20.0, "cos": 20.0, "atan": 20.0, "erf": 20.0, "lgamma": 40.0, LOOKUP: 2.0,
}  # fmt: skip
KINDS = list(_COSTS)
LONGEST_INLINED = 48  # steps; longer programs take too long to compile
_INLINED_SHARE, _READ_SHARE = 0.3, 1.4  # of that cost, in a short program and in a long one
_ESTIMATED_SHARE = 0.1
NO_NUMBER = (0.0, 0.0, 0.0, 0.0)


class Program(NamedTuple):
    steps: np.ndarray  # rows of (kind, register for the result, three operands)
    constants: np.ndarray  # an enclosure in each row
    registers: int
    # Once it is linked, the addresses of the kernels that run it: on enclosures, and on estimates.
    encloser: int = 0
    estimator: int = 0  # 0 if it has no first pass


def _enclosure(number: Real) -> Enclosure:
    value = number.value
    if isinstance(value, float):
        return whole(value)
    if isinstance(value, fmpq) and value.q == 1 and abs(value) < int(WHOLE_BELOW):
        return whole(float(value))
    low, high = outward(arb(value))
    denominator = float(value.q) if isinstance(value, fmpq) and value.q < 2**60 else math.inf
    origin = hashlib.sha256(repr(number.identity).encode()).digest()[:8]
    return low, high, denominator, float(np.frombuffer(origin)[0])


def _enclosures(table: np.ndarray) -> np.ndarray:
    """A row for each entry. What a float means is within three units in its last place."""
    values = table.astype(float).ravel() + 0.0
    is_whole = np.isinf(values) | ((values == np.floor(values)) & (np.abs(values) < WHOLE_BELOW))
    reach = np.where(is_whole, 0.0, np.abs(values) * 2.0**-50 + 1e-300)
    scrambled = (values.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)).view(float)
    denominators, origins = np.where(is_whole, 1.0, math.inf), np.where(is_whole, values, scrambled)
    with np.errstate(over="ignore"):
        return np.stack([values - reach, values + reach, denominators, origins], axis=1)


def assembled(results: Sequence[Traced]) -> Program:
    """The steps that `results` need. A register is used again once its number is done with."""
    steps = results[0].tape.steps
    last_use = {result.place: len(steps) for result in results}
    for step in reversed(steps):
        if step.place in last_use:
            for operand in step.operands:
                last_use.setdefault(operand.place, step.place)
    rows: list[list[int]] = []
    constants, constant_count = [np.empty((0, 4))], 0
    table_starts: dict[int, int] = {}
    register_of: dict[int, int] = {}
    free: list[int] = []
    registers = 0
    for step in (step for step in steps if step.place in last_use):
        operands = [register_of[operand.place] for operand in step.operands]
        if isinstance(step.value, Real):
            operands, constant_count = [constant_count], constant_count + 1
            constants.append(np.array([_enclosure(step.value)]))
        elif isinstance(step.value, np.ndarray):
            if id(step.value) not in table_starts:
                table_starts[id(step.value)] = constant_count
                constants.append(_enclosures(step.value))
                constant_count += step.value.size
            operands += [table_starts[id(step.value)], step.value.size]
        elif step.value is not None:
            operands = [step.value]
        if not free:
            free, registers = [registers], registers + 1
        register_of[step.place] = free.pop()
        rows.append([KINDS.index(step.kind), register_of[step.place], *operands, 0, 0, 0][:5])
        free += sorted(
            {register_of[x.place] for x in step.operands if last_use[x.place] == step.place}
        )
    rows += [[KINDS.index(RESULT), at, register_of[x.place], 0, 0] for at, x in enumerate(results)]
    return Program(np.array(rows), np.concatenate(constants), registers)


def nanoseconds(program: Program, estimated: bool = False) -> float:
    """For one state."""
    total = sum(_COSTS[KINDS[kind]] for kind in program.steps[:, 0])
    if estimated:
        return total * _ESTIMATED_SHARE
    return total * (_INLINED_SHARE if len(program.steps) <= LONGEST_INLINED else _READ_SHARE)
