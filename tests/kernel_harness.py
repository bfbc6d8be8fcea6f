"""Runs a built kernel on each device that can be had."""

import os

import pytest

import treadle

DEVICES = os.environ.get("TREADLE_TEST_DEVICES", "cpu sim").split()
every_device = pytest.mark.parametrize("device", DEVICES)


def loaded(module, device, *, planned=False):
    """The module's one kernel. Choosing a schedule is slow, so on the CPU few tests ask for it."""
    options = {"schedule": ""} if device == "cpu" and not planned else {}
    options |= {"arch": "sm_90"} if device == "sim" else {}
    (kernel,) = vars(treadle.load(module, device=device, **options)).values()
    return kernel
