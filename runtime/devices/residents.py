"""Arrays that stay on a GPU, on their way into a host program and out of it."""

from __future__ import annotations

import weakref
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import numpy as np

from ...errors import DeviceError, InternalError
from ..arguments import Resident
from . import number_in
from .base import ALIGNMENT, Buffer, View
from .borrowing import borrowed
from .cuda import Cuda
from .foreign import is_on_cuda, on_host
from .layouts import at_address, is_aligned
from .strides import span_of


def items_of(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """What nested tuples hold."""
    if type(value) is tuple:
        for n, item in enumerate(cast(tuple[Any, ...], value)):
            yield from items_of(f"{name}[{n}]", item)
    else:
        yield name, value


def _rebuilt(value: Any, items: Iterator[Any]) -> Any:
    if type(value) is tuple:
        return tuple([_rebuilt(item, items) for item in cast(tuple[Any, ...], value)])
    return next(items)


def resident(device: str, view: View, owner: object) -> Resident:
    located = view._replace(address=view.address or ALIGNMENT)  # NumPy takes no null address
    array = at_address(located).view(Resident.on(device))
    array.owner = owner
    return array


@contextmanager
def as_ndarrays(
    device: str | None, names: Sequence[str], arguments: Sequence[Any]
) -> Generator[tuple[Any, ...]]:
    """The arguments, with a NumPy view or a `Resident` for each array of another library."""
    names, values = zip(*(pair for named in zip(names, arguments) for pair in items_of(*named)))
    on_gpu = [name for name, value in zip(names, values) if is_on_cuda(value)]
    values = list(map(on_host, values))
    if not on_gpu:
        yield _rebuilt(tuple(arguments), iter(values))
        return
    if device in ("cpu", "sim"):
        raise DeviceError(
            f"argument `{on_gpu[0]}` is in a GPU's memory, which {device} cannot reach: "
            'copy it to a NumPy array, or use device="cuda"'
        )
    with borrowed(number_in(device or "cuda"), names, values) as (gpu, views):
        for n, view in enumerate(views):
            if isinstance(view, View):
                require_aligned(names[n], view)
                values[n] = resident(gpu.name, view, values[n])
        yield _rebuilt(tuple(arguments), iter(values))


def require_aligned(name: str, view: View) -> None:
    if not is_aligned(view):
        raise ValueError(
            f"argument `{name}` is not aligned to its {view.dtype.itemsize}-byte elements, "
            "which a GPU cannot access: pass a copy"
        )


def view_of(array: np.ndarray[Any, Any]) -> View:
    return View(array.ctypes.data, array.shape, array.strides, array.dtype)


class _Owner:
    """Frees a buffer when the last array in it has gone."""

    def __init__(self, buffer: Buffer) -> None:
        weakref.finalize(self, buffer.free).atexit = False


class Results:
    """Makes the arrays that one call returns. It takes their memory out of `buffers`."""

    def __init__(
        self, device: Cuda, buffers: dict[int, tuple[Buffer, int]], lent: Sequence[Resident]
    ) -> None:
        self._device, self._buffers = device, buffers
        self._made: dict[View, Any] = {_plain(view_of(a)): a.owner for a in lent}
        self._owners: list[tuple[tuple[int, int], object]] = [
            (span_of(view), owner) for view, owner in self._made.items()
        ]

    def array(self, view: View) -> Any:
        if (key := _plain(view)) not in self._made:
            self._made[key] = self._device.array(view, view.nbytes and self._owner(view.address))
        return self._made[key]

    def _owner(self, address: int) -> object:
        for start, (buffer, size) in self._buffers.items():
            if start <= address < start + size:
                self._owners.append(((start, start + size), _Owner(buffer)))
                del self._buffers[start]
                break
        for (start, end), owner in self._owners:
            if start <= address < end:
                return owner
        raise InternalError("a result on the GPU lies in no memory that the call knows")


def _plain(view: View) -> View:
    """Without the strides that say nothing."""
    return view._replace(strides=tuple(s * (n > 1) for n, s in zip(view.shape, view.strides)))
