"""Ops that compute, in one iteration, what another op computes in the next.

In `a[i - 1] * w + a[i] * w`, the first product is the second of the iteration before. Copies of the
body that are jammed together then share it, so that a stencil gains from being unrolled.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from xdsl.ir import Operation, SSAValue

from ..analysis.structure import is_pure, stores
from ..dialects.loop import ForOp, LoadOp

_Shape = tuple[Hashable, int | None]
"""What a value computes, apart from where, and how many iterations along it does so."""


def _load_shape(load: LoadOp, counter: SSAValue) -> _Shape | None:
    subscripts = list(load.subscripts)
    moved = [axis for axis, subscript in enumerate(subscripts) if subscript[counter]]
    if len(moved) != 1 or load.mask is not None:
        return None
    subscript = subscripts[moved[0]]
    shift = subscript.offset // subscript[counter]
    subscripts[moved[0]] = subscript - shift * subscript[counter]
    return (load.array, *subscripts), shift


def repeated(loop: ForOp, ops: Iterable[Operation]) -> set[Operation]:
    """Those of `ops`, given in program order, that are an op of the iteration before."""
    written = {store.array for store in stores(loop)}
    shapes: dict[SSAValue, _Shape] = {}
    numbers: dict[Hashable, int] = {}
    found: dict[Operation, _Shape] = {}
    for op in ops:
        shape = None
        if isinstance(op, LoadOp) and op.array not in written:
            shape = _load_shape(op, loop.counter)
        elif is_pure(op) and len(op.results) == 1 and loop.counter not in op.operands:
            parts = [shapes.get(value, (value, None)) for value in op.operands]
            if shifts := [shift for _, shift in parts if shift is not None]:
                relative = [(what, None if at is None else at - shifts[0]) for what, at in parts]
                shape = (type(op), *op.properties.values(), *relative), shifts[0]
        if shape:
            number = numbers.setdefault((op.parent, shape[0]), len(numbers))
            found[op] = shapes[op.results[0]] = number, shape[1]
    present = set(found.values())
    return {op for op, (what, shift) in found.items() if (what, (shift or 0) + 1) in present}
