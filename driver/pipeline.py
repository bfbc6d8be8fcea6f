"""Every pass, in the order in which they run.

loop        tr_loop with scf, arith and math, and the facts of one class of calls
scheduled   each loop has its place and its mapping to lanes, copies and threads
llvm        the llvm and tr_llvm dialects
"""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException, VerifyException

from ..errors import InternalError
from ..lowering.cpu import lower
from ..search.planner import plan
from ..target import Target
from ..transforms.bounds import remove_bounds_checks
from ..transforms.float_checks import merge_float_checks
from ..transforms.hoist import hoist
from ..transforms.math.expand import expand_math
from ..transforms.math.narrow import narrow_math
from ..transforms.narrow_floats import expand_narrow_floats
from ..transforms.normalize import normalize
from ..transforms.schedule import Schedule, apply_schedule
from ..transforms.simplify import functions
from ..transforms.steps.base import Nest
from ..transforms.strips import expand_strips
from ..transforms.threads import expand_threads
from ..transforms.vectors.grouping import group_accesses
from ..transforms.vectors.hints import expand_hints
from ..transforms.vectors.selection import select_integer_forms
from ..transforms.vectors.widths import narrow_integers
from .contracts import is_settled, record_contract

STAGES = ("loop", "scheduled", "llvm")

_P = ParamSpec("_P")
_R = TypeVar("_R")


def to_scheduled(module: ModuleOp, target: Target, schedule: Schedule | str | None) -> Schedule:
    """Applies `schedule`, or else the one that the cost model chooses, and returns it."""
    run(each(normalize), module)
    run(narrow_math, module)
    run(each(remove_bounds_checks), module)
    run(each(hoist), module)
    run(each(narrow_integers), module)
    nests = [Nest(function, target) for function in functions(module)]
    schedule = Schedule.parse(schedule) if isinstance(schedule, str) else schedule
    applied = [plan(nest) if schedule is None else apply_schedule(schedule, nest) for nest in nests]
    verify(module, "scheduling")
    return applied[0]


def to_llvm(module: ModuleOp, target: Target) -> None:
    run(each(record_contract), module)
    run(each(expand_threads), module)
    run(each(expand_strips), module, target)
    run(each(expand_hints), module)
    run(each(select_integer_forms), module, target)
    run(each(merge_float_checks), module)
    run(expand_math, module, target)
    run(expand_narrow_floats, module, target)
    run(each(group_accesses), module, target)
    run(lower, module, target)


def each(
    step: Callable[Concatenate[FuncOp, _P], None],
) -> Callable[Concatenate[ModuleOp, _P], None]:
    """A pass over a module, from one over a function."""

    @wraps(step)
    def over(module: ModuleOp, /, *args: _P.args, **kwargs: _P.kwargs) -> None:
        for function in functions(module):
            step(function, *args, **kwargs)

    return over


def run(
    step: Callable[Concatenate[ModuleOp, _P], _R],
    module: ModuleOp,
    *args: _P.args,
    **kwargs: _P.kwargs,
) -> _R:
    """Runs one pass. With `TREADLE_VERIFY=1`, as in the tests, its output is verified."""
    result = step(module, *args, **kwargs)
    verify(module, step.__name__)
    return result


def verify(module: ModuleOp, maker: str) -> None:
    if os.environ.get("TREADLE_VERIFY") == "1":
        try:
            module.verify()
        except VerifyException as error:
            raise InternalError(f"{maker} left invalid IR: {error}") from error


def advance(module: ModuleOp, target: Target, schedule: Any = None, until: str = "llvm") -> Any:
    """Takes a module from whichever stage it is at. Returns the schedule, if it applied one."""
    applied = None
    if any(op.name == "tr_kernel.kernel" for op in module.ops):
        from ..lowering.kernel_to_loops import lower_kernels_to_loops

        run(lower_kernels_to_loops, module)
    if until != "loop" and not all(map(is_settled, _functions(module))):
        applied = to_scheduled(module, target, schedule)
    if until == "llvm" and _functions(module):
        to_llvm(module, target)
    return applied


def _functions(module: ModuleOp) -> list[FuncOp]:
    return [op for op in module.ops if isinstance(op, FuncOp)]


@dataclass(frozen=True)
class PipelinePass(ModulePass):
    name = "tr-pipeline"
    arch: str = "host"
    until: str = "llvm"
    schedule: str | None = None

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.until not in STAGES:
            raise PassFailedException(f"`until` must be one of {', '.join(STAGES)}")
        advance(op, Target.named(self.arch), self.schedule, self.until)
