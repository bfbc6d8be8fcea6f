"""linalg's structured ops, each as one loop nest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import MemRefType, i1
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap

from ...dialects.types import is_float, is_tensor, rank_of
from . import buffers
from .affine import evaluate
from .control import inline
from .generic import SEGMENTS, field, integers, name_of, segments
from .named import FUNCTIONS, named_op
from .raiser import Raiser, Values, is_array
from .scalars import apply, compute


def structured(r: Raiser, op: Operation) -> Values:
    ins, outs = _operands(op)
    maps = _maps(r, op, ins, outs)
    extents, places = _extents(r, op, [*ins, *outs], maps), maps[len(ins) :]
    reads = _reads(op, len(ins), len(outs))
    targets = [
        buffers.take(r, op, out, contents=read or not _covers(map)) if is_tensor(out) else r(out)
        for out, map, read in zip(outs, places, reads, strict=True)
    ]
    types = [r.scalar(cast(MemRefType, out.type).element_type) for out in outs]

    def point(counters: Values) -> None:
        at = [evaluate(r, map, counters) for map in maps]
        given = [buffers.load(r, v, p) if is_array(v) else r(v) for v, p in zip(ins, at)]
        olds = [
            buffers.load(r, out, place, target) if read else r.b.const(0, type)
            for out, place, target, read, type in zip(outs, at[len(ins) :], targets, reads, types)
        ]
        outer, r.counters = r.counters, counters
        news = _payload(r, op, given, olds)
        r.counters = outer
        for new, target, place, type in zip(news, targets, at[len(ins) :], types, strict=True):
            if new.type != type:
                r.refuse(f"it yields {new.type}, not {type}")
            buffers.store(r.b, new, target, place)

    buffers.nest(r, extents, point)
    return targets if op.results else []


def _operands(op: Operation) -> Sequence[Values]:
    if field(op, SEGMENTS) is not None:
        return segments(op)
    count = len(op.operands) // 2 if name_of(op) == "linalg.reduce" else len(op.operands) - 1
    return op.operands[:count], op.operands[count:]


def _rank(value: SSAValue) -> int:
    return rank_of(value) if is_array(value) else 0


def _maps(r: Raiser, op: Operation, ins: Values, outs: Values) -> list[AffineMap]:
    def picking(axes: Sequence[int]) -> AffineMap:
        return AffineMap(rank, 0, tuple(map(AffineExpr.dimension, axes)))

    name, named = name_of(op), named_op(name_of(op))
    for key in ("indexing_maps", "linalg.memoized_indexing_maps"):
        if (given := field(op, key)) is not None:
            return [item.data for item in given]
    if named and named.words:
        return named.maps(integers(field(op, "strides")), integers(field(op, "dilations")))
    rank = max(map(_rank, [*ins, *outs]))
    whole, listed = picking(range(rank)), integers(field(op, "dimensions"))
    rest = picking([axis for axis in range(rank) if axis not in listed])
    match name:
        case "linalg.transpose":
            order = integers(field(op, "permutation"))
            return [picking([order.index(axis) for axis in range(rank)]), whole]
        case "linalg.broadcast":
            return [rest, whole]
        case "linalg.reduce":
            return [whole] * len(ins) + [rest] * len(outs)
        case _ if named or name == "linalg.map":
            return [whole if is_array(value) else picking([]) for value in (*ins, *outs)]
        case _:
            r.refuse("this op is not supported")


def _extents(r: Raiser, op: Operation, operands: Values, maps: Sequence[AffineMap]) -> Values:
    """Each loop's is that of the axes which it alone subscripts."""
    found: dict[int, SSAValue] = {}
    for value, map in zip(operands, maps, strict=True):
        shape = buffers.shape_of(r.b, r(value)) if is_array(value) else []
        for expr, extent in zip(map.results, shape, strict=True):
            if isinstance(expr, AffineDimExpr):
                first = found.setdefault(expr.position, extent)
                buffers.require_equal(r.b, extent, first, name_of(op))
    return [found[loop] for loop in range(maps[0].num_dims)]


def _covers(map: AffineMap) -> bool:
    """Whether the nest then stores to every element."""
    axes = [expr.position if isinstance(expr, AffineDimExpr) else -1 for expr in map.results]
    return sorted(axes) == list(range(map.num_dims))


def _reads(op: Operation, ins: int, outs: int) -> list[bool]:
    """For each output, whether its old element matters."""
    if op.regions and op.regions[0].blocks:
        arguments = op.regions[0].block.args[ins:]
        return [argument.first_use is not None for argument in arguments] or [False] * outs
    named = named_op(name_of(op))
    folds = named is not None and named.body.startswith(("product", "pool"))
    return [folds or name_of(op) == "linalg.reduce"] * outs


def _payload(r: Raiser, op: Operation, given: Values, olds: Values) -> Values:
    if op.regions and op.regions[0].blocks:
        region = op.regions[0]
        return inline(r, region, r.b, [*given, *olds][: len(region.block.args)])
    if (short := field(op, "payload")) is not None:
        operands = [*olds, *given] if name_of(op) == "linalg.reduce" else given
        return compute(
            r, short.data, operands, [olds[0].type], field(op, "payload_properties").data
        )
    named = named_op(name_of(op))
    signed = "unsigned" not in str(field(op, "cast"))
    return [_named_body(r, named.body if named else "cast", given, olds[0], signed)]


def _named_body(r: Raiser, body: str, given: Values, old: SSAValue, signed: bool) -> SSAValue:
    def function(name: str, *operands: SSAValue) -> SSAValue:
        return apply(r, _function(name, old.type), *operands)

    def cast(value: SSAValue) -> SSAValue:
        return r.b.convert(value, old.type, signed=signed)

    match body.split():
        case ["cast"]:
            return cast(given[0])
        case ["product"]:
            return function("add", old, function("mul", *map(cast, given)))
        case ["pool", name]:
            return function(name, old, cast(given[0]))
        case ["reciprocal"]:
            return function("div", r.b.const(1, old.type), *given)
        case ["select"]:
            return r.b.select(*given)
        case ["square"]:
            return function("mul", *given, *given)
        case _:
            return function(body, *given)


def _function(name: str, type: Attribute) -> str:
    if type == i1 and name in ("add", "mul"):
        return "arith.ori" if name == "add" else "arith.andi"
    return FUNCTIONS[name][not is_float(type)]


def index(r: Raiser, op: Operation) -> Values:
    axis: int = field(op, "dim").value.data
    return [r.counters[axis]]
