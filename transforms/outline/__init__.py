"""Make a kernel of each nest that is bound to a GPU, and launch it where the nest stood.

tr_place.on "cuda" {                              tr_kernel.kernel @f.i(mut %y, %x, ...) body {
  for i <groups = x, threads = x:256>:      ->      i = 256 * group + thread
    y[i] = x[i]                                     if i < n: y[i] = x[i]
}                                                 }
                                                  tr_place.on "cuda" { tr_place.launch @f.i ... }

A reduction across groups takes a second kernel, and its result comes back in a small array. Loops
that are not bound stay where they are, as the host's.
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ...analysis.barriers import barriers
from ...analysis.grids import Group, bound_around, bound_loops, is_solo
from ...analysis.reductions import reductions
from ...analysis.structure import ancestors, blocks, loops_in, statements
from ...dialects.builder import Builder
from ...dialects.loop import ForOp
from ...dialects.loop.tiling import tiling_of
from ...dialects.place import OnOp
from ...errors import ScheduleError
from ...target import Gpu, Target
from ..accumulators import Accumulators
from ..contractions import launch_shape, write_kernel
from ..patterns import erase
from ..regions import move
from ..schedule import explain
from ..simplify import functions, simplify
from ..steps.base import Nest, Refusal, refuse
from ..steps.bindings import check_kernel
from ..steps.contract import check_tiling
from .atomics import make_atomic, privatize_atomics
from .launches import Launch
from .loops import expand_loops, rank_errors
from .stages import Reducers, finish_later, return_results
from .storage import give_storage


def _leave_to_leaders(launch: Launch, ops: list[Operation]) -> None:
    for op in ops:
        if (axes := launch.group.idle(op)) and is_solo(op):
            b = Builder.after(op)
            leads = b.cmp("eq", b.linear(launch.number(axes)), 0)
            b.branch(leads, lambda inside, op=op: move([op], inside) or (), lambda _: ())
        elif axes:
            for block in blocks(op):
                _leave_to_leaders(launch, statements(block))


def _outline(root: ForOp, device: str, reducers: Reducers, *, first: bool = True) -> None:
    launch = Launch.around(root, device)
    if first:
        rank_errors(root)
        make_atomic(root)
    root, later = finish_later(launch, root, reducers)
    return_results(launch, root)
    privatize_atomics(launch, root)
    for op, scope in barriers(statements(launch.body), launch.group).items():
        launch.barrier(Builder.before(op), scope)
    give_storage(launch)
    _leave_to_leaders(launch, statements(launch.body))
    expand_loops(launch, reducers)
    launch.close()
    if later:
        _outline(later, device, reducers, first=False)


def _outline_tiles(nest: ForOp, device: str, gpu: Gpu) -> None:
    groups, threads = launch_shape(nest, Builder.before(nest))
    launch = Launch(nest, device, Group({"x": threads, "y": 1, "z": 1}))
    launch.grid["x"] = groups
    write_kernel(nest, launch.end, gpu)
    erase(nest)
    launch.close()


def _make_kernels(root: ForOp, nest: Nest) -> None:
    region = next((op for op in ancestors(root) if isinstance(op, OnOp)), None)
    if region is None:
        refuse("it is not placed on a GPU", root)
    if tiling := tiling_of(root):
        check_tiling(root, tiling, nest)
        return _outline_tiles(root, region.device, nest.gpu)
    check_kernel(root)
    reducers = {loop.counter: Accumulators(reductions(loop)) for loop in bound_loops(root)}
    return _outline(root, region.device, reducers)


def outline_kernels(module: ModuleOp, gpu: Gpu) -> None:
    for function in functions(module):
        mapped = (loop for loop in loops_in(function) if loop.mapping.is_bound or tiling_of(loop))
        for root in [loop for loop in mapped if not bound_around(loop)]:
            try:
                _make_kernels(root, Nest(function, Target.named("host"), gpu))
            except Refusal as refusal:
                goal = f"make a kernel of loop `{root.label}`"
                raise ScheduleError(explain(goal, refusal.conflict)) from None
        simplify(function)


@dataclass(frozen=True)
class OutlinePass(ModulePass):
    name = "tr-outline-kernels"
    arch: str = "sm_80"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        outline_kernels(op, Gpu.named(self.arch))
