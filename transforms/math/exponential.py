"""Functions built on exp(x) = 2^n exp(r), where n is an integer and |r| <= ln(2) / 2."""

from __future__ import annotations

from collections.abc import Callable
from math import inf, log
from typing import NamedTuple

from .coefficients import COSH, COTH, ERF, EXP, EXP2, EXPM1, LN2, SINH, Table
from .formula import SINGLE, Value, amend, at_most, either, fma, polynomial, select, with_sign_of

LOG_2 = log(2)


class Multiple(NamedTuple):
    """A small integer n."""

    n: Value
    tagged: Value
    """A float whose lowest bits hold n, plus any offset that was asked for."""

    @property
    def exponent(self) -> Value:
        """Those bits, moved to a float's exponent field."""
        return self.tagged.bits << self.n.format.fraction


def nearest(x: Value, factor: float, offset: int = 0) -> Multiple:
    """The integer nearest to `x * factor`."""
    rounder = x.format.rounder + offset
    tagged = x + rounder if factor == 1 else fma(x, factor, rounder)
    return Multiple(tagged - rounder, tagged)


def reduce(x: Value, offset: int = 0) -> tuple[Multiple, Value]:
    k = nearest(x, 1 / LOG_2, offset)
    high, low = LN2[x.format.width]
    return k, fma(k.n, -low, fma(k.n, -high, x))


def scale(x: Value, k: Multiple) -> Value:
    """x 2^n, where both that and `x` are normal."""
    return (x.bits + k.exponent).as_float


def scale_widely(x: Value, n: Value, estimate: Value) -> Value:
    """x 2^n for `x` near 1, overflowing and underflowing as it should.

    Far out of range `x` and `n` mean nothing, and `estimate`, which is about n, decides.
    """
    bias = x.format.bias
    half = nearest(n, 0.5, bias)
    rest = nearest(n - half.n, 1, bias)
    product = x * half.exponent.as_float * rest.exponent.as_float
    return select(estimate > 1.5 * bias, inf, select(estimate < -1.5 * bias, 0, product))


def normal_limit(x: Value) -> float:
    """For |x| up to this, 2^x is normal with room to spare."""
    return x.format.bias - 3


def _exponential(x: Value, unit: float, parts: Callable[[Value], tuple[Value, Multiple]]) -> Value:
    """2^(x / unit), as the p 2^n of `parts`. Branching first frees the register that `x` is in."""

    def careful(x: Value) -> list[Value]:
        p, k = parts(x)
        return [scale_widely(p, k.n, x * (1 / unit))]

    rare = abs(x).exceeds(normal_limit(x) * unit)
    return either(rare, lambda: [scale(*parts(x))], careful, x)[0]


def _series(r: Value, table: Table) -> Value:
    return fma(r, polynomial(r, table[r.format.width], 1 if r.format is SINGLE else 2), 1)


def exp(x: Value) -> Value:
    def parts(x: Value) -> tuple[Value, Multiple]:
        k, r = reduce(x)
        return _series(r, EXP), k

    return _exponential(x, LOG_2, parts)


def exp2(x: Value) -> Value:
    def parts(x: Value) -> tuple[Value, Multiple]:
        k = nearest(x, 1)
        return _series(x - k.n, EXP2), k

    return _exponential(x, 1, parts)


def _expm1_reduced(r: Value) -> Value:
    return fma(r * r, polynomial(r, EXPM1[r.format.width], 2), r)


def expm1(x: Value) -> Value:
    limit = normal_limit(x) * LOG_2
    k, r = reduce(x, x.format.bias)
    p, power = _expm1_reduced(r), k.exponent.as_float

    def fix(usual: Value, x: Value, p: Value, n: Value) -> list[Value]:
        return [select(abs(x).exceeds(limit), scale_widely(p + 1, n, x * (1 / LOG_2)) - 1, usual)]

    usual = with_sign_of(x, fma(power, p, power - 1))
    return amend(abs(x).exceeds(limit), [usual], fix, x, p, k.n)[0]


def _hyperbolic(x: Value, odd: bool) -> Value:
    """sinh or cosh of |x|, by the addition formulas on n ln(2) and r."""
    format, a = x.format, abs(x)
    limit = normal_limit(x) * LOG_2
    k, r = reduce(a)
    z, exponent = r * r, k.exponent
    sinh_r = fma(r * z, polynomial(z, SINH[format.width]), r)
    cosh_r_less_1 = z * polynomial(z, COSH[format.width])
    up, down = (format.bits(0.5) + exponent).as_float, (format.bits(0.5) - exponent).as_float
    same, other = (up - down, up + down) if odd else (up + down, up - down)

    def fix(usual: Value, a: Value, sinh_r: Value, cosh_r_less_1: Value, n: Value) -> list[Value]:
        large = scale_widely(sinh_r + cosh_r_less_1 + 1, n - 1, a * (1 / LOG_2))
        return [select(a.exceeds(limit), large, usual)]

    usual = same + fma(other, sinh_r, same * cosh_r_less_1)
    return amend(a.exceeds(limit), [usual], fix, a, sinh_r, cosh_r_less_1, k.n)[0]


def sinh(x: Value) -> Value:
    return with_sign_of(x, _hyperbolic(x, odd=True))


def cosh(x: Value) -> Value:
    return _hyperbolic(x, odd=False)


def tanh(x: Value) -> Value:
    """With |x| = n ln(2) / 2 + r and q = r coth(r), this is (w + r) / (w + q), where
    w = (2^n - 1) (q + r) / 2. One part of ln(2) is enough, as tanh flattens while n grows."""
    a = at_most(abs(x), 20)
    k = nearest(a, 2 / LOG_2, x.format.bias - 1)
    r = fma(k.n, -LOG_2 / 2, a)
    q = polynomial(r * r, (1, *COTH[x.format.width]))
    growth, both = k.exponent.as_float - 0.5, q + r
    return with_sign_of(x, fma(growth, both, r) / fma(growth, both, q))


def erf(x: Value) -> Value:
    """-expm1(-u), where u = -log(erfc(|x|)) is smooth, and matters less the larger it is."""
    saturation, chains = (4, 1) if x.format is SINGLE else (6, 4)
    a = at_most(abs(x), saturation)
    u = fma(a, polynomial(a, ERF[x.format.width], chains), a)
    k = nearest(u, -1 / LOG_2, x.format.bias)
    p, power = _expm1_reduced(fma(k.n, -LOG_2, -u)), k.exponent.as_float
    return with_sign_of(x, fma(-power, p, 1 - power))
