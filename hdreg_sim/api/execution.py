"""One run of a study in its folder: prepare, fit, summarise, report."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow

from hdreg_sim.config.yaml_file import as_yaml
from hdreg_sim.engine.backends import open_pool
from hdreg_sim.engine.planning import Wanted
from hdreg_sim.engine.pool import Pool
from hdreg_sim.engine.runner import fill, reopen_errors
from hdreg_sim.errors import InputError, RunError, blames_machine, some
from hdreg_sim.files import write_whole
from hdreg_sim.fitting.blas import one_thread
from hdreg_sim.report.pages import REPORT, remove_report
from hdreg_sim.results import changes, csv_files, precision
from hdreg_sim.results.effects import EffectRow
from hdreg_sim.results.plan import Entry, entry_of, write_plan
from hdreg_sim.results.results import read_plan, scenario_text
from hdreg_sim.results.rows import TABLES
from hdreg_sim.settings import digest
from hdreg_sim.store.folder import claimed, command_line, new_folder, set_older_format_aside
from hdreg_sim.store.kept_code import as_seen_from, keep_sources
from hdreg_sim.store.ledger import Ledger
from hdreg_sim.store.manifest import checked_streams, environment, find_manifest, write_manifest
from hdreg_sim.store.segment import FORMAT
from hdreg_sim.store.shelf import FITS, Shelf, Store
from hdreg_sim.study.definition import Study

Folder = str | os.PathLike[str]
HISTORY = f"{FITS}/_studies"  # every config that was run in the folder
TABLE_FILES = [f"{name}.csv" for name in (*TABLES, "effects")]
ESTIMATES = "estimates.csv"
MOST_IN_BATCH = 20  # scenarios that a worker summarises at once
Progress = Callable[[str, float], None]  # told the stage, and the share of it that is done


def _say(notice: str) -> None:
    print(notice, file=sys.stderr)


def execute(
    study: Study,
    out: Folder | None,
    words: Sequence[Any],
    progress: Progress,
    open_results: Callable[[Path, list[Entry], Store], Any],
) -> Any:
    """`words` are those of the command, if there was one."""
    begun = time.perf_counter()
    progress("Preparing", 0.0)
    with one_thread():
        plan = [entry_of(scenario) for scenario in study.scenarios]
    for scenario, entry in zip(study.scenarios, plan):
        if target := scenario.settings.target_mcse:
            precision.check_target(target, entry)
    with ExitStack() as stack:
        pool = stack.enter_context(open_pool(study))
        out = study.out if out is None else out
        folder = new_folder(study.options.name) if out is None else Path(out)
        stack.enter_context(claimed(folder, "study"))
        again = command_line(*(words or [folder / "config.yaml"]), "--out", folder)
        resume = f"Finished work is saved. To go on: {again}"
        try:
            run = _Run(study, plan, folder, words, progress)
            computed = run.simulate(pool)
            fitted = time.perf_counter()
            run.summarise(pool)
            timings = {"fits": fitted - begun, "summary": time.perf_counter() - fitted}
            run.finish(pool, computed, timings)
            results = open_results(folder, plan, run.store)
            run.write_effects(results.effects)
            if study.options.report:
                progress("Writing the report", 0.0)
                results.report()
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(resume)
            raise
        except RunError as error:
            if blames_machine(error):
                raise RunError(f"{error}. {resume}") from error
            raise
        except OSError as error:
            raise RunError(
                f"cannot write to {folder}: {error.strerror or error}. {resume}"
            ) from error
    return results


class _Run:
    def __init__(
        self,
        study: Study,
        plan: list[Entry],
        folder: Path,
        words: Sequence[Any],
        progress: Progress,
    ) -> None:
        """Put the folder in order for this study."""
        self.study, self.plan, self.folder, self.progress = study, plan, folder, progress
        self.notices: list[str] = []
        theirs = [FITS, "config.yaml", "replay", ".report-files", *TABLE_FILES, *REPORT]
        for notice in set_older_format_aside(folder, theirs):
            _say(notice)
        earlier = find_manifest(folder)
        self.about = {
            "name": study.options.name,
            "question": study.options.question,
            "command": command_line(*(words or ["config.yaml"])),
            **self._presentation(earlier),
            "streams": checked_streams(folder, earlier),
            "contributors": earlier.get("contributors", []),
        }
        self.ledger = Ledger(folder)
        self.store = Store(folder, {entry.key for entry in plan})
        self._announce_changes(earlier)
        self._begin()

    def _presentation(self, earlier: dict[str, Any]) -> dict[str, Any]:
        """What `hdreg-sim report` has changed stays, unless the study now says otherwise itself."""
        own = self.study.options.as_config()
        if earlier.get("as_written") != own or earlier.get("name") != self.study.options.name:
            return {**own, "as_written": own}
        return {**{key: earlier[key] for key in own}, "as_written": own}

    def write_effects(self, effects: list[EffectRow]) -> None:
        if effects:
            self.ledger.write({"effects.csv": csv_files.as_csv([EffectRow._fields, *effects])})

    def _announce_changes(self, earlier: dict[str, Any]) -> None:
        old_plan: list[Entry] = []
        with suppress(InputError):
            old_plan = read_plan(self.folder, FORMAT) if earlier else []
        if earlier.get("name") == self.study.options.name:  # another study is no change of this one
            for notice in changes.refits(old_plan, self.plan, self.store):
                _say(notice)
        if changes.replaces(old_plan, self.plan):
            back = command_line(self.folder / earlier["study"], "--out", self.folder)
            _say(
                f"This replaces the tables of the last run here, whose fits are kept. To get them "
                f"back: {back}"
            )
        if retries := reopen_errors(self.store, self._wanted(range(len(self.plan)), most=True)):
            _say(
                f"Trying again the {sum(retries.values()):,} fit(s) of {some(retries)} that ended "
                "in an error."
            )

    def _begin(self) -> None:
        folder, study = self.folder, self.study
        sources = keep_sources(folder, study.sources)

        changed = [key for key, own in self.about["as_written"].items() if self.about[key] != own]
        config = study.config | {key: self.about[key] for key in changed}

        def config_for(place: Path) -> str:
            return as_yaml(config | as_seen_from(place, study.data_folder, sources))

        kept = config_for(folder / HISTORY)
        self.about["study"] = f"{HISTORY}/{digest(kept)}.yaml"
        (folder / HISTORY).mkdir(parents=True, exist_ok=True)
        write_whole(folder / self.about["study"], kept)
        self._write_manifest(status="unfinished")
        remove_report(self.ledger)
        self.ledger.clear(TABLE_FILES)  # they describe the last run
        self.ledger.remove_unedited([ESTIMATES])
        written = self.ledger.write({"config.yaml": config_for(folder)})
        self.about["config"] = written["config.yaml"].name
        write_plan(folder, self.plan)
        for file in self.store.damaged:
            file.unlink()
        if self.store.damaged:
            self.notices.append(f"Recomputed {len(self.store.damaged)} damaged file(s).")

    def _write_manifest(self, **fields: Any) -> None:
        write_manifest(self.folder, "study", **self.about, **fields)

    def _wanted(self, places: Sequence[int], most: bool = False) -> list[Wanted]:
        scenarios = self.study.scenarios
        if most:
            return [Wanted(scenarios[i], scenarios[i].settings.most_replicates) for i in places]
        return [Wanted(scenarios[i], self.plan[i].replicates) for i in places]

    def _fitting(self, share: float) -> None:
        if environment() not in self.about["contributors"]:
            self.about["contributors"].append(environment())
            self._write_manifest(status="unfinished")
        self.progress("Fitting", share)

    def simulate(self, pool: Pool) -> int:
        """Rounds of fits, until each scenario has its replicates or has met its target."""
        places, computed = list(range(len(self.plan))), 0
        while places:
            self.progress("Fitting", 0.0)
            block_size = self.study.options.block_size
            computed += fill(self.store, self._wanted(places), pool, block_size, self._fitting)
            places = [place for place in places if self._extend(place)]
            if places:
                write_plan(self.folder, self.plan)
        return computed

    def _extend(self, place: int) -> bool:
        """Raise a scenario's replicates, if its target asks for more."""
        entry, target = self.plan[place], self.study.scenarios[place].settings.target_mcse
        if not target:
            return False
        ratio = precision.shortfall(target, entry, self.store.shelves[entry.key])
        if ratio > 1 and entry.replicates < target.max:
            entry.replicates = precision.next_count(entry.replicates, ratio, target.max)
            return True
        if ratio > 1:
            self.notices.append(
                f"Scenario {entry.number} stopped at the cap of {target.max:,} replicates, with "
                f"{ratio:.2g} times the target error."
            )
        return False

    def summarise(self, pool: Pool) -> None:
        pyarrow.default_memory_pool().release_unused()  # what writing the fits has left
        work = [(entry, self.store.shelves[entry.key]) for entry in self.plan]
        step = min(MOST_IN_BATCH, 1 + len(work) // (4 * pool.size()))
        calls = [partial(_texts, work[first : first + step]) for first in range(0, len(work), step)]
        # A cluster's workers cannot read this folder, and threads would queue for the interpreter.
        in_workers = pool.reads_folder and len(calls) > 1
        batches = pool.map(calls, ordered=True) if in_workers else (call() for call in calls)

        def texts() -> Iterator[dict[str, str]]:
            self.progress("Summarising", 0.0)
            for done, batch in enumerate(batches, 1):
                yield from batch
                self.progress("Summarising", done / len(calls))

        csv_files.write_tables(self.ledger, self.study.swept, texts())

    def finish(self, pool: Pool, computed: int, timings: dict[str, float]) -> None:
        files = {name: self.folder / f"{name}.csv" for name in TABLES}
        self._write_manifest(
            status="complete",
            backend=pool.backend,
            workers=pool.size(),
            fits_computed=computed,
            timings=timings,
            notices=self.notices,
            table_sizes={
                name: file.stat().st_size for name, file in files.items() if file.exists()
            },
        )
        for notice in self.ledger.notices:
            _say(notice)


def _texts(batch: list[tuple[Entry, Shelf]]) -> list[dict[str, str]]:
    with one_thread():
        return [scenario_text(entry, shelf) for entry, shelf in batch]
