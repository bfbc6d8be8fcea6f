"""One object file from an entry, its variants and the runtime. Only the entry's names show."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ...errors import CompileError
from ...lowering.spelling import symbol
from ...runtime.loader import text_of_part
from ...runtime.machine import kernel_object, llvm, parse_in
from ..options import MOST_THREADS
from ..variants import Variant
from .entry import Entry, kernel_symbol
from .interface import Interface

_SUPPORT = Path(__file__).with_name("support.ll")


def object_of(interface: Interface, variants: Sequence[Variant]) -> bytes:
    target, context = variants[0].source.target, llvm.create_context()
    support = _SUPPORT.read_text().replace("$MOST_THREADS", str(MOST_THREADS))
    parts = [text_of_part(part, target.machine) for part in ("memory", "pool")]
    linux = "true" if "linux" in target.triple else "false"
    modules = [parse_in(context, t) for t in (support.replace("$LINUX", linux), *parts)]
    for number, variant in enumerate(variants):
        modules.append(module := parse_in(context, variant.code("llvm")))
        module.get_function(symbol(variant.source.name)).name = kernel_symbol(number)
    public = {interface.symbol, f"{interface.symbol}_release"}
    used = {function.name for module in modules for function in module.functions}
    if clash := public & (used | {"snprintf"}):
        raise CompileError(
            f"the exported code calls a function `{clash.pop()}`: choose another name"
        )
    whole = parse_in(context, Entry(interface, variants).text())
    for module in modules:
        whole.link_in(module)
    for value in (*whole.functions, *whole.global_variables):
        if (
            not value.is_declaration
            and value.name not in public
            and value.linkage.name == "external"
        ):
            value.linkage = "internal"
    return kernel_object(str(whole), target)
