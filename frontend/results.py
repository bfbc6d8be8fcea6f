"""Arrays whose type depends on their length, which matters once they are returned.

NumPy makes float64 of an empty list, with one axis. Inside a function, the array of a comprehension
has the type of its items, so that loops over it are compiled once.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..abi import DType
from . import memory, sizes
from .branches import choose
from .frame import Frame
from .values import Array, Tuple, Value


@dataclass(frozen=True)
class Collected(Array):
    """The array of a comprehension."""

    dtype_if_empty: DType


def as_returned(frame: Frame, value: Value) -> Value:
    if isinstance(value, Tuple):
        return replace(value, items=tuple(as_returned(frame, item) for item in value.items))
    if not isinstance(value, Collected) or (value.dtype, value.ndim) == (value.dtype_if_empty, 1):
        return value
    cx, dtype = frame.cx, value.dtype_if_empty
    is_empty = sizes.equal(cx, memory.size(cx, value, 0), 0)
    return choose(
        frame, is_empty, lambda: memory.allocate(cx, dtype, [sizes.ZERO], [0]), lambda: value
    )
