"""Random nests, under random legal schedules, on awkward arrays, against the uncompiled function.

With TREADLE_LONG_TESTS=n it runs n trials (1 stands for 2000), from a seed that
`--hypothesis-seed` sets. A failure is shrunk, and shown as a `Trial` that `fuzz.trials.run` takes.
"""

import os
from dataclasses import replace
from itertools import count
from random import Random

import pytest
from fuzz import schedules, trials
from fuzz.shrink import shrink
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from treadle import Schedule

LONG = int(os.environ.get("TREADLE_LONG_TESTS") or 0)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TREADLE_CACHE_DIR", str(tmp_path))


def failure_of(trial, steps=None):
    try:
        trials.run(trial, steps)
    except Exception as error:
        return type(error), str(error).partition(":")[0]
    return None


def check(trial):
    steps = []
    if (failure := failure_of(trial, steps)) is None:
        return
    spelt_out = replace(trial, schedule="; ".join(map(str, steps)))
    trial = spelt_out if failure_of(spelt_out) == failure else trial
    trial = shrink(trial, lambda smaller: failure_of(smaller) == failure)
    print(trial.source, trial, sep="\n")
    trials.run(trial)
    pytest.fail(f"it failed at first, and then passed: {failure}")


@settings(
    max_examples={0: 30, 1: 2000}.get(LONG, LONG),
    derandomize=not LONG,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(st.randoms(use_true_random=True))
def test_random_programs_agree_with_python(random):
    check(trials.draw(random))


@pytest.mark.parametrize("word", schedules.STEPS)
def test_each_step_is_soon_accepted(word):
    """Programs are drawn until the step has been accepted, and the result checked."""
    for seed in count():
        assert seed < 25, f"`{word}` was accepted for none of these programs"
        before = schedules.ACCEPTED[word]
        check(trials.draw(Random(f"{word} {seed}"), favourite=word))
        if schedules.ACCEPTED[word] > before:
            break


def test_every_step_is_drawn():
    methods = {name for name in vars(Schedule) if not name.startswith("_")}
    for_gpus = {"bind", "share_tiles", "tensorize"}  # these have tests of their own
    assert methods - {"parse", "steps"} - for_gpus == set(schedules.STEPS)
