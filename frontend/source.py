"""Finds the syntax tree of a function, and places in its text."""

from __future__ import annotations
import __future__

import ast
import dis
import linecache
import warnings
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType, FunctionType
from typing import TypeAlias

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr

from ..errors import CompileError, Span
from .fingerprints import codes_in

Definition: TypeAlias = ast.FunctionDef | ast.Lambda
Node: TypeAlias = ast.expr | ast.stmt


@dataclass(eq=False)
class Source:
    """A file, or a cell of a notebook."""

    file: str
    lines: list[str]
    tree: ast.Module
    code: CodeType
    _locations: dict[Node, FileLineColLoc] = field(default_factory=dict[Node, FileLineColLoc])

    def span(self, node: Node) -> Span:
        """The first line of `node`. Syntax trees count UTF-8 bytes, and spans count characters."""
        text = self.lines[node.lineno - 1].encode()
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        start, end = (len(text[:n].decode(errors="ignore")) for n in (node.col_offset, end))
        return Span(self.file, node.lineno, start, end)

    def location(self, node: Node) -> FileLineColLoc:
        if node not in self._locations:
            place = StringAttr(self.file), IntAttr(node.lineno), IntAttr(self.span(node).start + 1)
            self._locations[node] = FileLineColLoc(*place)
        return self._locations[node]


def find(function: FunctionType) -> tuple[Source, Definition | ast.AsyncFunctionDef]:
    """The definition that `function` was compiled from."""
    code = function.__code__
    text = ""
    for _ in range(2):  # the second time with the file read afresh
        text = "".join(linecache.getlines(code.co_filename, function.__globals__))
        source = _parse(code.co_filename, text, code.co_flags & _LAZY_ANNOTATIONS)
        if source and (definition := _current_definition(source, code)):
            return source, definition
        linecache.checkcache(code.co_filename)
    place = f"  {code.co_filename}:{code.co_firstlineno}"
    if text and code.co_filename != "<string>":  # `python -c` shares that name with `exec`
        raise CompileError(
            f"the source of `{code.co_name}` has changed since it was imported\n{place}\n"
            "  reload its module, or restart Python"
        )
    raise CompileError(
        f"cannot find the source of `{code.co_name}`\n{place}\n"
        "  define it in a file or a notebook cell, not through `exec` or at the prompt"
    )


_LAZY_ANNOTATIONS = __future__.annotations.compiler_flag


@lru_cache(maxsize=32)
def _parse(file: str, text: str, flags: int) -> Source | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # Python has issued them already
            tree = ast.parse(text, file)
            code = compile(tree, file, "exec", flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)
    except SyntaxError:
        return None
    return Source(file, text.split("\n"), tree, code)


@lru_cache(maxsize=1024)
def _current_definition(source: Source, code: CodeType) -> Definition | ast.AsyncFunctionDef | None:
    definition = _definition(source, code)
    return definition if definition and _is_current(source, code) else None


def _definition(source: Source, code: CodeType) -> Definition | ast.AsyncFunctionDef | None:
    line = code.co_firstlineno
    lambdas: list[ast.Lambda] = []
    for statement in source.tree.body:
        if (statement.end_lineno or line) < line:
            continue
        for node in ast.walk(statement):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                if node.name == code.co_name and [*node.decorator_list, node][0].lineno == line:
                    return node
            elif isinstance(node, ast.Lambda) and node.lineno == line:
                lambdas.append(node)
    if code.co_name != "<lambda>":
        return None
    # The walk meets outer lambdas first, so the last that holds the code is the innermost.
    return next((node for node in reversed(lambdas) if _holds(node.body, code)), None)


def _holds(body: ast.expr, code: CodeType) -> bool:
    first, last = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    return all(
        first <= (at.lineno or 0, at.col_offset or 0) <= last
        for instruction in dis.get_instructions(code)
        if (at := instruction.positions) and at.end_col_offset
        if instruction.opname != "RETURN_VALUE"
    )


def _is_current(source: Source, code: CodeType) -> bool:
    """Whether the text still means what was imported. pytest rewrites asserts, and is trusted."""
    if any("@pytest_ar" in inner.co_names for inner in codes_in(code)):
        return True
    return any(
        _meaning(other) == _meaning(code)
        for other in codes_in(source.code)
        if (other.co_name, other.co_firstlineno) == (code.co_name, code.co_firstlineno)
    )


_TELLING = {*dis.hasname, *dis.haslocal, *dis.hasconst, *dis.hascompare, dis.opmap["BINARY_OP"]}


def _meaning(code: CodeType) -> list[str]:
    """Names, constants and operators: the opcodes vary with what else was compiled alongside."""
    return [
        repr(instruction.argval)
        for inner in codes_in(code)
        for instruction in dis.get_instructions(inner)
        if instruction.opcode in _TELLING
        and not isinstance(instruction.argval, CodeType | frozenset)
    ]
