"""Launches a compiled kernel on CUDA or the simulator: its words, its grid and its errors."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from ...abi import ERROR_BUFFER, Kernel, Word
from ...errors import DeviceError
from ..launch import MAX_GRID, Dimensions
from ..raising import Raiser
from .base import Device, Program, PtxCode, Stream, View

MOST_GROUPS = 2**31 - 1
"""Along any axis. Kernels count groups in 32 bits."""


def _part(word: Word, view: View) -> int:
    if word.part == "extent":
        return view.shape[word.axis]
    if 0 in view.shape:  # its address and strides may be anything, and are never used
        return view.address - view.address % word.multiple if word.part == "data" else 0
    if word.part == "data":
        return view.address
    return view.strides[word.axis] if view.shape[word.axis] > 1 else 0


def is_aligned_for(kernel: Kernel, values: Sequence[Any]) -> bool:
    words = (word for word in kernel.words if word.multiple > 1)
    return not any(_part(word, values[word.parameter]) % word.multiple for word in words)


def _argument(
    word: Word, values: Sequence[Any], grid: Dimensions, first: Dimensions, errors: int
) -> np.generic:
    match word.part:
        case "value":
            return values[word.parameter].view(word.dtype)
        case "data" | "extent" | "stride":
            number = _part(word, values[word.parameter])
        case "first_group":
            number = first[word.axis]
        case "groups":
            number = grid[word.axis]
        case "errors":
            number = errors
    return word.dtype.type(number)


def run(
    device: Device[PtxCode],
    program: Program,
    kernel: Kernel,
    grid: Dimensions,
    values: Sequence[Any],
    stream: Stream,
) -> None:
    """`values` has a `View` or a NumPy scalar for each of the kernel's own parameters.

    The host waits only for a kernel that has checks, to learn whether one failed.
    """
    if max(grid) > MOST_GROUPS:
        raise DeviceError(
            f"cannot launch `{kernel.name}`: the grid {grid} has more than {MOST_GROUPS} groups "
            "along an axis; give each group more work"
        )

    def launch(errors: int) -> None:
        for z, y in product(range(0, grid[2], MAX_GRID[2]), range(0, grid[1], MAX_GRID[1])):
            piece = grid[0], min(grid[1] - y, MAX_GRID[1]), min(grid[2] - z, MAX_GRID[2])
            arguments = [_argument(w, values, grid, (0, y, z), errors) for w in kernel.words]
            device.launch(program, piece, arguments, stream)

    if not kernel.errors:
        return launch(0)
    failure = np.zeros(ERROR_BUFFER, np.uint8)
    with device.allocate(ERROR_BUFFER, stream) as buffer:
        device.upload(buffer.address, failure, stream)
        launch(buffer.address)
        device.download(failure, buffer.address, stream)
    if failure.any():
        Raiser(kernel.name, kernel.errors, {})(failure.tobytes())
