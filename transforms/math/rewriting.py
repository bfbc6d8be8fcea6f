"""Replaces elementwise ops by formulas."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import cast

from xdsl.dialects import vector
from xdsl.dialects.builtin import BFloat16Type, Float16Type, VectorType, f32, f64
from xdsl.ir import Attribute, Block, Operation

from ...dialects.builder import Builder
from ...dialects.types import element_of, lanes_of
from ..patterns import replace
from .formula import Constants, Scope, Value


def is_narrow(type: Attribute) -> bool:
    return isinstance(element_of(type), Float16Type | BFloat16Type)


def suits_formulas(type: Attribute) -> bool:
    """Whether this is a float that Treadle knows, or a vector of them with one dimension."""
    known = is_narrow(type) or element_of(type) in (f32, f64)
    return known and (not isinstance(type, VectorType) or len(type.shape) == 1)


class FormulaRewriter:
    """The formulas in one block share their constants."""

    def __init__(self, has_fma: bool) -> None:
        self._has_fma = has_fma
        self._constants: dict[Block, Constants] = defaultdict(Constants)

    def replace(self, ops: Sequence[Operation], formula: Callable[..., Value]) -> None:
        """`ops` are independent neighbours with the same types."""
        builder, block = Builder.before(ops[0]), cast(Block, ops[0].parent)
        scope = Scope(builder, block, self._has_fma, self._constants[block])
        type = ops[0].results[0].type
        one_lane = lanes_of(type) == 1 and isinstance(type, VectorType)
        arguments = [
            Value(scope, [builder.extract(v, 0) for v in copies] if one_lane else copies)
            for copies in zip(*(op.operands for op in ops))
        ]
        for op, value in zip(ops, formula(*arguments).copies):
            if one_lane:
                value = builder.create(vector.BroadcastOp, [value], op.result_types).results[0]
            replace(op, value)
