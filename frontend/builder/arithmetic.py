"""Element types, conversions, and the op behind each NumPy function."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects import arith, math, vector
from xdsl.dialects.builtin import IntegerType, bf16, f16, f32, f64, i1, i64
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from ...dialects.builder import Builder, integer_of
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
    "power": math.PowFOp,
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
    "floor_divide": (_floor_divide, _by_nonzero(arith.DivUIOp), None, None),
    "remainder": (_remainder, _by_nonzero(arith.RemUIOp), None, None),
    "minimum": (arith.MinSIOp, arith.MinUIOp, arith.MinimumfOp, None),
    "maximum": (arith.MaxSIOp, arith.MaxUIOp, arith.MaximumfOp, None),
    "negative": (_negate, _negate, arith.NegfOp, None),
    "absolute": (_absolute, _same, math.AbsFOp, None),
    "bitwise_and": (arith.AndIOp, arith.AndIOp, None, arith.AndIOp),
    "bitwise_or": (arith.OrIOp, arith.OrIOp, None, arith.OrIOp),
    "bitwise_xor": (arith.XOrIOp, arith.XOrIOp, None, arith.XOrIOp),
    "invert": (Builder.not_, Builder.not_, None, Builder.not_),
    "left_shift": (arith.ShLIOp, arith.ShLIOp, None, None),
    "right_shift": (arith.ShRSIOp, arith.ShRUIOp, None, None),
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


def compute(b: Builder, name: str, dtype: DType, *values: SSAValue) -> tuple[SSAValue, DType]:
    """The NumPy function of that name, on values of one dtype."""
    if name in COMPARISONS:
        return b.cmp(COMPARISONS[name][family(dtype)], *values), BOOL
    if name not in RULES:
        fail(f"`np.{name}` cannot be built; these can: {', '.join(sorted(RULES.keys() - {'fma'}))}")
    rule = RULES[name][family(dtype)]
    if rule is None:
        fail(f"`{name}` does not take {dtype}: convert with `astype`")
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
