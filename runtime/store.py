"""What is kept on disk from one process to the next.

An entry is a file `<folder>/<section>/<key>`: a line that vouches for the rest, then the rest.

    treadle 1 <key> <SHA-256 of the rest>
"""

from __future__ import annotations

import os
import sys
import tempfile
import warnings
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

FORMAT = 1

_unwritable: set[Path] = set()


def cache_folder() -> Path:
    if chosen := os.environ.get("TREADLE_CACHE_DIR"):
        return Path(os.path.expanduser(chosen))
    if sys.platform == "darwin":
        return Path(os.path.expanduser("~/Library/Caches/treadle"))
    base = os.environ.get("XDG_CACHE_HOME", "")
    return Path(base if os.path.isabs(base) else os.path.expanduser("~/.cache"), "treadle")


@dataclass(frozen=True)
class Entry:
    """Trouble with the disk is warned of, and never raises."""

    path: Path

    @staticmethod
    def of(section: str, *identity: str) -> Entry:
        """The entry that belongs to these texts, and to no others."""
        return Entry(cache_folder() / section / sha256(ascii(identity).encode()).hexdigest()[:40])

    def _header(self, contents: bytes) -> bytes:
        return f"treadle {FORMAT} {self.path.name} {sha256(contents).hexdigest()}".encode()

    def read(self) -> bytes | None:
        """What was written, or None if that is absent or cannot be trusted."""
        if not os.path.exists(self.path):
            return None
        try:
            with self.path.open("rb") as file:
                if os.fstat(file.fileno()).st_uid != os.geteuid():
                    return self.reject("it belongs to another user")
                header, _, contents = file.read().partition(b"\n")
        except OSError as error:
            return self.reject(f"it cannot be read ({error.strerror})")
        if header == self._header(contents):
            return contents
        match header.split():
            case [b"treadle", version, _, *_] if version != b"%d" % FORMAT:
                return self.reject("another version of Treadle wrote it")
            case _:
                return self.reject("it is damaged")

    def reject(self, reason: str) -> None:
        warnings.warn(f"Treadle ignores {self.path}: {reason}", RuntimeWarning, stacklevel=2)

    def write(self, contents: bytes) -> None:
        """A reader finds all of the old entry or all of the new."""
        folder = self.path.parent
        try:
            folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            folder.mkdir(0o700, exist_ok=True)
            self._replace(self._header(contents) + b"\n" + contents)
        except OSError as error:
            if folder.parent not in _unwritable:
                _unwritable.add(folder.parent)
                message = (
                    f"Treadle cannot write to {folder} ({error.strerror}), so its work will not "
                    "outlast this process: set TREADLE_CACHE_DIR to a folder that it can write to"
                )
                warnings.warn(message, RuntimeWarning, stacklevel=2)

    def _replace(self, data: bytes) -> None:
        handle, draft = tempfile.mkstemp(prefix=".", dir=self.path.parent)  # for this user alone
        try:
            with open(handle, "wb") as file:
                file.write(data)
            os.replace(draft, self.path)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)
