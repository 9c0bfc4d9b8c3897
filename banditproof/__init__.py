"""Exact regret for Bernoulli bandits, and a fast simulator that is checked against it.

>>> import banditproof as bp
>>> bp.regret("thompson", means=[1, 0], horizon=6, numbers="rational").value
Fraction(1983559, 1512000)
"""

from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING

from banditproof.version import __version__ as __version__

# In a checkout the layers are folders beside this one, and links here lead to them. A clone without
# link support has small files in place of the links.
_HERE = Path(__file__).parent
if not (_HERE / "model").is_dir():
    __path__.append(str(_HERE.parent))

if TYPE_CHECKING:
    from banditproof.typed_names import *  # noqa: F403
else:
    # Threads that enter numba's circular imports at different places leave it broken for good.
    _LOADING = RLock()

    # The numerical libraries load on first use, so that `banditproof --help` is instant.
    def __getattr__(name: str) -> object:
        from importlib import import_module

        public = import_module(f"{__name__}.public")
        if name == "__all__":
            return public.NAMES
        if name not in public.NAMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        with _LOADING:
            return globals().setdefault(name, public.load(name))

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__"]
