"""The C header of an exported function."""

from __future__ import annotations

from ...abi import Array
from ...dialects.signature import format_signature
from ...target import Target
from .interface import MESSAGE_BYTES, STATUSES, Interface, Port, c_type

_SHARED = f"""\
#ifndef TREADLE_EXPORT_1
#define TREADLE_EXPORT_1

#include <stdbool.h>
#include <stdint.h>

enum treadle_status {{
{"".join(f"    TREADLE_{name} = {number},{chr(10)}" for number, name in enumerate(STATUSES))}}};

/* Zero it before use. */
typedef struct treadle_call {{
    int64_t threads; /* in: how many ways to share the work, or 0 for every usable processor */
    void *memory;    /* out: holds the arrays that were returned, until it is released */
    char message[{MESSAGE_BYTES}]; /* out: what went wrong */
}} treadle_call;

#endif
"""


def header_of(interface: Interface, target: Target, is_general: bool) -> str:
    symbol = interface.symbol
    lines = [*map(_parameter, interface.parameters), *map(_result, interface.results)]
    notes = [
        f"{symbol}{format_signature(interface.signature)}",
        "",
        f"Compiled by Treadle for {target.cpu} ({target.triple}). Returns a treadle_status.",
        "Strides are in bytes; NULL stands for those of an array with no gaps, in C order.",
        "Arguments may have any sizes and strides, and may overlap."
        if is_general
        else "Arguments that do not suit its schedule or its types give TREADLE_BAD_ARGUMENT.",
        f"Once done with the results, call {symbol}_release."
        if interface.returns_arrays
        else "`call` may be NULL.",
    ]
    comment = "\n".join(f" * {_inert(note)}".rstrip() for note in notes)
    parameters = "".join(f"    {line},\n" for line in lines)
    release = f"\nvoid {symbol}_release(treadle_call *call);\n" * interface.returns_arrays
    return f"""\
{_SHARED}
#ifdef __cplusplus
extern "C" {{
#endif

/*
{comment}
 */
int {symbol}(
{parameters}    treadle_call *call);
{release}
#ifdef __cplusplus
}}
#endif
"""


def _inert(text: str) -> str:
    """A string that was compiled in can neither end the comment nor spell a trigraph."""
    return text.replace("*/", "* /").replace("/*", "/ *").replace("??", "? ?")


def _parameter(port: Port) -> str:
    """Each name has a suffix, so that it is no keyword or macro."""
    name, type = port.name, c_type(port.kind.dtype)
    if not isinstance(port.kind, Array):
        return f"{type} {name}_value"
    return f"{'const ' * (not port.written)}{type} *{name}_data{_axes(port, 'const ')}"


def _result(port: Port) -> str:
    name, type = port.name, c_type(port.kind.dtype)
    if not isinstance(port.kind, Array):
        return f"{type} *{name}_value"
    return f"{type} **{name}_data{_axes(port, '')}"


def _axes(port: Port, const: str) -> str:
    rank = port.kind.rank if isinstance(port.kind, Array) else 0
    tables = (f", {const}int64_t {port.name}_{table}[{rank}]" for table in ("shape", "strides"))
    return "".join(tables) if rank else ""
