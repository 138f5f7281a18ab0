"""Choosing the workers for a study."""

from contextlib import AbstractContextManager

from hdreg_sim.engine.pool import Pool, joblib_pool, worker_count
from hdreg_sim.errors import InputError
from hdreg_sim.study.definition import Study

MANY_SCENARIOS = 300  # from here on, the interpreter lock costs threads more than processes' start


def _automatic(study: Study, workers: int) -> str:
    if study.options.scheduler:
        return "dask"
    if "__main__." in repr(study.config):  # only this process can import it
        return "threading"
    for scenario in study.scenarios:
        if scenario.process.foreign or any(job.estimator.foreign for job in scenario.jobs.values()):
            return "loky"
    return "loky" if workers > 1 and len(study.scenarios) >= MANY_SCENARIOS else "threading"


def workers_for(study: Study) -> int:
    return 1 if study.options.backend == "sequential" else worker_count(study.options.n_jobs)


def open_pool(study: Study) -> AbstractContextManager[Pool]:
    options = study.options
    workers = workers_for(study)
    backend = _automatic(study, workers) if options.backend == "auto" else options.backend
    if backend != "dask":
        return joblib_pool(backend, workers)
    try:
        from hdreg_sim.engine.cluster import cluster_pool
    except ImportError:
        raise InputError(
            "backend=dask needs the extra: pip install 'dask[distributed]' cryptography"
        ) from None
    return cluster_pool(options.scheduler, workers)
