"""Rows of the table that are written in plain NumPy and loops, and inlined as a user's code is.

Errors and loops are placed at the user's call.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from ..calls import enter, function_of
from ..context import Context
from ..frame import Frame
from ..liveness import scope_of
from ..statements import run_function
from ..values import Value


def recipe(code: Any) -> Callable[..., Value]:
    signature = inspect.signature(code)

    def translation(cx: Context, /, *args: Value, **named: Value) -> Value:
        function = function_of(cx, code)
        defaults = {name: cx.lift(value) for name, value in function.defaults.items()}
        parts = cx, function, scope_of(function.definition), run_function
        frame = Frame(*parts, Frame(*parts, None, ()), (object(),))
        return enter(frame, defaults | signature.bind(*args, **named).arguments)

    context = inspect.Parameter("cx", inspect.Parameter.POSITIONAL_ONLY)
    whole = signature.replace(parameters=[context, *signature.parameters.values()])
    vars(translation)["__signature__"] = whole
    return translation
