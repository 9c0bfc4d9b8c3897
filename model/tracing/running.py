"""The compiled code that runs a program on many states side by side.

A short program is written out as a kernel of its own, and long ones share one interpreter. Other
kernels call either by its address. So they are the same for every rule, and a new rule compiles
only its own steps.
"""

from functools import cache

import numpy as np

from banditproof.model.compiled.addresses import address_of, caller
from banditproof.model.compiled.jit import allocating, kernel, outlined
from banditproof.model.compiled.primitives import read_tuple, write_tuple
from banditproof.model.rules.rule import Part
from banditproof.model.tracing import programs, writing
from banditproof.model.tracing.enclosures import whole
from banditproof.model.tracing.programs import KINDS, NO_NUMBER, RESULT, Program
from banditproof.model.tracing.tape import CONSTANT, GIVEN, LOOKUP, TIME
from banditproof.model.tracing.writing import (
    LANES,
    LEAVES,
    Steps,
    read_lane,
    table_entry,
    write_lane,
)

_ROWS = np.zeros((2, 2))
_LIKE_ITS_ARGUMENTS = (_ROWS.astype(np.int64), _ROWS, _ROWS[0], _ROWS, 0.0, _ROWS)
_call = caller(_LIKE_ITS_ARGUMENTS)


def linked(program: Program, estimator: Part | None = None) -> Program:
    """Ready for `enclose`, and with a kernel from `first_pass` for `estimate` too."""
    is_short = len(program.steps) <= programs.LONGEST_INLINED
    encloser = _inlined(writing.steps_of(program)) if is_short else _interpret
    return program._replace(
        encloser=address_of(encloser, _LIKE_ITS_ARGUMENTS),
        estimator=address_of(estimator, _LIKE_ITS_ARGUMENTS) if estimator else 0,
    )


@allocating
def enclose(program: Program, given: np.ndarray, t: float, found: np.ndarray) -> None:
    """Column i of `given` holds state i's counts, and that of `found` gets four rows for each
    result."""
    space = np.empty(4 * LANES * program.registers)
    _call(program.encloser, (program.steps, program.constants, space, given, t, found))


@allocating
def estimate(program: Program, given: np.ndarray, t: float, found: np.ndarray) -> None:
    space = np.empty(3 * LANES * len(program.steps))
    _call(program.estimator, (program.steps, program.constants, space, given, t, found))


def run(program: Program, given: np.ndarray, t: float, found: np.ndarray) -> None:
    """`enclose`, for Python to call. It compiles nothing for this program."""
    space = np.empty(4 * LANES * program.registers)
    _interpret(program.steps, program.constants, space, given, t, found)


@cache
def _inlined(steps: Steps) -> Part:
    opening = [f"{name} = {source}" for name, source in writing.constants(steps).items()]
    body = [writing.statement(x, "enclosures", writing.COLUMN) for x in steps if x.kind != RESULT]
    return writing.as_kernel(opening + writing.each_state(body + writing.results(steps, "r{}")))


def _any_step() -> Part:
    """A loop over the lanes for each kind of arithmetic."""
    lines = []
    for code, kind in enumerate(KINDS):
        if kind not in (*LEAVES, LOOKUP, RESULT):
            registers = "abc"[: writing.operand_count(kind)]
            operands = ", ".join(f"read_lane(space, {x}, i)" for x in registers)
            lines += [f"if kind == {code}:", " for i in range(lanes):"]
            lines += [f"  write_lane(space, target, i, enclosures.{kind}({operands}))"]
    return writing.part("step", "kind, space, target, a, b, c, lanes", lines, outlined)


_step = _any_step()
_GIVEN, _TIME, _CONSTANT, _LOOKUP, _RETURN = map(
    KINDS.index, (GIVEN, TIME, CONSTANT, LOOKUP, RESULT)
)


@kernel
def _interpret(
    steps: np.ndarray,
    constants: np.ndarray,
    space: np.ndarray,
    given: np.ndarray,
    t: float,
    found: np.ndarray,
) -> None:
    """Each step in turn, for a register's worth of states."""
    states = given.shape[1]
    for first in range(0, states, LANES):
        lanes = min(LANES, states - first)
        for step in steps:
            kind, target, operand = step[0], step[1], step[2]
            if kind == _GIVEN:
                counts = given[operand, first:]
                for lane in range(lanes):
                    write_lane(space, target, lane, whole(counts[lane]))
            elif kind == _TIME:
                for lane in range(lanes):
                    write_lane(space, target, lane, whole(t))
            elif kind == _CONSTANT:
                number = read_tuple(constants, 4 * operand, 1, NO_NUMBER)
                for lane in range(lanes):
                    write_lane(space, target, lane, number)
            elif kind == _LOOKUP:
                for lane in range(lanes):
                    place = read_lane(space, operand, lane)
                    write_lane(space, target, lane, table_entry(constants, place, step[3], step[4]))
            elif kind == _RETURN:
                at = 4 * target * states + first
                for lane in range(lanes):
                    write_tuple(found, at + lane, states, read_lane(space, operand, lane))
            else:
                _step(kind, space, target, operand, step[3], step[4], lanes)
