"""One BLAS thread while we compute, since their number changes the last bits of a result.

Some libraries keep a limit for each calling thread, and others one for the whole process. Apple's
Accelerate has neither: it obeys only VECLIB_MAXIMUM_THREADS, set before Python starts.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController


def _is_per_thread(library: dict[str, Any]) -> bool:
    if library["internal_api"] == "openblas":
        return bool(library["threading_layer"] == "openmp")
    if library["internal_api"] == "openmp":
        return bool(library["prefix"] != "vcomp")  # Microsoft's has one limit for the process
    return bool(library["internal_api"] == "mkl")


@cache
def _libraries(per_thread: bool) -> Any:
    controller = ThreadpoolController()
    found = [library for library in controller.info() if _is_per_thread(library) == per_thread]
    return controller.select(filepath=[library["filepath"] for library in found])


class _ProcessLimit:
    """The first thread in sets the limit, and the last one out lifts it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.limiter: Any = None

    def __enter__(self) -> None:
        with self.lock:
            if self.users == 0:
                self.limiter = _libraries(per_thread=False).limit(limits=1)
                self._hand_over()
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if self.users == 0:
                self.limiter.restore_original_limits()
                self._hand_over()

    def _hand_over(self) -> None:
        """threadpoolctl ignores other threads until the one that set a limit leaves a context."""
        with _libraries(per_thread=False).limit(limits=None):
            pass


_process_limit = _ProcessLimit()


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS to one thread. Every thread that computes must enter this for itself."""
    with _process_limit, _libraries(per_thread=True).limit(limits=1):
        yield
