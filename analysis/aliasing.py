"""Which arrays may share memory, and which accesses plainly never meet."""

from __future__ import annotations

from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from ..dialects.facts import is_noalias
from ..dialects.loop import Access, AllocOp, CastOp
from ..dialects.types import lanes_of
from .ranges import greatest, interval, least, linear
from .structure import owner, producer, sources


def origins(array: SSAValue) -> set[SSAValue]:
    """The parameters and allocations that `array` may be, or values that cannot be followed."""
    seen, found, work = {array}, set[SSAValue](), [array]
    while work:
        value = work.pop()
        op = producer(value)
        earlier = [op.array] if isinstance(op, CastOp) else sources(value)
        if not earlier:
            found.add(value)
        work += [v for v in earlier if v not in seen]
        seen.update(earlier)
    return found


def _stands_alone(origin: SSAValue) -> bool:
    return isinstance(producer(origin), AllocOp) or is_noalias(origin)


def _is_traced(origin: SSAValue) -> bool:
    return isinstance(owner(origin), AllocOp | FuncOp)


def may_alias(a: SSAValue, b: SSAValue) -> bool:
    """Whether writing to one array may change the other."""
    return a is b or any(
        x is y or not (_is_traced(x) and _is_traced(y) and (_stands_alone(x) or _stands_alone(y)))
        for x in origins(a)
        for y in origins(b)
    )


def has_distinct_elements(array: SSAValue) -> bool:
    """Whether different subscripts always mean different memory."""
    return all(map(_stands_alone, origins(array)))


def same_place(a: Access, b: Access) -> bool:
    return a.array is b.array and a.value.type == b.value.type and a.subscripts == b.subscripts


def never_meet(a: Access, b: Access) -> bool:
    """Whether two accesses touch different memory whenever the values that they share agree."""
    if a.array is not b.array:
        return not may_alias(a.array, b.array)
    if not has_distinct_elements(a.array):
        return False
    for x, y in zip(a.subscripts, b.subscripts):
        # Lanes of one access may meet other lanes of the next, so a vector does not cancel.
        gap = (x - y).substitute(linear)
        reach = sum(abs(f) * _spread(v) for v, f in x.terms.items() if y[v])
        if least(gap) > reach or greatest(gap) < -reach:
            return True
    return False


def _spread(value: SSAValue) -> int:
    """How far apart two lanes of `value` may be."""
    if lanes_of(value.type) == 1:
        return 0
    low, high = interval(value)
    return high - low
