"""Where paths meet, values take one kind and travel as its leaves, a flat list of IR values.

Numbers join as NumPy would add them, so `s = 0; s += x[i]` gives `s` the type of `x`. But a Python
int need not fit the NumPy integer that it meets. A constant that does not fit makes an int64. For
any other, a first translation narrows, which finds the types that loops settle on; a second then
widens to int64 wherever a Python int is still left to meet a narrow one.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeAlias, cast

import numpy as np
from xdsl.dialects.builtin import MemRefType, i1, i64
from xdsl.ir import Attribute, SSAValue

from ..abi import Scalar, part_count
from ..dialects import loop
from ..dialects.builder import Builder
from ..dialects.types import element_of, static_extents
from .casts import Numeric, assign, fits
from .context import Context
from .memory import memref_of
from .operands import items_of
from .ufuncs import loop_dtypes
from .values import (
    INT,
    NONE,
    RECORD_TYPES,
    UNBOUND,
    Array,
    Constant,
    Layout,
    Number,
    Range,
    Records,
    Tuple,
    Union,
    Value,
    array_type,
    part_type,
    scalar_of,
)


@dataclass(frozen=True)
class Group:
    """The kind of a tuple, a list, a range or some records."""

    items: tuple[Kind, ...]
    type: Any


@dataclass(frozen=True)
class Choice:
    options: tuple[Kind, ...]


Kind: TypeAlias = Constant | Scalar | Layout | Group | Choice


class Rule(Enum):
    """What becomes of numbers of two types."""

    PROMOTE = auto()
    NARROW = auto()
    """As PROMOTE, but in the second translation too, a Python int takes the narrow type."""
    KEEP_APART = auto()


def kind_of(value: Value) -> Kind:
    match value:
        case Constant():
            return value
        case Number(kind):
            return kind
        case Array():
            return value.layout
        case Records(array, type):
            return Group((array.layout,), type)
        case Tuple(items, type):
            return Group(tuple(map(kind_of, items)), type)
        case Range(start, stop, step):
            return Group((kind_of(start), kind_of(stop), kind_of(step)), range)
        case Union(_, options):
            return Choice(tuple(map(kind_of, options)))


def variable(cx: Context, kind: Kind) -> Kind:
    """`kind`, with room for other numbers in place of its constant ones."""
    kind = _opened(cx, kind)
    if isinstance(kind, Group):
        return Group(tuple(variable(cx, item) for item in kind.items), kind.type)
    return _scalar(kind) or kind


def _scalar(kind: Kind) -> Scalar | None:
    if isinstance(kind, Constant):
        return scalar_of(kind)
    return kind if isinstance(kind, Scalar) else None


def _opened(cx: Context, kind: Kind) -> Kind:
    """A constant tuple as a group of constants."""
    if isinstance(kind, Constant) and (items := items_of(cx, kind)) is not None:
        return Group(tuple(map(kind_of, items)), kind.value.__class__)
    return kind


def _options(kind: Kind) -> tuple[Kind, ...]:
    return kind.options if isinstance(kind, Choice) else (kind,)


def join(cx: Context, a: Kind, b: Kind, rule: Rule = Rule.PROMOTE) -> Kind:
    options = list(_options(a))
    for new in _options(b):
        for position, old in enumerate(options):
            if (merged := _merge(cx, old, new, rule)) is not None:
                options[position] = merged
                break
        else:
            options.append(new)
    options.sort(key=lambda option: (option != UNBOUND, option != NONE))  # so tags seldom change
    return options[0] if len(options) == 1 else Choice(tuple(options))


def _merge(cx: Context, a: Kind, b: Kind, rule: Rule) -> Kind | None:
    if a == b:
        return a
    if (x := _scalar(a)) and (y := _scalar(b)):
        if x == y or rule is Rule.KEEP_APART:
            return x if x == y else None
        return _promote(cx, x, y, a if x == INT else b, rule)
    a, b = _opened(cx, a), _opened(cx, b)
    match a, b:
        case Group(), Group() if a.type is b.type and len(a.items) == len(b.items):
            return Group(tuple(join(cx, p, q, rule) for p, q in zip(a.items, b.items)), a.type)
        case Layout(), Layout() if (a.dtype, a.rank) == (b.dtype, b.rank):
            order = a.order if a.order == b.order else tuple(range(a.rank))
            writeable = a.writeable if a.writeable == b.writeable else None
            is_borrowed = a.is_borrowed or b.is_borrowed
            return Layout(a.dtype, order, writeable, a.units & b.units, is_borrowed)
        case _:
            return None


def _promote(cx: Context, x: Scalar, y: Scalar, python_int: Kind, rule: Rule) -> Scalar:
    dtype = loop_dtypes(np.add, x, y)[-1]
    if INT in (x, y) and dtype.kind in "iu" and dtype != INT.dtype:
        if isinstance(python_int, Constant):
            dtype = dtype if fits(python_int.value, dtype) else INT.dtype
        elif dtype.itemsize < 8 and rule is Rule.PROMOTE:
            cx.has_narrowed = True
            dtype = INT.dtype if cx.widens else dtype
    return Scalar(dtype, x.weak and y.weak)


def leaf_types(kind: Kind) -> list[Attribute]:
    match kind:
        case Constant():
            return []
        case Scalar(dtype):
            return [part_type(dtype)] * part_count(dtype)
        case Layout(dtype, _, writeable):
            return [array_type(dtype, kind.rank), *([i1] if writeable is None else [])]
        case Group(items):
            return [type for item in items for type in leaf_types(item)]
        case Choice(options):
            return [i64, *(type for option in options for type in leaf_types(option))]


def flatten(cx: Context, value: Value | None, kind: Kind) -> list[SSAValue]:
    """The leaves of `value` as a `kind`, which covers it. None is a value that is never read."""
    if value is None:
        return [_placeholder(cx, type) for type in leaf_types(kind)]
    match kind:
        case Constant():
            return []
        case Scalar():
            return list(assign(cx, cast(Numeric, value), kind).parts)
        case Layout():
            array = cast(Array, value)
            # Cast even where the types agree: the driver goes on to refine those of parameters.
            type = array_type(kind.dtype, kind.rank)
            memref = cx.builder.create(loop.CastOp, [memref_of(cx, array)], [type]).result
            return [memref, cx.bit(array.writeable)] if kind.writeable is None else [memref]
        case Group():
            items = value.items if isinstance(value, Tuple) else items_of(cx, value)
            items = [value.start, value.stop, value.step] if isinstance(value, Range) else items
            items = [value.array] if isinstance(value, Records) else items
            pairs = zip(items or (), kind.items, strict=True)
            return [leaf for item, wanted in pairs for leaf in flatten(cx, item, wanted)]
        case Choice():
            return _flatten_choice(cx, value, kind)


def _flatten_choice(cx: Context, value: Value, kind: Choice) -> list[SSAValue]:
    b = cx.builder
    given = value.options if isinstance(value, Union) else (value,)
    tags = [_option_for(cx, kind_of(option), kind) for option in given]
    if isinstance(value, Union) and tags == list(range(len(tags))):
        tag = value.tag
    else:
        tag = b.const(tags[0])
        for old, new in enumerate(tags[1:], 1):
            tag = b.select(b.cmp("eq", cast(Union, value).tag, old), new, tag)
    held = dict(zip(tags, given))
    return [tag, *(v for n, k in enumerate(kind.options) for v in flatten(cx, held.get(n), k))]


def _option_for(cx: Context, kind: Kind, choice: Choice) -> int:
    return next(
        tag
        for rule in (Rule.KEEP_APART, Rule.NARROW)
        for tag, option in enumerate(choice.options)
        if _merge(cx, option, kind, rule) is not None
    )


def _placeholder(cx: Context, type: Attribute) -> SSAValue:
    """Zero, or an empty array that is made once a call."""
    if not isinstance(type, MemRefType):
        return cx.builder.const(0, type)
    type = cast(Attribute, type)
    b = Builder.at_start(cx.entry, cx.builder.location)
    empty = b.alloc(element_of(type), [extent or 0 for extent in static_extents(type)])
    return b.create(loop.CastOp, [empty], [type]).result


def rebuild(kind: Kind, leaves: Iterator[SSAValue]) -> Value:
    match kind:
        case Constant():
            return kind
        case Scalar(dtype):
            return Number(kind, tuple(next(leaves) for _ in range(part_count(dtype))))
        case Layout(_, _, writeable):
            return Array.whole(next(leaves), kind, next(leaves) if writeable is None else writeable)
        case Group(kinds, type):
            items = tuple(rebuild(item, leaves) for item in kinds)
            if type in RECORD_TYPES:
                return Records(cast(Array, items[0]), type)
            return Range(*items) if type is range else Tuple(items, type)
        case Choice(options):
            return Union(next(leaves), tuple(rebuild(option, leaves) for option in options))
