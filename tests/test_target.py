"""What is known of each processor, and of this one."""

import os
import sys

import pytest

from treadle.target import ARCHES, Target, usable_threads


def test_named_targets():
    found = {arch: Target.named(arch) for arch in ARCHES[1:]}
    assert {a: (t.vector_bytes, t.vector_registers, t.has_fma) for a, t in found.items()} == {
        "sse2": (16, 16, False),
        "avx2": (32, 16, True),
        "avx512": (64, 32, True),
        "aarch64": (16, 32, True),
    }
    assert found["sse2"].runs_here != found["aarch64"].runs_here
    with pytest.raises(ValueError, match="choose from host, sse2"):
        Target.named("z80")


def test_host():
    host = Target.named("host")
    assert host.runs_here
    assert 4096 <= host.caches[0] <= host.caches[1] <= host.caches[2]


@pytest.mark.skipif(sys.platform != "linux", reason="needs an affinity mask")
def test_the_environment_only_caps_the_threads(monkeypatch):
    monkeypatch.setenv("TREADLE_NUM_THREADS", "1")
    assert usable_threads() == 1
    monkeypatch.setenv("TREADLE_NUM_THREADS", "9999")
    assert usable_threads() == len(os.sched_getaffinity(0))
    monkeypatch.setenv("TREADLE_NUM_THREADS", "0")
    with pytest.raises(ValueError, match="TREADLE_NUM_THREADS must be a positive integer"):
        usable_threads()
