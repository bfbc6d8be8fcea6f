"""Runs a built kernel on each device that can be had."""

import os
from functools import cache

import pytest
from ptx_harness import Compiled, parse, ptxas

import treadle

DEVICES = os.environ.get("TREADLE_TEST_DEVICES", "cpu sim").split()
every_device = pytest.mark.parametrize("device", DEVICES)
cached_ptxas = cache(ptxas)


def loaded(module, device, *, planned=False, oldest="sm_80"):
    """The module's one kernel. Choosing a schedule is slow, so on the CPU few tests ask for it.

    NVIDIA's assembler must take what the simulator runs, which is for sm_90, and also the code for
    arrays of any alignment on the oldest architecture.
    """
    options = {"schedule": ""} if device == "cpu" and not planned else {}
    options |= {"arch": "sm_90"} if device == "sim" else {}
    (kernel,) = vars(treadle.load(module, device=device, **options)).values()
    if device != "sim":
        return kernel
    Compiled(parse(module) if isinstance(module, str) else module, [oldest])

    def assembled_and_run(*arguments):
        cached_ptxas(kernel.compile(*arguments).code("ptx"), "sm_90")
        kernel(*arguments)

    return assembled_and_run
