"""Calls of objects that are not plain functions. Only those whose meaning is known compile."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from inspect import getattr_static
from types import FunctionType
from typing import Any, TypeAlias

from .context import Context
from .fingerprints import home_of
from .values import Constant, Value

Call: TypeAlias = Callable[[Value, Sequence[Value], Mapping[str, Value]], Value]


def call_wrapper(
    cx: Context, wrapper: Any, args: Sequence[Value], named: Mapping[str, Value], call: Call
) -> Value | None:
    """None if its meaning is not known. `__wrapped__` alone says nothing of what a call does."""
    cls, home = wrapper.__class__, home_of(wrapper)
    if home == "numba":
        return call(cx.fold(getattr, wrapper, "__wrapped__"), args, named)
    if (home, cls.__name__) in (("treadle", "Function"), ("functools", "_lru_cache_wrapper")):
        return call(cx.fold(getattr, wrapper, "__wrapped__"), args, named)
    if isinstance(wrapper, type | FunctionType) or home == "treadle":
        return None
    if isinstance(getattr_static(cls, "__call__", None), FunctionType):
        return call(cx.fold(getattr, cls, "__call__"), [Constant(wrapper), *args], named)
    return None
