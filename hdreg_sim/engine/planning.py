"""Which fits a folder lacks, and cutting them into pieces for the workers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from hdreg_sim.engine.pool import Pool
from hdreg_sim.engine.tasks import Task, task_for
from hdreg_sim.store.shelf import Store
from hdreg_sim.study.scenario import Job, Scenario

LEAST_SECONDS = 0.02  # a smaller task would be mostly overhead


class Wanted(NamedTuple):
    scenario: Scenario
    replicates: int


class Need(NamedTuple):
    scenario: Scenario
    job: Job
    replicates: int


def needs(wanted: Sequence[Wanted]) -> list[Need]:
    """Each estimator once for each set of samples, which several scenarios may share."""
    largest: dict[tuple[str, str], Need] = {}
    for scenario, replicates in wanted:
        for job in scenario.distinct_jobs:
            key = (scenario.key, job.key)
            if key not in largest or largest[key].replicates < replicates:
                largest[key] = Need(scenario, job, replicates)
    return list(largest.values())


def missing_work(store: Store, wanted: Sequence[Wanted]) -> list[Task]:
    """Runs of replicates that lack the same fits."""
    together: dict[str, list[Need]] = {}  # those that one drawing of the samples can serve
    for need in needs(wanted):
        settings = need.scenario.settings
        key = repr((need.scenario.key, settings.contrasts, settings.tests, settings.test_rows))
        together.setdefault(key, []).append(need)
    tasks = []
    for sharing in together.values():
        scenario = sharing[0].scenario
        shelf = store.shelves[scenario.key]
        gaps = [(need.job, shelf.missing(need.job.key, need.replicates)) for need in sharing]
        for replicates, jobs in _overlaid(gaps):
            tasks.append(task_for(scenario, jobs, replicates, store.next_attempt))
    return tasks


def _overlaid(gaps: list[tuple[Job, list[range]]]) -> Iterator[tuple[range, list[Job]]]:
    """The stretches between the gaps' ends, each with the jobs that lack it."""
    changes: dict[int, list[tuple[int, int]]] = {}
    for place, (_, runs) in enumerate(gaps):
        for run in runs:
            changes.setdefault(run.start, []).append((place, 1))
            changes.setdefault(run.stop, []).append((place, -1))
    open_gaps = [0] * len(gaps)
    for start, stop in pairwise(sorted(changes)):
        for place, change in changes[start]:
            open_gaps[place] += change
        if any(open_gaps):
            yield range(start, stop), [job for (job, _), count in zip(gaps, open_gaps) if count]


def guessed_seconds(tasks: Sequence[Task]) -> float:
    return sum(task.seconds_each * len(task.replicates) for task in tasks)


def pieces(tasks: Sequence[Task], pool: Pool, block_size: int | None) -> Iterator[Task]:
    """Ever smaller pieces, so that the workers finish together. Spare cores go to the folds."""
    left, workers = guessed_seconds(tasks), pool.size()
    replicates = sum(len(task.replicates) for task in tasks)
    cores = math.ceil(workers / replicates) if pool.is_local else 1
    for task in tasks:
        rest = task.replicates
        while rest:
            seconds = max(left / (2 * workers), LEAST_SECONDS)
            piece = rest if workers == 1 else rest[: math.ceil(seconds / task.seconds_each)]
            yield replace(task, replicates=piece, block_size=block_size, cores=cores)
            left -= task.seconds_each * len(piece)
            rest = rest[len(piece) :]
