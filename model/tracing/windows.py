"""An index written out on estimates in which t is uncertain too, to bound it over a window."""

from functools import cache

from banditproof.model.compiled.jit import jitable
from banditproof.model.rules.rule import Part
from banditproof.model.tracing import writing
from banditproof.model.tracing.programs import RESULT, Program
from banditproof.model.tracing.tape import TIME
from banditproof.model.tracing.writing import LEAVES, Steps

# The steps that go by other names in estimates.py. A sum of counts is exact only without t.
_ALWAYS = {
    "select": "span",
    "multiply": "product",
    "divide": "quotient",
    "log": "logarithm",
    "sqrt": "wide_sqrt",
}
_WITH_T = _ALWAYS | {"add_counts": "add"}


def reads_t(program: Program) -> bool:
    return any(step.kind == TIME for step in writing.steps_of(program))


def estimator(program: Program) -> Part:
    """For a program that has `one_arm`: (its constants, wins, losses, an estimate of t) -> an
    estimate of the index."""
    return _estimator(writing.steps_of(program))


@cache
def _estimator(steps: Steps) -> Part:
    lines = [f"{name} = constants[{place}]" for place, name in enumerate(writing.constants(steps))]
    with_t: dict[int, bool] = {}
    for step in steps:
        if step.kind == RESULT:
            lines.append(f"return r{step.operands[0]}")
        elif step.kind == TIME:
            with_t[step.target] = True
            lines.append(f"r{step.target} = t")
        else:
            with_t[step.target] = step.kind not in LEAVES and any(map(with_t.get, step.operands))
            kind = (_WITH_T if with_t[step.target] else _ALWAYS).get(step.kind, step.kind)
            lines.append(
                writing.statement(step._replace(kind=kind), "estimates", "(wins, losses)[{}]")
            )
    return writing.part("over_window", "constants, wins, losses, t", lines, jitable)
