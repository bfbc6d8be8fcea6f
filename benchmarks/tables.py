"""The sections of the report on the hardware, the workloads, calls and scaling."""

import importlib.metadata
import platform
import statistics
import timeit
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_info

from treadle.runtime.roofline import ACCESSES, bandwidth, best_bandwidth, peak_flops, vector_bytes
from treadle.target import Target

from . import GROUPS, machine
from .harness import TREADLE, checked, contenders, race, seconds, turn, with_treadle
from .report import duration, figure, header, heading, row
from .small import add
from .workload import Workload, f32, f64, precision_of, rand

TENFOLD = {
    "matmul_f32_1000": (2154, 2154, 2154),
    "matmul_f64_1024": (2206, 2206, 2206),
    "lower_gram": (1939, 1508),
    "min_plus": (1077, 1077, 1077),
    "distances": (4743,),
    "conv_layer": (40, 54, 32, 64),
    "jacobi": (6320, 10),
    "box_blur": (9708, 12946),
    "gravity": (9487,),
    "option_prices": (10**7,),
    "escape_radius": (512, 768, 540),
    "histogram": (10**8,),
    "sparse_matvec": (10**6,),
}
"""For each large workload, a size with about ten times the work."""


def hardware():
    caches = zip(("L1", "L2", "last-level"), Target.named("host").caches)
    packages = ("numpy", "numba", "jax", "halide", "llvmlite", "xdsl")
    versions = [f"{name} {importlib.metadata.version(name)}" for name in packages]
    blas = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    versions += [f"{pool['internal_api']} {pool['version']}" for pool in blas]
    heading("Hardware")
    print(
        f"\n- {machine.processor()}: {machine.THREADS} threads, "
        f"{8 * vector_bytes()}-bit vectors, {machine.memory_bytes() / 2**30:.0f} GiB"
        f"\n- Caches: {', '.join(f'{name} {size >> 10:,} KiB' for name, size in caches)}"
        f"\n- {platform.system()}, Python {platform.python_version()}, {', '.join(versions)}"
    )


def limits():
    counts = sorted({1, machine.THREADS})
    heading("The machine's limits")
    header("Threads", *counts)
    for dtype in (f32, f64):
        peaks = [figure(peak_flops(dtype, n) / 1e9) for n in counts]
        row(f"FMA peak in {dtype.__name__}, GFLOP/s", *peaks)
    for access in ACCESSES:
        rates = [figure(bandwidth(access, machine.BEYOND_CACHES, n) / 1e9) for n in counts]
        row(f"Memory, {access}, GB/s", *rates)


def speeds(group, workloads, turns):
    """Returns whether Treadle ran them all, with the right results."""
    peers = ["NumPy", "Numba"]
    peers += ["Halide"] * any(w.halide for w in workloads)
    peers += ["JAX"] * any(w.is_array_code for w in workloads)
    heading(f"Workloads: {group}")
    header("Workload", *peers, "Treadle", "Speed-up", "Compile")
    speedups, shares = [], []
    for workload in workloads:
        arguments, functions = workload.arguments(), contenders(workload)
        try:
            compiling = seconds(functions[TREADLE].compile, arguments)
            times = race(functions, arguments, in_cache=workload.in_cache, turns=turns)
        except Exception as error:
            row(workload.name, *["–"] * len(peers), f"FAILED: {error!r:.200}", "–", "–")
            continue
        ours = times.pop("Treadle")
        speedups.append(min(times.values()) / ours)
        theirs = [duration(times[peer]) if peer in times else "–" for peer in peers]
        row(workload.name, *theirs, duration(ours), f"{speedups[-1]:.2f}×", duration(compiling))
        shares.append(share_of_limit(workload, arguments, ours))

    if complete := len(speedups) == len(workloads):
        mean, worst = statistics.geometric_mean(speedups), min(speedups)
        print(f"\nOver the best peer: geometric mean {mean:.2f}×, worst {worst:.2f}×.")
    header("Workload", "Threads", "MFLOP", "MB", "GFLOP/s", "GB/s", "Of FMA peak", "Of bandwidth")
    for cells in shares:
        row(*cells)
    return complete


def share_of_limit(workload, arguments, time):
    """The greater share is in bold. The bandwidth is that of data of the workload's own size."""
    threads = 1 if workload.in_cache else machine.THREADS
    flops, nbytes = workload.flops(*workload.size), workload.compulsory_bytes(arguments)
    shares = (
        flops / time / peak_flops(precision_of(arguments), threads),
        nbytes / time / best_bandwidth(nbytes, threads),
    )
    amounts = (flops / 1e6, nbytes / 1e6, flops / time / 1e9, nbytes / time / 1e9)
    return (
        workload.name,
        threads,
        *(figure(amount) if amount else "–" for amount in amounts),
        *(f"**{share:.0%}**" if share == max(shares) else f"{share:.0%}" for share in shares),
    )


GAIN, BIAS, LAG = 1.5, 0.25, 2


def add_with_globals(out, x, y):
    for i in range(len(out)):
        out[i] = GAIN * x[i] + BIAS * y[i] + LAG


def calls():
    heading("The cost of a call")
    header("Call", "Numba", "Treadle", "Treadle over Numba")
    for name, function in (
        ("Three arrays of four elements", add),
        ("The same, and three globals", add_with_globals),
    ):
        numba, ours = cost_of_a_call(function)
        row(name, duration(numba), duration(ours), f"{ours / numba:.2f}")


def cost_of_a_call(function):
    """In Numba, and in Treadle."""
    workload = Workload("add", function, lambda n: (rand(n), rand(n), rand(n)), size=(4,))
    arguments = out, x, y = workload.arguments()
    timers = [
        timeit.Timer("f(out, x, y)", globals={"f": compiled, "out": out, "x": x, "y": y})
        for compiled in checked(contenders(workload), arguments).values()
    ]
    turns = [[timer.timeit(20_000) / 20_000 for timer in timers] for _ in range(31)]
    return np.median(turns, axis=0)


def scaling(turns):
    heading("Ten times the work")
    header("Workload", "Time", "Time when larger", "Work grows", "Time grows")
    for workload in GROUPS["large"]:
        larger = replace(workload, size=TENFOLD[workload.name])
        pair = [(with_treadle(w), w.arguments()) for w in (workload, larger)]
        before, after = np.median([[turn(*run) for run in pair] for _ in range(turns or 5)], axis=0)
        work = larger.flops(*larger.size) / workload.flops(*workload.size)
        growth = f"{work:.1f}×", f"{after / before:.1f}×"
        row(workload.name, duration(before), duration(after), *growth)
