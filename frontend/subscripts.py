"""Subscripts of arrays, tuples and constants."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np
from xdsl.ir import Block, SSAValue

from ..abi import Scalar
from ..dialects.builder import wrap
from . import memory
from .branches import conditional
from .casts import assign, cast, coerce, fits
from .context import Context
from .joins import Group, flatten, join, kind_of, rebuild
from .operands import definite, index_value, items_of, known, make_tuple, number, whole_number
from .operators import is_list
from .values import (
    INT,
    NONE,
    Array,
    Constant,
    Number,
    Tuple,
    Value,
    describe,
    scalar_of,
)

_LONGEST_CHAIN = 8
"""Past this many, constants are looked up in a table and not by a chain of selects."""
_MIXED = " (when compiled, a variable that is a float on any path is one on all)"


def get_item(cx: Context, container: Value, subscript: Value) -> Value:
    container = definite(cx, container)
    if isinstance(container, Array):
        view = locate(cx, container, subscript)
        return view if view.ndim or _has_ellipsis(cx, subscript) else memory.load(cx, view)
    if isinstance(container, Constant) and isinstance(subscript, Constant):
        try:
            return cx.lift(container.value[subscript.value])
        except LookupError as error:
            cx.throw(error)
        except TypeError as error:
            cx.throw(TypeError(f"{error}{cx.blame(container)}"))
    if isinstance(container, Number):
        kind = TypeError if container.kind.weak else IndexError
        cx.throw(kind(f"a number has no items{cx.blame(container)}"))
    if (items := items_of(cx, container)) is None:
        problem = f"cannot take a subscript of {describe(container)}"
        cx.reject(container, problem, "use an array or a tuple")
    if isinstance(subscript, Constant) and subscript.is_a(slice):
        part: slice = subscript.value
        return make_tuple(items[part], list if is_list(container) else tuple)
    return _get_from_tuple(cx, items, subscript)


def _get_from_tuple(cx: Context, items: list[Value], subscript: Value) -> Value:
    index, error = whole_number(cx, subscript), IndexError("tuple index out of range")
    if isinstance(index, Constant):
        at = int(index.value)
        return items[at] if -len(items) <= at < len(items) else cx.throw(error)
    if not items:
        cx.throw(error)
    return pick(cx, items, cx.builder.index(index.parts[0], cx.builder.const(len(items)), 0))


def pick(cx: Context, items: Sequence[Value], position: SSAValue) -> Value:
    """The item at a position that is in range."""
    kind = reduce(lambda a, b: join(cx, a, b), map(kind_of, items))
    if isinstance(kind, Constant):
        return kind
    rows = [row for item in items if (row := items_of(cx, item)) is not None]
    if len(rows) == len(items) and isinstance(kind, Group):
        return make_tuple([pick(cx, column, position) for column in zip(*rows)], kind.type)
    constants = [item.value for item in items if isinstance(item, Constant)]
    if isinstance(kind, Scalar) and len(constants) == len(items) > _LONGEST_CHAIN:
        if kind == INT:
            constants = [wrap(n, 64) for n in constants]
        table = cx.table(np.array(constants, kind.dtype))
        return Number(kind, memory.load(cx, memory.narrow(table, [position])).parts)
    leaves = flatten(cx, items[0], kind)
    for n, item in enumerate(items[1:], 1):
        with cx.inside(Block()) as block:
            chosen = flatten(cx, item, kind)
        is_it = cx.builder.cmp("eq", position, n)
        leaves = list(conditional(cx, is_it, (block, Block()), (chosen, leaves)))
    return rebuild(kind, iter(leaves))


def _subscripts(cx: Context, subscript: Value) -> list[Value]:
    match subscript:
        case Tuple(_, type) if type is list:
            return [subscript]
        case Constant(list()):
            return [subscript]
        case _:
            items = items_of(cx, subscript)
            return [subscript] if items is None else items


def _has_ellipsis(cx: Context, subscript: Value) -> bool:
    return Constant(...) in _subscripts(cx, subscript)


def locate(cx: Context, array: Array, subscript: Value) -> Array:
    """The view that a subscript selects, which for an element has no axes."""
    subscripts = _subscripts(cx, subscript)
    if Constant(...) in subscripts:
        at, missing = subscripts.index(Constant(...)), array.ndim + 1 - len(subscripts)
        subscripts[at : at + 1] = [Constant(slice(None))] * missing
    indices = [_index(cx, each) for each in subscripts]
    if len(indices) > array.ndim:
        counts = f"array is {array.ndim}-dimensional, but {len(indices)} were indexed"
        cx.throw(IndexError(f"too many indices for array: {counts}{cx.blame(array)}"))
    positions = [
        None if index is None else cx.builder.index(index, memory.extent(cx, array, axis), axis)
        for axis, index in enumerate(indices)
    ]
    return memory.narrow(array, positions)


def _index(cx: Context, subscript: Value) -> SSAValue | None:
    """None for `:`."""
    if isinstance(subscript, Constant) and subscript.is_a(slice):
        if subscript.value != slice(None):
            refuse_slice(cx)
        return None
    subscript = definite(cx, subscript)
    if isinstance(subscript, Array) and subscript.ndim == 0:
        subscript = memory.load(cx, subscript)
    kind = scalar_of(subscript)
    if kind is None or kind.dtype.kind == "b":
        what = "`None`" if subscript == NONE else describe(subscript)
        cx.refuse(f"cannot compile {what} as a subscript", "index with integers, in a loop")
    if kind.dtype.kind not in "iu":
        reason = cx.blame(subscript) or _MIXED
        cx.throw(IndexError(f"only integers are valid indices, not {describe(subscript)}{reason}"))
    if kind == INT and isinstance(subscript, Constant) and not fits(subscript.value, INT.dtype):
        cx.throw(IndexError("cannot fit 'int' into an index-sized integer"))
    return index_value(cx, subscript)


def refuse_slice(cx: Context) -> None:
    cx.refuse("cannot compile a slice with bounds", "loop over the range of positions")


def make_slice(cx: Context, bounds: Sequence[Value]) -> Constant:
    if not all(isinstance(bound, Constant) for bound in bounds):
        refuse_slice(cx)
    return Constant(slice(*(known(cx, bound, "a bound") for bound in bounds)))


def destination(cx: Context, container: Value) -> Array:
    container = definite(cx, container)
    if not isinstance(container, Array):
        cx.reject(
            container,
            f"cannot assign to an item of {describe(container)}",
            "keep what changes in an array, such as `np.zeros(n)`",
        )
    return container


def store_into(cx: Context, view: Array, value: Value) -> None:
    """Writes one number to every element of a view that is known to be writeable."""
    convert = cast if isinstance(value, Array) else assign
    if value == NONE:
        cx.refuse("cannot compile a store of None", "store a number, such as `math.nan`")
    element = convert(cx, number(cx, value), memory.element_kind(view))
    memory.fill(cx, view, lambda _: element)


def store_items(cx: Context, view: Array, items: Sequence[Value]) -> None:
    """`a[i] = x, y, z`. As in NumPy, it is the last axis that the items lie along."""
    kind, b = memory.element_kind(view), cx.builder
    elements = [assign(cx, number(cx, item), kind) for item in items]
    if len(elements) == 1:
        return memory.fill(cx, view, lambda _: elements[0])
    length = memory.extent(cx, view, view.ndim - 1)
    message = f"could not broadcast {len(items)} values into an axis of size {{0}}"
    cx.check(b.cmp("eq", length, len(items)), ValueError, message, length)
    for n, element in enumerate(elements):
        part = memory.narrow(view, [*[None] * (view.ndim - 1), b.const(n)])
        memory.fill(cx, part, lambda _, element=element: element)


def fill_new(cx: Context, array: Array, value: Value) -> None:
    """As `np.full`, which refuses only a Python int that does not fit."""
    fill = number(cx, value)
    element = (coerce if scalar_of(fill) == INT else cast)(cx, fill, memory.element_kind(array))
    memory.fill(cx, array, lambda _: element)
