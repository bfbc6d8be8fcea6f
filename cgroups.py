"""The CPU quota that Linux's control groups give this process, as a container's limit does."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath


@cache
def cpu_quota(root: Path = Path("/")) -> int | None:
    """In processors, rounded up: the least of its own group's and of those above it, if any."""
    return min(filter(None, map(_quota_in, _folders(root))), default=None)


def _folders(root: Path) -> Iterator[Path]:
    """Of each group that holds this process, as far up as the mounts show."""
    groups = {
        controller: PurePosixPath(path)
        for controllers, path in re.findall(r"^\d+:(.*?):(.*)", _text(root / _GROUPS), re.MULTILINE)
        for controller in controllers.split(",")
    }
    for top, mount, kind, options in re.findall(_MOUNT, _text(root / _MOUNTS), re.MULTILINE):
        group = groups.get("" if kind == "cgroup2" else "cpu")
        if group is not None and (kind == "cgroup2" or "cpu" in options.split(",")):
            top, mount = _unescaped(top), root / _unescaped(mount).lstrip("/")
            own = group.relative_to(top) if group.is_relative_to(top) else PurePosixPath()
            if ".." not in own.parts:
                yield from (mount / folder for folder in (own, *own.parents))


_GROUPS, _MOUNTS = "proc/self/cgroup", "proc/self/mountinfo"
_MOUNT = r"^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S+ (\S+)"


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)


def _quota_in(folder: Path) -> int | None:
    """Version 2 has both figures in one file. With no limit, the first is `max`, or -1."""
    figures = _text(folder / "cpu.max") or " ".join(
        _text(folder / f"cpu.cfs_{name}_us") for name in ("quota", "period")
    )
    match = re.fullmatch(r"([1-9]\d*)\s+([1-9]\d*)\s*", figures)
    return -(-int(match[1]) // int(match[2])) if match else None


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
