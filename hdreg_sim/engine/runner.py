"""Compute the fits that a folder lacks, and store each piece as soon as it is done."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import pairwise

import numpy as np

from hdreg_sim.engine.folder import command_line
from hdreg_sim.engine.pool import Pool, WorkerDied
from hdreg_sim.engine.segment import Segment
from hdreg_sim.engine.store import Reader, Store
from hdreg_sim.engine.tasks import Task, guess_seconds
from hdreg_sim.errors import RunError
from hdreg_sim.estimators.base import ERROR, STATUSES
from hdreg_sim.study.scenario import Job, Scenario

Progress = Callable[[float], None]  # told the share of the work that is done
LEAST_SECONDS = 0.02  # a smaller task would be mostly overhead
ATTEMPTS = 3  # rounds in a row that may lose a worker and gain nothing


def missing_work(store: Store, wanted: Sequence[tuple[Scenario, int]]) -> list[Task]:
    """Runs of replicates that lack the same fits. Scenarios with the same samples share them."""
    by_samples: dict[str, list[tuple[Scenario, int]]] = {}
    for scenario, stop in wanted:
        by_samples.setdefault(scenario.key, []).append((scenario, stop))
    tasks = []
    for key, sharing in by_samples.items():
        needs: dict[str, tuple[Scenario, Job, int]] = {}
        for scenario, stop in sharing:
            for job in scenario.distinct_jobs:
                if job.key not in needs or needs[job.key][2] < stop:
                    needs[job.key] = (scenario, job, stop)
        groups: dict[str, tuple[Scenario, list[tuple[Job, list[range]]]]] = {}
        for scenario, job, stop in needs.values():
            asked = repr(
                (scenario.settings.contrasts, scenario.settings.tests, scenario.settings.test_rows)
            )
            groups.setdefault(asked, (scenario, []))[1].append(
                (job, store.shelves[key].missing(job.key, stop))
            )
        for scenario, gaps in groups.values():
            ends = sorted(
                {end for _, runs in gaps for run in runs for end in (run.start, run.stop)}
            )
            for start, stop in pairwise(ends):
                if jobs := tuple(job for job, runs in gaps if any(start in run for run in runs)):
                    tasks.append(
                        Task(scenario, jobs, range(start, stop), guess_seconds(scenario, jobs))
                    )
    return tasks


def _cost(tasks: Sequence[Task]) -> float:
    return sum(task.seconds_each * len(task.replicates) for task in tasks)


def _pieces(tasks: Sequence[Task], workers: int, block_size: int | None) -> Iterator[Task]:
    """Ever smaller pieces, so that the workers finish together."""
    left = _cost(tasks)
    for task in tasks:
        each, run = task.seconds_each, task.replicates
        while run:
            size = (
                math.ceil(max(left / (2 * workers), LEAST_SECONDS) / each)
                if workers > 1
                else len(run)
            )
            yield replace(task, replicates=run[:size], block_size=block_size)
            left, run = left - each * len(run[:size]), run[size:]


class _Watch:
    """Stops a run whose estimator has only ever failed."""

    def __init__(self, store: Store, wanted: Sequence[tuple[Scenario, int]]) -> None:
        self.store = store
        self.owners = {
            (s.key, job.key): (s, job) for s, _ in reversed(wanted) for job in s.distinct_jobs
        }
        self.tallies: dict[str, list[float]] = {}  # by label: usable, failed, seconds
        self.examples: dict[str, tuple[Scenario, Job, Segment]] = {}
        for shelf in store.shelves.values():
            for found in shelf.segments:
                self.count(found)

    def count(self, found: Segment) -> None:
        for key, about in found.fits.items():
            if (found.scenario, key) in self.owners:
                scenario, job = self.owners[found.scenario, key]
                tally = self.tallies.setdefault(job.label, [0, 0, 0.0])
                tally[0] += sum(about["statuses"][:ERROR])
                tally[1] += sum(about["statuses"][ERROR:])
                tally[2] += about["seconds"]
                self.examples.setdefault(job.label, (scenario, job, found))

    def check(self, finished: bool = False) -> None:
        for label, (usable, failed, seconds) in self.tallies.items():
            if not usable and (finished or failed >= 50 or (failed >= 3 and seconds > 20)):
                scenario, job, found = self.examples[label]
                first = range(found.start, found.start + 1)
                fits = Reader(self.store.shelves[scenario.key]).read(job.key, [(found, first)])[1]
                row = int(np.argmax(fits["status"]))
                replay = command_line(
                    "replay", self.store.folder.parent, "--scenario", scenario.number,
                    "--replicate", first.stop, f"--estimator={label}",
                )  # fmt: skip
                raise RunError(
                    f"estimator '{label}' failed in all of its {failed} replicates so far "
                    f"({STATUSES[fits['status'][row]]}): {fits['message'][row]}\nTo see why: "
                    f"{replay}"
                )


def fill(
    store: Store, wanted: Sequence[tuple[Scenario, int]], pool: Pool,
    block_size: int | None, progress: Progress,
) -> int:  # fmt: skip
    """Bring each scenario up to its number of replicates. Returns how many fits that took."""
    tasks, watch = missing_work(store, wanted), _Watch(store, wanted)
    total, computed, fruitless = _cost(tasks), 0, 0
    while tasks:
        done, before = total - _cost(tasks), computed
        pace = {
            (task.scenario.key, *(job.key for job in task.jobs)): task.seconds_each
            for task in tasks
        }
        try:
            with closing(pool.map(_pieces(tasks, pool.size(), block_size))) as finished:
                for found, data in finished:
                    store.add(found, data)
                    computed += (found.stop - found.start) * len(found.fits)
                    done += (found.stop - found.start) * pace[found.scenario, *found.fits]
                    progress(done / total)
                    watch.count(found)
                    watch.check()
        except WorkerDied:
            fruitless = 0 if computed > before else fruitless + 1
            if fruitless == ATTEMPTS:
                raise RunError(
                    "workers keep dying: out of memory, or a crash in a plug-in. Finished work is "
                    "saved; try fewer n_jobs, or backend=sequential to see the crash"
                ) from None
        tasks = missing_work(store, wanted)
    watch.check(finished=True)
    return computed
