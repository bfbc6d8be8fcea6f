"""Where each nest runs, and why."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import DictionaryAttr, StringAttr
from xdsl.dialects.func import FuncOp

from .explain_loops import Note, named_loops


def places(unscheduled: FuncOp) -> Iterator[Note]:
    """From what `tr-place` has recorded, under the names that the loops had then."""
    decisions = unscheduled.attributes.get("tr_place.decisions")
    for loop in named_loops(unscheduled) if isinstance(decisions, DictionaryAttr) else ():
        if isinstance(decision := decisions.data.get(loop.label), StringAttr):
            yield Note(loop, f"`{loop.label}`", [f"runs {decision.data}"])
