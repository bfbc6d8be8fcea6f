"""Which accesses happen before which.

An access is recorded as one integer: block, thread and time, from the top bits down. Time counts
the launch's memory instructions. Synchronising leaves a stamp, which says that what certain threads
did before that time is now ordered before what certain others do next.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ...target import WARP
from .syntax import Statement
from .types import Array, Lanes

TIME_BITS = 27
BLOCK_SHIFT = TIME_BITS + 10
MAX_BLOCKS = 1 << 63 - BLOCK_SHIFT


def unpack(records: Array) -> tuple[Array, Array, Array]:
    return records >> BLOCK_SHIFT, (records >> TIME_BITS) & 1023, records & (1 << TIME_BITS) - 1


class Timeline:
    """The part of the order that spans a whole launch."""

    def __init__(self, blocks: int, threads: int) -> None:
        self.shape = blocks, threads
        self.statements: list[Statement | None] = [None]
        """By time. No access has time 0, so the record 0 stands for none."""
        self.any_published = False

    @cached_property
    def published(self) -> Array:
        """For each block and thread, the stamp of a fence that an atomic write has followed."""
        return np.zeros(self.shape, np.int32)


class Clocks:
    """The stamps of one batch of blocks."""

    def __init__(self, timeline: Timeline, first: int, block: Array, thread: Array) -> None:
        self.timeline, self.first, self.block, self.thread = timeline, first, block, thread
        self.identity: Array = ((block + first) << BLOCK_SHIFT) + (thread << TIME_BITS)
        self.blocks, self.threads = int(block[-1]) + 1, timeline.shape[1]
        self.warps = -(-self.threads // WARP)
        self.warp: Array = block * self.warps + thread // WARP
        self.of_block: Array = np.zeros(len(block), np.int64)
        """For each lane, the stamp on all threads of its block."""
        self.of_warps: Array = np.zeros((self.blocks * self.warps, self.warps), np.int64)
        """For each warp, the stamp on each warp of its block."""
        self.of_lanes: Array | None = None
        """For each lane, the stamp on each lane of its warp."""
        self.finer = False
        """Whether less than a whole block has synchronised."""
        self.fenced: Array | None = None
        self.acquired: Array = np.zeros(self.blocks, bool)

    @property
    def now(self) -> int:
        return len(self.timeline.statements)

    def ordered(self, earlier: Array, records: Array, lanes: Lanes) -> Array:
        """Whether each earlier access is the lane's own, or a barrier lies between them."""
        difference = earlier ^ records
        same_block = difference < 1 << BLOCK_SHIFT
        stamped = (earlier & (1 << TIME_BITS) - 1) < self.of_block.take(lanes)
        result = (difference < 1 << TIME_BITS) | (earlier == 0) | (same_block & stamped)
        if self.finer and len(rest := np.flatnonzero(same_block & ~result)):
            result[rest] = self._ordered_by_warps(earlier[rest], lanes[rest])
        return result

    def _ordered_by_warps(self, earlier: Array, lanes: Lanes) -> Array:
        _, thread, time = unpack(earlier)
        result = time < self.of_warps[self.warp[lanes], thread // WARP]
        if self.of_lanes is not None:
            same_warp = thread // WARP == self.thread[lanes] // WARP
            result |= same_warp & (time < self.of_lanes[lanes, thread % WARP])
        return result

    def handed_over(self, earlier: Array, lanes: Lanes) -> Array:
        """Whether each earlier access was fenced and signalled, and the lane's block has looked."""
        if not self.timeline.any_published:
            return np.zeros(len(lanes), bool)
        block, thread, time = unpack(earlier)
        return self.acquired[self.block[lanes]] & (time < self.timeline.published[block, thread])

    def synchronise_blocks(self, lanes: Lanes) -> None:
        self.of_block[lanes] = self.now

    def synchronise_lanes(self, lanes: Lanes, masks: Array, teams: Array) -> None:
        """Each team is the lanes of one warp that gave one mask."""
        self.finer = True
        if (masks == 0xFFFFFFFF).all():
            self.of_warps[self.warp[lanes], self.thread[lanes] // WARP] = self.now
            return
        if self.of_lanes is None:
            self.of_lanes = np.zeros((len(self.block), WARP), np.int32)
        known = np.zeros((teams.max() + 1, WARP), np.int32)
        np.maximum.at(known, teams, self.of_lanes[lanes])
        known[teams, self.thread[lanes] % WARP] = self.now
        self.of_lanes[lanes] = known[teams]

    def knowledge(self, lanes: Lanes) -> Array:
        """The stamps, on each warp of their block, that lanes bring to a named barrier."""
        known = self.of_warps[self.warp[lanes]]
        known[np.arange(len(lanes)), self.thread[lanes] // WARP] = self.now
        return known

    def learn(self, lanes: Lanes, known: Array) -> None:
        self.finer = True
        warps = self.warp[lanes]
        self.of_warps[warps] = np.maximum(self.of_warps[warps], known)

    def fence(self, lanes: Lanes) -> None:
        """A fence covers the lane's own accesses, and those that barriers put before them."""
        if self.fenced is None:
            self.fenced = np.zeros(len(self.block), np.int64)
        known = np.zeros((self.blocks, self.warps), np.int64)
        stamps = np.maximum(self.of_warps[self.warp[lanes]], self.of_block[lanes, None])
        np.maximum.at(known, self.block[lanes], stamps)
        np.maximum(self.fenced, known[self.block, self.thread // WARP], out=self.fenced)
        self.fenced[lanes] = self.now

    def publish(self, lanes: Lanes) -> None:
        """Notes an atomic write."""
        if self.fenced is not None:
            blocks = np.unique(self.block[lanes])
            fenced = self.fenced.reshape(self.blocks, self.threads)
            self.timeline.published[self.first + blocks] = fenced[blocks]
            self.timeline.any_published = True

    def acquire(self, lanes: Lanes) -> None:
        """Notes an atomic read."""
        if self.timeline.any_published:
            self.acquired[self.block[lanes]] = True
