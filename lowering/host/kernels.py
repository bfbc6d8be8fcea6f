"""Lower the kernels of a host program, which has no compiler at hand when it runs.

Each kernel takes its wide accesses to be aligned. If that asks anything of a launch, a second
`gpu.module` has the kernel again, for the launches that do not meet it.
"""

from __future__ import annotations

import re
from collections.abc import Generator
from contextlib import contextmanager
from typing import cast

from xdsl.dialects import gpu, llvm
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Block, Operation, Region

from ...abi import Offload, Ptx
from ...dialects.signature import text_of
from ...dialects.types import bytes_of, is_memref
from ...errors import CompileError
from ...target import GPUS, Gpu
from ..gpu.alignment import longest_copy, widest_access
from ..gpu.emit import emit, entries, ptx_version
from ..gpu.kernels import KERNELS
from ..gpu.machine import assemble
from ..gpu.pipeline import describe, lower

_UNALIGNED = f"{KERNELS}.unaligned"
_ARCH = "tr_nvvm.arch"


def _asks_alignment(function: Operation) -> bool:
    arrays = filter(is_memref, cast(gpu.FuncOp, function).body.block.args)
    return any(
        widest_access(array) > bytes_of(array.type) or longest_copy(array) > 1 for array in arrays
    )


def _lowered(name: str, functions: list[Operation], target: Gpu, aligned: bool) -> gpu.ModuleOp:
    kernels = gpu.ModuleOp.create(
        properties={"sym_name": StringAttr(name)},
        attributes={_ARCH: StringAttr(target.arch)},
        regions=[Region(Block(functions))],
    )
    lower(ModuleOp([kernels]), target, aligned)
    kernels.detach()
    return kernels


@contextmanager
def compiling_kernels(module: ModuleOp, target: Gpu) -> Generator[None]:
    """Keeps the kernels out of the way of the host's passes, then puts them back lowered."""
    functions: list[Operation] = []
    for op in [
        op for op in module.ops if isinstance(op, gpu.ModuleOp) and _ARCH not in op.attributes
    ]:
        functions += map(op.body.block.detach_op, list(op.body.ops))
        module.body.block.erase_op(op)
    yield
    again = [function.clone() for function in functions if _asks_alignment(function)]
    for name, each in ((KERNELS, functions), (_UNALIGNED, again)):
        if each:
            module.body.block.add_op(_lowered(name, each, target, name == KERNELS))


def _name_of(entry: llvm.FuncOp) -> str:
    """The opposite of `entry_name`."""
    name = entry.sym_name.data.removeprefix("tr_")
    return re.sub(r"\$([0-9a-f]+)\$", lambda match: chr(int(match[1], 16)), name)


@contextmanager
def _alone(module: ModuleOp, kernels: gpu.ModuleOp) -> Generator[tuple[ModuleOp, Gpu]]:
    if (arch := text_of(kernels, _ARCH)) is None or arch not in GPUS:
        raise CompileError(f"a lowered gpu.module needs {_ARCH}, one of {', '.join(GPUS)}")
    yield ModuleOp([module.body.block.detach_op(kernels)]), GPUS[arch]
    kernels.detach()
    module.body.block.add_op(kernels)


def offload_of(module: ModuleOp, device: str) -> Offload:
    """What a lowered module needs of its GPU."""
    texts: dict[str, Ptx] = {}
    for kernels in [op for op in module.ops if isinstance(op, gpu.ModuleOp)]:
        with _alone(module, kernels) as (alone, target):
            text = assemble(emit(alone, target), target, ptx_version(alone))
            described = tuple(describe(_name_of(entry), entry) for entry in entries(alone))
            texts[kernels.sym_name.data] = Ptx(text, target.arch, described)
    return Offload(device, texts.get(KERNELS), texts.get(_UNALIGNED))
