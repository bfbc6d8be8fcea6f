"""Tells from bytecode whether a `with` block is left by `return`, `break` or `continue`.

Each way out has its own call of `__exit__`. The usual one leads on to the same code as the handler
does when it swallows an exception.
"""

from __future__ import annotations

import dis
from collections.abc import Iterator
from itertools import dropwhile, islice
from types import CodeType
from typing import Any, cast

_SKIPPED = ("NOP", "NOT_TAKEN", "EXTENDED_ARG")
_JUMPS = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT")
_ENDS = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE")
_COMPARED = 64
"""Python copies short stretches of code, so instructions are compared, rather than places."""


def leaves_early(code: CodeType, entered: int, left: int) -> bool:
    """The offsets are those at which the code called `__enter__` and `__exit__`."""
    bytecode = dis.Bytecode(code)
    instructions = list(bytecode)

    def after(offset: int) -> Iterator[dis.Instruction]:
        """In the order that they run in, if no test jumps."""
        for _ in range(_COMPARED):
            for each in (each for each in instructions if each.offset > offset):
                if each.opname in _JUMPS:
                    offset = each.argval - 1
                    break
                if each.opname not in _SKIPPED:
                    yield each
                if each.opname in _ENDS:
                    return

    def handler_of(offset: int) -> int | None:
        entries = cast(Any, bytecode).exception_entries
        return next((entry.target for entry in entries if entry.start <= offset < entry.end), None)

    def onward(offset: int) -> list[tuple[str, int | None]]:
        rest = dropwhile(lambda each: each.opname in ("POP_TOP", "POP_EXCEPT"), after(offset))
        return [(e.opname, None if "JUMP" in e.opname else e.arg) for e in islice(rest, _COMPARED)]

    handler = handler_of(next(after(entered)).offset)
    if handler is None or handler == handler_of(entered):  # no `with` statement has entered it
        return False
    head = list(islice(after(handler), 3))
    tests = [each for each in head if each.opname.endswith("IF_TRUE")]
    if not tests or head[0].opname != "WITH_EXCEPT_START":
        return False
    return onward(left) != onward(tests[0].argval - 1)
