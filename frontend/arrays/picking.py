"""Subscripts that hold arrays of integers, lists or masks."""

from __future__ import annotations

from collections.abc import Sequence

from ..context import Context
from ..values import Array, Value


def get(cx: Context, array: Array, subscripts: Sequence[Value]) -> Value:
    cx.refuse("cannot compile an array or a `list` as a subscript", "write a loop")


def put(cx: Context, array: Array, subscripts: Sequence[Value], value: Value) -> None:
    """The array is known to be writeable."""
    get(cx, array, subscripts)
