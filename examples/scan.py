"""Running sums along each row. A group takes a row, one piece of `THREADS` elements at a time."""

import sys

import numpy as np

import treadle
from treadle import builder as tb

THREADS = 128
WARPS = THREADS // 32


def warp_scan(x):
    for distance in (1, 2, 4, 8, 16):
        x += tb.where(tb.lane_id() >= distance, tb.shuffle("up", x, distance), 0)
    return x


@tb.kernel(threads=THREADS)
def cumsum(out: tb.mutable(np.int32, "m", "n"), a: tb.array(np.int32, "m", "n")):
    m, n = a.shape
    tb.grid(m)
    row, warp = tb.group_id(), tb.warp_id()
    totals = tb.shared(np.int32, WARPS)

    carry = tb.variable(0, np.int32)
    with tb.loop(0, n, THREADS) as start:
        i = start + tb.thread_id()
        x = warp_scan(a.load((row, i), where=i < n))
        totals.store(warp, x, where=tb.lane_id() == 31)
        tb.barrier()
        x += carry.value
        for other in range(WARPS):
            x += tb.where(other < warp, totals[other], 0)
            carry.value += totals[other]
        out.store((row, i), x, where=i < n)
        tb.barrier()


def check(device, m=3, n=1001):
    a = np.random.default_rng(0).integers(-99, 99, (m, n), np.int32)
    out = np.zeros_like(a)
    treadle.load(cumsum, device=device).cumsum(out, a)
    np.testing.assert_array_equal(out, a.cumsum(axis=1))


if __name__ == "__main__":
    check(sys.argv[1] if sys.argv[1:] else "cpu")
    print("cumsum agrees with NumPy")
