"""PTX's types as NumPy's, and the two ways in which the simulator stops."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...abi import DType

Array: TypeAlias = NDArray[Any]
Lanes: TypeAlias = NDArray[Any]
"""The rising numbers, within a batch, of the threads that run an instruction."""

POISON = 0xFF
"""Every byte that was never written: NaN as a float, and -1 as an integer."""

BITS = ("b16", "b32", "b64")
SIGNED = ("s16", "s32", "s64")
INTEGERS = ("u16", "u32", "u64", *SIGNED)
PAIRS = {"f16x2": "f16", "bf16x2": "bf16", "e4m3x2": "e4m3", "e5m2x2": "e5m2"}

DTYPES: dict[str, DType] = {
    name: np.dtype(code)
    for code, names in {
        "?": "pred",
        "u1": "b8 u8 e4m3 e5m2",
        "u2": "b16 u16 f16 bf16 e4m3x2 e5m2x2",
        "u4": "b32 u32 f16x2 bf16x2 tf32",
        "u8": "b64 u64",
        "i1": "s8",
        "i2": "s16",
        "i4": "s32",
        "i8": "s64",
        "f4": "f32",
        "f8": "f64",
    }.items()
    for name in names.split()
}
"""Floats other than f32 and f64 are held as their bits."""

CELLS: dict[int, DType] = {n: np.dtype(f"u{n}" if n < 16 else "V16") for n in (1, 2, 4, 8, 16)}
"""So many bytes with no meaning."""


def split(values: Array, count: int) -> Array:
    """Each value as a row of `count` pieces, the lowest first."""
    return np.ascontiguousarray(values).view(CELLS[values.itemsize // count]).reshape(-1, count)


def join(pieces: list[Array]) -> Array:
    """The values made of `pieces`, the lowest first."""
    rows = np.empty((len(pieces[0]), len(pieces)), pieces[0].dtype)
    for position, piece in enumerate(pieces):
        rows[:, position] = piece
    return rows.view(CELLS[rows.itemsize * len(pieces)]).reshape(-1)


class Refusal(Exception):
    """The PTX is malformed, or beyond what the simulator knows."""


class Fault(Exception):
    """A thread did something whose outcome is undefined."""

    def __init__(self, message: str, lane: int, earlier: int | None = None) -> None:
        super().__init__(message)
        self.lane = lane
        self.earlier = earlier
        """The record of the other access, in a race."""


def forbid(wrong: Array, lanes: Lanes, message: str) -> None:
    if wrong.any():
        raise Fault(message, int(lanes[wrong.argmax()]))
