"""The kinds of update that `memref.atomic_rmw` and `affine.parallel` name.

Generic syntax gives a kind by its number. MLIR 22 renumbered them, and a file does not say which
version wrote it, so a number is taken only where the element type leaves it one meaning.
"""

from __future__ import annotations

import math
from typing import Any

from xdsl.ir import Attribute, SSAValue

from ...dialects.types import bits_of, is_float
from .raiser import Raiser
from .scalars import apply

_UNTIL_21 = (
    *("addf", "addi", "assign", "maximumf", "maxs", "maxu", "minimumf", "mins", "minu", "mulf"),
    *("muli", "ori", "andi", "maxnumf", "minnumf"),
)
_FROM_22 = tuple(sorted((*_UNTIL_21, "xori")))


def kind_of(r: Raiser, kind: Any, type: Attribute) -> str:
    """The name of an update of numbers of that type, which is given as a string or a number."""
    given: str | int = kind.data if kind.name == "string" else kind.value.data
    if isinstance(given, str):
        meanings = [given] * (given in _FROM_22)
    else:
        meanings = [names[given] for names in (_UNTIL_21, _FROM_22) if given in range(len(names))]
    fitting = [name for name in meanings if name == "assign" or (name[-1] == "f") == is_float(type)]
    if not fitting:
        r.refuse(f"the kind {given} is not one for {type}")
    if fitting[0] != fitting[-1]:
        r.refuse(
            f"the kind {given} is `{fitting[0]}` up to MLIR 21 and `{fitting[1]}` from MLIR 22: "
            f'print the op in custom syntax, or write the name for the number, as in "{fitting[0]}"'
        )
    return fitting[0]


def combine(r: Raiser, kind: str, a: SSAValue, c: SSAValue) -> SSAValue:
    return c if kind == "assign" else apply(r, f"arith.{kind}{'i' * (kind[-1] in 'su')}", a, c)


def identity(r: Raiser, kind: str, type: Attribute) -> SSAValue:
    sign = 1 << (bits_of(type) - 1)
    numbers = {"mulf": 1, "muli": 1, "andi": -1, "minu": -1, "maxs": -sign, "mins": sign - 1}
    floats = {"maximumf": -math.inf, "minimumf": math.inf, "maxnumf": math.nan, "minnumf": math.nan}
    return r.b.const((numbers | floats).get(kind, 0), type)
