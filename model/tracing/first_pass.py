"""A program written out on estimates, which settle most states for far less than enclosures cost.

An estimate proves no tie, so what is known of each step before the program runs makes up for that:
small whole numbers are not rounded, and `x == min(x, y)` compares x with itself or with y.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.kinds import Value
from banditproof.model.rules.rule import Part
from banditproof.model.tracing import estimates, programs, writing
from banditproof.model.tracing.enclosures import HIGH, LOW, WHOLE_BELOW
from banditproof.model.tracing.programs import RESULT, Program
from banditproof.model.tracing.tape import CONSTANT, GIVEN, TIME
from banditproof.model.tracing.writing import LANES, LEAVES, Step, Steps

LONGEST = 200  # steps; longer programs take too long to compile
_MOST_PULLS = 2.0**41
_COMPARISONS = ("less", "equal")
_KEEPING_ZERO = {"multiply": "product", "divide": "quotient"}
_ENDS = "estimates.ends(r{})"
_FIRST_ARM, _SECOND_ARM = frozenset([0, 2]), frozenset([1, 3])  # rows of two arms' counts


class OneArm(NamedTuple):
    """A short index, for one arm at a time."""

    constants: Part  # (the program's constants) -> what `estimate` needs of them
    estimate: Part  # (constants, wins, losses, t) -> (low, high, wins, losses), quick and loose


class _Known(NamedTuple):
    """Of one step's number, in every state."""

    most: float  # it is whole and no larger than this, unless this is infinite
    sure: bool  # its error is 0
    sources: frozenset[int]  # the steps that it may have been selected from, or else its own
    drifts: bool  # it depends on the counts other than through comparisons
    loose: bool  # its error is far more than a few roundings
    reads: frozenset[int]  # the rows of the counts that it depends on at all


class _Written(NamedTuple):
    """Of each step but the results."""

    lines: list[str]
    known: list[_Known]


def can_estimate(program: Program) -> bool:
    kinds = {programs.KINDS[code] for code in program.steps[:, 0]} - {*LEAVES, RESULT}
    return len(program.steps) <= LONGEST and all(hasattr(estimates, kind) for kind in kinds)


def one_arm(program: Program) -> OneArm | None:
    if len(program.steps) > programs.LONGEST_INLINED or not can_estimate(program):
        return None
    return _one_arm(writing.steps_of(program), _bits(program))


def of_index(program: Program) -> Part | None:
    """A kernel for `running.linked`, whose results are (low, high, wins, losses)."""
    if not can_estimate(program):
        return None
    result = "estimates.ends(r{}) + (given[0, i], given[1, i])"
    return _of_states(writing.steps_of(program), _bits(program), result)


def of_chances(program: Program, certain: bool) -> Part | None:
    """One whose results are (low, high), if `serves_chances`."""
    if not serves_chances(program, certain):
        return None
    return _of_states(writing.steps_of(program), _bits(program), _ENDS)


def of_rows(program: Program) -> Part | None:
    """Likewise, for whole rows of a two-armed block that lie end to end."""
    if not serves_chances(program, certain=True):
        return None
    return _of_rows(writing.steps_of(program), _bits(program))


def serves_chances(program: Program, certain: bool) -> bool:
    """Whether estimates of its results are near enough. An exact engine must be `certain` of them
    to within a few roundings."""
    if not can_estimate(program):
        return False
    steps = writing.steps_of(program)
    every = _written(steps, _bits(program), writing.COLUMN).known
    results = [every[step.operands[0]] for step in steps if step.kind == RESULT]
    return not any(known.loose or (certain and known.drifts) for known in results)


def in_python(program: Program, given: np.ndarray, t: float) -> np.ndarray:
    """The ends of the estimates, of shape (results, 2, states), with nothing compiled."""
    steps, found = writing.steps_of(program), []
    code = compile("\n".join(_written(steps, _bits(program), "given[{}, i]").lines), "", "exec")
    names = {"estimates": estimates, "where": where, "given": given, "t": np.float64(t)}
    results = [f"r{step.operands[0]}" for step in steps if step.kind == RESULT]
    with np.errstate(all="ignore"):
        for row, constant in enumerate(program.constants):
            names[f"c{row}"] = estimates.of_enclosure(constant)
        for state in range(given.shape[1]):
            registers: dict[str, Value] = {"i": state}
            exec(code, names, registers)
            found.append([estimates.ends(registers[name]) for name in results])
    return np.array(found).transpose(1, 2, 0)


def _bits(program: Program) -> frozenset[int]:
    """The constants that are 0 or 1. Others stay data, so that a new parameter compiles nothing."""
    rows = (step.operands[0] for step in writing.steps_of(program) if step.kind == CONSTANT)
    ends = program.constants[:, [LOW, HIGH]]
    return frozenset(row for row in rows if ends[row].tolist() in ([0, 0], [1, 1]))


def _known(step: Step, operands: list[_Known], bits: frozenset[int]) -> _Known:
    own = frozenset([step.target])
    if step.kind == CONSTANT:
        is_bit = step.operands[0] in bits
        return _Known(1 if is_bit else math.inf, is_bit, own, False, False, frozenset())
    if step.kind in (GIVEN, TIME):
        return _Known(_MOST_PULLS, True, own, step.kind == GIVEN, False, frozenset(step.operands))
    reads = frozenset(row for operand in operands for row in operand.reads)
    sure = all(operand.sure for operand in operands)
    if step.kind in _COMPARISONS:
        return _Known(1, sure, own, False, False, reads)
    most, sizes = math.inf, [operand.most for operand in operands]
    if step.kind == "select":
        operands = operands[1:]
        most, own = max(sizes[1:]), operands[0].sources | operands[1].sources
    elif step.kind in ("add", "add_counts", "subtract"):
        most = sum(sizes)
    elif step.kind == "multiply":
        most = math.prod(sizes)
    return _Known(
        most if most < WHOLE_BELOW else math.inf,
        sure and most < WHOLE_BELOW,
        own,
        any(operand.drifts for operand in operands),
        step.kind == "sqrt" or any(operand.loose for operand in operands),
        reads,
    )


