"""An elementwise map, `y = a * x + y`, in which each thread takes four neighbours at once."""

import sys

import numpy as np

import treadle
from treadle import builder as tb

THREADS, LANES = 256, 4


@tb.kernel(threads=THREADS)
def axpy(y: tb.mutable(np.float32, "n"), x: tb.array(np.float32, "n"), a: np.float32):
    (n,) = x.shape
    tb.grid(tb.ceil_div(n, THREADS * LANES))
    i = (tb.group_id() * THREADS + tb.thread_id()) * LANES + tb.arange(LANES)
    y.store(i, a * x.load(i, where=i < n) + y.load(i, where=i < n), where=i < n)


def check(device, n=10_003):
    x, y = np.random.default_rng(0).random((2, n), np.float32)
    expected = y + np.float32(3) * x
    treadle.load(axpy, device=device).axpy(y, x, 3.0)
    np.testing.assert_array_equal(y, expected)


if __name__ == "__main__":
    check(sys.argv[1] if sys.argv[1:] else "cpu")
    print("axpy agrees with NumPy")
