"""What each instruction does. A handler decodes one statement, and emits its closures."""

from ..decoder import Decoder, Handler
from ..types import PAIRS
from . import (
    atomics,
    barriers,
    bits,
    conversions,
    floats,
    integers,
    matrices,
    transfers,
    warps,
    wmma,
)

_FLOAT_TYPES = {"f16", "bf16", "f32", "f64", *PAIRS}


def _by_type(decoder: Decoder) -> None:
    family = floats if _FLOAT_TYPES.intersection(decoder.modifiers) else integers
    family.HANDLERS[decoder.name](decoder)


HANDLERS: dict[str, Handler] = {
    **integers.HANDLERS,
    **floats.HANDLERS,
    **dict.fromkeys(integers.HANDLERS.keys() & floats.HANDLERS.keys(), _by_type),
    **bits.HANDLERS,
    **conversions.HANDLERS,
    **transfers.HANDLERS,
    **atomics.HANDLERS,
    **barriers.HANDLERS,
    **warps.HANDLERS,
    **matrices.HANDLERS,
    **wmma.HANDLERS,
}
