"""What `TREADLE_DEBUG` shows of each pass: its `time`, or that and the `ir` that it leaves."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Generator
from contextlib import contextmanager


@contextmanager
def traced(name: str, module: object) -> Generator[None]:
    wanted, start = os.environ.get("TREADLE_DEBUG", ""), time.perf_counter()
    yield
    if "time" in wanted or "ir" in wanted:
        print(f"// {name}: {1e3 * (time.perf_counter() - start):.1f} ms", file=sys.stderr)
    if "ir" in wanted and module is not None:
        print(module, file=sys.stderr)
