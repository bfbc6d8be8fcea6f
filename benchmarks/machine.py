"""The hardware and its limits, measured by LLVM code that owes nothing to Treadle."""

import ctypes
import os
import platform
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np

from treadle.target import usable_threads

FEATURES = llvm.get_host_cpu_features()
VECTOR_BYTES = 64 if FEATURES.get("avx512f") else 32 if FEATURES.get("avx") else 16
CHAINS = 24 if VECTOR_BYTES == 64 or platform.machine() in ("aarch64", "arm64") else 12
"""Enough independent multiply-adds to hide their latency, and few enough to stay in registers."""
THREADS = usable_threads()
BEYOND_CACHES = 1 << 30

_STEP = 4
"""Vectors that one iteration of a memory loop moves."""
_PAGE = 4096


def processor():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.machine()} ({llvm.get_host_cpu_name()})"


def memory_bytes():
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


@cache
def _native(phis, body, finish=""):
    """A function of `%data`, `%count` and `%repeats` that runs `body` for each `%i`, repeatedly."""
    text = f"""
    define void @run(ptr %data, i64 %count, i64 %repeats) {{
    entry:
      br label %repeat
    repeat:
      %done = phi i64 [0, %entry], [%done.next, %again]
      br label %loop
    loop:
      %i = phi i64 [0, %repeat], [%i.next, %loop]
      {phis}
      {body}
      %i.next = add i64 %i, 1
      %more = icmp ult i64 %i.next, %count
      br i1 %more, label %loop, label %again
    again:
      {finish}
      %done.next = add i64 %done, 1
      %unfinished = icmp ult i64 %done.next, %repeats
      br i1 %unfinished, label %repeat, label %exit
    exit:
      ret void
    }}
    !0 = !{{i32 1}}
    """
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(
        llvm.get_host_cpu_name(), FEATURES.flatten(), opt=3, jit=True
    )
    module = llvm.parse_assembly(text)
    module.verify()
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    prototype = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
    function = prototype(engine.get_function_address("run"))
    function.engine = engine  # which owns the code
    return function


def _best_seconds(function, nbytes, count, repeats, threads):
    """Each thread runs the function on a buffer of its own, without the GIL."""
    buffers = [np.ones((nbytes + _PAGE) // 4, np.float32) for _ in range(threads)]
    addresses = [-(-buffer.ctypes.data // _PAGE) * _PAGE for buffer in buffers]
    times = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(9):
            start = time.perf_counter()
            list(pool.map(lambda address: function(address, count, repeats), addresses))
            times.append(time.perf_counter() - start)
    return min(times)


@cache
def peak_flops(dtype, threads):
    """Floating-point operations a second, in multiply-adds that wait for nothing.

    It is one core's times the threads: virtual cores share a real one at times, and measure less.
    """
    if threads > 1:
        return threads * peak_flops(dtype, 1)
    size = np.dtype(dtype).itemsize
    lanes, chains = VECTOR_BYTES // size, range(CHAINS)
    element = "float" if size == 4 else "double"
    vector = f"<{lanes} x {element}>"
    phis = [
        f"%a{n} = phi {vector} [splat ({element} {n}.5), %repeat], [%c{n}, %loop]" for n in chains
    ]
    body = [
        f"%b{n} = fmul contract {vector} %a{n}, splat ({element} 0.75)\n"
        f"%c{n} = fadd contract {vector} %b{n}, splat ({element} 0.75)"
        for n in chains
    ]
    finish = [f"store volatile {vector} %c{n}, ptr %data" for n in chains]
    function, count = _native(*map("\n".join, (phis, body, finish))), 10**7
    flops = 2 * lanes * CHAINS * count * threads
    return flops / _best_seconds(function, VECTOR_BYTES, count, 1, threads)


_VECTOR = f"<{VECTOR_BYTES // 4} x float>"
_LOAD = "%v{n} = load volatile {vector}, ptr %from{n}"
_STORE = "store volatile {vector} %v{n}, ptr %to{n}"
ACCESSES = {
    "read": [_LOAD],
    "copy": [_LOAD, _STORE],
    "streaming copy": [_LOAD, f"{_STORE}, !nontemporal !0"],
}


@cache
def bandwidth(access, nbytes, threads):
    """Bytes read and written a second, in passes over `nbytes` of data in all."""
    lines = [
        f"%source = getelementptr [{_STEP} x {_VECTOR}], ptr %data, i64 %i",
        f"%target = getelementptr [{_STEP} x {_VECTOR}], ptr %source, i64 %count",
    ]
    for n in range(_STEP):
        lines.append(f"%from{n} = getelementptr {_VECTOR}, ptr %source, i64 {n}")
        lines.append(f"%to{n} = getelementptr {_VECTOR}, ptr %target, i64 {n}")
    for line in ACCESSES[access]:
        lines += [line.format(n=n, vector=_VECTOR) for n in range(_STEP)]
    step = _STEP * VECTOR_BYTES * len(ACCESSES[access])
    count = max(1, nbytes // threads // step)
    function, share = _native("", "\n".join(lines)), count * step
    repeats = max(1, (256 << 20) // share)
    return share * threads * repeats / _best_seconds(function, share, count, repeats, threads)


def best_bandwidth(nbytes, threads):
    """The most that any of the access patterns reaches, in whichever cache holds that much."""
    return max(bandwidth(access, nbytes, threads) for access in ACCESSES)
