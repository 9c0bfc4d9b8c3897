"""Compilation of rules and kernels, with a disk cache that cannot go stale or collide."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import register_jitable

from banditmodel.work import task

Function = TypeVar("Function", bound=Callable[..., Any])

_COMPILED_PACKAGES = ("banditmodel", "exact", "montecarlo")
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def jitable(function: Function) -> Function:
    """Let kernels inline `function`. Python still calls it as it is, with any number type."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def outlined(function: Function) -> Function:
    """Like `jitable`, for code outside the innermost loops, where inlining only slows compiling."""
    return register_jitable(**_OPTIONS)(function)


def fused(function: Function) -> Function:
    """Like `jitable`, and a multiply and an add may be rounded as one."""
    return register_jitable(forceinline=True, fastmath={"contract"}, **_OPTIONS)(function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` to run without the GIL.

    numba names a cache file after the function alone and watches only its file. Naming it after
    the parts it closes over and all our source keeps policies apart and edits visible. Kernels
    that close over a user's code are never cached, since we cannot see what that code reads.
    """
    structure = _structure(function)
    if structure is not None:
        digest = hashlib.sha256((structure + _source_digest()).encode()).hexdigest()
        function.__qualname__ = f"{function.__name__}_{digest[:20]}"
        try:
            return numba.njit(nogil=True, cache=True, **_OPTIONS)(function)
        except RuntimeError:  # no folder is writable
            pass
    return numba.njit(nogil=True, **_OPTIONS)(function)


def _structure(part: Any) -> str | None:
    if not isinstance(part, FunctionType):
        return repr(part)
    if not any(Path(part.__code__.co_filename).is_relative_to(root) for root in _roots()):
        return None
    inner = [_structure(cell.cell_contents) for cell in part.__closure__ or ()]
    return None if None in inner else f"{part.__module__}.{part.__qualname__}{inner}"


@cache
def _roots() -> list[Path]:
    return [Path(__file__).parents[2] / package for package in _COMPILED_PACKAGES]


@cache
def _source_digest() -> str:
    sources = sorted(path for root in _roots() for path in root.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class _ShowCompilation(event.Listener):
    """Reports the outermost compilation. numba's lock lets only one thread compile at a time."""

    def __init__(self) -> None:
        self.depth = 0

    def on_start(self, _: Any) -> None:
        self.depth += 1
        if self.depth == 1:
            self.shown = task("Compiling (first use only)")
            self.shown.__enter__()

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.shown.__exit__(None, None, None)


event.register("numba:compile", _ShowCompilation())
