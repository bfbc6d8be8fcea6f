"""The ways to run one nest, and what each is expected to cost."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations, permutations, product

import numpy as np

from ..analysis.structure import accesses
from ..dialects.types import bits_of
from ..transforms.steps.vectorize import natural_lanes
from .compute import Compute, Layout, Numbers
from .memory import Traffic
from .prices import Spacing
from .sketch import Sketch, Stream

_FACTORS = (2, 3, 4, 5, 6, 8)
_MOST_OPS = 400  # in an unrolled body
_CODE_SIZE = 0.002  # what each further copy of the body must gain
_RESTRUCTURING = 1.05  # what reordering, tiling or staging must gain
_REFINED = 6  # how many layouts go on to be tiled
_SQUARE_TILE = 64
_WORTH_REUSING = 24  # iterations


@dataclass(frozen=True)
class Plan:
    layout: Layout
    unrolled: Mapping[int, int]
    compute: float
    tiles: Mapping[int, int] = field(default_factory=dict[int, int])
    """Sizes, in the order of the loops over the tiles."""
    outside: int | None = None
    """The loop that the tile loops, and the copy of a staged stream, go outside."""
    memory: Sequence[float] = ()
    cycles: float = math.inf

    def width(self, loop: int) -> int:
        """How many iterations of a loop run in lockstep."""
        return self.unrolled.get(loop, 1) * (self.layout.lanes if loop == self.layout.vector else 1)


@dataclass(frozen=True)
class Freedom:
    """What the dependences seem to allow, by loop. Each step is checked again when it is taken."""

    vector: Sequence[int]
    jam: Sequence[int]
    reorder: bool


def _orders(depth: int, reorder: bool) -> list[tuple[int, ...]]:
    """All, for a shallow nest. Otherwise those that move one loop to one of the last two places."""
    same = tuple(range(depth))
    if not reorder or depth <= 3:
        return list(permutations(same)) if reorder else [same]
    rests = [(loop, [other for other in same if other != loop]) for loop in same]
    moved = [
        (*rest[:at], loop, *rest[at:]) for loop, rest in rests for at in (depth - 1, depth - 2)
    ]
    return list(dict.fromkeys([same, *moved]))


@cache
def _unrollings(count: int, limits: tuple[tuple[int, int], ...], most: int) -> Numbers:
    """A row for each way to unroll up to two loops of `limits` into at most `most` copies."""
    rows: list[list[int]] = []
    for chosen in (c for size in range(3) for c in combinations(limits, size)):
        for factors in product(*([f for f in _FACTORS if f <= limit] for _, limit in chosen)):
            if math.prod(factors) <= most:
                by_loop = {loop: factor for (loop, _), factor in zip(chosen, factors)}
                rows.append([by_loop.get(loop, 1) for loop in range(count)])
    return np.array(rows, dtype=np.float64)


def _lane_counts(sketch: Sketch, loop: int) -> list[int]:
    """A register of the widest element, of the narrowest, or less if the loop is that short."""
    op = sketch.spine[loop]
    widest = natural_lanes(op, sketch.target)
    narrowest = min((bits_of(access.value.type) for access in accesses(op)), default=64)
    counts = {widest, min(sketch.target.vector_bytes * 8 // max(narrowest, 8), 4 * widest)}
    enough = 1 << (math.ceil(sketch.trips[loop]) - 1).bit_length()
    return sorted({min(count, enough) for count in counts} - {1})


def reusing_loop(sketch: Sketch, order: Sequence[int], stream: Stream) -> int | None:
    """The outermost loop whose many iterations all read the same elements of `stream`."""
    if stream.written or len(stream.within) < len(order) or any(a.scattered for a in stream.axes):
        return None
    for depth, loop in enumerate(order):
        inner = order[depth:]
        reuse = math.prod(sketch.trips[other] for other in inner if other not in stream.follows)
        if loop not in stream.follows and reuse >= _WORTH_REUSING and stream.follows & {*inner}:
            return loop
    return None


def _layouts(sketch: Sketch, freedom: Freedom) -> Iterator[Layout]:
    for order in _orders(len(sketch.spine), freedom.reorder):
        yield Layout(order)
        for vector in freedom.vector:
            for lanes in _lane_counts(sketch, vector):
                yield Layout(order, vector, lanes)
                for stream in sketch.streams:
                    if (
                        stream.spacing(vector) is Spacing.STRIDED
                        and reusing_loop(sketch, order, stream) is not None
                    ):
                        yield Layout(order, vector, lanes, stream)


def _unroll(sketch: Sketch, layout: Layout, freedom: Freedom) -> Plan:
    """The best unrolling for a layout, as far as the core is concerned."""
    ragged = {n for loops in sketch.ragged for n in loops}
    limits = tuple(
        (loop, math.ceil(sketch.trips[loop] / (layout.lanes if loop == layout.vector else 1)))
        for loop in freedom.jam
        if loop == layout.vector or loop not in ragged or layout.staged
    )
    compute = Compute(sketch, layout)
    choices = _unrollings(len(sketch.loops), limits, max(1, int(_MOST_OPS / sketch.size)))
    cycles = compute.cycles(choices) * (1 + _CODE_SIZE * choices.prod(axis=1))
    best = int(cycles.argmin())
    unrolled = {loop: int(factor) for loop, factor in enumerate(choices[best]) if factor > 1}
    return Plan(layout, unrolled, float(cycles[best]))


def _levels(sketch: Sketch, plan: Plan) -> list[tuple[int, float]]:
    order = [*plan.layout.order, *range(len(sketch.spine), len(sketch.loops))]
    at = 0 if plan.outside is None else order.index(plan.outside)
    whole = [(loop, sketch.trips[loop]) for loop in (*order[:at], *plan.tiles)]
    inner = [(loop, min(plan.tiles.get(loop, math.inf), sketch.trips[loop])) for loop in order[at:]]
    return [*whole, *inner, *((loop, plan.width(loop)) for loop in order if plan.width(loop) > 1)]


def _priced(sketch: Sketch, plan: Plan) -> Plan:
    order, staged, levels = plan.layout.order, plan.layout.staged, _levels(sketch, plan)
    compute, cells = plan.compute, list[Stream]()
    for recurrence in sketch.recurrences:
        if cell := recurrence.cell:
            last = max(order.index(loop) for loop in cell.follows) if cell.follows else -1
            blocks = math.prod(
                sketch.trips[n] / size for n, size in plan.tiles.items() if n in recurrence.loops
            )
            if blocks > 1 or any(order.index(loop) < last for loop in recurrence.loops):
                cells.append(cell)
            if blocks > 1:  # each block loads, stores, and starts its loops again
                compute += (
                    (blocks + 1)
                    * math.prod(sketch.trips[n] for n in cell.follows)
                    * 3
                    / plan.layout.lanes
                )
    if staged and plan.outside is not None:
        outer = order[: order.index(plan.outside)]
        compute += 1.2 * math.prod(sketch.trips[n] for n in {*outer, *staged.follows}) + 400
    memory = Traffic([*sketch.streams, *cells], levels, staged).cycles(sketch.target)
    cycles = max(compute, *memory) + 0.2 * (compute + sum(memory))
    changed = bool(plan.tiles or staged) + (list(order) != sorted(order))
    return replace(plan, compute=compute, memory=memory, cycles=cycles * _RESTRUCTURING**changed)


def _fit(sketch: Sketch, plan: Plan, stream: Stream, outside: int) -> Iterator[dict[int, int]]:
    """Tile sizes with which what `outside` reuses of `stream` stays in the second-level cache."""
    inner = plan.layout.order[plan.layout.order.index(outside) :]
    loops = [loop for loop in inner if loop in stream.follows]
    room = sketch.target.caches[1] / 2 * 8 / stream.bits
    total = math.prod(sketch.trips[loop] for loop in loops)
    if total <= room:
        yield {}
        return

    def whole_strips(loop: int, size: float) -> int:
        return max(1, int(size / plan.width(loop))) * plan.width(loop)

    for loop in loops:
        if (size := sketch.trips[loop] * room / total) >= 2 * plan.width(loop):
            yield {loop: whole_strips(loop, size)}
    for first, second in combinations(loops, 2):
        area = sketch.trips[first] * sketch.trips[second] * room / total
        for length in (128, 256, 512):
            if area / length >= 2 * plan.width(first) and length < sketch.trips[second]:
                yield {
                    first: whole_strips(first, area / length),
                    second: whole_strips(second, length),
                }


def _tilings(sketch: Sketch, plan: Plan) -> Iterator[Plan]:
    layout = plan.layout
    if not layout.staged:
        yield plan
    for stream in [layout.staged] if layout.staged else sketch.streams:
        if (outside := reusing_loop(sketch, layout.order, stream)) is not None:
            for tiles in _fit(sketch, plan, stream, outside):
                if tiles and not layout.staged:
                    yield replace(plan, tiles=tiles, outside=outside)
                if layout.vector in stream.follows:
                    yield replace(
                        plan, tiles=tiles, outside=outside, layout=replace(layout, staged=stream)
                    )
    if len(layout.order) > 1 and not layout.staged:  # for what is walked across its rows
        pair = layout.order[-2:]
        if all(sketch.trips[loop] > 2 * _SQUARE_TILE for loop in pair):
            sizes = {
                loop: math.ceil(_SQUARE_TILE / plan.width(loop)) * plan.width(loop) for loop in pair
            }
            yield replace(plan, tiles=sizes, outside=pair[0])


def plans(sketch: Sketch, freedom: Freedom) -> list[Plan]:
    """Cheapest first. The last changes nothing, so that one of them is always legal."""
    unrolled = [_unroll(sketch, layout, freedom) for layout in _layouts(sketch, freedom)]
    plain = _priced(sketch, replace(unrolled[0], unrolled={}))
    unrolled.sort(key=lambda plan: plan.compute)
    found: list[Plan] = []
    for rank, plan in enumerate(unrolled):
        best = min((other.cycles for other in found), default=math.inf)
        if rank < _REFINED or plan.compute * 1.2 < best:
            tiled = _tilings(sketch, plan) if freedom.reorder else [plan]
            found += [_priced(sketch, candidate) for candidate in tiled]
    return [*sorted(found, key=lambda plan: plan.cycles), plain]
