"""Uses other libraries' GPU arrays where they lie, in the order of their streams.

                               before the launch                 after it
CuPy                           nothing: it is the same stream    nothing
an interface with a stream     our stream waits for theirs       theirs waits for ours
DLPack                         the exporter makes ours wait      the host waits
an interface with no stream    nothing: it promises to be ready  the host waits

The host waits where the owner's stream is unknown, or the owner might read or free too early.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...errors import DeviceError
from .base import View
from .cuda import Cuda, cuda_device, import_cupy
from .foreign import is_on_cuda


@dataclass(frozen=True)
class _Loan:
    view: View
    number: int | None
    """Of the GPU. An empty array may have none."""
    holder: object
    """Keeps the memory alive."""
    stream: int | None = None
    """The owner's, if it names one."""
    unordered: bool = False


def _of_cupy(array: Any, writeable: bool = True, unordered: bool = False) -> _Loan:
    view = View(array.data.ptr, array.shape, array.strides, array.dtype, writeable)
    return _Loan(view, array.data.device_id, array, unordered=unordered)


def _of_interface(cupy: Any, name: str, owner: object, interface: dict[str, Any]) -> _Loan:
    dtype, shape = np.dtype(interface["typestr"]), tuple(map(int, interface["shape"]))
    (address, read_only), stream = interface["data"], interface.get("stream")
    if interface.get("mask") is not None or not dtype.isnative or dtype.kind not in "biufc":
        raise TypeError(
            f"argument `{name}` is on a GPU, so it must hold numbers in the machine's byte order "
            "and have no mask"
        )
    dense = (dtype.itemsize * int(np.prod(shape[n + 1 :])) for n in range(len(shape)))
    strides = tuple(map(int, interface.get("strides") or dense))
    number = None if 0 in shape else cupy.cuda.runtime.pointerGetAttributes(address).device
    if number is not None and number < 0:
        raise DeviceError(f"argument `{name}` points to memory that no GPU has: pass a NumPy array")
    view = View(address, shape, strides, dtype, not read_only)
    return _Loan(view, number, owner, stream, unordered=stream is None)


def _loan(cupy: Any, name: str, value: Any) -> _Loan:
    if isinstance(value, cupy.ndarray):
        return _of_cupy(value)
    if not hasattr(value, "__dlpack__"):
        return _of_interface(cupy, name, value, value.__cuda_array_interface__)
    try:
        interface = value.__cuda_array_interface__
    except Exception:  # it has none, or none for this dtype: if DLPack fails too, that says why
        interface = {"data": (0, False)}
    if interface.get("stream") is not None and np.dtype(interface["typestr"]).kind != "V":
        return _of_interface(cupy, name, value, interface)
    return _of_cupy(cupy.from_dlpack(value), not interface["data"][1], unordered=True)


def _device_for(asked: int | None, loans: dict[str, _Loan]) -> Cuda:
    homes = {name: loan.number for name, loan in loans.items() if loan.number is not None}
    device = cuda_device(next(iter(homes.values()), None) if asked is None else asked)
    for name, number in homes.items():
        if number != device.number:
            raise DeviceError(
                f"argument `{name}` is on cuda:{number}, but the kernel is to run on "
                f"{device.name}: put all its arrays on that GPU"
            )
    return device


@contextmanager
def borrowed(
    asked: int | None, names: Sequence[str], values: Sequence[Any]
) -> Generator[tuple[Cuda, list[Any]]]:
    """Gives the GPU, which by default is the arrays' own, and the values with a `View` for each."""
    cupy = import_cupy()
    loans = {n: _loan(cupy, n, value) for n, value in zip(names, values) if is_on_cuda(value)}
    device = _device_for(asked, loans)
    ours = device.current_stream()
    named = {loan.stream for loan in loans.values()} - {None, ours.ptr}
    theirs = [SimpleNamespace(ptr=handle) for handle in named]
    for stream in theirs:
        device.wait(ours, device.record(stream))
    try:
        yield device, [loans[n].view if n in loans else value for n, value in zip(names, values)]
    finally:
        for stream in theirs:
            device.wait(stream, device.record(ours))
        if any(loan.unordered for loan in loans.values()):
            device.synchronize(ours)
