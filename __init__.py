"""Plain Python loops, compiled to vectorised and threaded machine code."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .driver.jit import jit
from .errors import CompileError, InternalError, ScheduleError

if TYPE_CHECKING:
    from .driver.load import load
    from .transforms.schedule import Schedule

__all__ = ["CompileError", "InternalError", "Schedule", "ScheduleError", "jit", "load"]

_NEED_XDSL = {"load": ".driver.load", "Schedule": ".transforms.schedule"}


def __getattr__(name: str) -> Any:
    if name not in _NEED_XDSL:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_NEED_XDSL[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
