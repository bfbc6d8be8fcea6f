"""The variants of one function in the IR, each compiled when first needed."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ..abi import Facts, Offload, Signature
from ..dialects.signature import DEVICE
from ..errors import CompileError, DeviceError, InternalError, ScheduleError
from ..lowering.emit import emit, symbol
from ..lowering.errors import error_sites
from ..lowering.stage import ops_in
from ..runtime.arguments import Leaf, leaves_of
from ..runtime.binary import Executable, assemble
from ..runtime.guards import unmet_needs
from ..runtime.machine import kernel_assembly
from ..runtime.raising import Exceptions
from ..runtime.stub import Contract
from ..target import Placement, Target
from ..transforms.schedule import Schedule
from ..transforms.specialize import specialize
from .classes import CallClass, class_of
from .collector import paused_collector
from .contracts import AnyFunction, homes_of, is_settled, leaves_in, rehomed, signature_of
from .defaults import record_defaults
from .effects import most_work
from .pipeline import STAGES, advance, verify
from .placements import offload_for

if TYPE_CHECKING:
    from .tuning import Tuning

_BRIEF_WORK = 1 << 17
"""A kernel that runs at most this many ops keeps the GIL, which costs 40 ns to hand over."""


@contextmanager
def blaming_treadle(name: str) -> Generator[None]:
    """Whatever goes wrong inside is a bug, unless it is an error meant for users."""
    try:
        with paused_collector():
            yield
    except (CompileError, ScheduleError, DeviceError, InternalError, MemoryError):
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
    placement: Placement = field(default_factory=Placement)

    @cached_property
    def settled(self) -> bool:
        """Whether it has been scheduled, so that there can be only one variant."""
        return is_settled(function_in(self.module, self.name))

    @cached_property
    def stage(self) -> str:
        if not isinstance(function_in(self.module, self.name), FuncOp):
            return "llvm"
        if DEVICE in self.module.attributes:
            return "gpu"
        placed = any(op.name in ("tr_place.copy", "tr_place.launch") for op in ops_in(self.module))
        return ("placed" if placed else "scheduled") if self.settled else STAGES[0]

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
            advance(module, target, until="loop", placement=source.placement)
            function = function_in(module, name)
            brief = isinstance(function, FuncOp) and most_work(function) <= _BRIEF_WORK
            self.schedule: Any = advance(module, target, self._asked, placement=source.placement)
            self._text, offload = emit(module, target), offload_for(module, source.placement)
        signature = _as_placed(source, module, offload)
        with blaming_treadle(name):
            contract = Contract(signature, calls.facts, calls.large, len(source.captures))
            sites, brief = error_sites(module), brief and not offload
            binary = assemble(
                self._text,
                name,
                symbol(name),
                target,
                contract,
                sites,
                brief=brief,
                offload=offload,
            )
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
            advance(module, self.source.target, schedule, stage, self.source.placement)
            return module

    def ir(self, stage: str) -> str:
        source, module = self.source, self.at(stage)
        function = function_in(module, source.name)
        record_defaults(function, source.signature, source.needs, source.defaults)
        return f"{module!s}\n"

    def code(self, kind: str) -> str:
        if kind not in ("llvm", "asm", "ptx"):
            raise ValueError(f"the kind of code must be 'llvm', 'asm' or 'ptx', not {kind!r}")
        if kind != "ptx":
            return self._text if kind == "llvm" else kernel_assembly(self._text, self.source.target)
        offload = self.executable.binary.offload
        if offload is None or offload.aligned is None:
            raise ValueError(
                f"this code of `{self.source.name}` has no PTX, as none of it runs on a GPU: "
                "see `device=`, `arch=` and `explain()`"
            )
        return offload.aligned.text


def _as_placed(source: Source, lowered: ModuleOp, offload: Offload | None) -> Signature:
    """The source's signature, with each result where placement has left it."""
    if offload is None and not source.placement.homes:
        return source.signature
    placed = signature_of(function_in(lowered, source.name))
    for (name, given), (_, taken) in zip(source.signature.parameters, placed.parameters):
        for a, b in zip(homes_of(leaves_in(given)), homes_of(leaves_in(taken))):
            if bool(a) != bool(b):
                raise TypeError(
                    f"for this code of `{source.name}`, argument `{name}` must be in the memory "
                    f"of {'a GPU' if b else 'the host'}"
                )
    homes = homes_of(leaves_in(placed.result))
    if any(homes) and offload and offload.device == "sim":
        raise CompileError(f"`{source.name}` cannot return an array in the simulator's memory")
    return Signature(source.signature.parameters, rehomed(source.signature.result, iter(homes)))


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
        if source.settled:
            return Variant(source, CallClass(source.needs, picky=False))
        calls = class_of(leaves, source.needs, [variant.calls for variant in self.made])
        if not source.budget:
            return Variant(source, calls)
        from .tuning import Tuning

        return self._tunings.setdefault(calls, Tuning(source, calls)).variant


def require(name: str, leaves: Sequence[Leaf], facts: Sequence[Facts]) -> None:
    for need in unmet_needs(leaves, facts):
        raise ValueError(f"for this code of `{name}`, {need}")
