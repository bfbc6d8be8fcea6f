"""The simulator, as a GPU with memory of its own."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import simulator
from ..launch import Dimensions
from .base import Buffer, Immediate, NDArray, Properties, PtxCode, bytes_of


class Simulator(Immediate[PtxCode]):
    name = "sim"

    def __init__(self) -> None:
        self.memory = simulator.Memory()
        self.properties = Properties("Treadle's simulator", "sm_90", 1, self.memory.capacity)
        self.report = simulator.Report()
        """The counters of the last launch."""
        self._lock = threading.RLock()

    def allocate(self, size: int, stream: None) -> Buffer:
        with self._lock:
            address = self.memory.allocate(size)
        return Buffer(address, partial(self._free, address))

    def _free(self, address: int) -> None:
        with self._lock:
            self.memory.free(address)

    def upload(self, address: int, source: NDArray, stream: None) -> None:
        self.memory.write(address, bytes_of(source))

    def download(self, destination: NDArray, address: int, stream: None) -> None:
        np.copyto(bytes_of(destination), self.memory.read(address, destination.nbytes))

    def copy(self, destination: int, source: int, size: int, stream: None) -> None:
        self.memory.copy(destination, source, size)

    def load(self, code: PtxCode) -> tuple[simulator.Kernel, PtxCode]:
        return simulator.Module(code.text).kernel(code.entry), code

    def launch(
        self,
        program: tuple[simulator.Kernel, PtxCode],
        grid: Dimensions,
        arguments: Sequence[Any],
        stream: None,
    ) -> None:
        kernel, code = program
        with self._lock:
            self.report = simulator.launch(
                kernel, grid, code.group, code.shared_bytes, arguments, self.memory
            )
