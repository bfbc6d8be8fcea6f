"""Remove what no effect depends on, values that only feed themselves round a loop included."""

from __future__ import annotations

from collections.abc import Container
from math import prod

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from ..analysis.changes import settled_ops
from ..analysis.ranges import interval
from ..analysis.structure import (
    Structured,
    blocks,
    controls,
    destinations,
    feeders,
    inner_ops,
    is_pure,
    own_values,
    owner,
    sources,
)
from ..dialects.loop import AllocOp, ForOp, LoadOp
from .regions import with_results

_SURE_SIZE = 2**24  # there is taken to be room for this many elements


def _matters_by_itself(op: Operation) -> bool:
    match op:
        case ForOp():
            return bool(op.label)  # a schedule may name it
        case scf.WhileOp():
            return True  # it may never end
        case AllocOp():
            extents = [interval(extent) for extent in op.extents]
            negative = any(low < 0 for low, _ in extents)
            return negative or prod(high for _, high in extents) > _SURE_SIZE  # it may raise
        case _ if op.next_op is None and isinstance(op.parent_op(), Structured):
            return False
        case _:
            return not (is_pure(op) or isinstance(op, LoadOp | Structured))


def _used_beyond(ops: list[Operation]) -> list[SSAValue]:
    members = set(ops)
    values = (value for op in ops for value in own_values(op))
    return [v for v in values if any(use.operation not in members for use in v.uses)]


def _live(
    root: Operation, ops: list[Operation], kept: list[Operation]
) -> set[Operation | SSAValue]:
    live: set[Operation | SSAValue] = {root, *kept, *(v for op in kept for v in op.results)}
    if kept:
        _spread(live, [*_used_beyond(ops), *(op.parent_op() for op in kept)])
    for op in reversed(ops):
        if op not in live and _matters_by_itself(op):
            _spread(live, [op])
    return live


def _spread(live: set[Operation | SSAValue], work: list[Operation | SSAValue | None]) -> None:
    while work:
        item = work.pop()
        if item is None or item in live:
            continue
        live.add(item)
        if isinstance(item, SSAValue):
            work += [owner(item), *sources(item)]
        else:
            needed = controls(item) if isinstance(item, Structured) else item.operands
            work += [item.parent_op(), *needed]


def _drop_unused_flows(op: Operation, live: set[Operation | SSAValue]) -> None:
    kept = set[SSAValue]()
    masks: list[list[bool]] = []
    for feeder in feeders(op):
        flows = destinations(feeder)
        masks.append([not becomes or not live.isdisjoint(becomes) for becomes in flows])
        kept.update(value for becomes, keep in zip(flows, masks[-1]) if keep for value in becomes)
    if all(map(all, masks)):
        return
    passed = {value for feeder in feeders(op) for flow in destinations(feeder) for value in flow}
    for feeder, mask in zip(feeders(op), masks):
        feeder.operands = [value for value, keep in zip(feeder.operands, mask) if keep]
    for block in blocks(op):
        for argument in reversed(block.args):
            if argument in passed and argument not in kept:
                block.erase_arg(argument, safe_erase=False)
    new = with_results(op, numbers := [n for n, result in enumerate(op.results) if result in kept])
    live.update(result for n, result in zip(numbers, new.results) if op.results[n] in live)


def remove_dead_code(root: Operation, settled: Container[Operation] | None = None) -> None:
    """Loops and branches that are `settled` are kept as they are."""
    settled = settled_ops(root) if settled is None else settled
    ops: list[Operation] = []
    kept: list[Operation] = []
    for op in inner_ops(root, closed=settled):
        (kept if op.regions and op in settled else ops).append(op)
    live = _live(root, ops, kept)
    for op in reversed(ops):
        if op in live:
            if isinstance(op, Structured):
                _drop_unused_flows(op, live)
        elif op.next_op is not None:
            op.detach()
            op.erase(safe_erase=False)
