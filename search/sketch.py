"""A nest reduced to what its cost depends on, so that schedules are priced without building IR."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from ..analysis.divergence import diverges, varying_values
from ..analysis.ranges import trips
from ..analysis.structure import (
    Loop,
    ancestors,
    blocks,
    defined_in,
    destinations,
    inner_ops,
    producer,
)
from ..dialects.builder import integer_of
from ..dialects.linear import Linear
from ..dialects.loop import Access, ForOp, StoreOp
from ..dialects.types import bits_of, static_strides
from ..target import Target
from ..transforms.steps.interchange import final_store, passes_through
from .prices import Spacing, latency, price
from .sizes import UNKNOWN_TRIPS, likely_extent, likely_trips

Loops = frozenset[int]
"""Loops are numbered: first the spine, outermost first, then those below it."""


def inner_loops(op: Operation) -> Iterator[Operation]:
    """The loops directly within `op`, or within its branches. Copies kept for errors are not."""
    for block in blocks(op):
        for inner in block.ops:
            if isinstance(inner, scf.WhileOp) or (isinstance(inner, ForOp) and inner.label):
                yield inner
            elif isinstance(inner, scf.IfOp):
                yield from inner_loops(inner)


def spine_of(loop: ForOp) -> list[ForOp]:
    """`loop`, and the loops below it for as long as each is alone in the one above."""
    match list(inner_loops(loop)):
        case [ForOp() as only] if only.parent is loop.block and only.end.until is None:
            return [loop, *spine_of(only)] if loop.end.until is None else [loop]
        case _:
            return [loop]


@dataclass(frozen=True)
class Axis:
    extent: float
    stride: int | None
    """In elements, if known."""
    factors: dict[int, int]
    """Of the counters in the subscript."""
    scattered: Loops
    """The loops that move the subscript by way of other values."""


@dataclass(frozen=True, eq=False)
class Stream:
    """Accesses to one array whose subscripts differ only by constants."""

    array: SSAValue | None
    bits: int
    axes: Sequence[Axis]
    within: Loops
    written: bool

    @cached_property
    def follows(self) -> Loops:
        return Loops(loop for axis in self.axes for loop in (*axis.factors, *axis.scattered))

    def spacing(self, loop: int) -> Spacing:
        if any(loop in axis.scattered for axis in self.axes):
            return Spacing.SCATTERED
        moved = [axis for axis in self.axes if loop in axis.factors]
        if any(axis.stride is None for axis in moved):
            return Spacing.STRIDED
        pace = sum((axis.stride or 0) * axis.factors[loop] for axis in moved)
        return {0: Spacing.SAME, 1: Spacing.ADJACENT, -1: Spacing.REVERSED}.get(
            pace, Spacing.STRIDED
        )


@dataclass(frozen=True, eq=False)
class Work:
    op: Operation
    within: Loops
    follows: Loops
    """The loops in whose iterations it differs."""
    stream: Stream | None = None
    masked: Loops = frozenset()
    """The loops whose lanes may disagree on whether it runs."""


@dataclass(frozen=True, eq=False)
class Recurrence:
    """A value that passes from each iteration of some loops to the next."""

    value: SSAValue
    loops: Loops
    latency: float
    cell: Stream | None
    """Where it is kept if a loop that is outside those comes to be inside them."""


@dataclass
class Sketch:
    spine: list[ForOp]
    """The loops that a schedule may reorder, vectorise and unroll."""
    target: Target
    work: list[Work] = field(default_factory=list[Work])
    recurrences: list[Recurrence] = field(default_factory=list[Recurrence])

    def __post_init__(self) -> None:
        self.loops: list[Operation] = [*self.spine]
        work = list(inner_loops(self.spine[-1]))
        while work:
            self.loops.append(work.pop(0))
            work += inner_loops(self.loops[-1])
        self._number = {loop: n for n, loop in enumerate(self.loops)}
        counted = [loop if isinstance(loop, ForOp) else None for loop in self.loops]
        self.trips = [likely_trips(loop) if loop else UNKNOWN_TRIPS for loop in counted]
        self.exact = [
            bool(loop) and trips(loop).low * 2 > trips(loop).high < 33 for loop in counted
        ]
        self._varying = [varying_values(loop) for loop in self.spine]
        self.ragged = [self._parts_ways(loop) for loop in self.loops]
        """For each loop, those of the spine whose iterations give it different lengths."""
        self._streams: dict[object, Stream] = {}
        for op in inner_ops(self.spine[0]):
            around = [outer for outer in ancestors(op) if isinstance(outer, Loop)]
            if around[0] in self._number and not isinstance(op, Loop) and op.next_op:
                self.work.append(self._work(op))
        for loop in self.loops:
            self.recurrences += self._recurrences(loop)

    @property
    def streams(self) -> list[Stream]:
        return list(self._streams.values())

    def within(self, op: Operation) -> Loops:
        return Loops(self._number[outer] for outer in ancestors(op) if outer in self._number)

    def follows(self, values: Sequence[SSAValue], within: Loops) -> Loops:
        spine = [n for n, varying in enumerate(self._varying) if not varying.isdisjoint(values)]
        return Loops(n for n in within if n in spine or n >= len(self.spine))

    def _parts_ways(self, op: Operation) -> Loops:
        return Loops(
            n for n in self.within(op) if n < len(self.spine) and diverges(op, self._varying[n])
        )

    def _work(self, op: Operation) -> Work:
        within = self.within(op)
        guards = [
            outer for outer in ancestors(op) if isinstance(outer, scf.IfOp) or outer in self._number
        ]
        masked = Loops(
            n
            for n, varying in enumerate(self._varying)
            if n in within and any(n in self.within(g) and diverges(g, varying) for g in guards)
        )
        follows = self.follows(op.operands, within)
        stream = self._stream(op, within) if isinstance(op, Access) else None
        return Work(op, within, follows, stream, masked)

    def _stream(self, access: Access, within: Loops) -> Stream:
        written = isinstance(access, StoreOp)
        key = access.array, within, written, *(Linear(s.terms) for s in access.subscripts)
        if key not in self._streams:
            strides = static_strides(access.array.type)
            axes = [
                self._axis(subscript, likely_extent(access.array, n), strides[n], within)
                for n, subscript in enumerate(access.subscripts)
            ]
            self._streams[key] = Stream(
                access.array, bits_of(access.value.type), axes, within, written
            )
        return self._streams[key]

    def _axis(self, subscript: Linear, extent: float, stride: int | None, within: Loops) -> Axis:
        counted: dict[SSAValue, ForOp] = {
            loop.counter: loop for loop in self.loops if isinstance(loop, ForOp)
        }
        factors = {
            self._number[counted[value]]: factor * (integer_of(counted[value].step) or 1)
            for value, factor in subscript.terms.items()
            if value in counted
        }
        others = [value for value in subscript.terms if value not in counted]
        moving = [
            value for value in others if any(defined_in(value, self.loops[n]) for n in within)
        ]
        return Axis(extent, stride, factors, self.follows(moving, within) if moving else Loops())

    def _recurrences(self, loop: Operation) -> Iterator[Recurrence]:
        """Those whose innermost loop is `loop`."""
        number, body = self._number[loop], blocks(loop)
        states = loop.carried if isinstance(loop, ForOp) else body[0].args
        for position, state in enumerate(states):
            if any(isinstance(use.operation, ForOp) for use in state.uses):
                continue
            loops, cell = {number}, None
            if isinstance(loop, ForOp) and loop in self.spine:
                outermost = loop
                while (n := self._number[outermost]) and passes_through(
                    self.spine[n - 1], outermost, position
                ):
                    position = self.spine[n - 1].carried.index(outermost.inits[position])
                    outermost = self.spine[n - 1]
                    loops.add(n - 1)
                cell = self._cell(outermost, position) if outermost is not self.spine[0] else None
            yield Recurrence(state, Loops(loops), self._cycle_time(state, loop), cell)

    def _cell(self, loop: ForOp, position: int) -> Stream:
        outside, bits = range(self._number[loop]), bits_of(loop.carried[position].type)
        within = Loops(range(len(self.spine)))
        if store := final_store(loop, position, self.spine[0]):
            axes = self._stream(store, self.within(store)).axes
        else:
            axes = [
                Axis(self.trips[n], 1 if n == outside[-1] else None, {n: 1}, Loops())
                for n in outside
            ]
        return Stream(None, bits, axes, within, written=True)

    def _cycle_time(self, state: SSAValue, loop: Operation) -> float:
        """The longest wait from a state to the end of the iteration, by way of values that last."""
        ready: dict[SSAValue, float] = {state: 0}
        finish = 0.0
        for op in inner_ops(loop):
            if waits := [ready[value] for value in op.operands if value in ready]:
                if op.next_op is None:
                    finish = max(finish, *waits)
                    becomes = destinations(op)
                    for value, targets in zip(op.operands, becomes):
                        ready.update(
                            dict.fromkeys(targets if value in ready else (), ready.get(value, 0))
                        )
                else:
                    ready.update(dict.fromkeys(op.results, max(waits) + latency(op, self.target)))
        return finish

    @cached_property
    def depth(self) -> float:
        """The longest chain of waits within the body."""
        ready: dict[Operation | None, float] = {}
        for work in self.work:
            waits = (ready.get(producer(value), 0) for value in work.op.operands)
            ready[work.op] = max(waits, default=0) + latency(work.op, self.target)
        return max(ready.values(), default=0)

    @cached_property
    def size(self) -> float:
        """About how many instructions the body is."""
        return sum(max(1, price(work.op, 1, self.target).issue) for work in self.work) or 1
