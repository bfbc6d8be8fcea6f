"""The options of `jit` and `load`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from ..target import ARCHES, Target, usable_threads

MOST_THREADS = 1024

_CHOICES = {"device": (None, "cpu"), "arch": (None, *ARCHES), "math": ("relaxed", "strict")}


@dataclass(frozen=True)
class Options:
    device: str | None = None
    arch: str | None = None
    threads: int | None = None
    """How many ways work is shared. No more threads run than there are processors to use."""
    math: str = "relaxed"
    schedule: Any = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise ValueError(f"`{name}` must be one of {choices}, not {value!r}")
        threads: Any = self.threads
        if threads is not None and not (
            isinstance(threads, Integral) and 1 <= int(threads) <= MOST_THREADS
        ):
            raise ValueError(f"`threads` must be from 1 to {MOST_THREADS}, not {threads!r}")

    def target(self) -> Target:
        usable = usable_threads()
        return replace(Target.named(self.arch or "host"), threads=int(self.threads or usable))
