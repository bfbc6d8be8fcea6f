"""A tensor-core matmul whose copies run two steps ahead of its arithmetic.

Tiles reach a ring of shared buffers by `cp.async`, and fragments leave it by `ldmatrix`. Padding
each row by 16 bytes spreads the eight rows of an `ldmatrix` over all the banks.
"""

import sys

import numpy as np

import treadle
from treadle import builder as tb

f16, f32 = np.float16, np.float32
mma = tb.TensorCore("m16n8k16", "f16", "f32")

M, N, K = 128, 128, 32  # a group's tile
WARP_M, WARP_N = 64, 32
WARPS_ACROSS = N // WARP_N
STAGES = 3


@tb.kernel(threads=32 * M // WARP_M * WARPS_ACROSS)
def matmul(c: tb.mutable(f16, "m", "n"), a: tb.array(f16, "m", "k"), b: tb.array(f16, "k", "n")):
    tb.grid(tb.ceil_div(c.shape[1], N), tb.ceil_div(c.shape[0], M))
    top, left = tb.group_id("y") * M, tb.group_id("x") * N
    i, j = tb.warp_id() // WARPS_ACROSS * WARP_M, tb.warp_id() % WARPS_ACROSS * WARP_N
    a_ring = tb.shared(f16, M, K, pad=8, stages=STAGES)
    b_ring = tb.shared(f16, K, N, pad=8, stages=STAGES)

    def fetch(step):  # past the end of k, this copies zeros
        tb.copy_async(a_ring[step], a[top : top + M, step * K : (step + 1) * K])
        tb.copy_async(b_ring[step], b[step * K : (step + 1) * K, left : left + N])
        tb.commit()

    for step in range(STAGES - 1):
        fetch(step)
    total = tb.variable(mma.c(0, (WARP_M, WARP_N)))
    with tb.loop(tb.ceil_div(a.shape[1], K)) as step:
        tb.wait(STAGES - 2)
        tb.barrier()  # this step's tiles are in, and no warp still reads the last step's
        fetch(step + STAGES - 1)
        for k in range(0, K, 16):
            a_part = mma.a(a_ring[step, i : i + WARP_M, k : k + 16])
            b_part = mma.b(b_ring[step, k : k + 16, j : j + WARP_N])
            total.value = mma(a_part, b_part, total.value)
    tb.wait()
    c[top + i : top + i + WARP_M, left + j : left + j + WARP_N] = total.value.astype(f16)


def check(device, m=150, n=133, k=171):
    random = np.random.default_rng(0)
    a, b = (random.standard_normal(shape).astype(f16) for shape in ((m, k), (k, n)))
    c = np.full((m, n), np.nan, f16)
    treadle.load(matmul, device=device).matmul(c, a, b)
    np.testing.assert_allclose(c, a.astype(float) @ b.astype(float), rtol=1e-3, atol=1e-3)


if __name__ == "__main__":
    check(sys.argv[1] if sys.argv[1:] else "cpu")
    print("matmul agrees with NumPy")
