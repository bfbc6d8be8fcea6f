"""Cycles that a nest takes in the core, for every choice of unrolling at once.

Each op is placed in the outermost loop that it can be hoisted to, and repeats for each unrolled
loop that it follows. With two loops unrolled by u1 and u2, a resource is then used

    X1 + X2 / u2 + X3 / u1 + X4 / (u1 * u2)

times an iteration, and R1 * u1 * u2 + R2 * u1 + R3 * u2 values are live. A loop body takes as long
as its busiest resource, or its slowest recurrence; live values beyond the registers are spilt.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from ..analysis.structure import producer
from ..dialects.loop import LoadOp
from ..dialects.types import bits_of, is_float, is_memref
from . import prices
from .prices import Price, Spacing
from .sketch import Loops, Sketch, Stream, Work

Numbers: TypeAlias = NDArray[np.float64]
"""One for each choice of unrolling."""
Place: TypeAlias = tuple[int, ...]
"""The loops around some code, outermost first."""

_ENTRY_CYCLES = 6  # to start and leave a loop
_ADDRESS_REGISTERS = 11
_IDLE_LANES = 1.5  # how much longer a loop runs when all lanes wait for the slowest


@dataclass(frozen=True)
class Layout:
    """The choices that come before unrolling."""

    order: tuple[int, ...]
    vector: int | None = None
    lanes: int = 1
    staged: Stream | None = None


@dataclass
class _Body:
    """The code at one place. Each table is by the loops that its entries follow."""

    prices: dict[Loops, list[Price]] = field(default_factory=lambda: defaultdict(list))
    held: dict[Loops, float] = field(default_factory=lambda: defaultdict(float))
    """Registers for values that change, and are live throughout."""
    constants: dict[Loops, float] = field(default_factory=lambda: defaultdict(float))
    """Registers for values from outside, which can be read from memory as well."""
    shared: list[tuple[Loops, Loops, float]] = field(
        default_factory=list[tuple[Loops, Loops, float]]
    )
    """Values made here: what they follow, what their users follow, and their registers."""
    rows: list[Loops] = field(default_factory=list[Loops])
    """For each stream, the loops whose copies each need an address of their own."""
    latency: float = 0


class Compute:
    def __init__(self, sketch: Sketch, layout: Layout) -> None:
        self.sketch, self.layout = sketch, layout
        self._rank = {loop: n for n, loop in enumerate(layout.order)}
        self.bodies: dict[Place, _Body] = defaultdict(_Body)
        places = {work.op: self._place(work.within, work.follows) for work in sketch.work}
        made: dict[Operation | None, Work] = {work.op: work for work in sketch.work}
        seen: set[tuple[Place, object]] = set()
        for work in sketch.work:
            place = places[work.op]
            body = self.bodies[place]
            body.prices[work.follows].append(self._price(work))
            if work.stream and (place, work.stream) not in seen:
                seen.add((place, work.stream))
                body.rows.append(self._rows(work.stream))
            for value in work.op.operands:
                op = producer(value)
                source = made.get(op)
                follows = source.follows if source else Loops()
                size = self._registers(value, work)
                if not size or (place, value) in seen or (op is None and self._is_state(value)):
                    continue
                seen.add((place, value))
                if source and places[source.op] == place:
                    body.shared.append((follows, work.follows, size))
                else:
                    body.constants[follows] += size
        self._add_recurrences()

    def _is_state(self, value: SSAValue) -> bool:
        return value.owner.parent_op() in self.sketch.loops

    def _place(self, within: Loops, follows: Loops) -> Place:
        loops = sorted(within, key=lambda loop: self._rank.get(loop, loop))
        while loops and loops[-1] not in follows:
            loops.pop()
        return tuple(loops)

    def _lanes(self, follows: Loops) -> int:
        return self.layout.lanes if self.layout.vector in follows else 1

    def _registers(self, value: SSAValue, user: Work) -> float:
        lanes = self._lanes(user.follows)
        if is_memref(value) or (user.stream and not is_float(value.type)):
            return 0
        wide = lanes > 1 or is_float(value.type)
        return prices.registers(bits_of(value.type), lanes, self.sketch.target) * wide

    def _spacing(self, stream: Stream) -> Spacing:
        vector = self.layout.vector
        if vector is None or vector not in stream.follows:
            return Spacing.SAME
        return Spacing.ADJACENT if stream is self.layout.staged else stream.spacing(vector)

    def _rows(self, stream: Stream) -> Loops:
        apart = (loop for loop in stream.follows if stream.spacing(loop) is not Spacing.ADJACENT)
        return Loops() if stream is self.layout.staged else Loops(apart)

    def _access_price(self, stream: Stream, stores: bool, masked: bool) -> Price:
        lanes, spacing = self._lanes(stream.follows), self._spacing(stream)
        return prices.access_price(stores, stream.bits, lanes, spacing, masked, self.sketch.target)

    def _price(self, work: Work) -> Price:
        if work.stream:
            masked = self.layout.vector in work.masked
            return self._access_price(work.stream, not isinstance(work.op, LoadOp), masked)
        lanes = self._lanes(work.follows)
        if isinstance(work.op, scf.IfOp):
            return (
                prices.SHUFFLE.times(2 + len(work.op.results))
                if lanes > 1
                else prices.MISPREDICTION
            )
        return prices.price(work.op, lanes, self.sketch.target)

    def _add_recurrences(self) -> None:
        sketch, vector = self.sketch, self.layout.vector
        for recurrence in sketch.recurrences:
            inner = max(recurrence.loops)
            within = sketch.within(sketch.loops[inner]) | {inner}
            place = self._place(within, within)
            lanes = self._lanes(within)
            size = prices.registers(bits_of(recurrence.value.type), lanes, sketch.target)
            follows = within - recurrence.loops
            outside = self._place(within, follows)
            if (cell := recurrence.cell) and not recurrence.loops.isdisjoint(outside):
                traffic = [self._access_price(cell, stores, False) for stores in (False, True)]
                self.bodies[outside].prices[follows] += traffic
            if place[-1] in recurrence.loops:
                body = self.bodies[place]
                body.latency = max(body.latency, recurrence.latency)
                body.held[within] += size * (lanes > 1 or is_float(recurrence.value.type))
            if vector in recurrence.loops:  # the lanes are summed each time that the loop ends
                after = place[: place.index(vector)]
                folding = prices.add(prices.FLOAT, prices.SHUFFLE.times(1.5))
                self.bodies[after].prices[Loops(after)].append(folding.times(math.log2(lanes) + 1))

    def cycles(self, unrolled: Numbers) -> Numbers:
        """`unrolled` has a row for each choice, with a factor for each loop of the sketch."""
        sketch, vector = self.sketch, self.layout.vector
        strips = [self._strips(loop, unrolled[:, loop]) for loop in range(len(sketch.loops))]
        products: dict[Loops, Numbers] = {}

        def copies(loops: Loops) -> Numbers:
            if loops not in products:
                products[loops] = unrolled[:, list(loops)].prod(axis=1)
            return products[loops]

        total = np.zeros(len(unrolled))
        for place, body in self.bodies.items():
            runs = math.prod((strips[loop] for loop in place), start=np.ones(len(unrolled)))
            if any(vector in sketch.ragged[loop] for loop in place):
                runs *= _IDLE_LANES
            total += runs * self._body_cycles(body, place, copies)
            if place:
                total += runs / strips[place[-1]] * (_ENTRY_CYCLES + body.latency * 2)
        return total

    def _strips(self, loop: int, factor: Numbers) -> Numbers:
        """How many trips the loop makes, with the remainder at what it really costs."""
        count = self.sketch.trips[loop] / self._lanes(Loops([loop]))
        if self.sketch.exact[loop]:
            rest = np.mod(math.ceil(count), factor)
            return math.ceil(count) / factor + (rest > 0) * (1 - rest / factor) * 0.7
        return count / factor + 0.4 * (1 - 1 / factor) + 0.8 / factor * (loop == self.layout.vector)

    def _body_cycles(
        self, body: _Body, place: Place, copies: Callable[[Loops], Numbers]
    ) -> Numbers:
        def summed(table: Iterable[tuple[Loops, float]]) -> Numbers:
            return sum((copies(loops) * amount for loops, amount in table), copies(Loops()) * 0)

        use = sum(
            np.outer(copies(loops), np.sum(group, axis=0)) for loops, group in body.prices.items()
        )
        use = use + np.outer(copies(Loops()), prices.INTEGER.times(2 + len(body.rows) / 2))

        # Copies of the outermost unrolled loop follow one another, so what they share stays live.
        reused = [
            (copies(users - follows) > 1)
            * np.where(self._outer_first(follows, users, copies), 0, 1)
            * copies(follows)
            * size
            for follows, users, size in body.shared
        ]
        fused = all(
            len(group) < 2 or sum(p.vector for p in group) <= 1 for group in body.prices.values()
        )
        needed = summed(body.held.items()) + sum(reused) + (1 if fused else 2)
        spare = self.sketch.target.vector_registers - needed
        reloaded = np.maximum(summed(body.constants.items()) - np.maximum(spare, 0), 0)
        reloaded += np.maximum(summed((loops, 1) for loops in body.rows) - _ADDRESS_REGISTERS, 0)
        use = use + np.outer(reloaded, prices.LOAD)
        use = use + np.outer(
            np.maximum(-spare, 0) * 2, prices.add(prices.LOAD, prices.STORE, prices.FLOAT)
        )

        busy = use / np.array(prices.PER_CYCLE)
        _, _, _, vector_ops, _, _ = use.T
        waiting = (
            self.sketch.depth
            * np.minimum(1, vector_ops / prices.WINDOW)
            * 0.6
            * (len(place) == len(self.layout.order))
        )
        return np.maximum(np.maximum(busy.max(axis=1), body.latency), waiting) + 0.04 * busy.sum(
            axis=1
        )

    def _outer_first(
        self, follows: Loops, users: Loops, copies: Callable[[Loops], Numbers]
    ) -> NDArray[np.bool_]:
        """Whether a value follows an unrolled loop outside all those that only its users follow."""
        found = copies(Loops()) < 0
        rank = {
            loop: (loop == self.layout.vector, self._rank.get(loop, loop))
            for loop in users | follows
        }
        for loop in follows:
            earlier = Loops(other for other in users - follows if rank[other] < rank[loop])
            found |= (copies(Loops([loop])) > 1) & (copies(earlier) == 1)
        return found
