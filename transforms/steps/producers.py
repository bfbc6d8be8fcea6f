"""What it takes to run a loop that fills temporary arrays later than the program does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Operation

from ...analysis.aliasing import may_alias
from ...analysis.dependences import name_of
from ...analysis.ranges import greatest, interval, least, linear
from ...analysis.structure import (
    accesses,
    ancestors,
    defined_in,
    inner_ops,
    is_opaque,
    loops_in,
    producer,
    statement_in,
    stores,
)
from ...dialects.builder import Builder
from ...dialects.linear import Linear
from ...dialects.loop import AllocOp, CheckOp, ForOp, IndexOp, LoadOp, StoreOp
from ..patterns import erase
from ..regions import step_of
from .base import refuse, require_counted, require_unmapped


@dataclass(frozen=True)
class Producer:
    """A loop whose only effect is to fill arrays which are then only read, later in its block."""

    loop: ForOp
    temporaries: Sequence[AllocOp]
    readers: Sequence[LoadOp]
    """The loads of those arrays outside the loop."""

    @staticmethod
    def of(loop: ForOp) -> Producer:
        for inner in (loop, *loops_in(loop)):
            require_counted(inner)
            require_unmapped(inner)
        if any(result.first_use for result in loop.results):
            refuse("it also computes a value that is needed later", loop)
        for op in inner_ops(loop):
            if isinstance(op, CheckOp | IndexOp | AllocOp) or is_opaque(op):
                refuse("it may raise an error, which must not come later or never", op)
        temporaries: list[AllocOp] = []
        for store in stores(loop):
            alloc = producer(store.array)
            if not isinstance(alloc, AllocOp) or alloc.parent is not loop.parent:
                refuse(f"`{name_of(store.array)}` is not a temporary made in the same block", store)
            temporaries += [alloc] * (alloc not in temporaries)
        users = [use.operation for alloc in temporaries for use in alloc.result.uses]
        readers: list[LoadOp] = []
        for user in (user for user in users if loop not in ancestors(user)):
            if not isinstance(user, LoadOp) or _statement(loop, user) not in _following(loop):
                refuse("the array is also written, returned, or read before it is filled", user)
            readers.append(user)
        found = Producer(loop, temporaries, readers)
        found._check_inputs()
        return found

    def _check_inputs(self) -> None:
        """What the loop reads must stay as it is until the last reader has run."""
        own = {alloc.result for alloc in self.temporaries}
        inputs = [access for access in accesses(self.loop) if access.array not in own]
        waiting = {_statement(self.loop, reader) for reader in self.readers}
        for op in _following(self.loop):
            if not waiting:
                return
            waiting.discard(op)
            for inner in filter(is_opaque, (op, *inner_ops(op))):
                refuse(f"the effects of `{inner.name}` are not known", inner)
            for store, load in ((store, load) for store in stores(op) for load in inputs):
                if may_alias(store.array, load.array):
                    refuse(f"`{name_of(load.array)}` may change in the meantime", store, load)

    def retire(self) -> None:
        """Removes the allocations, now unused, but not the error that they may raise."""
        for alloc in self.temporaries:
            b = Builder.before(alloc)
            for extent in (extent for extent in alloc.extents if interval(extent).low < 0):
                b.check(
                    b.cmp("sge", extent, 0), "ValueError", "negative dimensions are not allowed"
                )
            erase(alloc)


def grid_of(source: Producer, store: StoreOp) -> list[ForOp | None] | None:
    """If a store is made once for each point of a box: for each axis, the loop that walks it.

    An axis that has none has a constant subscript.
    """
    around = [op for op in ancestors(store) if op is source.loop or source.loop in ancestors(op)]
    loops = {op.counter: op for op in around if isinstance(op, ForOp) and step_of(op) == 1}
    if store.mask is not None or len(loops) < len(around):
        return None
    if any(
        defined_in(bound, source.loop) for loop in loops.values() for bound in loop.operands[:2]
    ):
        return None
    grid: list[ForOp | None] = []
    for subscript in store.subscripts:
        counter = next((c for c in loops if subscript.terms == {c: 1}), None)
        if subscript.terms and counter is None:
            return None
        grid.append(None if counter is None else loops.pop(counter))
    return None if loops else grid


def fills(
    store: StoreOp,
    grid: Sequence[ForOp | None],
    alloc: AllocOp,
    axis: int,
    wanted: Linear | None = None,
) -> bool:
    """Whether, along one axis, a store reaches the subscript `wanted`, or else all of them."""
    loop, offset, extent = grid[axis], store.subscripts[axis].offset, linear(alloc.extents[axis])
    low = (linear(loop.start) if loop else Linear()) + offset
    high = (linear(loop.stop) - 1 if loop else Linear()) + offset
    wanted = None if wanted is None else wanted.substitute(linear)
    above = greatest(low) <= 0 or (wanted is not None and least(wanted - low) >= 0)
    below = least(high - extent + 1) >= 0 or (wanted is not None and least(high - wanted) >= 0)
    return above and below


def covers(source: Producer, alloc: AllocOp) -> bool:
    """Whether every element is written, and none is read first."""
    touching = [access for access in accesses(source.loop) if access.array is alloc.result]
    first = touching[0]
    if not isinstance(first, StoreOp) or any(isinstance(access, LoadOp) for access in touching):
        return False
    grid = grid_of(source, first)
    return grid is not None and all(fills(first, grid, alloc, axis) for axis in range(len(grid)))


def _statement(loop: ForOp, op: Operation) -> Operation | None:
    return statement_in(loop.parent, op) if loop.parent else None


def _following(op: Operation) -> list[Operation]:
    ops = list(op.parent.ops) if op.parent else [op]
    return ops[ops.index(op) + 1 :]
