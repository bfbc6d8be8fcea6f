"""`dense<...>` literals that xDSL misreads: floats in hexadecimal, and booleans packed as bits."""

from __future__ import annotations

import re
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import AnyFloat, BytesAttr, DenseIntOrFPElementsAttr, i1
from xdsl.parser import AttrParser

_HEX_STRING = re.compile(r'<\s*"0x((?:[0-9a-fA-F]{2})*)"\s*>')


class Element(AttrParser._TensorLiteralElement):  # pyright: ignore[reportPrivateUsage]
    """A number in a literal, whose type comes later in the text."""

    def to_type(self, parser: AttrParser, type: Any) -> Any:
        if not isinstance(type, AnyFloat):
            return super().to_type(parser, type)
        if not (isinstance(self.value, int) and "0x" in self.span.text.lower()):
            return type.round(self.to_float(parser))
        if self.span.text.startswith("-") or self.value.bit_length() > type.bitwidth:
            parser.raise_error(f"these are not the bits of an {type}", self.span)
        return next(type.iter_unpack(self.value.to_bytes(type.compile_time_size, "little")))


def packed_booleans(parser: Any, type: Any) -> DenseIntOrFPElementsAttr | None:
    """A string with a bit for each i1, as MLIR prints over 100 of them; or None, with none read."""
    start = parser.pos
    if match := _HEX_STRING.match(parser.lexer.input.content, start):
        parser._resume_from(match.end())
        if type is None:
            parser.parse_punctuation(":", " in dense attribute")
            type = parser._parse_dense_literal_type()
        data, count = bytes.fromhex(match[1]), prod(type.get_shape())
        if type.element_type == i1 and len(data) == (count + 7) // 8:
            bits = np.unpackbits(np.frombuffer(data, np.uint8), count=count, bitorder="little")
            return DenseIntOrFPElementsAttr(type, BytesAttr((bits * 0xFF).tobytes()))
        parser._resume_from(start)
    return None
