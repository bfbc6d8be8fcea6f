"""The per-lane ops, each of which is one PTX instruction, and the way to and from fragments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import StringAttr, UnitAttr, i32
from xdsl.ir import SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect

from ..kernel import SHARED, BodyOp, Place, Scope, space_of
from ..syntax import require
from ..types import bits_of
from .layouts import ELEMENTS, SHAPES, Instruction, why_missing
from .types import FragmentType, fragment_of, operands_of

BITWISE = ("xor", "and", "")


class WarpOp(BodyOp):
    """All 32 lanes of a warp run it together. The effect keeps it from being moved."""

    traits = traits_def(MemoryReadEffect(), MemoryWriteEffect())

    @property
    def together(self) -> Scope:
        return Scope.WARP


def require_instruction(instruction: Instruction) -> None:
    reason = why_missing(instruction)
    require(reason is None, reason or "")


@irdl_op_definition
class RawOp(WarpOp):
    """`mma.sync.aligned` with a row-major A and a column-major B, on one lane's registers.

    The words are the shape, the inputs' element, the accumulator's and, for b1, `xor` or `and`. The
    operands are the registers of A, B and C in PTX's order, and the results are those of D. A
    register is f64 for f64, f32 for an f32 accumulator, and otherwise i32. Integer sums wrap.

        %d0, %d1, %d2, %d3 = tr_mma.raw m16n8k8 f16 f32 %a0, %a1, %b, %c0, %c1, %c2, %c3
            : f32, f32, f32, f32
    """

    name = "tr_mma.raw"
    WORDS: ClassVar = {
        "shape": tuple(name for name, shape in SHAPES.items() if shape.native is None),
        "inputs": tuple(ELEMENTS),
        "accumulator": tuple(ELEMENTS),
        "bitwise": BITWISE,
    }
    shape = prop_def(StringAttr)
    inputs = prop_def(StringAttr)
    accumulator = prop_def(StringAttr)
    bitwise = opt_prop_def(StringAttr)
    registers = var_operand_def()
    outputs = var_result_def()

    @property
    def instruction(self) -> Instruction:
        return Instruction(*map(self.word, self.WORDS))

    @property
    def matrices(self) -> tuple[Sequence[SSAValue], Sequence[SSAValue], Sequence[SSAValue]]:
        """The registers of A, of B and of C."""
        a, b, _ = (len(fragment.registers) for fragment in operands_of(self.instruction))
        return self.operands[:a], self.operands[a : a + b], self.operands[a + b :]

    def verify_(self) -> None:
        self.verify_form()
        require_instruction(self.instruction)
        a, b, c = (fragment.registers for fragment in operands_of(self.instruction))
        require(
            list(self.operand_types) == [*a, *b, *c] and list(self.result_types) == c,
            f"`{self.instruction}` takes {len(a)} {a[0]} for A, {len(b)} {b[0]} for B and "
            f"{len(c)} {c[0]} for C",
        )


@irdl_op_definition
class LoadMatrixOp(WarpOp):
    """`ldmatrix`: loads 1, 2 or 4 matrices of 8 rows of 16 bytes from shared memory.

    Lane `8 * m + r` names the start of row `r` of matrix `m`, which must be aligned to 16 bytes.
    Every lane must name such a row, even if it is not used. In its result `m`, lane `l` gets 4
    bytes of row `l // 4`, from byte `l % 4 * 4`. With `transposed`, each matrix is first transposed
    as 8 by 8 elements of 16 bits.

        %r0, %r1 = tr_mma.ldmatrix transposed %tile[%row, %column] : i32, i32
    """

    name = "tr_mma.ldmatrix"
    FLAGS: ClassVar = ("transposed",)
    transposed = opt_prop_def(UnitAttr)
    inputs = var_operand_def()
    outputs = var_result_def(i32)

    @property
    def place(self) -> Place:
        return self.places[0]

    def verify_(self) -> None:
        self.verify_form(places=1, values=0)
        require(
            space_of(self.place.array) == SHARED and bool(self.place.subscripts),
            "ldmatrix reads rows of a shared array",
        )
        require(bits_of(self.place.array.type) <= 32, "ldmatrix reads elements of at most 32 bits")
        require(len(self.outputs) in (1, 2, 4), "ldmatrix loads 1, 2 or 4 matrices")


@irdl_op_definition
class PackOp(WarpOp):
    """The fragment of which these are one lane's registers.

    %a = tr_mma.pack %r0, %r1 : !tr_mma.fragment<a, 16, 8, f16>
    """

    name = "tr_mma.pack"
    registers = var_operand_def()
    result = result_def(FragmentType)

    @property
    def result_scope(self) -> Scope:
        return Scope.WARP

    def verify_(self) -> None:
        _require_registers(self.result, self.registers)


@irdl_op_definition
class UnpackOp(WarpOp):
    """This lane's registers of a fragment.

    %c0, %c1 = tr_mma.unpack %c : f64, f64
    """

    name = "tr_mma.unpack"
    fragment = operand_def(FragmentType)
    registers = var_result_def()

    @property
    def agreed(self) -> Sequence[SSAValue]:
        return self.operands

    def verify_(self) -> None:
        _require_registers(self.fragment, self.registers)


def _require_registers(fragment: SSAValue, registers: Sequence[SSAValue]) -> None:
    wanted = fragment_of(fragment).registers
    require(
        [register.type for register in registers] == wanted,
        f"each lane holds this fragment in {len(wanted)} registers of {wanted[0]}",
    )
