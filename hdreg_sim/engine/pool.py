"""Workers: joblib's threads or processes, or a Dask cluster."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import joblib

from hdreg_sim.errors import RunError
from hdreg_sim.fitting.blas import one_thread

Result = TypeVar("Result")


class WorkerDied(RunError):
    """Fits are planned again after one; anywhere else it ends the run."""

    def __init__(self) -> None:
        super().__init__("a worker died; run the same command again to go on")


class Pool:
    backend: str
    reads_folder: bool = False  # its workers are other processes that can read the results
    is_local: bool = False  # its workers share this machine's cores

    def size(self) -> int:
        raise NotImplementedError

    def map(
        self, calls: Iterable[Callable[[], Result]], ordered: bool = False
    ) -> Generator[Result]:
        """The results as they come."""
        raise NotImplementedError

    def call(self, one: Callable[[], Result]) -> Result:
        (result,) = self.map([one])
        return result


def worker_count(n_jobs: int | None) -> int:
    """As joblib counts, but never more than the cores: more would only take memory."""
    cores = joblib.cpu_count()
    if n_jobs is None:
        return cores
    wanted = cores + 1 + n_jobs if n_jobs < 0 else n_jobs  # -1 is all, and -2 all but one
    return max(1, min(wanted, cores))


def _start_worker(parent: int, folder: str) -> None:
    """Leave Ctrl-C to the parent, and never outlive it, even after kill -9.

    loky reuses workers whose arguments are the same, so `folder` gets new ones after a `cd`.
    """

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    os.chdir(folder)
    os.environ.setdefault("PYTHONFAULTHANDLER", "")  # or loky prints the stacks at every death
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class _Joblib(Pool):
    is_local = True

    def __init__(self, backend: str, workers: int) -> None:
        self.backend, self.workers = backend, workers
        self.settings: dict[str, Any] = {"backend": backend, "n_jobs": workers, "batch_size": 1}
        if backend == "loky":
            self.reads_folder = True
            self.settings.update(
                initializer=_start_worker, initargs=(os.getpid(), os.getcwd()), max_nbytes=None
            )
            if workers == 1:  # joblib would run it here, where a crash would end the command
                self.settings.update(n_jobs=2, pre_dispatch=1)

    def size(self) -> int:
        return self.workers

    def map(
        self, calls: Iterable[Callable[[], Result]], ordered: bool = False
    ) -> Generator[Result]:
        order = "generator" if ordered else "generator_unordered"
        parallel = joblib.Parallel(return_as=order, **self.settings)
        try:
            results = parallel((call, (), {}) for call in calls)
            try:
                for result in results:  # noqa: UP028  (`yield from` would close it, with a warning)
                    yield result
            finally:
                with warnings.catch_warnings(action="ignore"):  # that the rest is cancelled
                    results.close()
        except BrokenExecutor as error:
            raise WorkerDied from error


@contextmanager
def joblib_pool(backend: str, workers: int) -> Iterator[Pool]:
    with one_thread():
        yield _Joblib(backend, workers)
