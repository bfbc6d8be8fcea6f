"""Scratch memory with a cell for each iteration of some loops."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import arith
from xdsl.dialects.builtin import i1, i8
from xdsl.ir import Attribute, SSAValue

from ...analysis.ranges import fits, greatest, linear
from ...analysis.structure import ancestors, defined_in
from ...dialects.builder import Builder
from ...dialects.linear import Linear
from ...dialects.loop import ForOp
from ...dialects.types import lanes_of
from ..regions import extreme, step_of, trip_count
from .base import refuse

_FIXED_EXTENT = 512  # up to this, room for the longest run is taken without asking


def loops_from(outer: ForOp, inner: ForOp) -> list[ForOp]:
    """The loops from `outer` down to `inner`, both included."""
    around = [inner, *(op for op in ancestors(inner) if isinstance(op, ForOp))]
    return around[: around.index(outer) + 1][::-1]


def _direction(loop: ForOp) -> int:
    return 1 if step_of(loop) > 0 else -1


def _room(b: Builder, loop: ForOp, outside: ForOp) -> SSAValue:
    distance = (linear(loop.stop) - linear(loop.start)) * _direction(loop)
    most = max(greatest(distance), 0)
    if most <= _FIXED_EXTENT:
        return b.const(most)
    if not any(defined_in(bound, outside) for bound in loop.operands[:2]):
        return b.min(trip_count(b, loop.start, loop.stop, _direction(loop)), min(most, 2**62))
    bound = extreme(b, distance, outside, upper=True)
    if bound is None or not fits(bound):
        reason = f"a value must be kept for each iteration of `{loop.label}`"
        refuse(f"{reason}, whose length is unknown", loop)
    return b.min(b.max(b.linear(bound), 0), min(most, 2**62))


def stored_type(type: Attribute) -> Attribute:
    """Arrays hold a boolean as a byte."""
    return i8 if type == i1 else type


def to_memory(b: Builder, value: SSAValue) -> SSAValue:
    return b.apply(arith.ExtUIOp, value, to=i8) if value.type == i1 else value


def from_memory(b: Builder, loaded: SSAValue, type: Attribute) -> SSAValue:
    return b.cmp("ne", loaded, 0) if type == i1 else loaded


@dataclass(frozen=True)
class Cells:
    array: SSAValue
    subscripts: Sequence[Linear]
    """Of the current iteration's cell."""
    type: Attribute

    @staticmethod
    def of(
        b: Builder, type: Attribute, extents: Sequence[SSAValue | int], at: Sequence[Linear]
    ) -> Cells:
        return Cells(b.alloc(stored_type(type), extents), at, type)

    @staticmethod
    def allocate(
        type: Attribute, loops: Sequence[ForOp], outside: ForOp, name: str | None
    ) -> Cells:
        """One for each iteration of `loops`, allocated just before the loop `outside`."""
        if lanes_of(type) > 1:
            refuse("vectors cannot be kept in scratch memory", outside)
        b = Builder.before(outside)
        positions = [(Linear.of(loop.counter) - loop.start) * _direction(loop) for loop in loops]
        cells = Cells.of(b, type, [_room(b, loop, outside) for loop in loops], positions)
        cells.array.name_hint = name
        return cells

    def load(self, b: Builder) -> SSAValue:
        return from_memory(b, b.load(self.array, self.subscripts), self.type)

    def store(self, b: Builder, value: SSAValue) -> None:
        b.store(to_memory(b, value), self.array, self.subscripts)
