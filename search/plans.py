"""The ways to run one nest, and what each is expected to cost."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations, permutations, product

import numpy as np

from ..analysis.structure import accesses
from ..dialects.types import bits_of
from ..transforms.steps.stage import done_once
from ..transforms.steps.vectorize import natural_lanes
from .compute import Compute, Layout, Numbers, slowest
from .memory import Traffic
from .sketch import Sketch
from .streams import Spacing, Stream

_FACTORS = (2, 3, 4, 5, 6, 8)
_MOST_OPS = 640  # in an unrolled body
_CODE_SIZE = 0.004  # what each further copy of the body must gain
_RESTRUCTURING = 1.03  # what reordering, tiling or staging must gain
_STAGING_CYCLES = 400  # to find memory for the copy
_REFINED = 3  # how many layouts go on to be tiled
_SQUARE_TILE = 64
_WORTH_REUSING = 24  # iterations


@dataclass(frozen=True)
class Plan:
    layout: Layout
    unrolled: Mapping[int, int]
    compute: float
    model: Callable[[Mapping[int, int], int | None], float]
    """The cycles in the core, given `tiles` and `outside`."""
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
    tile: bool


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
    loads = (work for work in sketch.work if work.stream and work.op.results)
    scaled = {work.stream for work in loads if done_once(work.op, sketch.spine[0])}
    for order in _orders(len(sketch.spine), freedom.reorder):
        yield Layout(order)
        for vector in freedom.vector:
            for lanes in _lane_counts(sketch, vector):
                yield Layout(order, vector, lanes)
                for stream in sketch.streams:
                    if (
                        freedom.tile
                        and (
                            stream.spacing(vector) in (Spacing.STRIDED, Spacing.INTERLEAVED)
                            or (stream in scaled and vector in stream.follows)
                        )
                        and reusing_loop(sketch, order, stream) is not None
                    ):
                        yield Layout(order, vector, lanes, stream)


def _tangled(sketch: Sketch, order: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Pairs of loops, as they stand in `order`, of which the outer bounds the inner."""
    for loop in order:
        for other in sketch.ragged[loop] if loop in sketch.triangular else ():
            yield (loop, other) if order.index(loop) < order.index(other) else (other, loop)


def _unroll(
    sketch: Sketch, layout: Layout, freedom: Freedom, floor: float, rectangular: bool
) -> Plan:
    """The best unrolling for a layout, when no plan can take less than `floor` cycles.

    If `rectangular`, triangles are taken to have been cut into tiles.
    """
    ragged = {
        n for loop, ns in enumerate(sketch.ragged) if loop not in sketch.triangular for n in ns
    }
    ragged |= set() if rectangular else {outer for outer, _ in _tangled(sketch, layout.order)}
    limits = tuple(
        (loop, math.ceil(sketch.trips[loop] / (layout.lanes if loop == layout.vector else 1)))
        for loop in freedom.jam
        if loop == layout.vector or loop not in ragged
    )
    choices = _unrollings(len(sketch.loops), limits, max(1, int(_MOST_OPS / sketch.size)))
    compute = Compute(sketch, layout, choices)
    cycles = compute.cycles()
    size = 1 + _CODE_SIZE * choices.prod(axis=1)
    best = int((slowest([cycles, np.full_like(cycles, floor)]) * size).argmin())
    unrolled = {loop: int(factor) for loop, factor in enumerate(choices[best]) if factor > 1}

    def model(tiles: Mapping[int, int], outside: int | None) -> float:
        return float(compute.cycles(tiles, outside)[best] * size[best])

    return Plan(layout, unrolled, model({}, None), model)


def triangles(sketch: Sketch, plan: Plan) -> list[tuple[int, int]]:
    """The tangled pairs that a plan must cut into rectangles, by tiling the inner loop."""
    order = plan.layout.order
    return [
        (outer, inner)
        for outer, inner in _tangled(sketch, order)
        if plan.width(outer) > 1
        or (plan.layout.staged and plan.outside in order[: order.index(outer) + 1])
    ]


def _levels(sketch: Sketch, plan: Plan) -> list[tuple[int, float]]:
    order = [*plan.layout.order, *range(len(sketch.spine), len(sketch.loops))]
    at = 0 if plan.outside is None else order.index(plan.outside)
    whole = [(loop, sketch.trips[loop]) for loop in (*order[:at], *plan.tiles)]
    inner = [(loop, min(plan.tiles.get(loop, math.inf), sketch.trips[loop])) for loop in order[at:]]
    return [*whole, *inner, *((loop, plan.width(loop)) for loop in order if plan.width(loop) > 1)]


