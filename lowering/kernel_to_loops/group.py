"""How the threads of a group are counted, and where their scratch arrays come from."""

from __future__ import annotations

from collections.abc import Collection, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.dialects.builtin import IntAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, prop_def, region_def

from ...analysis.structure import blocks, destinations, feeders
from ...dialects.builder import Builder
from ...dialects.kernel import AXES, WARP, KernelOp, Scope
from ...dialects.kernel.build import coordinate
from ...dialects.kernel.definition import needs_warps
from ...transforms.regions import with_results
from ...transforms.steps.scratch import stored_type
from ..stage import ops_in


@irdl_op_definition
class OnceOp(IRDLOperation):
    """Waits for a warp or a group, and runs its region once, with the first thread's values.

    It exists only while a kernel is being lowered.
    """

    name = "tr_kernel.once"
    scope = prop_def(IntAttr)
    body = region_def("single_block")


def once(b: Builder, scope: Scope) -> Builder:
    """A builder for the region of a new `OnceOp`. Left empty, that is a barrier."""
    return b.inside(
        b.create(OnceOp, (), (), [Region(Block())], scope=IntAttr(int(scope))).body.block
    )


@contextmanager
def nest(
    b: Builder, extents: Sequence[int], labels: Sequence[str]
) -> Generator[tuple[Builder, list[SSAValue]]]:
    """A builder inside new loops, and their counters."""
    builders: list[Builder] = []
    for extent, label in zip(extents, labels, strict=True):
        b = b.inside(b.loop(0, extent, label=label).block)
        builders.append(b)
    yield b, [inner.block.args[0] for inner in builders]
    for inner in builders:
        inner.end()


@dataclass(frozen=True)
class Group:
    kernel: KernelOp
    body: Block
    entry: Builder
    """At the start of one group's iteration."""
    axes: dict[str, int]
    """The loops over its threads, outermost first: by warp and lane if it has a use for those."""

    @staticmethod
    def of(kernel: KernelOp, body: Block, b: Builder) -> Group:
        if any(map(needs_warps, ops_in(kernel))):
            axes = {"warp": kernel.group_size // WARP, "lane": WARP}
        else:
            axes = {a: n for a, n in reversed(list(zip(AXES, kernel.threads))) if n > 1 or a == "x"}
        return Group(kernel, body, b, axes)

    def position(self, b: Builder) -> list[SSAValue]:
        """The running thread's subscripts in an array from `per_thread`."""
        return [coordinate(b, "thread", a) if a in AXES else coordinate(b, a) for a in self.axes]

    def per_thread(self, element: Attribute) -> SSAValue:
        return self.entry.alloc(stored_type(element), list(self.axes.values()))

    def per_warp(self, element: Attribute, extents: Sequence[int]) -> SSAValue:
        return self.entry.alloc(element, [self.axes["warp"], *extents])


def cut_flows(op: Operation, dropped: Collection[SSAValue]) -> None:
    """Removes arguments and results of a loop or a branch, with the operands that feed them."""
    kept = [
        [
            v
            for v, to in zip(feeder.operands, destinations(feeder))
            if not to or to[0] not in dropped
        ]
        for feeder in feeders(op)
    ]
    for feeder, operands in zip(feeders(op), kept):
        feeder.operands = operands
    for block in blocks(op):
        for argument in block.args:
            if argument in dropped:
                block.erase_arg(argument, safe_erase=False)
    with_results(op, [n for n, result in enumerate(op.results) if result not in dropped])
