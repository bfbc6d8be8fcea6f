"""What a function's earlier translations read, which decides what the next one compiles in.

A number is compiled in until it is seen to change. From then on it is a hidden argument.
"""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from .fingerprints import atom_of, type_of

Path: TypeAlias = Hashable
"""Names a read by how it is reached from the function or its arguments."""


@dataclass
class History:
    fixed: set[Path] = field(default_factory=set[Path])
    """Numbers that must be known at compile time, however often they change."""
    hidden: Sequence[Path] = ()
    """Those that the latest translation hid."""
    _last: dict[Path, object] = field(default_factory=dict[Path, object])
    _changes: Counter[Path] = field(default_factory=Counter[Path])

    def changes(self, path: Path, value: object) -> int:
        return self._changes[path] + self._differs(path, value)

    def varies(self, path: Path, value: object) -> bool:
        """A flag is given more time, since one that only goes on and off needs two variants."""
        return path not in self.fixed and self.changes(path, value) > (type(value) is bool)

    def add(self, seen: Mapping[Path, object], hidden: Sequence[Path]) -> None:
        self.hidden = hidden
        self._changes.update(path for path, value in seen.items() if self._differs(path, value))
        self._last.update(seen)

    def _differs(self, path: Path, value: Any) -> bool:
        """As the guard of a `Read` sees it."""
        last: Any = self._last.get(path, value)
        if type_of(value) is type_of(last) is tuple:
            return len(value) != len(last) or not all(map(operator.is_, value, last))
        return atom_of(value) != atom_of(last)
