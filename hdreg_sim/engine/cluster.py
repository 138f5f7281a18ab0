"""Workers on dask.distributed.

Tasks go to its client directly. Through joblib they would run in the caller while the cluster has
one thread, and a task that Dask gave up on would be waited for for ever.
"""

import logging
import sys
import types
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any

import cryptography  # noqa: F401  (Dask makes its temporary credentials with it)
from distributed import Client, KilledWorker, LocalCluster, as_completed

from hdreg_sim.engine.pool import Pool, Result, WorkerDied
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.blas import one_thread

LOOPBACK = "127.0.0.1"
QUEUED = 2  # tasks for each thread, so that none waits for the next


class _Cluster(Pool):
    backend = "dask"

    def __init__(self, client: Any) -> None:
        self.client = client

    def size(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    def map(
        self, calls: Iterable[Callable[[], Result]], ordered: bool = False
    ) -> Generator[Result]:
        if ordered:
            raise NotImplementedError("only fits go to a cluster, and their order does not matter")
        waiting = iter(calls)
        running: set[Any] = set()
        finishing = as_completed(loop=self.client.loop)

        def top_up() -> None:
            for call in islice(waiting, max(QUEUED * self.size() - len(running), 0)):
                future = self.client.submit(call, pure=False)
                running.add(future)
                finishing.add(future)

        try:
            top_up()
            for future in finishing:
                running.remove(future)
                result = future.result()
                top_up()
                yield result
        except KilledWorker as error:
            raise WorkerDied from error
        finally:
            self.client.cancel(list(running))


@contextmanager
def _main_script_hidden() -> Iterator[None]:
    """New workers import the main module again, which in a plain script would rerun the study."""
    main = sys.modules["__main__"]
    sys.modules["__main__"] = types.ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def local_cluster(workers: int) -> Any:
    """It listens on this machine only, and admits only those who hold its temporary TLS key."""
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host=LOOPBACK,
        security=True,
        memory_limit=None,
        dashboard_address=f"{LOOPBACK}:0",
        worker_dashboard_address=f"{LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )


@contextmanager
def cluster_pool(scheduler: str | None, workers: int) -> Iterator[Pool]:
    with one_thread(), ExitStack() as stack:
        cluster = scheduler
        if not scheduler:
            stack.enter_context(_main_script_hidden())
            cluster = stack.enter_context(local_cluster(workers))
        try:
            client = Client(cluster, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"scheduler: cannot reach {scheduler}: {error}") from None
        yield _Cluster(stack.enter_context(client))
