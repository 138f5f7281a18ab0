"""Finding the fit that kills its worker, by running one thing at a time."""

import time
from collections.abc import Iterator, Sequence
from functools import partial

from hdreg_sim.engine.pool import Pool, WorkerDied
from hdreg_sim.engine.simulation import failed_record, where
from hdreg_sim.engine.tasks import Done, Task, task_for
from hdreg_sim.errors import RunError
from hdreg_sim.store.segment import Fitted
from hdreg_sim.study.scenario import Job, Scenario

CALM_SECONDS = 10.0  # after so long without a death, all workers are put to use again
STRIDE = 16  # steps grow by this factor after as many have passed, and shrink by it at a death
DIED = "the worker died in this fit: a crash, or too little memory"


def one_at_a_time(tasks: Sequence[Task], pool: Pool) -> Iterator[Done]:
    """Work through the tasks until they are done, or until workers have stopped dying."""
    last_death = time.monotonic()
    for task in tasks:
        for job in task.jobs:
            rest, step, passed = task.replicates, 1, 0
            while rest:
                if time.monotonic() - last_death > CALM_SECONDS:
                    return
                piece = task_for(task.scenario, [job], rest[:step], task.attempt)
                try:
                    done = pool.call(piece)
                    passed += 1
                except WorkerDied:
                    last_death, passed = time.monotonic(), 0
                    if len(piece.replicates) > 1:
                        step //= STRIDE
                        continue
                    done = _charged(piece, job, pool)
                yield done
                rest = range(done.segment.stop, rest.stop)
                if passed == (STRIDE if job.estimator.foreign else 1):
                    step, passed = step * STRIDE, 0


def _draw(scenario: Scenario, replicates: range) -> None:
    scenario.process.draw(replicates)


def _charged(single: Task, job: Job, pool: Pool) -> Done:
    """A plug-in's fit is recorded as failed. Any other death stops the run."""
    scenario, replicate = single.scenario, single.replicates
    if scenario.process.foreign:
        try:
            pool.call(partial(_draw, scenario, replicate))
        except WorkerDied:
            culprits = [name for part in scenario.process.parts for name in part.watched()]
            raise RunError(
                f"{' or '.join(culprits)} killed its worker while drawing replicate "
                f"{replicate.stop} of scenario {scenario.number}"
            ) from None
    if not job.estimator.foreign:
        raise RunError(
            f"{where(scenario, job, replicate)}: the worker died, most likely for want of memory. "
            "Finished work is saved; try fewer n_jobs"
        )
    record = failed_record(scenario, job, DIED)
    return single.handed_in(replicate, {job.key: Fitted(job.label, 0.0, record)})
