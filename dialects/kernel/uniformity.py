"""Which threads of a group agree on each value, and take the same path to each op."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from ...target import WARP
from ..loop import ForOp
from .base import BodyOp, Scope
from .threads import IdOp, ShuffleOp


class Uniformity:
    """Threads that load from one place agree on what they get, unless the kernel has a race."""

    def __init__(self, body: Block, threads: Sequence[int]) -> None:
        self._threads = threads
        self._scopes: dict[SSAValue, Scope] = {}
        self.paths: dict[Operation, Scope] = {}
        """The threads that reach each op together."""
        self._changed = True
        while self._changed:
            self._changed = False
            self._visit(body, Scope.GROUP)

    def __call__(self, *values: SSAValue) -> Scope:
        """The threads that agree on all of `values`."""
        return min((self._scopes.get(v, Scope.GROUP) for v in values), default=Scope.GROUP)

    def _narrow(self, values: Iterable[SSAValue], scope: Scope) -> None:
        for value in values:
            if scope < self(value):
                self._scopes[value], self._changed = scope, True

    def _pass_on(self, sources: Sequence[SSAValue], to: Sequence[SSAValue], control: Scope) -> None:
        for source, value in zip(sources, to):
            self._narrow([value], min(self(source), control))

    def _visit(self, block: Block, path: Scope) -> None:
        for op in block.ops:
            self.paths[op] = path
            if isinstance(op, ForOp | scf.IfOp | scf.WhileOp):
                control = self._control(op)
                for inner in (b for region in op.regions for b in region.blocks):
                    self._visit(inner, min(path, control))
            else:
                self._narrow(op.results, self._of_results(op))
                for inner in (b for region in op.regions for b in region.blocks):
                    self._visit(inner, Scope.THREAD)

    def _control(self, op: ForOp | scf.IfOp | scf.WhileOp) -> Scope:
        """The threads that run the regions of `op` equally often. Passes values through them."""
        ends = [b.last_op.operands for r in op.regions for b in r.blocks if b.last_op is not None]
        if isinstance(op, ForOp):
            control = self(*op.operands[:3], *ends[0][len(op.results) :])
            self._narrow([op.counter], control)
            flows = [(s, to) for s in (op.inits, ends[0]) for to in (op.carried, op.results)]
        elif isinstance(op, scf.IfOp):
            control = self(op.cond)
            flows = [(end, op.results) for end in ends]
        else:
            control = self(ends[0][0])
            before, after = op.before_region.block.args, op.after_region.block.args
            flows = [(op.operands, before), (ends[1], before)]
            flows += [(ends[0][1:], after), (ends[0][1:], op.results)]
        for sources, to in flows:
            self._pass_on(sources, to, control)
        return control

    def _of_results(self, op: Operation) -> Scope:
        if isinstance(op, IdOp):
            return self._of_id(op)
        if isinstance(op, ShuffleOp) and op.mode.data == "idx":
            return min(self(op.distance), Scope.WARP)
        return op.result_scope if isinstance(op, BodyOp) else self(*op.operands)

    def _of_id(self, op: IdOp) -> Scope:
        if op.kind.data != "thread":
            return {"warp": Scope.WARP, "lane": Scope.THREAD}.get(op.kind.data, Scope.GROUP)
        if self._threads[op.axis] == 1:
            return Scope.GROUP
        x, y, _ = self._threads
        return Scope.THREAD if (1, x, x * y)[op.axis] % WARP else Scope.WARP
