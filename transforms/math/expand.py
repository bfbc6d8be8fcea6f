"""Turn transcendental functions into arithmetic, on scalars and vectors alike.

                          %n = round(%x / ln 2)
    %y = math.exp %x  ->  %p = polynomial(%x - %n * ln 2)
                          %y = scf.if any(|%x| is large) { the careful way } else { %p * 2^%n }

Neighbouring ops of one kind, such as unrolling leaves, are expanded together: their ops are
interleaved, and they share one branch to the rare cases.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from xdsl.context import Context
from xdsl.dialects import arith, math, vector
from xdsl.dialects.builtin import ModuleOp, VectorType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from ...dialects.builder import Builder
from ...dialects.types import bits_of, element_of, lanes_of
from ...target import Target
from ..patterns import replace
from . import exponential, logarithm, power, trigonometric
from .formula import SINGLE, Constants, Scope, Value

FORMULAS: dict[type[Operation], Callable[..., Value]] = {
    math.ExpOp: exponential.exp,
    math.Exp2Op: exponential.exp2,
    math.ExpM1Op: exponential.expm1,
    math.SinhOp: exponential.sinh,
    math.CoshOp: exponential.cosh,
    math.TanhOp: exponential.tanh,
    math.ErfOp: exponential.erf,
    math.LogOp: logarithm.log,
    math.Log2Op: logarithm.log2,
    math.Log10Op: logarithm.log10,
    math.Log1pOp: logarithm.log1p,
    math.AsinhOp: logarithm.asinh,
    math.AcoshOp: logarithm.acosh,
    math.AtanhOp: logarithm.atanh,
    math.PowFOp: power.power,
    math.CbrtOp: power.cbrt,
    math.SinOp: trigonometric.sin,
    math.CosOp: trigonometric.cos,
    math.TanOp: trigonometric.tan,
    math.AsinOp: trigonometric.asin,
    math.AcosOp: trigonometric.acos,
    math.AtanOp: trigonometric.atan,
    math.Atan2Op: trigonometric.atan2,
}

INTERLEAVED = 4
"""More copies than this spill registers."""


@dataclass(frozen=True)
class ExpandMath(ModulePass):
    name = "tr-expand-math"

    arch: str = "host"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        expand_math(op, Target.named(self.arch))


def expand_math(module: ModuleOp, target: Target) -> None:
    constants: dict[Block, Constants] = defaultdict(Constants)
    for group in _groups(module):
        block = cast(Block, group[0].parent)
        _expand(group, Scope(Builder.before(group[0]), block, target.has_fma, constants[block]))


def _groups(module: ModuleOp) -> list[list[Operation]]:
    groups: list[list[Operation]] = []
    for op in module.walk():
        if type(op) in FORMULAS and bits_of(op.results[0].type) <= 64:
            if groups and _joins(op, groups[-1]):
                groups[-1].append(op)
            else:
                groups.append([op])
    return groups


def _joins(op: Operation, group: list[Operation]) -> bool:
    last = group[-1]
    return (
        len(group) < INTERLEAVED
        and op.prev_op is last
        and (type(op), op.result_types, op.location)
        == (type(last), last.result_types, last.location)
        and not any(operand.owner in group for operand in op.operands)
    )


def _expand(group: list[Operation], scope: Scope) -> None:
    builder, type_ = scope.builder, group[0].results[0].type
    one_lane = isinstance(type_, VectorType) and lanes_of(type_) == 1
    narrow = bits_of(type_) < 32

    def argument(copies: tuple[SSAValue, ...]) -> Value:
        value = Value(scope, [builder.extract(v, 0) for v in copies] if one_lane else copies)
        return value.to(SINGLE) if narrow else value

    result = FORMULAS[type(group[0])](*map(argument, zip(*(op.operands for op in group))))
    if narrow:
        result = result.cast(arith.TruncFOp, element_of(type_))
    results = result.copies
    if one_lane:
        results = [builder.create(vector.BroadcastOp, [v], [type_]).results[0] for v in results]
    for op, value in zip(group, results):
        replace(op, value)