def _hinged(steps: Steps) -> set[int]:
    """The multiples of a selection that lead to a root, as in sqrt(max(0, x) / n). Their 0 must
    stay exact, or its root is unknown."""
    scalings = [step for step in steps if step.kind in _KEEPING_ZERO]
    selected = {step.target for step in steps if step.kind == "select"}
    rooted = {step.operands[0] for step in steps if step.kind == "sqrt"}
    for step in scalings:
        if selected.intersection(step.operands):
            selected.add(step.target)
    for step in reversed(scalings):
        if step.target in rooted:
            rooted.update(step.operands)
    return {step.target for step in scalings} & selected & rooted


@cache
def _written(steps: Steps, bits: frozenset[int], given: str) -> _Written:
    """Beside each number rk, sk is the step that it came from. The compiler removes those that
    nothing reads."""
    written, hinged = _Written([], []), _hinged(steps)
    for step in (step for step in steps if step.kind != RESULT):
        operands = [] if step.kind in LEAVES else [written.known[x] for x in step.operands]
        known, source = _known(step, operands, bits), f"{step.target}.0"
        if step.kind == "select":
            selected = "where(r{}[0] == 1, s{}, s{})".format(*step.operands)
            if known.most == math.inf and not operands[0].sure:
                selected = f"where(r{step.operands[0]}[1] == 0, {selected}, {source})"
                step = step._replace(kind="span")
            source = selected
        elif step.kind == "divide" and all(operand.most < math.inf for operand in operands):
            step = step._replace(kind="ratio")
        elif step.kind in ("add", "subtract", "multiply") and known.most < math.inf:
            step = step._replace(kind=f"{step.kind}_wholes")
        elif step.target in hinged:
            step = step._replace(kind=_KEEPING_ZERO[step.kind])
        line = writing.statement(step, "estimates", given)
        if step.kind in (*_COMPARISONS, "subtract") and operands[0].sources & operands[1].sources:
            line = line.removesuffix(")") + ", s{} == s{})".format(*step.operands)
        written.lines.append(f"{line}; s{step.target} = {source}")
        written.known.append(known)
    return written


def _constants(steps: Steps) -> list[str]:
    constants = writing.constants(steps).items()
    return [f"{name} = estimates.of_enclosure({source})" for name, source in constants]


@cache
def _of_states(steps: Steps, bits: frozenset[int], result: str) -> Part:
    body = _written(steps, bits, writing.COLUMN).lines + writing.results(steps, result)
    return writing.as_kernel(_constants(steps) + writing.each_state(body))


@cache
def _of_rows(steps: Steps, bits: frozenset[int]) -> Part:
    """A step that reads only arm 0 is taken once a column, and one that reads only arm 1 once a
    row. What the other steps need of the former waits in `space`."""
    lines, known = _written(steps, bits, writing.COLUMN)
    fixed = [at for at, own in enumerate(known) if not own.reads]
    by_column, by_row = (
        [at for at, own in enumerate(known) if own.reads and own.reads <= arm]
        for arm in (_FIRST_ARM, _SECOND_ARM)
    )
    apart = {*fixed, *by_column, *by_row}
    rest = [at for at in range(len(steps)) if at not in apart]
    waiting = sorted({x for at in rest for x in steps[at].operands} & set(by_column))
    places = {at: f"space, {3 * LANES * slot} + lane, {LANES}" for slot, at in enumerate(waiting)}
    column = ["i = first + lane", *(lines[at] for at in by_column)]
    column += [f"write_tuple({place}, r{at} + (s{at},))" for at, place in places.items()]
    state = ["i = start + lane"]
    for at, place in places.items():
        state += [f"kept = read_tuple({place}, (t, t, t)); r{at} = kept[:2]; s{at} = kept[2]"]
    state += [lines[at] for at in rest if at < len(lines)] + writing.results(steps, _ENDS)
    row = ["i = start", *(lines[at] for at in by_row), "for lane in range(lanes):"]
    some_columns = [
        f"lanes = min({LANES}, columns - first)",
        *("for lane in range(lanes):", *writing.indented(column)),
        *("for start in range(first, states, columns):", *writing.indented(row)),
        *writing.indented(writing.indented(state)),
    ]
    return writing.as_kernel(
        [
            *_constants(steps),
            *(lines[at] for at in fixed),
            "columns = states // int(given[1, -1] - given[1, 0] + 1)",
            f"for first in range(0, columns, {LANES}):",
            *writing.indented(some_columns),
        ]
    )


@cache
def _one_arm(steps: Steps, bits: frozenset[int]) -> OneArm:
    constants, given = writing.constants(steps), "(wins, losses)[{}]"
    index = f"r{steps[-1].operands[0]}"
    loose = "".join(f"estimates.of_enclosure({source}), " for source in constants.values())
    estimate = [f"{name} = constants[{place}]" for place, name in enumerate(constants)]
    estimate += _written(steps, bits, given).lines
    estimate += [f"return estimates.ends({index}) + (wins, losses)"]
    return OneArm(
        writing.part("constants", "constants", [f"return ({loose})"], jitable),
        writing.part("estimate", "constants, wins, losses, t", estimate, jitable),
    )
