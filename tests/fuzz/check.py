"""Runs a trial, and shows the smallest one that fails as it does."""

from dataclasses import replace

import pytest

from . import trials
from .shrink import shrink


def _failure_of(trial, steps=None):
    try:
        trials.run(trial, steps)
    except Exception as error:
        return type(error), str(error).partition(":")[0]
    return None


def check(trial):
    steps = []
    if (failure := _failure_of(trial, steps)) is None:
        return
    spelt_out = replace(trial, schedule="; ".join(map(str, steps)))
    trial = spelt_out if _failure_of(spelt_out) == failure else trial
    trial = shrink(trial, lambda smaller: _failure_of(smaller) == failure)
    print(trial.source, trial, sep="\n")
    trials.run(trial)
    pytest.fail(f"it failed at first, and then passed: {failure}")
