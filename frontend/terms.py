"""The record of how each Python int was computed, and small questions about such ints."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation, SSAValue

from ..dialects.builder import wrap
from ..dialects.loop.overflow import OVERFLOW
from .casts import Numeric
from .context import Context, Truth
from .values import UINT, Constant, Number

EXACT = math.inf
"""How many bits of an int are needed, when its whole value is."""

_LARGEST_TREE = 24


@dataclass(frozen=True, eq=False)
class Term:
    """An operation whose result is right in its low 64 bits, whether or not it overflowed."""

    result: Number
    ufunc: np.ufunc
    operands: Sequence[Numeric]
    """Those of which it needs as many low bits as are needed of the result, and `drops` more."""
    drops: float
    fixed: Sequence[tuple[Numeric, float]]
    """Other operands, each with how many of its low bits are needed."""
    fits: Truth
    """Whether the whole result is right, given that the operands are."""
    ops: Sequence[Operation]
    check: Operation | None


class Emission:
    """Notes the ops that are emitted from now on as those of one term."""

    def __init__(self, cx: Context) -> None:
        self.cx, self.last = cx, cx.builder.block.last_op

    def term(
        self,
        result: Number,
        ufunc: np.ufunc,
        operands: Sequence[Numeric],
        fits: Truth,
        *,
        exact: Sequence[Numeric] = (),
        low_bits_of: Numeric | None = None,
        width: int = 64,
        drops: float = 0,
    ) -> Number:
        """Ends it with a check of `fits`."""
        cx, check = self.cx, None
        if fits is not True and cx.checks_overflow:
            cx.builder.check(cx.bit(fits), *OVERFLOW)
            check = cx.builder.block.last_op
        ops: list[Operation] = []
        op = cx.builder.block.last_op
        while op is not None and op is not self.last:
            ops += op.walk()
            op = op.prev_op
        fixed = [(x, EXACT) for x in exact] + ([(low_bits_of, width)] if low_bits_of else [])
        cx.terms[result.parts[0]] = Term(result, ufunc, operands, drops, fixed, fits, ops, check)
        return result

    def masking(self, result: Number, x: Numeric, width: int, exact: Sequence[Numeric]) -> Number:
        """Ends a term that is always right, and needs only the low `width` bits of `x`."""
        return self.term(result, np.bitwise_and, (), True, exact=exact, low_bits_of=x, width=width)


@dataclass(frozen=True)
class Tree:
    """The terms that an int was computed by, back to some values that are taken as they are."""

    terms: Sequence[Term]
    leaves: Sequence[Numeric]

    def __bool__(self) -> bool:
        return bool(self.terms)


_GROWING = (np.multiply, np.left_shift, np.power)
_LOW_BITS = (np.add, np.subtract, np.bitwise_or, np.bitwise_xor, np.invert, *_GROWING)


def tree_of(cx: Context, x: Numeric, ufuncs: Sequence[np.ufunc] = _LOW_BITS) -> Tree:
    """It reaches back as far as the operations that may well overflow, such as products."""
    terms: dict[Term, None] = {}
    leaves: dict[Numeric, None] = {}
    seen: dict[Term, bool] = {}

    def may_overflow(n: Numeric) -> bool:
        term = cx.terms.get(n.parts[0]) if isinstance(n, Number) else None
        if term is None or term.ufunc not in ufuncs or term.result != n:
            return False
        if term not in seen and len(seen) < _LARGEST_TREE:
            seen[term] = False
            inner = [may_overflow(operand) for operand in term.operands]
            is_wide = any(_is_wide(operand) for operand in term.operands)
            if any(inner) or is_wide or term.ufunc in _GROWING:
                seen[term], terms[term] = True, None
                leaves.update({o: None for o, is_term in zip(term.operands, inner) if not is_term})
        return seen.get(term, False)

    return (
        Tree(list(terms), list(leaves)) if cx.checks_overflow and may_overflow(x) else Tree((), [x])
    )


def _is_wide(x: Numeric) -> bool:
    return x.kind == UINT if isinstance(x, Number) else not -(2**63) <= x.value < 2**63


def is_oversize(x: Numeric) -> bool:
    """Whether it is a constant that no 64 bits hold."""
    return isinstance(x, Constant) and not -(2**63) <= x.value < 2**64


def is_natural(x: Numeric) -> bool:
    """Whether it is known not to be negative."""
    return x.value >= 0 if isinstance(x, Constant) else x.kind == UINT


def bits(cx: Context, x: Numeric) -> SSAValue:
    """Its low 64 bits."""
    return cx.builder.const(wrap(x.value, 64)) if isinstance(x, Constant) else x.parts[0]


def is_negative(cx: Context, x: Numeric) -> Truth:
    if isinstance(x, Constant) or is_natural(x):
        return not is_natural(x)
    return cx.builder.cmp("slt", x.parts[0], 0)


def negated_if(cx: Context, negative: Truth, value: SSAValue) -> SSAValue:
    if negative is False:
        return value
    return cx.builder.select(cx.bit(negative), cx.builder.sub(0, value), value)


def magnitude(cx: Context, x: Numeric) -> SSAValue:
    """Its absolute value, as an unsigned integer."""
    if isinstance(x, Constant):
        return bits(cx, Constant(abs(x.value)))
    return negated_if(cx, is_negative(cx, x), x.parts[0])
