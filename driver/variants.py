"""The variants of one function in the IR, each compiled when first needed."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ..abi import Facts, Signature
from ..errors import CompileError, InternalError, ScheduleError
from ..lowering.emit import emit, symbol
from ..lowering.errors import error_sites
from ..runtime.arguments import Leaf, leaves_of
from ..runtime.binary import Executable, assemble
from ..runtime.guards import unmet_needs
from ..runtime.machine import kernel_assembly
from ..runtime.raising import Exceptions
from ..runtime.stub import Contract
from ..target import Target
from ..transforms.schedule import Schedule
from ..transforms.specialize import specialize
from .classes import CallClass, class_of
from .contracts import AnyFunction, is_settled
from .defaults import record_defaults
from .effects import most_work
from .pipeline import STAGES, advance, verify

if TYPE_CHECKING:
    from .tuning import Tuning

_BRIEF_WORK = 1 << 17
"""A kernel that runs at most this many ops keeps the GIL, which costs 40 ns to hand over."""


@contextmanager
def blaming_treadle(name: str) -> Generator[None]:
    """Whatever goes wrong inside is a bug, unless it is an error meant for users."""
    try:
        yield
    except (CompileError, ScheduleError, InternalError, MemoryError):
        raise
    except Exception as error:
        message = f"a bug in Treadle stopped it from compiling `{name}`: {error!r}"
        raise InternalError(message) from error


def function_in(module: ModuleOp, name: str) -> AnyFunction:
    return next(op for op in module.ops if isinstance(op, AnyFunction) and op.sym_name.data == name)


@dataclass(frozen=True)
class Source:
    """A function for one tuple of kinds. Its module is never changed."""

    module: ModuleOp
    name: str
    signature: Signature
    needs: tuple[Facts, ...]
    target: Target
    schedule: Any
    exceptions: Exceptions
    captures: tuple[Any, ...] = ()
    budget: float = 0
    """Seconds in which to tune each variant."""
    defaults: Mapping[str, Any] = field(default_factory=dict[str, Any])
    """For each parameter that a call need not give, captures included."""

    @cached_property
    def stage(self) -> str:
        function = function_in(self.module, self.name)
        return STAGES[is_settled(function) + (not isinstance(function, FuncOp))]

    def leaves(self, arguments: Sequence[Any]) -> list[Leaf]:
        return list(leaves_of(self.signature.parameters, [*arguments, *self.captures]))

    def specialized(self, calls: CallClass) -> ModuleOp:
        module = self.module.clone()
        function = function_in(module, self.name)
        if isinstance(function, FuncOp) and not is_settled(function):
            specialize(function, calls.facts, bool(calls.large))
            verify(module, specialize.__name__)
        return module


class Variant:
    def __init__(self, source: Source, calls: CallClass, tuned: Schedule | None = None) -> None:
        self.source, self.calls, self.tuned = source, calls, tuned
        self._asked = source.schedule if tuned is None else tuned
        self.provisional = False
        """It only serves until a call has been tuned on."""
        name, target = source.name, source.target
        with blaming_treadle(name):
            module = source.specialized(calls)
            function = function_in(module, name)
            brief = isinstance(function, FuncOp) and most_work(function) <= _BRIEF_WORK
            self.schedule: Any = advance(module, target, self._asked)
            self._text = emit(module, target)
            contract = Contract(source.signature, calls.facts, calls.large, len(source.captures))
            sites = error_sites(module)
            binary = assemble(self._text, name, symbol(name), target, contract, sites, brief=brief)
        self.executable = Executable(binary, source.exceptions)

    def at(self, stage: str) -> ModuleOp:
        """Few ask for it, so the passes run again."""
        if stage not in (stages := STAGES[STAGES.index(self.source.stage) :]):
            raise ValueError(f"the stage must be one of {stages}, not {stage!r}")
        return self._advanced(self._asked, stage)

    def unscheduled(self) -> ModuleOp:
        """As the first step of a schedule finds it."""
        return self._advanced(Schedule(), "scheduled")

    def _advanced(self, schedule: Any, stage: str) -> ModuleOp:
        with blaming_treadle(self.source.name):
            module = self.source.specialized(self.calls)
            advance(module, self.source.target, schedule, until=stage)
            return module

    def ir(self, stage: str) -> str:
        source, module = self.source, self.at(stage)
        function = function_in(module, source.name)
        record_defaults(function, source.signature, source.needs, source.defaults)
        return f"{module!s}\n"

    def code(self, kind: str) -> str:
        if kind not in ("llvm", "asm"):
            raise ValueError(f"the kind of code must be 'llvm' or 'asm', not {kind!r}")
        return self._text if kind == "llvm" else kernel_assembly(self._text, self.source.target)


@dataclass(frozen=True)
class Variants:
    source: Source
    made: list[Variant] = field(default_factory=list[Variant])
    _tunings: dict[CallClass, Tuning] = field(default_factory=dict[CallClass, "Tuning"])

    def serving(self, arguments: Sequence[Any]) -> Variant:
        """The first that suits the call, as in the native chain, or else a new one."""
        source, leaves = self.source, self.source.leaves(arguments)
        require(source.name, leaves, source.needs)
        suited = (n for n, variant in enumerate(self.made) if variant.calls.holds(leaves))
        if (position := next(suited, len(self.made))) == len(self.made):
            self.made.append(self._new(leaves))
        if self.made[position].provisional:
            tuning = self._tunings[self.made[position].calls]
            try:
                tuning.search(arguments)
            finally:
                self.made[position] = tuning.variant
        return self.made[position]

    def _new(self, leaves: Sequence[Leaf]) -> Variant:
        source = self.source
        if source.stage != "loop":
            return Variant(source, CallClass(source.needs, picky=False))
        calls = class_of(leaves, source.needs, [variant.calls for variant in self.made])
        if not source.budget:
            return Variant(source, calls)
        from .tuning import Tuning

        return self._tunings.setdefault(calls, Tuning(source, calls)).variant


def require(name: str, leaves: Sequence[Leaf], facts: Sequence[Facts]) -> None:
    for need in unmet_needs(leaves, facts):
        raise ValueError(f"for this code of `{name}`, {need}")
