"""All that a user's function can read from outside itself.

What cannot be described by its content, such as a file or a clock, is never taken on trust.
"""

import builtins
import dis
import hashlib
import numbers
import sys
import sysconfig
import uuid
from collections.abc import Iterator, Mapping
from enum import Enum
from functools import cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from banditproof.model.compiled.bytecode import plain

_LIBRARIES = ("<frozen", *{sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")})
_OURS = "banditproof"
# Packages whose functions depend on their arguments alone, except for the names that follow.
_PURE = {_OURS, "builtins", "math", "numpy", "numba", "scipy", "fractions", "statistics"}
_PURE |= {"itertools", "functools", "operator", "collections", "enum", "bisect", "heapq"}
_UNSEEN = {"open", "input", "eval", "exec", "globals", "vars", "getattr", "__import__", "__dict__"}
_UNSEEN |= {"attrgetter", "methodcaller", "load", "loadtxt", "genfromtxt", "fromfile", "memmap"}
_TOKENS: WeakKeyDictionary[FunctionType, str] = WeakKeyDictionary()


def is_users_module(module: ModuleType) -> bool:
    file = getattr(module, "__file__", None)
    if file is None:
        return module.__name__.partition(".")[0] not in sys.stdlib_module_names
    return _is_users_file(file, module.__name__)


@cache
def _is_users_file(file: str, module: str) -> bool:
    return module.partition(".")[0] != _OURS and not file.startswith(_LIBRARIES)


def is_users(value: object) -> bool:
    """Whether it is a function that the user wrote."""
    return isinstance(value, FunctionType) and _is_users_file(
        value.__code__.co_filename, str(value.__module__)
    )


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _codes(inner)


class Reach:
    """An object is described by every attribute whose name occurs in any function reached."""

    def __init__(self, function: FunctionType) -> None:
        self.functions = [function]
        self._names: set[str] = set()
        known = None
        while known != (known := (len(self.functions), len(self._names))):
            self.complete = True
            self.read: list[tuple[str, Any]] = []
            self.contents: list[tuple[str, str]] = []
            self._seen: dict[int, tuple[int, object]] = {}
            for current in self.functions:
                self._follow(current)

    def _follow(self, function: FunctionType) -> None:
        codes = list(_codes(function.__code__))
        self._names.update(name for code in codes for name in code.co_names)
        steps = [step for code in codes for step in dis.get_instructions(code)]
        imported = {x.argval.partition(".")[0] for x in steps if x.opname == "IMPORT_NAME"}
        self.complete &= imported <= _PURE and not self._names & _UNSEEN
        outside = vars(builtins) | function.__globals__
        loaded = dict.fromkeys(x.argval for x in steps if x.opname == "LOAD_GLOBAL")
        named = [(name, outside.get(name)) for name in loaded]
        for name, cell in zip(codes[0].co_freevars, function.__closure__ or (), strict=True):
            try:
                named.append((name, cell.cell_contents))
            except ValueError:  # it will be defined later
                named.append((name, None))
        self.read += named + [(name, None) for code in codes for name in code.co_names]
        own = (codes, function.__defaults__, function.__kwdefaults__, self._attributes(function))
        self.contents += [
            (name, self._content(x)) for name, x in [*named, (function.__name__, own)]
        ]

    def _attributes(self, holder: object) -> dict[str, Any]:
        return {name: x for name, x in vars(holder).items() if name in self._names}

    def _content(self, value: Any) -> str:
        if type(value) in (str, bytes, range, slice) or value is None or value is Ellipsis:
            return repr(value)
        if isinstance(value, numbers.Number | np.generic) and not isinstance(value, Enum):
            return repr(value)
        if id(value) in self._seen:
            return f"as {self._seen[id(value)][0]}"
        self._seen[id(value)] = (len(self._seen), value)
        return repr((type(value).__name__, [self._content(part) for part in self._parts(value)]))

    def _parts(self, value: Any) -> list[Any]:
        value = plain(value)
        if isinstance(value, CodeType):
            constants = [x for x in value.co_consts if not isinstance(x, CodeType)]
            names = (*value.co_names, "", *value.co_varnames, "", *value.co_freevars)
            return [value.co_code, value.co_exceptiontable, *names, *map(_constant, constants)]
        if is_users(value):
            if value not in self.functions:
                self.functions.append(value)
            return [self.functions.index(value)]
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, staticmethod | classmethod | property):
            return [value.fget if isinstance(value, property) else value.__func__]
        if isinstance(value, ModuleType):
            if is_users_module(value):
                self.complete &= "__getattr__" not in vars(value)
                return [self._attributes(value)]
            return self._of_library(value.__name__, "")
        if isinstance(value, type):
            return self._of_class(value)
        if type(value).__module__ == "numpy" and isinstance(value, np.ndarray):
            data = (
                value.tolist()
                if value.dtype == object
                else hashlib.sha256(value.tobytes()).digest()
            )
            return [str(value.dtype), repr(value.shape), data]
        return self._of_object(value)

    def _of_class(self, kind: type) -> list[Any]:
        module = sys.modules.get(kind.__module__)
        if module and not is_users_module(module):
            return self._of_library(kind.__module__, kind.__qualname__)
        methods = {name: x for name, x in vars(kind).items() if name[:2] == "__" and is_users(x)}
        members = list(kind) if issubclass(kind, Enum) else []
        fields = getattr(kind, "_fields", ())  # of a named tuple, whose getters hold no data
        named = {name: x for name, x in self._attributes(kind).items() if name not in fields}
        return [kind.__name__, *kind.__bases__, named | methods, members, *fields]

    def _of_object(self, value: Any) -> list[Any]:
        if isinstance(value, Enum):
            return [type(value), value.name, value.value, self._attributes(value)]
        own = [type(value), self._attributes(value) if hasattr(value, "__dict__") else None]
        if isinstance(value, Mapping):
            return [*own, *(part for item in value.items() for part in item)]
        if isinstance(value, set | frozenset):
            return [*own, *sorted(value, key=repr)]
        if isinstance(value, tuple | list):
            return [*own, *value]
        owner = getattr(value, "__self__", None)
        if callable(value) and hasattr(value, "__name__") and not is_users(type(value).__call__):
            package = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
            return [*self._of_library(str(package).lstrip("_"), value.__name__), owner]
        bases = [sys.modules.get(kind.__module__) for kind in type(value).__mro__[:-1]]
        if type(value).__name__ != "SimpleNamespace":
            self.complete &= all(x is None or is_users_module(x) for x in bases)
            return own
        return own[1:]

    def _of_library(self, module: str, name: str) -> list[Any]:
        self.complete &= module.partition(".")[0] in _PURE and name not in _UNSEEN
        return [module, name]


def _constant(value: object) -> str:
    return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)


def reached(function: FunctionType) -> tuple[list[FunctionType], list[tuple[str, Any]]]:
    """`function` with the user's helpers that it calls, and every outside name that they read."""
    reach = Reach(function)
    return reach.functions, reach.read


def draws_at_random(read: list[tuple[str, Any]]) -> bool:
    def origin(value: Any) -> str:
        is_module = isinstance(value, ModuleType)
        return value.__name__ if is_module else type(getattr(value, "__self__", value)).__module__

    return any(
        name == "random" or "random" in origin(value).strip("_").split(".") for name, value in read
    )


def defined_anew(function: FunctionType) -> None:
    _TOKENS.pop(function, None)


def fingerprint(function: FunctionType) -> str:
    """Changes with the code of `function` or its helpers, or with the data that they read.

    If they can read anything that we cannot, no other definition of the rule shares it.
    """
    reach = Reach(function)
    token = "" if reach.complete else _TOKENS.setdefault(function, uuid.uuid4().hex)
    return hashlib.sha256(repr((reach.contents, token)).encode()).hexdigest()
