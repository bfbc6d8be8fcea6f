"""NumPy's functions of complex numbers, as pairs of floats."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from xdsl.dialects import math as ops
from xdsl.ir import SSAValue

from ..dialects.builder import constant_of
from .powers import by_squaring
from .reals import Real, hypot, is_finite, is_inf, is_nan


@dataclass(frozen=True, eq=False)
class Complex:
    re: Real
    im: Real

    def where(self, condition: SSAValue, other: Complex) -> Complex:
        return Complex(self.re.where(condition, other.re), self.im.where(condition, other.im))

    def like(self, number: complex) -> Complex:
        return Complex(self.re.like(number.real), self.re.like(number.imag))

    def conjugate(self) -> Complex:
        return Complex(self.re, -self.im)

    def is_zero(self) -> SSAValue:
        return self.re.b.and_(self.re.test("oeq", 0.0), self.im.test("oeq", 0.0))

    def __add__(self, other: Complex) -> Complex:
        return Complex(self.re + other.re, self.im + other.im)

    def __sub__(self, other: Complex) -> Complex:
        return Complex(self.re - other.re, self.im - other.im)

    def __mul__(self, other: Complex) -> Complex:
        a, b, c, d = self.re, self.im, other.re, other.im
        return Complex(a * c - b * d, a * d + b * c)

    def __pos__(self) -> Complex:
        return self

    def __neg__(self) -> Complex:
        return Complex(-self.re, -self.im)

    def __abs__(self) -> Real:
        return hypot(self.re, self.im)


def _scaled_quotient(x: Complex, y: Complex) -> tuple[Complex, Real]:
    """A numerator and a real denominator, both divided by the larger part of `y` (Smith's way)."""
    flat = abs(y.re).test("oge", abs(y.im))
    large, small = y.im.where(flat, y.re), y.re.where(flat, y.im)
    ratio = small / large
    p, q = x.re * ratio, x.im * ratio
    top = Complex(p + x.im, q - x.re).where(flat, Complex(x.re + q, x.im - p))
    return top, large + small * ratio


def divide_as_python(x: Complex, y: Complex) -> Complex:
    top, bottom = _scaled_quotient(x, y)
    return Complex(top.re / bottom, top.im / bottom)


def _divide(x: Complex, y: Complex) -> Complex:
    top, bottom = _scaled_quotient(x, y)
    by_zero = y.is_zero()
    top, scale = top.where(by_zero, x), (1.0 / bottom).where(by_zero, math.inf)
    return Complex(top.re * scale, top.im * scale)


def _square(z: Complex) -> Complex:
    return z * z


def _reciprocal(z: Complex) -> Complex:
    return _divide(z.like(1), z)


def phase(z: Complex) -> Real:
    return z.im.apply(ops.Atan2Op, z.re)


def from_polar(length: Real, angle: Real) -> Complex:
    im = (length * angle.apply(ops.SinOp)).where(angle.test("oeq", 0.0), angle)
    return Complex(length * angle.apply(ops.CosOp), im)


def _exp(z: Complex) -> Complex:
    return from_polar(z.re.apply(ops.ExpOp), z.im)


def _log(z: Complex) -> Complex:
    return Complex(abs(z).apply(ops.LogOp), phase(z))


def _sqrt(z: Complex) -> Complex:
    large = (abs(z.re) * 0.5 + abs(z) * 0.5).apply(ops.SqrtOp)
    small = (abs(z.im) / (large + large)).where(large.test("oeq", 0.0), 0.0)
    root = Complex(large, small).where(z.re < 0.0, Complex(small, large))
    return Complex(root.re, root.im.apply(ops.CopySignOp, z.im))


def _power(x: Complex, y: Complex) -> Complex:
    re, im = constant_of(y.re.value), constant_of(y.im.value)
    if re is not None and im == 0 and abs(re) < 100 and re == int(re):
        product = by_squaring(x, abs(int(re)), operator.mul) if re else x.like(1)
        return _reciprocal(product) if re < 0 else product
    of_zero = x.like(complex(math.nan, math.nan)).where(y.re > 0.0, x.like(0))
    return _exp(y * _log(x)).where(x.is_zero(), of_zero).where(y.is_zero(), x.like(1))


def _sinh(z: Complex) -> Complex:
    sinh, cosh = z.re.apply(ops.SinhOp), z.re.apply(ops.CoshOp)
    return Complex(sinh * z.im.apply(ops.CosOp), cosh * z.im.apply(ops.SinOp))


def _cosh(z: Complex) -> Complex:
    sinh, cosh = z.re.apply(ops.SinhOp), z.re.apply(ops.CoshOp)
    return Complex(cosh * z.im.apply(ops.CosOp), sinh * z.im.apply(ops.SinOp))


def _sin(z: Complex) -> Complex:
    turned = _sinh(Complex(-z.im, z.re))
    return Complex(turned.im, -turned.re)


def _cos(z: Complex) -> Complex:
    return _cosh(Complex(-z.im, z.re))


def _tanh(z: Complex) -> Complex:
    """Kahan's formula. Past 20, the real part is 1 to all digits, and sinh would soon overflow."""
    is_far = abs(z.re) > 20.0
    s, t = z.re.where(is_far, 20.0).apply(ops.SinhOp), z.im.apply(ops.TanOp)
    beta = t * t + 1.0
    bottom = beta * s * s + 1.0
    re = (beta * (s * s + 1.0).apply(ops.SqrtOp) * s / bottom).apply(ops.CopySignOp, z.re)
    return Complex(
        re, (t / bottom).where(is_far, t / beta * 4.0 * (abs(z.re) * -2.0).apply(ops.ExpOp))
    )


def _tan(z: Complex) -> Complex:
    turned = _tanh(Complex(-z.im, z.re))
    return Complex(turned.im, -turned.re)


def _scaled(z: Complex, factor: float) -> Complex:
    return Complex(z.re * factor, z.im * factor)


def _log_to(base: float) -> Callable[[Complex], Complex]:
    return lambda z: _scaled(_log(z), 1 / math.log(base))


def _exp2(z: Complex) -> Complex:
    return from_polar(z.re.apply(ops.Exp2Op), z.im * math.log(2))


def _sign(z: Complex) -> Complex:
    length = abs(z)
    return Complex(z.re / length, z.im / length).where(z.is_zero(), z.like(0))


def _rint(z: Complex) -> Complex:
    return Complex(z.re.apply(ops.RoundEvenOp), z.im.apply(ops.RoundEvenOp))


def _extreme(x: Complex, y: Complex, order: str, keeps_nan: bool) -> Complex:
    has_nan = _in_either_part(is_nan)
    if_nan = (x, y) if keeps_nan else (y, x)
    best = y.where(_ordered(x, y, f"{order}t", f"{order}e"), x)
    return best.where(has_nan(y), if_nan[1]).where(has_nan(x), if_nan[0])


def _equal(x: Complex, y: Complex) -> SSAValue:
    return x.re.b.and_(x.re.test("oeq", y.re), x.im.test("oeq", y.im))


def _not_equal(x: Complex, y: Complex) -> SSAValue:
    return x.re.b.not_(_equal(x, y))


def _ordered(x: Complex, y: Complex, strictly: str, on_tie: str) -> SSAValue:
    """NumPy orders by the real part, then the imaginary."""
    b = x.re.b
    return b.select(x.re.test("oeq", y.re), x.im.test(on_tie, y.im), x.re.test(strictly, y.re))


def _in_either_part(test: Callable[[Real], SSAValue]) -> Callable[[Complex], SSAValue]:
    return lambda z: z.re.b.or_(test(z.re), test(z.im))


def _is_finite(z: Complex) -> SSAValue:
    return z.re.b.and_(is_finite(z.re), is_finite(z.im))


COMPLEX_UFUNCS: dict[np.ufunc, Callable[..., Complex | Real | SSAValue]] = {
    np.add: Complex.__add__,
    np.subtract: Complex.__sub__,
    np.multiply: Complex.__mul__,
    np.divide: _divide,
    np.power: _power,
    np.square: _square,
    np.reciprocal: _reciprocal,
    np.positive: Complex.__pos__,
    np.negative: Complex.__neg__,
    np.absolute: Complex.__abs__,
    np.conjugate: Complex.conjugate,
    np.exp: _exp,
    np.log: _log,
    np.sqrt: _sqrt,
    np.sin: _sin,
    np.cos: _cos,
    np.sinh: _sinh,
    np.cosh: _cosh,
    np.tan: _tan,
    np.tanh: _tanh,
    np.exp2: _exp2,
    np.log2: _log_to(2),
    np.log10: _log_to(10),
    np.sign: _sign,
    np.rint: _rint,
    np.minimum: partial(_extreme, order="ol", keeps_nan=True),
    np.maximum: partial(_extreme, order="og", keeps_nan=True),
    np.fmin: partial(_extreme, order="ol", keeps_nan=False),
    np.fmax: partial(_extreme, order="og", keeps_nan=False),
    np.equal: _equal,
    np.not_equal: _not_equal,
    np.less: partial(_ordered, strictly="olt", on_tie="olt"),
    np.less_equal: partial(_ordered, strictly="olt", on_tie="ole"),
    np.greater: partial(_ordered, strictly="ogt", on_tie="ogt"),
    np.greater_equal: partial(_ordered, strictly="ogt", on_tie="oge"),
    np.isnan: _in_either_part(is_nan),
    np.isinf: _in_either_part(is_inf),
    np.isfinite: _is_finite,
}
