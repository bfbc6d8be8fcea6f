"""Element types, conversions, and the op behind each NumPy function."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cache
from math import inf
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects import arith, llvm, math, vector
from xdsl.dialects.builtin import IntegerType, bf16, f16, f32, f64, i1, i64
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from ...dialects.builder import Builder, constant_of, integer_of
from ...dialects.linear import Linear
from ...dialects.types import bits_of, element_of, is_float, lanes_of
from .context import fail

DType: TypeAlias = "np.dtype[Any]"
Rule: TypeAlias = "type[Operation] | Callable[..., SSAValue] | None"

BOOL, INT, FLOAT = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)

_TYPES: dict[str, Attribute] = {
    "bool": i1,
    **{f"{sign}int{bits}": IntegerType(bits) for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "float16": f16,
    "bfloat16": bf16,
    "float32": f32,
    "float64": f64,
}


def dtype_of(given: Any) -> DType:
    try:
        dtype: DType | None = None if given is None else np.dtype(given)
    except (TypeError, ValueError):
        dtype = None
    if dtype is None or dtype.name not in _TYPES or not dtype.isnative:
        fail(f"{given!r} is not one of the dtypes {', '.join(_TYPES)}")
    return dtype


def type_of(dtype: DType) -> Attribute:
    return _TYPES[dtype.name]


def family(dtype: DType) -> int:
    """The column of a row of `RULES`: signed, unsigned, float or bool."""
    return {"i": 0, "u": 1, "b": 3}.get(dtype.kind, 2)


def convert(b: Builder, value: SSAValue, old: DType, new: DType) -> SSAValue:
    """As `astype` does."""
    source, target, signed = type_of(old), type_of(new), old.kind == "i"
    if source == target:
        return value
    if new == BOOL:
        return b.cmp("une" if is_float(source) else "ne", value, 0)
    widens = bits_of(source) < bits_of(target)
    match is_float(source), is_float(target):
        case True, True if bits_of(source) == bits_of(target):
            return b.apply(arith.TruncFOp, b.apply(arith.ExtFOp, value, to=f32), to=target)
        case True, True:
            kind = arith.ExtFOp if widens else arith.TruncFOp
        case True, False:
            kind = arith.FPToSIOp if new.kind == "i" else arith.FPToUIOp
        case False, True:
            kind = arith.SIToFPOp if signed else arith.UIToFPOp
        case False, False:
            kind = (arith.ExtSIOp if signed else arith.ExtUIOp) if widens else arith.TruncIOp
    return b.apply(kind, value, to=target)


def _by_nonzero(kind: type[Operation]) -> Callable[..., SSAValue]:
    """An unsigned division, which gives 0 for a divisor of 0 as NumPy's does."""

    def divide(b: Builder, x: SSAValue, y: SSAValue) -> SSAValue:
        if integer_of(y):
            return b.apply(kind, x, y)
        return b.select(b.cmp("eq", y, 0), 0, b.apply(kind, x, b.apply(arith.MaxUIOp, y, 1)))

    return divide


def _floor_divide(b: Builder, x: SSAValue, y: SSAValue) -> SSAValue:
    if (known := integer_of(y) or 0) > 0:
        if known.bit_count() == 1:
            return b.apply(arith.ShRSIOp, x, known.bit_length() - 1)
        return b.apply(arith.FloorDivSIOp, x, y)
    awkward = b.cmp("ule", b.add(y, 1), 1)  # by 0 or -1, for which the product is the answer
    return b.select(awkward, b.mul(x, y), b.apply(arith.FloorDivSIOp, x, b.select(awkward, 1, y)))


def _remainder(b: Builder, x: SSAValue, y: SSAValue) -> SSAValue:
    if (known := integer_of(y) or 0) > 0 and known.bit_count() == 1:
        return b.and_(x, known - 1)
    rest = b.sub(x, b.mul(_floor_divide(b, x, y), y))
    return rest if known else b.select(b.cmp("eq", y, 0), 0, rest)


def _signed_fmod(b: Builder, x: SSAValue, y: SSAValue) -> SSAValue:
    return b.apply(arith.RemSIOp, x, b.select(b.cmp("ule", b.add(y, 1), 1), 1, y))


def _in_single(formula: Callable[..., SSAValue]) -> Callable[..., SSAValue]:
    """NumPy rounds a function of 16-bit floats once, at its end."""

    def rule(b: Builder, *values: SSAValue) -> SSAValue:
        if bits_of(values[0].type) > 16:
            return formula(b, *values)
        result = formula(b, *(b.apply(arith.ExtFOp, value, to=f32) for value in values))
        return b.apply(arith.TruncFOp, result, to=element_of(values[0].type))

    return rule


def _fmod(b: Builder, x: SSAValue, y: SSAValue) -> tuple[SSAValue, SSAValue]:
    """C's remainder, and whether its sign is not the divisor's."""
    rest = b.apply(llvm.FRemOp, x, y)
    opposite = b.apply(arith.XOrIOp, b.cmp("olt", rest, 0), b.cmp("olt", y, 0))
    return rest, b.and_(b.cmp("one", rest, 0), opposite)


