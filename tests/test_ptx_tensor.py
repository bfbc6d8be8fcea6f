"""Each tensor-core instruction and each example, as PTX in the simulator against NumPy."""

import re
import runpy
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2
from ptx_harness import ARCHES, Compiled
from xdsl.dialects.builtin import ModuleOp, StringAttr

from treadle import CompileError
from treadle import builder as tb
from treadle.dialects.mma import INSTRUCTIONS, SHAPES
from treadle.lowering.gpu.pipeline import compile_kernels

EXAMPLES = Path(__file__).parents[1] / "examples"
DTYPES = {
    "f16": np.float16,
    "bf16": bfloat16,
    "tf32": np.float32,
    "f32": np.float32,
    "f64": np.float64,
    "s32": np.int32,
}
BYTES = {"e4m3": float8_e4m3fn, "e5m2": float8_e5m2, "s8": np.int8}
PACKING = {"s4": 2, "b1": 8}


def multiply(instruction):
    """A is read from shared memory, and B, which is given transposed, from global memory."""
    core = tb.TensorCore(*vars(instruction).values())
    shape = SHAPES[instruction.shape]
    m, n, k = shape.m, shape.n, 2 * shape.k // PACKING.get(instruction.inputs, 1)
    inputs, sums = DTYPES.get(instruction.inputs, np.int8), DTYPES[instruction.accumulator]

    @tb.kernel(threads=32)
    def kernel(c: tb.mutable(sums, m, n), a: tb.array(inputs, m, k), b: tb.array(inputs, n, k)):
        tb.grid(1)
        tile = tb.shared(inputs, m, k)
        tile[:] = a[:]
        tb.barrier()
        c[:] = core(core.a(tile[:]), core.b(b[:].T), core.c(c[:]))

    kernel.ops.first.sym_name = StringAttr(str(instruction))
    return kernel


@cache
def multiplies(capability):
    offered = [multiply(i) for i, least in INSTRUCTIONS.items() if least <= capability]
    return Compiled(tb.module(*offered), [f"sm_{capability}"], aligned=True)


def stored(numbers, element):
    if element == "b1":
        return np.packbits(numbers, axis=1, bitorder="little").view(np.int8)
    if element == "s4":
        return (numbers[:, ::2] & 15 | numbers[:, 1::2] << 4).astype(np.int8)
    if element in BYTES:
        return numbers.astype(BYTES[element]).view(np.int8)
    return numbers.astype(DTYPES[element])


@pytest.mark.parametrize("instruction", INSTRUCTIONS, ids=str)
def test_each_instruction_on_each_architecture_that_has_it(instruction):
    shape, random = SHAPES[instruction.shape], np.random.default_rng(0)
    bounds = (0, 2) if instruction.bitwise else (-4, 5)
    a, b = (random.integers(*bounds, (rows, 2 * shape.k)) for rows in (shape.m, shape.n))
    start = random.integers(-9, 9, (shape.m, shape.n))
    product = (a[:, None] ^ b).sum(-1) if instruction.bitwise == "xor" else a @ b.T
    for capability in (n for n in (75, 80, 89, 90) if n >= INSTRUCTIONS[instruction]):
        c = stored(start, instruction.accumulator)
        factors = (stored(x, instruction.inputs) for x in (a, b))
        compiled = multiplies(capability)
        compiled.run(1, c, *factors, name=str(instruction), arch=f"sm_{capability}")
        np.testing.assert_array_equal(c, start + product)


def test_a_multiply_that_the_target_lacks_lists_those_it_has():
    (instruction,) = (i for i in INSTRUCTIONS if str(i) == "m32n8k16 bf16 f32")
    with pytest.raises(CompileError, match=r"(?s)m32n8k16 bf16 f32.*sm_80.*m16n8k8 f16 f32"):
        compile_kernels(multiply(instruction), "sm_75")


@cache
def example(name, aligned):
    found = runpy.run_path(str(EXAMPLES / f"{name}.py")).values()
    modules = [value for value in found if isinstance(value, ModuleOp)]
    arches = ARCHES[1:] if "matmul" in name else ARCHES
    return Compiled(tb.module(*modules), arches, aligned)


KERNEL_EXAMPLES = sorted(p.stem for p in EXAMPLES.glob("*.py") if "@tb.kernel" in p.read_text())


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("name", KERNEL_EXAMPLES)
def test_examples_assemble_with_no_spills(name, aligned):
    assert example(name, aligned).local_bytes == 0


@pytest.mark.parametrize(("aligned", "n", "k"), [(False, 133, 171), (True, 136, 168)])
def test_the_pipelined_matmul(aligned, n, k):
    random, compiled = np.random.default_rng(0), example("matmul_pipelined", aligned)
    a, b = (random.integers(-2, 3, shape).astype(np.float16) for shape in ((150, k), (k, n)))
    c = np.zeros((150, n), np.float16)
    compiled.run((2, 2), c, a, b)
    np.testing.assert_array_equal(c, a.astype(int) @ b.astype(int))


def test_the_pipelined_matmuls_loop_is_lean():
    text = example("matmul_pipelined", True).text
    loop = re.search(r"(?s)cp\.async\.wait_group\s+1;.*?\bbra\b", text)[0]
    counts = {word: loop.count(word) for word in ("mma.sync", "ldmatrix", "cp.async.cg", "bar.")}
    assert counts == {"mma.sync": 32, "ldmatrix": 12, "cp.async.cg": 4, "bar.": 1}
    assert not re.search(r"\b(ld|st|cvta|div|rem|mul\.hi|mov|prmt)\.", loop)
    assert not re.search(r"ldmatrix.*%rd|cp\.async\S* \[%rd", loop)
