"""A study's results folder, opened for reading. Nothing that it names is imported or unpickled."""

import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hdreg_sim.engine.folder import read_manifest
from hdreg_sim.engine.store import Reader, Store
from hdreg_sim.errors import InputError, unknown
from hdreg_sim.estimators.base import STATUSES
from hdreg_sim.metrics.draws import Chunk
from hdreg_sim.results import tables
from hdreg_sim.results.plan import Entry, read_plan
from hdreg_sim.results.stored import Stored
from hdreg_sim.results.summary import TABLES, Summary
from hdreg_sim.study.scenario import Builder, Scenario


def _rebuilt(entry: Entry, folder: Path) -> Scenario | None:
    """The scenario again, for closed forms; None if that would take a file or code."""
    estimators = {label: about["settings"] for label, about in entry.estimators.items()}
    plain = {
        k: {"method": "lasso"} if v["method"] == "plug-in" else v for k, v in estimators.items()
    }
    metrics = [metric for metric in entry.settings["metrics"] if isinstance(metric, str)]
    config = {
        **entry.settings,
        "estimators": plain,
        "metrics": metrics,
        "contrasts": entry.contrasts,
    }
    if "_target_" in repr(config) or str(
        config["dgp"].get("design", {}).get("kind")
    ).lower().strip() in ("data", "function"):
        return None
    try:
        return Builder(folder).scenario(entry.number, entry.values, config)
    except InputError:
        return None


class Results:
    """The tables of a study as data frames, and its stored fits."""

    def __init__(
        self, folder: Path, plan: list[Entry] | None = None, store: Store | None = None
    ) -> None:
        self.folder, self.manifest = folder, read_manifest(folder)
        self.plan = plan or read_plan(folder)
        self.swept = list(self.plan[0].values)
        self._store, self._tables = store, folder
        sizes = self.manifest.get("table_sizes")
        self.complete = sizes is not None
        files = {name: folder / f"{name}.csv" for name in sizes or () if name in TABLES}
        if sizes is None or any(
            not f.is_file() or f.stat().st_size != sizes[n] for n, f in files.items()
        ):
            self._scratch = tempfile.TemporaryDirectory()
            self._tables = Path(self._scratch.name)
            tables.write_tables(self._tables, self.swept, map(self._summarise, self.plan))

    def _summarise(self, entry: Entry) -> dict[str, str]:
        rows = Summary(entry, self.store.shelves[entry.key], _rebuilt(entry, self.folder)).compute()
        return tables.scenario_text([entry.number, *entry.values.values()], rows)

    @property
    def store(self) -> Store:
        self._store = self._store or Store(self.folder, {entry.key for entry in self.plan})
        return self._store

    def rows(self, table: str, terms: set[str] | None = None) -> Iterator[dict[str, Any]]:
        return tables.read_rows(self._tables / f"{table}.csv", terms)

    def table(self, name: str) -> Any:
        """summary, comparisons, paths, diagnostics, failures or timings, as a data frame."""
        import pandas as pd

        if name not in TABLES:
            raise unknown("table", name, TABLES)
        path = self._tables / f"{name}.csv"
        return (
            tables.read_frame(path)
            if path.exists()
            else pd.DataFrame(columns=["scenario", *self.swept, *TABLES[name]])
        )

    @cached_property
    def summary(self) -> Any:
        return self.table("summary")

    @cached_property
    def comparisons(self) -> Any:
        return self.table("comparisons")

    @cached_property
    def paths(self) -> Any:
        return self.table("paths")

    def entry(self, scenario: int) -> Entry:
        if not 1 <= scenario <= len(self.plan):
            raise InputError(f"scenario must be from 1 to {len(self.plan)}, not {scenario}")
        return self.plan[scenario - 1]

    def sample(self, scenario: int, label: str) -> Chunk | None:
        """The first usable replicates of an estimator, for drawing."""
        entry = self.entry(scenario)
        return next(Stored(entry, label, Reader(self.store.shelves[entry.key])).chunks(), None)

    def replicates(self, scenario: int | None = None, estimator: str | None = None) -> Any:
        """A row for each stored fit: its status, tuning, losses and coefficients."""
        import pandas as pd

        parts = []
        for entry in self.plan if scenario is None else [self.entry(scenario)]:
            if estimator is not None and estimator not in entry.estimators:
                raise unknown("estimator", estimator, entry.estimators)
            reader = Reader(self.store.shelves[entry.key])
            for label, about in entry.estimators.items():
                runs = list(reader.shelf.runs(about["key"], entry.replicates))
                if runs and estimator in (None, label):
                    numbers, fits = reader.read(about["key"], runs)
                    lead = {"scenario": entry.number, **entry.values, "estimator": label}
                    lead["replicate"] = np.repeat(numbers + 1, len(fits["coef"]) // len(numbers))
                    scalars = {name: values for name, values in fits.items() if values.ndim == 1}
                    scalars["status"] = np.array(STATUSES)[fits["status"]]
                    coef = pd.DataFrame(fits["coef"], columns=entry.terms[: entry.p + 1])
                    parts.append(pd.concat([pd.DataFrame({**lead, **scalars}), coef], axis=1))
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
