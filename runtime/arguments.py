"""The kinds of Python values, and their leaves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from types import BuiltinFunctionType, FunctionType, NoneType
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..abi import MODEST, Array, Constant, Kind, Scalar, Tuple
from .layout import C_CONTIGUOUS, F_CONTIGUOUS, WRITEABLE
from .link import Link

_WEAK = {type: Scalar(np.dtype(type), weak=True) for type in (bool, int, float, complex)}
_CONSTANTS = (NoneType, str, np.dtype, type, FunctionType, BuiltinFunctionType, np.ufunc, Link)
_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_NUMBERS = {
    "bool",
    *_INTEGERS,
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
    "complex128",
}
DEEPEST_TUPLE = 32


class Leaf(NamedTuple):
    """What a call passes for one parameter in the IR. Both parts of a complex number hold it."""

    name: str
    kind: Scalar | Array
    value: Any


class Resident(np.ndarray[Any, Any]):
    """Describes an array on a GPU to guards and entry stubs. Nothing may touch its elements."""

    home: ClassVar[str]
    owner: object

    @staticmethod
    @cache
    def on(device: str) -> type[Resident]:
        """Stubs tell devices apart by class."""
        return type("Resident", (Resident,), {"home": device})

    def __repr__(self) -> str:
        return f"<{self.dtype} array of shape {self.shape} on {self.home}>"

    __str__ = __repr__


def kind_of(name: str, value: Any, depth: int = 0) -> Kind:
    """Raises, naming the parameter, if compiled code cannot take the value."""
    cls = class_of(value)
    if cls is int and not -(2**63) <= value < 2**63:
        raise OverflowError(
            f"argument `{name}` does not fit in a signed 64-bit integer: pass a float or np.uint64"
        )
    if cls in _WEAK:
        return _WEAK[cls]
    if issubclass(cls, np.ndarray):
        return _array_kind(name, value)
    if issubclass(cls, np.generic) and cls is value.dtype.type and _is_number(value.dtype):
        return Scalar(value.dtype)
    if cls is tuple and depth < DEEPEST_TUPLE:
        return Tuple(tuple(kind_of(f"{name}[{n}]", v, depth + 1) for n, v in enumerate(value)))
    if issubclass(cls, _CONSTANTS):
        return Constant(value)
    what = "tuples nested this deeply" if cls is tuple else f"a value of type {cls.__name__}"
    raise TypeError(
        f"argument `{name}` cannot be {what}: pass a NumPy array, a number, None, a string, "
        "a dtype, a function, or a plain tuple of these"
    )


def exact_kind_of(name: str, value: Any) -> Kind:
    """As `kind_of`, but integers and booleans are compiled in."""
    kind = kind_of(name, value)
    if isinstance(kind, Tuple):
        return Tuple(tuple(exact_kind_of(name, item) for item in value))
    is_whole = isinstance(kind, Scalar) and kind.dtype.kind in "biu"
    return Constant(value) if is_whole else kind


def class_of(value: object) -> type:
    """The true one, which `__class__` may hide."""
    return type(value)


def _is_number(dtype: np.dtype[Any]) -> bool:
    return dtype.name in _NUMBERS


def _array_kind(name: str, array: np.ndarray[Any, Any]) -> Array:
    cls = type(array)
    indexing = (cls.__getitem__, cls.__setitem__)
    if not any(indexing == (c.__getitem__, c.__setitem__) for c in (np.ndarray, np.memmap)):
        raise TypeError(
            f"argument `{name}` is a {cls.__name__}, which is not indexed as an ndarray is: "
            f"pass np.asarray({name}) if its plain elements are what you mean"
        )
    device = array.home if isinstance(array, Resident) else None
    array = plain_array(array)
    if not _is_number(array.dtype):
        raise TypeError(
            f"argument `{name}` has dtype {array.dtype}: elements must be booleans, integers, "
            "floats of up to 64 bits or complex numbers of up to 128"
        )
    if any(extent >= MODEST for extent in array.shape):
        raise ValueError(f"argument `{name}` has shape {array.shape}: extents must be below 2**48")
    flags, strides = array.flags.num, array.strides
    fortran = (
        array.ndim > 1
        and not flags & C_CONTIGUOUS
        and (bool(flags & F_CONTIGUOUS) or abs(strides[0]) < abs(strides[-1]))
    )
    return Array(array.dtype, array.ndim, bool(flags & WRITEABLE), fortran, device)


def plain_array(array: Any) -> np.ndarray[Any, Any]:
    return array if isinstance(array, Resident) else np.asarray(array)


def leaves_of(parameters: Sequence[tuple[str, Kind]], values: Sequence[Any]) -> Iterator[Leaf]:
    for (name, kind), value in zip(parameters, values, strict=True):
        if isinstance(kind, Tuple):
            items = [(f"{name}[{n}]", item) for n, item in enumerate(kind.items)]
            yield from leaves_of(items, value)
        elif isinstance(kind, Array):
            yield Leaf(name, kind, plain_array(value))
        elif isinstance(kind, Scalar):
            yield from [Leaf(name, kind, value)] * parts_of(kind)


def parts_of(kind: Scalar | Array) -> int:
    return 2 if kind.dtype.kind == "c" else 1
