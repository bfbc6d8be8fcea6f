"""A parsed PTX module, whose kernels are decoded when first asked for."""

from __future__ import annotations

from typing import cast

from ...errors import DeviceError
from ..launch import Entry, read_entries
from .decoder import Decoder, Handler
from .flow import rank_blocks
from .instructions import HANDLERS
from .memory import SET
from .program import BasicBlock, Kernel, Reader
from .scope import Scope, Symbol, fixed
from .syntax import Body, Function, Label, Operand, Source, Statement, Variable, flatten, parse
from .types import Refusal, forbid

_PAST_TABLE = "out-of-bounds index into a table of branch targets"


class Module:
    def __init__(self, ptx: str) -> None:
        if not isinstance(cast(object, ptx), str):
            raise TypeError(
                f"the simulator takes PTX text, not {type(ptx).__name__}: "
                'a kernel runs there by `treadle.load(kernel, device="sim")`'
            )
        self.entries = read_entries(ptx)
        self._source = parse(ptx)
        self._kernels: dict[str, Kernel] = {}

    def kernel(self, name: str) -> Kernel:
        """Refuses a kernel with an unknown instruction, even one that no thread would reach."""
        if name not in self.entries:
            known = ", ".join(self.entries) or "none"
            raise DeviceError(f"the PTX has no kernel `{name}`; it has: {known}")
        if name not in self._kernels:
            self._kernels[name] = _Assembler(self.entries[name], self._source).assemble()
        return self._kernels[name]


