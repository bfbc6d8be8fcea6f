"""Write a tensor into an array that it may be computed from.

In place, if no element is read after it is written. Otherwise by way of a temporary.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import SSAValue

from ...analysis.aliasing import may_alias
from ...analysis.dependences import reversed_by_distributing
from ...analysis.structure import accesses
from ...dialects.array import element_type, shape_of
from ...dialects.builder import Builder
from ...dialects.loop import Access, ForOp, LoadOp, StoreOp, enclosing_loops
from ..patterns import erase
from .elements import Elements


def _reads_too_late(loops: Sequence[ForOp], stores: Sequence[StoreOp]) -> bool:
    loads = {access.array for access in accesses(loops[0]) if isinstance(access, LoadOp)}
    if not any(may_alias(array, stores[0].array) for array in loads):
        return False
    last = dict[Access, int].fromkeys(stores, 1)
    return any(reversed_by_distributing(loop, last) for loop in loops)


def write(elements: Elements, b: Builder, tensor: SSAValue, array: SSAValue) -> None:
    stores = elements.copy(b, tensor, array)
    loops = [loop for loop in enclosing_loops(stores[0]) if b.block.is_ancestor(loop)]
    if not loops or not _reads_too_late(loops, stores):
        return
    erase(loops[0])
    shape = shape_of(tensor)
    copy = b.alloc(element_type(tensor), shape)
    elements.copy(b, tensor, copy)
    elements.fill(b, shape, lambda b, index: [b.load(copy, index)], [array])
