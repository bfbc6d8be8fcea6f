"""Replace each value of some type by several, through loops and branches too.

%v = for ... carry(%w = %u) { yield (%x) }   ->   %v0, %v1 = for ... carry(%w0 = %u0, %w1 = %u1) {
                                                      yield (%x0, %x1) }
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from xdsl.dialects import scf
from xdsl.dialects.builtin import UnrealizedConversionCastOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ..analysis.structure import Structured, blocks, producer
from ..dialects.builder import Builder
from ..dialects.loop import YieldOp
from ..transforms.patterns import erase, replace
from .stage import ops_in

PartTypes: TypeAlias = Callable[[Attribute], Sequence[Attribute] | None]
"""What a type comes apart into. None if it stays whole."""


def joined(b: Builder, parts: Sequence[SSAValue], type: Attribute) -> SSAValue:
    """Stands for the whole value, until all its users have taken the parts."""
    return b.create(UnrealizedConversionCastOp, parts, [type]).results[0]


def parts_of(value: SSAValue) -> list[SSAValue]:
    op = producer(value)
    return list(op.operands) if isinstance(op, UnrealizedConversionCastOp) else [value]


def _spread_arguments(block: Block, part_types: PartTypes, b: Builder) -> None:
    for whole in block.args:
        if (types := part_types(whole.type)) is not None:
            parts = [block.insert_arg(type, whole.index) for type in types]
            start = Builder(block, block.first_op, b.location)
            whole.replace_all_uses_with(joined(start, parts, whole.type))
            block.erase_arg(whole)


def _spread_structure(op: Operation, part_types: PartTypes) -> None:
    b = Builder.before(op)
    for block in blocks(op):
        _spread_arguments(block, part_types, b)
    groups = [part_types(type) for type in op.result_types]
    types = [t for whole, group in zip(op.result_types, groups) for t in group or [whole]]
    operands = [part for value in op.operands for part in parts_of(value)]
    regions = [op.detach_region(region) for region in op.regions]
    results = iter(b.create(type(op), operands, types, regions, **op.properties).results)
    values = [
        next(results) if group is None else joined(b, [next(results) for _ in group], whole)
        for whole, group in zip(op.result_types, groups)
    ]
    replace(op, values)


def spread(root: Operation, part_types: PartTypes, rewrite: Callable[[Operation], object]) -> None:
    """`rewrite` sees each plain op. It reads `parts_of` operands, and gives `joined` results."""
    for op in ops_in(root):
        if isinstance(op, Structured):
            types = [*op.result_types, *(t for block in blocks(op) for t in block.arg_types)]
            if any(part_types(type) is not None for type in types):
                _spread_structure(op, part_types)
        elif isinstance(op, YieldOp | scf.YieldOp | scf.ConditionOp):
            op.operands = [part for value in op.operands for part in parts_of(value)]
        elif root.is_ancestor(op):
            rewrite(op)
    for op in ops_in(root):
        if isinstance(op, UnrealizedConversionCastOp):
            erase(op)
