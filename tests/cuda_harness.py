"""Fixtures for tests of CUDA, which use a real GPU if TREADLE_TEST_DEVICES has "cuda".

Otherwise they use the stand-in, and also fail if anything was left unordered.
"""

from contextlib import contextmanager

import cupy_stand_in
import pytest
from kernel_harness import DEVICES
from ptx_harness import Compiled, parse

import treadle

ON_HARDWARE = "cuda" in DEVICES


@contextmanager
def standing_in(**machine):
    with pytest.MonkeyPatch.context() as patch:
        cupy = cupy_stand_in.install(patch, **machine)
        yield cupy
        cupy.world.check()


@contextmanager
def cupy_or_stand_in():
    if ON_HARDWARE:
        import cupy

        yield cupy
    else:
        with standing_in() as cupy:
            yield cupy


@pytest.fixture(name="cp")
def cp_fixture():
    with cupy_or_stand_in() as cupy:
        yield cupy


@pytest.fixture(name="stand_in")
def stand_in_fixture():
    with standing_in() as cupy:
        yield cupy


@pytest.fixture(name="device", params=[*dict.fromkeys([*DEVICES, "cuda"])])
def device_fixture(request):
    if request.param == "cuda":
        request.getfixturevalue("cp")
    return request.param


_LOADED = {}


def on(device, source):
    """The one kernel of a module or text, loaded once for each device, and assembled once."""
    if (key := (id(source), device)) not in _LOADED:
        if not ON_HARDWARE and all(known != id(source) for known, _ in _LOADED):
            Compiled(parse(source) if isinstance(source, str) else source, ("sm_80", "sm_90"))
        (kernel,) = vars(treadle.load(source, device=device, schedule="")).values()
        _LOADED[key] = source, kernel
    return _LOADED[key][1]
