"""Makes views, with all that their types can say."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute, SSAValue

from .builder import Builder, integer_of
from .loop import SubscriptsAttr, ViewOp
from .types import restrided, static_strides

Values = Sequence[SSAValue]
Steps = Sequence[Sequence[int]]


def view_type(array: SSAValue, extents: Values, steps: Steps, times: Values = ()) -> Attribute:
    """It has the strides that follow from the array's, where those are positive."""
    old = static_strides(array.type)

    def stride(row: Sequence[int], factor: int | None) -> int | None:
        terms = [step * (stride or 0) * (factor or 0) for step, stride in zip(row, old) if step]
        return sum(terms) if all(terms) and sum(terms) > 0 else None

    factors = [integer_of(value) for value in times] or [1] * len(steps)
    known = [n if (n := integer_of(v)) is not None and n >= 0 else None for v in extents]
    return restrided(array.type, known, list(map(stride, steps, factors)))


def make_view(
    b: Builder, array: SSAValue, origin: Values, extents: Values, steps: Steps, times: Values = ()
) -> SSAValue:
    along = SubscriptsAttr.new(tuple(map(tuple, steps)))
    type = view_type(array, extents, steps, times)
    view = b.create(ViewOp, [array, *origin, *extents, *times], [type], along=along).result
    view.name_hint = array.name_hint
    return view
