"""The type of a matrix that the lanes of a warp hold between them."""

from __future__ import annotations

from dataclasses import dataclass, replace

from xdsl.ir import Attribute, Data, SSAValue, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ..syntax import require
from ..types import bits_of
from .layouts import ACROSS, ALONG, ELEMENTS, LAYOUTS, SHAPES, Element, Instruction


@dataclass(frozen=True)
class Fragment:
    """A whole number of blocks of a layout. An accumulator may also be one row or one column, which
    every lane that would have a part of that row or column then holds.
    """

    layout: str
    rows: int
    columns: int
    element_name: str

    def __str__(self) -> str:
        return f"{self.layout}, {self.rows}, {self.columns}, {self.element_name}"

    @property
    def extents(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def element(self) -> Element:
        return ELEMENTS[self.element_name]

    @property
    def across(self) -> int:
        return LAYOUTS[self.layout].across

    @property
    def run(self) -> int:
        return LAYOUTS[self.layout].run or max(1, 32 // self.element.bits)

    @property
    def is_accumulator(self) -> bool:
        return LAYOUTS[self.layout].run is not None

    @property
    def stored_extents(self) -> tuple[int, int]:
        """With k counted in bytes, where elements are packed."""
        packing = self.element.packing
        rows, columns = self.extents
        return (rows // packing, columns) if self.across else (rows, columns // packing)

    @property
    def blocks(self) -> list[tuple[int, int]]:
        """Where each block starts, across and along, in the order of the registers."""
        across, along = self.extents[self.across], self.extents[1 - self.across]
        return [(a, b) for b in range(0, along, ALONG * self.run) for a in range(0, across, ACROSS)]

    @property
    def block_registers(self) -> int:
        return self.run * self.element.bits // bits_of(self.element.register)

    @property
    def registers(self) -> list[Attribute]:
        """The types of one lane's share."""
        return [self.element.register] * (len(self.blocks) * self.block_registers)

    def transposed(self) -> Fragment:
        layout = LAYOUTS[self.layout].transposed
        return replace(self, layout=layout, rows=self.columns, columns=self.rows)

    def verify(self) -> None:
        require(self.layout in LAYOUTS, f"a fragment's layout is one of {', '.join(LAYOUTS)}")
        require(self.element_name in ELEMENTS, f"a fragment holds one of {', '.join(ELEMENTS)}")
        require(
            self.element.bits >= 16 or not self.is_accumulator,
            f"an accumulator cannot hold {self.element_name}",
        )
        block = (ACROSS, ALONG * self.run)[:: -1 if self.across else 1]
        require(
            all(
                (n > 0 and n % size == 0) or (n == 1 and self.is_accumulator)
                for n, size in zip(self.extents, block)
            ),
            f"a fragment `{self.layout}` of {self.element_name} is made of blocks of "
            f"{block[0]} by {block[1]}, so it cannot be {self.rows} by {self.columns}",
        )


@irdl_attr_definition
class FragmentType(Data[Fragment], TypeAttribute):
    """A layout (a, b, c or ct), rows, columns and an element.

    !tr_mma.fragment<a, 16, 16, f16>
    """

    name = "tr_mma.fragment"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Fragment:
        def extent() -> int:
            number = parser.parse_integer(allow_boolean=False)
            parser.parse_punctuation(",")
            return number

        with parser.in_angle_brackets():
            layout = parser.parse_identifier()
            parser.parse_punctuation(",")
            return Fragment(layout, extent(), extent(), parser.parse_identifier())

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")

    def verify(self) -> None:
        self.data.verify()


def is_fragment(value: SSAValue) -> bool:
    return isinstance(value.type, FragmentType)


def fragment_of(value: SSAValue) -> Fragment:
    require(isinstance(value.type, FragmentType), f"expected a fragment, not {value.type}")
    assert isinstance(value.type, FragmentType)
    return value.type.data


def operands_of(instruction: Instruction) -> tuple[Fragment, Fragment, Fragment]:
    """The A, B and C that one instruction takes."""
    shape = SHAPES[instruction.shape]
    return (
        Fragment("a", shape.m, shape.k, instruction.inputs),
        Fragment("b", shape.k, shape.n, instruction.inputs),
        Fragment(shape.accumulator, shape.m, shape.n, instruction.accumulator),
    )
