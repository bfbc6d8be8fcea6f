"""Shows the thread pool to `threadpoolctl`, whenever that is imported, without importing it."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from typing import Any

_NAME = "threadpoolctl"


def introduce() -> None:
    if _NAME in sys.modules:
        _register(sys.modules[_NAME])
    else:
        sys.meta_path.insert(0, _Watch())


class _Watch:
    """A finder that leaves the finding to the others."""

    _is_finding = False

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != _NAME or self._is_finding:
            return None
        self._is_finding = True
        try:
            spec = find_spec(name)
        finally:
            self._is_finding = False
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader)  # pyright: ignore[reportAttributeAccessIssue]
        return spec


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        self._loader.exec_module(module)
        _register(module)


def _register(threadpoolctl: Any) -> None:
    if not hasattr(threadpoolctl, "register"):  # before version 3.2, it takes no other libraries
        return
    from . import threads

    class Controller(threadpoolctl.LibController):
        """It must name a shared library of the process, and Treadle has none but NumPy's."""

        user_api = internal_api = "treadle"
        filename_prefixes = ("_multiarray_umath",)

        def get_num_threads(self) -> int:
            return threads.limit()

        def set_num_threads(self, num_threads: int) -> None:
            threads.set_limit(num_threads)

        def get_version(self) -> None:
            return None

    threadpoolctl.register(Controller)
    if known := getattr(threadpoolctl, "_CDLL_CACHE", None):  # it recalls that nobody claimed that
        getattr(known, "_controller_cache", {}).clear()
