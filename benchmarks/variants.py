"""Kernels of the same kinds as the small and large ones, spelt differently."""

from functools import partial

import numpy as np

from .small import blas_matmul, matmul_arguments, matmul_flops
from .workload import Workload, f32, rand, rng


def matmul_ikj(C, A, B):
    m, n = C.shape
    for i in range(m):
        for j in range(n):
            C[i, j] = 0.0
        for k in range(B.shape[0]):
            for j in range(n):
                C[i, j] += A[i, k] * B[k, j]


def gemm(alpha, A, B, beta, C):
    for i in range(len(C)):
        for j in range(C.shape[1]):
            C[i, j] *= beta
            for k in range(len(B)):
                C[i, j] += alpha * A[i, k] * B[k, j]


def numpy_gemm(alpha, A, B, beta, C):
    C *= beta
    C += alpha * (A @ B)


def flat_matmul(c, a, b, n):
    for i in range(n):
        for j in range(n):
            total = 0.0
            for k in range(n):
                total = total + a[i * n + k] * b[k * n + j]
            c[i * n + j] = total


def numpy_flat_matmul(c, a, b, n):
    np.matmul(a.reshape(n, n), b.reshape(n, n), out=c.reshape(n, n))


def while_dot(x, y):
    i, total = 0, 0.0
    while i < x.size:
        total += x[i] * y[i]
        i += 1
    return total


def zipped_distance(x, y):
    total = 0.0
    for a, b in zip(x, y):
        total += (a - b) * (a - b)
    return total


def numpy_distance(x, y):
    difference = x - y
    return difference @ difference


def enumerated_matvec(y, A, x):
    for i, row in enumerate(A):
        total = 0.0
        for j, weight in enumerate(row):
            total += weight * x[j]
        y[i] = total


def atax(A, x):
    y = np.zeros(A.shape[1])
    for i in range(A.shape[0]):
        t = 0.0
        for j in range(A.shape[1]):
            t += A[i, j] * x[j]
        for j in range(A.shape[1]):
            y[j] += A[i, j] * t
    return y


def syrk(alpha, A, beta, C):
    for i in range(C.shape[0]):
        for j in range(i + 1):
            C[i, j] *= beta
        for k in range(A.shape[1]):
            for j in range(i + 1):
                C[i, j] += alpha * A[i, k] * A[j, k]


def numpy_syrk(alpha, A, beta, C):
    np.copyto(C, beta * C + alpha * (A @ A.T), where=np.tri(len(C), dtype=bool))


def row_max(out, A):
    for i in range(A.shape[0]):
        best = -np.inf
        for j in range(A.shape[1]):
            if A[i, j] > best:
                best = A[i, j]
        out[i] = best


def numpy_row_max(out, A):
    A.max(axis=1, out=out)


def row_argmax(out, A):
    for i in range(A.shape[0]):
        best, where = A[i, 0], 0
        for j in range(1, A.shape[1]):
            if A[i, j] > best:
                best, where = A[i, j], j
        out[i] = where


def numpy_row_argmax(out, A):
    A.argmax(axis=1, out=out)


def column_sum(out, A):
    for j in range(A.shape[1]):
        total = 0.0
        for i in range(A.shape[0]):
            total += A[i, j]
        out[j] = total


def numpy_column_sum(out, A):
    A.sum(axis=0, out=out)


def fir(signal, taps):
    out = np.zeros(len(signal) - len(taps) + 1, signal.dtype)
    for n in range(len(out)):
        for k in range(len(taps)):
            out[n] += taps[k] * signal[n + len(taps) - 1 - k]
    return out


def clamped_laplacian(out, image):
    h, w = image.shape
    for y in range(h):
        for x in range(w):
            vertical = image[max(y - 1, 0), x] + image[min(y + 1, h - 1), x]
            horizontal = image[y, max(x - 1, 0)] + image[y, min(x + 1, w - 1)]
            out[y, x] = vertical + horizontal - f32(4) * image[y, x]


def rgb_to_grey(grey, rgb):
    for y in range(grey.shape[0]):
        for x in range(grey.shape[1]):
            r, g, b = int(rgb[y, x, 0]), int(rgb[y, x, 1]), int(rgb[y, x, 2])
            grey[y, x] = (77 * r + 150 * g + 29 * b) >> 8


def int8_dot(x, y):
    total = np.int32(0)
    for i in range(len(x)):
        total += np.int32(x[i]) * np.int32(y[i])
    return total


def transpose(B, A):
    for i in range(A.shape[0]):
        for j in range(A.shape[1]):
            B[j, i] = A[i, j]


def heat3d(new, u, rate):
    for z in range(1, u.shape[0] - 1):
        for y in range(1, u.shape[1] - 1):
            for x in range(1, u.shape[2] - 1):
                around = u[z - 1, y, x] + u[z + 1, y, x] + u[z, y - 1, x] + u[z, y + 1, x]
                around += u[z, y, x - 1] + u[z, y, x + 1]
                new[z, y, x] = u[z, y, x] + rate * (around - 6.0 * u[z, y, x])


def assign_clusters(labels, points, centres):
    for p in range(len(points)):
        nearest, least = -1, np.inf
        for c in range(len(centres)):
            distance = 0.0
            for d in range(points.shape[1]):
                distance += (points[p, d] - centres[c, d]) ** 2
            if distance < least:
                nearest, least = c, distance
        labels[p] = nearest


