"""Workers, through joblib: threads, processes or a Dask cluster."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import joblib

from hdreg_sim.errors import InputError, RunError
from hdreg_sim.estimators.blas import one_thread
from hdreg_sim.estimators.plugin import PlugIn
from hdreg_sim.study.study import Study

Result = TypeVar("Result")
MANY_SCENARIOS = 300  # from here on, the interpreter lock costs threads more than processes' start


class WorkerDied(RunError):
    """Fits are planned again after one; anywhere else it ends the run."""


@dataclass
class Pool:
    backend: str
    size: Callable[[], int]
    parallel: Any

    def map(
        self, calls: Iterable[Callable[[], Result]], ordered: bool = False
    ) -> Generator[Result]:
        """Results as they come. Calls take no arguments, which Dask would scatter and may lose."""
        runner = self.parallel("generator" if ordered else "generator_unordered")
        results = runner((call, (), {}) for call in calls)
        try:
            for result in results:  # noqa: UP028
                yield result
        except BrokenExecutor as error:
            raise WorkerDied("a worker died; run the same command again to go on") from error
        finally:
            with warnings.catch_warnings(
                action="ignore"
            ):  # that the rest is cancelled, as we mean it to be
                results.close()


def _follow_parent(parent: int) -> None:
    """In a worker: leave Ctrl-C to the parent, and never outlive it, even after kill -9."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _automatic(study: Study) -> str:
    if study.options.scheduler:
        return "dask"
    estimators = [job.estimator for scenario in study.scenarios for job in scenario.jobs.values()]
    if "__main__." in repr(study.config):  # only this process can import it
        return "threading"
    own_code = (
        any(isinstance(estimator, PlugIn) for estimator in estimators)
        or study.scenarios[0].process.design.kind == "function"
    )
    return "loky" if own_code or len(study.scenarios) >= MANY_SCENARIOS else "threading"


def worker_count(n_jobs: int | None) -> int:
    return n_jobs if n_jobs and n_jobs > 0 else max(joblib.cpu_count() + 1 + (n_jobs or -1), 1)


@contextmanager
def open_pool(study: Study) -> Iterator[Pool]:
    name = study.options.backend if study.options.backend != "auto" else _automatic(study)
    count = 1 if name == "sequential" else worker_count(study.options.n_jobs)
    settings: dict[str, Any] = {"backend": name, "n_jobs": count, "batch_size": 1}
    size: Callable[[], int] = lambda: count  # noqa: E731
    with one_thread(), ExitStack() as stack:
        if name == "loky":
            settings.update(initializer=_follow_parent, initargs=(os.getpid(),), max_nbytes=None)
        elif name == "dask":
            try:
                from hdreg_sim.engine.cluster import Backend, connect
            except ImportError:
                raise InputError(
                    "backend=dask needs the extra: pip install 'dask[distributed]'"
                ) from None
            client = stack.enter_context(connect(study.options.scheduler, count))
            settings.update(
                backend=Backend(client=client, wait_for_workers_timeout=86_400), n_jobs=-1
            )
            size = lambda: max(sum(client.nthreads().values()), 1)  # noqa: E731
        yield Pool(name, size, lambda order: joblib.Parallel(return_as=order, **settings))
