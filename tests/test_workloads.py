"""Every benchmark computes what its source says, and so does its NumPy version."""

import numpy as np
import pytest

import treadle
from benchmarks import GROUPS
from benchmarks.workload import agree, outcome

WORKLOADS = [workload for group in GROUPS.values() for workload in group]


def over(workloads):
    return pytest.mark.parametrize("workload", workloads, ids=lambda workload: workload.name)


def compiled(workload):
    return treadle.jit(workload.function, threads=1 if workload.in_cache else 2)


@over(WORKLOADS)
def test_agrees_with_python(workload):
    arguments = workload.reduced().arguments()
    want = outcome(workload.function, arguments)
    assert agree(outcome(compiled(workload), arguments), want)
    if workload.numpy:
        assert agree(outcome(workload.numpy, arguments), want)


@over([workload for workload in WORKLOADS if workload.numpy and workload.trial])
def test_agrees_with_numpy_at_full_size(workload):
    """Tiling and packing start only where the data leaves the cache."""
    arguments = workload.arguments()
    assert agree(outcome(compiled(workload), arguments), outcome(workload.numpy, arguments))


def test_names_are_unique():
    names = [*GROUPS, *(workload.name for workload in WORKLOADS)]
    assert len(set(names)) == len(names)


def test_the_check_tells_rounding_from_a_wrong_result():
    floats, counts = np.linspace(1, 2, 1000), np.arange(10**12, 10**12 + 9)
    assert agree([floats * (1 + 1e-14), counts], [floats, counts])
    assert not agree([floats * (1 + 1e-7)], [floats])
    assert not agree([np.where(floats < 2, floats, np.nan)], [floats])
    assert not agree([counts + 1], [counts])
    assert not agree([floats[1:]], [floats])
    assert not agree([], [floats])
