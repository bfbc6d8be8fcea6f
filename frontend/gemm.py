"""`treadle.gemm`, as plain Python sees it. This file imports no part of the compiler."""

from __future__ import annotations

from typing import Any

import numpy as np

MISALIGNED = "gemm: shapes {} and {} are not aligned"


def gemm(a: Any, b: Any, /) -> Any:
    """`a @ b` for matrices of float32 or float64, by NumPy's BLAS or by cuBLAS, also when compiled.

    A compiled `@` is Treadle's own code, which fuses with what is around it.
    """
    require_matrices(a, b)
    if a.shape[1] != b.shape[0]:
        raise ValueError(MISALIGNED.format(a.shape, b.shape))
    return a @ b


def require_matrices(a: Any, b: Any) -> None:
    """Of any two things, which may have an `ndim` and a `dtype`."""
    if any(getattr(x, "ndim", None) != 2 for x in (a, b)):
        raise TypeError("gemm takes two arrays of two axes: for others, use `@`")
    if a.dtype != b.dtype or a.dtype not in (np.float32, np.float64):
        raise TypeError(
            f"gemm takes two arrays of float32 or two of float64, not {a.dtype} and {b.dtype}: "
            "convert them with `astype`, or use `@`"
        )
