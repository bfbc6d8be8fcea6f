"""An elementwise map, `out = a * x + y`, in which each thread takes four neighbours at once."""

import sys

import numpy as np

import treadle
from treadle import builder as tb

f32 = np.float32
THREADS, LANES = 256, 4


@tb.kernel(threads=THREADS)
def axpy(out: tb.mutable(f32, "n"), a: f32, x: tb.array(f32, "n"), y: tb.array(f32, "n")):
    (n,) = x.shape
    tb.grid(tb.ceil_div(n, THREADS * LANES))
    i = (tb.group_id() * THREADS + tb.thread_id()) * LANES + tb.arange(LANES)
    inside = i < n
    out.store(i, a * x.load(i, where=inside) + y.load(i, where=inside), where=inside)


def check(device, n=10_003):
    x, y = np.random.default_rng(0).random((2, n), f32)
    out = np.zeros_like(x)
    treadle.load(axpy, device=device).axpy(out, 3.0, x, y)
    np.testing.assert_array_equal(out, 3 * x + y)


if __name__ == "__main__":
    check(sys.argv[1] if sys.argv[1:] else "cpu")
    print("axpy agrees with NumPy")
