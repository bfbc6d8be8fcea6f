"""What names mean: registers, variables, labels and special registers."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...abi import DType
from ...target import WARP
from .batch import DYNAMIC_ALIGN, Batch, uniform
from .memory import SET, UNSET
from .program import BasicBlock, Kernel
from .syntax import Operand, Variable
from .types import CELLS, DTYPES, Array, Refusal

_NUMBERED = re.compile(r"(.*?)(0|[1-9]\d*)")


@dataclass(frozen=True)
class Register:
    number: int
    dtype: DType
    """Unsigned, or bool."""


@dataclass(frozen=True)
class Symbol:
    space: str
    address: Callable[[Batch], int]


def _coordinate(numbers: Array, sizes: tuple[int, int, int], axis: int) -> Array:
    return numbers // (1, sizes[0], sizes[0] * sizes[1])[axis] % sizes[axis]


def _axis_registers(axis: int) -> dict[str, Callable[[Batch], Array | int]]:
    name = "xyz"[axis]
    return {
        f"%tid.{name}": lambda b: _coordinate(b.thread, b.launch.block, axis),
        f"%ctaid.{name}": lambda b: _coordinate(b.first + b.block, b.launch.grid, axis),
        f"%ntid.{name}": lambda b: b.launch.block[axis],
        f"%nctaid.{name}": lambda b: b.launch.grid[axis],
    }


SPECIAL: dict[str, Callable[[Batch], Array | int]] = {
    **{name: value for axis in range(3) for name, value in _axis_registers(axis).items()},
    "%laneid": lambda b: b.lane_id,
    "%warpid": lambda b: b.thread // WARP,
    "%lanemask_eq": lambda b: 1 << b.lane_id,
    "%lanemask_lt": lambda b: (1 << b.lane_id) - 1,
    "%lanemask_le": lambda b: (2 << b.lane_id) - 1,
    "%lanemask_gt": lambda b: -(2 << b.lane_id),
    "%lanemask_ge": lambda b: -(1 << b.lane_id),
    "%dynamic_smem_size": lambda b: b.launch.dynamic_bytes,
    "WARP_SZ": lambda b: WARP,
}


def constant(value: Operand, type: str) -> Array:
    """A literal as a value of `type`, for every lane."""
    dtype = DTYPES[type]
    if isinstance(value, int) and dtype.kind != "f":
        return uniform(np.array([value % 2**64], np.uint64).astype(dtype))
    if isinstance(value, np.floating):
        literal: Array = np.array([value])
        if dtype.kind == "f":
            return uniform(literal.astype(dtype))
        if type[0] == "b" and literal.itemsize == dtype.itemsize:
            return uniform(literal.view(dtype))
    raise Refusal(f"`{value}` is not a value of type .{type}")


def dtype_of(variable: Variable) -> DType:
    if variable.type not in DTYPES:
        raise Refusal(f"`{variable.name}` has the unknown type .{variable.type}")
    return DTYPES[variable.type]


class Scope:
    """Gives a name its storage when it is first used."""

    def __init__(self, kernel: Kernel, parent: Scope | None = None) -> None:
        self.kernel, self.parent = kernel, parent
        self.declared: dict[str, Variable] = {}
        self.families: dict[str, Variable] = {}
        self.meanings: dict[str, Register | Symbol | BasicBlock] = {}

    def declare(self, variable: Variable) -> None:
        (self.declared if variable.numbered is None else self.families)[variable.name] = variable

    def find(self, name: str) -> Register | Symbol | BasicBlock:
        if name not in self.meanings:
            if variable := self.declared.get(name) or self._family(name):
                self.meanings[name] = self._allocate(variable)
            elif self.parent:
                return self.parent.find(name)
            else:
                raise Refusal(f"`{name}` is not declared, nor a special register that is known")
        return self.meanings[name]

    def _family(self, name: str) -> Variable | None:
        if (match := _NUMBERED.fullmatch(name)) and (family := self.families.get(match[1])):
            return family if int(match[2]) < (family.numbered or 0) else None
        return None

    def _allocate(self, variable: Variable) -> Register | Symbol:
        kernel, dtype = self.kernel, dtype_of(variable)
        size, align = dtype.itemsize * variable.count, variable.align
        match variable.space:
            case "reg":
                kernel.registers.append(dtype if dtype.kind == "b" else CELLS[dtype.itemsize])
                return Register(len(kernel.registers) - 1, kernel.registers[-1])
            case "shared" if not size:
                return Symbol("shared", lambda b: kernel.shared.next_start(DYNAMIC_ALIGN))
            case "shared":
                return fixed("shared", kernel.shared.place(size, align, UNSET))
            case "local":
                return fixed("local", kernel.local.place(size, align, UNSET))
            case "param":  # of a call. A record's padding is copied without having been written
                return fixed("local", kernel.local.place(size, align, SET))
            case _:
                kernel.variables[variable] = _first_bytes(variable)
                key = kernel.source, variable
                return Symbol(variable.space, lambda b: b.launch.memory.variables[key])


def fixed(space: str, address: int) -> Symbol:
    return Symbol(space, lambda b: address)


def _first_bytes(variable: Variable) -> Array:
    if len(variable.initial) > variable.count:
        raise Refusal(f"`{variable.name}` has more values than elements")
    values = np.zeros(variable.count, dtype_of(variable))
    values[: len(variable.initial)] = [constant(v, variable.type)[0] for v in variable.initial]
    return values
