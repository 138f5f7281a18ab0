"""Spreading the folds of one large fit over cores that would otherwise be idle."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import joblib
import numpy as np

from hdreg_sim.fitting.blas import one_thread

Batch = TypeVar("Batch")
Result = TypeVar("Result")
MOST_THREADS = 10  # the usual number of folds; each thread holds its own copy of the rows

_cores = ContextVar("cores", default=1)


@contextmanager
def folds_on(cores: int) -> Iterator[None]:
    before = _cores.set(min(cores, MOST_THREADS))
    try:
        yield
    finally:
        _cores.reset(before)


def for_each(work: Callable[[Batch], Result], batches: Iterable[Batch]) -> list[Result]:
    """The results in order, whatever the number of cores."""
    batches = list(batches)
    threads = min(_cores.get(), len(batches))
    if threads == 1:
        return [work(batch) for batch in batches]
    handling = np.geterr()

    def in_thread(batch: Batch) -> Result:
        with one_thread(), folds_on(1), np.errstate(**handling):
            return work(batch)

    parallel = joblib.Parallel(threads, backend="threading", batch_size=1)
    return list(parallel(map(joblib.delayed(in_thread), batches)))
