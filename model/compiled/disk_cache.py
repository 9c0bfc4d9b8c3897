"""numba's disk cache, made harmless: at worst a kernel is compiled again."""

from contextlib import suppress

from numba.core.base import BaseContext
from numba.core.caching import FunctionCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys


class ForgivingCache(FunctionCache):
    def load_overload(self, sig: object, target_context: BaseContext) -> CompileResult | None:
        # numba's own method first loads all that compiling needs, which is a third of a small job.
        # Machine code needs only the runtime, and the compiler loads the rest for itself.
        rtsys.initialize(target_context)
        try:
            return self._load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()  # saving reads the index, so a damaged one must go
            return None

    def save_overload(self, sig: object, data: CompileResult) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            super().save_overload(sig, data)
