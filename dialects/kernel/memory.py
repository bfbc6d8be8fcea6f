"""Storage, atomics and copies. Scalars and vectors are loaded and stored by `tr_loop`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import (
    DenseArrayBase,
    MemRefType,
    NoneAttr,
    StringAttr,
    UnitAttr,
    f32,
    f64,
    i32,
    i64,
)
from xdsl.ir import SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import MemoryAllocEffect, MemoryReadEffect, MemoryWriteEffect

from ..syntax import require
from ..types import bits_of, bytes_of, element_of, is_float, static_extents
from .base import GLOBAL, REGISTER, SHARED, BodyOp, Place, Scope, space_of
from .threads import SCALARS

STORAGE_ALIGNMENT = 16
"""Bytes, of the start of each shared array."""


@irdl_op_definition
class StorageOp(BodyOp):
    """A dense array of static size and unknown contents, for each group or for each thread.

    It stands directly in the kernel's body. A ring of buffers for a multi-stage pipeline is shared
    storage whose first subscript is the step modulo the number of stages.

        %tile = tr_kernel.storage : memref<32x33xf32, "shared">
        %sums = tr_kernel.storage : memref<4xf32, "register">
    """

    name = "tr_kernel.storage"
    result = result_def(MemRefType)
    traits = traits_def(MemoryAllocEffect(), MemoryWriteEffect())

    @property
    def extents(self) -> tuple[int, ...]:
        return self.result.type.get_shape()

    @property
    def size(self) -> int:
        """In bytes."""
        return math.prod(self.extents) * bytes_of(self.result.type)

    @property
    def result_scope(self) -> Scope:
        return Scope.GROUP if space_of(self.result) == SHARED else Scope.THREAD

    def verify_(self) -> None:
        require(space_of(self.result) in (SHARED, REGISTER), 'must be "shared" or "register"')
        require(
            all(n > 0 for n in self.extents) and isinstance(self.result.type.layout, NoneAttr),
            "storage has static, positive extents and no layout",
        )
        require(element_of(self.result.type) in SCALARS[1:], "storage holds numbers")


@irdl_op_definition
class AtomicOp(BodyOp):
    """Combines a value into a global or shared element in one step, and gives the old element.

    It is atomic across the device, and orders no other access. Integers have 32 or 64 bits, and
    floats (f32, f64) only `add` and `exchange`. `cas` takes two values: it stores the second if the
    element equals the first.

        %old = tr_kernel.atomic add %bins[%i], %one : i32
    """

    name = "tr_kernel.atomic"
    WORDS: ClassVar = {
        "kind": ("add", "min", "max", "umin", "umax", "and", "or", "xor", "exchange", "cas")
    }
    kind = prop_def(StringAttr)
    inputs = var_operand_def()
    result = result_def()
    traits = traits_def(MemoryReadEffect(), MemoryWriteEffect())

    @property
    def place(self) -> Place:
        return self.places[0]

    @property
    def written(self) -> Sequence[SSAValue]:
        return [self.place.array]

    def verify_(self) -> None:
        self.verify_form(places=1, values=1 + (self.kind.data == "cas"))
        element = element_of(self.place.array.type)
        require(space_of(self.place.array) != REGISTER, "atomics need global or shared memory")
        require(element in (i32, i64, f32, f64), "atomics take elements of 32 or 64 bits")
        require(
            not is_float(element) or self.kind.data in ("add", "exchange"),
            f"atomic `{self.kind.data}` takes integers",
        )
        require(
            all(v.type == element for v in (*self.values, self.result)),
            "the values must have the element type of the array",
        )


class _Copy(BodyOp):
    inputs = var_operand_def()
    traits = traits_def(MemoryReadEffect(), MemoryWriteEffect())

    @property
    def source(self) -> Place:
        return self.places[0]

    @property
    def destination(self) -> Place:
        return self.places[1]

    @property
    def written(self) -> Sequence[SSAValue]:
        return [self.destination.array]

    def verify_places(self, values: int, asynchronous: bool) -> None:
        self.verify_form(places=2, values=values)
        source, destination = self.source.array, self.destination.array
        spaces = (space_of(source), space_of(destination))
        require(
            element_of(source.type) == element_of(destination.type),
            "a copy needs arrays of one element type",
        )
        require(
            spaces == (GLOBAL, SHARED) or not asynchronous,
            "an asynchronous copy goes from global to shared memory",
        )
        require(set(spaces) == {GLOBAL, SHARED}, "a copy goes between global and shared memory")


@irdl_op_definition
class CopyAsyncOp(_Copy):
    """One thread starts to copy `count` neighbouring elements, from global to shared memory.

    They lie along the destination's last axis, and along the last of the source's whose stride is
    known to be 1, or else its last.

    They make 4, 8 or 16 bytes, and the destination must be aligned to that size. The i64 operand,
    from 0 to `count`, says how many are read; zeros stand for the rest, and when it is 0 the
    source's subscripts may be anything. The source may have any stride and alignment: where
    `cp.async` cannot take it, or the architecture has none, the copy is made at once.

        tr_kernel.copy_async %a[%i, %j], %tile[%stage, %r, %c], %available count [8]
    """

    name = "tr_kernel.copy_async"
    SIZES: ClassVar = ("count",)
    count_attr = prop_def(DenseArrayBase.constr(i64), prop_name="count")

    @property
    def count(self) -> int:
        return self.sizes("count")[0]

    @property
    def available(self) -> SSAValue:
        return self.values[0]

    def verify_(self) -> None:
        self.verify_places(values=1, asynchronous=True)
        require(all(p.subscripts for p in self.places), "the arrays need an axis to copy along")
        require(self.available.type == i64, "the number of elements to read must be an i64")
        require(
            len(self.sizes("count")) == 1
            and self.count * bits_of(self.source.array.type) in (32, 64, 128),
            "an asynchronous copy moves 4, 8 or 16 bytes",
        )


@irdl_op_definition
class CopyTileOp(_Copy):
    """The threads of a group share the copying of a tile, which lies along the arrays' last axes.

    Where it sticks out of the global array, zeros are read and nothing is written. It stands for no
    barrier. `tr-expand-collectives` makes loads and stores of it or, with `async`, `copy_async`.

        tr_kernel.copy_tile async %a[%i, %j], %tile[%stage, %zero, %zero] extents [64, 32]
    """

    name = "tr_kernel.copy_tile"
    FLAGS: ClassVar = ("async",)
    SIZES: ClassVar = ("extents",)
    asynchronous = opt_prop_def(UnitAttr, prop_name="async")
    extents_attr = prop_def(DenseArrayBase.constr(i64), prop_name="extents")

    @property
    def extents(self) -> tuple[int, ...]:
        return self.sizes("extents")

    @property
    def together(self) -> Scope:
        return Scope.GROUP

    @property
    def agreed(self) -> Sequence[SSAValue]:
        return self.operands

    def verify_(self) -> None:
        self.verify_places(values=0, asynchronous=self.asynchronous is not None)
        require(
            0 < len(self.extents) <= min(len(place.subscripts) for place in self.places)
            and min(self.extents) > 0,
            "a tile has positive extents, and no more axes than either array",
        )
        for place in self.places:
            require_room(place.array, self.extents)


def require_room(array: SSAValue, tile: Sequence[int]) -> None:
    if space_of(array) != GLOBAL:
        room = static_extents(array.type)[-len(tile) :]
        require(
            all(n <= (extent or 0) for n, extent in zip(tile, room)),
            f"a tile of {list(tile)} does not fit in storage of {list(room)}",
        )


@irdl_op_definition
class CommitOp(BodyOp):
    """Closes a batch: the asynchronous copies that this thread has started since the last one.

    tr_kernel.commit
    """

    name = "tr_kernel.commit"
    traits = traits_def(MemoryWriteEffect())


@irdl_op_definition
class WaitOp(BodyOp):
    """Waits for all of this thread's batches but the latest `pending`.

    Other threads see those copies only after a barrier that follows.

        tr_kernel.wait pending [1]
    """

    name = "tr_kernel.wait"
    SIZES: ClassVar = ("pending",)
    pending_attr = prop_def(DenseArrayBase.constr(i64), prop_name="pending")
    traits = traits_def(MemoryReadEffect(), MemoryWriteEffect())

    @property
    def pending(self) -> int:
        return self.sizes("pending")[0]

    def verify_(self) -> None:
        require(
            len(self.sizes("pending")) == 1 and self.pending >= 0,
            "the number of pending batches cannot be negative",
        )
