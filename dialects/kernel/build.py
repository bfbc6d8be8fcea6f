"""Makes the ops of a kernel's body, for the passes that write kernels."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import MemRefType, StringAttr, i64
from xdsl.ir import Attribute, SSAValue

from ..builder import Builder
from .base import Scope
from .memory import AtomicOp, StorageOp
from .threads import BarrierOp, IdOp, ShuffleOp


def coordinate(b: Builder, kind: str, axis: str = "") -> SSAValue:
    words = {name: StringAttr(word) for name, word in (("kind", kind), ("axis", axis)) if word}
    return b.create(IdOp, (), [i64], (), **words).result


def storage(b: Builder, element: Attribute, extents: Sequence[int], space: str) -> SSAValue:
    type = MemRefType(element, extents, memory_space=StringAttr(space))
    return b.create(StorageOp, (), [type]).result


def barrier(b: Builder, scope: Scope = Scope.GROUP) -> None:
    b.create(BarrierOp, scope=StringAttr(scope.name.lower()))


def shuffle(b: Builder, mode: str, value: SSAValue, distance: int) -> SSAValue:
    operands = [value, b.const(distance)]
    return b.create(ShuffleOp, operands, [value.type], mode=StringAttr(mode)).result


def atomic(
    b: Builder, kind: str, array: SSAValue, at: Sequence[SSAValue], *values: SSAValue
) -> SSAValue:
    return b.create(AtomicOp, [array, *at, *values], [values[0].type], kind=StringAttr(kind)).result
