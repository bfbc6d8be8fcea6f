"""Random nests on a GPU, bound at random or by the cost model, against the uncompiled function.

The simulator also stops at any race, or read of memory that was never written.
With TREADLE_LONG_TESTS=n it runs n trials (1 stands for 500).
"""

from dataclasses import replace
from random import Random

import pytest
from fuzz import trials
from fuzz.programs import program
from kernel_harness import DEVICES
from test_random import LONG, check

FAVOURED = (
    "reductions",
    "extremes",
    "histograms",
    "temporaries",
    "triangles",
    "branches",
    "raises",
)
"""With few other features, these leave loops that can be bound."""


def trial_of(seed, device="sim"):
    random = Random(f"gpu {seed}")
    trial = trials.draw(random, random.choice([None, "tile"]))
    if features := random.sample(FAVOURED, random.randint(0, 3)):
        depth = 1 if max(trial.sizes[0]) > 300 else random.choice([1, 2, 2, 2])
        trial = replace(trial, source=program(random, depth, ("plain", *features)))
    schedule = random.choice(["bound", "bound", "planned"])
    return replace(trial, sizes=trial.sizes[:3], schedule=schedule, arch=None, device=device)


@pytest.mark.parametrize("device", [device for device in DEVICES if device != "cpu"])
@pytest.mark.parametrize("seed", range({0: 6, 1: 500}.get(LONG, LONG)))
def test_random_kernels_agree_with_python(seed, device):
    check(trial_of(seed, device))
