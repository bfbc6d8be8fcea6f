"""Kernels whose data fits in the cache, on one thread."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from .workload import Workload, f32, f64, rand, rng


def add(out, x, y):
    for i in range(len(out)):
        out[i] = x[i] + y[i]


def matmul(C, A, B):
    for i in range(C.shape[0]):
        for j in range(C.shape[1]):
            s = 0.0
            for k in range(A.shape[1]):
                s += A[i, k] * B[k, j]
            C[i, j] = s


def blas_matmul(C, A, B):
    np.matmul(A, B, out=C)


def matmul_arguments(m, n, k, dtype=f64, a="C", b="C"):
    return (
        np.zeros((m, n), dtype),
        np.asarray(rand(m, k, dtype=dtype), order=a),
        np.asarray(rand(k, n, dtype=dtype), order=b),
    )


def matmul_flops(m, n, k):
    return 2 * m * n * k


def product(name, size, **layout):
    """The naive matrix product, beside BLAS."""
    arguments = partial(matmul_arguments, **layout)
    return Workload(name, matmul, arguments, size, matmul_flops, numpy=blas_matmul)


def dot(x, y):
    s = 0.0
    for i in range(len(x)):
        s += x[i] * y[i]
    return s


def matvec(y, A, x):
    for i in range(A.shape[0]):
        s = 0.0
        for j in range(A.shape[1]):
            s += A[i, j] * x[j]
        y[i] = s


def quadratic_form(x, A, y):
    s = 0.0
    for i in range(A.shape[0]):
        for j in range(A.shape[1]):
            s += x[i] * A[i, j] * y[j]
    return s


def squared_residual(y, X, beta):
    total = 0.0
    for i in range(X.shape[0]):
        r = y[i]
        for j in range(X.shape[1]):
            r -= X[i, j] * beta[j]
        total += r * r
    return total


def exponential(y, x):
    for i in range(len(x)):
        y[i] = math.exp(x[i])


def log_determinant(U):
    s = 0.0
    for i in range(U.shape[0]):
        s += math.log(U[i, i])
    return s


def symmetrise(B, A):
    for i in range(A.shape[0]):
        for j in range(A.shape[1]):
            B[i, j] = A[i, j] + A[j, i]


def gathered_products(values, picks):
    total = 0.0
    for i in range(picks.shape[0]):
        p = 1.0
        for j in range(picks.shape[1]):
            p *= values[picks[i, j], j]
        total += p
    return total


def filter2d(out, image, taps):
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            s = 0.0
            for u in range(taps.shape[0]):
                for v in range(taps.shape[1]):
                    s += image[y + u, x + v] * taps[u, v]
            out[y, x] = s


def numpy_exponential(y, x):
    np.exp(x, out=y)


_WORKLOADS = [
    product("matmul_nn_71", (71, 69, 73)),
    product("matmul_nt_71", (71, 69, 73), b="F"),
    product("matmul_tn_71", (71, 69, 73), a="F"),
    product("matmul_f32_16", (16, 16, 16), dtype=f32),
    Workload(
        "dot_255",
        dot,
        lambda n: (rand(n), rand(n)),
        size=(255,),
        flops=lambda n: 2 * n,
        numpy=np.dot,
    ),
    Workload(
        "matvec",
        matvec,
        lambda n: (rand(n), rand(n, n), rand(n)),
        size=(127,),
        flops=lambda n: 2 * n * n,
        numpy=blas_matmul,
    ),
    Workload(
        "matvec_t",
        matvec,
        lambda n: (rand(n), rand(n, n).T, rand(n)),
        size=(127,),
        flops=lambda n: 2 * n * n,
        numpy=blas_matmul,
    ),
    Workload(
        "quadratic_form",
        quadratic_form,
        lambda n: (rand(n), rand(n, n), rand(n)),
        size=(127,),
        flops=lambda n: 2 * n * (n + 1),
        numpy=lambda x, A, y: x @ A @ y,
    ),
    Workload(
        "squared_residual",
        squared_residual,
        lambda m, n: (rand(m), rand(m, n), rand(n)),
        size=(255, 63),
        flops=lambda m, n: 2 * m * (n + 1),
        numpy=lambda y, X, beta: ((y - X @ beta) ** 2).sum(),
    ),
    Workload(
        "exponential",
        exponential,
        lambda n: (rand(n), rand(n)),
        size=(1023,),
        flops=lambda n: n,
        numpy=numpy_exponential,
    ),
    Workload(
        "log_determinant",
        log_determinant,
        lambda n: (rand(n, n),),
        size=(255,),
        flops=lambda n: 2 * n,
        traffic=lambda n: 8 * n,
        numpy=lambda U: np.log(U.diagonal()).sum(),
    ),
    Workload(
        "symmetrise",
        symmetrise,
        lambda n: (rand(n, n), rand(n, n)),
        size=(99,),
        flops=lambda n: n * n,
    ),
    Workload(
        "gathered_products",
        gathered_products,
        lambda n: (rand(200, 8), rng.integers(0, 200, (n, 8))),
        size=(1000,),
        flops=lambda n: 9 * n,
    ),
    Workload(
        "filter2d",
        filter2d,
        lambda n: (rand(n, n), rand(n + 2, n + 2), rand(3, 3)),
        size=(125,),
        flops=lambda n: 18 * n * n,
    ),
]
WORKLOADS = [replace(workload, in_cache=True) for workload in _WORKLOADS]
