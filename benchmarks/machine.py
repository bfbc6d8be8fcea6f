"""The hardware."""

import os
import platform
from pathlib import Path

from treadle.target import Target, usable_threads

THREADS = usable_threads()
BEYOND_CACHES = 1 << 30


def processor():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.machine()} ({Target.named('host').cpu})"


def memory_bytes():
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
