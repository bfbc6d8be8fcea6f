"""How large a program may be. Past these, compiling would take minutes, so it is refused."""

from __future__ import annotations

from dataclasses import dataclass

from .errors import CompileError, Span, quote


@dataclass(frozen=True, eq=False)
class Limit:
    most: int
    what: str
    advice: str

    def problem(self) -> str:
        return f"cannot compile more than {self.most:,} {self.what}"

    def error_at(self, *places: Span) -> CompileError:
        return CompileError(
            "\n".join(filter(None, [self.problem(), quote(*places), f"  {self.advice}"]))
        )

    def require(self, count: int) -> None:
        if count > self.most:
            raise Exceeded(self)


class Exceeded(CompileError):
    """Whoever knows the place in the user's source catches this, and says where."""

    def __init__(self, limit: Limit) -> None:
        super().__init__(limit)
        self.limit = limit

    def __str__(self) -> str:
        return f"{self.limit.problem()}\n  {self.limit.advice}"


_SPLIT = "calls are inlined: use loops, or compile the parts apart and call them from Python"

OPERATIONS = Limit(50_000, "operations in one function", _SPLIT)
ARRAY_OPERATIONS = Limit(20_000, "operations on whole arrays in one function", _SPLIT)
LOOPS = Limit(1_000, "loops in one function", _SPLIT)
STEPS = Limit(100_000, "statements, expressions and operations in one function", _SPLIT)
"""What a front end may visit and make, even if it then throws that away."""

NESTED_BLOCKS = Limit(500, "nested loops and branches", "look values up in an array")
NESTED_LOOPS = Limit(32, "nested loops", "let one counter stand for several")
NESTED_CALLS = Limit(64, "nested calls", "write it as a loop")

AXES = Limit(32, "axes in an array", "merge some with `reshape`")
ITEMS = Limit(4_096, "items in a tuple or a list", "use an array")
PARAMETERS = Limit(512, "numbers and arrays as arguments, or as results", "gather them in an array")
SIGNATURES = Limit(
    500,
    "combinations of argument types and constants for one function",
    "strings, dtypes, functions and axes are compiled in: pass numbers, or the same ones again",
)
