"""LLVM text to machine code."""

from __future__ import annotations

import weakref
from collections.abc import Generator
from contextlib import contextmanager
from functools import cache
from typing import Any

import llvmlite.binding

from ..target import Target

llvm: Any = llvmlite.binding

_CLEAN_UPS = ("instruction_combine", "simplify_cfg")
"""Treadle has already vectorised, unrolled and hoisted."""


def kernel_object(text: str, target: Target) -> bytes:
    module = _parse(text, target)
    with _keeping_selects(target):
        return _optimize(module, target).emit_object(module)


def kernel_assembly(text: str, target: Target) -> str:
    module = _parse(text, target)
    with _keeping_selects(target):
        return _optimize(module, target).emit_assembly(module)


@contextmanager
def _keeping_selects(target: Target) -> Generator[None]:
    """For x86, LLVM makes branches of the selects in a long chain, which data then mispredicts.

    No attribute spares a minimum or a maximum. The option is the process's, and Numba shares it.
    """
    if target.machine != "x86_64":
        yield
        return
    llvm.set_option("treadle", "-x86-cmov-converter=false")
    try:
        yield
    finally:
        llvm.set_option("treadle", "-x86-cmov-converter=true")


def support_object(text: str, level: int) -> bytes:
    """Code of the runtime's own, which needs no optimiser."""
    host = Target.named("host")
    return target_machine(host, level).emit_object(_parse(text, host))


@cache
def target_machine(target: Target, level: int) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, _features(target), opt=level, reloc="pic", codemodel="small"
    )


def _features(target: Target) -> str:
    features = [f"-{name}" for name in sorted(target.missing_features)]
    features += [f"+{name}" for name in sorted(target.features)]
    return ",".join(features + ["-prefer-256-bit"] * (target.machine == "x86_64"))


def parse_in(context: Any, text: str) -> Any:
    module = llvm.parse_assembly(text, context)
    weakref.finalize(module, id, context)  # a cycle, as in a traceback, might free it first
    return module


def _parse(text: str, target: Target) -> Any:
    module = parse_in(llvm.create_context(), text)
    module.triple = target.triple
    module.data_layout = str(target_machine(target, 2).target_data)
    module.verify()  # LLVM ends the process on what it would refuse here
    return module


def _optimize(module: Any, target: Target) -> Any:
    """Returns the machine that the module is then fit for."""
    machine = target_machine(target, 2)
    passes = llvm.create_new_module_pass_manager()
    for name in _CLEAN_UPS:
        getattr(passes, f"add_{name}_pass")()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    llvm.newpassmanagers.NewPassManager._dispose(passes)  # llvmlite's own `close` does not
    passes.detach()
    return machine
