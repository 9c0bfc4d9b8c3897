"""Runs a user's function statement by statement, so that nothing in it is ever rounded.

On exact numbers that is the rule's definition. On traced numbers the same walk follows both sides
of each branch, and so records a tape that holds for every state.
"""

import builtins
import inspect
import operator
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial, reduce
from types import CellType, FunctionType, MethodType
from typing import TypeGuard

import numpy as np

from banditproof.model.compiled import bytecode
from banditproof.model.compiled.bytecode import Code, code_of, plain
from banditproof.model.numbers import maths
from banditproof.model.numbers.real import Real
from banditproof.model.tracing import library, selections
from banditproof.model.tracing.kinds import Held, Truth
from banditproof.model.tracing.library import OpenLoop, OpenRange
from banditproof.model.tracing.memory import Memory
from banditproof.model.tracing.paths import Path, Route
from banditproof.model.tracing.selections import Entry, Selection
from banditproof.model.tracing.stand_ins.operators import binary, elementwise, unary
from banditproof.model.tracing.stand_ins.table import FLOATS_ONLY
from banditproof.model.tracing.tape import Tape, Traced, UntraceableError, either, truth

_MOST_STATEMENTS = 10**6  # on a tape, where a recursion may never meet its end
_MOST_YIELDS = 2000  # on a tape, where a generator is run to its end at once
_RETURNED = "returned"


@dataclass
class _Frame:
    """One call of a function."""

    function: FunctionType
    code: Code
    arguments: list[Held]
    variables: dict[str, Held] = field(default_factory=dict)
    cells: dict[str, CellType] = field(default_factory=dict)
    # Paths wait at a block under its turn. A loop's next round comes after all of its body.
    waiting: dict[tuple[int, int, int], list[Path]] = field(default_factory=dict)
    returned: list[Path] = field(default_factory=list)
    rounds: Counter[int] = field(default_factory=Counter)  # that only some states made
    last_route: dict[int, Route] = field(default_factory=dict)
    yielded: list[Entry] = field(default_factory=list)

    def __getitem__(self, variable: bytecode.Var) -> Held:
        if variable.name not in self.variables:
            raise UnboundLocalError(f"{variable.unversioned_name} has no value yet")
        return self.variables[variable.name]


