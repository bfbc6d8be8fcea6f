"""Finding elements, as recipes. NaN comes after all numbers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..values import Value
from .recipes import recipe


def _precedes(x: Any, y: Any) -> Any:
    return x < y or (y != y and x == x)


def place_among(ordered: Any, x: Any, after_equals: Any) -> Any:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) >> 1
        if not _precedes(x, ordered[middle]) if after_equals else _precedes(ordered[middle], x):
            low = middle + 1
        else:
            high = middle
    return low


def _searchsorted(a: Any, v: Any, side: Any = "left") -> Any:
    if side not in ("left", "right"):
        raise ValueError("search side must be 'left' or 'right'")
    if np.ndim(a) != 1:
        raise ValueError("searchsorted() looks in an array with one axis")
    ordered, values = np.asarray(a), np.ravel(v)
    places = np.empty(len(values), np.int64)
    for i in range(len(values)):
        places[i] = place_among(ordered, values[i], side == "right")
    return places.reshape(np.asarray(v).shape)[()]


def _flatnonzero(a: Any) -> Any:
    return np.nonzero(np.ravel(a))[0]


def _argwhere(a: Any) -> Any:
    return np.stack(np.nonzero(a), axis=1)


ROWS: dict[str, Callable[..., Value]] = {
    "flatnonzero": recipe(_flatnonzero),
    "argwhere": recipe(_argwhere),
    "searchsorted .searchsorted": recipe(_searchsorted),
}
