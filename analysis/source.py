"""The source text that an op came from."""

from __future__ import annotations

import linecache
import re

from xdsl.dialects.builtin import FileLineColLoc
from xdsl.ir import Operation

from ..errors import Span

_NAME = re.compile(r"[\w.]*")


def span_of(op: Operation) -> Span | None:
    """The name at the op's location, with the subscripts or arguments that follow it."""
    location = op.location
    if not isinstance(location, FileLineColLoc):
        return None
    file, line, start = location.filename.data, location.line.data, location.column.data - 1
    text = linecache.getline(file, line)
    name = _NAME.match(text, start)
    end, depth = name.end() if name else start, 0
    while end < len(text) and (depth or text[end] in "[("):
        depth += (text[end] in "[(") - (text[end] in "])")
        end += 1
    return Span(file, line, start, end)
