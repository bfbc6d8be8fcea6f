"""What each expansion costs, for the cost model. Importing this imports no formula."""

from __future__ import annotations

from xdsl.ir import Attribute, Operation

from ...dialects.types import bits_of

_OPS = {
    "math.exp": (15, 21),
    "math.exp2": (14, 20),
    "math.expm1": (20, 25),
    "math.sinh": (25, 30),
    "math.cosh": (23, 28),
    "math.tanh": (17, 20),
    "math.erf": (28, 50),
    "math.log": (19, 24),
    "math.log2": (19, 24),
    "math.log10": (21, 26),
    "math.log1p": (24, 29),
    "math.asinh": (35, 40),
    "math.acosh": (33, 38),
    "math.atanh": (29, 34),
    "math.powf": (44, 89),
    "math.cbrt": (38, 41),
    "math.sin": (22, 26),
    "math.cos": (24, 28),
    "math.tan": (20, 25),
    "math.asin": (18, 26),
    "math.acos": (21, 29),
    "math.atan": (19, 31),
    "math.atan2": (29, 41),
}
"""In f32 and in f64."""


def is_expanded(kind: type[Operation]) -> bool:
    """Whether `tr-expand-math` replaces such ops."""
    return kind.name in _OPS


def cost(kind: type[Operation], element_type: Attribute) -> int:
    """About how many ops run for ordinary arguments, on a target with fused multiply-add."""
    return _OPS[kind.name][bits_of(element_type) > 32]