class Walker(Memory):
    """With a `tape`, loops are followed for `most_rounds` once some states have left them, and
    the lists that are made at the `varying` places in the code may differ in length by state."""

    def __init__(
        self,
        is_users: Callable[[object], bool],
        floats_allowed: bool = True,
        tape: Tape | None = None,
        most_rounds: int = 0,
        varying: Collection[int] = (),
    ) -> None:
        super().__init__(tape)
        self.is_users, self.floats_allowed = is_users, floats_allowed
        self.most_rounds, self.varying = most_rounds, varying
        self.cut_short: Truth = False  # true for the states that were lost for want of rounds
        self.statements = 0
        self._remembered: dict[object, Held] = {}

    def call(self, callee: Held, /, *members: Held, **keywords: Held) -> Held:
        function = plain(callee)
        if isinstance(callee, MethodType) and not isinstance(callee.__self__, Selection):
            return self.call(callee.__func__, callee.__self__, *members, **keywords)
        if isinstance(function, partial):
            keywords = function.keywords | keywords
            return self.call(function.func, *function.args, *members, **keywords)
        if isinstance(function, np.vectorize):
            each = partial(self.call, function.pyfunc, **keywords)
            return self.held(elementwise(each)(*members))
        if self._is_walked(method := type(function).__call__):
            return self.call(method, function, *members, **keywords)
        if not self._is_walked(function):
            return self.held(self._library(function, [*members], keywords))
        if hasattr(callee, "cache_info") and all(map(_is_number, (*members, *keywords.values()))):
            names = (*map(_name, members), *((x, _name(y)) for x, y in keywords.items()))
            key = (function, names, self.paths.route)
            if key not in self._remembered:
                self._remembered[key] = self.call(function, *members, **keywords)
            return self._remembered[key]
        frame = _Frame(function, code_of(function), _in_order(function, members, keywords))
        first = min(frame.code.blocks)
        frame.waiting[first, 0, first] = [Path(self.paths.route, {})]
        if inspect.isgeneratorfunction(function):
            return self._all_yielded(frame) if self.tape else self._yielded(frame)
        return self._returned(frame)

    def _is_walked(self, function: object) -> TypeGuard[FunctionType]:
        return isinstance(function, FunctionType) and (
            self.is_users(function) or function in (maths.kl, maths.entropy)
        )

    def _library(self, function: Held, members: list[Held], keywords: dict[str, Held]) -> Held:
        """A function that the library calls in turn is walked too."""
        if callable(keywords.get("key")):
            keywords["key"] = partial(self.call, keywords["key"])
        if function in (map, filter, reduce, np.apply_along_axis) and callable(members[0]):
            members[0] = partial(self.call, members[0])
        if not self.floats_allowed and function in FLOATS_ONLY:
            return function(*members, **keywords)
        return library.call(self, function, members, keywords)

    def _advance(self, frame: _Frame) -> None:
        if self.tape and self.statements > _MOST_STATEMENTS:
            raise UntraceableError
        route, turn = self.paths.route, min(frame.waiting)
        try:
            self._enter(frame, abs(turn[2]), frame.waiting.pop(turn))
        finally:
            self.paths.route = route

    def _returned(self, frame: _Frame) -> Held:
        while frame.waiting:
            self._advance(frame)
        if not frame.returned:
            raise UntraceableError
        return self.held(self.paths.join(frame.returned).variables[_RETURNED])

    def _yielded(self, frame: _Frame) -> Iterator[Held]:
        while frame.waiting:
            self._advance(frame)
            while frame.yielded:
                yield frame.yielded.pop(0).value

    def _all_yielded(self, frame: _Frame) -> Held:
        self._returned(frame)
        route, found = self.paths.route, Selection(self.paths, (), Iterator)
        try:
            for self.paths.route, value in frame.yielded:
                found.append(value)
        finally:
            self.paths.route = route
        return found.fixed()

    def _enter(self, frame: _Frame, label: int, paths: list[Path]) -> None:
        statement = frame.code.blocks[label][0]
        try:
            self.paths.route, frame.variables = self.paths.join(paths) if paths[1:] else paths[0]
            self.statements += len(frame.code.blocks[label])
            for statement in frame.code.blocks[label]:
                self._run(frame, label, statement)
        except Exception as error:
            if not self.tape:
                if not hasattr(error, "rule_line") and self.is_users(frame.function):
                    error.rule_line = (statement.loc.filename, statement.loc.line)  # type: ignore[attr-defined]
                raise
            for path in paths:  # exact arithmetic will run these states, or say what is wrong
                self.lost = either(self.lost, self.paths.condition(path.route))

    def _run(self, frame: _Frame, label: int, statement: bytecode.Stmt) -> None:
        if isinstance(statement, bytecode.Assign):
            name, value = statement.target.name, self._value(frame, statement.value)
            frame.variables[name] = value
            if name in frame.cells:  # an inner function sees the new value
                if self.tape:
                    self.paths.require_own(frame.cells[name])
                frame.cells[name].cell_contents = value
                self.paths.changes += 1
        elif isinstance(statement, bytecode.Jump):
            self._go(frame, label, statement.target, self.paths.route)
        elif isinstance(statement, bytecode.Branch):
            condition, route = truth(frame[statement.cond]), self.paths.route
            if not isinstance(condition, Traced):
                self._go(frame, label, statement.truebr if condition else statement.falsebr, route)
                return
            for target, taken in ((statement.truebr, True), (statement.falsebr, False)):
                self._go(frame, label, target, (*route, self.paths.turn(condition, taken)))
        elif isinstance(statement, bytecode.Return):
            value = frame[statement.value]
            if isinstance(value, Selection) and value.kind is list:
                value = self.held(value.fixed())
            frame.returned.append(Path(self.paths.route, {_RETURNED: value}))
        elif isinstance(statement, bytecode.SetItem):
            self.store(frame[statement.target], frame[statement.index], frame[statement.value])
        elif isinstance(statement, bytecode.EnterWith):
            if not isinstance(frame[statement.contextmanager], np.errstate):
                raise TypeError("a rule may use `with` only for np.errstate")
        elif isinstance(statement, bytecode.Raise):
            raise frame[statement.exception]

    def _go(self, frame: _Frame, source: int, target: int, route: Route) -> None:
        target = frame.code.shortcuts.get(target, target)
        turn, loop = (target, 0, target), frame.code.loops.get(target, ())
        if source in loop:
            turn = (max(loop), 1, -target)
            if self.tape and turn not in frame.waiting:
                frame.rounds[target] += route != frame.last_route.get(target, route)
                frame.last_route[target] = route
            if self.tape and (frame.rounds[target] > self.most_rounds or self.tape.full):
                unfinished = self.paths.condition(route)
                self.lost = either(self.lost, unfinished)
                self.cut_short = either(self.cut_short, unfinished)
                return
        elif loop:
            frame.rounds[target] = 0
        variables = frame.variables
        if self.tape:
            variables = {
                x: variables[x] for x in sorted(frame.code.needed[target]) if x in variables
            }
        frame.waiting.setdefault(turn, []).append(Path(route, variables))

    def _value(self, frame: _Frame, source: Held) -> Held:
        function = frame.function
        if isinstance(source, bytecode.Expr):
            return self._expression(frame, source)
        if isinstance(source, bytecode.Var):
            return frame[source]
        if isinstance(source, bytecode.Yield):
            if self.tape and len(frame.yielded) > _MOST_YIELDS:
                raise UntraceableError
            return frame.yielded.append(Entry(self.paths.route, frame[source.value]))
        if isinstance(source, bytecode.Arg):
            return self.read(frame.arguments[source.index])
        if isinstance(source, bytecode.FreeVar) and function.__closure__:
            return self.read(function.__closure__[source.index].cell_contents)
        if isinstance(source, bytecode.Global) and source.name in function.__code__.co_names:
            for names in (function.__globals__, vars(builtins)):
                if source.name in names:
                    return self.read_global(names[source.name])
            raise NameError(f"name {source.name!r} is not defined")
        return source.value

    def _expression(self, frame: _Frame, x: bytecode.Expr) -> Held:
        match x.op:
            case "binop":
                return self.held(_binary(x.fn, frame[x.lhs], frame[x.rhs]))
            case "call":
                members = [*(frame[a] for a in x.args), *(frame[x.vararg] if x.vararg else ())]
                keywords = {name: frame[value] for name, value in x.kws}
                keywords |= frame[x.varkwarg] if x.varkwarg else {}
                return self.call(frame[x.func], *members, **keywords)
            case "inplace_binop":
                return self._in_place(x, frame[x.lhs], frame[x.rhs])
            case "unary":
                return self.held(self._unary(x.fn, frame[x.value]))
            case "getattr":
                return self._attribute(frame[x.value], x.attr)
            case "getitem":
                return self.item(frame[x.value], frame[x.index])
            case "static_getitem":
                return self.item(frame[x.value], x.index)
            case "build_tuple":
                return tuple(frame[item] for item in x.items)
            case "build_list":
                return self._list(id(x), [frame[item] for item in x.items])
            case "build_map":
                return self.held({frame[key]: frame[value] for key, value in x.items})
            case "build_set":
                return self.held({frame[item] for item in x.items})
            case "getiter":
                self.draw_on(frame[x.value])
                return _iterator(frame[x.value])
            case "iternext":
                return self._next(frame[x.value])
            case "pair_first" | "pair_second":
                return frame[x.value][x.op == "pair_second"]
            case "exhaust_iter":
                self.draw_on(frame[x.value])
                if len(unpacked := tuple(frame[x.value])) != x.count:
                    raise ValueError(f"expected {x.count} values to unpack, not {len(unpacked)}")
                return unpacked
            case "make_function":
                return self._inner_function(frame, x)
            case "cast":
                return frame[x.value]
        return None

    def _list(self, place: int, members: list[Held]) -> Held:
        if place in self.varying:
            return Selection(self.paths, (Entry(self.paths.route, x) for x in members))
        if self.tape:
            self.paths.places[id(members)] = {place}
        return self.held(members)

    def _unary(self, operation: Callable[[Held], Held], operand: Held) -> Held:
        if isinstance(operand, Selection):
            if operation is not operator.not_:
                return selections.mapped(partial(unary, operation), operand)
            operand = self.call(bool, operand)
        return unary(operation, operand)

    def _attribute(self, holder: Held, name: str) -> Held:
        if isinstance(holder, Selection):
            if name in ("size", "shape"):
                size = self.call(len, holder)
                return size if name == "size" else (size,)
            is_own = name in ("append", "extend")
            return getattr(holder, name) if is_own else partial(getattr(np, name), holder)
        found = getattr(type(holder), name, None)
        if isinstance(found, property) and self._is_walked(found.fget):
            return self.call(found.fget, holder)
        return self.read(getattr(holder, name))

    def _next(self, members: OpenLoop | Iterator[Held]) -> tuple[Held, Truth]:
        if isinstance(members, OpenLoop):
            return members.advance()
        for member in members:
            return self.held(member), True
        return None, False

    def _inner_function(self, frame: _Frame, x: bytecode.Expr) -> FunctionType:
        names = x.code.co_freevars
        cells = tuple(map(CellType, frame[x.closure])) if x.closure else ()
        if x.code.co_name != "<listcomp>":  # which is done with at once
            cells = tuple(map(frame.cells.setdefault, names, cells))
            for cell in cells:
                self.paths.note(cell)
        defaults = x.defaults
        if defaults is not None:
            defaults = (
                frame[defaults]
                if isinstance(defaults, bytecode.Var)
                else [frame[d] for d in defaults]
            )
        return FunctionType(x.code, frame.function.__globals__, None, tuple(defaults or ()), cells)

    def _in_place(self, x: bytecode.Expr, left: Held, right: Held) -> Held:
        if isinstance(left, list | dict | set):
            self.require_local(left)
            if self.tape:
                self.paths.require_own(left)
            return x.fn(left, right)
        if isinstance(left, Selection) and left.kind is list and x.fn is operator.iadd:
            left.extend(right)
            return left
        result = _binary(x.immutable_fn, left, right)
        if isinstance(left, Selection):
            left.spend()  # its other names would be out of date
        if not isinstance(left, np.ndarray):
            return self.held(result)
        self.store(left, ..., result)
        return left


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Real | Traced)


