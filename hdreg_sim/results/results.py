"""A study's results folder, opened for reading. Nothing that it names is imported or unpickled."""

import json
import tempfile
import warnings
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError, unknown
from hdreg_sim.fitting.record import Axis, Field
from hdreg_sim.metrics.draws import Chunk
from hdreg_sim.results import csv_files, estimates, migration
from hdreg_sim.results.chunks import StoredFits
from hdreg_sim.results.effects import EffectRow, effects
from hdreg_sim.results.plan import PLAN, Entry, entry_from
from hdreg_sim.results.rows import TABLES
from hdreg_sim.results.summary import replicate_values, summarise
from hdreg_sim.settings import as_list
from hdreg_sim.store.ledger import Ledger
from hdreg_sim.store.manifest import read_manifest
from hdreg_sim.store.shelf import Reader, Shelf, Store

MOST_ESTIMATES = 200_000_000  # rows of the long form: about 20 GB as CSV


def read_plan(folder: Path, version: int) -> list[Entry]:
    read = migration.entry_from if version == 1 else entry_from
    try:
        return [read(stored) for stored in json.loads((folder / PLAN).read_bytes())]
    except (OSError, ValueError, TypeError, KeyError):
        raise InputError(
            f"{folder / PLAN} is missing or damaged; run the study again with --out {folder}"
        ) from None


def scenario_text(entry: Entry, shelf: Shelf) -> dict[str, str]:
    """Its lines of each table."""
    return csv_files.scenario_text([entry.number, *entry.values.values()], summarise(entry, shelf))


