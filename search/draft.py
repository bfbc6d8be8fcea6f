"""A schedule in the making: steps are tried on the function itself, and undone if refused."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from ..analysis.ranges import remembering
from ..transforms.schedule import perform
from ..transforms.steps.base import Nest, Refusal, Step

_T = TypeVar("_T")
_MOST_OPTIONS = 8


class Draft:
    def __init__(self, nest: Nest, choices: Sequence[int] = ()) -> None:
        self.nest, self.choices = nest, choices
        self.steps: list[Step] = []
        self.options: list[int] = []
        """How many options each decision had."""
        self.done: set[str] = set()
        """The loops that need no more thought."""

    def decide(self, ranked: Sequence[_T]) -> Sequence[_T]:
        """The options to try, in order. A tuner passes over the first few through `choices`."""
        ranked = ranked[:_MOST_OPTIONS]
        number = len(self.options)
        self.options.append(len(ranked))
        return (
            ranked[min(self.choices[number], len(ranked) - 1) :]
            if number < len(self.choices)
            else ranked
        )

    def allows(self, step: Step) -> bool:
        try:
            with remembering():
                step.check(self.nest)
        except Refusal:
            return False
        return True

    def attempt(self, *steps: Step) -> bool:
        """Takes all of `steps`, or none. Either way, loops must be looked up again afterwards."""
        body = self.nest.function.body
        risky = len(steps) > 1 or any(step.restructures for step in steps)
        if risky and not all(map(self.allows, steps[:1])):
            return False
        backup = body.clone() if risky else None
        try:
            for step in steps:
                perform(step, self.nest)
        except Refusal:
            if backup is not None:
                body.detach_block(0).erase(safe_erase=False)
                backup.move_blocks(body)
            return False
        self.steps += steps
        return True
