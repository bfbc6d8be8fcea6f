"""The circular functions and their inverses."""

from __future__ import annotations

from collections.abc import Sequence
from math import pi

from .angles import reduce
from .coefficients import ASIN, ATAN, COT, SIN, Table
from .formula import Operand, Value, at_least, at_most, fma, polynomial, select, sqrt, with_sign_of


def _odd_series(r: Value, z: Value, table: Table) -> Value:
    """r + r z P(z), where z is the square of r."""
    terms: Sequence[Operand] = table[r.format.width]
    if len(terms) > 8:  # two chains would round worse in the first terms, whose signs alternate
        terms = [*terms[:3], polynomial(z, terms[3:], 2)]
    return fma(r * z, polynomial(z, terms), r)


def _sine(x: Value, shift: float) -> Value:
    """sin(x + shift pi), from one polynomial over half a turn."""
    r, odd = reduce(x, 1, shift)
    a = abs(r)
    magnitude = at_most(_odd_series(a, r * r, SIN), 1)
    return with_sign_of((r.bits ^ odd).as_float, magnitude)


def sin(x: Value) -> Value:
    return _sine(x, 0)


def cos(x: Value) -> Value:
    return _sine(x, 0.5)


def tan(x: Value) -> Value:
    """r / q or -q / r, where q = r cot(r) has a much shorter series than tan(r) has."""
    r, odd = reduce(x, 2)
    q = polynomial(r * r, (1, *COT[x.format.width]))
    flips = odd < 0
    return select(flips, -q, r) / select(flips, r, q)


def _arcsine(a: Value) -> tuple[Value, Value]:
    """Whether a > 1/2, and then half of acos(a) = 2 asin(sqrt((1 - a) / 2)), or else asin(a)."""
    large = a > 0.5
    z = at_most(a * a, fma(a, -0.5, 0.5))
    return large, _odd_series(select(large, sqrt(z), a), z, ASIN)


def asin(x: Value) -> Value:
    large, angle = _arcsine(abs(x))
    return with_sign_of(x, select(large, fma(angle, -2, pi / 2), angle))


def acos(x: Value) -> Value:
    large, angle = _arcsine(abs(x))
    signed = with_sign_of(x, angle)
    return select(large, fma(signed, 2, select(x < 0, pi, x.like(0))), pi / 2 - signed)


def atan(x: Value) -> Value:
    a = abs(x)
    r = at_most(a, 1 / a)
    angle = _odd_series(r, r * r, ATAN)
    return with_sign_of(x, select(a > 1, pi / 2 - angle, angle))


def atan2(y: Value, x: Value) -> Value:
    a, b = abs(y), abs(x)
    r = at_most(a, b) / at_least(b, a)
    diagonal = select(a > 0, pi / 4, a)  # also for two zeros or two infinities
    angle = select(a.equals(b), diagonal, _odd_series(r, r * r, ATAN))
    angle = select(a > b, pi / 2 - angle, angle)
    return with_sign_of(y, select(x.bits < 0, pi - angle, angle))
