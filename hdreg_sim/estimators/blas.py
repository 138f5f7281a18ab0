"""One BLAS thread while we compute, since their number changes the last bits of a result."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController


class _Limit:
    """The limit is process-wide, so the first thread in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self.lock, self.users = threading.Lock(), 0
        self.controller: Any = None
        self.limiter: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            if not self.users:
                self.controller = self.controller or ThreadpoolController()
                self.limiter = self.controller.limit(limits=1)
            self.users += 1
        try:
            yield
        finally:
            with self.lock:
                self.users -= 1
                if not self.users:
                    self.limiter.restore_original_limits()


one_thread = _Limit()
