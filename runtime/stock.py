"""The memory that a runner owns, and the one way in which a call gets a device's memory.

A stock keeps the blocks that are given back to it, and serves later requests from them. The host's
are kept by stock.ll, under the same rules as a device's are here:

- Results and temporaries never share blocks, so a result that is held cannot pin an arena.
- A request gets the smallest block that serves it. No block serves a far smaller result.
- If there is none, the new block replaces the largest that it could stand in for.
"""

from __future__ import annotations

import ctypes
import os
import weakref
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from ..errors import DeviceError
from . import loader
from .profile import Allocation, recording

if TYPE_CHECKING:
    from .devices.base import Buffer, Device, Stream

_STOCKS = weakref.WeakValueDictionary[int, "Stock"]()


def _after_fork() -> None:
    """The thread that held a stock's lock may be gone."""
    for address in _STOCKS:
        _native("unlock", 1)(address)


os.register_at_fork(after_in_child=_after_fork)


def allocate(device: Device[Any], size: int, stream: Stream, *, result: bool = False) -> Buffer:
    """`device.allocate`, through the runner that is making this thread's call, if one is."""
    stock = _STOCKS.get(_native("current")()) if _STOCKS else None
    return stock.take(device, size, stream, result) if stock else _fresh(device, size, stream)


def _fresh(device: Device[Any], size: int, stream: Stream) -> Buffer:
    with recording(Allocation(device.name, size), device, stream):
        return device.allocate(size, stream)


@cache
def _native(name: str, arity: int = 0) -> Any:
    signature = ctypes.CFUNCTYPE(ctypes.c_ssize_t, *[ctypes.c_ssize_t] * arity)
    return signature(loader.part("stock")[f"stock.{name}"])


def _serves(capacity: int, size: int, result: bool) -> bool:
    spare = capacity - size
    return spare >= 0 and not (result and spare > loader.SPARE_TIMES * size + loader.SPARE_BYTES)


@dataclass(eq=False)
class _Block:
    device: Device[Any]
    buffer: Buffer
    capacity: int
    result: bool
    home: Stream
    """The stream of its allocation, whose later work may have its memory once it is freed."""
    stream: Stream
    """The last that used it."""

    def free(self) -> None:
        if self.stream != self.home:
            with suppress(DeviceError):  # a device that has failed runs no later work
                self.device.follow(self.home, self.stream)
        self.buffer.free()


class Stock:
    def __init__(self) -> None:
        self.address: int = _native("new")()
        """Of the host's part."""
        if not self.address:
            raise MemoryError("cannot allocate a runner")
        # No lock guards it, since the collector may give a result back at any moment.
        self._idle = deque[_Block]()
        self._closed = False
        _STOCKS[self.address] = self
        weakref.finalize(self, _abandon, self.address, self._idle).atexit = False

    def take(self, device: Device[Any], size: int, stream: Stream, result: bool) -> Buffer:
        from .devices.base import Buffer

        alike = [b for b in self._idle.copy() if b.device is device and b.result == result]
        alike.sort(key=lambda block: block.capacity)
        user = device.portable(stream)
        if block := self._claim([b for b in alike if _serves(b.capacity, size, result)]):
            if block.stream != user:
                device.follow(stream, block.stream)
                block.stream = user
        else:
            if outgrown := self._claim(
                [b for b in alike[::-1] if _serves(size, b.capacity, result)]
            ):
                outgrown.free()
            block = _Block(device, self._grow(device, size, stream), size, result, user, user)
        return Buffer(block.buffer.address, partial(_give_back, weakref.ref(self), block))

    def _claim(self, blocks: list[_Block]) -> _Block | None:
        """The first that no other thread has claimed."""
        for block in blocks:
            try:
                self._idle.remove(block)
            except ValueError:
                continue
            return block
        return None

    def _grow(self, device: Device[Any], size: int, stream: Stream) -> Buffer:
        try:
            return _fresh(device, size, stream)
        except DeviceError:
            _free(self._idle)
        return _fresh(device, size, stream)

    def keep(self, block: _Block) -> None:
        self._idle.append(block)
        if self._closed:
            _free(self._idle)

    def close(self) -> None:
        """Frees the blocks that are idle, and from now on each that is given back."""
        self._closed = True
        _native("close", 1)(self.address)
        _free(self._idle)


def _give_back(owner: weakref.ref[Stock], block: _Block) -> None:
    if stock := owner():
        stock.keep(block)
    else:
        block.free()


def _free(idle: deque[_Block]) -> None:
    while True:
        try:
            block = idle.pop()
        except IndexError:
            return
        block.free()


def _abandon(address: int, idle: deque[_Block]) -> None:
    _native("close", 1)(address)
    _native("drop", 1)(address)
    _free(idle)
