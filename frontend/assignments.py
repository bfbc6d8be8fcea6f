"""Assignments to variables, to elements, and to tuples of those."""

from __future__ import annotations

import ast

from . import memory
from .expressions import evaluate
from .frame import Frame
from .iteration import row
from .operands import definite, items_of, make_tuple, number
from .operators import OPERATORS, is_list, operate
from .subscripts import destination, locate, store_into, store_items
from .values import NONE, Array, Constant, Value, describe, scalar_of


def assign(frame: Frame, target: ast.expr, value: Value) -> None:
    cx = frame.cx
    with frame.at(target):
        match target:
            case ast.Name(name):
                frame.bind(name, value)
            case ast.Subscript(container, subscript):
                array = destination(cx, evaluate(frame, container))
                index = evaluate(frame, subscript)
                memory.require_writeable(cx, array)
                view = locate(cx, array, index)
                if view.ndim and (items := items_of(cx, value)) is not None:
                    store_items(cx, view, items)
                else:
                    store_into(cx, view, value)
            case ast.Tuple(targets) | ast.List(targets):
                for each, item in zip(targets, _unpack(frame, targets, definite(cx, value))):
                    assign(frame, each.value if isinstance(each, ast.Starred) else each, item)
            case _:
                _refuse_attribute(frame)


def _refuse_attribute(frame: Frame) -> None:
    frame.cx.refuse(
        "cannot compile an assignment to an attribute", "return the value, or keep it in an array"
    )


def _unpack(frame: Frame, targets: list[ast.expr], value: Value) -> list[Value]:
    cx, count = frame.cx, len(targets)
    star = next((n for n, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
    mismatch = f"expected {count} values to unpack, got {{0}}"
    if isinstance(value, Array) and value.ndim and star is None:
        length = memory.extent(cx, value, 0)
        cx.check(cx.builder.cmp("eq", length, count), ValueError, mismatch, length)
        return [row(cx, value, Constant(n)) for n in range(count)]
    if scalar_of(value) or value == NONE:
        cx.throw(TypeError(f"cannot unpack {describe(value)}"))
    if (items := items_of(cx, value)) is None:
        cx.refuse(f"cannot compile unpacking {describe(value)}", "take its items one at a time")
    if star is not None and len(items) >= count - 1:
        end = len(items) - (count - 1 - star)
        items[star:end] = [make_tuple(items[star:end], list)]
    if len(items) != count:
        cx.throw(ValueError(mismatch.format(len(items))))
    return items


def update(frame: Frame, node: ast.AugAssign) -> None:
    cx, ufunc = frame.cx, OPERATORS[type(node.op)]
    match node.target:
        case ast.Name(name):
            with frame.at(node.target):
                old = frame.read(name)
            if isinstance(old, Array) or is_list(old):
                cx.refuse(
                    f"cannot compile an update of {describe(old)} in place",
                    "update the elements of an array, one at a time",
                )
            frame.bind(name, operate(cx, ufunc, old, evaluate(frame, node.value)))
        case ast.Subscript(container, subscript):
            with frame.at(node.target):
                array = destination(cx, evaluate(frame, container))
                cell = locate(cx, array, evaluate(frame, subscript))
                old = number(cx, cell)
            new = operate(cx, ufunc, old, evaluate(frame, node.value))
            with frame.at(node.target):
                memory.require_writeable(cx, array)
                store_into(cx, cell, new)
        case _:
            _refuse_attribute(frame)
