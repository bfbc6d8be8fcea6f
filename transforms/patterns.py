"""Rewrite patterns, looked up by the class of the op.

xDSL's own walker offers every op to every pattern and drops source locations. Here a pattern is a
function from an op, and a builder just before it, to the values that replace it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

from xdsl.ir import Operation, SSAValue, Use

from ..dialects.builder import Builder
from ..dialects.simd import kind_of

Replacement: TypeAlias = SSAValue | Sequence[SSAValue] | None
"""None leaves the op as it is. An op without results is replaced by an empty sequence."""

_Pattern = TypeVar("_Pattern", bound=Callable[[Any, Builder], Replacement])


def erase(op: Operation) -> None:
    op.detach()
    op.erase()


def replace(op: Operation, values: SSAValue | Sequence[SSAValue]) -> None:
    values = [values] if isinstance(values, SSAValue) else list(values)
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    erase(op)


def redirect(uses: Iterable[Use], value: SSAValue) -> None:
    """For uses that were listed before `value` was made of what they use."""
    for use in uses:
        use.operation.operands[use.index] = value


class Patterns:
    """A set of patterns. One for an `arith` op also matches its `tr_simd` twin."""

    def __init__(self) -> None:
        self._by_kind: dict[type[Operation], list[Callable[[Any, Builder], Replacement]]] = {}

    def on(self, *kinds: type[Operation]) -> Callable[[_Pattern], _Pattern]:
        def register(pattern: _Pattern) -> _Pattern:
            for kind in kinds:
                self._by_kind.setdefault(kind, []).append(pattern)
            return pattern

        return register

    def __or__(self, later: Patterns) -> Patterns:
        joined = Patterns()
        for kind, patterns in (*self._by_kind.items(), *later._by_kind.items()):
            joined._by_kind.setdefault(kind, []).extend(patterns)
        return joined

    def rewrite(self, op: Operation) -> bool:
        """Replaces `op` by the first pattern that takes it."""
        for pattern in self._by_kind.get(kind_of(op), ()):
            if (values := pattern(op, Builder.before(op))) is not None:
                replace(op, values)
                return True
        return False

    def apply(self, root: Operation) -> bool:
        """One sweep in program order, inner ops before their parent. New ops are not revisited."""
        ops = [op for op in root.walk(region_first=True) if kind_of(op) in self._by_kind]
        return sum(self.rewrite(op) for op in ops if op.parent is not None) > 0
