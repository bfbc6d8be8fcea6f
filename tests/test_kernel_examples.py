"""The example kernels agree with NumPy, and compile to what they are meant to show."""

import importlib.util
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from kernel_harness import every_device, loaded
from ptx_harness import Compiled

from treadle.target import usable_threads

EXAMPLES = {
    "elementwise": ("axpy", ["ld.global.v4"]),
    "reduction": ("add_up", ["shfl.sync.down"]),
    "transpose": ("transpose", ["st.shared"]),
    "scan": ("cumsum", ["shfl.sync.up"]),
    "matmul": ("matmul", ["ldmatrix", "mma.sync"]),
    "matmul_pipelined": ("matmul", ["ldmatrix", "mma.sync", "cp.async.wait_group"]),
}


@cache
def example(name):
    path = Path(__file__).parent.parent / "examples" / f"{name}.py"
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@every_device
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_agrees_with_numpy_at_a_ragged_size(name, device):
    example(name).check(device)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_assembles_with_no_spills(name):
    kernel, instructions = EXAMPLES[name]
    compiled = Compiled(getattr(example(name), kernel), arches=("sm_80", "sm_90"))
    assert compiled.local_bytes == 0
    assert [text for text in instructions if text not in compiled.text] == []


@pytest.mark.parametrize(
    "name, grid, dtypes",
    [("transpose", (4, 4), "ff"), ("matmul", (2, 2), "fee"), ("matmul_pipelined", 1, "eee")],
)
def test_an_example_wastes_no_bytes_that_it_reads_and_has_no_bank_conflicts(name, grid, dtypes):
    compiled = Compiled(getattr(example(name), EXAMPLES[name][0]), arches=("sm_80",))
    compiled.run(grid, *(np.ones((128, 128), dtype) for dtype in dtypes))
    assert compiled.report.bank_conflicts == 0
    assert compiled.report.loads.bytes_used == 32 * compiled.report.loads.sectors


@every_device
def test_the_pipelined_matmul_takes_any_size(device):
    matmul, random = loaded(example("matmul_pipelined").matmul, device), np.random.default_rng(1)
    for m, n, k in [(1, 1, 1), (128, 128, 64), (5, 9, 0), (0, 9, 5)]:
        a, b = (random.integers(-3, 4, shape).astype(np.float16) for shape in ((m, k), (k, n)))
        c = np.full((m, n), np.nan, np.float16)
        matmul(c, a, b)
        np.testing.assert_array_equal(c, a.astype(float) @ b.astype(float))


@pytest.mark.skipif(usable_threads() < 2, reason="needs two processors")
def test_the_cpu_vectorises_and_threads_a_tensor_core_kernel():
    a, b = np.ones((2, 256, 256), np.float16)
    c = np.zeros((256, 256), np.float32)
    compiled = loaded(example("matmul").matmul, "cpu", planned=True).compile(c, a, b)
    assert "parallel(group." in str(compiled.schedule)
    assert "vectorize(mma.n" in str(compiled.schedule)
    compiled(c, a, b)
    assert (c == 256).all()
