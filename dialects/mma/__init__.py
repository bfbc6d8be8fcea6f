"""`tr_mma`: matrices that a warp holds in its registers, and the tensor cores' ops on them.

`lowering.collectives.expand_collectives` turns each fragment into one lane's registers, and leaves
only `raw` and `ldmatrix`, which are PTX instructions. `layouts` has the tables.
"""

from xdsl.ir import Dialect

from .lanes import LoadMatrixOp, PackOp, RawOp, UnpackOp
from .layouts import ELEMENTS, INSTRUCTIONS, LAYOUTS, SHAPES, Instruction, why_missing
from .tiles import (
    BroadcastOp,
    FillOp,
    LoadOp,
    MapOp,
    MatmulOp,
    ReduceOp,
    StoreOp,
    Transfer,
    TransposeOp,
    YieldOp,
)
from .types import Fragment, FragmentType, fragment_of, is_fragment, operands_of

__all__ = [
    "ELEMENTS",
    "INSTRUCTIONS",
    "LAYOUTS",
    "MMA",
    "SHAPES",
    "BroadcastOp",
    "FillOp",
    "Fragment",
    "FragmentType",
    "Instruction",
    "LoadMatrixOp",
    "LoadOp",
    "MapOp",
    "MatmulOp",
    "PackOp",
    "RawOp",
    "ReduceOp",
    "StoreOp",
    "Transfer",
    "TransposeOp",
    "UnpackOp",
    "YieldOp",
    "fragment_of",
    "is_fragment",
    "operands_of",
    "why_missing",
]

MMA = Dialect(
    "tr_mma",
    [
        LoadOp,
        StoreOp,
        FillOp,
        MatmulOp,
        TransposeOp,
        ReduceOp,
        BroadcastOp,
        MapOp,
        YieldOp,
        PackOp,
        UnpackOp,
        RawOp,
        LoadMatrixOp,
    ],
    [FragmentType],
)