def blas_assign_clusters(labels, points, centres):
    scores = points @ (-2 * centres.T)
    scores += (centres**2).sum(axis=1)
    scores.argmin(axis=1, out=labels)


def random_bytes(*shape, dtype):
    return rng.integers(0, 256, shape, np.uint8).view(dtype)


Small = partial(Workload, in_cache=True)

WORKLOADS = [
    Small(
        "matmul_ikj_71",
        matmul_ikj,
        matmul_arguments,
        size=(71, 69, 73),
        flops=matmul_flops,
        numpy=blas_matmul,
    ),
    Small(
        "flat_matmul_60",
        flat_matmul,
        lambda n: (rand(n * n), rand(n * n), rand(n * n), n),
        size=(60,),
        flops=lambda n: 2 * n**3,
        numpy=numpy_flat_matmul,
    ),
    Small(
        "while_dot",
        while_dot,
        lambda n: (rand(n), rand(n)),
        size=(1001,),
        flops=lambda n: 2 * n,
        numpy=np.dot,
    ),
    Small(
        "zipped_distance",
        zipped_distance,
        lambda n: (rand(n), rand(n)),
        size=(1001,),
        flops=lambda n: 3 * n,
        numpy=numpy_distance,
    ),
    Small(
        "enumerated_matvec",
        enumerated_matvec,
        lambda m, n: (rand(m), rand(m, n), rand(n)),
        size=(101, 150),
        flops=lambda m, n: 2 * m * n,
        numpy=blas_matmul,
    ),
    Small(
        "atax",
        atax,
        lambda m, n: (rand(m, n), rand(n)),
        size=(116, 124),
        flops=lambda m, n: 4 * m * n,
        numpy=lambda A, x: (A @ x) @ A,
    ),
    Small(
        "row_max",
        row_max,
        lambda m, n: (rand(m, dtype=f32), rand(m, n, dtype=f32)),
        size=(100, 250),
        flops=lambda m, n: m * n,
        numpy=numpy_row_max,
    ),
    Small(
        "row_argmax",
        row_argmax,
        lambda m, n: (np.zeros(m, np.intp), rand(m, n, dtype=f32)),
        size=(100, 250),
        flops=lambda m, n: m * n,
        numpy=numpy_row_argmax,
    ),
    Small(
        "column_sum",
        column_sum,
        lambda m, n: (rand(n), rand(m, n)),
        size=(150, 110),
        flops=lambda m, n: m * n,
        numpy=numpy_column_sum,
    ),
    Small(
        "fir",
        fir,
        lambda n, k: (rand(n + k - 1, dtype=f32), rand(k, dtype=f32)),
        size=(4000, 31),
        flops=lambda n, k: 2 * n * k,
        traffic=lambda n, k: 8 * (n + k),
        numpy=partial(np.convolve, mode="valid"),
    ),
    Small(
        "int8_dot",
        int8_dot,
        lambda n: tuple(random_bytes(2, n, dtype=np.int8)),
        size=(10_000,),
        numpy=lambda x, y: np.einsum("i,i", x, y, dtype=np.int32),
    ),
    Workload(
        "matmul_ikj_700",
        matmul_ikj,
        partial(matmul_arguments, dtype=f32),
        size=(700, 700, 700),
        trial=(53, 67, 59),
        flops=matmul_flops,
        numpy=blas_matmul,
        prange="i",
    ),
    Workload(
        "gemm",
        gemm,
        lambda m, n, k: (1.5, rand(m, k), rand(k, n), 0.5, rand(m, n)),
        size=(600, 700, 800),
        trial=(43, 67, 59),
        flops=matmul_flops,
        numpy=numpy_gemm,
        prange="i",
    ),
    Workload(
        "syrk",
        syrk,
        lambda n, k: (1.5, rand(n, k), 0.5, rand(n, n)),
        size=(800, 600),
        trial=(71, 59),
        flops=lambda n, k: n * (n + 1) * k,
        numpy=numpy_syrk,
        prange="i",
    ),
    Workload(
        "clamped_laplacian",
        clamped_laplacian,
        lambda h, w: (rand(h, w, dtype=f32), rand(h, w, dtype=f32)),
        size=(2160, 3840),
        trial=(131, 301),
        flops=lambda h, w: 5 * h * w,
        prange="y",
    ),
    Workload(
        "rgb_to_grey",
        rgb_to_grey,
        lambda h, w: (np.zeros((h, w), np.uint8), random_bytes(h, w, 3, dtype=np.uint8)),
        size=(2160, 3840),
        trial=(131, 301),
        prange="y",
    ),
    Workload(
        "transpose",
        transpose,
        lambda m, n: (rand(n, m), rand(m, n)),
        size=(2048, 3000),
        trial=(256, 301),
        numpy=lambda B, A: np.copyto(B, A.T),
        prange="i",
    ),
    Workload(
        "heat3d",
        heat3d,
        lambda n: (rand(n, n, n), rand(n, n, n), 0.1),
        size=(200,),
        trial=(37,),
        flops=lambda n: 9 * (n - 2) ** 3,
        prange="z",
    ),
    Workload(
        "assign_clusters",
        assign_clusters,
        lambda n, k, d: (np.zeros(n, np.intp), rand(n, d), rand(k, d)),
        size=(50_000, 32, 16),
        trial=(601, 19, 11),
        flops=lambda n, k, d: n * k * (3 * d + 1),
        numpy=blas_assign_clusters,
        prange="p",
    ),
]
