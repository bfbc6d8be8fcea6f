"""Compiles a naive matrix product, checks it, and prints its speed beside NumPy's."""

import time
import timeit
from functools import partial

import numpy as np

import treadle


def matmul(C, A, B):
    for i in range(C.shape[0]):
        for j in range(C.shape[1]):
            s = 0.0
            for k in range(A.shape[1]):
                s += A[i, k] * B[k, j]
            C[i, j] = s


def gflops(call, n):
    """The best of five batches of calls."""
    time.sleep(0.15)  # the other library's idle threads spin for a while
    flops = 2 * n**3
    calls = max(1, min(20_000, 10**9 // flops))
    return flops * calls / min(timeit.repeat(call, number=calls, repeat=5)) / 1e9


def main():
    fast = treadle.jit(matmul)
    rng = np.random.default_rng(0)
    print("Three plain loops beside NumPy's BLAS, on n × n float32 matrices\n")
    print(f"{'n':>5}{'compiled in':>14}{'Treadle':>17}{'NumPy':>17}")
    for n in (16, 71, 250, 1000):
        A, B = rng.random((2, n, n), np.float32)
        C = np.empty_like(A)

        start = time.perf_counter()
        fast.compile(C, A, B)
        compiling = time.perf_counter() - start

        fast(C, A, B)
        np.testing.assert_allclose(C, A @ B, rtol=1e-4)

        ours = gflops(partial(fast, C, A, B), n)
        theirs = gflops(partial(np.matmul, A, B, C), n)
        print(f"{n:5}{compiling:12.2f} s{ours:9.1f} GFLOP/s{theirs:9.1f} GFLOP/s")
    print("\nEvery product agrees with NumPy's.")


if __name__ == "__main__":
    main()
