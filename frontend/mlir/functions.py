"""Whole functions and their calls, and the table of every op that can be raised."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, UnitAttr
from xdsl.ir import Block, Operation, Region
from xdsl.utils.exceptions import VerifyException

from ... import limits
from ...dialects.builder import Builder
from ...dialects.signature import DEFAULTS, TF32
from ...dialects.types import is_tensor
from ...errors import CompileError
from . import affine, arrays, control, linalg, scalars
from .generic import field, name_of
from .raiser import Raiser, Rule, Values


def raise_functions(module: ModuleOp, functions: Sequence[func.FuncOp], math: str) -> None:
    """Private ones live on only where they are inlined."""
    symbols = {name.data: op for op in module.ops if (name := field(op, "sym_name"))}
    raised: dict[Operation, Operation] = {
        op: _raised(op, symbols, math) for op in functions if _is_public(op)
    }
    block = module.body.block
    for op in list(module.ops):
        if op in raised:
            block.insert_op_before(raised[op], op)
        declared = isinstance(op, func.FuncOp) and op.is_declaration
        if declared or op in functions or name_of(op) == "memref.global":
            block.erase_op(op)


def _is_public(function: func.FuncOp) -> bool:
    return function.sym_visibility is None or function.sym_visibility.data == "public"


def _raised(function: func.FuncOp, symbols: dict[str, Operation], math: str) -> func.FuncOp:
    entry = Block()
    r = Raiser(Builder(entry), function, _rule_for, symbols, math != "strict")
    for old in function.body.blocks[0].args:
        entry.insert_arg(r.parameter(old.type), old.index).name_hint = old.name_hint
    results = _inlined(r, function, entry.args)
    r.b.create(func.ReturnOp, results)
    types = entry.arg_types, [value.type for value in results]
    raised = func.FuncOp(function.sym_name.data, types, Region(entry))
    if math == "tf32":
        raised.attributes[TF32] = UnitAttr()
    if r.constants:
        raised.attributes[DEFAULTS] = StringAttr(json.dumps(list(map(_nested, r.constants))))
        for letter, parameter in enumerate(r.constants.values()):
            parameter.name_hint = f"constant{letter}_"
    try:
        raised.verify()
    except VerifyException as error:
        raise CompileError(f"cannot import @{function.sym_name.data}: {error}") from None
    return raised


def _nested(dense: Any) -> Any:
    return np.array(dense.get_values(), object).reshape(dense.get_shape()).tolist()


def _inlined(r: Raiser, function: func.FuncOp, arguments: Values) -> Values:
    r.borrowed.update(filter(is_tensor, function.body.blocks[0].args))
    r.callers.append(function)
    results = control.inline(r, function.body, r.b, arguments)
    r.callers.pop()
    return results


def _call(r: Raiser, op: Operation) -> Values:
    name = cast(func.CallOp, op).callee.root_reference.data
    callee = r.symbols.get(name)
    if not isinstance(callee, func.FuncOp) or callee.is_declaration:
        r.refuse(f"@{name} has no body here")
    if callee in r.callers:
        r.refuse("calls are inlined, so they may not recur")
    r.require(limits.NESTED_CALLS, len(r.callers))
    return _inlined(r, callee, r.each(op.operands))


def _as_it_is(r: Raiser, op: Operation) -> Values:
    """One of Treadle's own, among foreign ones."""
    regions: list[Region] = []
    for old in op.regions:
        regions.append(Region(Block(arg_types=list(map(r.parameter, old.block.arg_types)))))
        with r.building(r.b.inside(regions[-1].block)):
            if end := r.block(old.block, regions[-1].block.args):
                _as_it_is(r, end)
    operands, types = r.each(op.operands), op.result_types
    return r.b.create(type(op), operands, types, regions, **op.properties).results


RULES: dict[str, Rule] = {
    **affine.RULES,
    **arrays.RULES,
    **control.RULES,
    "cf.assert": scalars.assertion,
    "func.call": _call,
    "linalg.index": linalg.index,
}


def _rule_for(name: str) -> Rule | None:
    if name in RULES:
        return RULES[name]
    if scalars.is_scalar_op(name):
        return scalars.elementwise
    if name.startswith("linalg."):
        return linalg.structured
    return _as_it_is if name.startswith("tr_") else None
