"""`tune=`: the schedule that is on disk for a variant, or else a search for one."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from time import perf_counter as clock
from typing import Any

from ..dialects.signature import format_facts
from ..errors import DeviceError, InternalError, ScheduleError
from ..runtime.devices import device_named
from ..runtime.store import Entry
from ..search.tuner import Tuner
from ..target import Placement, Target, usable_threads
from ..transforms.schedule import Schedule
from ..transforms.simplify import functions
from ..transforms.steps.base import Nest
from .classes import CallClass
from .tuning_trials import Bench, Raised, Trial
from .variants import Source, Variant

_BAR = 20


def _gpu_model(placement: Placement) -> str | None:
    with suppress(DeviceError):
        if placement.gpu is not None:
            name = placement.device if placement.device not in ("cpu", "auto") else "cuda"
            return device_named(name).properties.model
    return None


def _entry(source: Source, calls: CallClass) -> Entry:
    """Sizes, layouts and the rules for floats are all in the specialised IR."""
    start = source.schedule
    start = Schedule.parse(start) if isinstance(start, str) else start
    targets = (source.target, replace(Target.named("host"), threads=usable_threads()))
    machine = [{**vars(target), "features": sorted(target.features)} for target in targets]
    place = repr((source.placement, _gpu_model(source.placement)))
    ir = str(source.specialized(calls))
    return Entry.of("schedules", ir, format_facts(calls.facts), repr(start), repr(machine), place)


@contextmanager
def _progress(name: str) -> Generator[Callable[[float, int, float], None]]:
    stream = sys.stderr
    on_terminal = bool(stream) and stream.isatty()

    def show(text: str) -> None:
        if on_terminal:
            print(f"\r\x1b[K{text}", end="", file=stream, flush=True)

    def report(spent: float, tried: int, speed_up: float) -> None:
        bar = "#" * round(_BAR * min(spent, 1))
        show(f"tuning {name[:24]} [{bar:.<{_BAR}}] {tried} tried, best {speed_up:.2f}x")

    try:
        yield report
    finally:
        show("")


@dataclass
class Tuning:
    """Of the variant for one class of calls."""

    source: Source
    calls: CallClass

    def __post_init__(self) -> None:
        self._entry = _entry(self.source, self.calls)
        self._earlier: list[Schedule] = []
        self.variant = self._stored() or Variant(self.source, self.calls)
        """The best so far."""
        self.variant.provisional = self.variant.tuned is None

    def _stored(self) -> Variant | None:
        """An entry is the budget that found it, on a line, and then the schedule."""
        if (contents := self._entry.read()) is None:
            return None
        try:
            budget, _, text = contents.decode().partition("\n")
            schedule = Schedule.parse(text)
            if float(budget) >= self.source.budget:
                return Variant(self.source, self.calls, schedule)
            self._earlier.append(schedule)
        except (ValueError, ScheduleError) as error:
            self._entry.reject(f"its schedule does not suit `{self.source.name}`: {error}")
        return None

    def search(self, arguments: Sequence[Any]) -> None:
        if not self.source.target.runs_here:
            return self._give_up("this machine cannot run its code")
        try:
            bench = Bench(self.variant, arguments, clock)
        except Raised:
            return None  # the call says nothing about speed, but a later one may
        except MemoryError:
            return self._give_up("there is no room for copies of its arguments")
        except DeviceError as error:
            return self._give_up(str(error))
        if difference := bench.difference(bench.default.call):
            return self._give_up(f"from one call to the next, {difference}")
        nest = Nest(functions(self.variant.unscheduled())[0], self.source.target)
        with _progress(self.source.name) as report:
            tuner = Tuner(
                bench.default, lambda s: self._trial(bench, s), self.source.budget, clock, report
            )
            try:
                tuner.run(nest if self.source.schedule is None else None, *self._earlier)
            except KeyboardInterrupt:
                self._keep(tuner.best)
                raise
        return self._keep(tuner.best)

    def _trial(self, bench: Bench, schedule: Schedule) -> Trial | None:
        try:
            return Trial(bench, Variant(self.source, self.calls, schedule))
        except ScheduleError:
            return None
        except InternalError as error:
            message = f"tuning `{self.source.name}` drops the schedule `{schedule}`: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
            return None

    def _keep(self, best: Trial) -> None:
        self.variant = best.variant
        self.variant.tuned, self.variant.provisional = best.schedule, False
        self._entry.write(f"{self.source.budget}\n{best.schedule}\n".encode())

    def _give_up(self, reason: str) -> None:
        self.variant.provisional = False
        warnings.warn(f"`{self.source.name}` is not tuned: {reason}", RuntimeWarning, stacklevel=2)
