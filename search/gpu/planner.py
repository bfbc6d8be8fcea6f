"""Choose a schedule for the nests that are placed on a GPU.

Loops whose iterations are independent are moved outwards. The nest is then bound by the cheapest
plan that passes its checks. A loop that must run in order stays on the host, around launches.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...analysis import dependences
from ...analysis.ranges import remembering
from ...analysis.structure import ancestors, loops_in
from ...dialects.loop.control import ForOp, Spread
from ...dialects.loop.tiling import tiling_of
from ...dialects.place import OnOp
from ...target import Gpu
from ...transforms.steps.base import Refusal
from ...transforms.steps.bindings import check_binding
from ...transforms.steps.interchange import Reorder
from ..draft import Draft
from ..sizes import Sizes
from ..sketch import inner_loops, spine_of
from .contractions import ranked_tilings, tile_contractions
from .plans import ranked_plans
from .shapes import Shape
from .transposes import carry_out, transpose_of

_WASTEFUL = 1.5  # bytes fetched for each that is used


def _refusal(loop: ForOp) -> Refusal | None:
    try:
        check_binding(loop, replace(loop.mapping, groups=Spread("x")))
    except Refusal as refusal:
        return refusal
    return None


def _is_parallel(loop: ForOp) -> bool:
    return not loop.carried and not dependences.carried(loop)


def _parallel_first(spine: Sequence[ForOp]) -> list[ForOp]:
    """As far as the dependences seem to let independent loops pass the others."""
    first: list[ForOp] = []
    passed: list[ForOp] = []
    for loop in spine:
        able = _is_parallel(loop) and not any(
            outer.carried or dependences.reversed_by_swapping(outer, loop) for outer in passed
        )
        (first if able else passed).append(loop)
    return first + passed


def why_not_on_gpu(loop: ForOp) -> str | None:
    """What keeps a GPU from sharing out the iterations of a nest, in any order of its loops."""
    with remembering():
        if (refusal := _refusal(loop)) is None:
            return None
        outermost = _parallel_first(spine_of(loop))[0]
        if outermost is not loop and _refusal(outermost) is None:
            return None
        return refusal.conflict.describe()


def gpu_seconds(loop: ForOp, gpu: Gpu) -> float:
    """With launches, but without transfers."""
    with remembering():
        if tilings := ranked_tilings(loop, gpu):
            return tilings[0][0]
        if _refusal(loop) is None:
            return ranked_plans(Shape(loop), gpu)[0].cost.seconds
        inner = (op for op in inner_loops(loop) if isinstance(op, ForOp))
        return Sizes().trips(loop) * sum(gpu_seconds(nest, gpu) for nest in inner)


def _bind(draft: Draft, name: str) -> str | None:
    """Returns the name of the kernel's outermost loop, if it has made one."""
    with remembering():
        if _refusal(draft.nest[name]):
            return None
        shape = Shape(draft.nest[name])
        ranked = ranked_plans(shape, draft.nest.gpu)
        transpose = transpose_of(shape) if ranked[0].cost.waste > _WASTEFUL else None
    if transpose and draft.decide([True, False])[0] and (root := carry_out(draft, transpose)):
        return root
    chosen = draft.decide(ranked)
    plans = (*chosen, *ranked[ranked.index(chosen[-1]) + 1 :])
    return name if any(draft.attempt(*plan.steps) for plan in plans) else None


def _schedule(draft: Draft, name: str) -> None:
    with remembering():
        spine = spine_of(draft.nest[name])
        order = _parallel_first(spine)
    if order != spine and draft.attempt(Reorder(tuple(loop.label for loop in order))):
        return
    if root := _bind(draft, name):
        draft.done.update(loop.label for loop in loops_in(draft.nest[root]))
    draft.done.add(root or name)


def map_nests(draft: Draft) -> None:
    """Leaves every loop that is placed on a GPU in `draft.done`."""

    def is_waiting(loop: ForOp) -> bool:
        placed = any(isinstance(op, OnOp) for op in ancestors(loop))
        return placed and bool(loop.label) and loop.label not in draft.done

    looked_at: set[str] = set()
    while loop := next(filter(is_waiting, loops_in(draft.nest.function)), None):
        if tiling_of(loop):
            draft.done.update(inner.label for inner in (loop, *loops_in(loop)))
        elif loop.label in looked_at:
            _schedule(draft, loop.label)
        else:
            looked_at.add(loop.label)
            tile_contractions(draft, loop.label)
