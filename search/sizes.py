"""Guesses at sizes that are known only by their class."""

from __future__ import annotations

from xdsl.dialects import arith
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from ..analysis.ranges import extent_interval, linear, trips
from ..analysis.structure import accesses, ancestors, counted_by, owner, producer
from ..dialects.builder import integer_of
from ..dialects.loop import AllocOp, DimOp, ForOp
from ..dialects.signature import LARGE
from ..dialects.types import static_extents

UNKNOWN_TRIPS = 16
_OPEN_CLASS = 2**20  # a class that goes beyond this has no useful upper end
_ELEMENTS = {False: 2**12, True: 2**21}  # in an array of which only `LARGE` is known
_DEPTH = 12


def likely_extent(array: SSAValue, axis: int) -> float:
    """The upper end of its class, since what fits a cache then fits for the whole class."""
    low, high = extent_interval(array, axis)
    if high <= _OPEN_CLASS:
        return high
    if isinstance(source := producer(array), AllocOp):
        return _likely(source.extents[axis], _DEPTH) or UNKNOWN_TRIPS
    if low > 1:
        return 16 * low
    function = owner(array)
    function = (
        next((op for op in (function, *ancestors(function)) if isinstance(op, FuncOp)), None)
        if function
        else None
    )
    large = function is not None and LARGE in function.attributes
    return _ELEMENTS[large] ** (1 / len(static_extents(array.type)))


def _likely(value: SSAValue, depth: int) -> float | None:
    form = linear(value)
    terms = [
        (factor, _likely_term(term, depth - 1) if depth else None)
        for term, factor in form.terms.items()
    ]
    if any(guess is None for _, guess in terms):
        return None
    return form.offset + sum(factor * (guess or 0) for factor, guess in terms)


def _likely_term(value: SSAValue, depth: int) -> float | None:
    op = producer(value)
    if isinstance(op, DimOp):
        return likely_extent(op.array, op.axis.data)
    if loop := counted_by(value):
        start, step = _likely(loop.start, depth), integer_of(loop.step) or 1
        return None if start is None else start + step * (likely_trips(loop, depth) - 1) // 2
    if op is None or not op.operands or op.regions:
        return None
    if isinstance(op, arith.SelectOp):
        return _likely(op.lhs, depth)
    if isinstance(op, arith.MinSIOp | arith.MaxSIOp):
        known = [guess for v in op.operands if (guess := _likely(v, depth)) is not None]
        choose = min if isinstance(op, arith.MinSIOp) else max
        return choose(known) if len(known) == 2 or (known and choose is min) else None
    if not isinstance(op, arith.MuliOp | arith.DivUIOp | arith.FloorDivSIOp | arith.ShRSIOp):
        return None
    x, y = (_likely(operand, depth) for operand in op.operands)
    if x is None or y is None or y <= 0:
        return None
    return (
        x * y
        if isinstance(op, arith.MuliOp)
        else x // (2 ** min(y, 63) if isinstance(op, arith.ShRSIOp) else y)
    )


def likely_trips(loop: ForOp, depth: int = _DEPTH) -> float:
    """On average, where the bounds follow an outer counter."""
    fewest, most = trips(loop)
    if fewest == most:
        return most
    step = integer_of(loop.step) or 1
    start, stop = _likely(loop.start, depth), _likely(loop.stop, depth)
    if start is not None and stop is not None:
        guess = (stop - start) / step
    else:  # a bound that the caller passes is probably the size of an array that the loop walks
        terms = [term for bound in loop.operands[:2] for term in linear(bound).terms]
        passed = any(isinstance(owner(term), FuncOp) for term in terms)
        walked = [
            likely_extent(access.array, axis) / abs(subscript[loop.counter])
            for access in accesses(loop)
            for axis, subscript in enumerate(access.subscripts)
            if passed and list(subscript.terms) == [loop.counter] and not producer(access.array)
        ]
        guess = min(walked, default=UNKNOWN_TRIPS)
    return min(max(guess, fewest, 1), most)
