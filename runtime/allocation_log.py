"""Reads the log in which memory.ll notes each allocation while a profile is open."""

from __future__ import annotations

import ctypes
import mmap
from functools import cache

import numpy as np

from . import loader

CAPACITY = loader.LOGGED_ALLOCATIONS


class AllocationLog:
    def __init__(self) -> None:
        library = loader.part("memory")
        # Private, so that a forked child has its own. Only the pages that are written cost memory.
        pages = mmap.mmap(-1, 24 * CAPACITY, flags=mmap.MAP_PRIVATE)
        self._rows = loader.immortal(np.frombuffer(pages, np.int64).reshape(-1, 3))
        self._target = ctypes.c_void_p.from_address(library["treadle.log"])
        self._restart = ctypes.PYFUNCTYPE(ctypes.c_int64)(library["treadle.restart_log"])

    def switch(self, *, on: bool) -> None:
        self._target.value = self._rows.ctypes.data if on else None

    def drain(self) -> tuple[list[tuple[float, int]], int]:
        """The time and size of each allocation since the last call, and how many did not fit."""
        count: int = self._restart()
        rows: list[list[int]] = self._rows[:count].tolist()
        return [(s + 1e-9 * ns, nbytes) for s, ns, nbytes in rows], count - len(rows)


@cache
def allocation_log() -> AllocationLog:
    return AllocationLog()
