"""The naive matrix product from 4 to 4096, beside NumPy's BLAS and Numba, on every core."""

from dataclasses import replace

import matplotlib
from matplotlib.figure import Figure

from treadle.runtime.roofline import peak_flops

from . import machine
from .harness import contenders, race
from .report import figure, header, heading, row
from .small import product
from .workload import f32, f64

POWERS = [2**exponent for exponent in range(2, 13)]
SIZES = sorted({n for p in POWERS for n in (p - 1, p, p + 1, p * 3 // 2 + 1) if 4 <= n <= 4096})
"""Powers of two, their neighbours, and an odd size between each and the next."""
NUMBA_UP_TO = 800
LINES = {"Treadle": "#d1495b", "NumPy": "#00798c", "Numba": "#edae49"}
LABELS = {"NumPy": "OpenBLAS"}


def gflops(n, dtype, turns):
    workload = replace(product("matmul", (n, n, n), dtype=dtype), prange="i")
    functions = {
        k: f for k, f in contenders(workload).items() if k[0] != "Numba" or n <= NUMBA_UP_TO
    }
    turns = turns or (5 if n < 2000 else 3)
    times = race(functions, workload.arguments(), in_cache=False, turns=turns)
    return {library: workload.flops(n, n, n) / time / 1e9 for library, time in times.items()}


def sweep(largest, turns, path):
    rates = {f32: {}, f64: {}}
    heading("Matmul by size, in GFLOP/s")
    header(
        "n", *(f"{LABELS.get(name, name)} {dtype.__name__}" for dtype in rates for name in LINES)
    )
    for n in (n for n in SIZES if n <= largest):
        for dtype, by_size in rates.items():
            by_size[n] = gflops(n, dtype, turns)
        found = [by_size[n].get(name) for by_size in rates.values() for name in LINES]
        row(n, *(figure(rate) if rate else "–" for rate in found))
    plot(rates, path)
    print(f"\n![Matmul by size]({path.name})")


def plot(rates, path):
    picture = Figure(figsize=(10, 3.8), layout="constrained")
    for axes, (dtype, by_size) in zip(picture.subplots(1, len(rates)), rates.items()):
        for name, colour in LINES.items():
            points = [(n, found[name]) for n, found in by_size.items() if name in found]
            axes.plot(*zip(*points), ".-", color=colour, label=LABELS.get(name, name))
        peak = peak_flops(dtype, machine.THREADS) / 1e9
        axes.axhline(peak, color="grey", linestyle=":", label="FMA peak")
        axes.set(xscale="log", xlabel="n", ylabel="GFLOP/s", ylim=(0, None))
        axes.set_title(f"n × n matmul in {dtype.__name__}, {machine.THREADS} threads")
        axes.set_xticks(POWERS[::2], map(str, POWERS[::2]))
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="center left", frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "treadle"}):
        picture.savefig(path, metadata={"Date": None})
