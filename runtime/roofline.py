"""The processor's peak arithmetic and bandwidth, measured by LLVM code written by hand."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from mmap import PAGESIZE
from typing import Any

import numpy as np

from ..target import Target
from .loader import link
from .machine import support_object

_STEP = 4
"""Vectors that one iteration of a memory loop moves."""
_LOAD = "%v{n} = load volatile {vector}, ptr %from{n}"
_STORE = "store volatile {vector} %v{n}, ptr %to{n}"
ACCESSES = {
    "read": [_LOAD],
    "copy": [_LOAD, _STORE],
    "streaming copy": [_LOAD, f"{_STORE}, !nontemporal !0"],
}


def vector_bytes() -> int:
    """The widest that the processor has, which Treadle's own code need not use."""
    features = Target.named("host").features
    return 64 if "avx512f" in features else 32 if "avx" in features else 16


@cache
def peak_flops(dtype: type[np.floating[Any]], threads: int) -> float:
    """Floating-point operations a second, in multiply-adds that wait for nothing.

    It is one core's times the threads: virtual cores share a real one at times, and measure less.
    """
    if threads > 1:
        return threads * peak_flops(dtype, 1)
    lanes, count = vector_bytes() // np.dtype(dtype).itemsize, 10**7
    chains = range(Target.named("host").vector_registers * 3 // 4)  # these hide the latency
    element = "float" if dtype is np.float32 else "double"
    vector, factor = f"<{lanes} x {element}>", f"splat ({element} 0.75)"
    body = [
        f"%a{n} = phi {vector} [splat ({element} {n}.5), %repeat], [%c{n}, %loop]" for n in chains
    ]
    for n in chains:
        body.append(f"%b{n} = fmul contract {vector} %a{n}, {factor}")
        body.append(f"%c{n} = fadd contract {vector} %b{n}, {factor}")
    finish = [f"store volatile {vector} %c{n}, ptr %data" for n in chains]
    seconds = _best_seconds(_repeated(body, finish), vector_bytes(), count, 1, 1)
    return 2 * lanes * len(chains) * count / seconds


@cache
def bandwidth(access: str, nbytes: int, threads: int) -> float:
    """Bytes read and written a second, in passes over `nbytes` of data in all."""
    vector = f"<{vector_bytes() // 4} x float>"
    body = [
        f"%source = getelementptr [{_STEP} x {vector}], ptr %data, i64 %i",
        f"%target = getelementptr [{_STEP} x {vector}], ptr %source, i64 %count",
    ]
    for n in range(_STEP):
        body.append(f"%from{n} = getelementptr {vector}, ptr %source, i64 {n}")
        body.append(f"%to{n} = getelementptr {vector}, ptr %target, i64 {n}")
    for line in ACCESSES[access]:
        body += [line.format(n=n, vector=vector) for n in range(_STEP)]
    step = _STEP * vector_bytes() * len(ACCESSES[access])
    count = max(1, nbytes // threads // step)
    share = count * step
    repeats = max(1, (256 << 20) // share)
    seconds = _best_seconds(_repeated(body, []), share, count, repeats, threads)
    return share * threads * repeats / seconds


def best_bandwidth(nbytes: int, threads: int) -> float:
    """The most that any of the access patterns reaches, in whichever cache holds that much."""
    return max(bandwidth(access, nbytes, threads) for access in ACCESSES)


def _repeated(body: Sequence[str], finish: Sequence[str]) -> str:
    """A function that runs `body` for each `%i` below `%count`, then `finish`, again and again."""
    lines = "\n".join
    return f"""
    define void @run(i64 %count, i64 %repeats, ptr %data) {{
    entry:
      br label %repeat
    repeat:
      %done = phi i64 [0, %entry], [%done.next, %again]
      br label %loop
    loop:
      %i = phi i64 [0, %repeat], [%i.next, %loop]
      {lines(body)}
      %i.next = add i64 %i, 1
      %more = icmp ult i64 %i.next, %count
      br i1 %more, label %loop, label %again
    again:
      {lines(finish)}
      %done.next = add i64 %done, 1
      %unfinished = icmp ult i64 %done.next, %repeats
      br i1 %unfinished, label %repeat, label %exit
    exit:
      ret void
    }}
    !0 = !{{i32 1}}
    """


def _best_seconds(text: str, nbytes: int, count: int, repeats: int, threads: int) -> float:
    """Each thread runs the function on a buffer of its own, without the GIL."""
    address, _keeps_loaded = link([support_object(text, 3)], "run", [])
    run = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p)(address)
    buffers = [np.ones((nbytes + PAGESIZE) // 4, np.float32) for _ in range(threads)]
    pages = [-(-buffer.ctypes.data // PAGESIZE) * PAGESIZE for buffer in buffers]
    times: list[float] = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(9):
            start = time.perf_counter()
            list(pool.map(partial(run, count, repeats), pages))
            times.append(time.perf_counter() - start)
    return min(times)
