"""Raises upstream MLIR to `tr_loop`, so that it gets the schedules and devices that Python gets.

affine.for %i = 0 to %n {                       tr_loop.for "i" %i = %zero to %n step %one {
  %x = affine.load %a[%i + 1] : ...      ->       %p = tr_loop.index %next in %length axis 0
}                                                 %x = tr_loop.load %a[%p] : f32
"""

from __future__ import annotations

import sys
from dataclasses import dataclass
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects.builtin import IndexType, ModuleOp, TensorType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException

from ...errors import CompileError

_OURS = ("func.func", "func.return", "scf.if", "scf.while", "scf.yield", "scf.condition")
_SHARED = ("arith.", "math.", "vector.", "llvm.")


def raise_module(module: ModuleOp, *, relaxed: bool) -> None:
    """Calls are inlined. Functions that are in Treadle's dialects already are left as they are."""
    if foreign := [op for op in module.ops if isinstance(op, FuncOp) and _is_foreign(op)]:
        from .functions import raise_functions

        raise_functions(module, foreign, relaxed)


def _is_foreign(function: FuncOp) -> bool:
    """With none of Treadle's ops or attributes, or with an op that only other tools make."""
    if any(name.startswith("tr_") for name in function.attributes) or function.is_declaration:
        return False
    ops = [op for op in function.walk() if not op.name.startswith("tr_")]
    if len(ops) == sum(1 for _ in function.walk()):
        return not any(op.name.startswith(("vector.", "llvm.")) for op in ops)
    return any(map(_needs_raising, ops))


def _needs_raising(op: Operation) -> bool:
    foreign_type = any(isinstance(type, IndexType | TensorType) for type in op.result_types)
    return foreign_type or not (op.name in _OURS or op.name.startswith(_SHARED))


def teach_xdsl_opt() -> None:
    """If this process is `xdsl-opt`, which makes its passes first, it will parse as `load` does."""
    if "xdsl.xdsl_opt_main" in sys.modules:
        from .parser import MlirParser

        vars(import_module("xdsl.frontend.mlir"))["Parser"] = MlirParser


@dataclass(frozen=True)
class RaisePass(ModulePass):
    name = "tr-raise"
    math: str = "relaxed"

    def __post_init__(self) -> None:
        teach_xdsl_opt()

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.math not in ("relaxed", "strict"):
            raise PassFailedException("`math` must be relaxed or strict")
        try:
            raise_module(op, relaxed=self.math == "relaxed")
        except CompileError as error:
            raise PassFailedException(str(error)) from None
