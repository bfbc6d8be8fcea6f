"""`treadle.on`, as plain Python sees it. This file imports no part of the compiler."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

from ..target import is_device


def on(device: str) -> AbstractContextManager[None]:
    """In a compiled function, `with treadle.on("cuda"):` runs the loops of its block there.

    The device is "cpu", "cuda", "cuda:1", "sim" or "auto". In plain Python it does nothing.
    """
    if type(device) is not str or not is_device(device):
        choices = "'cpu', 'cuda', 'cuda:N', 'sim' or 'auto'"
        raise ValueError(f"there is no device {device!r}: choose {choices}")
    return nullcontext()
