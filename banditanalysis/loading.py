"""What a user's Python file defines, by name."""

import importlib.util
import sys
import traceback
from collections.abc import Iterable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from banditanalysis.registry import BUILT_IN
from banditmodel.errors import BanditError, unknown
from banditmodel.policy import Policy


def run_file(given: str | Path) -> ModuleType:
    """Run a file as a module. Like a script, it can import its neighbours."""
    path = Path(given).expanduser().resolve()
    if not path.is_file():
        raise BanditError(f"cannot load {given}: there is no such file")
    loader = SourceFileLoader(f"banditproof_user_{path.stem}", str(path))
    spec = importlib.util.spec_from_loader(loader.name, loader)
    assert spec is not None
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:  # from source, since a cached copy can miss an edit made within the same second
        exec(loader.source_to_code(path.read_bytes(), str(path)), module.__dict__)
    except (Exception, SystemExit) as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        place = f", line {lines[-1]}" if lines else ""
        raise BanditError(f"cannot load {given}{place}: {type(error).__name__}: {error}") from error
    return module


def load_function(given: str) -> Any:
    """What "FILE.py:NAME" names."""
    file, _, name = (part.strip() for part in given.rpartition(":"))
    if not file or not name.isidentifier():
        raise BanditError(f"name a file and a function in it, as mine.py:make, not {given[:80]!r}")
    defined = vars(run_file(file))
    if name not in defined:
        raise unknown(f"name in {file}", name, (x for x in defined if callable(defined[x])))
    return defined[name]


def load_names(files: Iterable[str | Path]) -> dict[str, Any]:
    """Decorated rules, and policies assigned to a name."""
    names: dict[str, Any] = {}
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
                raise BanditError(f"the name {name} in {file} is already taken; rename it")
        names |= found
    return names
