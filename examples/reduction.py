"""A sum: each thread adds a strided share, warps combine by shuffles, and groups by an atomic."""

import sys

import numpy as np

import treadle
from treadle import builder as tb

THREADS, EACH = 256, 16


def warp_sum(x):
    """Right in lane 0. `tb.reduce("add", x, "warp")` is the short way to write it."""
    for distance in (16, 8, 4, 2, 1):
        x += tb.shuffle("down", x, distance)
    return x


@tb.kernel(threads=THREADS)
def add_up(total: tb.mutable(np.float32, 1), x: tb.array(np.float32, "n")):
    (n,) = x.shape
    tb.grid(tb.ceil_div(n, THREADS * EACH))
    lane, warp = tb.lane_id(), tb.warp_id()
    partial = tb.shared(np.float32, THREADS // 32)

    own = tb.variable(0, np.float32)
    with tb.loop(EACH) as step:
        i = (tb.group_id() * EACH + step) * THREADS + tb.thread_id()
        own.value += x.load(i, where=i < n)
    partial.store(warp, warp_sum(own.value), where=lane == 0)
    tb.barrier()
    with tb.when(warp == 0):
        whole = warp_sum(partial.load(lane, where=lane < THREADS // 32))
        with tb.when(lane == 0):
            total.atomic("add", 0, whole)


def check(device, n=10_003):
    x = np.random.default_rng(0).random(n, np.float32)
    total = np.zeros(1, np.float32)
    treadle.load(add_up, device=device).add_up(total, x)
    np.testing.assert_allclose(total[0], x.sum(dtype=np.float64), rtol=1e-5)


if __name__ == "__main__":
    check(sys.argv[1] if sys.argv[1:] else "cpu")
    print("add_up agrees with NumPy")
