"""What a study will cost, from a small pilot of each distinct shape. Nothing is kept."""

import math
import tempfile
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hdreg_sim.engine.simulation import Simulation
from hdreg_sim.engine.tasks import RESULT_BYTES, Task, working_clock
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.blas import one_thread
from hdreg_sim.metrics.draws import KEPT_BYTES
from hdreg_sim.results.chunks import numbers_per_row
from hdreg_sim.results.plan import entry_of
from hdreg_sim.results.summary import summarise
from hdreg_sim.store.shelf import Shelf

PILOTS = 6
PILOT_SECONDS = 2.0  # a replicate that is guessed to take longer is timed on part of its sample
PROCESS_BYTES = 250e6  # the interpreter and its libraries
FILE_BYTES = 2500  # for each estimator in a file
SUMMARY_COPIES = 4  # of the chunks in hand, while metrics are computed from them


@dataclass(frozen=True)
class Forecast:
    fitting: float  # seconds on one core
    summary: float  # seconds
    memory: float  # bytes in the largest process
    disk: float
    extrapolated: bool = False


def _timed(work: Callable[[], object]) -> float:
    begun = working_clock()
    work()
    return working_clock() - begun


def _peak(work: Callable[[], object]) -> int:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _measured(task: Task) -> Forecast:
    """For one replicate, apart from memory."""

    def pilot(count: int) -> Task:
        return replace(task, replicates=range(count))

    single = pilot(1)()
    block = task.block_length(task.seconds_each)
    count = max(2, min(len(task.replicates), 2 * block, int(PILOT_SECONDS / _timed(pilot(1)))))
    begun = working_clock()
    several = pilot(count)()
    count = several.segment.stop
    seconds = (working_clock() - begun) / count
    disk = (len(several.data) - len(single.data)) / (count - 1) if count > 1 else len(single.data)

    entry = entry_of(task.scenario)
    with tempfile.TemporaryDirectory() as scratch, one_thread():
        shelf = Shelf(Path(scratch))
        shelf.add(several.segment, several.data)
        one, many = (
            _timed(lambda: summarise(replace(entry, replicates=size), shelf))  # noqa: B023
            for size in (1, count)
        )
    summary = max(many - one, 0) / max(count - 1, 1)
    return Forecast(seconds, summary, _peak(pilot(min(count, block))), disk)


def _extrapolated(task: Task) -> Forecast:
    """From two corners of one sample, one twice as large each way, by the growth between them."""
    setup = task.scenario.setup
    shrink = 2 * (task.seconds_each / PILOT_SECONDS) ** (1 / 3)
    whole = Simulation(task.scenario, range(1), strict=True).block

    def corner(factor: float) -> Callable[[], object]:
        rows = np.arange(max(round(setup.n / factor), 2))
        columns = tuple(range(max(round(setup.p / factor), 1)))
        block = whole.with_rows(rows[None]).with_columns(columns)
        for job in task.jobs:
            job.estimator.check(block.setup)
        return lambda: [job.estimator.fit(block) for job in task.jobs]

    with one_thread():
        memory = _peak(corner(2 * shrink)) * (2 * shrink) ** 2  # and the kernels are compiled
        small, large = _timed(corner(2 * shrink)), _timed(corner(shrink))
    power = max(math.log2(large / small), 3.0)  # at least cubic, once caches overflow
    rows = sum(job.estimator.numbers_per_path(setup) if job.estimator.keeps_path else setup.p
               for job in task.jobs)  # fmt: skip
    return Forecast(large * shrink**power, 0.0, memory, 8 * rows, extrapolated=True)


def _pilot(task: Task) -> Forecast:
    if task.seconds_each > PILOT_SECONDS and all(job.estimator.steady for job in task.jobs):
        try:
            return _extrapolated(task)
        except InputError:  # its settings, such as `columns`, need the whole sample
            pass
    return _measured(task)


def forecast(tasks: list[Task]) -> list[Forecast]:
    """Pilots span the range of costs; each task is scaled from the nearest one."""
    by_cost = {task.seconds_each: task for task in tasks}
    costs = sorted(by_cost)
    places = np.unique(np.linspace(0, len(costs) - 1, min(PILOTS, len(costs))).round())
    pilots = {costs[int(i)]: _pilot(by_cost[costs[int(i)]]) for i in places}
    result = []
    for task in tasks:
        cost = min(pilots, key=lambda cost: abs(cost - task.seconds_each))
        each, count = pilots[cost], len(task.replicates)
        pilot_p = by_cost[cost].scenario.setup.p
        width = numbers_per_row(task.scenario.setup.p) / numbers_per_row(pilot_p)
        disk = count * each.disk * width
        for_fits = each.memory + 4 * min(disk, RESULT_BYTES)
        for_summary = SUMMARY_COPIES * min(2 * disk / len(task.jobs), KEPT_BYTES)
        result.append(
            Forecast(
                fitting=count * each.fitting * task.seconds_each / cost,
                summary=count * each.summary * width,
                memory=PROCESS_BYTES + for_fits + for_summary,
                disk=disk + FILE_BYTES * len(task.jobs),
                extrapolated=each.extrapolated,
            )
        )
    return result
