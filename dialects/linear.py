"""Sums of integer multiples of SSA values: the language of subscripts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from xdsl.ir import SSAValue


@dataclass(frozen=True)
class Linear:
    """`offset + sum(factor * value for value, factor in terms.items())`, with no zero factor."""

    terms: Mapping[SSAValue, int] = field(default_factory=dict[SSAValue, int])
    offset: int = 0

    @staticmethod
    def of(value: Linear | SSAValue | int) -> Linear:
        if isinstance(value, Linear):
            return value
        return Linear({}, value) if isinstance(value, int) else Linear({value: 1})

    @property
    def constant(self) -> int | None:
        return None if self.terms else self.offset

    def __getitem__(self, value: SSAValue) -> int:
        """The factor of `value`."""
        return self.terms.get(value, 0)

    def __add__(self, other: Linear | SSAValue | int) -> Linear:
        other = Linear.of(other)
        terms = dict(self.terms)
        for value, factor in other.terms.items():
            if total := terms.get(value, 0) + factor:
                terms[value] = total
            else:
                del terms[value]
        return Linear(terms, self.offset + other.offset)

    def __sub__(self, other: Linear | SSAValue | int) -> Linear:
        return self + Linear.of(other) * -1

    def __mul__(self, scale: int) -> Linear:
        if not scale:
            return Linear()
        return Linear({v: factor * scale for v, factor in self.terms.items()}, self.offset * scale)

    def __hash__(self) -> int:
        return hash((frozenset(self.terms.items()), self.offset))

    def substitute(self, meaning: Callable[[SSAValue], Linear | SSAValue | int]) -> Linear:
        total = Linear({}, self.offset)
        for value, factor in self.terms.items():
            total += Linear.of(meaning(value)) * factor
        return total

    def replace(self, value: SSAValue, by: Linear | SSAValue | int) -> Linear:
        return self + (Linear.of(by) - value) * self[value]

    def format(self, name: Callable[[SSAValue], str], times: str = " * ") -> str:
        parts = [
            (factor, name(value) if abs(factor) == 1 else f"{abs(factor)}{times}{name(value)}")
            for value, factor in self.terms.items()
        ]
        if self.offset or not parts:
            parts.append((self.offset, str(abs(self.offset))))
        text = "".join(f" {'-' if factor < 0 else '+'} {part}" for factor, part in parts)
        return ("-" if text[1] == "-" else "") + text[3:]
