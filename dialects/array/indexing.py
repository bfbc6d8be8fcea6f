"""Ops that only renumber elements. They become arithmetic on subscripts, and move no data."""

from __future__ import annotations

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition, traits_def
from xdsl.traits import Pure

from ..syntax import require
from ..types import rank_of
from .base import ArrayOp, element_type


class IndexingOp(ArrayOp):
    @property
    def source(self) -> SSAValue:
        return self.arguments[0]

    def expect_source(self, scalars: int = 0, *, same_rank: bool = True) -> None:
        self.expect(tensors=1, scalars=scalars)
        require(self.tensors[0] is self.source, "the tensor must come first")
        require(element_type(self.source) == element_type(self.results[0]), "must keep the type")
        require(not same_rank or rank_of(self.source) == self.rank, "must keep the rank")


@irdl_op_definition
class ReshapeOp(IndexingOp):
    """The same elements, in C order, under another shape of the same size.

    %column = tr_array.reshape (%v) to (%n, %one) : tensor<?x?xf64>
    """

    name = "tr_array.reshape"
    traits = traits_def(Pure())

    def verify_(self) -> None:
        self.expect_source(same_rank=False)


@irdl_op_definition
class BroadcastOp(IndexingOp):
    """NumPy's `broadcast_to`: new axes come first, and an axis of extent 1 is repeated.

    Whether an extent is 1 need not be known before the program runs.

        %rows = tr_array.broadcast (%v) to (%m, %n) : tensor<?x?xf64>
    """

    name = "tr_array.broadcast"
    traits = traits_def(Pure())

    def verify_(self) -> None:
        self.expect_source(same_rank=False)
        require(rank_of(self.source) <= self.rank, "cannot drop axes")


@irdl_op_definition
class PermuteOp(IndexingOp):
    """Axis k of the result is axis `axes[k]` of the source.

    %t = tr_array.permute (%a) axes [1, 0] to (%n, %m) : tensor<?x?xf64>
    """

    name = "tr_array.permute"
    traits = traits_def(Pure())

    def verify_(self) -> None:
        self.expect_source()
        require(sorted(self.axes) == list(range(self.rank)), "must list each axis once")


@irdl_op_definition
class FlipOp(IndexingOp):
    """The listed axes run backwards.

    %mirrored = tr_array.flip (%a) axes [1] to (%m, %n) : tensor<?x?xf64>
    """

    name = "tr_array.flip"
    traits = traits_def(Pure())

    def verify_(self) -> None:
        self.expect_source()
        require(all(0 <= axis < self.rank for axis in self.axes), "no such axis")


@irdl_op_definition
class SliceOp(IndexingOp):
    """Along each axis, element i is the source's `start + i * step`. All starts come first.

    %odd = tr_array.slice (%v, %one, %two) to (%half) : tensor<?xf64>
    """

    name = "tr_array.slice"
    traits = traits_def(Pure())

    def verify_(self) -> None:
        self.expect_source(2 * self.rank)
        require(all(v.type == i64 for v in self.scalars), "starts and steps must be i64")


@irdl_op_definition
class PadOp(IndexingOp):
    """The source, amid copies of a scalar. For each axis, an i64 says how many come before it.

    %framed = tr_array.pad (%v, %zero_f64, %one) to (%n_plus_2) : tensor<?xf64>
    """

    name = "tr_array.pad"
    traits = traits_def(Pure())

    def verify_(self) -> None:
        self.expect_source(1 + self.rank)
        require(
            [v.type for v in self.scalars] == [element_type(self.source), *[i64] * self.rank],
            "takes an element, then an i64 an axis",
        )
