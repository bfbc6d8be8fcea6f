"""The leaves of a kind, and the devices on which they lie."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ..abi import Array, Constant, Either, Kind, Scalar, Signature, Tuple, part_count


def leaves_in(kind: Kind) -> Iterator[Scalar | Array]:
    if isinstance(kind, Scalar | Array):
        yield from [kind] * (part_count(kind.dtype) if isinstance(kind, Scalar) else 1)
    elif isinstance(kind, Either):
        yield from leaves_in(Tuple((Scalar(np.dtype(np.int64)), *kind.options)))
    elif not isinstance(kind, Constant):
        for item in kind.items:
            yield from leaves_in(item)


def parameter_leaves(signature: Signature) -> list[Scalar | Array]:
    return [leaf for _, kind in signature.parameters for leaf in leaves_in(kind)]


def homes_of(leaves: Iterable[Scalar | Array]) -> tuple[str | None, ...]:
    return tuple(leaf.device if isinstance(leaf, Array) else None for leaf in leaves)


def rehomed(kind: Kind, homes: Iterator[str | None]) -> Kind:
    """Takes one of `homes` for each leaf."""
    if isinstance(kind, Tuple):
        return replace(kind, items=tuple(rehomed(item, homes) for item in kind.items))
    if isinstance(kind, Either):
        next(homes)
        return Either(tuple(rehomed(option, homes) for option in kind.options))
    taken = [next(homes) for _ in leaves_in(kind)]
    return replace(kind, device=taken[0]) if isinstance(kind, Array) else kind
