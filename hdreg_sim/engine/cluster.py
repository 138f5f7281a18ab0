"""joblib on dask.distributed."""

import logging
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

from distributed import Client, LocalCluster
from joblib._dask import DaskDistributedBackend

from hdreg_sim.errors import InputError

LOOPBACK = "127.0.0.1"


class Backend(DaskDistributedBackend):
    def submit(self, func: Any, callback: Any = None) -> Any:
        """joblib never hears of a task that Dask gave up on, and would wait for ever."""

        def pass_on(done: Any) -> None:
            if done.exception():
                callback(BrokenExecutor(str(done.exception())))

        future = super().submit(func, callback)
        future.add_done_callback(pass_on)
        return future


@contextmanager
def connect(scheduler: str | None, workers: int) -> Iterator[Any]:
    """A client of the given scheduler, or of a new cluster that listens on this machine only."""
    with ExitStack() as stack:
        cluster = scheduler or stack.enter_context(
            LocalCluster(
                n_workers=workers, threads_per_worker=1, host=LOOPBACK, memory_limit=None,
                dashboard_address=f"{LOOPBACK}:0", worker_dashboard_address=f"{LOOPBACK}:0",
                scheduler_kwargs={"dashboard": False}, silence_logs=logging.CRITICAL,
            )
        )  # fmt: skip
        try:
            client = Client(cluster, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"scheduler: cannot reach {scheduler}: {error}") from None
        yield stack.enter_context(client)