def _priced(sketch: Sketch, plan: Plan) -> Plan:
    order, staged, trips = plan.layout.order, plan.layout.staged, sketch.trips
    compute, cells = plan.model(plan.tiles, plan.outside), list[Stream]()
    for recurrence in sketch.recurrences:
        if cell := recurrence.cell:
            last = max((order.index(loop) for loop in cell.follows), default=-1)
            blocks = math.prod(trips[n] / t for n, t in plan.tiles.items() if n in recurrence.loops)
            if blocks > 1 or any(order.index(loop) < last for loop in recurrence.loops):
                cells.append(cell)
            if (
                blocks > 1
            ):  # each block waits for the sums so far, and a pass of its own starts them
                lanes = 1 if plan.layout.vector in recurrence.loops else plan.layout.lanes
                compute += (blocks + 1) * math.prod(trips[n] for n in cell.follows) * 2 / lanes
    if staged and plan.outside is not None:
        copied = {*order[: order.index(plan.outside)], *staged.follows}
        adjacent = staged.spacing(plan.layout.vector or 0) is Spacing.ADJACENT
        compute += (
            math.prod(trips[n] for n in copied) * staged.bits / 64 * (1 if adjacent else 1.4)
            + _STAGING_CYCLES
        )
    for _, inner in triangles(sketch, plan):  # what is left of them runs slowly
        compute *= 1 + min(plan.tiles[inner] / trips[inner], 1) if inner in plan.tiles else math.inf
    memory = Traffic(
        list(dict.fromkeys([*sketch.streams, *cells])), _levels(sketch, plan), staged
    ).cycles(sketch.target)
    cycles = (
        float(slowest([compute, *memory]))
        + 0.2 * compute
        + 0.05 * memory[0]
        + 0.15 * sum(memory[1:])
    )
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
        if (outside := reusing_loop(sketch, layout.order, stream)) is None:
            continue
        narrow = [
            {inner: strips * plan.width(inner)}
            for outer, inner in _tangled(sketch, layout.order)
            for strips in (1, 2, 4)
            if outer == outside
        ]
        for tiles in (*_fit(sketch, plan, stream, outside), *narrow):
            if tiles and not layout.staged:
                yield replace(plan, tiles=tiles, outside=outside)
            if layout.vector in stream.follows:
                yield replace(
                    plan, tiles=tiles, outside=outside, layout=replace(layout, staged=stream)
                )
    pair = layout.order[-2:]  # for an array that is walked across its rows
    if (
        len(pair) == 2
        and not layout.staged
        and min(sketch.trips[n] for n in pair) > 2 * _SQUARE_TILE
    ):
        sizes = {n: math.ceil(_SQUARE_TILE / plan.width(n)) * plan.width(n) for n in pair}
        yield replace(plan, tiles=sizes, outside=pair[0])


def _compulsory(sketch: Sketch) -> float:
    """Cycles to bring in the nest's data once, from the nearest level that holds all of it."""
    size = Traffic(sketch.streams, list(enumerate(sketch.trips))).footprint(0)
    levels = zip(sketch.target.caches, sketch.target.bandwidths)
    return max((size / bandwidth for capacity, bandwidth in levels if size > capacity), default=0)


def plans(sketch: Sketch, freedom: Freedom) -> list[Plan]:
    """Cheapest first. The last changes nothing, so that one of them is always legal."""
    floor = _compulsory(sketch)
    unrolled = [
        _unroll(sketch, layout, freedom, floor, rectangular)
        for layout in _layouts(sketch, freedom)
        for rectangular in {False, freedom.tile and any(_tangled(sketch, layout.order))}
    ]
    plain = _priced(sketch, replace(unrolled[0], unrolled={}))
    found: list[Plan] = []
    best = math.inf
    for rank, plan in enumerate(sorted(unrolled, key=lambda plan: plan.compute)):
        if rank < _REFINED or plan.compute * 1.1 < best:
            tiled = _tilings(sketch, plan) if freedom.tile else [plan]
            found += [_priced(sketch, candidate) for candidate in tiled]
            best = min((candidate.cycles for candidate in found), default=best)
    return [*sorted((p for p in found if p.cycles < math.inf), key=lambda p: p.cycles), plain]
