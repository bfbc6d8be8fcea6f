"""NumPy's functions that make arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from ..abi import Scalar
from ..dialects.linear import Linear
from . import memory, sizes
from .casts import assign, cast, coerce
from .context import Context
from .operands import definite, index_value, items_of, known, number, whole_number
from .operators import range_length, truth
from .subscripts import store_number
from .ufuncs import kind_of, sample
from .values import (
    BOOL,
    INT,
    NONE,
    Array,
    Constant,
    DType,
    Number,
    Range,
    Value,
    describe,
    integer,
    is_supported,
    native,
    scalar_of,
)

_C, _K, _ZERO, _ONE = Constant("C"), Constant("K"), Constant(0), Constant(1)


def dtype_of(cx: Context, value: Value, default: Any) -> DType:
    name = known(cx, value, "a dtype")
    try:
        dtype = np.dtype(default if name is None else name)
    except TypeError as error:
        cx.throw(error)
    if not is_supported(dtype):
        cx.refuse(f"cannot compile the dtype {dtype}", "use a bool, integer, float or complex type")
    return dtype


def _array(cx: Context, value: Value) -> Array:
    if not isinstance(value := definite(cx, value), Array):
        problem = f"expected an array, but this is {describe(value)}{cx.blame(value)}"
        cx.refuse(problem, "give a shape and a dtype")
    return value


def shape_from(cx: Context, shape: Value) -> list[Linear]:
    """Of an integer or a tuple of them."""
    items = items_of(cx, shape := definite(cx, shape))
    items = [shape] if items is None else items
    if BOOL in map(scalar_of, items):
        cx.throw(TypeError("an extent must be an integer, not a bool"))
    return [sizes.form_of(index_value(cx, item)) for item in items]


def new_shape(cx: Context, shape: Value) -> list[Linear]:
    """Each extent is checked, and is then written so that it is plainly not negative."""
    extents = shape_from(cx, shape)
    for extent in extents:
        holds = cx.negate(sizes.is_negative(cx, extent))
        cx.check(holds, ValueError, "negative dimensions are not allowed")
    return [sizes.count(cx, extent) for extent in extents]


def order_from(cx: Context, order: Value, rank: int, like: Array | None = None) -> Sequence[int]:
    orders: dict[str, Sequence[int]] = {"C": range(rank), "F": range(rank)[::-1]}
    if like is not None:
        orders["K"] = like.order if like.ndim == rank else range(rank)
    if (name := known(cx, order, "the order")) not in orders:
        cx.refuse(f"cannot compile the order {name!r}", f"use one of {', '.join(orders)}")
    return orders[name]


class _Plan(NamedTuple):
    """Of a new array."""

    dtype: DType
    shape: Sequence[Linear]
    order: Sequence[int]


def _plan(cx: Context, shape: Value, dtype: Value, order: Value) -> _Plan:
    element, extents = dtype_of(cx, dtype, float), new_shape(cx, shape)
    return _Plan(element, extents, order_from(cx, order, len(extents)))


def _plan_like(cx: Context, a: Value, dtype: Value, order: Value, shape: Value) -> _Plan:
    like = _array(cx, a)
    extents = memory.shape_of(cx, like) if shape == NONE else new_shape(cx, shape)
    axes = order_from(cx, order, len(extents), like)
    return _Plan(dtype_of(cx, dtype, like.dtype), extents, axes)


def _new(zeroed: bool, cx: Context, shape: Value, dtype: Value = NONE, order: Value = _C) -> Array:
    return memory.allocate(cx, *_plan(cx, shape, dtype, order), zeroed)


def _raw(cx: Context, shape: Value, dtype: Value = NONE, *, order: Value = _C) -> Array:
    return _new(False, cx, shape, dtype, order)


def _new_like(
    zeroed: bool, cx: Context, a: Value, dtype: Value = NONE, order: Value = _K, shape: Value = NONE
) -> Array:
    return memory.allocate(cx, *_plan_like(cx, a, dtype, order, shape), zeroed)


def _computed(cx: Context, plan: _Plan, element: Callable[[Sequence[SSAValue]], Number]) -> Array:
    if cx.fills_by_tensors:
        from .arrays import tensors

        return tensors.store(cx, tensors.generate(cx, plan.shape, element), plan.order, plan.dtype)
    memory.fill(cx, array := memory.allocate(cx, *plan), element)
    return array


def _filled(cx: Context, plan: _Plan, value: Value) -> Array:
    """As `np.full`, which refuses only a Python int that does not fit."""
    given = number(cx, value)
    element = (coerce if scalar_of(given) == INT else cast)(cx, given, Scalar(native(plan.dtype)))
    return _computed(cx, plan, lambda _: element)


def _full(
    cx: Context, shape: Value, fill_value: Value, dtype: Value = NONE, order: Value = _C
) -> Array:
    element = dtype_of(cx, dtype, kind_of(number(cx, fill_value)).dtype)
    return _filled(cx, _plan(cx, shape, Constant(element), order), fill_value)


def _full_like(
    cx: Context,
    a: Value,
    fill_value: Value,
    dtype: Value = NONE,
    order: Value = _K,
    shape: Value = NONE,
) -> Array:
    return _filled(cx, _plan_like(cx, a, dtype, order, shape), fill_value)


def _ones(cx: Context, shape: Value, dtype: Value = NONE, order: Value = _C) -> Array:
    return _full(cx, shape, Constant(1.0), dtype, order)


def _ones_like(
    cx: Context, a: Value, dtype: Value = NONE, order: Value = _K, shape: Value = NONE
) -> Array:
    return _full_like(cx, a, Constant(1), dtype, order, shape)


def _arange(
    cx: Context, first: Value, stop: Value | None = None, step: Value = _ONE, /, dtype: Value = NONE
) -> Array:
    bounds = [
        number(cx, n) for n in ((_ZERO, first, step) if stop is None else (first, stop, step))
    ]
    model = np.result_type(np.int64, *(kind_of(n).dtype for n in bounds))
    if (element := dtype_of(cx, dtype, model)).kind == "b" or model != np.int64:
        cx.refuse("`np.arange` compiles only for a range of integers", "fill an array in a loop")
    steps = Range(*(whole_number(cx, n) for n in bounds))
    cx.check(truth(cx, steps.step), ZeroDivisionError, "division by zero")
    plan, b = _plan(cx, range_length(cx, steps), Constant(element), _C), cx.builder
    start, by = index_value(cx, steps.start), index_value(cx, steps.step)
    kind = Scalar(native(element))
    return _computed(cx, plan, lambda at: cast(cx, integer(b.add(start, b.mul(at[0], by))), kind))


def copy(cx: Context, a: Value, order: Value = _C) -> Array:
    source = _array(cx, a)
    plan = _plan_like(cx, source, NONE, order, NONE)
    if cx.fills_by_tensors:
        from .arrays import tensors

        return tensors.store(cx, tensors.read(cx, source), plan.order, plan.dtype)
    return _computed(cx, plan, lambda positions: memory.load(cx, memory.narrow(source, positions)))


def fill(cx: Context, a: Value, value: Value, /) -> Value:
    array = _array(cx, a)
    memory.require_writeable(cx, array)
    store_number(cx, array, value)
    return NONE


def from_items(cx: Context, object: Value, dtype: Value = NONE) -> Array:
    """`np.array` of nested tuples or lists."""
    cells: list[tuple[list[int], Any]] = []

    def samples(value: Value, positions: list[int]) -> Any:
        if (items := items_of(cx, value)) is not None:
            return [samples(item, [*positions, n]) for n, item in enumerate(items)]
        cells.append((positions, number(cx, value)))
        return sample(cells[-1][1])

    try:
        model = np.array(samples(object, []))
    except ValueError as error:
        cx.throw(error)
    shape = [Linear.of(n) for n in model.shape]
    array = memory.allocate(cx, dtype_of(cx, dtype, model.dtype), shape, range(model.ndim))
    for positions, element in cells:
        cell = memory.narrow(array, positions)
        memory.store(cx, cell, assign(cx, element, memory.element_kind(array)))
    return array


CREATORS: dict[object, Callable[..., Value]] = {
    np.empty: partial(_new, False),
    np.ndarray: _raw,
    np.zeros: partial(_new, True),
    np.ones: _ones,
    np.full: _full,
    np.empty_like: partial(_new_like, False),
    np.zeros_like: partial(_new_like, True),
    np.ones_like: _ones_like,
    np.full_like: _full_like,
    np.arange: _arange,
    np.copy: partial(copy, order=_K),
    np.array: from_items,
}
