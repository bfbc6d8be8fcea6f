"""xDSL's parser, with what it lacks of the syntax that `mlir-opt` prints.

An op that xDSL does not know, or knows only in part, becomes an unregistered one with the operands
and properties of MLIR's own generic form. Every upstream op gets its place in the text.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, TypeVar

from xdsl.dialects.builtin import (
    FileLineColLoc,
    IntAttr,
    LocationAttr,
    ModuleOp,
    StringAttr,
    UnknownLoc,
    UnregisteredOp,
)
from xdsl.ir import Operation
from xdsl.parser import Parser

from ...dialects.syntax import next_is
from ...limits import NESTED_BLOCKS

_T = TypeVar("_T")
_LOCATION_ALIAS = re.compile(r"loc\(#\w+\)")
_AMENDED = ("affine.", "linalg.", "memref.", "scf.", "tensor.", "arith.", "math.")


class MlirParser(Parser):
    _depth = 0
    """How many ops are open. A module, a function and the innermost op are not nested blocks."""

    def parse_module(self, allow_implicit_module: bool = True) -> ModuleOp:
        try:
            return super().parse_module(allow_implicit_module)
        except NotImplementedError as error:  # as for a division by a symbol in an affine map
            self.raise_error(str(error))

    def parse_operation(self) -> Operation:
        start = self.pos
        if self._depth - 2 > NESTED_BLOCKS.most:
            self.raise_error(NESTED_BLOCKS.problem())
        self._depth += 1
        op = super().parse_operation()
        self._depth -= 1
        if isinstance(op.location, UnknownLoc) and not op.name.startswith(
            ("tr_", "llvm.", "func.f")
        ):
            line = bisect_right(self._line_starts, start)
            column = start - self._line_starts[line - 1] + 1
            file = StringAttr(self.lexer.input.name)
            op.location = FileLineColLoc(file, IntAttr(line), IntAttr(column))
        return op

    def parse_comma_separated_list(
        self, delimiter: Parser.Delimiter, parse: Callable[[], _T], context_msg: str = ""
    ) -> list[_T]:
        """One type after an arrow needs no parentheses."""
        if delimiter is self.Delimiter.PAREN and not next_is(self, "("):
            before = self.lexer.input.content[max(0, self.pos - 200) : self.pos]
            delimiter = self.Delimiter.NONE if before.rstrip().endswith("->") else delimiter
        return super().parse_comma_separated_list(delimiter, parse, context_msg)

    def parse_optional_location(self) -> LocationAttr | None:
        """An alias, which is defined further on, gives way to the op's place in this text."""
        if alias := _LOCATION_ALIAS.match(self.lexer.input.content, self.pos):
            self._resume_from(alias.end())
            return UnknownLoc()
        return super().parse_optional_location()

    def parse_optional_argument(self, expect_type: bool = True) -> Any:
        """A loop's counter may have a location, though it has no type."""
        argument = super().parse_optional_argument(expect_type)
        if argument is not None and not expect_type:
            self.parse_optional_location()
        return argument

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.lexer.input.content))]

    def _get_op_by_name(self, name: str) -> type[Operation]:
        stack = self._parser_state.dialect_stack
        if not name.startswith("linalg.") and name not in _PARTLY_KNOWN:
            if known := self.ctx.get_optional_op(name, dialect_stack=stack):
                return known
            if not name.startswith(_AMENDED):
                self.raise_error(f"cannot import the op `{name}`")
        return _foreign(name)


_PARTLY_KNOWN = {
    *(f"affine.{name}" for name in ("if", "load", "min", "parallel", "store")),
    *(f"memref.{name}" for name in ("atomic_rmw", "cast", "copy", "global")),
    *(f"scf.{name}" for name in ("parallel", "reduce", "reduce.return")),
}


@cache
def _foreign(name: str) -> type[Operation]:
    from .syntax import syntax_of

    def parse(cls: type[Operation], parser: Parser) -> Operation:
        if (syntax := syntax_of(name)) is None:
            parser.raise_error(f"cannot import the op `{name}`", parser.pos - 1)
        return cls.create(**syntax(parser)._asdict())

    members: dict[str, Callable[..., Any] | classmethod[Any, ..., Any]] = {
        "parse": classmethod(parse)
    }
    return type(name, (UnregisteredOp.with_name(name),), members)
