"""Take loads and stores of one element out of a loop.

for k:                          s = c[i]
    c[i] += a[i, k] * x[0]      t = x[0]
                           ->   for k:
                                    s += a[i, k] * t
                                c[i] = s

Where the loop might have no iteration, the accesses outside it are masked by whether it has.
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from ..analysis.aliasing import never_meet, same_place
from ..analysis.ranges import is_speculatable
from ..analysis.structure import (
    accesses,
    ancestors,
    blocks,
    defined_in,
    inner_ops,
    is_opaque,
    loops_in,
    producer,
    statements,
    terminator,
)
from ..dialects.builder import Builder, integer_of
from ..dialects.loop import Access, ForOp, LoadOp, StoreOp
from ..dialects.types import lanes_of
from .patterns import erase, replace
from .regions import both, carry_more, move, runs, tests_for_iterations, with_results
from .simplify import functions, simplify


def _is_fixed(access: Access, loop: ForOp) -> bool:
    place = [access.array, *access.symbols, *([] if access.mask is None else [access.mask])]
    return not any(defined_in(value, loop) for value in place)


def _thread(block: Block, members: set[Access], current: SSAValue) -> SSAValue:
    """Replaces `members` by a value that passes through `block`, and returns its last state."""
    for op in statements(block):
        if isinstance(op, LoadOp) and op in members:
            replace(op, current)
        elif isinstance(op, StoreOp) and op in members:
            current = _after_store(op, current)
            erase(op)
        elif isinstance(op, scf.IfOp) and not members.isdisjoint(accesses(op)):
            if not op.false_region.blocks:
                op.false_region.add_block(Block([scf.YieldOp()]))
            for arm in blocks(op):
                last = _thread(arm, members, current)
                terminator(arm).operands = [*terminator(arm).operands, last]
            current = with_results(op, range(len(op.results)), [current]).results[-1]
    return current


def _after_store(store: StoreOp, before: SSAValue) -> SSAValue:
    loop = producer(store.value)
    if store.mask is None or (
        isinstance(loop, ForOp)
        and tests_for_iterations(store.mask, loop)
        and loop.inits[loop.results.index(store.value)] is before
    ):
        return store.value
    return Builder.before(store).select(store.mask, store.value, before)


def _promote(first: Access, loop: ForOp) -> ForOp | None:
    """Keeps the element that `first` touches in a carried value, if nothing else can see it."""
    every = accesses(loop)
    members = {access for access in every if same_place(access, first)}
    if not all(access in members or never_meet(access, first) for access in every):
        return None
    for member in members:
        between = list(ancestors(member))
        if not all(isinstance(op, scf.IfOp) for op in between[: between.index(loop)]):
            return None
    if first.mask is not None and any(member.mask is not first.mask for member in members):
        return None
    before = Builder(Builder.before(loop).block, loop, first.location)
    array, subscripts, mask = (
        first.array,
        first.subscripts,
        both(before, runs(before, loop), first.mask),
    )
    loop = carry_more(loop, before.load(array, subscripts, mask))
    loop.end.operands[len(loop.carried) - 1] = _thread(loop.block, members, loop.carried[-1])
    Builder(before.block, loop.next_op, before.location).store(
        loop.results[-1], array, subscripts, mask
    )
    return loop


def _hoist_one(loop: ForOp) -> ForOp | None:
    """Returns the loop if it has changed."""
    written = [access for access in accesses(loop) if isinstance(access, StoreOp)]
    changed = None
    for op in statements(loop.block):
        if is_speculatable(op) and not any(defined_in(value, loop) for value in op.operands):
            move([op], Builder.before(loop))
        if not isinstance(op, Access) or not _is_fixed(op, loop):
            continue
        if isinstance(op, LoadOp) and all(never_meet(op, store) for store in written):
            b = Builder(Builder.before(loop).block, loop, op.location)
            replace(op, b.access(op, op.array, op.subscripts, both(b, runs(b, loop), op.mask)))
            changed = loop
        elif lanes_of(op.value.type) == 1 and (promoted := _promote(op, loop)):
            return promoted
    return changed


def hoist(function: Operation) -> None:
    for loop in reversed(loops_in(function)):
        if integer_of(loop.step) and not any(map(is_opaque, inner_ops(loop))):
            changed: ForOp | None = loop
            while changed is not None:
                changed = _hoist_one(changed)
    simplify(function)


@dataclass(frozen=True)
class HoistPass(ModulePass):
    name = "tr-hoist"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            hoist(function)
