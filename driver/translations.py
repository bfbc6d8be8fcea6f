"""From a Python function and the kinds of its arguments to the IR that its variants share."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

from ..abi import Facts, Parameters, Signature
from ..errors import ValuesNeeded
from ..frontend.fingerprints import is_data
from ..frontend.reads import Read, Reads
from ..runtime.raising import Exceptions
from . import cache
from .imports import importing_quickly
from .options import Options
from .placements import placement_of
from .variants import Source

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp


_ALTERNATIVES = 16
"""How many states of its globals are remembered for one function."""


class Translation(NamedTuple):
    name: str
    signature: Signature
    needs: tuple[Facts, ...]
    exceptions: Exceptions
    captures: tuple[Any, ...]
    devices: list[str]
    """Those that the function names."""
    frozen: bytes


def source_of(
    function: FunctionType, parameters: Parameters, defaults: Mapping[str, Any], options: Options
) -> Source:
    if options.cache and cache.is_usable():
        module, made = _recalled(function, parameters, options.math)
    else:
        module, made = _translated(function, parameters, options.math, Reads(), kept=False)
    names = [name for name, _ in made.signature.parameters[len(parameters) :]]
    return Source(
        built=module,
        name=made.name,
        signature=made.signature,
        needs=made.needs,
        target=options.target(),
        schedule=options.schedule,
        exceptions=made.exceptions,
        captures=made.captures,
        budget=options.budget,
        origin=_origin(function, options.math) if options.budget else "",
        placement=placement_of(made.devices, made.signature, options),
        defaults={**defaults, **dict(zip(names, made.captures))},
        frozen=made.frozen,
    )


def _origin(function: FunctionType, math: str) -> str:
    """Its names, and the numbers that set it apart from other closures of its code."""
    code, around = function.__code__, _numbers_around(function)
    numbers = [f"{v:x}" if isinstance(v, int) else v for v in around if isinstance(v, int | float)]
    return ascii((code.co_qualname, code.co_varnames, code.co_names, numbers, math))


def _translated(
    function: FunctionType, parameters: Parameters, math: str, reads: Reads, *, kept: bool
) -> tuple[ModuleOp, Translation]:
    with importing_quickly():
        from .python import translation_of

    return translation_of(function, parameters, math, reads, kept=kept)


def _recalled(
    function: FunctionType, parameters: Parameters, math: str
) -> tuple[ModuleOp | None, Translation]:
    roots = function, cache.plain(parameters), _numbers_around(function)
    reads = Reads(*roots)
    slot = cache.Slot.of("translations", reads.roots, math)
    earlier: list[tuple[list[Read], bytes]] = (reads.is_complete and slot.load()) or []
    for noted, packed in earlier:
        if reads.repeats(noted):
            if isinstance(outcome := cache.unpack(packed, reads.prints), ValuesNeeded):
                raise outcome
            return None, outcome
        reads = Reads(*roots)

    def keep(outcome: Translation | ValuesNeeded) -> None:
        if reads.is_complete and (packed := _packed(outcome, reads)):
            slot.save([(reads.noted, packed), *earlier][:_ALTERNATIVES])

    try:
        module, made = _translated(function, parameters, math, reads, kept=True)
    except ValuesNeeded as need:
        keep(need)
        raise
    if made.frozen:
        keep(made)
    return module, made


def _numbers_around(function: FunctionType) -> list[object]:
    """These tell apart the closures that one factory makes, which may be many."""
    values: list[object] = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it is empty
            values.append(cell.cell_contents if is_data(cell.cell_contents) else None)
    return values


def _packed(made: Translation | ValuesNeeded, reads: Reads) -> bytes | None:
    """None if it holds what another process could not find or make again."""
    for array in made.captures if isinstance(made, Translation) else ():
        is_table = array.base is None and not array.flags.writeable  # of the front end's own
        if id(array) not in reads.prints.numbers and not is_table:
            return None
    try:
        cache.unpack(packed := cache.pack(made, reads.prints), reads.prints)
    except Exception:  # pickle passes on whatever an object raises
        return None
    return packed
