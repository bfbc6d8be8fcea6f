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
from typing import cast

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ..analysis.aliasing import never_meet, same_place
from ..analysis.ranges import is_speculatable
from ..analysis.structure import (
    accesses,
    ancestors,
    defined_in,
    inner_ops,
    is_opaque,
    loops_in,
    statements,
)
from ..dialects.builder import Builder, integer_of
from ..dialects.loop import Access, CheckOp, ForOp, LoadOp, StoreOp
from ..dialects.types import lanes_of
from .idioms import keep_best_elements
from .patterns import replace
from .regions import both, move, runs
from .scalars import Element, scalarize_small_arrays
from .simplify import functions, simplify


def _is_fixed(access: Access, loop: ForOp) -> bool:
    place = [access.array, *access.symbols, *([] if access.mask is None else [access.mask])]
    return not any(defined_in(value, loop) for value in place)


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
    array, subscripts, location = first.array, first.subscripts, first.location
    before = Builder(Builder.before(loop).block, loop, location)
    mask = both(before, runs(before, loop), first.mask)
    remade = Element(members).through_op(loop, before.load(array, subscripts, mask))
    after = Builder(before.block, remade.next_op, location)
    after.store(remade.results[-1], array, subscripts, mask)
    return cast(ForOp, remade)


def _hoist_one(loop: ForOp) -> ForOp | None:
    """Returns the loop if it has changed."""
    written = [access for access in accesses(loop) if isinstance(access, StoreOp)]
    changed = None
    for op in statements(loop.block):
        if is_speculatable(op) and not any(defined_in(value, loop) for value in op.operands):
            move([op], Builder.before(loop))
            changed = loop
        if isinstance(op, CheckOp) and lanes_of(op.condition.type) > 1:
            break  # it may stand for a `tr_loop.index`, which shields what follows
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
    if scalarize_small_arrays(function):
        simplify(function)
    moved = keep_best_elements(function)
    for loop in reversed(loops_in(function)):
        if integer_of(loop.step) and not any(map(is_opaque, inner_ops(loop))):
            changed: ForOp | None = loop
            while changed := _hoist_one(changed):
                moved = True
    if moved:
        simplify(function)


@dataclass(frozen=True)
class HoistPass(ModulePass):
    name = "tr-hoist"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            hoist(function)
