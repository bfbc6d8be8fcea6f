"""Builds tests for integer overflow. None needs wider integers, so all suit vectors and GPUs."""

from __future__ import annotations

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import StringAttr, i1
from xdsl.ir import SSAValue

from .builder import Builder
from .loop import FitsOp


def fits(b: Builder, operation: str, x: SSAValue, y: SSAValue) -> SSAValue:
    """Builds a `tr_loop.fits`."""
    return b.create(FitsOp, [x, y], [i1], operation=StringAttr(operation)).result


def did_not_wrap(b: Builder, estimate: SSAValue, result: SSAValue) -> SSAValue:
    """Compares a 64-bit result, converted to f64, with the same operation done in f64.

    They differ by a few thousand at most if the result is right, and by 2**64 or more if not.
    """
    gap = b.apply(math.AbsFOp, b.apply(arith.SubfOp, estimate, result))
    return b.cmp("olt", gap, 2.0**62)
