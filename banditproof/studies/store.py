"""A study's folder. One run uses it at a time, and it replaces only what it wrote itself."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock, Timeout

from banditproof.files import write_atomically
from banditproof.model.errors import BanditError, warn
from banditproof.model.kinds import Json

FORMAT = 1
PIECES = "banditproof-pieces"


def digest(content: Json) -> str:
    data = content if isinstance(content, bytes) else json.dumps(content, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()


def check_format(document: Json, path: Path) -> None:
    if document["format"] > FORMAT:
        raise BanditError(f"{path} was written by a newer banditproof; upgrade to read it")


class Store:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        self.pieces = self.folder / PIECES
        self.computed = self.reused = 0

    def __enter__(self) -> "Store":
        # The system frees the lock if we are killed. On a file system without locks, the file's
        # presence is the lock, and no other machine can tell whether its owner is alive.
        lock = self.pieces / "lock"
        try:
            self.pieces.mkdir(parents=True, exist_ok=True)
            self._lock = FileLock(lock)
            self._lock.acquire(timeout=0)
        except Timeout:
            raise BanditError(
                f"another run is using {self.folder}; wait for it to end, "
                f"or if it was killed and its lock remains, delete {lock}"
            ) from None
        except OSError as error:
            raise BanditError(f"cannot use the folder {self.folder}: {error.strerror}") from None
        for draft in self.pieces.glob(".banditproof-*"):  # left by a run that was killed
            shutil.rmtree(draft, ignore_errors=True)
        return self

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    def find(self, key: Json) -> Json:
        """The saved result of this piece, or None."""
        path = self.pieces / f"{digest(key)}.json"
        try:
            saved = json.loads(path.read_bytes())
            check_format(saved, path)
            if digest(saved["key"]) == path.stem and digest(saved["result"]) == saved["sha256"]:
                self.reused += 1
                return saved["result"]
        except FileNotFoundError:
            return None
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
            pass
        warn(f"{path} is damaged, so it is being computed again")
        return None

    def keep(self, key: Json, result: Json) -> None:
        document = {"format": FORMAT, "key": key, "result": result, "sha256": digest(result)}
        write_atomically(self.pieces / f"{digest(key)}.json", json.dumps(document).encode())
        self.computed += 1

    def _receipt(self, content: bytes) -> Path:
        return self.pieces / f"{digest(content)}.written"

    def _is_ours(self, path: Path) -> bool:
        if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
            return False
        return self._receipt(path.read_bytes()).exists()

    def remove_ours(self, names: Iterable[str]) -> None:
        """Delete those of the files that are just as we wrote them."""
        for path in filter(self._is_ours, (self.folder / name for name in names)):
            try:
                path.unlink()
            except OSError as error:
                raise BanditError(f"cannot remove the old {path}: {error.strerror}") from None

    def check_ours(self, names: Iterable[str]) -> None:
        for path in (self.folder / name for name in names):
            if (path.exists() or path.is_symlink()) and not self._is_ours(path):
                raise BanditError(
                    f"{path} was not written by banditproof, or was edited; "
                    "move it, or choose another --output"
                )

    def write(self, name: str, content: str | bytes) -> None:
        """The receipt comes first, so a crash in between cannot make our file look foreign."""
        data = content.encode() if isinstance(content, str) else content
        self.check_ours([name])
        write_atomically(self._receipt(data), b"")
        write_atomically(self.folder / name, data, self.pieces)
