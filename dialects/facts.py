"""What a caller promises about a function's parameters, as attributes on them.

    %a: memref<?x?xf64> {tr_loop.bounds = array<i64: 3, 3, 65, 256>, tr_loop.noalias}

`tr_loop.bounds` gives the least and greatest extent of each axis or, on an i64, of its value.
`tr_loop.noalias` says that no element of the array shares a byte with another element, of this or
of any other parameter, unless the function writes neither array.
"""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.dialects.builtin import DenseArrayBase
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, BlockArgument, SSAValue

BOUNDS = "tr_loop.bounds"
NOALIAS = "tr_loop.noalias"


def _attributes(value: SSAValue) -> Mapping[str, Attribute]:
    if isinstance(value, BlockArgument):
        function = value.block.parent_op()
        if isinstance(function, FuncOp) and function.arg_attrs:
            return function.arg_attrs.data[value.index].data
    return {}


def promised_bounds(value: SSAValue) -> list[tuple[int, int]]:
    """A pair for each axis, or one for an integer. Empty if nothing is promised."""
    bounds = _attributes(value).get(BOUNDS)
    if not isinstance(bounds, DenseArrayBase):
        return []
    flat = [int(bound) for bound in bounds.get_values()]
    return list(zip(flat[::2], flat[1::2]))


def is_noalias(value: SSAValue) -> bool:
    return NOALIAS in _attributes(value)
