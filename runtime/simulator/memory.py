"""Simulated memory: bytes, and the state of each.

The top bits of a generic address name a window. The first few are shared, local and parameter
space. Each allocation sits in the middle of a window of its own, which is never used again.
"""

from __future__ import annotations

import operator
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from ...errors import DeviceError
from .types import POISON, Array

WINDOW_BITS = 40
WINDOWS = {"shared": 1, "local": 2, "param": 3}
MIDDLE = 1 << WINDOW_BITS - 1

UNSET, SET, AWAITED, ABSENT = range(4)
"""A byte was never written, holds a value, is the target of a copy in flight, or is not there."""


@dataclass(eq=False)
class Region:
    size: int
    data: Array
    state: Array
    writable: bool = True

    @staticmethod
    def of(state: Array, copies: int = 1) -> Region:
        """Poisoned bytes with the given states, padded so that any access can view them."""
        padded = np.full((copies, len(state) + -len(state) % 16), ABSENT, np.uint8)
        padded[:, : len(state)] = state
        return Region(len(state), np.full(padded.size, POISON, np.uint8), padded.reshape(-1))


def base_address(window: int) -> int:
    return (window << WINDOW_BITS) + MIDDLE


class Memory:
    """The global memory of one simulated device."""

    def __init__(self, capacity: int = 4 << 30) -> None:
        self.capacity = capacity
        self.used = 0
        self.regions: dict[int, Region] = {}
        """By window."""
        self.variables: dict[Hashable, int] = {}
        """The addresses of modules' global variables, which last from launch to launch."""
        self._last_window = 0x7E

    def allocate(self, size: int) -> int:
        """The address of `size` uninitialised bytes, aligned to 256 and far from all others."""
        size = operator.index(size)
        if not 0 <= size <= self.capacity - self.used:
            raise DeviceError(
                f"out of simulated memory: cannot allocate {size} bytes "
                f"with {self.used} of {self.capacity} in use; use smaller arrays"
            )
        self._last_window += 1
        self.regions[self._last_window] = Region.of(np.full(size, UNSET, np.uint8))
        self.used += size
        return base_address(self._last_window)

    def free(self, address: int) -> None:
        window = int(address) >> WINDOW_BITS
        if window not in self.regions or address != base_address(window):
            raise DeviceError(f"cannot free {address:#x}: no live allocation starts there")
        self.used -= self.regions.pop(window).size

    def write(self, address: int, data: Array | bytes) -> None:
        """Copies bytes, or an array's elements in C order, from the host."""
        raw = np.frombuffer(data if isinstance(data, bytes) else data.tobytes(), np.uint8)
        region, span = self.find(address, len(raw))
        region.data[span], region.state[span] = raw, SET

    def read(self, address: int, size: int) -> Array:
        """A copy of `size` bytes, as uint8. Those that were never written are 0xFF."""
        region, span = self.find(address, size)
        return region.data[span].copy()

    def copy(self, destination: int, source: int, size: int) -> None:
        """Copies within the device. What was uninitialised stays so."""
        (to, written), (origin, read) = self.find(destination, size), self.find(source, size)
        to.data[written], to.state[written] = origin.data[read], origin.state[read]

    def find(self, address: int, size: int) -> tuple[Region, slice]:
        window = int(address) >> WINDOW_BITS
        region, start = self.regions.get(window), int(address) - base_address(window)
        if region is None or not 0 <= start <= start + size <= region.size:
            raise DeviceError(
                f"out-of-bounds copy: no live allocation holds {size} bytes at {address:#x}"
            )
        return region, slice(start, start + size)
