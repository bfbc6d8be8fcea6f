"""Arenas and runners on a GPU, where the simulator counts every byte that is in use."""

import gc

import numpy as np
import pytest
from cuda_harness import cp_fixture  # noqa: F401

import treadle
from treadle.runtime.devices import device_named


def chain(x, flags, m):
    n = len(x)
    a, b, c, out = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n)
    for i in range(n):
        a[i] = x[i] + 1
    for i in range(n):
        b[i] = a[i] * a[n - 1 - i]
    for i in range(n):
        c[i] = b[i] - b[n - 1 - i] / 2
    for i in range(n):
        out[i] = c[i] + c[n - 1 - i]
    if flags[0]:
        vast = np.zeros(m + n)
        for i in range(0, n, 2):
            vast[i] = out[i]
        for i in range(n):
            out[i] += vast[n - 1 - i]
    return out


def sizes_on(device, call, *arguments):
    with treadle.profile() as p:
        assert np.array_equal(call(*arguments), chain(*arguments[:2], 0))
    return [allocation.nbytes for allocation in p.allocations if allocation.device == device]


@pytest.fixture(scope="module")
def simulated():
    return treadle.jit(chain, device="sim", math="strict")


X, NO, YES = np.arange(320.0), np.array([0]), np.array([1])


def test_a_runner_owns_one_arena_until_it_is_closed(simulated):
    memory = device_named("sim").memory
    gc.collect()
    before = memory.used
    with simulated.runner() as runner:
        (arena,) = sizes_on("sim", runner, X, YES, 0)
        assert arena <= 3 * X.nbytes and memory.used == before + arena
        assert sizes_on("sim", runner, X, YES, 0) == sizes_on("sim", runner, X[:300], NO, 0) == []
        (grown,) = sizes_on("sim", runner, X, YES, 10_000)
        assert memory.used == before + grown
    assert memory.used == before


def test_only_code_that_runs_is_out_of_memory(simulated):
    memory, vast = device_named("sim").memory, 2**33
    before = memory.used
    with simulated.runner() as runner:
        for call in (simulated, runner):
            assert sizes_on("sim", call, X, NO, vast)
            with pytest.raises(treadle.DeviceError, match="out of simulated memory"):
                call(X, YES, vast)
            with pytest.raises(ValueError, match="too big"):
                call(X, YES, 2**62)
            sizes_on("sim", call, X, YES, 5)
    assert memory.used == before


def test_results_on_the_gpu_are_held_or_reused(cp):
    @treadle.jit
    def doubled(x):
        out = np.empty(len(x))
        for i in range(len(x)):
            out[i] = 2 * x[i]
        return out

    with doubled.runner() as runner:
        with cp.cuda.Stream(non_blocking=True) as stream:
            x = cp.asarray(X)
            held = runner.submit(x).result()
            runner(held)
            stream.synchronize()
        with treadle.profile() as p:
            again = runner(held)
    assert (p.allocations, p.transfers, len(p.launches)) == ([], [], 1)
    assert np.array_equal(held.get(), 2 * X) and np.array_equal(again.get(), 4 * X)
