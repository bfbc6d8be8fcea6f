"""What a DLPack capsule says about writing to its tensor."""

from __future__ import annotations

import ctypes

READ_ONLY, COPIED = 1, 2

_VERSIONED = b"dltensor_versioned"
_FLAGS = 24
"""Their offset in a `DLManagedTensorVersioned`: after the version, the context and the deleter."""

_is_valid = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def flags_of(capsule: object) -> int | None:
    """None for a capsule from before DLPack 1.0, which has none."""
    if not _is_valid(capsule, _VERSIONED):
        return None
    return ctypes.c_uint64.from_address(_pointer_in(capsule, _VERSIONED) + _FLAGS).value
