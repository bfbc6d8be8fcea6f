"""Runs a built kernel on each device that can be had."""

import os

import pytest
from ptx_harness import Compiled, parse

import treadle

DEVICES = os.environ.get("TREADLE_TEST_DEVICES", "cpu sim").split()
every_device = pytest.mark.parametrize("device", DEVICES)


def loaded(module, device, *, planned=False, arches=("sm_80", "sm_90")):
    """The module's one kernel. Choosing a schedule is slow, so on the CPU few tests ask for it.

    What the simulator runs must also pass NVIDIA's assembler.
    """
    if device == "sim":
        Compiled(parse(module) if isinstance(module, str) else module, arches)
    options = {"schedule": ""} if device == "cpu" and not planned else {}
    options |= {"arch": "sm_90"} if device == "sim" else {}
    (kernel,) = vars(treadle.load(module, device=device, **options)).values()
    return kernel
