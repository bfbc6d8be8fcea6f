"""Choose a schedule for a function, with no trial runs.

Nests are taken from the outside in. For each, the cheapest plan whose steps all pass their checks
is carried out, and the loops that it leaves or makes are then nests in their turn.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ..analysis.dependences import name_of
from ..analysis.ranges import trips
from ..analysis.structure import ancestors, blocks, inner_ops, loops_in
from ..dialects.builder import integer_of
from ..dialects.loop import ForOp, enclosing_loops
from ..target import Target
from ..transforms.schedule import Schedule, mark_scheduled, perform
from ..transforms.simplify import functions
from ..transforms.steps.base import Nest, Refusal, Step
from ..transforms.steps.distribute import Distribute
from ..transforms.steps.interchange import Reorder
from ..transforms.steps.parallel import Parallel
from ..transforms.steps.partition import Partition, has_borders
from ..transforms.steps.split import Split
from ..transforms.steps.stage import Stage
from ..transforms.steps.tile import Tile
from ..transforms.steps.unroll import Unroll
from ..transforms.steps.unroll_and_jam import UnrollAndJam
from ..transforms.steps.vectorize import Vectorize
from .plans import Freedom, Plan, plans
from .sizes import UNKNOWN_TRIPS, likely_trips
from .sketch import Sketch, inner_loops, spine_of

_TINY_TRIPS = 8
_TINY_OPS = 260  # after unrolling
_ATTEMPTS = 8
_TASK_CYCLES = 60_000  # waking a thread costs about this
_REPEATED_TASK_CYCLES = 10_000  # within a loop, the threads are awake


@dataclass
class Planner:
    nest: Nest
    steps: list[Step] = field(default_factory=list[Step])
    done: set[str] = field(default_factory=set[str])
    partitioned: set[str] = field(default_factory=set[str])

    def allows(self, step: Step) -> bool:
        try:
            step.check(self.nest)
        except Refusal:
            return False
        return True

    def attempt(self, *steps: Step) -> bool:
        """Takes all of `steps`, or none."""
        if not all(map(self.allows, steps[:1])):
            return False
        function = self.nest.function
        backup = (
            function.body.clone()
            if len(steps) > 1 or any(step.restructures for step in steps)
            else None
        )
        try:
            for step in steps:
                perform(step, self.nest)
        except Refusal:
            assert backup is not None
            function.body.detach_block(0).erase(safe_erase=False)
            backup.move_blocks(function.body)
            return False
        self.steps += steps
        return True

    def run(self) -> Schedule:
        self._unroll_tiny_loops()
        while loop := next((n for n in loops_in(self.nest.function) if self._is_waiting(n)), None):
            self._schedule(loop)
        mark_scheduled(self.nest, self.steps)
        return Schedule(tuple(self.steps))

    def _is_waiting(self, loop: ForOp) -> bool:
        if not loop.label or loop.label in self.done:
            return False
        for inner, outer in zip((loop, *ancestors(loop)), ancestors(loop)):
            if isinstance(outer, ForOp) and outer.mapping.lanes > 1:
                return False
            if isinstance(outer, scf.IfOp) and integer_of(outer.cond) == (
                inner.parent_region() is outer.false_region
            ):
                return False  # it is never reached
        return True

    def _unroll_tiny_loops(self) -> None:
        for name in self.nest.names[::-1]:
            loop = self.nest[name]
            fewest, most = trips(loop)
            small = (
                most <= _TINY_TRIPS
                and not loops_in(loop)
                and most * len(inner_ops(loop)) <= _TINY_OPS
            )
            if fewest == most and (small or most <= 1) and not self._fills_a_vector(loop):
                self.attempt(Unroll(name))

    def _fills_a_vector(self, loop: ForOp) -> bool:
        """Whether a short loop is better as one vector along memory than as scalars."""
        if trips(loop).high < 4 or trips(loop).high.bit_count() > 1 or loop.carried:
            return False
        streams = Sketch([loop], self.nest.target).streams
        return all(s.spacing(0).name in ("SAME", "ADJACENT") for s in streams) and self.allows(
            Vectorize(loop.label)
        )

    def _freedom(self, spine: Sequence[ForOp]) -> Freedom:
        names = [loop.label for loop in spine]
        long = [n for n, loop in enumerate(spine) if likely_trips(loop) >= 2]
        vector = [n for n in long if self.allows(Vectorize(names[n]))]
        jam = [n for n in long if self.allows(UnrollAndJam(names[n], 8))]
        return Freedom(vector, jam, reorder=not any(inner_loops(spine[-1])))

    def _plans(self, loop: ForOp) -> tuple[Sketch, list[Plan]]:
        sketch = Sketch(spine_of(loop), self.nest.target)
        return sketch, plans(sketch, self._freedom(sketch.spine))

    def _schedule(self, loop: ForOp) -> None:
        spine = spine_of(loop)
        below = [inner for inner in inner_loops(spine[-1]) if isinstance(inner, ForOp)]
        if self._gains_by_distributing(spine[-1], below) and self.attempt(
            Distribute(spine[-1].label)
        ):
            return
        if not below and self._partition(spine):
            return
        sketch, ranked = self._plans(self.nest[loop.label])
        names = [loop.label for loop in sketch.spine]
        if below:  # lanes go either to the spine, or to each nest below it
            below = [n for n in inner_loops(sketch.spine[-1]) if isinstance(n, ForOp)]
            apart = math.prod(sketch.trips[: len(names)]) * sum(
                self._least_cycles(n) for n in below
            )
            ranked = [
                *(p for p in ranked if p.layout.vector is not None and p.cycles < apart),
                replace(ranked[-1], cycles=apart),
            ]
        for plan in (*ranked[:-1][:_ATTEMPTS], ranked[-1]):
            if (loops := self._carry_out(plan, sketch, names)) is not None:
                self.done.update(loops)
                self._thread(loops, plan.cycles)
                return

    def _least_cycles(self, loop: ForOp) -> float:
        sketch, ranked = self._plans(loop)
        below = [inner for inner in inner_loops(sketch.spine[-1]) if isinstance(inner, ForOp)]
        apart = math.prod(sketch.trips[: len(sketch.spine)]) * sum(map(self._least_cycles, below))
        return min(ranked[0].cycles, apart or math.inf)

    def _gains_by_distributing(self, loop: ForOp, below: Sequence[ForOp]) -> bool:
        """Whether one of several nests in `loop` reads a whole matrix again in each iteration."""
        if len(below) < 2 or not self.allows(UnrollAndJam(loop.label, 2)):
            return False
        streams = Sketch([loop], self.nest.target).streams
        return any(
            0 not in s.follows and sum(bool(a.factors) for a in s.axes) > 1 and not s.written
            for s in streams
        )

    def _partition(self, spine: Sequence[ForOp]) -> bool:
        """Frees the longest-running inner loop of the tests that only its borders need."""
        for loop in reversed(spine):
            name, known = loop.label, set(self.nest.names)
            if likely_trips(loop) > 2 * _TINY_TRIPS:
                if (
                    name in self.partitioned
                    or not has_borders(loop)
                    or not self.attempt(Partition(name))
                ):
                    return False
                self.partitioned.add(name)
                self.done.update(set(self.nest.names) - known)
                return True
        return False

    def _carry_out(self, plan: Plan, sketch: Sketch, names: Sequence[str]) -> list[str] | None:
        """Returns the loops of the nest as it then is, outermost first."""
        layout, nest = plan.layout, self.nest
        order = [names[n] for n in layout.order]
        steps: list[Step] = [Reorder(tuple(order))] if order != list(names) else []
        outside = None if plan.outside is None else names[plan.outside]
        if plan.tiles and outside:
            tiled = tuple(names[n] for n in plan.tiles)
            steps.append(
                Tile(tiled, tuple(plan.tiles.values()), None if outside == tiled[0] else outside)
            )
            at = order.index(outside)
            order[at:at] = [nest.fresh(f"{name}.outer") for name in tiled]
            if any(plan.outside in sketch.ragged[n] for n in plan.tiles):
                steps.append(Partition(outside))
        if layout.vector is not None:
            vector = names[layout.vector]
            if layout.staged:
                order.insert(order.index(vector), strip := nest.fresh(f"{vector}.strip"))
                steps.append(Split(vector, plan.width(layout.vector), strip))
            steps.append(Vectorize(vector, layout.lanes))
        if layout.staged and layout.staged.array and outside:
            steps.append(Stage(name_of(layout.staged.array), outside))
        if not self.attempt(*steps):
            return None
        for loop, factor in plan.unrolled.items():
            self.attempt(UnrollAndJam(names[loop], factor))
        return order

    def _thread(self, names: Sequence[str], cycles: float) -> None:
        """Threads the loop with which the nest should finish soonest, if any gains."""
        threads = self.nest.target.threads
        options: list[tuple[float, Parallel]] = []
        forks = 1.0
        for name in names if threads > 1 else ():
            loop = self.nest[name]
            mapping, count = loop.mapping, likely_trips(loop)
            shares = max(1.0, count / (mapping.lanes * mapping.jam))
            task = _REPEATED_TASK_CYCLES if enclosing_loops(loop) else _TASK_CYCLES
            # The real length is anywhere in its class, so the last round is half empty on average.
            rounds = (
                math.ceil(shares / threads)
                if trips(loop).low == trips(loop).high
                else shares / threads + 0.25
            )
            time = cycles * min(1, rounds / shares) + forks * task / 2
            if cycles / forks >= 2 * task and time < 0.8 * cycles:
                grain = max(1, int(task * forks * operations(loop) / cycles))
                options.append(
                    (time * (1 + 0.02 * len(options)), Parallel(name, 1 << grain.bit_length() - 1))
                )
            forks *= shares
        next(
            (
                step
                for _, step in sorted(options, key=lambda option: option[0])
                if self.attempt(step)
            ),
            None,
        )


def operations(op: Operation) -> float:
    """How many operations a loop runs, as `tr-expand-threads` counts them."""
    ops = [inner for block in blocks(op) for inner in block.ops]
    count = (
        likely_trips(op)
        if isinstance(op, ForOp)
        else UNKNOWN_TRIPS
        if isinstance(op, scf.WhileOp)
        else 1
    )
    return count * (len(ops) + sum(operations(inner) for inner in ops if inner.regions))


def plan(nest: Nest) -> Schedule:
    """Schedules the function, and returns the steps that it took."""
    return Planner(nest).run()


@dataclass(frozen=True)
class PlanPass(ModulePass):
    name = "tr-plan"
    arch: str = "host"
    threads: int | None = None

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        target = Target.named(self.arch)
        for function in functions(op):
            Planner(Nest(function, replace(target, threads=self.threads or target.threads))).run()
