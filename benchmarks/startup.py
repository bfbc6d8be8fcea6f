"""From importing a compiler to the first result of a naive 60×60 matmul, in a new process.

NumPy is imported before the clock starts. Python's bytecode is cached, as it is after an install.
"""

import inspect
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from .report import duration, header, heading, row
from .small import matmul

COMPILERS = {
    "Numba": ("numba", "njit(matmul, cache=True)"),
    "Treadle": ("treadle", "jit(matmul)"),
}
CACHES = ("Empty", "Filled")
PROGRAM = """
import time

import numpy as np

{source}

A, B, C = np.random.default_rng(0).random((3, 60, 60))
start = time.perf_counter()
import {package}

{package}.{decorator}(C, A, B)
print(time.perf_counter() - start)
assert np.allclose(C, A @ B)
"""


def first_result(script, cache):
    """Seconds, in a process of its own."""
    settings = {
        "TREADLE_CACHE_DIR": cache,
        "TREADLE_CACHE_MB": "",
        "NUMBA_CACHE_DIR": cache,
        "PYTHONPYCACHEPREFIX": str(script.parent / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    command = [sys.executable, script]
    return float(subprocess.check_output(command, env=os.environ | settings, text=True))


def one_turn(script):
    """The first run fills the cache for the second."""
    with tempfile.TemporaryDirectory() as cache:
        return {state: first_result(script, cache) for state in CACHES}


def startup(turns):
    with tempfile.TemporaryDirectory() as folder:
        scripts = {name: Path(folder, f"with_{name}.py") for name in COMPILERS}
        for name, (package, decorator) in COMPILERS.items():
            source = inspect.getsource(matmul)
            scripts[name].write_text(
                PROGRAM.format(source=source, package=package, decorator=decorator)
            )
            one_turn(scripts[name])  # writes the bytecode
        times = [{name: one_turn(s) for name, s in scripts.items()} for _ in range(turns or 7)]
    heading("From import to the first result")
    header("Cache", *COMPILERS, "Treadle over Numba")
    for state in CACHES:
        numba, ours = (statistics.median(turn[name][state] for turn in times) for name in COMPILERS)
        row(state, duration(numba), duration(ours), f"{ours / numba:.2f}")
