"""Compute a temporary array piece by piece, inside the loop that reads it.

t = empty(n + 2)                            for j.outer:
for i: t[i] = f(i)                              t = empty(8 + 2)
for j.outer:                          ->        for i in the 10 that are read: t[i - low] = f(i)
    for j in its 8:                             for j in its 8:
        y[j] = t[j] + t[j + 2]                      y[j] = t[j - low] + t[j + 2 - low]

The temporary shrinks to a tile, which each iteration has to itself. Elements that neighbouring
tiles both read are computed twice.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.dialects import arith
from xdsl.ir import Block, Operation, SSAValue

from ...analysis.ranges import greatest, least, linear
from ...analysis.structure import accesses, ancestors, defined_in, loops_in, statement_in
from ...dialects.builder import Builder
from ...dialects.linear import Linear
from ...dialects.loop import Access, AllocOp, ForOp
from ...dialects.types import element_of
from ..patterns import replace
from ..regions import extreme, move, step_of
from .base import Nest, Step, refuse
from .producers import Producer, covers

_FIXED_EXTENT = 8192  # a tile that is never longer than this gets that much room each time


@dataclass(frozen=True)
class _Direction:
    """A loop of the producer whose iterations each fill their own slice of every temporary."""

    loop: ForOp
    axes: dict[SSAValue, tuple[int, int]]
    """For each temporary: the axis, and the subscript's offset from the counter."""


def _direction(source: Producer, loop: ForOp) -> _Direction | None:
    own = {alloc.result for alloc in source.temporaries}
    touching = [access for access in accesses(source.loop) if access.array in own]
    fixed = not any(defined_in(bound, source.loop) for bound in loop.operands[:2])
    if not fixed or step_of(loop) != 1 or loop.carried:
        return None
    axes: dict[SSAValue, tuple[int, int]] = {}
    for access in touching:
        places = [
            (n, s.offset) for n, s in enumerate(access.subscripts) if s.terms == {loop.counter: 1}
        ]
        if not places or axes.setdefault(access.array, places[0]) != places[0]:
            return None
    return _Direction(loop, axes)


def _envelope(b: Builder, forms: Sequence[Linear], upper: bool) -> Linear:
    """The greatest of `forms`, or the least."""
    sign = 1 if upper else -1
    kept: list[Linear] = []
    for form in forms:
        if not any(least((other - form) * sign) >= 0 for other in kept):
            kept = [other for other in kept if least((form - other) * sign) < 0] + [form]
    kind = arith.MaxSIOp if upper else arith.MinSIOp
    return linear(reduce(lambda x, y: b.apply(kind, x, y), map(b.linear, kept)))


def _needed(
    b: Builder, source: Producer, direction: _Direction, consumer: ForOp
) -> tuple[Linear, Linear] | None:
    """The first and last iterations whose slices one iteration of the consumer may read."""
    bounds: dict[bool, list[Linear]] = {False: [], True: []}
    for reader in source.readers:
        axis, offset = direction.axes[reader.array]
        statement = statement_in(consumer.block, reader) or reader
        for upper, found in bounds.items():
            bound = extreme(b, reader.subscripts[axis] - offset, statement, upper)
            if bound is None or not all(_is_at_hand(value, b) for value in bound.terms):
                return None
            found.append(bound)
    return _envelope(b, bounds[False], False), _envelope(b, bounds[True], True)


def _is_at_hand(value: SSAValue, b: Builder) -> bool:
    definer = value.owner
    if isinstance(definer, Block) or definer.parent is not b.block or b.anchor is None:
        return True
    return definer.is_before_in_block(b.anchor)


def _first_reading_statement(source: Producer, consumer: ForOp) -> Operation:
    reading = {statement_in(consumer.block, reader) for reader in source.readers}
    return next(op for op in consumer.block.ops if op in reading)


@dataclass(frozen=True)
class ComputeAt(Step):
    word = "compute_at"
    producer: str
    consumer: str

    @property
    def goal(self) -> str:
        return f"compute loop `{self.producer}` inside loop `{self.consumer}`"

    def check(self, nest: Nest) -> None:
        source, consumer = Producer.of(nest[self.producer]), nest[self.consumer]
        if not source.readers:
            refuse("nothing reads what it computes", source.loop)
        for reader in source.readers:
            if consumer not in ancestors(reader):
                refuse(f"what it computes is also read outside `{self.consumer}`", reader)
        if source.loop.parent is None or statement_in(source.loop.parent, consumer) is None:
            refuse(f"it is already inside `{self.consumer}`", source.loop)

    def rewrite(self, nest: Nest) -> None:
        source, consumer = Producer.of(nest[self.producer]), nest[self.consumer]
        filled = {alloc: covers(source, alloc) for alloc in source.temporaries}
        b = Builder.before(_first_reading_statement(source, consumer))
        tile: dict[tuple[SSAValue, int], tuple[Linear, SSAValue]] = {}
        for loop in (source.loop, *loops_in(source.loop)):
            direction = _direction(source, loop)
            if not direction or any((a, axis) in tile for a, (axis, _) in direction.axes.items()):
                continue
            if needed := _needed(b, source, direction, consumer):
                first, last = needed
                length = _room(b, last - first + 1)
                tile |= {
                    (a, axis): (first + at, length) for a, (axis, at) in direction.axes.items()
                }
                start, stop = (
                    b.max(b.linear(first), loop.start),
                    b.min(b.linear(last + 1), loop.stop),
                )
                loop.operands = [start, stop, *loop.operands[2:]]
        move([source.loop], b)
        for alloc in source.temporaries:
            zeroed = bool(alloc.zeroed) and not filled[alloc]
            _shrink(Builder.before(source.loop), alloc, tile, zeroed)
        source.retire()


def _room(b: Builder, length: Linear) -> SSAValue:
    most = greatest(length)
    return b.const(max(most, 0)) if most <= _FIXED_EXTENT else b.max(b.linear(length), 0)


def _shrink(
    b: Builder,
    alloc: AllocOp,
    tile: dict[tuple[SSAValue, int], tuple[Linear, SSAValue]],
    zeroed: bool,
) -> None:
    whole = alloc.result
    axes = [tile.get((whole, n), (Linear(), extent)) for n, extent in enumerate(alloc.extents)]
    part = b.alloc(element_of(whole.type), [n for _, n in axes], zeroed=zeroed, order=alloc.order)
    part.name_hint = whole.name_hint
    for access in [use.operation for use in whole.uses]:
        assert isinstance(access, Access)
        place = [subscript - origin for subscript, (origin, _) in zip(access.subscripts, axes)]
        replace(access, Builder.before(access).access(access, part, place, access.mask))
