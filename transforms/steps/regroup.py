"""Add up the terms of a stencil row by row, so that jammed iterations share the rows' sums.

a[i, j] + a[i, j + 1] + a[i + 1, j] + a[i + 1, j + 1]
    ->    (a[i, j] + a[i, j + 1]) + (a[i + 1, j] + a[i + 1, j + 1])

Only sums that may be reordered are touched, and only if their rows are alike.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue

from ...analysis.reductions import may_reorder
from ...analysis.structure import inner_ops, producer
from ...analysis.translates import translates
from ...dialects.builder import Builder
from ...dialects.loop import ForOp
from ..patterns import replace
from .base import Nest, Step, refuse


def _is_sum(op: Operation | None) -> bool:
    return isinstance(op, arith.AddfOp | arith.AddiOp) and may_reorder(op)


def _is_partial(value: SSAValue) -> bool:
    """Whether `value` is a sum that only a longer sum beside it uses."""
    op, user = producer(value), value.get_user_of_unique_use()
    return bool(op and user and _is_sum(op) and _is_sum(user) and op.parent is user.parent)


def _terms(total: Operation) -> list[SSAValue]:
    found: list[SSAValue] = []
    work = list(total.operands)[::-1]
    while work:
        op = producer(value := work.pop())
        if op and _is_partial(value):
            work += list(op.operands)[::-1]
        else:
            found.append(value)
    return found


def _stencils(loop: ForOp) -> Iterator[tuple[Operation, list[list[SSAValue]]]]:
    """Each sum that has like rows, with its terms in groups."""
    shapes = translates(loop)
    for op in inner_ops(loop):
        if not _is_sum(op) or _is_partial(op.results[0]):
            continue
        terms = _terms(op)
        rows: dict[int, list[SSAValue]] = {}
        for term in sorted((t for t in terms if t in shapes), key=lambda t: shapes[t][::-1]):
            rows.setdefault(shapes[term][1], []).append(term)
        kinds = [tuple(shapes[term][0] for term in row) for row in rows.values() if len(row) > 1]
        if len(set(kinds)) < len(kinds):
            yield op, [*rows.values(), *([term] for term in terms if term not in shapes)]


def _summed(like: Operation, values: Sequence[SSAValue]) -> SSAValue:
    b = Builder.before(like)
    return reduce(lambda x, y: b.apply(type(like), x, y, to=None, **like.properties), values)


@dataclass(frozen=True)
class Regroup(Step):
    word = "regroup"
    loop: str

    @property
    def goal(self) -> str:
        return f"regroup the sums in loop `{self.loop}`"

    def check(self, nest: Nest) -> None:
        if not any(_stencils(loop := nest[self.loop])):
            refuse("no sum in it may be reordered and has rows that are alike", loop)

    def rewrite(self, nest: Nest) -> None:
        # Last first: an earlier sum may be a term of a later one.
        for total, groups in reversed(list(_stencils(nest[self.loop]))):
            replace(total, _summed(total, [_summed(total, group) for group in groups]))
