"""What each command does. Each imports only what it uses."""

import os
import sys
import traceback
from argparse import Namespace
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from hdreg_sim.cli.progress import duration, progress
from hdreg_sim.errors import InputError

Words = Sequence[str]


def _say(*lines: Any) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def _show(tables: Iterable[Any]) -> None:
    from rich.console import Console

    from hdreg_sim.report.console import WIDTH, show

    show(tables, Console(width=WIDTH, highlight=False))


def _present(results: Any) -> None:
    from hdreg_sim.report.pages import few

    if results.manifest["kind"] == "fit":
        from hdreg_sim.report.fit_tables import coefficients, errors

        _show(
            [
                coefficients(results.tables, results.manifest["data"]["units"]),
                errors(results.tables),
            ]
        )
        _say(*results.notes)
    else:
        from hdreg_sim.report.console import study_tables

        _show(study_tables(results.tables))
        _say(*few(results.tables.notices(), 8))
    names = [
        name
        for name in ("report.html", "summary.csv", "coefficients.csv")
        if (results.folder / name).exists()
    ]
    print(f"Results: {results.folder}", f"  {', '.join(names)}, and more", sep="\n")


def run_command(arguments: Namespace, words: Words) -> None:
    from hdreg_sim.study.study import load_study

    overrides = [
        word
        for word in arguments.words
        if ("=" in word or word.startswith("~")) and not os.path.isfile(word)
    ]
    named = [word for word in arguments.words if word not in overrides]
    if len(named) > 1:
        raise InputError(
            f"give one study, then overrides as key=value without spaces; '{named[1]}' is neither"
        )
    study = load_study(named[0] if named else "collinear", overrides)
    if arguments.cfg:
        from hdreg_sim.study.yaml_file import as_yaml

        print(as_yaml(study.config), end="")
    elif arguments.dry_run:
        _dry_run(study, arguments.out)
    else:
        from hdreg_sim.api.studies import execute

        with progress() as update:
            results = execute(study, arguments.out, [*named, *overrides] or ["collinear"], update)
        counts = sorted({entry.replicates for entry in results.plan})
        each = f"{counts[0]:,}" + f" to {counts[-1]:,}" * (len(counts) > 1)
        print(
            f"{study.options.name}: "
            f"{f'{len(results.plan)} scenarios of ' * (len(results.plan) > 1)}{each} replicates\n"
        )
        _present(results)


def _dry_run(study: Any, out: str | None) -> None:
    from rich.filesize import decimal

    from hdreg_sim.engine.forecast import forecast
    from hdreg_sim.engine.pool import worker_count
    from hdreg_sim.engine.runner import missing_work
    from hdreg_sim.engine.store import Store
    from hdreg_sim.report.table import Cell, Table

    wanted = [
        (s, s.settings.target_mcse.max if s.settings.target_mcse else s.settings.replicates)
        for s in study.scenarios
    ]
    tasks = missing_work(Store(Path(out or os.devnull), {s.key for s in study.scenarios}), wanted)
    costs, seconds = forecast(tasks), dict.fromkeys(range(1, len(wanted) + 1), 0.0)
    workers = worker_count(study.options.n_jobs)
    for task, cost in zip(tasks, costs):
        seconds[task.scenario.number] += cost.seconds / workers
    rows = [
        [
            Cell(str(v))
            for v in (
                s.number,
                *s.values.values(),
                s.setup.n,
                s.setup.p,
                count,
                duration(seconds[s.number]),
            )
        ]
        for s, count in wanted
    ]
    _show(
        [Table("", "Scenarios", ["scenario", *study.swept, "n", "p", "replicates", "time"], rows)]
    )
    most = "at most " if any(s.settings.target_mcse for s in study.scenarios) else ""
    print(f"Time:   {most}about {duration(sum(seconds.values()))} on {workers} worker(s)")
    print(
        f"Memory: about {decimal(int(max((cost.memory for cost in costs), default=0)))} for each "
        "worker"
    )
    print(f"Disk:   {most}about {decimal(int(sum(cost.disk for cost in costs)))}")


