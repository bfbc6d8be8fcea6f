"""A tiled tensor-core matmul of any size. Each of four warps has a quarter of a 64 by 64 tile."""

import sys

import numpy as np

import treadle
from treadle import builder as tb

f16, f32 = np.float16, np.float32
mma = tb.TensorCore("m16n8k16", "f16", "f32")


@tb.kernel(threads=128)
def matmul(c: tb.mutable(f32, "m", "n"), a: tb.array(f16, "m", "k"), b: tb.array(f16, "k", "n")):
    tb.grid(tb.ceil_div(c.shape[1], 64), tb.ceil_div(c.shape[0], 64))
    top, left = tb.group_id("y") * 64, tb.group_id("x") * 64
    i, j = tb.warp_id() // 2 * 32, tb.warp_id() % 2 * 32
    a_tile, b_tile = tb.shared(f16, 64, 32, pad=8), tb.shared(f16, 32, 64, pad=8)

    total = tb.variable(mma.c(0, (32, 32)))
    with tb.loop(0, a.shape[1], 32) as k:
        a_tile[:] = a[top : top + 64, k : k + 32]
        b_tile[:] = b[k : k + 32, left : left + 64]
        tb.barrier()
        total.value = mma(mma.a(a_tile[i : i + 32]), mma.b(b_tile[:, j : j + 32]), total.value)
        tb.barrier()
    c[top + i : top + i + 32, left + j : left + j + 32] = total.value


def check(device, m=70, n=67, k=75):
    random = np.random.default_rng(0)
    a, b = (random.standard_normal(shape).astype(f16) for shape in ((m, k), (k, n)))
    c = np.full((m, n), np.nan, f32)
    treadle.load(matmul, device=device).matmul(c, a, b)
    np.testing.assert_allclose(c, a.astype(float) @ b.astype(float), rtol=1e-4, atol=1e-3)


if __name__ == "__main__":
    check(sys.argv[1] if sys.argv[1:] else "cpu")
    print("matmul agrees with NumPy")
