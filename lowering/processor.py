"""Rewrite the arithmetic for which a CPU would need a slow or missing library routine.

math.floor %x  (SSE2)        ->    %x + 2^52 - 2^52, corrected
arith.divsi %a, %b : i128          the same on i256, which LLVM writes out as a loop
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import IntegerType, ModuleOp
from xdsl.ir import Operation, SSAValue

from ..dialects import simd
from ..dialects.builder import Builder
from ..dialects.types import bits_of, element_of
from ..target import Target
from ..transforms.patterns import Patterns, Replacement
from .masks import widen_masks
from .stage import Lowering, sweep

_WIDE = IntegerType(256)
_SIGNED = (arith.DivSIOp, arith.RemSIOp, arith.FloorDivSIOp, arith.CeilDivSIOp, arith.SIToFPOp)
_UNSIGNED = (arith.DivUIOp, arith.RemUIOp, arith.CeilDivUIOp, arith.UIToFPOp)

_ANY_CPU = Patterns()
_SSE2 = Patterns()


def _needs_libgcc(value: SSAValue) -> bool:
    return isinstance(element_of(value.type), IntegerType) and 64 < bits_of(value.type) <= 128


@_ANY_CPU.on(*_SIGNED, *_UNSIGNED, arith.FPToSIOp, arith.FPToUIOp)
def _widen(op: Operation, b: Builder) -> Replacement:
    kind, (result,) = simd.kind_of(op), op.results
    operands, element = op.operands[:], element_of(result.type)
    if _needs_libgcc(operands[0]):
        extend = arith.ExtSIOp if kind in _SIGNED else arith.ExtUIOp
        operands = [b.apply(extend, operand, to=_WIDE) for operand in operands]
        if not _needs_libgcc(result):
            return b.apply(kind, *operands, to=element)
    elif not _needs_libgcc(result):
        return None
    return b.apply(arith.TruncIOp, b.apply(kind, *operands, to=_WIDE), to=element)


@_SSE2.on(math.RoundEvenOp, math.FloorOp, math.CeilOp, math.TruncOp)
def _round(op: Operation, b: Builder) -> Replacement:
    (x,) = op.operands
    whole = 2.0 ** (52 if bits_of(x.type) == 64 else 23)  # from here on, floats have no fraction
    size = b.apply(math.AbsFOp, x)
    nearest = b.apply(arith.SubfOp, b.apply(arith.AddfOp, size, whole), whole)
    rounded = b.select(b.cmp("olt", size, whole), nearest, size)
    if not isinstance(op, math.RoundEvenOp):
        exact = size if isinstance(op, math.TruncOp) else x
        rounded = b.apply(math.CopySignOp, rounded, exact)
        past, back = ("olt", 1.0) if isinstance(op, math.CeilOp) else ("ogt", -1.0)
        step = b.select(b.cmp(past, rounded, exact), back, b.const(0.0, x.type))
        rounded = b.apply(arith.AddfOp, rounded, step)
    return b.apply(math.CopySignOp, rounded, x)


def fit_processor(module: ModuleOp, target: Target) -> None:
    sweep(_ANY_CPU, module)
    if target.machine == "x86_64" and "sse4.1" not in target.features:
        sweep(_SSE2, module)
    if "avx512vl" not in target.features:
        widen_masks(module, target.vector_bytes)


@dataclass(frozen=True)
class FitProcessor(Lowering):
    name = "tr-fit-processor"
    arch: str = "host"

    def lower(self, module: ModuleOp) -> None:
        fit_processor(module, Target.named(self.arch))
