"""A function's code as blocks of simple statements, which numba reads from the bytecode."""

import dis
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from numba.core import analysis
from numba.core.compiler import run_frontend
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.core.ir import (
    Arg,
    Assign,
    Branch,
    EnterWith,
    Expr,
    FreeVar,
    Global,
    Jump,
    PopBlock,
    Raise,
    Return,
    SetItem,
    Stmt,
    Var,
    Yield,
)

# With the kinds of statement and of operand, for whoever walks the blocks.
__all__ = [
    "Arg",
    "Assign",
    "Branch",
    "Code",
    "EnterWith",
    "Expr",
    "FreeVar",
    "Global",
    "Jump",
    "Raise",
    "Return",
    "SetItem",
    "Stmt",
    "Var",
    "Yield",
    "code_of",
    "plain",
]

_STATEMENTS = (
    *(Assign, SetItem, Jump, Branch, Return, Raise),
    *(EnterWith, PopBlock),
)
_EXPRESSIONS = {
    *("binop", "inplace_binop", "unary", "call", "cast", "getattr", "getitem", "static_getitem"),
    *("build_tuple", "build_list", "getiter", "iternext", "pair_first", "pair_second"),
    *("exhaust_iter", "make_function", "null", "undef", "build_map", "build_set"),
}


class Code(NamedTuple):
    blocks: dict[int, list[Stmt]]
    needed: dict[int, set[str]]  # the variables that matter on entering each block
    loops: dict[int, set[int]]  # the blocks of each loop, by its first
    shortcuts: dict[int, int]  # past the blocks that only go round again, which numba puts last


_READ: WeakKeyDictionary[CodeType, Code] = WeakKeyDictionary()


def code_of(function: FunctionType) -> Code:
    """It refuses what only Python itself can run, since Python might round."""
    if function.__code__ not in _READ:
        _READ[function.__code__] = _read(function)
    return _READ[function.__code__]


def _sets_outer_variable(code: CodeType) -> bool:
    steps = dis.get_instructions(code)
    return any(x.opname == "STORE_DEREF" and x.argval in code.co_freevars for x in steps) or any(
        _sets_outer_variable(inner) for inner in code.co_consts if isinstance(inner, CodeType)
    )


def _is_followed(statement: Stmt) -> bool:
    if isinstance(statement, Assign) and isinstance(statement.value, Expr):
        return statement.value.op in _EXPRESSIONS
    return isinstance(statement, _STATEMENTS)


def _read(function: FunctionType) -> Code:
    def refusal(what: str) -> TypeError:
        return TypeError(f"{function.__name__} cannot be run exactly, since it uses {what}")

    names = [step.opname for step in dis.get_instructions(function)]
    if names.count("PUSH_EXC_INFO") > names.count("WITH_EXCEPT_START"):
        raise refusal("`try`; test with `if` instead, as in `if pulls == 0`")
    if "SET_ADD" in names:  # which numba misreads
        raise refusal("a set comprehension; make a list instead")
    if "IMPORT_NAME" in names:
        raise refusal("`import`; move that to the top of the file")
    if "STORE_GLOBAL" in names or _sets_outer_variable(function.__code__):
        raise refusal("`global` or `nonlocal`; return the value instead")
    try:
        blocks = run_frontend(function).blocks
    except (NumbaError, UnsupportedBytecodeError, NotImplementedError) as error:
        raise refusal(f"Python that numba cannot read ({str(error).splitlines()[0]})") from error
    for statement in (x for block in blocks.values() for x in block.body):
        if not _is_followed(statement):
            raise refusal(f"a kind of statement that rules cannot, on line {statement.loc.line}")
    graph, uses = analysis.compute_cfg_from_blocks(blocks), analysis.compute_use_defs(blocks)
    loops = graph.loops()
    shortcuts = {
        label: header
        for header, loop in loops.items()
        for label in loop.body - set(loops)
        if isinstance(first := blocks[label].body[0], Jump) and first.target == header
    }
    return Code(
        {label: block.body for label, block in blocks.items()},
        analysis.compute_live_map(graph, blocks, uses.usemap, uses.defmap),
        {header: set(loop.body) - set(shortcuts) for header, loop in loops.items()},
        shortcuts,
    )


def plain(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function inside `numba.njit` or `functools.cache`, which would answer from old code."""
    while hasattr(function, "py_func") or hasattr(function, "cache_info"):
        function = getattr(function, "py_func", None) or function.__wrapped__  # type: ignore[attr-defined]
    return function
