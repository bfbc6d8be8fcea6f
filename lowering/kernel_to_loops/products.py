"""A tensor core's multiply-accumulate, as a loop nest over numbers that have been widened.

wide_a = decode(a); wide_b = decode(b)
for i, j, k: c[i, j] += wide_a[i, k] * wide_b[k, j]
"""

from __future__ import annotations

from collections.abc import Callable
from math import nan

from xdsl.dialects import arith
from xdsl.dialects.builtin import f16, f32, f64, i16, i32
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects.builder import RELAXED, Builder
from ...dialects.kernel import Place
from ...dialects.linear import Linear
from ...dialects.mma import Fragment, Instruction
from ...dialects.types import is_float
from .accesses import combined
from .group import nest
from .tiles import Tile, elements


def _as_is(_: Builder, stored: SSAValue) -> list[SSAValue]:
    return [stored]


def _half(b: Builder, stored: SSAValue) -> list[SSAValue]:
    return [b.apply(arith.ExtFOp, stored, to=f32)]


def _tf32(b: Builder, stored: SSAValue) -> list[SSAValue]:
    return [
        b.apply(arith.BitcastOp, b.and_(b.apply(arith.BitcastOp, stored, to=i32), -1 << 13), to=f32)
    ]


def _e5m2(b: Builder, stored: SSAValue) -> list[SSAValue]:
    """The upper byte of an f16."""
    bits = b.apply(arith.ShLIOp, b.apply(arith.ExtUIOp, stored, to=i16), 8)
    return _half(b, b.apply(arith.BitcastOp, bits, to=f16))


def _e4m3(b: Builder, stored: SSAValue) -> list[SSAValue]:
    """An f16 whose exponent lacks its top bit, so that the bias is 8 less. All ones is NaN."""
    bits = b.and_(b.apply(arith.ShLIOp, b.apply(arith.ExtSIOp, stored, to=i16), 7), ~0x4000)
    scaled = b.apply(arith.MulfOp, _half(b, b.apply(arith.BitcastOp, bits, to=f16))[0], 256.0)
    return [b.select(b.cmp("eq", b.and_(stored, 0x7F), 0x7F), nan, scaled)]


def _s8(b: Builder, stored: SSAValue) -> list[SSAValue]:
    return [b.apply(arith.ExtSIOp, stored, to=i32)]


def _s4(b: Builder, stored: SSAValue) -> list[SSAValue]:
    (byte,) = _s8(b, stored)
    return [b.apply(arith.ShRSIOp, b.apply(arith.ShLIOp, byte, up), 28) for up in (28, 24)]


def _b1(b: Builder, stored: SSAValue) -> list[SSAValue]:
    (byte,) = _s8(b, stored)
    return [b.and_(b.apply(arith.ShRUIOp, byte, down), 1) for down in range(8)]


_DECODERS: dict[str, tuple[Attribute, Callable[[Builder, SSAValue], list[SSAValue]]]] = {
    "f64": (f64, _as_is),
    "tf32": (f32, _tf32),
    "f16": (f32, _half),
    "bf16": (f32, _half),
    "e4m3": (f32, _e4m3),
    "e5m2": (f32, _e5m2),
    "s8": (i32, _s8),
    "s4": (i32, _s4),
    "b1": (i32, _b1),
}
"""The type that products are summed in, and the numbers that one stored value holds."""

_INTEGER_PRODUCTS: dict[str, type[Operation]] = {
    "": arith.MuliOp,
    "xor": arith.XOrIOp,
    "and": arith.AndIOp,
}


def _widened(b: Builder, source: Tile, fragment: Fragment) -> Tile:
    type, decode = _DECODERS[fragment.element_name]
    wide = Tile(Place(b.alloc(type, fragment.extents), (b.const(0),) * 2))
    inner, position = elements(b, fragment.stored_extents)
    for n, number in enumerate(decode(inner, source.load(inner, position))):
        spread = [Linear.of(subscript) for subscript in position]
        spread[1 - fragment.across] = spread[1 - fragment.across] * fragment.element.packing + n
        wide.store(inner, number, spread)
    return wide


def multiply_into(
    b: Builder, instruction: Instruction, operands: list[tuple[Tile, Fragment]]
) -> None:
    """`c += a @ b`, for the operands A, B and C."""
    left, right = (_widened(b, *operand) for operand in operands[:2])
    result, fragment = operands[2]
    is_narrow = instruction.accumulator == "f16"
    sums = _widened(b, result, fragment) if is_narrow else result
    extents = [*fragment.extents, operands[0][1].columns]
    inner, (i, j, k) = nest(b, extents, ["mma.m", "mma.n", "mma.k"])
    x, y = left.load(inner, [i, k]), right.load(inner, [k, j])
    if is_float(x.type):
        product = inner.apply(arith.MulfOp, x, y, fastmath=RELAXED)
    else:
        product = inner.apply(_INTEGER_PRODUCTS[instruction.bitwise], x, y)
    sums.store(inner, combined(inner, "add", sums.load(inner, [i, j]), product), [i, j])
    if is_narrow:
        inner, position = elements(b, fragment.extents)
        rounded = inner.apply(arith.TruncFOp, sums.load(inner, position), to=f16)
        result.store(inner, rounded, position)
