"""Reads one instruction's modifiers and operands, once, into closures over a batch."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ...abi import DType
from .batch import Batch
from .program import BasicBlock, Gate, Reader, Run, Step, Writer
from .scope import SPECIAL, Register, Scope, Symbol, constant
from .syntax import Address, Negated, Operand, Pair, Statement, flatten
from .types import DTYPES, Array, Lanes, Refusal

Handler: TypeAlias = Callable[["Decoder"], None]


class Decoder:
    """A handler takes each modifier that it understands. Any that is left is refused."""

    def __init__(self, statement: Statement, scope: Scope, block: BasicBlock) -> None:
        self.statement, self.scope, self.block = statement, scope, block
        self.name, *self.modifiers = statement.opcode.split(".")
        self.guard = None if statement.guard is None else self.source(statement.guard, "pred")
        self.skip: BasicBlock | None = None

    def take(self, *options: str) -> str | None:
        """The first modifier that is one of `options`."""
        for modifier in self.modifiers:
            if modifier in options:
                self.modifiers.remove(modifier)
                return modifier
        return None

    def need(self, *options: str) -> str:
        if not (modifier := self.take(*options)):
            raise Refusal(f"`{self.statement.opcode}` needs one of .{', .'.join(options)}")
        return modifier

    def operands(self, *counts: int) -> tuple[Operand, ...]:
        if len(operands := self.statement.operands) not in counts:
            wanted = " or ".join(map(str, counts))
            raise Refusal(f"`{self.statement.opcode}` takes {wanted} operands")
        return operands

    def emit(self, run: Run) -> None:
        self.block.steps.append(Step(run, self.guard, self.statement))

    def compute(self, function: Callable[..., Array], result: str, *types: str) -> None:
        """Emits `first operand = function(the others)`."""
        first, *others = self.operands(1 + len(types))
        self.assign(self.sink(first, result), function, *map(self.source, others, types))

    def assign(self, write: Writer, function: Callable[..., Array], *reads: Reader) -> None:
        self.emit(lambda b, lanes: write(b, lanes, function(*[read(b, lanes) for read in reads])))

    def wait(self, ready: Reader, fault: str) -> None:
        """Holds each thread here until `ready` holds for it."""
        self.branch_on_guard()
        gated = BasicBlock(Gate(ready, fault, self.statement))
        self.block.successors, self.block = [gated], gated

    def branch_on_guard(self) -> None:
        if self.guard:
            guarded, self.skip = BasicBlock(), BasicBlock()
            self.block.condition, self.block.successors = self.guard, [guarded, self.skip]
            self.block, self.guard = guarded, None

    def jump(self, target: BasicBlock, condition: Reader | None) -> None:
        following = BasicBlock()
        self.block.condition = condition
        self.block.successors = [target, following] if condition else [target]
        self.block = following

    def finish(self) -> BasicBlock:
        """The block in which the next instruction goes."""
        if self.modifiers:
            raise Refusal(f"unknown modifier .{self.modifiers[0]} in `{self.statement.opcode}`")
        if self.skip:
            self.block.successors = [self.skip]
        return self.skip or self.block

    def meaning(self, operand: Operand) -> Register | Symbol | BasicBlock | None:
        return self.scope.find(operand) if isinstance(operand, str) else None

    def register(self, operand: Operand, type: str, wider: bool) -> Register:
        if not isinstance(register := self.meaning(operand), Register):
            raise Refusal(f"`{operand}` is not a register")
        has, wanted = register.dtype, DTYPES[type]
        fits = has.itemsize >= wanted.itemsize if wider else has.itemsize == wanted.itemsize
        if not fits or (has.kind == "b") != (wanted.kind == "b"):
            raise Refusal(f"`{operand}` is not a register for a .{type}")
        return register

    def source(self, operand: Operand, type: str, wider: bool = False) -> Reader:
        """With `wider`, the value may be the low part of a larger register."""
        dtype = DTYPES[type]
        match operand:
            case (only,):
                return self.source(only, type, wider)
            case Negated(name) if type == "pred":
                read = self.source(name, type)
                return lambda b, lanes: ~read(b, lanes)
            case str() if operand in SPECIAL:
                return _special(SPECIAL[operand], dtype)
            case Address(str(name), offset) if isinstance(symbol := self.meaning(name), Symbol):
                return _special(lambda b: symbol.address(b) + offset, dtype)
            case str() if isinstance(self.meaning(operand), Symbol):
                return self.source(Address(operand, 0), type)
            case str():
                return _register_reader(self.register(operand, type, wider), dtype)
            case _:
                values = constant(operand, type)
                return lambda b, lanes: values[: len(lanes)]

    def sink(self, operand: Operand, type: str, wider: bool = False) -> Writer:
        """With `wider`, a larger register takes the value extended."""
        match operand:
            case (only,):
                return self.sink(only, type, wider)
            case "_":
                return lambda b, lanes, values: None
            case _:
                return _register_writer(self.register(operand, type, wider), DTYPES[type])

    def sinks(self, operand: Operand, type: str) -> tuple[Writer, Writer]:
        """For `d` or `d|p`."""
        first, second = (
            (operand.first, operand.second) if isinstance(operand, Pair) else (operand, "_")
        )
        return self.sink(first, type), self.sink(second, "pred")

    def elements(self, operand: Operand, count: int) -> tuple[Operand, ...]:
        if len(elements := flatten(operand)) != count:
            raise Refusal(
                f"`{self.statement.opcode}` needs a vector of {count}, not {len(elements)}"
            )
        return elements

    def label(self, operand: Operand) -> BasicBlock:
        if not isinstance(target := self.meaning(operand), BasicBlock):
            raise Refusal(f"`{operand}` is not a label")
        return target

    def literal(self, operand: Operand) -> int:
        if not isinstance(operand, int):
            raise Refusal(f"`{operand}` is not an integer constant")
        return operand

    def address(self, operand: Operand, space: str) -> tuple[str, Reader]:
        """The state space that an access goes to, and its addresses there as int64."""
        if not isinstance(operand, Address):
            raise Refusal(f"`{operand}` is not an address in brackets")
        if operand.base is None:
            return space, self.source(operand.offset, "s64")
        base = self.scope.find(operand.base)
        if isinstance(base, Symbol):
            if space not in (base.space, "generic") and (space, base.space) != ("param", "local"):
                raise Refusal(f"`{operand.base}` is not in .{space} space")
            return base.space, self.source(operand, "s64")
        offset = operand.offset
        if isinstance(base, Register) and base.dtype.itemsize == 4:
            short = self.source(operand.base, "s32")
            return space, lambda b, lanes: short(b, lanes).astype(np.int64) + offset
        read = self.source(operand.base, "s64")
        return space, (lambda b, lanes: read(b, lanes) + offset) if offset else read


def _special(value: Callable[[Batch], Array | int], dtype: DType) -> Reader:
    def read(batch: Batch, lanes: Lanes) -> Array:
        values = value(batch)
        chosen = np.full(len(lanes), values) if isinstance(values, int) else values[lanes]
        return chosen.astype(dtype)

    return read


def _register_reader(register: Register, dtype: DType) -> Reader:
    number = register.number
    narrower = f"u{dtype.itemsize}" if dtype.itemsize < register.dtype.itemsize else None

    def read(batch: Batch, lanes: Lanes) -> Array:
        values = batch.registers[number]
        if len(lanes) != batch.size:
            values = values[lanes]
        return (values.astype(narrower) if narrower else values).view(dtype)

    return read


def _register_writer(register: Register, dtype: DType) -> Writer:
    number, held = register.number, register.dtype
    extends = dtype.itemsize < held.itemsize
    bits = f"u{dtype.itemsize}" if dtype.kind == "f" else dtype

    def write(batch: Batch, lanes: Lanes, values: Array) -> None:
        values = values.astype(dtype, copy=False)
        values = values.view(bits).astype(held) if extends else values.view(held)
        if len(lanes) == batch.size:
            batch.registers[number] = values
        else:
            batch.registers[number] = merged = batch.registers[number].copy()
            merged[lanes] = values

    return write
