"""Makes arrays, narrows views of them, and reads and writes their elements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from xdsl.dialects import arith
from xdsl.dialects.builtin import i8
from xdsl.ir import Attribute, SSAValue

from ..abi import Scalar
from ..dialects import loop
from ..dialects.builder import Builder, Subscript
from .context import Context
from .values import Array, DType, Number, element_type, native, part_type


def allocate(
    b: Builder, dtype: DType, extents: Sequence[SSAValue | int], fortran: bool, zeroed: bool
) -> Array:
    rank = len(extents)
    order = list(range(rank))[:: -1 if fortran else 1]
    if dtype.kind == "c":
        extents, order = [*extents, 2], [*order, rank]
    memref = b.alloc(element_type(dtype), extents, zeroed=zeroed, order=order)
    return Array.whole(memref, dtype, rank, fortran, writeable=True)


def extent(cx: Context, array: Array, axis: int) -> SSAValue:
    return cx.builder.dim(array.memref, array.layout.axes[axis])


def extents(cx: Context, array: Array) -> list[SSAValue]:
    return [extent(cx, array, axis) for axis in range(array.ndim)]


def is_fortran(array: Array) -> bool:
    """Whether the view's first axis has the smallest stride."""
    axes = array.layout.axes
    return len(axes) > 1 and array.layout.fortran == (axes[0] < axes[-1])


def transpose(array: Array) -> Array:
    return replace(array, layout=replace(array.layout, axes=array.layout.axes[::-1]))


def narrow(array: Array, positions: Sequence[SSAValue | None]) -> Array:
    """The view at these positions, which lie in its leading axes. None leaves an axis whole."""
    origin = list(array.origin)
    for axis, position in zip(array.layout.axes, positions):
        origin[axis] = position
    axes = tuple(axis for axis in array.layout.axes if origin[axis] is None)
    return Array(replace(array.layout, axes=axes), array.memref, tuple(origin), array.writeable)


def element_kind(array: Array) -> Scalar:
    return Scalar(native(array.layout.dtype))


def _places(cell: Array) -> list[list[Subscript]]:
    place: list[Subscript] = [position for position in cell.origin if position is not None]
    return [[*place, 0], [*place, 1]] if cell.layout.dtype.kind == "c" else [place]


def load(cx: Context, cell: Array) -> Number:
    """The element of a view with no axes."""
    b, dtype = cx.builder, cell.layout.dtype
    parts = [b.load(cell.memref, place) for place in _places(cell)]
    if dtype.kind == "b":
        parts = [b.cmp("ne", parts[0], 0)]
    elif not dtype.isnative:
        parts = [bitcast(b, b.apply(loop.ByteSwapOp, part), part_type(dtype)) for part in parts]
    return Number(element_kind(cell), tuple(parts))


def store(cx: Context, cell: Array, element: Number) -> None:
    b, dtype = cx.builder, cell.layout.dtype
    for part, place in zip(element.parts, _places(cell), strict=True):
        if dtype.kind == "b":
            part = b.apply(arith.ExtUIOp, part, to=i8)
        elif not dtype.isnative:
            part = b.apply(loop.ByteSwapOp, bitcast(b, part, element_type(dtype)))
        b.store(part, cell.memref, place)


def bitcast(b: Builder, value: SSAValue, to: Attribute) -> SSAValue:
    return value if value.type == to else b.apply(arith.BitcastOp, value, to=to)


def require_writeable(cx: Context, array: Array) -> None:
    cx.check(array.writeable, ValueError, "assignment destination is read-only")


def fill(cx: Context, array: Array, element: Callable[[list[SSAValue]], Number]) -> None:
    """Stores `element(positions)` everywhere, in the order of memory."""
    b, backwards = cx.builder, is_fortran(array)
    stops = extents(cx, array)[:: -1 if backwards else 1]

    def nest(counters: list[SSAValue]) -> None:
        if len(counters) == array.ndim:
            positions = counters[::-1] if backwards else counters
            return store(cx, narrow(array, positions), element(positions))
        op = b.loop(0, stops[len(counters)], label="fill")
        with cx.inside(op.block):
            nest([*counters, op.counter])
            b.end()

    nest([])
