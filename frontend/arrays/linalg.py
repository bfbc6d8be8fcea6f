"""Norms, and products that are spelt with others, as recipes."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..context import Context
from ..operands import known
from ..values import FALSE, NONE, Constant, Value
from . import shapes
from .recipes import recipe
from .tensors import as_array


def _inexact(x: Any) -> Any:
    return x.astype(float) if x.dtype.kind in "biu" else x


@recipe
def _vector_norm(x: Any, order: Any, axes: Any, keepdims: Any) -> Any:
    x = _inexact(x)
    if order is None or order == 2:
        squares = x.real * x.real + x.imag * x.imag if np.iscomplexobj(x) else x * x
        return np.sqrt(squares.sum(axes, keepdims=keepdims))
    if order == math.inf:
        return abs(x).max(axes, keepdims=keepdims, initial=0)
    if order == -math.inf:
        return abs(x).min(axes, keepdims=keepdims)
    if order == 0:
        return (x != 0).sum(axes, x.real.dtype, keepdims=keepdims)
    total = (abs(x) ** order).sum(axes, keepdims=keepdims)
    return total if order == 1 else total ** np.reciprocal(total.dtype.type(order))


@recipe
def _matrix_norm(x: Any, order: Any, axes: Any, keepdims: Any) -> Any:
    sums = abs(_inexact(x)).sum(axes[0 if abs(order) == 1 else 1], keepdims=True)
    if order > 0:
        return sums.max(axes, keepdims=keepdims, initial=0)
    return sums.min(axes, keepdims=keepdims)


def _norm(
    cx: Context, x: Value, ord: Value = NONE, axis: Value = NONE, keepdims: Value = FALSE
) -> Value:
    array = as_array(cx, x)
    axes = shapes.axes_of(cx, axis, array.ndim)
    holds = len(axes) in (1, 2) or axis == ord == NONE
    cx.check(holds, ValueError, "Improper number of dimensions to norm.")
    if len(axes) == 1:
        is_text = isinstance(ord, Constant) and ord.is_a(str)
        cx.check(not is_text, ValueError, "Invalid norm order for vectors")
        return _vector_norm(cx, array, ord, Constant(axes), keepdims)
    if (order := known(cx, ord, "the order of a matrix norm")) in (None, "fro", "f"):
        return _vector_norm(cx, array, NONE, Constant(axes), keepdims)
    if order in (2, -2, "nuc"):
        cx.refuse(
            f"cannot compile the matrix norm {order!r}", "use 'fro', 1 or inf, or their negatives"
        )
    cx.check(order in (1, -1, math.inf, -math.inf), ValueError, "Invalid norm order for matrices.")
    return _matrix_norm(cx, array, ord, Constant(axes), keepdims)


def _vdot(a: Any, b: Any, /) -> Any:
    return np.dot(np.ravel(a).conj(), np.ravel(b))


def _cross(a: Any, b: Any) -> Any:
    x, y = np.asarray(a), np.asarray(b)
    if x.shape[-1] != 3 or y.shape[-1] != 3:
        raise ValueError("when compiled, cross() takes only vectors of 3 elements")
    x0, x1, x2, y0, y1, y2 = x[..., 0], x[..., 1], x[..., 2], y[..., 0], y[..., 1], y[..., 2]
    return np.stack((x1 * y2 - x2 * y1, x2 * y0 - x0 * y2, x0 * y1 - x1 * y0), axis=-1)


ROWS: dict[str, Callable[..., Value]] = {
    "vdot": recipe(_vdot),
    "cross": recipe(_cross),
    "linalg.norm": _norm,
}