def fit_command(arguments: Namespace, words: Words) -> None:
    from hdreg_sim.api.real_data import analyse, configure
    from hdreg_sim.engine.folder import command_line
    from hdreg_sim.study.yaml_file import as_yaml

    skipped = ("data", "overrides", "out", "cfg")
    settings = {
        key: value
        for key, value in vars(arguments).items()
        if value is not None and key not in skipped
    }
    if pairs := settings.get("reference"):
        if not all("=" in pair for pair in pairs):
            raise InputError("--reference takes FACTOR=LEVEL")
        settings["reference"] = dict(pair.split("=", 1) for pair in pairs)
    if arguments.cfg:
        print(as_yaml(configure(arguments.data, arguments.overrides, settings)[0]), end="")
        return
    results = analyse(arguments.data, arguments.overrides, arguments.out, settings, words)
    _present(results)
    print("To ask which estimator does best on data like these:")
    print(f"  {command_line(results.folder / 'study.yaml')}")


def list_command(arguments: Namespace, words: Words) -> None:
    from hdreg_sim.cli.listing import show_listing

    show_listing(arguments.topic)


def new_command(arguments: Namespace, words: Words) -> None:
    from hdreg_sim.engine.folder import command_line

    name = arguments.name
    path = Path(name if name.lower().endswith((".yaml", ".yml")) else f"{name}.yaml")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write((files("hdreg_sim_conf") / "new_study.yaml").read_bytes())
    except OSError as error:
        raise InputError(f"cannot create {path}: {error.strerror}") from None
    print(f"Wrote {path}. Run it with: {command_line(path)}")


def report_command(arguments: Namespace, words: Words) -> None:
    from hdreg_sim.api.studies import StudyResults, load

    results = load(arguments.folder)
    chosen = {
        key: value.split(",")
        for key in ("rows", "columns", "metrics", "terms")
        if (value := getattr(arguments, key))
    }
    if isinstance(results, StudyResults):
        results.report(**chosen)
    elif chosen:
        raise InputError(
            f"--{next(iter(chosen))} is for the table of a study; this folder holds a fit"
        )
    else:
        results.report()
    _present(results)


def replay_command(arguments: Namespace, words: Words) -> int:
    import numpy as np

    from hdreg_sim.api.studies import replay
    from hdreg_sim.estimators.base import ERROR, STATUSES
    from hdreg_sim.files import write_whole
    from hdreg_sim.results.tables import as_csv

    again = replay(arguments.folder, arguments.replicate, arguments.scenario)
    usual = Path(
        arguments.folder,
        "replay",
        f"scenario{arguments.scenario}-replicate{arguments.replicate}.csv",
    )
    path = Path(arguments.out or usual)
    if arguments.out and path.exists():
        raise InputError(f"{path} exists already; choose another --out")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(
        path,
        as_csv([[*again.scenario.setup.names, "y"], *np.column_stack([again.X, again.y]).tolist()]),
    )
    print(f"X and y: {path}")
    failed = False
    for label in [arguments.estimator] if arguments.estimator else again.scenario.jobs:
        try:
            fits = again.fit(label)
        except InputError:
            raise
        except Exception:
            _say(f"{label} raised:", traceback.format_exc())
            failed = True
            continue
        failed |= fits["status"][-1] >= ERROR
        details = [STATUSES[fits["status"][-1]], *filter(None, fits.get("message", [None])[-1:])]
        details += [f"{name} = {fits[name][-1]:.6g}" for name in ("lam", "k") if name in fits]
        print(
            f"{label}: {', '.join(details)}\n  "
            f"{np.array2string(fits['coef'][-1], threshold=12, prefix='  ')}"
        )
    return int(failed)
