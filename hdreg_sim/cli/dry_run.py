"""`--dry-run`: the scenarios, and what their missing work will cost."""

import os
from pathlib import Path

from rich.filesize import decimal

from hdreg_sim.cli.progress import duration
from hdreg_sim.engine.backends import workers_for
from hdreg_sim.engine.planning import Wanted, missing_work
from hdreg_sim.engine.runner import reopen_errors
from hdreg_sim.report.table import Cell, Table
from hdreg_sim.results.forecast import forecast
from hdreg_sim.store.shelf import Store
from hdreg_sim.study.definition import Study


def dry_run(study: Study, out: str | None) -> tuple[Table, list[str]]:
    """The table of scenarios, and the lines of totals."""
    wanted = [Wanted(own, own.settings.most_replicates) for own in study.scenarios]
    store = Store(Path(out or study.out or os.devnull), {own.key for own in study.scenarios})
    reopen_errors(store, wanted)
    tasks = missing_work(store, wanted)
    costs = forecast(tasks)
    pieces = sum(len(task.replicates) for task in tasks)  # one replicate is never shared out
    workers = max(1, min(workers_for(study), pieces))
    seconds = dict.fromkeys((own.number for own in study.scenarios), 0.0)
    for task, cost in zip(tasks, costs):
        seconds[task.scenario.number] += cost.fitting / workers + cost.summary

    rows = []
    for scenario, replicates in wanted:
        shape = (scenario.setup.n, scenario.setup.p, replicates)
        time = duration(seconds[scenario.number])
        rows.append(
            [Cell(str(v)) for v in (scenario.number, *scenario.values.values(), *shape, time)]
        )
    header = ["scenario", *study.swept, "n", "p", "replicates", "time"]
    about = "at most about" if any(s.settings.target_mcse for s in study.scenarios) else "about"
    memory = max((cost.memory for cost in costs), default=0)
    total = sum(seconds.values())
    lines = [
        f"Time:   {about} {duration(total)} on {workers} worker(s), with the summary",
        f"Memory: about {decimal(int(memory))} for each worker",
        f"Disk:   {about} {decimal(int(sum(cost.disk for cost in costs)))}",
    ]
    if any(cost.extrapolated for cost in costs):
        lines.append("Large fits were timed on part of a sample, so allow a factor of three.")
    return Table("", "Scenarios", header, rows), lines
