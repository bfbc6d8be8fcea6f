"""The errors that users can cause, and the one they cannot."""

from __future__ import annotations

import linecache
from dataclasses import dataclass


@dataclass(frozen=True)
class Span:
    """Characters `start` to `end` (from 0, `end` excluded) of one line of a source file."""

    file: str
    line: int
    start: int
    end: int


def quote(*spans: Span) -> str:
    """The source lines of `spans`, with carets under the first span and tildes under the rest."""
    lines: dict[tuple[str, int], list[tuple[Span, str]]] = {}
    for position, span in enumerate(spans):
        lines.setdefault((span.file, span.line), []).append((span, "~" if position else "^"))
    shown: list[str] = []
    for (file, line), marked in lines.items():
        shown.append(f"  {file}:{line}:{marked[0][0].start + 1}")
        if text := linecache.getline(file, line).rstrip():
            marks = [c if c == "\t" else " " for c in text]
            for span, mark in reversed(marked):
                width = max(1, min(span.end, len(text)) - span.start)
                marks[span.start : span.start + width] = mark * width
            shown += [text, "".join(marks).rstrip()]
    return "\n".join(shown)


class CompileError(Exception):
    """The program is outside what Treadle compiles."""

    __module__ = "treadle"


class ValuesNeeded(CompileError):
    """It would compile if the values of these arguments were known, as an axis must be."""

    names = frozenset[str]()


class ScheduleError(Exception):
    """A schedule is malformed, or a step of it would change the program's answer."""

    __module__ = "treadle"


class DeviceError(Exception):
    """A device is missing or full, refused a launch, or found a fault in a kernel."""

    __module__ = "treadle"


class InternalError(Exception):
    """A bug in Treadle."""

    __module__ = "treadle"
