"""What a user's function reads from outside itself."""

import hashlib
import sysconfig
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = tuple({sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")})


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _is_users(value: Any) -> bool:
    if not isinstance(value, FunctionType) or str(value.__module__).startswith("banditmodel."):
        return False
    return not value.__code__.co_filename.startswith(_LIBRARIES)


def reached(function: FunctionType) -> tuple[list[FunctionType], list[tuple[str, Any]]]:
    """`function` with the user's helpers that it calls, and every outside name that they read."""
    functions, read = [function], []
    for current in functions:
        cells = zip(current.__code__.co_freevars, current.__closure__ or (), strict=True)
        named = [(name, current.__globals__.get(name)) for name in _names(current.__code__)]
        value: Any
        for name, value in named + [(name, cell.cell_contents) for name, cell in cells]:
            read.append((name, value))
            if _is_users(value) and value not in functions:
                functions.append(value)
    return functions, read


def draws_at_random(read: list[tuple[str, Any]]) -> bool:
    def origin(value: Any) -> str:
        is_module = isinstance(value, ModuleType)
        return value.__name__ if is_module else type(getattr(value, "__self__", value)).__module__

    return any(
        name == "random" or "random" in origin(value).strip("_").split(".") for name, value in read
    )


def snapshot(read: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    return [(name, x.tobytes() if isinstance(x, np.ndarray) else repr(x)) for name, x in read]


def _content(code: Any) -> Any:
    if not isinstance(code, CodeType):
        return code
    return code.co_code, code.co_names, code.co_varnames, [*map(_content, code.co_consts)]


def fingerprint(function: FunctionType) -> str:
    """Changes with the code of `function` or its helpers, or with the data that they read."""
    functions, read = reached(function)
    holders = [x for _, x in read if hasattr(x, "__dict__") and not callable(x)]  # as in config.C
    read += [(name, vars(x)[name]) for x in holders for name in dict(read) if name in vars(x)]
    functions += [x for _, x in read if _is_users(x) and x not in functions]
    data = snapshot(
        [(name, x) for name, x in read if not (callable(x) or isinstance(x, ModuleType))]
    )
    described = [(_content(x.__code__), x.__defaults__) for x in functions], data
    return hashlib.sha256(repr(described).encode()).hexdigest()
