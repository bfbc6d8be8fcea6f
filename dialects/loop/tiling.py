"""How a contraction is laid on a GPU: an attribute of its outermost loop, until it is a kernel."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import DenseArrayBase, i64
from xdsl.ir import Operation

from ...target import WARP

_NAMES = {False: "tr_loop.share_tiles", True: "tr_loop.tensorize"}


@dataclass(frozen=True)
class Tiling:
    """Its numbers, in order, under the name of its step.

    {tr_loop.tensorize = array<i64: 128, 128, 32, 64, 64, 4>}
    """

    tile: tuple[int, ...]
    """The rows and columns of a group's outputs, and the terms that it stages at a time."""
    each: tuple[int, ...]
    """The rows and columns of a thread's outputs or, on the tensor cores, of a warp's."""
    stages: int
    """The tiles of each operand that are in shared memory, or on their way."""
    tensor: bool

    @property
    def workers(self) -> tuple[int, int]:
        """The threads, or warps, down a tile and across it."""
        return self.tile[0] // self.each[0], self.tile[1] // self.each[1]

    @property
    def threads(self) -> int:
        return self.workers[0] * self.workers[1] * (WARP if self.tensor else 1)

    def mark(self, loop: Operation) -> None:
        numbers = [*self.tile, *self.each, self.stages]
        loop.attributes[_NAMES[self.tensor]] = DenseArrayBase.from_list(i64, numbers)


def tiling_of(loop: Operation) -> Tiling | None:
    for tensor, name in _NAMES.items():
        found = loop.attributes.get(name)
        numbers = tuple(map(int, found.get_values())) if isinstance(found, DenseArrayBase) else ()
        if len(numbers) == 6:
            return Tiling(numbers[:3], numbers[3:5], numbers[5], tensor)
    return None
