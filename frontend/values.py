"""What a Python expression stands for while its function is being translated."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects import builtin
from xdsl.ir import Attribute, SSAValue

from ..abi import Scalar
from ..dialects.types import memref_type

DType: TypeAlias = np.dtype[Any]

BOOL = Scalar(np.dtype(np.bool_), weak=True)
INT = Scalar(np.dtype(np.int64), weak=True)
FLOAT = Scalar(np.dtype(np.float64), weak=True)
COMPLEX = Scalar(np.dtype(np.complex128), weak=True)
PYTHON_TYPES: dict[Scalar, type] = {BOOL: bool, INT: int, FLOAT: float, COMPLEX: complex}


@dataclass(frozen=True, eq=False)
class Constant:
    """Any Python object that is known at compile time, but for an array."""

    value: Any

    def is_a(self, *types: type) -> bool:
        return isinstance(self.value, types)

    def __eq__(self, other: object) -> bool:
        """Whether either can stand for the other, which 0, 0.0 and -0.0 cannot."""
        if not isinstance(other, Constant):
            return False
        a, b = self.value, other.value
        plain = self.is_a(int, float, complex, str, np.generic, np.dtype)
        return a is b or (plain and a.__class__ is b.__class__ and repr(a) == repr(b))

    def __hash__(self) -> int:
        return hash(self.value.__class__)


@dataclass(frozen=True)
class Number:
    kind: Scalar
    parts: tuple[SSAValue, ...]
    """One value, or the real and the imaginary part."""


@dataclass(frozen=True)
class Layout:
    """All that is known of an array at compile time."""

    dtype: DType
    rank: int
    """Of the whole array, without the axis that holds the parts of a complex number."""
    axes: tuple[int, ...]
    """For each axis of the view, the axis of the whole array that it runs along."""
    fortran: bool
    writeable: bool | None
    """None if it depends on the path taken."""


@dataclass(frozen=True)
class Array:
    """A view of a memref. It moves no data: `A[i]` is `A` with its first subscript filled in."""

    layout: Layout
    memref: SSAValue
    origin: tuple[SSAValue | None, ...]
    """For each axis of the whole array, its position if the view does not run along it."""
    writeable: bool | SSAValue

    @classmethod
    def whole(cls, memref: SSAValue, dtype: DType, rank: int, fortran: bool, writeable: bool):
        layout = Layout(dtype, rank, tuple(range(rank)), fortran and rank > 1, writeable)
        return cls(layout, memref, (None,) * rank, writeable)

    @property
    def ndim(self) -> int:
        return len(self.layout.axes)


@dataclass(frozen=True)
class Tuple:
    items: tuple[Value, ...]
    type: Any = tuple
    """Or a named tuple's class, or `list` for a list that is never changed."""


@dataclass(frozen=True)
class Range:
    start: Value
    stop: Value
    step: Value


@dataclass(frozen=True)
class Union:
    """Values that share no type, such as None and a number. The i64 tag says which one holds."""

    tag: SSAValue
    options: tuple[Value, ...]


Value: TypeAlias = Constant | Number | Array | Tuple | Range | Union

NONE, TRUE, FALSE = Constant(None), Constant(True), Constant(False)
UNBOUND = Constant(object())
"""What a variable holds before it is assigned."""

_FLOATS: dict[str, Attribute] = {
    "float16": builtin.f16,
    "bfloat16": builtin.bf16,
    "float32": builtin.f32,
    "float64": builtin.f64,
    "complex64": builtin.f32,
    "complex128": builtin.f64,
}


def is_supported(dtype: DType) -> bool:
    return dtype.kind in "biu" or dtype.name in _FLOATS


def category(dtype: DType) -> str:
    """b, i, u, f or c, as `dtype.kind`, which does not count bfloat16 among the floats."""
    return dtype.kind if dtype.kind in "biuc" else "f"


def native(dtype: DType) -> DType:
    return dtype if dtype.isnative else dtype.newbyteorder()


@cache
def part_type(dtype: DType) -> Attribute:
    """The type of a number in the IR, or of each part of a complex one."""
    if dtype.kind in "biu":
        return builtin.IntegerType(1 if dtype.kind == "b" else 8 * dtype.itemsize)
    return _FLOATS[dtype.name]


def part_count(dtype: DType) -> int:
    return 2 if dtype.kind == "c" else 1


def part_dtype(dtype: DType) -> DType:
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


@cache
def element_type(dtype: DType) -> Attribute:
    """The type in memory, where a bool is a byte and a byte-swapped float is an integer."""
    if dtype.kind == "b" or not dtype.isnative:
        return builtin.IntegerType(8 * dtype.itemsize // part_count(dtype))
    return part_type(dtype)


@cache
def array_type(dtype: DType, rank: int) -> Attribute:
    """The memref type that says nothing of extents and strides."""
    unknown = [None] * rank
    if dtype.kind == "c":
        return memref_type(element_type(dtype), [*unknown, 2], [*unknown, 1])
    return memref_type(element_type(dtype), unknown, unknown)


def scalar_of(value: Value) -> Scalar | None:
    """The type of a number, constant or not."""
    if isinstance(value, Number):
        return value.kind
    if not isinstance(value, Constant):
        return None
    if value.is_a(np.generic):
        dtype: DType = value.value.dtype
        return Scalar(dtype) if is_supported(dtype) else None
    return next((k for k, type in PYTHON_TYPES.items() if isinstance(value.value, type)), None)


def python_type(kind: Scalar) -> Any:
    return PYTHON_TYPES[kind] if kind.weak else kind.dtype.type


def integer(value: SSAValue) -> Number:
    return Number(INT, (value,))


def _with_article(name: str) -> str:
    return f"{'an' if name[0] in 'aeioAEIO' else 'a'} `{name}`"


def describe(value: Value) -> str:
    """For messages."""
    match value:
        case Constant(None):
            return "None"
        case Constant(constant):
            return _with_article(constant.__class__.__name__)
        case Number(kind):
            return _with_article(python_type(kind).__name__)
        case Array(layout):
            return f"a {value.ndim}-dimensional array of {layout.dtype}"
        case Tuple(items, type):
            return f"a {type.__name__} of {len(items)}"
        case Range():
            return "a range"
        case Union(_, options):
            return " or ".join(map(describe, options))
