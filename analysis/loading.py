"""What a user's Python file defines, by name."""

import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from banditproof.analysis.registry import BUILT_IN
from banditproof.model.errors import BanditError, unknown
from banditproof.model.kinds import Unread
from banditproof.model.policy import Policy
from banditproof.model.user.function import LOADED, LOADING
from banditproof.model.user.reach import is_users_module

_NEIGHBOURS: set[str] = set()  # the user's modules that loaded files have imported
_FOLDERS: list[str] = []  # that we have put on the path, newest first
_CHECKOUT = Path(__file__).resolve().parents[1]


def _place_for(folder: Path, path: list[str]) -> int:
    """Last, unless a checkout on the path would hide a user's `model.py` behind our `model/`."""
    clashes = any((_CHECKOUT / file.stem / "__init__.py").exists() for file in folder.glob("*.py"))
    checkouts = [at for at, entry in enumerate(path) if Path(entry).resolve() == _CHECKOUT]
    return checkouts[0] if clashes and checkouts else len(path)


@contextmanager
def _fresh_neighbours(folder: Path) -> Iterator[None]:
    """Import the modules in `folder` afresh, and ahead of their namesakes in earlier folders."""
    while _NEIGHBOURS:
        sys.modules.pop(_NEIGHBOURS.pop(), None)
    others = [entry for entry in sys.path if entry not in _FOLDERS]
    _FOLDERS[:] = dict.fromkeys([str(folder), *_FOLDERS])
    _FOLDERS[:] = [entry for entry in _FOLDERS if entry not in others]
    place = _place_for(folder, others)
    sys.path[:] = others[:place] + _FOLDERS + others[place:]
    importlib.invalidate_caches()
    before, wrote_none, token = set(sys.modules), sys.dont_write_bytecode, LOADING.set(True)
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        LOADING.reset(token)
        sys.dont_write_bytecode = wrote_none
        for name in set(sys.modules) - before:
            file = getattr(sys.modules[name], "__file__", None)
            if file and Path(file).is_relative_to(folder) and is_users_module(sys.modules[name]):
                _NEIGHBOURS.add(name)


def _refused(message: str) -> Callable[..., NoReturn]:
    def refuse(*members: object) -> NoReturn:
        raise BanditError(message)

    vars(refuse)["__signature__"] = inspect.Signature()
    return refuse


def run_file(given: str | Path) -> ModuleType:
    """Run a file as a module. Like a script, it can import its neighbours."""
    path = Path(given).expanduser().resolve()
    if not path.is_file():
        raise BanditError(f"cannot load {given}: there is no such file")
    loader = SourceFileLoader(LOADED + path.stem, str(path))
    spec = importlib.util.spec_from_loader(loader.name, loader)
    assert spec is not None
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    try:  # from source, since a cached copy can miss an edit made within the same second
        with _fresh_neighbours(path.parent):
            exec(loader.source_to_code(path.read_bytes(), str(path)), module.__dict__)
    except (Exception, SystemExit) as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        place = f", line {lines[-1]}" if lines else ""
        raise BanditError(f"cannot load {given}{place}: {type(error).__name__}: {error}") from error
    return module


def load_function(given: str) -> Unread:
    """What "FILE.py:NAME" names."""
    file, _, name = (part.strip() for part in given.rpartition(":"))
    if not file or not name.isidentifier():
        raise BanditError(f"name a file and a function in it, as mine.py:make, not {given[:80]!r}")
    defined = vars(run_file(file))
    if name not in defined:
        raise unknown(f"name in {file}", name, (x for x in defined if callable(defined[x])))
    return defined[name]


def load_names(files: Iterable[str | Path]) -> dict[str, Unread]:
    """Decorated rules, and policies assigned to a name."""
    names: dict[str, Unread] = {}
    for file in files:
        found = {
            name: value
            for name, value in vars(run_file(file)).items()
            if isinstance(value, Policy) or "user_rule" in getattr(value, "__dict__", ())
        }
        if not found:
            raise BanditError(f"{file} has no rules; mark one with @banditproof.index_rule")
        for name in found:
            if name.lower() in BUILT_IN or names.get(name, found[name]) is not found[name]:
                found[name] = _refused(f"the name {name} in {file} is already taken; rename it")
        names |= found
    return names
