"""The options of `jit` and `load`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import inf
from numbers import Integral, Real
from typing import Any

from ..target import ARCHES, Target, usable_threads

MOST_THREADS = 1024
DEFAULT_BUDGET = 10.0
"""Seconds, for `tune=True`."""

_CHOICES = {"device": (None, "cpu"), "arch": (None, *ARCHES), "math": ("relaxed", "strict")}


def _check_schedule(schedule: object) -> None:
    if schedule is not None and not isinstance(schedule, str):
        from ..transforms.schedule import Schedule  # whoever has one has paid for this import

        if not isinstance(schedule, Schedule):
            raise TypeError(
                f"`schedule` must be a treadle.Schedule, its text or None, not {schedule!r}"
            )


def _check_tune(tune: object) -> None:
    if not isinstance(tune, Real):
        raise TypeError(f"`tune` must be True, False or a number of seconds, not {tune!r}")
    if not 0 <= float(tune) < inf:
        raise ValueError(f"`tune` must be a finite number of seconds, from 0 up, not {tune!r}")


@dataclass(frozen=True)
class Options:
    device: str | None = None
    arch: str | None = None
    threads: int | None = None
    """How many ways work is shared. No more threads run than there are processors to use."""
    math: str = "relaxed"
    schedule: Any = None
    tune: bool | float = False

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise ValueError(f"`{name}` must be one of {choices}, not {value!r}")
        threads: Any = self.threads
        if threads is not None and not (
            isinstance(threads, Integral) and 1 <= int(threads) <= MOST_THREADS
        ):
            raise ValueError(f"`threads` must be from 1 to {MOST_THREADS}, not {threads!r}")
        _check_schedule(self.schedule)
        _check_tune(self.tune)

    @property
    def budget(self) -> float:
        """Seconds in which to tune each variant."""
        return DEFAULT_BUDGET if self.tune is True else float(self.tune)

    def target(self) -> Target:
        usable = usable_threads()
        return replace(Target.named(self.arch or "host"), threads=int(self.threads or usable))
