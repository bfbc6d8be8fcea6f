"""Finds two accesses to one place that nothing orders, whichever of them happened to run first.

For each kind of access, a cell of memory remembers two of those that no later one of that kind is
ordered after: by the lowest thread and by the highest. If the set spans several threads, warps or
blocks then so does that pair, so one of the two differs in that way from any newcomer.
"""

from __future__ import annotations

from enum import Enum

import numpy as np

from .ordering import BLOCK_SHIFT, Clocks
from .types import Array, Fault, Lanes


class Access(Enum):
    READ = "read"
    WRITE = "write"
    ATOMIC = "atomic write"
    PROBE = "atomic access"
    """An atomic load, or a compare-and-swap: compilers start its loop with a plain load."""


_CONFLICTS = {
    Access.READ: (Access.WRITE, Access.ATOMIC),
    Access.WRITE: tuple(Access),
    Access.ATOMIC: (Access.WRITE, Access.READ),
    Access.PROBE: (Access.WRITE,),
}


class Shadow:
    """The accesses to one region. Its cells are as wide as the narrowest access so far."""

    def __init__(self, space: str, size: int) -> None:
        self.space, self.size = space, size
        self.grain = 16
        self.tables: dict[Access, tuple[Array, Array]] = {}

    def visit(
        self,
        clocks: Clocks,
        access: Access,
        lanes: Lanes,
        offsets: Array,
        size: int,
        unchanged: Array | None = None,
    ) -> None:
        """Checks and records an access. `unchanged` marks writes of what was there already."""
        cells, width = self._cells(offsets, size), size // self.grain
        lanes = lanes.repeat(width) if width > 1 else lanes
        records = clocks.identity.take(lanes) + clocks.now
        for other in _CONFLICTS[access]:
            for table in self.tables.get(other, ()):
                earlier = table.take(cells)
                safe = clocks.ordered(earlier, records, lanes)
                if other is Access.WRITE and unchanged is not None:
                    safe |= unchanged.repeat(width) & (earlier ^ records < 1 << BLOCK_SHIFT)
                if not safe.all():
                    self._judge(clocks, access, other, lanes[~safe], earlier[~safe])
        self._record(clocks, access, lanes, cells, records)

    def compare_writers(self, clocks: Clocks, lanes: Lanes, offsets: Array, lost: Array) -> None:
        """Checks the lanes of the write just recorded against each other.

        `lost` marks those whose value another's replaced.
        """
        records = clocks.identity.take(lanes) + clocks.now
        for table in self.tables[Access.WRITE]:
            rivals = table.take(offsets // self.grain)
            clash = (lost & (rivals != records)) | (rivals ^ records >= 1 << BLOCK_SHIFT)
            if clash.any():
                self._judge(clocks, Access.WRITE, Access.WRITE, lanes[clash], rivals[clash])

    def _cells(self, offsets: Array, size: int) -> Array:
        if size < self.grain:
            factor, self.grain = self.grain // size, size
            for access, (low, high) in self.tables.items():
                self.tables[access] = low.repeat(factor), high.repeat(factor)
        first = offsets // self.grain
        if size == self.grain:
            return first
        return (first[:, None] + np.arange(size // self.grain)).reshape(-1)

    def _judge(
        self, clocks: Clocks, access: Access, other: Access, lanes: Lanes, earlier: Array
    ) -> None:
        if not (safe := clocks.handed_over(earlier, lanes)).all():
            first = safe.argmin()
            message = (
                f"race in {self.space} memory: nothing orders this {access.value} "
                f"and another thread's {other.value}"
            )
            raise Fault(message, int(lanes[first]), int(earlier[first]))

    def _record(
        self, clocks: Clocks, access: Access, lanes: Lanes, cells: Array, records: Array
    ) -> None:
        if access not in self.tables:
            count = self.size // self.grain
            self.tables[access] = np.zeros(count, np.int64), np.zeros(count, np.int64)
        lowest = highest = records
        low, high = self.tables[access]
        for earlier in low.take(cells), high.take(cells):
            if earlier.any():
                kept = np.where(clocks.ordered(earlier, records, lanes), records, earlier)
                lowest, highest = np.minimum(lowest, kept), np.maximum(highest, kept)
        low[cells], high[cells] = lowest, highest
        np.minimum.at(low, cells, lowest)
        np.maximum.at(high, cells, highest)
