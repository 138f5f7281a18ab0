"""Running, loading and replaying studies."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hdreg_sim.engine.blocks import Drawn
from hdreg_sim.engine.folder import claimed, command_line, new_folder, read_manifest, write_manifest
from hdreg_sim.engine.pool import Pool, open_pool
from hdreg_sim.engine.runner import fill
from hdreg_sim.engine.store import Shelf, Store
from hdreg_sim.errors import InputError, RunError, unknown
from hdreg_sim.estimators.base import Fits
from hdreg_sim.estimators.blas import one_thread
from hdreg_sim.files import write_whole
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.report.pages import html_table, remove_report, study_report
from hdreg_sim.report.study_tables import StudyTables
from hdreg_sim.results import precision, tables
from hdreg_sim.results.plan import Entry, entry_of, write_plan
from hdreg_sim.results.results import Results
from hdreg_sim.results.summary import TABLES, Summary
from hdreg_sim.settings import parse
from hdreg_sim.study.compose import StudySource
from hdreg_sim.study.scenario import Scenario, digest
from hdreg_sim.study.study import Layout, Study, load_study
from hdreg_sim.study.yaml_file import as_yaml

if TYPE_CHECKING:
    from hdreg_sim.api.real_data import Comparison

Folder = str | os.PathLike[str]
Progress = Callable[[str, float], None]  # told the stage, and the share of it that is done


class StudyResults(Results):
    """Results that can show themselves."""

    @cached_property
    def tables(self) -> StudyTables:
        return StudyTables(self)

    def report(self, **table: Sequence[str]) -> Path:
        """Write report.html, tables/ and figures/ again. Nothing is refitted.

        `rows`, `columns`, `metrics` and `terms` lay out the main table, as in a study's `table`.
        """
        if table:
            layout = parse(Layout.model_validate, table)
            layout.check(self.swept)
            self.manifest["table"] = layout.plain()
            self.tables = StudyTables(self)
        return study_report(self.tables)

    def _repr_html_(self) -> str:
        return html_table(self.tables.main())

    def __repr__(self) -> str:
        from hdreg_sim.report.console import as_text, study_tables

        return as_text(study_tables(self.tables))


def run(
    study: StudySource = "collinear", overrides: Sequence[str] = (), *, out: Folder | None = None
) -> StudyResults:
    """Run a bundled study, a YAML file or a mapping. The same `out` again resumes or extends."""
    named = [study, *overrides] if isinstance(study, str | os.PathLike) else []
    return execute(load_study(study, overrides), out, named, lambda stage, share: None)


def execute(
    study: Study, out: Folder | None, words: Sequence[Any], progress: Progress
) -> StudyResults:
    begun, options = time.perf_counter(), study.options
    plan = [entry_of(scenario) for scenario in study.scenarios]
    for scenario, entry in zip(study.scenarios, plan):
        precision.check_target(scenario, entry)
    about = {
        "name": options.name,
        "question": options.question,
        "command": command_line(*(words or ["config.yaml"])),
        "table": options.table.plain(),
    }
    with ExitStack() as stack:
        pool = stack.enter_context(open_pool(study))
        folder = new_folder(options.name) if out is None else Path(out)
        stack.enter_context(claimed(folder, "study"))
        again = words or [folder / "config.yaml"]
        resume = f"Finished work is saved. To go on: {command_line(*again, '--out', folder)}"
        try:
            store, notices = _prepare(folder, study, plan, about)
            computed = _simulate(study, plan, store, pool, progress, notices)
            fitted = time.perf_counter()
            _summarise(folder, study, plan, store, pool, progress)
            sizes = {n: f.stat().st_size for n in TABLES if (f := folder / f"{n}.csv").exists()}
            timings = {"fits": fitted - begun, "summary": time.perf_counter() - fitted}
            write_manifest(
                folder,
                "study",
                **about,
                status="complete",
                backend=pool.backend,
                workers=pool.size(),
                fits_computed=computed,
                timings=timings,
                notices=notices,
                table_sizes=sizes,
            )
            results = StudyResults(folder, plan, store)
            if options.report:
                progress("Writing the report", 0.0)
                results.report()
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(resume)
            raise
        except OSError as error:
            raise RunError(
                f"cannot write to {folder}: {error.strerror or error}. {resume}"
            ) from error
    return results


def _prepare(
    folder: Path, study: Study, plan: list[Entry], about: dict[str, Any]
) -> tuple[Store, list[str]]:
    config = as_yaml(study.config)
    write_manifest(folder, "study", **about, status="unfinished")
    remove_report(folder)
    for name in TABLES:  # they are derived, and describe the last run
        (folder / f"{name}.csv").unlink(missing_ok=True)
    history = folder / "replicates" / "_studies"
    history.mkdir(parents=True, exist_ok=True)
    write_whole(history / f"{digest(config)}.yaml", config)
    write_whole(folder / "config.yaml", config)
    write_plan(folder, plan)
    store = Store(folder, {entry.key for entry in plan})
    for file in store.damaged:
        file.unlink()
    return store, [f"Recomputed {len(store.damaged)} damaged file(s)."] * bool(store.damaged)


def _simulate(
    study: Study,
    plan: list[Entry],
    store: Store,
    pool: Pool,
    progress: Progress,
    notices: list[str],
) -> int:
    """Rounds of fits, until each scenario has its replicates or has met its target."""
    open_ones, computed = list(zip(study.scenarios, plan)), 0
    while open_ones:
        wanted = [(scenario, entry.replicates) for scenario, entry in open_ones]
        computed += fill(
            store, wanted, pool, study.options.block_size, partial(progress, "Fitting")
        )
        short = []
        for scenario, entry in open_ones:
            target = scenario.settings.target_mcse
            if (
                target
                and (ratio := precision.shortfall(scenario, entry, store.shelves[entry.key])) > 1
            ):
                if entry.replicates < target.max:
                    entry.replicates = precision.next_count(entry.replicates, ratio, target.max)
                    short.append((scenario, entry))
                else:
                    notices.append(
                        f"Scenario {entry.number} stopped at the cap of {target.max:,} replicates, "
                        f"with {ratio:.2g} times the target error."
                    )
        if open_ones := short:
            write_plan(store.folder.parent, plan)
    return computed


def _texts(batch: list[tuple[Entry, Shelf, Scenario]]) -> list[dict[str, str]]:
    with one_thread():
        return [
            tables.scenario_text([e.number, *e.values.values()], Summary(e, shelf, s).compute())
            for e, shelf, s in batch
        ]


def _summarise(
    folder: Path, study: Study, plan: list[Entry], store: Store, pool: Pool, progress: Progress
) -> None:
    work = [
        (entry, store.shelves[entry.key], scenario)
        for entry, scenario in zip(plan, study.scenarios)
    ]
    step = min(20, 1 + len(work) // (4 * pool.size()))
    calls = [partial(_texts, work[first : first + step]) for first in range(0, len(work), step)]
    # A cluster's workers cannot read this folder, and threads would only queue for the interpreter.
    batches = (
        pool.map(calls, ordered=True)
        if pool.backend == "loky" and len(calls) > 1
        else (call() for call in calls)
    )

    def texts() -> Any:
        for done, batch in enumerate(batches):
            progress("Summarising", done / len(calls))
            yield from batch

    tables.write_tables(folder, study.swept, texts())


def load(folder: Folder) -> "StudyResults | Comparison":
    """Open the results of a study, finished or not, or of a `fit`."""
    if read_manifest(Path(folder))["kind"] == "fit":
        from hdreg_sim.api.real_data import Comparison

        return Comparison(Path(folder))
    with one_thread():
        return StudyResults(Path(folder))


@dataclass(frozen=True)
class Replay:
    """One replicate, drawn again."""

    scenario: Scenario
    drawn: Drawn

    @property
    def X(self) -> Array:
        return self.drawn.samples.X[0]

    @property
    def y(self) -> Array:
        return self.drawn.samples.y[0]

    def fit(self, estimator: str) -> Fits:
        """Its stored columns, computed here and now. An exception is raised, not recorded."""
        if estimator not in self.scenario.jobs:
            raise unknown("estimator", estimator, self.scenario.jobs)
        with one_thread():
            return self.drawn.fit(self.scenario.jobs[estimator])


def replay(folder: Folder, replicate: int = 1, scenario: int = 1) -> Replay:
    """Rebuild a replicate, counted from 1. This runs the study's plug-ins, as `run` does."""
    if read_manifest(Path(folder))["kind"] != "study":
        raise InputError(f"{folder} holds a fit, and has no replicates")
    scenarios = load_study(Path(folder) / "config.yaml").scenarios
    if not 1 <= scenario <= len(scenarios):
        raise InputError(f"scenario must be from 1 to {len(scenarios)}, not {scenario}")
    settings = scenarios[scenario - 1].settings
    most = settings.target_mcse.max if settings.target_mcse else settings.replicates
    if not 1 <= replicate <= most:
        raise InputError(f"replicate must be from 1 to {most}, not {replicate}")
    with one_thread():
        return Replay(
            scenarios[scenario - 1],
            Drawn(scenarios[scenario - 1], range(replicate - 1, replicate), strict=True),
        )
