"""A test for integer overflow that needs no wider integers, so it suits vectors and GPUs too."""

from __future__ import annotations

from xdsl.dialects import arith, math
from xdsl.ir import SSAValue

from .builder import Builder


def did_not_wrap(b: Builder, estimate: SSAValue, result: SSAValue) -> SSAValue:
    """Compares a 64-bit result, converted to f64, with the same operation done in f64.

    They differ by a few thousand at most if the result is right, and by 2**64 or more if not.
    """
    gap = b.apply(math.AbsFOp, b.apply(arith.SubfOp, estimate, result))
    return b.cmp("olt", gap, 2.0**62)
