"""Let code that may run for long be interrupted, while keeping the tests out of its inner loops.

    for i in range(n):                  for i in range(n):
        for j in range(m):      ->          spend(m * work of body)
            body                            for j in range(m): body

`spend` counts work down, and calls `treadle.pause` when the count runs out. A loop of cheap
iterations that nothing bounds is cut into stretches, or else counts its own trips.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp, i32, i64
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ..abi import PATIENCE, PATIENCE_OFFSET
from ..analysis.ranges import remembering, trips
from ..analysis.structure import accesses, blocks, terminator
from ..dialects.builder import Builder, integer_of
from ..dialects.loop import ForkOp, ForOp, enclosing_loops
from ..transforms.regions import carry_more, move, trip_count, with_results
from ..transforms.simplify import functions
from . import instructions as ll

_PROMPT = 1 << 30
"""A function that runs no more ops than this is never interrupted."""
_STRETCH = 1 << 14
"""Work that is too little to be worth a `spend`."""
_SPEND = 8
_TASKS = 64


def insert_pauses(function: FuncOp) -> None:
    with remembering():
        most = {op: _most_trips(op) for op in function.walk() if op.regions}

    @cache
    def work(op: Operation) -> int:
        return most.get(op, 1) * (1 + sum(work(inner) for b in blocks(op) for inner in b.ops))

    def visit(op: Operation) -> int:
        """Returns the most work that the op leaves for the loops around it to spend."""
        if work(op) <= _STRETCH:
            return work(op)
        each = 1 + sum([visit(inner) for block in blocks(op) for inner in block.ops])
        if not isinstance(op, ForOp | scf.WhileOp):
            return each
        if each >= _STRETCH // 16:
            _spend(Builder.before(terminator(blocks(op)[0])), each)
        elif not isinstance(op, ForOp) or op.end.until is not None or not integer_of(op.step):
            _count_trips(op, _STRETCH // each)
            return _STRETCH
        elif most[op] * each <= PATIENCE or _is_bounded_by_memory(op):
            b = Builder.before(op)
            _spend(b, b.mul(trip_count(b, op.start, op.stop, integer_of(op.step) or 1), each))
        else:
            _cut(op, _STRETCH * 16 // each, each)
        return _SPEND

    if work(function) > _PROMPT:
        visit(function)


def _most_trips(op: Operation) -> int:
    if isinstance(op, ForOp):
        return trips(op).high
    return _TASKS if isinstance(op, ForkOp) else _PROMPT if isinstance(op, scf.WhileOp) else 1


def _is_bounded_by_memory(loop: ForOp) -> bool:
    """Whether it walks along a row of an array, which is then one of many."""
    return bool(enclosing_loops(loop)) and any(loop.counter in a.symbols for a in accesses(loop))


def _spend(b: Builder, work: SSAValue | int) -> None:
    def pause(b: Builder) -> Sequence[SSAValue]:
        (status,) = ll.call_runtime(b, "pause", (), i32)
        return ll.expect(b, b.cmp("eq", status, 0), ll.nothing, lambda b: ll.leave(b, status))

    place = ll.advance(b, ll.call_state(b), PATIENCE_OFFSET)
    left = b.sub(ll.load(b, place, i64, 8), work)
    ll.store(b, left, place, 8)
    ll.expect(b, b.cmp("sge", left, 0), ll.nothing, pause)


def _cut(loop: ForOp, length: int, each: int) -> None:
    """Into stretches of `length` iterations."""
    b, step, start = Builder.before(loop), integer_of(loop.step) or 1, loop.start
    count = trip_count(b, start, loop.stop, step)
    stretches = b.add(b.div(count, length), 1)  # the count is unsigned, and the last may be empty
    outer = b.loop(0, stretches, 1, loop.inits)
    for old, new in zip(loop.results, outer.results):
        old.replace_all_uses_with(new)
    b = b.inside(outer.block)
    done = b.mul(outer.counter, length)
    is_last = b.cmp("ule", b.sub(count, done), length)
    first = b.select(b.cmp("ult", done, count), b.add(start, b.mul(done, step)), loop.stop)
    stop = b.select(is_last, loop.stop, b.add(first, length * step))
    _spend(b, b.mul(b.select(is_last, b.sub(count, done), length), each))
    move([loop], b)
    loop.operands = [first, stop, loop.step, *outer.carried]
    b.end(loop.results)


def _count_trips(loop: ForOp | scf.WhileOp, period: int) -> None:
    first = Builder.before(loop).const(period)
    if isinstance(loop, ForOp):
        loop = carry_more(loop, first)
        left, end, position = loop.carried[-1], loop.end, len(loop.carried) - 1
    else:
        test, body = blocks(loop)
        loop.operands = [*loop.operands, first]
        tested = terminator(test)
        tested.operands = [*tested.operands, test.insert_arg(i64, len(test.args))]
        left, end = body.insert_arg(i64, len(body.args)), terminator(body)
        position, end.operands = len(end.operands), [*end.operands, left]
        with_results(loop, range(len(loop.results)), [first])

    def renew(b: Builder) -> Sequence[SSAValue]:
        _spend(b, _STRETCH)
        return [first]

    b = Builder.before(end)
    fewer = b.sub(left, 1)
    (end.operands[position],) = ll.expect(b, b.cmp("ne", fewer, 0), lambda _: [fewer], renew)


@dataclass(frozen=True)
class InsertPausesPass(ModulePass):
    name = "tr-insert-pauses"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            insert_pauses(function)
