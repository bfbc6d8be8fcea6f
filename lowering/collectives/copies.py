"""Share the copying of a tile among a group's threads, in chunks of up to 16 bytes.

                                   for chunk in thread, thread + threads, ...:
    copy_tile a[i, j], s    ->         row, column = where that chunk starts
                                       s[row, column + lanes] = a[i + row, j + column + lanes]

Neighbouring threads take neighbouring chunks, so a warp reads whole sectors.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import SSAValue

from ...dialects import kernel
from ...dialects.builder import Builder
from ...dialects.linear import Linear
from ...dialects.types import bits_of
from ...transforms.patterns import Patterns, Replacement
from ...transforms.regions import both
from ..gpu.alignment import Multiples
from ..registers import remainder
from .places import alignment, inside, kernel_of, moved, thread_number

COPIES = Patterns()
_UNROLLED_ROUNDS = 8
_LEAST_ASYNC_BITS = 32


@dataclass(frozen=True)
class _Chunk:
    op: kernel.CopyTileOp
    offsets: Sequence[Linear]
    count: int

    def copy(self, b: Builder, masked: bool) -> Sequence[SSAValue]:
        *rows, column = self.offsets
        offsets = [*rows, column + b.lane_numbers(self.count) if self.count > 1 else column]
        (source, read), (destination, written) = (
            (place.array, moved(place, offsets)) for place in self.op.places
        )
        value = b.load(source, read, inside(b, source, read) if masked else None, self.count)
        b.store(value, destination, written, inside(b, destination, written) if masked else None)
        return ()

    def copy_now(self, b: Builder, outer: kernel.Place) -> None:
        if self.count == 1:
            self.copy(b, masked=True)
            return
        *rows, column = moved(outer, self.offsets)
        last = inside(b, outer.array, [*rows, column + (self.count - 1)])
        whole = both(b, last, b.cmp("sge", b.linear(column), 0))
        assert whole is not None
        b.branch(whole, lambda b: self.copy(b, masked=False), lambda b: self.copy(b, masked=True))

    def start(self, b: Builder) -> Sequence[SSAValue]:
        source, destination = self.op.places
        *rows, column = read = moved(source, self.offsets)
        first, width = b.linear(column), b.dim(source.array, len(rows))
        begins = both(b, inside(b, source.array, rows), b.cmp("ult", first, width))
        assert begins is not None
        available = b.select(begins, b.min(b.sub(width, first), self.count), 0)
        written = moved(destination, self.offsets)
        places = [source.array, *map(b.linear, read), destination.array, *map(b.linear, written)]
        b.create(kernel.CopyAsyncOp, [*places, available], count=kernel.integers([self.count]))
        return ()

    def copy_later(self, b: Builder) -> None:
        source = self.op.source
        if Multiples()[source.subscripts[-1]] % self.count == 0:
            self.start(b)
        else:  # the chunk may straddle the start of a row, and zeros can only come last
            early = b.cmp("slt", b.linear(moved(source, self.offsets)[-1]), 0)
            b.branch(early, lambda b: self.copy(b, masked=True), self.start)


def _position(b: Builder, number: SSAValue, extents: Sequence[int]) -> list[Linear]:
    position: list[Linear] = []
    for extent in reversed(extents[1:]):
        position.insert(0, Linear.of(remainder(b, number, extent)))
        number = b.div(number, extent)
    return [Linear.of(number), *position]


@COPIES.on(kernel.CopyTileOp)
def _copy_tile(op: kernel.CopyTileOp, b: Builder) -> Replacement:
    outer, shared = sorted(op.places, key=lambda p: kernel.space_of(p.array) == kernel.SHARED)
    bits, owner = bits_of(shared.array.type), kernel_of(op)
    count = math.gcd(alignment(shared) * 8 // bits, op.extents[-1])
    chunks = [*op.extents[:-1], op.extents[-1] // count]
    threads, total = owner.group_size, math.prod(chunks)

    def copy(b: Builder, position: Sequence[Linear]) -> None:
        chunk = _Chunk(op, [*position[:-1], position[-1] * count], count)
        if op.asynchronous is not None and count * bits >= _LEAST_ASYNC_BITS:
            chunk.copy_later(b)
        else:
            chunk.copy_now(b, outer)

    thread = thread_number(b, owner.threads)
    rows_a_round, ragged = divmod(threads, math.prod(chunks[1:]))
    if ragged or total % threads or total > threads * _UNROLLED_ROUNDS:
        loop = b.loop(thread, total, threads)
        body = b.inside(loop.block)
        copy(body, _position(body, loop.counter, chunks))
        body.end()
    else:
        row, *rest = _position(b, thread, chunks)
        for first in range(0, chunks[0], rows_a_round):
            copy(b, [row + first, *rest])
    return ()
