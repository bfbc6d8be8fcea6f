"""All that a translation reads of the running program goes through here, and is noted.

Translation is deterministic. So where the same questions get answers with the same fingerprints,
it would give the same IR, and the disk cache need not run it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np

from .fingerprints import Fingerprints, Opaque, is_data, is_ours, type_of


def _variable(function: Any, name: str) -> object:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
    try:
        if name in cells:
            return cells[name].cell_contents
        scope = function.__globals__ if name in function.__globals__ else function.__builtins__
        return scope[name]
    except (KeyError, ValueError):
        raise NameError(name) from None


def _module(function: Any, name: str, wanted: Sequence[str], level: int) -> object:
    return __import__(name, function.__globals__, None, wanted, level)


_WAYS: dict[str, Callable[..., object]] = {
    "variable": _variable,
    "attribute": getattr,
    "module": _module,
}


class Read(NamedTuple):
    way: str
    owner: int
    """The number of a root, or of part of an earlier answer."""
    details: tuple[Any, ...]
    answer: bytes
    """A digest of its description."""


class Reads:
    def __init__(self, *roots: object) -> None:
        """With no roots, nothing is noted."""
        self.prints = Fingerprints()
        self.noted: list[Read] = []
        self.is_complete = bool(roots)
        """Whether `roots` and `noted` cover all that has been read."""
        self._answers: dict[object, object] = {}
        self.roots = b"".join(map(self._digest, roots))

    def variable(self, function: Any, name: str) -> object:
        """Of its closure, its globals or the builtins. Raises `NameError`."""
        return self._read("variable", function, name)

    def attribute(self, owner: object, name: str) -> object:
        return self._read("attribute", owner, name)

    def module(self, function: Any, name: str, wanted: Sequence[str], level: int = 0) -> object:
        """As an `import` in the function gives it."""
        return self._read("module", function, name, tuple(wanted), level)

    def hand_over(self, values: Iterable[object]) -> None:
        """To library code, which may read any of their attributes."""
        if any(map(self.prints.holds_instance, values)):
            self.is_complete = False

    def repeats(self, earlier: Sequence[Read]) -> bool:
        """Makes those reads, up to the first that has another answer now."""
        for read in earlier:
            try:
                self._read(read.way, self.prints.objects[read.owner], *read.details)
            except Exception:  # if it matters, translation will meet it too
                return False
            if not self.is_complete or self.noted[-1] != read:
                return False
        return True

    def _read(self, way: str, owner: Any, *details: Any) -> object:
        number = self.prints.numbers.get(id(owner))
        if (question := (way, number, details)) in self._answers:
            return self._answers[question]
        try:
            answer = _WAYS[way](owner, *details)
        except BaseException:
            self.is_complete = False
            raise
        if number is None:
            self.is_complete = self.is_complete and _is_fixed(way, owner, details[0])
        elif self.is_complete:
            self._answers[question] = answer
            self.noted.append(Read(way, number, details, self._digest(answer)))
        return answer

    def _digest(self, value: object) -> bytes:
        try:
            return sha256(self.prints.of(value).encode()).digest()
        except Opaque:
            self.is_complete = False
            return b""


def _is_fixed(way: str, owner: Any, name: str) -> bool:
    """Whether a read from something that translation made, or from a library, cannot vary."""
    if way != "attribute":
        return is_ours(owner)
    kind = type_of(owner)
    is_field = tuple in kind.__mro__ and name in getattr(kind, "_fields", ())
    return is_field or kind in (np.finfo, np.iinfo, slice) or is_data(owner)
