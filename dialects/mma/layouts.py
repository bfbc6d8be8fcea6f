"""What the tensor cores can multiply, and which lane holds which element, after the PTX ISA.

Every layout is a grid of *blocks*. In a block, lane `l` has position `l // 4` of 8 *across* it, and
a *run* of neighbours from `l % 4 * run` *along* it. Registers go through the blocks across first.
The A of m16n8k16, whose runs are two f16, is four blocks with one register of each lane in each:

              columns 0-7    columns 8-15
    rows 0-7      a0             a2           lane l: row l // 4,
    rows 8-15     a1             a3                   columns 2 * (l % 4) and the next
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import bf16, f16, f32, f64, i8, i32
from xdsl.ir import Attribute

ACROSS, ALONG = 8, 4
"""The lanes across a block, and along it."""


@dataclass(frozen=True)
class Element:
    bits: int
    stored: Attribute
    """What arrays of it hold. Elements below a byte are packed along k, lowest bits first."""
    register: Attribute
    """An i32 holds as many as fit, lowest bits first."""

    @property
    def packing(self) -> int:
        """How many make one stored value."""
        return max(1, 8 // self.bits)


ELEMENTS = {
    "f64": Element(64, f64, f64),
    "f32": Element(32, f32, f32),
    "s32": Element(32, i32, i32),
    "tf32": Element(32, f32, i32),  # the lowest 13 bits are ignored
    "f16": Element(16, f16, i32),
    "bf16": Element(16, bf16, i32),
    "e4m3": Element(8, i8, i32),
    "e5m2": Element(8, i8, i32),
    "s8": Element(8, i8, i32),
    "s4": Element(4, i8, i32),
    "b1": Element(1, i8, i32),
}


@dataclass(frozen=True)
class Layout:
    across: int
    """The axis of the matrix that lies across the blocks."""
    run: int | None
    """None for as many elements as one register holds."""
    transposed: str
    """The layout in which the same registers hold the transposed matrix."""


LAYOUTS = {
    "a": Layout(across=0, run=None, transposed="b"),
    "b": Layout(across=1, run=None, transposed="a"),
    "c": Layout(across=0, run=2, transposed="ct"),
    "ct": Layout(across=1, run=2, transposed="c"),
}


@dataclass(frozen=True)
class Shape:
    m: int
    n: int
    k: int
    native: str | None = None
    """If PTX has no `mma` of this shape, the one that it takes two of."""
    accumulator: str = "c"
    """Its layout. With `ct` the hardware computes the transposed product."""


SHAPES = {
    "m16n8k8": Shape(16, 8, 8),
    "m16n8k16": Shape(16, 8, 16),
    "m16n8k32": Shape(16, 8, 32),
    "m8n8k4": Shape(8, 8, 4),
    "m8n8k16": Shape(8, 8, 16),
    "m8n8k32": Shape(8, 8, 32),
    "m8n8k128": Shape(8, 8, 128),
    "m32n8k16": Shape(32, 8, 16, native="m16n8k16"),
    "m8n32k16": Shape(8, 32, 16, native="m16n8k16", accumulator="ct"),
}


@dataclass(frozen=True)
class Instruction:
    shape: str
    inputs: str
    accumulator: str
    bitwise: str = ""
    """For b1, `xor` or `and` takes the place of multiplication."""

    def __str__(self) -> str:
        return f"{self.shape} {self.inputs} {self.accumulator} {self.bitwise}".rstrip()


_K16 = (("f16", "f32"), ("f16", "f16"), ("bf16", "f32"), ("s8", "s32"))

INSTRUCTIONS = {
    Instruction("m16n8k8", "f16", "f32"): 75,
    Instruction("m16n8k8", "f16", "f16"): 75,
    Instruction("m16n8k8", "bf16", "f32"): 80,
    Instruction("m16n8k8", "tf32", "f32"): 80,
    **{Instruction(s, *types): 80 for s in ("m16n8k16", "m32n8k16", "m8n32k16") for types in _K16},
    Instruction("m16n8k32", "s8", "s32"): 80,
    Instruction("m16n8k32", "s4", "s32"): 80,
    Instruction("m16n8k32", "e4m3", "f32"): 89,
    Instruction("m16n8k32", "e5m2", "f32"): 89,
    Instruction("m8n8k4", "f64", "f64"): 80,
    Instruction("m8n8k16", "s8", "s32"): 75,
    Instruction("m8n8k32", "s4", "s32"): 75,
    Instruction("m8n8k128", "b1", "s32", "xor"): 75,
    Instruction("m8n8k128", "b1", "s32", "and"): 80,
}
"""Each with the least architecture that has it: 80 is sm_80."""


def why_missing(instruction: Instruction, arch: int | None = None) -> str | None:
    """A message that lists what there is, if that architecture (or every one) lacks it."""
    offered = [i for i, least in INSTRUCTIONS.items() if arch is None or least <= arch]
    if instruction in offered:
        return None
    who = "no GPU has" if arch is None else f"sm_{arch} does not have"
    needs = f", which needs sm_{INSTRUCTIONS[instruction]}" if instruction in INSTRUCTIONS else ""
    listed = "".join(f"\n    {other}" for other in offered)
    return f"{who} the tensor-core multiply `{instruction}`{needs}; choose from:{listed}"
