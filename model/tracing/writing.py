"""A program's steps as Python source, and that source as a part of a kernel."""

import hashlib
import math
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable, kernel
from banditproof.model.compiled.primitives import read, read_tuple, where, write_tuple  # noqa: F401
from banditproof.model.rules.rule import Part
from banditproof.model.tracing import enclosures, estimates  # noqa: F401
from banditproof.model.tracing.enclosures import HIGH, LOW, Enclosure, whole
from banditproof.model.tracing.programs import KINDS, NO_NUMBER, RESULT, Program
from banditproof.model.tracing.tape import CONSTANT, GIVEN, LOOKUP, TIME

LANES = 128  # of one of the interpreter's registers, which holds an enclosure for each
LEAVES = (GIVEN, TIME, CONSTANT)
COLUMN = "read(given, {} * states + i)"  # the pattern for a row of the counts, in a kernel


class Step(NamedTuple):
    kind: str
    target: int  # its own place among the steps, or for a result among the results
    operands: tuple[int, ...]  # earlier steps; or a row of the counts or the constants; or a table


Steps = tuple[Step, ...]


def operand_count(kind: str) -> int:
    fixed = {GIVEN: 1, TIME: 0, CONSTANT: 1, LOOKUP: 3, RESULT: 1}
    return fixed[kind] if kind in fixed else int(getattr(enclosures, kind).__code__.co_argcount)


def steps_of(program: Program) -> Steps:
    """Each number gets a name of its own in place of its register."""
    steps, holders = list[Step](), dict[int, int]()
    for code, register, *given in program.steps.tolist():
        kind = KINDS[code]
        operands = given[: operand_count(kind)]
        numbers = 0 if kind in LEAVES else 1 if kind == LOOKUP else len(operands)
        operands[:numbers] = [holders[x] for x in operands[:numbers]]
        if kind != RESULT:
            holders[register] = len(steps)
        steps.append(Step(kind, register if kind == RESULT else len(steps), tuple(operands)))
    return tuple(steps)


def part(name: str, arguments: str, body: list[str], compiled: Callable[[Part], Part]) -> Part:
    """A function from its source, under a name that lets it be cached. The source sees
    this module's names."""
    source = "\n".join([f"({arguments}):", *indented(body)])
    name += "_" + hashlib.sha256(source.encode()).hexdigest()[:20]
    exec(compile(f"def {name}{source}", __file__, "exec"), globals())  # numba caches by file
    return compiled(getattr(sys.modules[__name__], name))


def indented(lines: list[str]) -> list[str]:
    return [f" {line}" for line in lines]


def statement(step: Step, numbers: str, given: str) -> str:
    """In the module `numbers`. `given` is the pattern for a row of the counts. Constant k is ck."""
    if step.kind == GIVEN:
        value = f"{numbers}.whole({given.format(*step.operands)})"
    elif step.kind == TIME:
        value = f"{numbers}.whole(t)"
    elif step.kind == CONSTANT:
        value = f"c{step.operands[0]}"
    elif step.kind == LOOKUP:
        value = "table_entry(constants, r{}, {}, {})".format(*step.operands)
    else:
        value = f"{numbers}.{step.kind}({', '.join(f'r{x}' for x in step.operands)})"
    return f"r{step.target} = {value}"


def constants(steps: Steps) -> dict[str, str]:
    """Source for each one's enclosure, by its name."""
    rows = (step.operands[0] for step in steps if step.kind == CONSTANT)
    return {f"c{row}": f"read_tuple(constants, {4 * row}, 1, NO_NUMBER)" for row in rows}


def results(steps: Steps, pattern: str) -> list[str]:
    """Source that writes `pattern` of each result to state i, in up to four rows of `found`."""
    return [
        f"write_tuple(found, {4 * place} * states + i, states, {pattern.format(*operands)})"
        for kind, place, operands in steps
        if kind == RESULT
    ]


def each_state(body: list[str]) -> list[str]:
    return ["for i in range(states):", *indented(body)]


def as_kernel(body: list[str]) -> Part:
    """With the interpreter's arguments. It keeps its numbers in the processor's own registers."""
    lines = ["states = given.shape[1]", *body]
    return part("program", "steps, constants, space, given, t, found", lines, kernel)


@jitable
def table_entry(table: np.ndarray, place: Enclosure, start: int, size: int) -> Enclosure:
    known = (place[LOW] == place[HIGH]) & (place[LOW] >= 0) & (place[LOW] < size)
    found = read_tuple(table, 4 * (start + int(where(known, place[LOW], 0.0))), 1, NO_NUMBER)
    return where(known, found, whole(math.nan))


@jitable
def read_lane(space: np.ndarray, register: int, lane: int) -> Enclosure:
    return read_tuple(space, 4 * LANES * register + lane, LANES, NO_NUMBER)


@jitable
def write_lane(space: np.ndarray, register: int, lane: int, number: Enclosure) -> None:
    write_tuple(space, 4 * LANES * register + lane, LANES, number)
