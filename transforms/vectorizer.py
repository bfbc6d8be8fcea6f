"""Emit the body of a loop on vectors, one iteration to a lane.

Where lanes part ways, at a branch or in a loop, all paths run, each under a mask of the lanes that
take it. An op that is the same in every lane stays scalar, and runs only if some lane is active.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.dialects import scf
from xdsl.dialects.builtin import i1
from xdsl.ir import Block, Operation, SSAValue

from ..analysis.dependences import competing_errors
from ..analysis.divergence import diverges, varying_values
from ..analysis.ranges import interval, is_speculatable
from ..analysis.structure import DIVISIONS, blocks, inner_ops, statements, terminator
from ..dialects.builder import Builder
from ..dialects.linear import Linear
from ..dialects.loop import Access, CheckOp, ForOp, IndexOp
from ..dialects.types import widen
from .lockstep import Copies, Lockstep, chunks, flat
from .regions import as_while, both, step_of

_LONG_ARM = 24  # ops; a longer arm is skipped when no lane takes it


@dataclass(frozen=True)
class _Failure:
    """A check that is put off until it is known which iteration fails first."""

    copy: int
    lanes: SSAValue
    exception: str
    message: str
    values: Sequence[SSAValue]
    origin: Operation


class Vectorizer(Lockstep):
    def __init__(self, loop: ForOp, lanes: int) -> None:
        checks = [op for op in inner_ops(loop) if isinstance(op, CheckOp | IndexOp)]
        self.deferred = checks if competing_errors(loop) else []
        also = [value for op in self.deferred for value in op.results]
        while parting := [
            op
            for op in inner_ops(loop)
            if isinstance(op, ForOp) and diverges(op, varying_values(loop, also))
        ]:
            as_while(parting[0])
        super().__init__(loop, lanes, varying_values(loop, also))
        self.masks: list[SSAValue | None] = []
        """The active lanes of each copy; None for all."""
        self.counters: list[Linear] = []
        self.failures: list[_Failure] = []

    def iterations(self, b: Builder, left: SSAValue | None) -> Copies:
        counter, lane = self.loop.counter, b.lane_numbers(self.lanes)
        self.counters = [Linear({c[counter]: 1, lane: step_of(self.loop)}) for c in self.copies]
        self.bind([counter], [[b.linear(form)] for form in self.counters])
        active = None if left is None else b.cmp("slt", lane, left)
        self.masks = [*[None] * (len(self.copies) - 1), active]
        before = self.read(b, self.loop.carried)[-1]
        *whole, last = super().iterations(b, left)
        if active is not None:
            last = [b.select(active, new, old) for new, old in zip(last, before)]
        return [*whole, last]

    def block(self, b: Builder, block: Block) -> None:
        entry = list(self.masks)
        for op in statements(block):
            b = b.like(op)
            if op.regions and not diverges(op, self.varying):
                self.together(b, op)
            elif isinstance(op, scf.IfOp):
                self._branch(b, op)
            elif isinstance(op, scf.WhileOp):
                self._repeat(b, op)
            elif self.varying.isdisjoint(op.operands) and op not in self.deferred:
                self.once(b, op)
            else:
                self.bind(op.results, [self._widen(b, op, n) for n in range(len(self.copies))])
            if self.deferred and op is self.deferred[-1]:
                self._raise_first_failure(b)
                self.masks = entry

    def _widen(self, b: Builder, op: Operation, n: int) -> Sequence[SSAValue]:
        meaning, mask = self.copies[n], self.masks[n]
        operands = [meaning.get(value, value) for value in op.operands]
        match op:
            case Access():
                return self._access(b, op, n)
            case CheckOp():
                self._check(b, n, op, operands[0], op.exception.data, op.message.data, operands[1:])
                return ()
            case IndexOp():
                position, extent = b.broadcast(operands[0], self.lanes), operands[1]
                if interval(op.subscript).low < 0:
                    position = b.select(
                        b.cmp("slt", position, 0), b.add(position, extent), position
                    )
                inside = b.and_(b.cmp("sge", position, 0), b.cmp("slt", position, extent))
                self._check(b, n, op, inside, "IndexError", op.message, operands)
                return [position]
            case _:
                if mask is not None and isinstance(op, DIVISIONS) and self._may_trap(op):
                    operands[1] = b.select(mask, operands[1], 1)
                operands[0] = b.broadcast(operands[0], self.lanes)
                return [b.apply(type(op), *operands, to=op.results[0].type, **op.properties)]

    def _may_trap(self, division: Operation) -> bool:
        """What is known of a divisor that varies does not hold in the idle lanes."""
        return division.operands[1] in self.varying or not is_speculatable(division)

    def _access(self, b: Builder, op: Access, n: int) -> Sequence[SSAValue]:
        def now(value: SSAValue) -> SSAValue:
            return self.copies[n].get(value, value)

        def term(value: SSAValue) -> Linear | SSAValue:
            return self.counters[n] if value is self.loop.counter else now(value)

        subscripts = [subscript.substitute(term) for subscript in op.subscripts]
        mask = both(b, self.masks[n], None if op.mask is None else now(op.mask))
        if op.results:
            return [b.load(now(op.array), subscripts, mask, self.lanes)]
        return b.store(
            b.broadcast(now(op.value), self.lanes), now(op.array), subscripts, mask
        ).results

    def _check(
        self,
        b: Builder,
        n: int,
        op: Operation,
        holds: SSAValue,
        exception: str,
        message: str,
        values: Sequence[SSAValue],
    ) -> None:
        holds, mask = b.broadcast(holds, self.lanes), self.masks[n]
        failing = b.not_(holds) if mask is None else b.and_(mask, b.not_(holds))
        if self.deferred:
            self.failures.append(_Failure(n, failing, exception, message, values, op))
            self.masks[n] = both(b, mask, holds)
        else:
            b.check(b.not_(failing), exception, message, *values)

    def _raise_first_failure(self, b: Builder) -> None:
        def lane_by_lane(b: Builder) -> None:
            for n in range(len(self.copies)):
                inside, loop = b.enter_loop(0, self.lanes)
                this = inside.cmp("eq", inside.lane_numbers(self.lanes), loop.counter)
                for f in (failure for failure in self.failures if failure.copy == n):
                    inside.location = f.origin.location
                    holds = inside.not_(inside.and_(f.lanes, this))
                    inside.check(holds, f.exception, f.message, *f.values)

        b.when(self._any(b, [failure.lanes for failure in self.failures]), lane_by_lane)
        self.failures = []

    def _any(self, b: Builder, masks: Sequence[SSAValue]) -> SSAValue:
        return b.any(reduce(b.or_, masks))

    def _under(self, b: Builder, masks: Sequence[SSAValue | None], block: Block) -> Copies:
        """Emits `block` for the given lanes, and returns the operands of its terminator."""
        outer, self.masks = self.masks, list(masks)
        self.block(b, block)
        self.masks = outer
        return self.read(b, terminator(block).operands)

    def _narrowed(self, b: Builder, conditions: Sequence[SSAValue]) -> list[SSAValue]:
        return [c if mask is None else b.and_(mask, c) for mask, c in zip(self.masks, conditions)]

    def _branch(self, b: Builder, op: scf.IfOp) -> None:
        taken = flat(self.read(b, [op.cond]))
        sides = taken, [b.not_(condition) for condition in taken]
        arms = [
            self._arm(b, block, self._narrowed(b, side)) for block, side in zip(blocks(op), sides)
        ]
        merged = [
            [b.select(condition, x, y) for x, y in zip(then, otherwise)]
            for condition, then, otherwise in zip(taken, arms[0], arms[-1])
        ]
        self.bind(op.results, merged)

    def _arm(self, b: Builder, block: Block, masks: list[SSAValue]) -> Copies:
        def needs_a_lane(op: Operation) -> bool:
            if op.regions or op.name.startswith("math."):
                return True
            return self.varying.isdisjoint(op.operands) and not is_speculatable(op)

        ops = statements(block)
        if len(ops) <= _LONG_ARM and not any(map(needs_a_lane, ops)):
            return self._under(b, masks, block)
        types = [widen(value.type, self.lanes) for value in terminator(block).operands]
        results = b.branch(
            self._any(b, masks),
            lambda inside: flat(self._under(inside, masks, block)),
            lambda inside: [inside.const(0, type) for type in types] * len(masks),
        )
        return chunks(results, len(masks))

    def _repeat(self, b: Builder, op: scf.WhileOp) -> None:
        """Loops while any lane does. A lane's results are those of the last test that it took."""
        before, after = blocks(op)
        count, states, outputs = len(self.copies), len(op.operands), len(op.results)

        def test(b: Builder, arguments: Sequence[SSAValue]) -> tuple[SSAValue, list[SSAValue]]:
            copies = chunks(arguments, count)
            self.bind(before.args, [values[1 : 1 + states] for values in copies])
            tested = self._under(b, [values[0] for values in copies], before)
            onward: list[list[SSAValue]] = []
            for (active, *values), (goes_on, *passed) in zip(copies, tested):
                results = [b.select(active, new, old) for new, old in zip(passed, values[states:])]
                onward.append([b.and_(active, goes_on), *passed, *results])
            return self._any(b, [values[0] for values in onward]), flat(onward)

        def body(b: Builder, arguments: Sequence[SSAValue]) -> list[SSAValue]:
            copies = chunks(arguments, count)
            self.bind(after.args, [values[1 : 1 + outputs] for values in copies])
            yielded = self._under(b, [values[0] for values in copies], after)
            return flat([[c[0], *state, *c[1 + outputs :]] for c, state in zip(copies, yielded)])

        active = self._narrowed(b, [b.const(1, widen(i1, self.lanes))] * count)
        unset = [b.const(0, widen(type, self.lanes)) for type in op.result_types]
        inits = [[mask, *state, *unset] for mask, state in zip(active, self.read(b, op.operands))]
        finals = chunks(b.repeat(flat(inits), test, body), count)
        self.bind(op.results, [values[1 + outputs :] for values in finals])
