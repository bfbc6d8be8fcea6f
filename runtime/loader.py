"""Links object code into this process, with the parts of the runtime that it calls.

Each part is a file of LLVM text beside this one, and is compiled when first needed.
"""

from __future__ import annotations

import ctypes
import itertools
import mmap
import os
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from string import Template
from typing import Any

from ..abi import ERROR_VALUES
from ..target import Target, usable_threads
from . import layout
from .machine import llvm, support_object

TYPES = f"""
; 0 an error's values    1 the newest live block    2 how many threads a fork may use
%Call = type {{[{ERROR_VALUES} x i64], ptr, i64}}
; 0 the next block    1 what points to this one    2 what malloc gave    3 capacity    4 its array
%Block = type {{ptr, ptr, ptr, i64, ptr}}
"""

_SETTINGS = {
    "LARGE_BYTES": 64 << 10,
    "CACHED_BLOCKS": 16,
    "CACHED_BYTES": 256 << 20,
    "HUGE_BYTES": 4 << 20,
    "HUGE_ADVICE": getattr(mmap, "MADV_HUGEPAGE", mmap.MADV_NORMAL),
    "PAGE_MASK": mmap.PAGESIZE - 1,
    "SEATS": 256,
    "SPINS": 8192,
    "STACK_BYTES": 8 << 20,
    "ERROR_VALUES": ERROR_VALUES,
}
_RELAX = {
    "x86_64": "call void @llvm.x86.sse2.pause()",
    "aarch64": "call void @llvm.aarch64.isb(i32 15)",
}
_NUMPY_API = {"PyArray_Type": 2, "PyArray_NewFromDescr": 94}

_serial_numbers = itertools.count()


def link(objects: Iterable[bytes], symbol: str, parts: Iterable[str]) -> tuple[int, object]:
    """The address of `symbol`, and an object that keeps the code loaded while it lives."""
    library = _link(objects, [symbol], [_PARTS[part]() for part in parts], {})
    return library[symbol], library


@cache
def _engine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # JITLink keeps an object's sections together, as the small code model needs.
    return _immortal(llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True))


def _immortal(value: Any) -> Any:
    """Workers and arrays may use the runtime's code while the interpreter shuts down."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
    return value


def _link(
    objects: Iterable[bytes],
    exports: Iterable[str],
    libraries: Iterable[Any],
    imports: Mapping[str, int],
) -> Any:
    builder = llvm.JITLibraryBuilder()
    for code in objects:
        builder.add_object_img(code)
    for library in libraries:
        builder.add_jit_library(library.name)
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in exports:
        builder.export_symbol(name)
    return builder.add_current_process().link(_engine(), f"treadle{next(_serial_numbers)}")


def text_of_part(name: str, machine: str) -> str:
    source = Template(Path(__file__).with_name(f"{name}.ll").read_text())
    return TYPES + source.substitute(vars(layout) | _SETTINGS, RELAX=_RELAX[machine])


def _part(name: str, export: str, libraries: Iterable[Any], imports: Mapping[str, int]) -> Any:
    code = support_object(text_of_part(name, Target.named("host").machine), 0)
    return _immortal(_link([code], [export], libraries, imports))


@cache
def _memory() -> Any:
    return _part("memory", "treadle.allocate", [], {})


@cache
def _arrays() -> Any:
    capsule: object = vars(import_module("numpy._core._multiarray_umath"))["_ARRAY_API"]
    unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    table: int = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, None)
    imports = {name: layout.peek(table + 8 * slot) for name, slot in _NUMPY_API.items()}
    library = _part("arrays", "start", [_memory()], imports)
    ctypes.PYFUNCTYPE(None)(library["start"])()
    return library


@cache
def _pool() -> Any:
    processors = _immortal(ctypes.CFUNCTYPE(ctypes.c_int64)(usable_threads))
    imports = {"treadle.processors": layout.peek(ctypes.addressof(processors))}
    library = _part("pool", "forget", [_memory()], imports)
    os.register_at_fork(after_in_child=ctypes.PYFUNCTYPE(None)(library["forget"]))
    return library


_PARTS = {"memory": _memory, "arrays": _arrays, "pool": _pool}
