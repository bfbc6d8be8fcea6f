"""Where each nest runs, and why."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import ArrayAttr, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.utils.hints import isa

from ...analysis.structure import inner_ops, named_loops
from .loops import Note

_LIBRARIES = {
    "cpu": "runs on the host, in NumPy's BLAS",
    "sim": "runs on sim, where NumPy's BLAS stands in for cuBLAS",
}


def places(unscheduled: FuncOp) -> Iterator[Note]:
    """From what `tr-place` has recorded, under the names that the loops had then."""
    recorded = unscheduled.attributes.get("tr_place.decisions")
    pairs = recorded.data if isa(recorded, ArrayAttr[ArrayAttr[StringAttr]]) else ()
    decisions = {pair.data[0].data: pair.data[-1].data for pair in pairs}
    for loop in named_loops(unscheduled):
        if loop.label in decisions:
            yield Note(loop, f"`{loop.label}`", [f"runs {decisions[loop.label]}"])
    calls = {op.location: op for op in inner_ops(unscheduled) if op.name == "tr_place.gemm"}
    for op in calls.values():
        device = str(getattr(op, "device", ""))
        yield Note(op, "`gemm`", [_LIBRARIES.get(device, f"runs on {device}, in cuBLAS")])