@_in_single
def _float_remainder(b: Builder, x: SSAValue, y: SSAValue) -> SSAValue:
    rest, opposite = _fmod(b, x, y)
    return b.apply(math.CopySignOp, b.select(opposite, b.apply(arith.AddfOp, rest, y), rest), y)


@_in_single
def _float_floor_divide(b: Builder, x: SSAValue, y: SSAValue) -> SSAValue:
    rest, opposite = _fmod(b, x, y)
    near, ratio = (b.apply(arith.DivfOp, top, y) for top in (b.apply(arith.SubfOp, x, rest), x))
    near = b.select(opposite, b.apply(arith.SubfOp, near, 1), near)
    whole = b.apply(math.FloorOp, near)
    fell_short = b.cmp("ogt", b.apply(arith.SubfOp, near, whole), 0.5)
    whole = b.select(fell_short, b.apply(arith.AddfOp, whole, 1), whole)
    return b.select(b.cmp("oeq", y, 0), ratio, b.apply(math.CopySignOp, whole, ratio))


def _shift(kind: type[Operation]) -> Callable[..., SSAValue]:
    """By the width or more, every bit is shifted out."""

    def shift(b: Builder, x: SSAValue, y: SSAValue) -> SSAValue:
        last, known = bits_of(x.type) - 1, integer_of(y)
        if known is not None and 0 <= known <= last:
            return b.apply(kind, x, y)
        if kind is arith.ShRSIOp:
            return b.apply(kind, x, b.apply(arith.MinUIOp, y, last))
        return b.select(b.cmp("ule", y, last), b.apply(kind, x, y), 0)

    return shift


def _square(b: Builder, x: SSAValue) -> SSAValue:
    return b.apply(arith.MulfOp if is_float(x.type) else arith.MuliOp, x, x)


def _power(b: Builder, x: SSAValue, y: SSAValue) -> SSAValue:
    if is_float(x.type):
        return _square(b, x) if constant_of(y) == 2 else b.apply(math.PowFOp, x, y)
    if (exponent := integer_of(y)) is None or exponent < 0:
        fail("the exponent of an integer must be a Python integer, from 0 up")
    result = b.const(1, x.type)
    for digit in f"{exponent:b}":
        result = b.mul(_square(b, result), x) if digit == "1" else _square(b, result)
    return result


def _sign(b: Builder, x: SSAValue) -> SSAValue:
    if not is_float(x.type):
        return b.max(b.min(x, 1), -1)
    unit = b.apply(math.CopySignOp, 1, x)
    return b.select(b.cmp("one", x, 0), unit, b.apply(math.AbsFOp, x))


def _at_most_one(b: Builder, x: SSAValue) -> SSAValue:
    return b.apply(arith.MinUIOp, x, 1)


def _same(_: Builder, x: SSAValue) -> SSAValue:
    return x


def _negate(b: Builder, x: SSAValue) -> SSAValue:
    return b.sub(0, x)


def _absolute(b: Builder, x: SSAValue) -> SSAValue:
    return b.max(x, b.sub(0, x))


_OF_FLOATS: dict[str, type[Operation]] = {
    "sqrt": math.SqrtOp,
    "cbrt": math.CbrtOp,
    "exp": math.ExpOp,
    "exp2": math.Exp2Op,
    "expm1": math.ExpM1Op,
    "log": math.LogOp,
    "log2": math.Log2Op,
    "log10": math.Log10Op,
    "log1p": math.Log1pOp,
    "sin": math.SinOp,
    "cos": math.CosOp,
    "tan": math.TanOp,
    "arcsin": math.AsinOp,
    "arccos": math.AcosOp,
    "arctan": math.AtanOp,
    "tanh": math.TanhOp,
    "sinh": math.SinhOp,
    "cosh": math.CoshOp,
    "arctan2": math.Atan2Op,
    "fabs": math.AbsFOp,
    "floor": math.FloorOp,
    "ceil": math.CeilOp,
    "trunc": math.TruncOp,
    "rint": math.RoundEvenOp,
    "divide": arith.DivfOp,
    "copysign": math.CopySignOp,
    "fma": math.FmaOp,
}

