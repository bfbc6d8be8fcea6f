"""Put new arrays on the stack or the heap, and give the heap back.

%t = tr_loop.alloc (%n)          tr_loop.check (%n is neither negative nor huge)
...                        ->    %p = treadle.allocate(8 * %n), checked
                                 ...
                                 treadle.release(%p)
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from math import prod
from typing import cast

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import ModuleOp, UnrealizedConversionCastOp, f64, i1, i64
from xdsl.ir import Block, Operation, SSAValue

from ..abi import MODEST
from ..dialects import loop
from ..dialects.builder import Builder, integer_of
from ..dialects.llvm import POINTER
from ..dialects.types import element_of, is_memref, static_extents
from ..transforms.patterns import replace
from . import instructions as ll
from .descriptors import Descriptor, Size, pack, value_of
from .stage import ops_in

STACK_ARRAY = 16 * 1024
STACK_FRAME = 64 * 1024
"""The most bytes of stack that one array takes, and that all in a function or task take."""


@dataclass(frozen=True)
class _Lifetime:
    escapes: bool
    """The array outlives its block."""
    repeats: bool
    """The op is in a loop of its function or task."""
    holders: Sequence[SSAValue]
    """The values that loops around the op carry, and that may be arrays it made earlier."""


def _handed_on(user: Operation) -> Iterator[SSAValue]:
    """The values that may stand for the memory of a memref which `user` takes."""
    op = user.parent_op() if user.next_op is None else user
    if op is not None:
        arguments = [argument for r in op.regions for block in r.blocks for argument in block.args]
        yield from filter(is_memref, (*op.results, *arguments))


def _in_loop(op: Operation, frame: Block) -> bool:
    while op.parent is not frame and (parent := op.parent_op()) is not None:
        if isinstance(parent, loop.ForOp | scf.WhileOp):
            return True
        op = parent
    return False


def _lifetime(op: loop.AllocOp) -> _Lifetime:
    end, frame = cast(Block, op.parent).last_op, ll.frame_of(op)
    aliases: list[SSAValue] = [op.result]
    escapes = False
    for alias in aliases:
        for use in alias.uses:
            user = use.operation
            escapes |= user is end or isinstance(user, UnrealizedConversionCastOp)
            if user is not frame.last_op:
                aliases += [value for value in _handed_on(user) if value not in aliases]
    carried = [v for v in aliases if isinstance(v.owner, Block) and v.owner.is_ancestor(op)]
    return _Lifetime(escapes, _in_loop(op, frame), carried)


def _times(b: Builder, x: Size, y: Size) -> Size:
    return x * y if isinstance(x, int) and isinstance(y, int) else b.mul(x, y)


def _check_extents(b: Builder, extents: Sequence[Size], element: int) -> None:
    known = [n for n in extents if isinstance(n, int)]
    if len(known) == len(extents) and all(0 <= n < MODEST for n in (*known, prod(known) * element)):
        return
    values = [value_of(b, extent) for extent in extents]
    bits = reduce(b.or_, values)
    b.check(b.cmp("sge", bits, 0), "ValueError", "negative dimensions are not allowed")
    # A product of floats cannot wrap, and is exact as far as the limit.
    size = b.const(element, f64)
    for value in values:
        size = b.apply(arith.MulfOp, size, b.apply(arith.SIToFPOp, value, to=f64))
    modest = b.and_(b.cmp("slt", bits, MODEST), b.cmp("ult", size, float(MODEST)))
    b.check(modest, "ValueError", "array is too big")


def _release_unless_null(b: Builder, block: SSAValue) -> None:
    exists = b.cmp("ne", ll.address_of(b, block), 0)
    b.branch(exists, lambda b: ll.call_runtime(b, "release", [block]), ll.nothing)


def _recycle(op: loop.AllocOp, b: Builder, holders: Sequence[SSAValue]) -> SSAValue:
    """Releases the blocks that `op` made on earlier iterations and that no holder points into.

    A table on the stack has the start and size of each. As it has one row more than there are
    holders, a row is now free, and that is returned.
    """
    row_bytes = 2 * ll.SLOT
    table_bytes = row_bytes * (len(holders) + 1)
    entry = ll.at_start(ll.frame_of(op), op)
    table = ll.stack_bytes(entry, table_bytes)
    ll.clear(entry, table, table_bytes)
    pointers = [ll.address_of(b, Descriptor.of(holder).pointer) for holder in holders]
    rows = b.loop(0, table_bytes, row_bytes, [table])
    body = b.inside(rows.block)
    row = ll.advance(body, table, rows.counter)
    block = ll.load(body, row, POINTER)
    start, size = ll.address_of(body, block), ll.load(body, ll.advance(body, row, ll.SLOT), i64)
    inside = [body.cmp("ule", body.sub(pointer, start), size) for pointer in pointers]
    held = reduce(body.or_, inside, body.const(0, i1))

    def vacate(b: Builder) -> Sequence[SSAValue]:
        _release_unless_null(b, block)
        ll.clear(b, row, row_bytes)
        return [row]

    body.end(body.branch(held, lambda _: rows.carried, vacate))
    return rows.results[0]


def _on_heap(op: loop.AllocOp, b: Builder, size: SSAValue, lifetime: _Lifetime) -> SSAValue:
    row = _recycle(op, b, lifetime.holders) if lifetime.escapes and lifetime.repeats else None
    (block,) = ll.call_runtime(b, "allocate", [size, b.const(bool(op.zeroed), i1)], POINTER)
    found = b.cmp("ne", ll.address_of(b, block), 0)
    b.check(found, "MemoryError", "cannot allocate {0} bytes", size)
    if row is not None:
        ll.fill_slots(b, row, [block, size])
    if not lifetime.escapes:
        ll.call_runtime(Builder(b.block, b.block.last_op, op.location), "release", [block])
    return block


def _lower(op: loop.AllocOp, lifetime: _Lifetime, stack: Counter[Block]) -> None:
    b, frame = Builder.before(op), ll.frame_of(op)
    shape = static_extents(op.result.type)
    known = [integer_of(v) if n is None else n for v, n in zip(op.extents, shape)]
    extents = [v if n is None else n for v, n in zip(op.extents, known)]
    element = ll.bytes_of(element_of(op.result.type))
    _check_extents(b, extents, element)
    size: Size = element
    strides: list[Size] = [0] * len(extents)
    for axis in reversed(op.order):
        strides[axis], size = size, _times(b, size, extents[axis])
    room = min(STACK_ARRAY, STACK_FRAME - stack[frame])
    if isinstance(size, int) and 0 <= size <= room and not lifetime.escapes:
        stack[frame] += size
        pointer = ll.stack_bytes(ll.at_start(frame, op), size)
        if op.zeroed:
            ll.clear(b, pointer, size)
    else:
        pointer = _on_heap(op, b, value_of(b, size), lifetime)
    parts = Descriptor(pointer, tuple(extents), tuple(strides)).parts(b)
    replace(op, pack(b, parts, op.result.type))


def lower_allocations(module: ModuleOp) -> None:
    lifetimes = {op: _lifetime(op) for op in ops_in(module) if type(op) is loop.AllocOp}
    stack = Counter[Block]()
    for op, lifetime in lifetimes.items():
        _lower(op, lifetime, stack)
