"""Ops on whole fragments, of the size of one instruction or of any tile that is made of such."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.ir import Block, SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import HasParent, IsTerminator

from ..kernel import COMBINERS, REGISTER, BodyOp, Place, Scope, combiner, is_arithmetic, space_of
from ..kernel.memory import require_room
from ..syntax import require
from ..types import element_of, lanes_of
from .lanes import BITWISE, WarpOp, require_instruction
from .layouts import SHAPES, Instruction
from .types import Fragment, FragmentType, fragment_of, operands_of


class TileOp(WarpOp):
    """The lanes of the warp must agree on its subscripts and scalars."""

    @property
    def agreed(self) -> Sequence[SSAValue]:
        return self.operands

    @property
    def result_scope(self) -> Scope:
        return Scope.WARP


class Transfer(TileOp):
    """Between a fragment and a tile that lies along the last two axes of an array.

    The tile starts at the subscripts. With `transposed`, the array holds the transposed matrix.
    Where it sticks out of a global array, zeros are read and nothing is written. It must lie wholly
    inside a shared one. Elements below a byte need k along the last axis, where subscripts count
    bytes.
    """

    FLAGS: ClassVar = ("transposed",)
    transposed = opt_prop_def(UnitAttr)
    inputs = var_operand_def()

    @property
    def place(self) -> Place:
        return self.places[0]

    @property
    def fragment(self) -> SSAValue:
        return self.results[0] if self.results else self.values[0]

    @property
    def in_memory(self) -> Fragment:
        """The same registers, as the matrix that the array holds."""
        fragment = fragment_of(self.fragment)
        return fragment.transposed() if self.transposed else fragment

    def verify_(self) -> None:
        self.verify_form(places=1, values=1 - len(self.results))
        array, fragment = self.place.array, self.in_memory
        require(
            space_of(array) != REGISTER and len(self.place.subscripts) >= 2,
            "a fragment needs a global or shared array of two or more axes",
        )
        require(
            element_of(array.type) == fragment.element.stored,
            f"a fragment of {fragment.element_name} needs an array of {fragment.element.stored}, "
            f"not of {element_of(array.type)}",
        )
        require(
            fragment.element.packing == 1 or fragment.across == 0,
            f"{fragment.element_name} is packed along k, which must be the array's last axis",
        )
        require_room(array, fragment.stored_extents)


@irdl_op_definition
class LoadOp(Transfer):
    """Reads a fragment, by `ldmatrix` where that is possible.

    %b = tr_mma.load transposed %tile[%n, %k] : !tr_mma.fragment<b, 16, 8, f16>
    """

    name = "tr_mma.load"
    result = result_def(FragmentType)


@irdl_op_definition
class StoreOp(Transfer):
    """Writes a fragment.

    tr_mma.store %c, %out[%i, %j]
    """

    name = "tr_mma.store"

    @property
    def written(self) -> Sequence[SSAValue]:
        return [self.place.array]


@irdl_op_definition
class FillOp(TileOp):
    """A fragment with one value everywhere. For elements of a byte or less it is a byte of them.

    %c = tr_mma.fill %zero : !tr_mma.fragment<c, 16, 8, f32>
    """

    name = "tr_mma.fill"
    value = operand_def()
    result = result_def(FragmentType)

    def verify_(self) -> None:
        stored = fragment_of(self.result).element.stored
        require(self.value.type == stored, f"this fragment is filled with an {stored}")


@irdl_op_definition
class MatmulOp(TileOp):
    """`a @ b + c`, by instructions of the given shape, of which the extents are multiples.

    Products are exact and are summed in any order. For b1, `xor` or `and` follows the shape.

        %d = tr_mma.matmul m16n8k16 %a, %b, %c : !tr_mma.fragment<c, 32, 32, f32>
    """

    name = "tr_mma.matmul"
    WORDS: ClassVar = {"shape": tuple(SHAPES), "bitwise": BITWISE}
    shape = prop_def(StringAttr)
    bitwise = opt_prop_def(StringAttr)
    a = operand_def(FragmentType)
    b = operand_def(FragmentType)
    c = operand_def(FragmentType)
    result = result_def(FragmentType)

    @property
    def instruction(self) -> Instruction:
        inputs, accumulator = (fragment_of(value).element_name for value in (self.a, self.c))
        return Instruction(self.shape.data, inputs, accumulator, self.word("bitwise"))

    def verify_(self) -> None:
        self.verify_form()
        require_instruction(self.instruction)
        a, b, c = given = [fragment_of(value) for value in self.operands]
        for name, fragment, unit in zip("ABC", given, operands_of(self.instruction)):
            require(
                replace(fragment, rows=unit.rows, columns=unit.columns) == unit
                and fragment.rows % unit.rows == fragment.columns % unit.columns == 0,
                f"`{self.instruction}` needs its {name} made of <{unit}>, not <{fragment}>",
            )
        require(
            (a.rows, b.columns) == c.extents and a.columns == b.rows,
            f"cannot multiply {a.extents} by {b.extents} into {c.extents}",
        )
        require(self.result.type == self.c.type, "the result must have the accumulator's type")


@irdl_op_definition
class TransposeOp(TileOp):
    """The transposed matrix. Nothing moves: layouts a and b change places, as do c and ct.

    %b = tr_mma.transpose %a : !tr_mma.fragment<b, 8, 16, f16>
    """

    name = "tr_mma.transpose"
    input = operand_def(FragmentType)
    result = result_def(FragmentType)

    def verify_(self) -> None:
        wanted = fragment_of(self.input).transposed()
        require(fragment_of(self.result) == wanted, f"the result must be <{wanted}>")


def _require_collapsed(whole: Fragment, line: Fragment) -> None:
    require(
        whole.is_accumulator
        and replace(line, rows=whole.rows, columns=whole.columns) == whole
        and all(n in (1, extent) for n, extent in zip(line.extents, whole.extents)),
        f"<{line}> is not a row, a column or an element of the accumulator <{whole}>",
    )


@irdl_op_definition
class ReduceOp(TileOp):
    """Combines an accumulator's elements, in any order, along each axis that becomes 1 long.

    %largest = tr_mma.reduce max %c : !tr_mma.fragment<c, 16, 1, f32>
    """

    name = "tr_mma.reduce"
    WORDS: ClassVar = {"kind": tuple(COMBINERS)}
    kind = prop_def(StringAttr)
    input = operand_def(FragmentType)
    result = result_def(FragmentType)

    def verify_(self) -> None:
        self.verify_form()
        _require_collapsed(fragment_of(self.input), fragment_of(self.result))
        combiner(self.kind.data, fragment_of(self.input).element.stored)


@irdl_op_definition
class BroadcastOp(TileOp):
    """Repeats an accumulator along its axes of extent 1.

    %all = tr_mma.broadcast %largest : !tr_mma.fragment<c, 16, 8, f32>
    """

    name = "tr_mma.broadcast"
    input = operand_def(FragmentType)
    result = result_def(FragmentType)

    def verify_(self) -> None:
        _require_collapsed(fragment_of(self.result), fragment_of(self.input))


@irdl_op_definition
class MapOp(TileOp):
    """Applies scalar arithmetic to the matching elements of fragments.

    The region takes an element of each, as arrays store it. All the fragments must put an element
    in the same lane, as an accumulator and an A of 16 bits do: so one product can feed the next.

        %h = tr_mma.map %c : !tr_mma.fragment<a, 16, 16, f16> {
        ^bb0(%x: f32):
          %y = arith.truncf %x : f32 to f16
          tr_mma.yield %y
        }
    """

    name = "tr_mma.map"
    inputs = var_operand_def(FragmentType)
    result = result_def(FragmentType)
    body = region_def("single_block")

    @property
    def block(self) -> Block:
        return self.body.block

    @property
    def agreed(self) -> Sequence[SSAValue]:
        return [value for op in self.block.ops for value in op.operands]

    def verify_(self) -> None:
        result, inputs = fragment_of(self.result), [fragment_of(v) for v in self.inputs]
        require(bool(inputs), "needs a fragment to map")
        for fragment in inputs:
            require(
                (fragment.extents, fragment.across, fragment.run)
                == (result.extents, result.across, result.run),
                f"<{fragment}> and <{result}> do not put their elements in the same lanes",
            )
        require(
            all(f.element.packing == 1 for f in (result, *inputs)), "cannot map packed elements"
        )
        end = self.block.last_op
        require(
            list(self.block.arg_types) == [fragment.element.stored for fragment in inputs]
            and isinstance(end, YieldOp)
            and end.value.type == result.element.stored,
            "the region must take an element of each operand, and yield one of the result",
        )
        require(
            all(
                is_arithmetic(op) and lanes_of(op.results[0].type) == 1
                for op in self.block.ops
                if op is not end
            ),
            "the region may hold only scalar arithmetic",
        )


@irdl_op_definition
class YieldOp(BodyOp):
    """Ends the region of a map with an element of its result.

    tr_mma.yield %y
    """

    name = "tr_mma.yield"
    value = operand_def()
    traits = traits_def(IsTerminator(), HasParent(MapOp))