RULES: dict[str, tuple[Rule, Rule, Rule, Rule]] = {
    "add": (arith.AddiOp, arith.AddiOp, arith.AddfOp, None),
    "subtract": (arith.SubiOp, arith.SubiOp, arith.SubfOp, None),
    "multiply": (arith.MuliOp, arith.MuliOp, arith.MulfOp, None),
    "floor_divide": (_floor_divide, _by_nonzero(arith.DivUIOp), _float_floor_divide, None),
    "remainder": (_remainder, _by_nonzero(arith.RemUIOp), _float_remainder, None),
    "fmod": (_signed_fmod, _by_nonzero(arith.RemUIOp), llvm.FRemOp, None),
    "power": (_power, _power, _power, None),
    "square": (_square, _square, _square, None),
    "sign": (_sign, _at_most_one, _sign, None),
    "positive": (_same, _same, _same, None),
    "fmin": (arith.MinSIOp, arith.MinUIOp, arith.MinnumfOp, None),
    "fmax": (arith.MaxSIOp, arith.MaxUIOp, arith.MaxnumfOp, None),
    "minimum": (arith.MinSIOp, arith.MinUIOp, arith.MinimumfOp, None),
    "maximum": (arith.MaxSIOp, arith.MaxUIOp, arith.MaximumfOp, None),
    "negative": (_negate, _negate, arith.NegfOp, None),
    "absolute": (_absolute, _same, math.AbsFOp, None),
    "bitwise_and": (arith.AndIOp, arith.AndIOp, None, arith.AndIOp),
    "bitwise_or": (arith.OrIOp, arith.OrIOp, None, arith.OrIOp),
    "bitwise_xor": (arith.XOrIOp, arith.XOrIOp, None, arith.XOrIOp),
    "invert": (Builder.not_, Builder.not_, None, Builder.not_),
    "left_shift": (_shift(arith.ShLIOp), _shift(arith.ShLIOp), None, None),
    "right_shift": (_shift(arith.ShRSIOp), _shift(arith.ShRUIOp), None, None),
    "logical_and": (None, None, None, arith.AndIOp),
    "logical_or": (None, None, None, arith.OrIOp),
    "logical_xor": (None, None, None, arith.XOrIOp),
    "logical_not": (None, None, None, Builder.not_),
    **{name: (None, None, kind, None) for name, kind in _OF_FLOATS.items()},
}

COMPARISONS = {
    "equal": ("eq", "eq", "oeq", "eq"),
    "not_equal": ("ne", "ne", "une", "ne"),
    "less": ("slt", "ult", "olt", "ult"),
    "less_equal": ("sle", "ule", "ole", "ule"),
    "greater": ("sgt", "ugt", "ogt", "ugt"),
    "greater_equal": ("sge", "uge", "oge", "uge"),
}

_MAGNITUDES = {"isnan": "uno", "isinf": "oeq", "isfinite": "olt"}
"""How the magnitude of such a float compares with infinity."""


def compute(b: Builder, name: str, dtype: DType, *values: SSAValue) -> tuple[SSAValue, DType]:
    """The NumPy function of that name, on values of one dtype."""
    if name in COMPARISONS:
        return b.cmp(COMPARISONS[name][family(dtype)], *values), BOOL
    if name in _MAGNITUDES:
        number = values[0] if family(dtype) == 2 else convert(b, values[0], dtype, FLOAT)
        return b.cmp(_MAGNITUDES[name], b.apply(math.AbsFOp, number), inf), BOOL
    if name not in RULES:
        offered = sorted({*RULES, *COMPARISONS, *_MAGNITUDES} - {"fma"})
        fail(f"`np.{name}` cannot be built; these can: {', '.join(offered)}")
    rule = RULES[name][family(dtype)]
    if rule is None:
        other = ", or use `//` or `ceil_div`" if name == "divide" else ""
        fail(f"`{name}` does not take {dtype}: convert with `astype`{other}")
    return (b.apply(rule, *values) if isinstance(rule, type) else rule(b, *values)), dtype


def linear(value: SSAValue, *, scalars: bool) -> Linear:
    """An i64, or a vector of them, as a sum. Scalars are taken apart only if `scalars` says so."""
    op = value.op if isinstance(value, OpResult) else None
    if (known := integer_of(value)) is not None:
        return Linear.of(known)
    if op is None or element_of(value.type) != i64 or not (scalars or lanes_of(value.type) > 1):
        return Linear.of(value)
    if isinstance(op, vector.BroadcastOp):
        return linear(op.source, scalars=scalars)
    if isinstance(op, arith.AddiOp | arith.SubiOp | arith.MuliOp):
        x, y = (linear(operand, scalars=scalars) for operand in op.operands)
        if not isinstance(op, arith.MuliOp):
            return x + y if isinstance(op, arith.AddiOp) else x - y
        if not (x.terms and y.terms):
            return x * y.offset if x.terms else y * x.offset
    return Linear.of(value)


def distance(first: SSAValue, last: SSAValue) -> int | None:
    """`last - first`, if that is constant. Arithmetic that was written twice cancels."""
    equals: dict[Hashable, SSAValue] = {}

    @cache
    def representative(value: SSAValue) -> SSAValue:
        if not isinstance(value, OpResult) or value.op.dialect_name() != "arith":
            return value
        op = value.op
        key = (op.name, value.type, *op.properties.values(), *map(representative, op.operands))
        return equals.setdefault(key, value)

    gap = linear(last, scalars=True) - linear(first, scalars=True)
    return gap.substitute(representative).constant
