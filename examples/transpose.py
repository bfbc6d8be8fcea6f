"""A transpose through shared memory, so that both the reads and the writes go along rows.

One element of padding puts the 32 elements of each column of the tile in 32 different banks.
"""

import sys

import numpy as np

import treadle
from treadle import builder as tb

TILE, ROWS = 32, 8


@tb.kernel(threads=(TILE, ROWS))
def transpose(out: tb.mutable(np.float32, "n", "m"), a: tb.array(np.float32, "m", "n")):
    m, n = a.shape
    tb.grid(tb.ceil_div(n, TILE), tb.ceil_div(m, TILE))
    top, left = tb.group_id("y") * TILE, tb.group_id("x") * TILE
    x, y = tb.thread_id("x"), tb.thread_id("y")
    tile = tb.shared(np.float32, TILE, TILE, pad=1)

    with tb.loop(y, TILE, ROWS) as row, tb.when((top + row < m) & (left + x < n)):
        tile[row, x] = a[top + row, left + x]
    tb.barrier()
    with tb.loop(y, TILE, ROWS) as row, tb.when((left + row < n) & (top + x < m)):
        out[left + row, top + x] = tile[x, row]


def check(device, m=70, n=45):
    a = np.random.default_rng(0).random((m, n), np.float32)
    out = np.zeros((n, m), np.float32)
    treadle.load(transpose, device=device).transpose(out, a)
    np.testing.assert_array_equal(out, a.T)


if __name__ == "__main__":
    check(sys.argv[1] if sys.argv[1:] else "cpu")
    print("transpose agrees with NumPy")
