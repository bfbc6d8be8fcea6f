"""`with np.errstate(...)`. Compiled code neither warns nor raises, so a quiet one does nothing."""

from __future__ import annotations

import ast

import numpy as np

from .expressions import evaluate, evaluate_keywords
from .frame import Frame
from .values import Constant

_EVENTS = ("all", "divide", "over", "under", "invalid")
_QUIET = tuple(map(Constant, ("ignore", "warn", None)))


def is_errstate(frame: Frame, item: ast.withitem) -> bool:
    """Refuses one that would have an effect."""
    call = item.context_expr
    if not isinstance(call, ast.Call) or evaluate(frame, call.func) != Constant(np.errstate):
        return False
    with frame.at(call):
        settings = evaluate_keywords(frame, call.keywords).items()
        is_quiet = all(event in _EVENTS and action in _QUIET for event, action in settings)
        if call.args or item.optional_vars or not is_quiet:
            frame.cx.refuse(
                'cannot compile `np.errstate`, but to "ignore" or "warn"',
                "test the result with `np.isfinite`",
            )
    return True