class Results:
    """The tables of a study as data frames, and its stored fits."""

    def __init__(
        self, folder: Path, plan: list[Entry] | None = None, store: Store | None = None
    ) -> None:
        self.folder, self.manifest = folder, read_manifest(folder)
        self.plan = plan or read_plan(folder, self.manifest["format_version"])
        self.swept = list(self.plan[0].values)
        self._store = store
        self.complete = "table_sizes" in self.manifest
        self._tables = folder if self._tables_are_whole() else self._derive_tables()

    def _tables_are_whole(self) -> bool:
        sizes = self.manifest.get("table_sizes", {})
        files = {self.folder / f"{name}.csv": sizes[name] for name in TABLES if name in sizes}
        return self.complete and all(
            file.is_file() and file.stat().st_size == size for file, size in files.items()
        )

    def _derive_tables(self) -> Path:
        """From the stored fits, into a temporary folder."""
        if self.manifest["format_version"] == 1:
            for entry in self.plan:
                migration.add_closed_forms(entry)
        self._scratch = tempfile.TemporaryDirectory()
        texts = (scenario_text(entry, self.store.shelves[entry.key]) for entry in self.plan)
        csv_files.write_tables(Ledger(Path(self._scratch.name)), self.swept, texts)
        return Path(self._scratch.name)

    @property
    def store(self) -> Store:
        self._store = self._store or Store(self.folder, {entry.key for entry in self.plan})
        return self._store

    def rows(self, table: str, terms: set[str] | None = None) -> Iterator[dict[str, Any]]:
        return csv_files.read_rows(self._tables / f"{table}.csv", terms)

    def table(self, name: str) -> Any:
        """One result table.

        Parameters
        ----------
        name : "summary", "comparisons", "paths", "diagnostics", "failures", "timings" or "effects"

        Returns
        -------
        A data frame with the columns of that CSV file; without rows if the study has none.

        Examples
        --------
        >>> results = hdreg_sim.run("collinear", ["replicates=20", "report=false"])
        >>> list(results.table("timings").columns)
        ['scenario', 'estimator', 'fits', 'seconds', 'ms_per_fit']
        """
        import pandas as pd

        if name == "effects":
            return pd.DataFrame(self.effects, columns=EffectRow._fields)
        if name not in TABLES:
            raise unknown("table", name, [*TABLES, "effects"])
        path = self._tables / f"{name}.csv"
        if path.exists():
            return csv_files.read_frame(path)
        return pd.DataFrame(columns=["scenario", *self.swept, *TABLES[name]._fields])

    @cached_property
    def asked(self) -> list[str]:
        """The metrics that the study names."""
        return list(dict.fromkeys(name for entry in self.plan for name in entry.metrics))

    @cached_property
    def effects(self) -> list[EffectRow]:
        if len(self.plan) == 1:
            return []
        terms = {term for entry in self.plan for term in entry.overall_terms}
        return effects(
            self.rows("summary", terms), self.rows("comparisons"), self.swept, self.asked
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

    def stored(self, entry: Entry, label: str, implied: Collection[Field] = ()) -> StoredFits:
        return StoredFits(entry, label, Reader(self.store.shelves[entry.key]), implied)

    def values(self, scenario: int, label: str, name: str, term: str) -> Array | None:
        """A term's `error` or `estimate`, or a metric's value, in each usable replicate."""
        return replicate_values(
            self.entry(scenario), label, self.store.shelves[self.entry(scenario).key], name, term
        )

    def sample(self, scenario: int, label: str, implied: Collection[Field] = ()) -> Chunk | None:
        """The first usable replicates of an estimator, for drawing; of a path, its first point."""
        return next(self.stored(self.entry(scenario), label, implied).chunks(range(1)), None)

    def lost_fits(self) -> list[str]:
        """A notice, if a finished study's files of fits have since been deleted or damaged."""
        lost = 0
        for entry in self.plan if self.complete else ():
            shelf = self.store.shelves[entry.key]
            for about in entry.estimators.values():
                lost += sum(map(len, shelf.missing(about.key, entry.replicates)))
        if not lost:
            return []
        return [
            f"{lost:,} of the study's fits are missing from {self.store.folder}, or damaged. Run "
            f"the study again with --out {self.folder} to restore them."
        ]

    def _fits_of(self, scenario: int | None, estimator: str | None) -> list[tuple[StoredFits, str]]:
        entries = self.plan if scenario is None else [self.entry(scenario)]
        labels = dict.fromkeys(label for entry in entries for label in entry.estimators)
        if estimator is not None and estimator not in labels:
            raise unknown("estimator", estimator, labels)
        for notice in self.lost_fits():
            warnings.warn(notice, stacklevel=3)
        found = [
            (self.stored(entry, label, estimates.IMPLIED), label)
            for entry in entries
            for label in entry.estimators
            if estimator in (None, label)
        ]
        return [(stored, label) for stored, label in found if stored.runs]

    def estimates(
        self, scenario: int | None, estimator: str | None, terms: Sequence[str] | None
    ) -> Iterator[dict[str, Any]]:
        """The long form's columns, a piece at a time."""
        fits = self._fits_of(scenario, estimator)
        known = [stored.entry.terms_on(Axis.TERM) for stored, _ in fits]
        for term in terms or ():
            if not any(term in own for own in known):
                raise unknown("term", term, dict.fromkeys(name for own in known for name in own))
        rows = sum(
            stored.entry.replicates * stored.points * len(terms or own)
            for (stored, _), own in zip(fits, known)
        )
        if rows > MOST_ESTIMATES:
            raise InputError(
                f"that is {rows:,} rows, more than the limit of {MOST_ESTIMATES:,}; choose some "
                "terms, a scenario or an estimator"
            )
        fields = estimates.long_fields([stored for stored, _ in fits])
        while fits:  # each is dropped once it is read, with the files that it holds
            yield from estimates.by_term(*fits.pop(0), fields, terms)

    def replicates(
        self,
        scenario: int | None = None,
        estimator: str | None = None,
        *,
        long: bool = False,
        terms: Sequence[str] | None = None,
    ) -> Any:
        """Every stored fit.

        Parameters
        ----------
        scenario : its number from 1; by default all of them
        estimator : its label; by default all of them
        long : give a row for each term, as `hdreg-sim export` does
        terms : the long form, for these terms only

        Returns
        -------
        A data frame with a row for each fit (for each point, of a path): the swept keys, `status`,
        the record's single numbers such as `lam`, the coefficients under their terms' names, and
        any other field as `field[term]`, such as `se[x1]`, `lower[x1]` and `truth[x1]`.

        Examples
        --------
        >>> results = hdreg_sim.run("collinear", ["replicates=20", "report=false"])
        >>> results.replicates(estimator="ols")[["replicate", "x1", "se[x1]"]].shape
        (20, 3)
        """
        import pandas as pd

        if long or terms:
            wanted = as_list(terms) if terms else None
            parts = [pd.DataFrame(own) for own in self.estimates(scenario, estimator, wanted)]
        else:
            parts = [estimates.by_fit(*own) for own in self._fits_of(scenario, estimator)]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
