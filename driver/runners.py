"""`f.runner()`: calls of a function that share their memory."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, NoReturn, Self

import numpy as np

from ..errors import DeviceError
from ..runtime import loader
from ..runtime.link import Link
from ..runtime.stock import Stock
from ..stack import compiling


class Pending(Future[Any]):
    """A future that can also be awaited."""

    def __await__(self) -> Generator[Any, None, Any]:
        import asyncio

        return asyncio.wrap_future(self).__await__()


class Runner(Link):
    """Calls a function with memory that it owns, keeps from call to call, and grows when needed."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._function = function
        self._stock = compiling(Stock)()
        self._open: Any = Link(function)
        """The way in for calls that were submitted before `close`."""
        self._objects = self._open._objects = (np.int64(self._stock.address),)
        self._entry = self._open._entry = loader.part("stock")["stock.entry"]
        self._lock = threading.Lock()
        self._queue = ThreadPoolExecutor(1, "treadle-runner")

    def __repr__(self) -> str:
        return f"<{'' if self._entry else 'closed '}runner of {self._function!r}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a runner cannot be pickled or copied: make another with `f.runner()`")

    def submit(self, /, *args: Any, **kwargs: Any) -> Pending:
        """Makes the call on the runner's own thread, after those that were submitted before it."""
        pending, settings = Pending(), _gpu_settings()

        def call() -> None:
            if pending.set_running_or_notify_cancel():
                try:
                    with ExitStack() as stack:
                        for setting in settings:
                            stack.enter_context(setting)
                        result = self._open(*args, **kwargs)
                except BaseException as error:
                    pending.set_exception(error)
                else:
                    pending.set_result(result)

        with self._lock:
            if not self._entry:
                _refuse()
            self._queue.submit(call)
        return pending

    def close(self) -> None:
        """Waits for submitted calls, and frees the memory. A result that is held keeps its own."""
        with self._lock:
            self._next, self._entry = _refuse, 0
        try:
            self._queue.shutdown()
        except RuntimeError:  # a future's callback, on the runner's thread, cannot wait for that
            pass
        finally:
            self._stock.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise RuntimeError("this runner is closed: make another with `f.runner()`")


def _gpu_settings() -> list[Any]:
    """CuPy's current device and stream, which each thread has to itself."""
    if (cupy := sys.modules.get("cupy")) is None:
        return []
    from ..runtime.devices.cuda import cuda_device

    try:
        cuda_device(None)
    except DeviceError:  # there is no GPU, which matters only to a call that needs one
        return []
    return [cupy.cuda.Device(), cupy.cuda.get_current_stream()]
