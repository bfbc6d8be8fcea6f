"""Compute each element of a temporary array where it is read, and do without the array.

for i: t[i] = a[i] * a[i]       ->      for j: y[j] = a[j] * a[j] + a[j + 1] * a[j + 1]
for j: y[j] = t[j] + t[j + 1]
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from ...analysis.dependences import name_of
from ...analysis.structure import accesses, ancestors, free_values, owner
from ...dialects.builder import Builder
from ...dialects.loop import ForOp, LoadOp, StoreOp
from ..normalize import number_names
from ..patterns import erase, replace
from ..regions import copy
from .base import Nest, Step, refuse
from .producers import Producer, fills, grid_of


@dataclass(frozen=True)
class Recipe:
    """How the producer computes the element that one load reads."""

    store: StoreOp
    grid: list[ForOp | None]
    ops: list[Operation]


def _ingredients(source: Producer, store: StoreOp, grid: list[ForOp | None]) -> list[Operation]:
    """The statements of the loops around `store` that its value comes from, in order."""
    loops = [
        loop for loop in reversed([*ancestors(store)]) if loop in grid and isinstance(loop, ForOp)
    ]
    own = {alloc.result for alloc in source.temporaries}
    needed: set[Operation] = set()
    work: list[SSAValue] = [store.value]
    while work:
        op = owner(value := work.pop())
        if op is None or op in needed or any(value is loop.counter for loop in loops):
            continue
        if op in loops:
            refuse(f"each element needs `{name_of(value)}` from the one before", op)
        if any(op.parent is loop.block for loop in loops):
            if any(access.array in own for access in accesses(op)):
                refuse("its elements are computed from one another", op)
            needed.add(op)
            work += free_values([op])
    return sorted(needed, key=list(source.loop.walk()).index)


def recipes(source: Producer) -> dict[LoadOp, Recipe]:
    found: dict[LoadOp, Recipe] = {}
    for reader in source.readers:
        alloc = next(alloc for alloc in source.temporaries if alloc.result is reader.array)
        candidates = [
            store
            for store in accesses(source.loop)
            if isinstance(store, StoreOp) and store.array is reader.array
            if not any(
                (a - b).constant and not a.terms
                for a, b in zip(store.subscripts, reader.subscripts)
            )
        ]
        grid = grid_of(source, candidates[0]) if len(candidates) == 1 else None
        if grid is None or reader.mask is not None:
            refuse("which iteration computes the element that is read is not known", reader)
        store = candidates[0]
        if not all(fills(store, grid, alloc, n, s) for n, s in enumerate(reader.subscripts)):
            refuse("an element may be read that is not computed", reader, store)
        found[reader] = Recipe(store, grid, _ingredients(source, store, grid))
    return found


@dataclass(frozen=True)
class Inline(Step):
    word = "inline"
    producer: str

    @property
    def goal(self) -> str:
        return f"inline loop `{self.producer}`"

    def check(self, nest: Nest) -> None:
        recipes(Producer.of(nest[self.producer]))

    def rewrite(self, nest: Nest) -> None:
        source = Producer.of(nest[self.producer])
        for reader, recipe in recipes(source).items():
            b = Builder.before(reader)
            values: dict[SSAValue, SSAValue] = {
                loop.counter: b.linear(wanted - made.offset)
                for loop, made, wanted in zip(
                    recipe.grid, recipe.store.subscripts, reader.subscripts
                )
                if loop
            }
            copy(recipe.ops, b, values)
            replace(reader, values.get(recipe.store.value, recipe.store.value))
        erase(source.loop)
        source.retire()
        number_names(nest.function)
