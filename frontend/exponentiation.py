"""Python's `**` where the result is a float or a complex number."""

from __future__ import annotations

import numpy as np

from ..abi import Scalar
from . import ufuncs
from .casts import Numeric, nonzero
from .context import Context, Truth
from .ufuncs import compare_as_python, kind_of
from .values import FLOAT, Constant, Value


def _is_true(cx: Context, number: Numeric) -> Truth:
    return bool(number.value) if isinstance(number, Constant) else nonzero(cx, number)


def _holds(cx: Context, relation: np.ufunc, x: Numeric, bound: float) -> Truth:
    if isinstance(x, Constant):
        return bool(relation(x.value, bound))
    return _is_true(cx, compare_as_python(cx, relation, x, Constant(bound)))


def power(cx: Context, base: Numeric, exponent: Numeric, result: Scalar) -> Value:
    if kind_of(exponent).dtype.kind != "c":
        negative = _holds(cx, np.less, exponent, 0)
        if negative is not False:
            if kind_of(exponent) == FLOAT:
                negative = cx.both(negative, _holds(cx, np.greater, exponent, -np.inf))
            allowed = cx.either(cx.negate(negative), _is_true(cx, base))
            cx.check(allowed, ZeroDivisionError, "0.0 cannot be raised to a negative power")
    return ufuncs.compute(cx, np.power, (base, exponent), result.dtype, result)