class _Assembler:
    """Decodes a kernel, with a copy of each function at each of its calls."""

    def __init__(self, entry: Entry, source: Source) -> None:
        self.kernel = Kernel(entry, source)
        self.globals = Scope(self.kernel)
        self.block, self.exit = BasicBlock(), BasicBlock()
        self.returns: dict[str, BasicBlock] = {}
        """Where `ret` goes in each function that is being decoded, the innermost last."""
        self.tables: dict[Operand, tuple[str, ...]] = {}
        self.control: dict[str, Handler] = {
            "bra": self.branch,
            "brx": self.switch,
            "call": self.call,
            "ret": self.leave,
            "exit": self.leave,
        }
        for variable in source.variables:
            self.globals.declare(variable)

    def assemble(self) -> Kernel:
        kernel, start, scope = self.kernel, self.block, Scope(self.kernel, self.globals)
        for parameter in kernel.entry.parameters:
            offset = kernel.parameters.place(parameter.size, 1, SET)
            scope.meanings[parameter.name] = fixed("param", offset)
        self.function(kernel.source.functions[kernel.entry.name], scope, self.exit)
        if kernel.shared.used > (most := kernel.entry.gpu.static_shared_bytes):
            raise DeviceError(
                f"kernel `{kernel.entry.name}` declares {kernel.shared.used} bytes of shared "
                f"memory: more than {most} must be dynamic, and asked for at the launch"
            )
        kernel.blocks = rank_blocks(start)
        return kernel

    def function(self, function: Function, scope: Scope, after: BasicBlock) -> None:
        self.returns[function.name] = after
        self.body(function.body, scope)
        self.enter(self.returns.pop(function.name))

    def enter(self, block: BasicBlock) -> None:
        self.block.successors, self.block = [block], block

    def body(self, body: Body, parent: Scope) -> None:
        scope = Scope(self.kernel, parent)
        labels = {item.name: BasicBlock() for item in body if isinstance(item, Label)}
        scope.meanings.update(labels)
        for item in body:
            match item:
                case Statement():
                    self.statement(item, scope)
                case Variable(space="shared" | "global" | "const"):
                    scope.meanings[item.name] = self.static(item)
                case Variable():
                    scope.declare(item)
                case Label(name, targets):
                    self.tables[name] = targets
                    self.enter(labels[name])
                case _:
                    self.body(item, scope)

    def static(self, variable: Variable) -> Symbol:
        """A function's variable of which there is one, however many calls there are."""
        name = f"{variable.name} at {variable.line}"
        self.globals.declared[name] = variable
        try:
            symbol = self.globals.find(name)
        except Refusal as refusal:
            raise self.refuse(refusal, variable.line) from None
        assert isinstance(symbol, Symbol)
        return symbol

    def statement(self, statement: Statement, scope: Scope) -> None:
        self.block.instructions += 1
        try:
            decoder = Decoder(statement, scope, self.block)
            if not (handler := HANDLERS.get(decoder.name) or self.control.get(decoder.name)):
                raise Refusal(f"unknown instruction `{statement.opcode}`")
            handler(decoder)
            self.block = decoder.finish()
        except Refusal as refusal:
            raise self.refuse(refusal, statement.line, statement.origin) from None

    def refuse(
        self, refusal: Refusal, line: int, origin: tuple[int, int, int] | None = None
    ) -> DeviceError:
        where = self.kernel.source.show(line, origin)
        return DeviceError(f"cannot simulate `{self.kernel.entry.name}`: {refusal}\n{where}")

    def branch(self, d: Decoder) -> None:
        d.take("uni")
        d.jump(d.label(d.operands(1)[0]), d.guard)

    def switch(self, d: Decoder) -> None:
        d.need("idx")
        d.take("uni")
        operand, table = d.operands(2)
        if not (labels := self.tables.get(table)):
            raise Refusal(f"`{table}` is not a table of branch targets")
        d.branch_on_guard()
        index = d.source(operand, "u32")
        d.emit(lambda b, lanes: forbid(index(b, lanes) >= len(labels), lanes, _PAST_TABLE))
        for number, label in enumerate(labels):
            d.jump(d.label(label), _equals(index, number))

    def leave(self, d: Decoder) -> None:
        d.take("uni")
        d.operands(0)
        d.jump(self.exit if d.name == "exit" else next(reversed(self.returns.values())), d.guard)

    def call(self, d: Decoder) -> None:
        d.take("uni")
        operands = list(d.operands(1, 2, 3))
        results = flatten(operands.pop(0)) if isinstance(operands[0], tuple) else ()
        name, arguments = str(operands[0] if operands else ""), flatten(tuple(operands[1:]))
        if not (callee := self.kernel.source.functions.get(name)):
            raise Refusal(f"`{name}` is not a function with a body in this module")
        if name in self.returns:
            raise Refusal(f"`{name}` is recursive")
        if (len(results), len(arguments)) != (len(callee.results), len(callee.parameters)):
            raise Refusal(f"the call does not match the parameters and results of `{name}`")
        d.branch_on_guard()
        scope = Scope(self.kernel, self.globals)
        inside = Decoder(Statement("", (), None, 0, None), scope, d.block)
        for formal, actual in zip(callee.results + callee.parameters, results + arguments):
            _bind(d, scope, formal, actual)
        for formal, actual in zip(callee.parameters, arguments):
            _copy(d, formal, inside, formal.name, d, actual)
        self.block = d.block
        self.function(callee, scope, BasicBlock())
        d.block = self.block
        for formal, actual in zip(callee.results, results):
            _copy(d, formal, d, actual, inside, formal.name)


def _equals(read: Reader, number: int) -> Reader:
    return lambda b, lanes: read(b, lanes) == number


def _bind(d: Decoder, scope: Scope, formal: Variable, actual: Operand) -> None:
    if formal.space == "reg":
        scope.declare(formal)
    elif isinstance(symbol := d.meaning(actual), Symbol):
        scope.meanings[formal.name] = symbol
    else:
        raise Refusal(f"`{actual}` is not a .param variable")


def _copy(
    d: Decoder, formal: Variable, to: Decoder, sink: Operand, origin: Decoder, source: Operand
) -> None:
    if formal.space == "reg":
        write, read = to.sink(sink, formal.type), origin.source(source, formal.type)
        d.emit(lambda b, lanes: write(b, lanes, read(b, lanes)))
