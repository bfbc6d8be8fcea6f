"""Where CPython and NumPy keep the fields that native code reads, as offsets in bytes.

Importing this module checks them against live objects.
"""

from __future__ import annotations

import ctypes
import sys
from typing import Any

import numpy as np

TYPE = 8
LENGTH = 16
ITEMS = tuple.__basicsize__
VALUE = 16
"""Of a float, a complex number or a NumPy scalar."""
TYPE_FLAGS = 168

DATA, RANK, EXTENTS, STRIDES, BASE, DTYPE, FLAGS, ALLOCATOR = 16, 24, 32, 40, 48, 56, 64, 88
SCALAR_TYPE, BYTE_ORDER, FIELD_NAMES = 16, 26, 104
RECORD_DATA, RECORD_DTYPE, RECORD_FLAGS, RECORD_BASE = 24, 32, 40, 48
"""Of an `np.void`."""

C_CONTIGUOUS, F_CONTIGUOUS, OWNS_DATA, WRITEABLE = 0x1, 0x2, 0x4, 0x400
SWAPPED = ord(">" if sys.byteorder == "little" else "<")


def peek(address: int, type: Any = ctypes.c_ssize_t) -> Any:
    return type.from_address(address).value


def _fields_are_in_place() -> bool:
    array = np.zeros((3, 5), np.dtype("f8").newbyteorder())
    pair, real, scalar = (array, None), 1.5, np.int32(7)
    at, dtype = id(array), id(array.dtype)
    return (
        ctypes.sizeof(ctypes.c_void_p) == 8
        and sys.byteorder == "little"
        and peek(at + TYPE) == id(np.ndarray)
        and peek(id(tuple) + TYPE_FLAGS) == tuple.__flags__
        and (peek(id(pair) + LENGTH), peek(id(pair) + ITEMS)) == (2, at)
        and peek(id(real) + VALUE, ctypes.c_double) == real
        and peek(id(scalar) + VALUE, ctypes.c_int32) == scalar
        and (peek(at + DATA), peek(at + DTYPE)) == (array.ctypes.data, dtype)
        and [peek(at + field, ctypes.c_int) for field in (RANK, FLAGS)] == [2, array.flags.num]
        and [peek(peek(at + field)) for field in (EXTENTS, STRIDES)] == [3, 40]
        and peek(dtype + SCALAR_TYPE) == id(np.float64)
        and peek(dtype + BYTE_ORDER, ctypes.c_uint8) == SWAPPED
        and np.ndarray.__basicsize__ >= ALLOCATOR + 8
        and peek(at + ALLOCATOR) != 0
        and peek(id(view := array.T) + ALLOCATOR) == 0
        and peek(id(view) + BASE) == at
    )


def _records_are_in_place() -> bool:
    array = np.zeros(1, [("x", "f8")])
    record = array[0]
    return (
        [peek(id(record) + field) for field in (RECORD_DATA, RECORD_DTYPE, RECORD_BASE)]
        == [array.ctypes.data, id(array.dtype), id(array)]
        and peek(id(record) + RECORD_FLAGS, ctypes.c_int) == array.flags.num & ~OWNS_DATA
        and peek(id(array.dtype) + FIELD_NAMES) == id(array.dtype.names)
    )


if sys.implementation.name != "cpython" or not (_fields_are_in_place() and _records_are_in_place()):
    raise ImportError(
        "Treadle needs a 64-bit, little-endian CPython with the GIL, and NumPy 2: it does not know "
        f"the objects of Python {sys.version.split()[0]} with NumPy {np.__version__}"
    )
