"""What a study will cost, from a small pilot of each distinct shape. Nothing is written."""

import time
import tracemalloc
from dataclasses import dataclass, replace

from hdreg_sim.engine.tasks import RESULT_BYTES, Task

PILOTS = 6
PROCESS_BYTES = 250e6  # the interpreter and its libraries


@dataclass(frozen=True)
class Forecast:
    seconds: float  # on one core
    memory: float  # bytes for each worker
    disk: float


def _pilot(task: Task) -> Forecast:
    """For one replicate, apart from memory."""

    def run(count: int) -> tuple[float, int, int]:
        begun = time.perf_counter()
        found, data = replace(task, replicates=range(count))()
        return time.perf_counter() - begun, len(data), found.stop

    run(1)  # loads or compiles the kernels
    single, small, _ = run(1)
    count = max(2, min(len(task.replicates), int(0.2 / single) * 10, 2 * task.largest_block))
    seconds, size, reached = run(count)
    tracemalloc.start()
    try:
        run(min(count, task.largest_block))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    disk = (size - small) / (reached - 1) if reached > 1 else size
    return Forecast(seconds / reached, peak, disk)


def forecast(tasks: list[Task]) -> list[Forecast]:
    """Pilots span the range of costs; each task is scaled from the nearest one."""
    by_cost = sorted({task.seconds_each: task for task in tasks}.items(), key=lambda item: item[0])
    picks = {round(i * (len(by_cost) - 1) / (PILOTS - 1)) for i in range(PILOTS)} if tasks else ()
    pilots = [(by_cost[i][1], _pilot(by_cost[i][1])) for i in picks]
    result = []
    for task in tasks:
        like, each = min(pilots, key=lambda pair: abs(pair[0].seconds_each - task.seconds_each))
        count = len(task.replicates)
        disk = count * each.disk * (task.scenario.setup.p + 10) / (like.scenario.setup.p + 10)
        seconds = count * each.seconds * task.seconds_each / like.seconds_each
        memory = PROCESS_BYTES + each.memory + 4 * min(disk, RESULT_BYTES)
        result.append(Forecast(seconds, memory, disk + 2500 * len(task.jobs)))
    return result
