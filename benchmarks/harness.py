"""Times Treadle beside its peers, in one process.

Every contender's result is checked before it is timed. Contenders take turns and the median turn
counts, so a noisy machine disturbs them alike. Numba gets the same source with fastmath, both
serial and with the workload's `prange` loops. Of a peer's versions, the fastest is reported.
"""

import ast
import copy
import inspect
import statistics
import sys
import time
import types
from functools import cache

import numba
from threadpoolctl import threadpool_limits

import treadle

from .workload import agree, outcome

TREADLE = ("Treadle", "")
TURN_SECONDS = 0.005
SETTLE_SECONDS = 0.12
"""Another library's idle workers spin for about this long."""
HOPELESS = 4
"""On a large workload, a peer this many times slower than another peer gets one turn only."""


class WrongResult(Exception):
    pass


def with_prange(function, variables):
    tree = ast.parse(inspect.getsource(function))
    for node in ast.walk(tree):
        if isinstance(node, ast.For) and ast.unparse(node.target) in variables:
            node.iter.func = ast.Name("prange", ast.Load())
    scope = {**function.__globals__, "prange": numba.prange}
    exec(compile(ast.fix_missing_locations(tree), "<prange>", "exec"), scope)
    return scope[function.__name__]


@cache
def with_numba(function, prange="", *, parallel=False):
    source = with_prange(function, prange.split()) if prange else function
    return numba.njit(source, fastmath=True, error_model="numpy", parallel=parallel)


def with_jax(function):
    """Its inputs are copied to its side once. It cannot run a function that writes to them."""
    import jax

    jax.config.update("jax_enable_x64", True)
    compiled, resident = jax.jit(types.FunctionType(function.__code__, {"np": jax.numpy})), []

    def run(*arguments):
        if not resident:
            resident.extend(jax.device_put(arguments))
        return compiled(*resident).block_until_ready()

    return run


def with_treadle(workload):
    """A fresh object each time, so that no earlier call has used up its variants."""
    return treadle.jit(workload.function, threads=1 if workload.in_cache else None)


def contenders(workload):
    """Functions by library and version. The first gives the reference result."""
    found = {("NumPy", ""): workload.numpy} if workload.numpy else {}
    if workload.is_array_code:
        found |= {("NumPy", ""): workload.function, ("JAX", ""): with_jax(workload.function)}
    found["Numba", "serial"] = with_numba(workload.function)
    if workload.prange or workload.is_array_code:
        found["Numba", "parallel"] = with_numba(workload.function, workload.prange, parallel=True)
    if workload.halide:
        from .halide_pipelines import versions

        found |= {("Halide", name): f for name, f in versions(workload.halide).items()}
    return found | {TREADLE: with_treadle(workload)}


def checked(functions, arguments):
    """A peer that refuses or miscomputes the job is no contender. If Treadle does, this raises."""
    (first, reference), *others = functions.items()
    want, right = outcome(reference, arguments), {first: reference}
    for name, function in others:
        try:
            if not agree(outcome(function, arguments), want):
                raise WrongResult(f"the result differs from {first[0]}'s")
            right[name] = function
        except Exception as error:
            if name == TREADLE:
                raise
            print(f"{' '.join(name)} is left out: {error!r:.200}", file=sys.stderr)
    return right


def seconds(function, arguments, calls=1):
    start = time.perf_counter()
    for _ in range(calls):
        function(*arguments)
    return (time.perf_counter() - start) / calls


def turn(function, arguments):
    """One call warms the caches and tells how many more will fill the turn."""
    return seconds(function, arguments, max(1, int(TURN_SECONDS / seconds(function, arguments))))


def race(functions, arguments, *, in_cache, turns=None):
    """Median seconds a call, by library."""
    functions = checked(functions, arguments)
    times = {name: [] for name in functions}
    with threadpool_limits(1 if in_cache else None):
        once = {
            n: seconds(f, copy.deepcopy(arguments)) for n, f in functions.items() if n != TREADLE
        }
        hopeless = [n for n in once if not in_cache and once[n] > HOPELESS * min(once.values())]
        for number in range(turns or (31 if in_cache else 9)):
            for name, function in functions.items():
                if number == 0 or name not in hopeless:
                    fresh = copy.deepcopy(arguments)
                    time.sleep(0 if in_cache else SETTLE_SECONDS)
                    times[name].append(turn(function, fresh))
    slowest_first = sorted(((statistics.median(t), n[0]) for n, t in times.items()), reverse=True)
    return {library: median for median, library in slowest_first}
