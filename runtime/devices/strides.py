"""Cuts a copy between two strided views into few pieces that a device can move."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from .base import Rows, View

_MOST_PITCH = 2**31 - 1


class _Axis(NamedTuple):
    extent: int
    to: int
    source: int


def rows_between(to: View, source: View) -> Iterator[Rows]:
    """The views have one shape, which is not empty."""
    starts, axes = [to.address, source.address], list[_Axis]()
    for extent, *steps in sorted(
        zip(to.shape, to.strides, source.strides), key=lambda a: abs(a[1])
    ):
        if steps[0] < 0:
            starts = [start + step * (extent - 1) for start, step in zip(starts, steps)]
            steps = [-step for step in steps]
        if axes and steps == [axes[-1].extent * step for step in axes[-1][1:]]:
            axes[-1] = axes[-1]._replace(extent=axes[-1].extent * extent)
        elif extent > 1:
            axes.append(_Axis(extent, *steps))
    width = to.dtype.itemsize
    if axes and axes[0].to == axes[0].source == width:
        width *= axes.pop(0).extent
    pitched = [a for a in axes if width <= min(a[1:]) and max(a[1:]) <= _MOST_PITCH]
    tallest = max(pitched, default=_Axis(1, width, width))
    if pitched:
        axes.remove(tallest)
    for index in product(*(range(axis.extent) for axis in axes)):
        yield Rows(
            starts[0] + sum(n * axis.to for n, axis in zip(index, axes)),
            starts[1] + sum(n * axis.source for n, axis in zip(index, axes)),
            width,
            *tallest,
        )


def packed_like(view: View, address: int) -> View:
    """A view with no gaps, whose axes have the order and the directions of those of `view`."""
    strides, step = [0] * len(view.shape), view.dtype.itemsize
    for axis in sorted(range(len(strides)), key=lambda axis: abs(view.strides[axis])):
        strides[axis] = -step if view.strides[axis] < 0 else step
        address += step * (view.shape[axis] - 1) * (view.strides[axis] < 0)
        step *= view.shape[axis]
    return View(address, view.shape, tuple(strides), view.dtype)


def pieces(guide: View, other: View, most: int) -> Iterator[tuple[View, View]]:
    """Both views, cut along the slowest axes of `guide` into parts of at most `most` bytes."""
    if guide.nbytes <= most:
        yield guide, other
        return
    long = [axis for axis, extent in enumerate(guide.shape) if extent > 1]
    axis = max(long, key=lambda axis: abs(guide.strides[axis]))
    extent = guide.shape[axis]
    step = max(1, most // (guide.nbytes // extent))
    for start in range(0, extent, step):
        shape = (*guide.shape[:axis], min(step, extent - start), *guide.shape[axis + 1 :])
        a, b = (
            view._replace(address=view.address + start * view.strides[axis], shape=shape)
            for view in (guide, other)
        )
        yield from pieces(a, b, most)


def span_of(view: View) -> tuple[int, int]:
    """The addresses of its first byte and of the one after its last."""
    if 0 in view.shape:
        return view.address, view.address
    reaches = [stride * (extent - 1) for extent, stride in zip(view.shape, view.strides)]
    start = view.address + sum(reach for reach in reaches if reach < 0)
    return start, start + sum(map(abs, reaches)) + view.dtype.itemsize
