"""Take the exact remainder of floats, where NVPTX would round `x - trunc(x / y) * y`.

llvm.frem %x, %y    ->    r = significand(x) % significand(y)
                          for each few bits by which x's exponent exceeds y's:
                              r = (r << bits) % significand(y)
                          r * (y's unit in the last place), with the sign of x
"""

from __future__ import annotations

from collections.abc import Sequence
from math import inf, nan

from xdsl.dialects import arith, llvm, math
from xdsl.dialects.builtin import IntegerType, f32
from xdsl.ir import SSAValue

from ...dialects.builder import Builder
from ...dialects.types import bits_of, element_of, lanes_of
from ...transforms.patterns import Patterns, Replacement

REMAINDERS = Patterns()

_FRACTION = {32: 23, 64: 52}


def _parts(b: Builder, size: SSAValue) -> tuple[SSAValue, SSAValue]:
    """The significand and the biased exponent, which is 1 for a subnormal."""
    width = bits_of(size.type)
    bits = b.apply(arith.BitcastOp, size, to=IntegerType(width))
    exponent = b.max(b.apply(arith.ShRUIOp, bits, _FRACTION[width]), 1)
    return b.sub(bits, b.apply(arith.ShLIOp, b.sub(exponent, 1), _FRACTION[width])), exponent


def _reduce(b: Builder, x: SSAValue, y: SSAValue) -> SSAValue:
    """For finite numbers with x >= y > 0."""
    fraction = _FRACTION[bits_of(x.type)]
    headroom = bits_of(x.type) - fraction - 1
    (digits, high), (divisor, low) = _parts(b, x), _parts(b, y)

    def step(b: Builder, state: Sequence[SSAValue]) -> Sequence[SSAValue]:
        rest, gap = state
        shift = b.min(gap, headroom)
        shifted = b.apply(arith.ShLIOp, rest, shift)
        return b.rem(shifted, divisor), b.sub(gap, shift)

    start = b.rem(digits, divisor), b.sub(high, low)
    rest, _ = b.repeat(start, lambda b, state: (b.cmp("sgt", state[1], 0), state), step)
    power = b.apply(arith.BitcastOp, b.apply(arith.ShLIOp, low, fraction), to=x.type)
    unit = b.apply(arith.MulfOp, power, 2.0**-fraction)
    return b.apply(arith.MulfOp, b.apply(arith.UIToFPOp, rest, to=x.type), unit)


def _scalar(b: Builder, x: SSAValue, y: SSAValue) -> SSAValue:
    if bits_of(x.type) < 32:
        wide = _scalar(b, *(b.apply(arith.ExtFOp, value, to=f32) for value in (x, y)))
        return b.apply(arith.TruncFOp, wide, to=element_of(x.type))
    size, step = b.apply(math.AbsFOp, x), b.apply(math.AbsFOp, y)
    finite = b.and_(b.cmp("olt", size, inf), b.cmp("ogt", step, 0.0))
    return b.branch(
        b.and_(finite, b.cmp("oge", size, step)),
        lambda b: [b.apply(math.CopySignOp, _reduce(b, size, step), x)],
        lambda b: [b.select(b.cmp("olt", size, step), x, nan)],
    )[0]


@REMAINDERS.on(llvm.FRemOp)
def _remainder(op: llvm.FRemOp, b: Builder) -> Replacement:
    x, y = op.operands
    if x.type == element_of(x.type):
        return _scalar(b, x, y)
    lanes = range(lanes_of(x.type))
    return b.from_lanes([_scalar(b, b.extract(x, n), b.extract(y, n)) for n in lanes])
