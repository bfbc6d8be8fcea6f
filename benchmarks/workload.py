"""What a workload is, and when two runs of one agree."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

f32, f64 = np.float32, np.float64
rng = np.random.default_rng(0)


def rand(*shape, dtype=f64):
    """From 0.1 to 1.1, so that logarithms and quotients are safe."""
    values = rng.random(shape, dtype)
    values += 0.1
    return values


@dataclass(frozen=True)
class Workload:
    """A plain Python function with its arguments, and how the peers would run it."""

    name: str
    function: Callable
    make_arguments: Callable[..., tuple]
    size: tuple[int, ...]
    """The arguments of `make_arguments`, `flops` and `traffic`."""
    flops: Callable[..., int] = lambda *_: 0
    """Floating-point operations. A division, a comparison or a math function counts as one."""
    traffic: Callable[..., int] | None = None
    """The bytes that must move, where that is not every array once."""
    trial: tuple[int, ...] | None = None
    """A size that the interpreter can run, if `size` is not one."""
    in_cache: bool = False
    """Every contender gets one thread."""
    numpy: Callable | None = None
    """The same job as a NumPy user would write it."""
    prange: str = ""
    """The loop variables that a Numba user would parallelise."""
    halide: str = ""
    """The same job's name in halide_pipelines.py."""
    is_array_code: bool = False
    """NumPy and JAX run the function as it is, and Numba may parallelise it."""

    def arguments(self):
        return self.make_arguments(*self.size)

    def reduced(self):
        return replace(self, size=self.trial or self.size)

    def compulsory_bytes(self, arguments):
        if self.traffic:
            return self.traffic(*self.size)
        return sum(array.nbytes for array in arrays_in(arguments))


def arrays_in(values):
    return [value for value in values if isinstance(value, np.ndarray)]


def precision_of(values):
    return f32 if any(array.dtype == f32 for array in arrays_in(values)) else f64


def outcome(function, arguments):
    """What a call returns, then copies of the arrays it was given, as it left them."""
    arguments = copy.deepcopy(arguments)
    result = function(*arguments)
    returned = () if result is None else result if isinstance(result, tuple) else (result,)
    return [np.asarray(value) for value in (*returned, *arrays_in(arguments))]


def agree(got, want):
    """Integers are equal, and floats differ in norm by no more than rounding explains."""
    tolerance = 2e-4 if precision_of(want) is f32 else 1e-9

    def close(a, b):
        if a.shape != b.shape or b.dtype.kind in "biu":
            return np.array_equal(a, b)
        error = np.linalg.norm(np.subtract(a, b, dtype=np.result_type(b, f64)).ravel())
        return error <= tolerance * np.linalg.norm(b.ravel())

    return len(got) == len(want) and all(map(close, got, want))
