"""What is kept on disk from one process to the next.

An entry is a file `<folder>/<section>/<key>`: a line that vouches for the rest, then the rest.

    treadle 1 <key> <SHA-256 of the rest>
"""

from __future__ import annotations

import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

FORMAT = 1

CODE, TUNINGS = "code", "schedules"
SECTIONS = {CODE: "compiled code", TUNINGS: "tuning results"}

_NAMES = re.compile(r"[0-9a-f]{40}|\.[0-9a-f]{16}")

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
        folder = self.path.parent
        try:
            folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            folder.mkdir(0o700, exist_ok=True)
            replace_file(self.path, self._header(contents) + b"\n" + contents, 0o600)
        except OSError as error:
            if folder.parent not in _unwritable:
                _unwritable.add(folder.parent)
                message = (
                    f"Treadle cannot write to {folder} ({error.strerror}), so its work will not "
                    "outlast this process: set TREADLE_CACHE_DIR to a folder that it can write to"
                )
                warnings.warn(message, RuntimeWarning, stacklevel=2)


def replace_file(path: Path, data: bytes, mode: int) -> None:
    """A reader finds all of the old file or all of the new."""
    draft = path.with_name(f".{os.urandom(8).hex()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def sizes(section: str) -> list[int]:
    """Of its entries, in bytes."""
    return [status.st_size for _, status in _files(section)]


def clear(section: str) -> list[int]:
    """Returns the sizes of what it removed."""
    files = list(_files(section))
    for path, _ in files:
        path.unlink(missing_ok=True)
    return [status.st_size for _, status in files]


def _files(section: str) -> Iterator[tuple[Path, os.stat_result]]:
    """Entries and abandoned drafts, and nothing else that a user keeps there."""
    for path in (cache_folder() / section).glob("*"):
        if _NAMES.fullmatch(path.name):
            with suppress(FileNotFoundError):
                yield path, path.stat()
