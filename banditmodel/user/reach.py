"""What a user's function reads from outside itself."""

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
