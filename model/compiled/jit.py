"""Compilation of rules and kernels, with a disk cache that cannot go stale or collide."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import register_jitable

from banditproof.model.compiled.disk_cache import ForgivingCache
from banditproof.model.work import task

Function = TypeVar("Function", bound=Callable[..., Any])

_COMPILED_LAYERS = ("model", "exact", "montecarlo")
# Kernels make no arrays, so they need not count references, which stops vectorisation.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def _part(function: Function, **options: bool | set[str]) -> Function:
    structure = _structure(function)
    if structure and "<locals>" in function.__qualname__:
        # numba's cache key pickles a kernel's parts. A nested function pickles differently in
        # each process unless it can be found by name.
        function.__qualname__ = _unique_name(function, structure)
        setattr(sys.modules[function.__module__], function.__qualname__, function)
    return register_jitable(**_OPTIONS | options)(function)


def jitable(function: Function) -> Function:
    """Let kernels inline `function`. Python still calls it as it is, with any number type."""
    return _part(function, forceinline=True)


def outlined(function: Function) -> Function:
    """Like `jitable`, for code outside the innermost loops, where inlining only slows compiling."""
    return _part(function)


def allocating(function: Function) -> Function:
    """Like `jitable`, for code that makes arrays or lists. It must not return them to a kernel."""
    return _part(function, forceinline=True, _nrt=True)


def fused(function: Function) -> Function:
    """Like `jitable`, and a multiply and an add may be rounded as one."""
    return _part(function, forceinline=True, fastmath={"contract"})


def kernel(function: Callable[..., Any], **options: bool) -> Callable[..., Any]:
    """Compile `function` to run without the GIL.

    numba names a cache file after the function alone and watches only its file. Naming it after
    the parts it closes over and all our source keeps policies apart and edits visible. Kernels
    that close over a user's code are never cached, since we cannot see what that code reads.
    """
    structure = _structure(function)
    if structure is not None:
        function.__qualname__ = _unique_name(function, structure + _source_digest())
    compiled = numba.njit(nogil=True, **_OPTIONS | options)(function)
    if structure is not None:
        with suppress(RuntimeError):  # no folder is writable
            compiled._cache = ForgivingCache(function)  # what `cache=True` does with its own class
    return compiled


def allocating_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `kernel`, for code that makes arrays. It must not return them."""
    return kernel(function, _nrt=True)


def _unique_name(function: Callable[..., Any], structure: str) -> str:
    return f"{function.__name__}_{hashlib.sha256(structure.encode()).hexdigest()[:20]}"


def _structure(part: object) -> str | None:
    if not isinstance(part, FunctionType):
        return repr(part)
    if not str(part.__module__).startswith(tuple(f"banditproof.{x}." for x in _COMPILED_LAYERS)):
        return None
    inner = [_structure(cell.cell_contents) for cell in part.__closure__ or ()]
    return None if None in inner else f"{part.__module__}.{part.__code__.co_qualname}{inner}"


@cache
def _source_digest() -> str:
    roots = [Path(__file__).parents[2] / layer for layer in _COMPILED_LAYERS]
    if not all(root.is_dir() for root in roots):  # edits to a missing one would go unnoticed
        raise FileNotFoundError(f"banditproof's layers are not side by side: {roots}")
    sources = sorted(path for root in roots for path in root.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class _ShowCompilation(event.Listener):
    """Reports the outermost compilation. numba's lock lets only one thread compile at a time."""

    def __init__(self) -> None:
        self.depth = 0

    def on_start(self, _: event.Event) -> None:
        self.depth += 1
        if self.depth == 1:
            self.shown = task("Compiling (first use only)")
            self.shown.__enter__()

    def on_end(self, _: event.Event) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.shown.__exit__(None, None, None)


event.register("numba:compile", _ShowCompilation())
