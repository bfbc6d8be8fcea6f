"""Float arithmetic. An `.approx` form gives the correctly rounded result, or very nearly."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from .. import rounding
from ..decoder import Decoder, Handler
from ..rounding import FORMATS, MODES, Format, wide
from ..types import PAIRS, Array, split
from .integers import plain

HALVES = ("f16", "f16x2", "bf16", "bf16x2")
_ALL = ("f32", "f64", *HALVES)


def format_of(type: str) -> Format:
    return FORMATS[PAIRS.get(type, type)]


def clamp_to_unit(x: Array) -> Array:
    return np.where(x > 0, np.minimum(x, 1), 0)


def rectify(x: Array) -> Array:
    return np.where(x <= 0, 0, x)


def on_registers(
    function: Callable[..., Array], type: str, mode: str = "rn", flushes: bool = False
) -> Callable[..., Array]:
    """A function of numbers as one of the contents of registers."""
    format, paired = format_of(type), type in PAIRS

    def apply(*operands: Array) -> Array:
        numbers = [format.decode(split(x, 2).reshape(-1) if paired else x) for x in operands]
        result = format.encode(function(*map(format.flush, numbers) if flushes else numbers), mode)
        if flushes:
            result = format.pack(format.flush(format.decode(result)))
        return result.view(np.uint32) if paired else result

    return apply


def _flushes(d: Decoder, type: str) -> bool:
    return type in ("f32", "f16", "f16x2") and bool(d.take("ftz"))


def _arithmetic(function: Callable[..., Array], arity: int) -> Handler:
    def handler(d: Decoder) -> None:
        type = d.need(*_ALL)
        modes = ("rn",) if type in HALVES else MODES
        mode = d.need(*modes) if arity == 3 else d.take(*modes) or "rn"
        saturates = type in ("f32", "f16", "f16x2") and d.take("sat")
        rectifies = arity == 3 and type in HALVES and not saturates and d.take("relu")
        exact = partial(function, format_of(type), mode)

        def limited(*numbers: Array) -> Array:
            return (clamp_to_unit if saturates else rectify)(exact(*numbers))

        chosen = limited if saturates or rectifies else exact
        d.compute(on_registers(chosen, type, mode, _flushes(d, type)), type, *[type] * arity)

    return handler


def _rounded_or_approximate(function: Callable[..., Array], arity: int) -> Handler:
    def handler(d: Decoder) -> None:
        type = d.need("f32", "f64")
        rough = ["approx"] * (type == "f32" or d.name == "rcp")
        given = d.need(*MODES, *rough, *["full"] * (type == "f32" and d.name == "div"))
        mode = given if given in MODES else "rn"
        flushes = (type == "f32" or given == "approx") and bool(d.take("ftz"))
        exact = partial(function, FORMATS[type], mode)
        chosen = _rough_quotient if (d.name, given) == ("div", "approx") else exact
        d.compute(on_registers(chosen, type, mode, flushes), type, *[type] * arity)

    return handler


def _rough_quotient(a: Array, b: Array) -> Array:
    """It multiplies by a reciprocal, and a subnormal one is taken for zero."""
    return np.where(np.abs(b) > 2.0**126, a * np.copysign(0, b), a / b)


def _approximate(function: Callable[[Array], Array], *types: str) -> Handler:
    def handler(d: Decoder) -> None:
        d.need("approx")
        type, flushes = d.need(*types), d.name != "tanh" and bool(d.take("ftz"))

        def precisely(x: Array) -> Array:
            return function(wide(x))

        d.compute(on_registers(precisely, type, flushes=flushes), type, type)

    return handler


def _extremum(d: Decoder) -> None:
    type, least = d.need(*_ALL), d.name == "min"
    spreads_nan = type != "f64" and d.take("NaN")
    of_magnitudes = type != "f64" and d.take("xorsign") and d.need("abs")

    def choose(a: Array, b: Array) -> Array:
        below = (a < b) | ((a == b) & np.signbit(a))
        either = np.isnan(a) | np.isnan(b)
        return np.where(
            either, a + b if spreads_nan else np.fmin(a, b), np.where(below == least, a, b)
        )

    def choose_magnitude(a: Array, b: Array) -> Array:
        magnitude = choose(np.abs(a), np.abs(b))
        return np.where(np.signbit(a) != np.signbit(b), -magnitude, magnitude)

    chosen = choose_magnitude if of_magnitudes else choose
    d.compute(on_registers(chosen, type, flushes=_flushes(d, type)), type, type, type)


def _sign(d: Decoder) -> None:
    type, function = d.need(*_ALL), np.abs if d.name == "abs" else np.negative
    d.compute(on_registers(function, type, flushes=_flushes(d, type)), type, type)


def _copy_sign(sign: Array, magnitude: Array) -> Array:
    return np.copysign(magnitude, sign)


_CLASSES: dict[str, Callable[[Array], Array]] = {
    "finite": np.isfinite,
    "infinite": np.isinf,
    "number": lambda x: ~np.isnan(x),
    "notanumber": np.isnan,
    "normal": lambda x: np.isfinite(x) & ~_CLASSES["subnormal"](x),  # zero is normal in PTX
    "subnormal": lambda x: (x != 0) & (np.abs(x) < np.finfo(x.dtype).tiny),
}

HANDLERS: dict[str, Handler] = {
    "add": _arithmetic(rounding.add, 2),
    "sub": _arithmetic(rounding.subtract, 2),
    "mul": _arithmetic(rounding.multiply, 2),
    "fma": _arithmetic(rounding.fma, 3),
    "mad": _arithmetic(rounding.fma, 3),
    "div": _rounded_or_approximate(rounding.divide, 2),
    "rcp": _rounded_or_approximate(rounding.reciprocal, 1),
    "sqrt": _rounded_or_approximate(rounding.square_root, 1),
    "rsqrt": _approximate(lambda x: 1 / np.sqrt(x), "f32", "f64"),
    "sin": _approximate(np.sin, "f32"),
    "cos": _approximate(np.cos, "f32"),
    "lg2": _approximate(np.log2, "f32"),
    "ex2": _approximate(np.exp2, "f32", *HALVES),
    "tanh": _approximate(np.tanh, "f32", *HALVES),
    "min": _extremum,
    "max": _extremum,
    "abs": _sign,
    "neg": _sign,
    "copysign": plain(_copy_sign, 2, "f32", "f64"),
    "testp": lambda d: d.compute(_CLASSES[d.need(*_CLASSES)], "pred", d.need("f32", "f64")),
}
