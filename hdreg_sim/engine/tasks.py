"""Units of work: how large they are, and what a worker does with one."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdreg_sim.engine import segment
from hdreg_sim.engine.blocks import Drawn, stack, varying_truth
from hdreg_sim.engine.segment import Segment
from hdreg_sim.estimators.base import Fits
from hdreg_sim.estimators.blas import one_thread
from hdreg_sim.study.scenario import Job, Scenario

SECONDS = 2.0  # a task hands in what it has after this long; the rest is planned again
BLOCK_SECONDS = 0.25
BLOCK_BYTES = 2**24
RESULT_BYTES = 2**25


def guess_seconds(scenario: Scenario, jobs: Sequence[Job]) -> float:
    """A guess at a replicate's time. It balances the load, and changes no result."""
    n, p, paths = scenario.setup.n, scenario.setup.p, 0.0
    for job in jobs:
        paths += job.estimator.paths_per_fit(n) * (1 if job.estimator.steady else 100)
    return 1e-8 * n * p + paths * (2e-6 + 5e-7 * p + 3e-10 * n * p * min(n, p))


@dataclass(frozen=True, eq=False)  # joblib hashes it for Dask
class Task:
    scenario: Scenario
    jobs: tuple[Job, ...]
    replicates: range
    seconds_each: float
    block_size: int | None = None

    @property
    def largest_block(self) -> int:
        n, p = self.scenario.setup.n, self.scenario.setup.p
        paths = max(job.estimator.paths_per_fit(n) for job in self.jobs)
        grids = 0 if all(job.estimator.method == "ols" for job in self.jobs) else 100 * (p + 4)
        tested = not (
            self.scenario.process.design.known_moments
            and all(job.estimator.steady for job in self.jobs)
        )
        entries = (3 * n + tested * self.scenario.settings.test_rows) * p + paths * (
            3 * p * min(n, p) + grids
        )
        return max(1, min(BLOCK_BYTES // int(8 * entries), 4096))

    def __call__(self) -> tuple[Segment, bytes]:
        # Once glibc has freed a block this large, it reuses memory instead of mapping fresh pages.
        np.empty(2**25 - 2**16, np.uint8)
        with one_thread():
            return self._run()

    def _run(self) -> tuple[Segment, bytes]:
        parts: dict[str, list[Fits]] = {job.key: [] for job in self.jobs}
        seconds = dict.fromkeys(parts, 0.0)
        jobs = sorted(self.jobs, key=lambda job: not job.estimator.leads)
        steady = all(job.estimator.steady for job in jobs)
        pace = self.seconds_each if steady else BLOCK_SECONDS
        reached, held, begun = self.replicates.start, 0, time.perf_counter()
        while (
            reached < self.replicates.stop
            and time.perf_counter() - begun < SECONDS
            and held < RESULT_BYTES
        ):
            size = self.block_size or max(1, min(self.largest_block, int(BLOCK_SECONDS / pace)))
            block = range(reached, min(reached + size, self.replicates.stop))
            drawn, clock = Drawn(self.scenario, block), time.perf_counter()
            for job in jobs:
                parts[job.key].append(fits := drawn.fit(job))
                held += sum(values.nbytes for values in fits.values())
                seconds[job.key] -= clock - (clock := time.perf_counter())
            reached = block.stop
            if not steady:
                pace = (clock - begun) / (reached - self.replicates.start)
        done = {job.key: (job.label, seconds[job.key], stack(parts[job.key])) for job in self.jobs}
        return segment.encode(
            self.scenario.key, range(self.replicates.start, reached), done, self._truth()
        )

    def _truth(self) -> dict[str, Any] | None:
        if varying_truth(self.scenario):
            return None
        truth = self.scenario.process.truth(self.replicates)
        return {
            "true_coef": truth.coef[0].tolist(),
            "sigma2": truth.sigma2[0],
            "signal": truth.signal[0],
        }
