"""Times the example kernels and some plain loops on a GPU, beside CuPy and cuBLAS. Prints Markdown.

Each contender's answer is first compared with NumPy's. They then take turns, each timed by CUDA's
events round a run of launches on arrays that are already on the GPU. The median turn is shown.
"""

import argparse
import runpy
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import treadle
from treadle.runtime.devices import device_named
from treadle.runtime.devices.cuda import import_cupy

from .report import header, row
from .small import add, matmul
from .variants import column_sum, transpose

EXAMPLES = Path(__file__).parent.parent / "examples"
f16, f32 = np.float16, np.float32
OF_A_COPY, OF_CUBLAS = 0.85, 0.55
"""The targets, which were set for an H100 and a side of 4096."""


def add_up(total, x):
    s = 0.0
    for i in range(len(x)):
        s += x[i]
    total[0] = s


def row_sums(out, a):
    for i in range(a.shape[0]):
        s = 0.0
        for j in range(a.shape[1]):
            s += a[i, j]
        out[i] = s


@dataclass(frozen=True)
class Case:
    name: str
    function: Callable
    arguments: tuple
    """NumPy arrays and numbers. The first is the one written."""
    expected: np.ndarray
    rival: Callable
    """Takes the same arguments, with the arrays on the GPU."""
    rival_name: str = "CuPy"
    moved: int = 0
    """The bytes that must be read and written."""
    operations: int = 0
    target: float = 0
    """The share of a copy's bandwidth, or else of the rival's speed, that it should reach."""


def example(name, kernel):
    module = runpy.run_path(str(EXAMPLES / f"{name}.py"))[kernel]
    return name, getattr(treadle.load(module, device="cuda"), kernel)


def loops(function):
    return f"{function.__name__}, as loops", treadle.jit(function, device="cuda")


def cases(cp, side):
    """The matrices multiplied have that side. Other arrays have eight times their elements.

    The numbers are small integers, so that every sum is exact in any order.
    """
    random = np.random.default_rng(0)

    def numbers(dtype, *shape):
        return random.integers(-1, 2, shape, np.int8).astype(dtype)

    x, y = numbers(f32, 2, 8 * side * side)
    out, moved = np.zeros_like(x), 3 * x.nbytes

    def cupy_add(out, *inputs):
        cp.add(*inputs[-2:], out=out)

    yield Case(*example("elementwise", "axpy"), (out, 1.0, x, y), x + y, cupy_add, moved=moved)
    yield Case(*loops(add), (out, x, y), x + y, cupy_add, moved=moved, target=OF_A_COPY)

    def summing(code, a, axis, target=OF_A_COPY):
        def cupy_sum(out, a):
            cp.sum(a, axis=axis, out=out, keepdims=axis is None)

        sums = a.sum(axis, keepdims=axis is None)
        return Case(*code, (np.zeros_like(sums), a), sums, cupy_sum, moved=a.nbytes, target=target)

    a = x.reshape(2 * side, 4 * side)
    yield summing(example("reduction", "add_up"), x, None, target=0)
    yield summing(loops(add_up), x, None)
    yield summing(loops(row_sums), a, 1)
    yield summing(loops(column_sum), a, 0)

    out, moved = np.zeros(a.shape[::-1], f32), 2 * a.nbytes
    for code in (example("transpose", "transpose"), loops(transpose)):
        yield Case(*code, (out, a), a.T, lambda out, a: cp.copyto(out, a.T), moved=moved)

    def cumsum(out, a):
        cp.cumsum(a, axis=1, dtype=np.int32, out=out)

    a = a.astype(np.int32)
    sums = a.cumsum(1, np.int32)
    yield Case(*example("scan", "cumsum"), (np.zeros_like(a), a), sums, cumsum, moved=moved)

    a, b = numbers(f16, 2, side, side)
    product, spare = a.astype(f32) @ b.astype(f32), cp.asarray(np.zeros_like(a))

    def cublas(c, a, b):
        """CuPy asks cuBLAS for float16 results only."""
        cp.matmul(a, b, out=spare)
        return spare

    for code, dtype, target in (
        (example("matmul", "matmul"), f32, 0),
        (example("matmul_pipelined", "matmul"), f16, 0),
        (loops(matmul), f16, OF_CUBLAS),
    ):
        arguments, work = (np.zeros(product.shape, dtype), a, b), 2 * side**3
        yield Case(*code, arguments, product, cublas, "cuBLAS", operations=work, target=target)


def race(device, calls, options):
    """For each call, the GPU's seconds, and the host's seconds to start it."""
    stream, turns = device.current_stream(), [[] for _ in calls]
    for _ in range(options.turns):
        for call, times in zip(calls, turns):
            call()  # keeps the GPU busy until the timed launches come
            start, began = device.record(stream), time.perf_counter()
            for _ in range(options.launches):
                call()
            host = time.perf_counter() - began
            times.append((device.seconds(start, device.record(stream)), host))
    return [[statistics.median(t) / options.launches for t in zip(*times)] for times in turns]


def checked(cp, case, who, function):
    """The call to time, with its own arrays."""
    arguments = [cp.asarray(a) if isinstance(a, np.ndarray) else a for a in case.arguments]
    result = function(*arguments)
    found = (arguments[0] if result is None else result).get()
    if not np.array_equal(found, case.expected):
        raise AssertionError(f"{who}'s {case.name} does not agree with NumPy")
    return lambda: function(*arguments)


def report(cp, device, case, bandwidth, options):
    contenders = ("Treadle", case.function), (case.rival_name, case.rival)
    calls = [checked(cp, case, *contender) for contender in contenders]
    (ours, host), (theirs, _) = race(device, calls, options)
    share, rate = theirs / ours, f"{case.operations / ours / 1e12:.1f} TFLOP/s"
    if case.moved:
        share = case.moved / ours / bandwidth
        rate = f"{case.moved / ours / 1e9:.0f} GB/s, {share:.0%} of a copy"
    times = (f"{1e6 * seconds:.0f}" for seconds in (ours, host, theirs))
    verdict = f"{case.target:.0%}: {'met' if share >= case.target else 'missed'}"
    speed = f"{theirs / ours:.0%} of {case.rival_name}"
    row(case.name, rate, *times, speed, verdict if case.target else "")


def copy_bandwidth(device, size, options):
    stream = device.current_stream()
    with device.allocate(size, stream) as a, device.allocate(size, stream) as b:
        ((seconds, _),) = race(
            device, [lambda: device.copy(a.address, b.address, size, stream)], options
        )
    return 2 * size / seconds


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--side", type=int, default=4096, help="of the matrices multiplied")
    parser.add_argument("--turns", type=int, default=7, help="how often to time each contender")
    parser.add_argument("--launches", type=int, default=20, help="in each turn")
    options = parser.parse_args(arguments)
    if min(vars(options).values()) < 1:
        parser.error("every number must be positive")
    cp, device = import_cupy(), device_named("cuda")
    bandwidth = copy_bandwidth(device, 32 * options.side**2, options)
    model, arch = device.properties.model, device.properties.arch
    print(f"{model}, code for {arch}, side {options.side}. ", end="")
    print(f"A copy on the GPU reads and writes {bandwidth / 1e9:.0f} GB/s in all.")
    print("Where the host's time is near the GPU's, the row measures the host.")
    header("Code", "Rate", "GPU, µs", "Host, µs", "Rival on the GPU, µs", "Speed", "Target")
    for case in cases(cp, options.side):
        report(cp, device, case, bandwidth, options)


if __name__ == "__main__":
    try:
        main()
    except treadle.DeviceError as error:
        sys.exit(str(error))
