"""Conversions between types of number, and between kinds of address."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..decoder import Decoder, Handler
from ..memory import WINDOW_BITS, WINDOWS
from ..rounding import FORMATS, MODES, TO_INTEGER, from_integer, wide
from ..types import DTYPES, INTEGERS, PAIRS, Array, Refusal, join, split
from .floats import clamp_to_unit, format_of, rectify
from .integers import saturate
from .transfers import take_space

_WHOLE = ("u8", "s8", *INTEGERS)
_FLOATS = ("f16", "bf16", "f32", "f64")
_INTEGER_MODES = tuple(f"{mode}i" for mode in MODES)
_PACKED = {
    ("tf32", "f32"),
    *((pair, "f32") for pair in PAIRS),
    *((pair, "f16x2") for pair in ("e4m3x2", "e5m2x2")),
    *(("f16x2", pair) for pair in ("e4m3x2", "e5m2x2")),
}

_Conversion = Callable[[Array], Array]


def _cvt(d: Decoder) -> None:
    to, of = d.need(*_WHOLE, *_FLOATS, *PAIRS, "tf32"), d.need(*_WHOLE, *_FLOATS, *PAIRS)
    if not {to, of} <= {*_WHOLE, *_FLOATS} and (to, of) not in _PACKED:
        raise Refusal(f"there is no conversion from .{of} to .{to}")
    flushes = "f32" in (to, of) and bool(d.take("ftz"))
    if to in _WHOLE:
        convert = _resize(d, to) if of in _WHOLE else _to_integer(d, to, _numbers(of, flushes))
    else:
        convert = _to_float(d, to, of, flushes)

    def whole(*operands: Array) -> Array:
        if to not in PAIRS:
            return convert(operands[0])
        halves = split(operands[0], 2).T if of in PAIRS else operands[::-1]
        return join([convert(half) for half in halves])

    first, *others = d.operands(3 if to in PAIRS and of not in PAIRS else 2)
    reads = [d.source(operand, of, wider=True) for operand in others]
    d.assign(d.sink(first, to, wider=True), whole, *reads)


def _resize(d: Decoder, to: str) -> _Conversion:
    return (lambda x: saturate(x, to)) if d.take("sat") else lambda x: x


def _numbers(type: str, flushes: bool) -> _Conversion:
    format = format_of(type)
    return format.flush if flushes and type == "f32" else format.decode


def _to_integer(d: Decoder, to: str, numbers: _Conversion) -> _Conversion:
    d.take("sat")
    rounded, dtype = TO_INTEGER[d.need(*_INTEGER_MODES)[:2]], DTYPES[to]
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max

    def convert(x: Array) -> Array:
        for_nan = 1 << 8 * dtype.itemsize - 1 if 8 in (x.itemsize, dtype.itemsize) else 0
        x = rounded(wide(numbers(x)))
        result = np.where(x >= float(most), dtype.type(most), np.maximum(x, least).astype(dtype))
        return np.where(np.isnan(x), np.array(for_nan, np.uint64).astype(dtype), result)

    return convert


def _to_float(d: Decoder, to: str, of: str, flushes: bool) -> _Conversion:
    format, numbers = format_of(to), None if of in _WHOLE else _numbers(of, flushes)
    to_whole = d.take(*_INTEGER_MODES) if to == of else None
    mode = _rounding(d, to, of)
    narrow = to not in ("f32", "f64") and of not in _WHOLE
    finite = d.need("satfinite") if to in ("e4m3x2", "e5m2x2") else narrow and d.take("satfinite")
    limit = clamp_to_unit if d.take("sat") else rectify if narrow and d.take("relu") else None

    def convert(x: Array) -> Array:
        x = numbers(x) if numbers else from_integer(format, mode, x)
        x = TO_INTEGER[to_whole[:2]](x) if to_whole else x
        x = limit(x) if limit else x
        result = format.encode(np.clip(x, -format.largest, format.largest) if finite else x, mode)
        return format.flush(result) if flushes and to == "f32" else result

    return convert


def _rounding(d: Decoder, to: str, of: str) -> str:
    """A conversion that can lose precision must say how it rounds, and no other may."""
    if to == "tf32":
        return d.need("rna", "rn", "rz")
    if to in PAIRS:
        return d.need("rn", "rz") if of == "f32" and "16" in to else d.need("rn")
    if {to, of} == {"f16", "bf16"}:
        return d.take(*MODES) or "rn"
    loses = of in _WHOLE or FORMATS[to].precision < FORMATS[of].precision
    return d.need(*MODES) if loses else "rn"


def _window(d: Decoder) -> int:
    if (space := take_space(d)) == "generic":
        raise Refusal(f"`{d.statement.opcode}` needs a state space")
    return WINDOWS.get(space, 0)


def _cvta(d: Decoder) -> None:
    base = np.uint64(_window(d) << WINDOW_BITS)
    function = np.subtract if d.take("to") else np.add

    def convert(address: Array) -> Array:
        return function(address, base)

    d.compute(convert, d.need("u64"), "u64")


def _isspacep(d: Decoder) -> None:
    window = _window(d)

    def test(address: Array) -> Array:
        found = address >> WINDOW_BITS
        return found == window if window else found > max(WINDOWS.values())

    d.compute(test, "pred", "u64")


HANDLERS: dict[str, Handler] = {"cvt": _cvt, "cvta": _cvta, "isspacep": _isspacep}
