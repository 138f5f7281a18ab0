"""Units of work: how large they are, and what a worker does with one."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hdreg_sim.engine.simulation import Simulation, constant_truth
from hdreg_sim.fitting.blas import one_thread
from hdreg_sim.fitting.cores import folds_on
from hdreg_sim.fitting.record import Record, stack
from hdreg_sim.kernels.compiler import seconds_compiling
from hdreg_sim.store.segment import Fitted, Segment, encode
from hdreg_sim.study.scenario import Job, Scenario

SECONDS = 2.0  # a task hands in what it has after this long; the rest is planned again
RESULT_BYTES = 2**25  # or when it holds this much
BLOCK_SECONDS = 0.25
BLOCK_BYTES = 2**24  # a block of this size stays in the processor's cache
LARGEST_BLOCK_BYTES = 2**28  # the cap on `block_size`
MOST_IN_BLOCK = 4096
UNSTEADY = 100  # how many plain fits a bootstrap, an exact search or a plug-in is taken to cost


def guess_seconds(n: int, p: int, jobs: Sequence[Job]) -> float:
    """A guess at a replicate's time. It balances the load, and changes no result."""
    paths = 0.0
    for job in jobs:
        paths += job.estimator.paths_per_fit(n) * (1 if job.estimator.steady else UNSTEADY)
    drawing = 1e-8 * n * p  # about 10 ns for each entry of X
    one_path = 2e-6 + 5e-7 * p + 3e-10 * n * p * min(n, p)  # calls, scoring, and linear algebra
    return drawing + paths * one_path


def working_clock() -> float:
    """Seconds, not counting those that this thread has spent on compiling."""
    return time.perf_counter() - seconds_compiling()


class Done(NamedTuple):
    segment: Segment
    data: bytes
    guessed_seconds: float  # of the work in it


@dataclass(frozen=True, eq=False)
class Task:
    scenario: Scenario
    jobs: tuple[Job, ...]
    replicates: range
    seconds_each: float
    attempt: int = 0
    block_size: int | None = None
    cores: int = 1  # for the folds of each fit

    @property
    def bytes_each(self) -> int:
        """The memory that one replicate of a block takes."""
        setup = self.scenario.setup
        n, p = setup.n, setup.p
        rows = 3 * n + max(job.estimator.other_rows(n) for job in self.jobs)
        if self.scenario.needs_test_sample:
            rows += self.scenario.settings.test_rows
        paths = max(job.estimator.paths_per_fit(n) for job in self.jobs)
        along_path = max(job.estimator.numbers_per_path(setup) for job in self.jobs)
        return int(8 * (rows * p + paths * (3 * p * min(n, p) + along_path)))

    def block_length(self, seconds_each: float) -> int:
        if self.block_size:
            return max(1, min(self.block_size, LARGEST_BLOCK_BYTES // self.bytes_each))
        fitting = min(BLOCK_BYTES // self.bytes_each, int(BLOCK_SECONDS / seconds_each))
        return max(1, min(fitting, MOST_IN_BLOCK))

    def __call__(self) -> Done:
        # Once glibc has freed a block this large, it reuses memory instead of mapping fresh pages.
        np.empty(2**25 - 2**16, np.uint8)
        with one_thread(), folds_on(self.cores):
            return self._run()

    def _run(self) -> Done:
        records: dict[str, list[Record]] = {job.key: [] for job in self.jobs}
        seconds = dict.fromkeys(records, 0.0)
        leaders_first = sorted(self.jobs, key=lambda job: not job.estimator.leads)
        steady = all(job.estimator.steady for job in self.jobs)
        pace = self.seconds_each if steady else BLOCK_SECONDS
        start, stop = self.replicates.start, self.replicates.stop
        reached, held, begun = start, 0, working_clock()
        while reached < stop and working_clock() - begun < SECONDS and held < RESULT_BYTES:
            block = range(reached, min(reached + self.block_length(pace), stop))
            simulation = Simulation(self.scenario, block)
            for job in leaders_first:
                started = working_clock()
                record = simulation.fit(job)
                seconds[job.key] += working_clock() - started
                records[job.key].append(record)
                held += record.nbytes
            reached = block.stop
            if not steady:
                pace = (working_clock() - begun) / (reached - start)
        fits = {
            job.key: Fitted(job.label, seconds[job.key], stack(records[job.key]))
            for job in self.jobs
        }
        return self.handed_in(range(start, reached), fits)

    def handed_in(self, replicates: range, fits: dict[str, Fitted]) -> Done:
        truth = constant_truth(self.scenario)
        segment, data = encode(self.scenario.key, replicates, self.attempt, fits, truth)
        return Done(segment, data, len(replicates) * self.seconds_each)


def task_for(scenario: Scenario, jobs: Sequence[Job], replicates: range, attempt: int) -> Task:
    seconds_each = guess_seconds(scenario.setup.n, scenario.setup.p, jobs)
    return Task(scenario, tuple(jobs), replicates, seconds_each, attempt)
