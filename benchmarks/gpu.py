"""Times the example kernels on a GPU, beside CuPy and cuBLAS. Prints Markdown.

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

EXAMPLES = Path(__file__).parent.parent / "examples"
f16, f32 = np.float16, np.float32


@dataclass(frozen=True)
class Case:
    example: str
    kernel: str
    arguments: tuple
    """NumPy arrays and numbers. The first is the one written."""
    expected: np.ndarray
    rival: Callable
    """Takes the same arguments, with the arrays on the GPU."""
    rival_name: str = "CuPy"
    moved: int = 0
    """The bytes that must be read and written."""
    operations: int = 0


def cases(cp, side):
    """The matrices multiplied have that side. Other arrays have eight times their elements.

    The numbers are small integers, so that every sum is exact in any order.
    """
    random = np.random.default_rng(0)

    def numbers(dtype, *shape):
        return random.integers(-1, 2, shape, np.int8).astype(dtype)

    x, y = numbers(f32, 2, 8 * side * side)

    def add(out, _, x, y):
        cp.add(x, y, out=out)

    yield Case("elementwise", "axpy", (np.zeros_like(x), 1.0, x, y), x + y, add, moved=3 * x.nbytes)

    def add_up(total, x):
        cp.sum(x, out=total, keepdims=True)

    yield Case(
        "reduction", "add_up", (np.zeros(1, f32), x), x.sum(keepdims=True), add_up, moved=x.nbytes
    )

    a = x.reshape(2 * side, 4 * side)
    out = np.zeros(a.shape[::-1], f32)
    yield Case(
        "transpose",
        "transpose",
        (out, a),
        a.T,
        lambda out, a: cp.copyto(out, a.T),
        moved=2 * a.nbytes,
    )

    def cumsum(out, a):
        cp.cumsum(a, axis=1, dtype=np.int32, out=out)

    a = a.astype(np.int32)
    yield Case(
        "scan", "cumsum", (np.zeros_like(a), a), a.cumsum(1, np.int32), cumsum, moved=2 * a.nbytes
    )

    a, b = numbers(f16, 2, side, side)
    product, spare = a.astype(f32) @ b.astype(f32), cp.asarray(np.zeros_like(a))

    def matmul(c, a, b):
        """CuPy asks cuBLAS for float16 results only."""
        cp.matmul(a, b, out=spare)
        return spare

    for example, dtype in (("matmul", f32), ("matmul_pipelined", f16)):
        arguments = np.zeros(product.shape, dtype), a, b
        yield Case(example, "matmul", arguments, product, matmul, "cuBLAS", operations=2 * side**3)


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
        raise AssertionError(f"{who}'s {case.example} does not agree with NumPy")
    return lambda: function(*arguments)


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def report(cp, device, case, bandwidth, options):
    module = runpy.run_path(str(EXAMPLES / f"{case.example}.py"))[case.kernel]
    kernel = getattr(treadle.load(module, device="cuda"), case.kernel)
    calls = [checked(cp, case, "Treadle", kernel), checked(cp, case, case.rival_name, case.rival)]
    (ours, host), (theirs, _) = race(device, calls, options)
    rate = f"{case.operations / ours / 1e12:.1f} TFLOP/s"
    if case.moved:
        rate = f"{case.moved / ours / 1e9:.0f} GB/s, {case.moved / ours / bandwidth:.0%} of a copy"
    times = (f"{1e6 * seconds:.0f}" for seconds in (ours, host, theirs))
    row(case.example, rate, *times, f"{theirs / ours:.0%} of {case.rival_name}")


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
    print("Where the host's time is near the GPU's, the row measures the host.\n")
    row("Example", "Rate", "GPU, µs", "Host, µs", "Rival on the GPU, µs", "Speed")
    print("|---|" + "--:|" * 5)
    for case in cases(cp, options.side):
        report(cp, device, case, bandwidth, options)


if __name__ == "__main__":
    try:
        main()
    except treadle.DeviceError as error:
        sys.exit(str(error))
