"""A compiled variant as plain data, and the same once it is loaded."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..abi import ErrorSite
from ..target import Target
from . import loader
from .link import Link, append
from .machine import kernel_object, support_object
from .raising import Exceptions, Raiser
from .stub import ENTRY, Contract, write_stub
from .writer import Pick

_PART_WITH = {
    "allocate": "memory",
    "allocate_result": "memory",
    "carve": "memory",
    "vacate": "memory",
    "worker": "memory",
    "release": "memory",
    "adopt": "arrays",
    "sweep": "arrays",
    "threads": "pool",
    "fork": "pool",
}


@dataclass(frozen=True)
class Binary:
    name: str
    target: Target
    contract: Contract
    sites: tuple[ErrorSite, ...]
    kernel: bytes
    stub: bytes
    """Empty if this host cannot run the kernel."""
    objects: tuple[object, ...]
    parts: frozenset[str]
    """Of the runtime, which the code calls."""


def assemble(
    text: str,
    name: str,
    symbol: str,
    target: Target,
    contract: Contract,
    sites: tuple[ErrorSite, ...],
    *,
    brief: bool,
) -> Binary:
    """Compiles the function that some LLVM text spells as `symbol`. A brief one keeps the GIL."""
    allocates = "memory" in _parts_called(text)
    stub, objects = write_stub(
        symbol, contract, threads=target.threads, brief=brief, allocates=allocates
    )
    kernel = kernel_object(text, target)
    entry = support_object(stub, 1) if target.runs_here else b""
    return Binary(name, target, contract, sites, kernel, entry, objects, _parts_called(text + stub))


def _parts_called(text: str) -> frozenset[str]:
    called = re.findall(r'call \w+ @"?treadle\.(\w+)', text)
    return frozenset(_PART_WITH[name] for name in called if name in _PART_WITH)


@dataclass(frozen=True, eq=False)
class Executable:
    binary: Binary
    exceptions: Exceptions

    @cached_property
    def _loaded(self) -> tuple[int, object]:
        binary = self.binary
        if not binary.stub:
            raise RuntimeError(
                f"`{binary.name}` is compiled for {binary.target.machine} ({binary.target.cpu}), "
                "which this machine cannot run: its `compile` method still gives the code"
            )
        return loader.link([binary.kernel, binary.stub], ENTRY, binary.parts)

    def classes(self, arguments: Sequence[Any]) -> tuple[object, ...]:
        """What tells apart the calls that need links of their own."""
        picks = [o for o in self.binary.objects if isinstance(o, Pick) and o.part != "value"]
        return tuple(pick.of(arguments) for pick in picks)

    def attach(self, chain: Link, arguments: Sequence[Any], *, picky: bool) -> None:
        """Adds a link that serves calls like this one. `arguments` end with the captures."""
        entry, library = self._loaded
        raiser = Raiser(self.binary.name, self.binary.sites, self.exceptions)
        found = [o.of(arguments) if isinstance(o, Pick) else o for o in self.binary.objects]
        append(chain, entry, (raiser, picky, *found, library))