def _name(number: Held) -> tuple[type, object]:
    """Shared only by equal numbers."""
    if isinstance(number, Traced):
        return Traced, number.place
    return type(number), number.identity if isinstance(number, Real) else number


def _binary(operation: Callable[[Held, Held], Held], left: Held, right: Held) -> Held:
    if isinstance(left, Selection) and operation is operator.contains:
        return selections.contains(left.members(), right)
    if isinstance(left, Selection) or isinstance(right, Selection):
        if operation in (operator.is_, operator.is_not):
            return operation(left, right)
        return selections.mapped(partial(binary, operation), left, right)
    return binary(operation, left, right)


def _iterator(members: Held) -> Held:
    if isinstance(members, OpenRange):
        return OpenLoop.of_range(*members.ends)
    if isinstance(members, Selection):
        return OpenLoop.of_selection(members)
    return members if isinstance(members, OpenLoop) else iter(members)


def _in_order(
    function: FunctionType, members: tuple[Held, ...], keywords: dict[str, Held]
) -> list[Held]:
    code = function.__code__
    simple = not (keywords or code.co_kwonlyargcount or code.co_flags & inspect.CO_VARARGS)
    if simple and len(members) == code.co_argcount:
        return list(members)
    bound = inspect.signature(function, follow_wrapped=False).bind(*members, **keywords)
    bound.apply_defaults()
    return list(bound.arguments.values())
