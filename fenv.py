"""A thread's floating-point environment: how it rounds, and whether it flushes subnormals to zero.

Other libraries change it, as JAX does around its callbacks, and a new thread inherits it.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Generator
from contextlib import contextmanager
from functools import cache
from typing import Any

_Environment = ctypes.c_uint64 * 8
"""Room for any system's `fenv_t`."""


@cache
def _libm() -> Any:
    process = ctypes.PyDLL(None)
    return process if hasattr(process, "fesetenv") else ctypes.PyDLL("libm.so.6")


def current() -> object:
    _libm().fegetenv(environment := _Environment())
    return environment


def default() -> object:
    """C's `FE_DFL_ENV`, which rounds to nearest and keeps subnormals."""
    if sys.platform == "darwin":
        return ctypes.byref(ctypes.c_char.in_dll(_libm(), "_FE_DFL_ENV"))
    return ctypes.c_void_p(-1)


@contextmanager
def using(environment: object) -> Generator[None]:
    before = current()
    try:
        _libm().fesetenv(environment)
        yield
    finally:
        _libm().fesetenv(before)
