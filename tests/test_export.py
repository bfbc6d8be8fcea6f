"""Exported code, linked into C programs that know nothing of Python."""

import os
import platform
import shutil
import subprocess

import numpy as np
import pytest

import treadle

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")

WEIGHTS = np.arange(10.0)[::-3]
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-O1"]
PRELUDE = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define CHECK(x) if (!(x)) { printf("line %d: %s\\n", __LINE__, #x); return 1; }
"""


def matvec(y, A, x):
    for i in range(len(y)):
        s = 0.0
        for j in range(len(x)):
            s += A[i, j] * x[j]
        y[i] = s


def größe(int, z, flag, label):
    if int[0] < 0:
        raise ValueError(f"100% wrong: {int[0]}")
    out = np.empty((len(int), 2), np.float32)
    for i in range(len(int)):
        out[i, 0], out[i, 1] = WEIGHTS[int[i]], z.imag
    return out, not flag


MATVEC = """
int main(void) {
    enum { N = 701 };
    double *A = malloc(8 * N * N), *x = malloc(8 * N), *y = malloc(8 * N);
    for (int i = 0; i < N * N; i++) A[i] = i % 7;
    for (int n = 0; n <= N; n += n < 2 ? 1 : 233) {
        for (int transposed = 0; transposed < 2; transposed++) {
            int64_t shape[] = {n, n}, strides[] = {8 * N, 8, 8 * N};
            treadle_call call = {0};
            call.threads = 7 * transposed;
            for (int j = 0; j < n; j++) x[j] = j % 3;
            CHECK(!treadle_matvec(y, shape, 0, A, shape, strides + transposed, x, shape, 0, &call));
            for (int i = 0; i < n; i++) {
                double sum = 0;
                for (int j = 0; j < n; j++) sum += A[transposed ? j * N + i : i * N + j] * x[j];
                CHECK(y[i] == sum);
            }
        }
    }
    int64_t two[] = {2, 2}, three[] = {3}, negative[] = {-1};
    x[0] = x[1] = 1; /* y is x, so the second row sees the first's result */
    CHECK(!treadle_matvec(x, two, 0, A + 1, two, 0, x, two, 0, 0) && x[0] == 3 && x[1] == 13);
    treadle_call call = {0};
    CHECK(treadle_matvec(y, three, 0, A, two, 0, x, two, 0, &call) == TREADLE_INDEX_ERROR);
    CHECK(strstr(call.message, "index 2 is out of bounds for axis 0 with size 2 (test_export.py:"));
    CHECK(treadle_matvec(y, negative, 0, A, two, 0, x, two, 0, 0) == TREADLE_BAD_ARGUMENT);
    CHECK(treadle_matvec(0, two, 0, A, two, 0, x, two, 0, 0) == TREADLE_BAD_ARGUMENT);
    return 0;
}
"""

RESULTS = """
int main(void) {
    int32_t picks[] = {3, 0, 1};
    int64_t three[] = {3}, shape[2], strides[2];
    float *out;
    bool flag = true;
    treadle_call call = {0};
    CHECK(!sizes(picks, three, 0, 1.0, 2.5, true, &out, shape, strides, &flag, &call));
    CHECK(shape[0] == 3 && shape[1] == 2 && strides[0] == 8 && strides[1] == 4 && !flag);
    CHECK(out[0] == 0 && out[1] == 2.5 && out[2] == 9 && out[4] == 6);
    sizes_release(&call);
    CHECK(!call.memory);
    picks[0] = -5;
    CHECK(sizes(picks, three, 0, 0, 0, false, 0, 0, 0, 0, &call) == TREADLE_VALUE_ERROR);
    CHECK(strstr(call.message, "ValueError: 100% wrong: -5") && !call.memory);
    CHECK(sizes(picks, three, 0, 0, 0, false, 0, 0, 0, 0, 0) == TREADLE_BAD_ARGUMENT);
    return treadle_matvec(0, 0, 0, 0, 0, 0, 0, 0, 0, 0) != TREADLE_BAD_ARGUMENT;
}
"""


def run_c(folder, main, *files, compiler="cc", emulator=()):
    includes = "".join(f'#include "{header.name}"\n' for header in folder.glob("*.h"))
    (folder / "main.c").write_text(includes + PRELUDE + main)
    flags = [*STRICT, *["-static"] * bool(emulator), "-lm", "-pthread"]
    subprocess.run([compiler, "main.c", *files, *flags], cwd=folder, check=True)
    done = subprocess.run(
        [*emulator, "./a.out"], cwd=folder, capture_output=True, text=True, env={}
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def compiled_matvec(**options):
    return treadle.jit(matvec, **options).compile(np.ones(701), np.ones((701, 701)), np.ones(701))


def test_a_shared_library_and_an_object_file_serve_one_program(tmp_path):
    assert compiled_matvec(threads=2).export(tmp_path / "lib.so") == tmp_path / "lib.h"
    run_c(tmp_path, MATVEC, "./lib.so")
    kernel = treadle.jit(größe).compile(np.zeros(30, np.int32), 1j, True, "*/ #error ??/")
    kernel.export(str(tmp_path / "sizes.o"), name="sizes")
    run_c(tmp_path, RESULTS, "sizes.o", "./lib.so")
    symbols = subprocess.check_output(["nm", "-g", "sizes.o"], cwd=tmp_path, text=True)
    assert "treadle" not in symbols and "Py" not in symbols


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the emulator is for other hosts")
def test_an_aarch64_export_runs_in_an_emulator(tmp_path):
    compiler, emulator = "aarch64-linux-gnu-gcc", shutil.which("qemu-aarch64")
    if not (emulator and shutil.which(compiler)) and "CI" not in os.environ:
        pytest.skip("needs Debian's qemu-user and gcc-aarch64-linux-gnu")
    compiled_matvec(arch="aarch64", threads=2).export(tmp_path / "arm.o")
    run_c(tmp_path, MATVEC, "arm.o", compiler=compiler, emulator=[emulator])


def test_what_cannot_be_exported_is_refused_and_nothing_is_written(tmp_path, monkeypatch):
    def remember(x):
        WEIGHTS[0] = x

    kernel = treadle.jit(lambda x: x + 1).compile(1)
    with pytest.raises(ValueError, match=r"must end in \.so"):
        kernel.export(tmp_path / "f.h")
    with pytest.raises(ValueError, match="cannot name a C function"):
        kernel.export(tmp_path / "f.o", name="f(void); int g")
    with pytest.raises(treadle.CompileError, match="calls a function `malloc`"):
        kernel.export(tmp_path / "f.o", name="malloc")
    with pytest.raises(treadle.CompileError, match="writes a global array"):
        treadle.jit(remember).compile(1.0).export(tmp_path / "f.o")
    monkeypatch.setenv("CC", "no-such-linker")
    with pytest.raises(treadle.CompileError, match="`no-such-linker`, which is not installed"):
        kernel.export(tmp_path / "f.so")
    assert list(tmp_path.iterdir()) == []
