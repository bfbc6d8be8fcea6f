"""Kernels with enough work for every core."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from .small import matmul_arguments, matmul_flops, product
from .workload import Workload, f32, rand, rng


def lower_gram(C, A):
    for i in range(A.shape[0]):
        for j in range(i + 1):
            s = 0.0
            for k in range(A.shape[1]):
                s += A[i, k] * A[j, k]
            C[i, j] = s


def min_plus(C, A, B):
    for i in range(C.shape[0]):
        for j in range(C.shape[1]):
            best = A[i, 0] + B[0, j]
            for k in range(1, A.shape[1]):
                best = min(best, A[i, k] + B[k, j])
            C[i, j] = best


def distances(D, X, Y):
    for i in range(X.shape[0]):
        for j in range(Y.shape[0]):
            s = 0.0
            for k in range(X.shape[1]):
                s += (X[i, k] - Y[j, k]) ** 2
            D[i, j] = math.sqrt(s)


def conv_layer(out, x, w):
    for n in range(out.shape[0]):
        for r in range(out.shape[1]):
            for c in range(out.shape[2]):
                for f in range(out.shape[3]):
                    s = f32(0)
                    for u in range(w.shape[0]):
                        for v in range(w.shape[1]):
                            for k in range(w.shape[2]):
                                s += x[n, r + u, c + v, k] * w[u, v, k, f]
                    out[n, r, c, f] = max(s, f32(0))


def im2col_conv_layer(out, x, w):
    windows = np.lib.stride_tricks.sliding_window_view(x, w.shape[:2], axis=(1, 2))
    np.maximum(np.tensordot(windows, w, ([4, 5, 3], [0, 1, 2])), 0, out=out)


def jacobi(A, B, steps):
    for _ in range(steps):
        for i in range(1, A.shape[0] - 1):
            for j in range(1, A.shape[1] - 1):
                B[i, j] = 0.25 * (A[i - 1, j] + A[i + 1, j] + A[i, j - 1] + A[i, j + 1])
        for i in range(1, A.shape[0] - 1):
            for j in range(1, A.shape[1] - 1):
                A[i, j] = 0.25 * (B[i - 1, j] + B[i + 1, j] + B[i, j - 1] + B[i, j + 1])


def box_blur(out, image):
    rows = np.empty((image.shape[0], out.shape[1]), image.dtype)
    for y in range(rows.shape[0]):
        for x in range(rows.shape[1]):
            rows[y, x] = (image[y, x] + image[y, x + 1] + image[y, x + 2]) / f32(3)
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            out[y, x] = (rows[y, x] + rows[y + 1, x] + rows[y + 2, x]) / f32(3)


def gravity(acc, pos, mass):
    for i in range(len(mass)):
        ax = ay = az = 0.0
        for j in range(len(mass)):
            dx = pos[j, 0] - pos[i, 0]
            dy = pos[j, 1] - pos[i, 1]
            dz = pos[j, 2] - pos[i, 2]
            r2 = dx * dx + dy * dy + dz * dz + 1e-3
            pull = mass[j] / (r2 * math.sqrt(r2))
            ax += pull * dx
            ay += pull * dy
            az += pull * dz
        acc[i, 0] = ax
        acc[i, 1] = ay
        acc[i, 2] = az


def option_prices(price, spot, strike, years, rate, sigma):
    for i in range(len(price)):
        spread = sigma * math.sqrt(years[i])
        d1 = (math.log(spot[i] / strike[i]) + (rate + 0.5 * sigma * sigma) * years[i]) / spread
        n1 = 0.5 + 0.5 * math.erf(d1 / math.sqrt(2.0))
        n2 = 0.5 + 0.5 * math.erf((d1 - spread) / math.sqrt(2.0))
        price[i] = spot[i] * n1 - strike[i] * math.exp(-rate * years[i]) * n2


def escape_radius(out, limit):
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            cx = j / 256.0 - 2.0
            cy = i / 256.0 - 1.0
            x = y = 0.0
            n = 0
            while n < limit and x * x + y * y < 4.0:
                x, y = x * x - y * y + cx, 2.0 * x * y + cy
                n += 1
            out[i, j] = n


def escape_flops(rows, columns, limit):
    """Eight for each step that a point takes before it escapes."""
    c = (np.arange(columns) / 256 - 2 + 1j * (np.arange(rows)[:, None] / 256 - 1)).ravel()
    z, steps = np.zeros_like(c), 0
    for _ in range(limit):
        steps += len(z)
        z = z * z + c
        inside = abs(z) < 2
        z, c = z[inside], c[inside]
    return 8 * steps


def histogram(counts, values):
    for i in range(len(values)):
        counts[int(values[i] * 200.0)] += 1


def sparse_matvec(y, starts, columns, values, x):
    for i in range(len(y)):
        s = 0.0
        for p in range(starts[i], starts[i + 1]):
            s += values[p] * x[columns[p]]
        y[i] = s


def sparse_arguments(n):
    """Rows hold 22 entries on average."""
    starts = np.concatenate([[0], np.cumsum(rng.integers(5, 40, n))]).astype(np.int32)
    columns = rng.integers(0, n, starts[-1]).astype(np.int32)
    return np.zeros(n), starts, columns, rand(starts[-1]), rand(n)


BOX_BLUR = Workload(
    "box_blur",
    box_blur,
    lambda h, w: (rand(h, w, dtype=f32), rand(h + 2, w + 2, dtype=f32)),
    size=(3070, 4094),
    trial=(131, 301),
    flops=lambda h, w: 6 * h * w,
    prange="y",
)

WORKLOADS = [
    replace(
        product("matmul_f32_1000", (1000, 1000, 1000), dtype=f32), trial=(53, 67, 59), prange="i"
    ),
    replace(product("matmul_f64_1024", (1024, 1024, 1024), b="F"), trial=(64, 64, 64), prange="i"),
    Workload(
        "lower_gram",
        lower_gram,
        lambda n, k: (np.zeros((n, n)), rand(n, k)),
        size=(900, 700),
        trial=(83, 61),
        flops=lambda n, k: n * (n + 1) * k,
        traffic=lambda n, k: 8 * n * k + 4 * n * (n + 1),
        numpy=lambda C, A: np.copyto(C, np.tril(A @ A.T)),
        prange="i",
    ),
    Workload(
        "min_plus",
        min_plus,
        partial(matmul_arguments, dtype=f32),
        size=(500, 500, 500),
        trial=(53, 67, 59),
        flops=matmul_flops,
        prange="i",
    ),
    Workload(
        "distances",
        distances,
        lambda n: (rand(n, n), rand(n, 32), rand(n, 32)),
        size=(1500,),
        trial=(71,),
        flops=lambda n: (3 * 32 + 1) * n * n,
        prange="i",
    ),
    Workload(
        "conv_layer",
        conv_layer,
        lambda b, n, k, f: (
            rand(b, n, n, f, dtype=f32),
            rand(b, n + 2, n + 2, k, dtype=f32),
            rand(3, 3, k, f, dtype=f32),
        ),
        size=(4, 54, 32, 64),
        trial=(2, 7, 11, 19),
        flops=lambda b, n, k, f: 18 * b * n * n * k * f,
        numpy=im2col_conv_layer,
        prange="r",
    ),
    Workload(
        "jacobi",
        jacobi,
        lambda n, steps: (rand(n, n), rand(n, n), steps),
        size=(2000, 10),
        trial=(131, 3),
        flops=lambda n, steps: 8 * steps * (n - 2) ** 2,
        traffic=lambda n, _: 3 * 8 * n * n,
        prange="i",
    ),
    BOX_BLUR,
    Workload(
        "gravity",
        gravity,
        lambda n: (rand(n, 3), rand(n, 3), rand(n)),
        size=(3000,),
        trial=(151,),
        flops=lambda n: 18 * n * n,
        prange="i",
    ),
    Workload(
        "option_prices",
        option_prices,
        lambda n: (*(rand(n) for _ in range(4)), 0.03, 0.4),
        size=(10**6,),
        trial=(20_011,),
        flops=lambda n: 23 * n,
        prange="i",
    ),
    Workload(
        "escape_radius",
        escape_radius,
        lambda rows, columns, limit: (np.zeros((rows, columns), np.int32), limit),
        size=(512, 768, 40),
        trial=(131, 501, 12),
        flops=escape_flops,
        prange="i",
    ),
    Workload(
        "histogram",
        histogram,
        lambda n: (np.zeros(256, np.int64), rand(n)),
        size=(10**7,),
        trial=(200_003,),
        flops=lambda n: n,
    ),
    Workload(
        "sparse_matvec",
        sparse_matvec,
        sparse_arguments,
        size=(100_000,),
        trial=(5003,),
        flops=lambda n: 2 * 22 * n,
        prange="i",
    ),
]
