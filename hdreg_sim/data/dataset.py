"""From a table to a design matrix and a response."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hdreg_sim.array_type import Array
from hdreg_sim.data import identifiers
from hdreg_sim.data.columns import DataTable
from hdreg_sim.data.dates import DURATION
from hdreg_sim.data.source import Source
from hdreg_sim.data.variables import Variable
from hdreg_sim.errors import InputError, some, unknown
from hdreg_sim.settings import LARGEST

TRAINING = ["train", "training", "true", "t", "1", "yes", "y"]
TRAINING += ["verdadero", "sí", "si", "prawda", "tak"]  # in Spanish and Polish
TESTING = ["test", "testing", "false", "f", "0", "no", "n", "falso", "fałsz", "nie"]
MOST_REFERENCES = 100  # that a note lists; genetic data have thousands of factors
MAX_ENTRIES = 200_000_000


@dataclass(frozen=True)
class CodedRows:
    X: Array  # NaN in the rows that are not `complete`
    y: Array | None
    complete: Array
    notes: list[str]
    places: Array  # of the rows in their table, from 0
    groups: Array | None = None  # of test rows, from 0


class Dataset:
    """The complete training rows as X, y and `groups`, and the coding that other rows follow.

    `cautions` say what was left out or assumed. `notes` has those, and the reference levels.
    """

    def __init__(self, table: DataTable, source: Source) -> None:
        self.source = source
        self.cautions = list(table.notes)
        self.model: Any = None
        self._choose_columns(table)
        columns = self._read(table, response=True)
        numbers = [values for values in columns.values() if values.dtype == float]
        self.cautions += identifiers.totals_notes(table, numbers)
        training = self._training_rows(table)
        if source.group:
            group = table.find(source.group)
            columns[group] = Variable(table, group, declared=True).read(table)
        used = self._complete_rows(table, columns, training)
        self.groups = pd.factorize(columns[group][used])[0] if source.group else None
        self._trained_groups = set(columns[group][used]) if source.group else set()
        self._learn(table, columns, used)
        values = self._code(columns, used, response=True)
        if not (values.min() > -LARGEST and values.max() < LARGEST):
            row, j = np.argwhere(~(np.abs(values) < LARGEST))[0]
            name = [*self.names, self.response][j]
            raise InputError(f"{table.where(used.nonzero()[0][row])}: {name} is {values[row, j]}")
        self.X = np.ascontiguousarray(values[:, : len(self.names)])
        self.y = values[:, -1].copy() if self.outputs else np.zeros(len(values))
        self.places = np.flatnonzero(used)
        self.test = self.test_rows(table, ~training) if source.train_column else None
        if self.test:
            self.cautions += [note for note in self.test.notes if note not in table.notes]
        self.notes = self.cautions + self._reference_notes()

    def _choose_columns(self, table: DataTable) -> None:
        source = self.source
        declared = {table.find(name) for name in source.factors or ()}
        excluded = {table.find(name) for name in source.exclude or ()}
        roles = {table.find(name) for name in (source.train_column, source.group) if name}
        self.outputs = [table.find(source.response)] if source.response else []
        aside = excluded.union(roles, self.outputs)
        offered = [name for name in table.columns if name not in aside]
        idle = {n for n in offered if n not in declared and identifiers.carries_nothing(table, n)}
        self.inputs = [name for name in offered if name not in idle]
        if source.formula:
            from hdreg_sim.data.formula import Model

            self.model = Model(source.formula, table, offered, idle)
            self.inputs = self.model.inputs
            self.outputs = self.model.outputs
            declared |= self.model.factors
            idle = self.model.left_out
        if source.group and table.find(source.group) in self.inputs + self.outputs:
            raise InputError(f"'{source.group}' gives the groups, so it cannot be in the model")
        if idle:
            self.cautions.append(f"Left out as identifiers or empty: {some(sorted(idle))}.")
        if not self.inputs:
            raise InputError(f"{table.source} has no column left to predict from")
        if not source.group:
            self.cautions += identifiers.identifier_notes(
                table, {*self.inputs}, excluded | declared
            )
        self.variables = {
            name: Variable(table, name, name in declared, source.na_level)
            for name in self.inputs + self.outputs
        }
        for name in self.outputs:
            self.variables[name].is_factor = False
        for name, variable in self.variables.items():
            if variable.formats:
                since = "" if DURATION in variable.formats else " since 1970-01-01"
                self.cautions.append(f"'{name}' is a number of days{since}, unless in --factors.")

    def _read(self, table: DataTable, response: bool) -> dict[str, Array]:
        names = self.inputs + self.outputs if response else self.inputs
        return {name: self.variables[name].read(table) for name in names}

    def _training_rows(self, table: DataTable) -> Array:
        if not self.source.train_column:
            return np.ones(len(table.lines), bool)
        name = table.find(self.source.train_column)
        words = [str(word).lower() for word in Variable(table, name, declared=True).read(table)]
        why = "must be train or test, true or false, or 1 or 0"
        table.refuse(name, ~np.isin(words, TRAINING + TESTING), why)
        if not np.isin(words, TESTING).any():
            raise InputError(f"column '{name}' marks no row for testing")
        return np.isin(words, TRAINING)

    def _complete_rows(self, table: DataTable, columns: dict[str, Array], rows: Array) -> Array:
        gaps = {name: pd.isna(values) & rows for name, values in columns.items()}
        used = rows & ~np.any(list(gaps.values()), axis=0)
        cause = ""
        if (rows & ~used).any():
            cause = f" Dropped {_describe(table, rows, gaps)}."
            if any(self.variables[name].is_factor and gaps[name].any() for name in self.inputs):
                cause += " --na-level keeps a factor's missing values as a level."
            self.cautions.append(cause.strip())
        if used.sum() < 2:
            raise InputError(f"{table.source} has {used.sum()} complete training row(s).{cause}")
        return used

    def _learn(self, table: DataTable, columns: dict[str, Array], used: Array) -> None:
        """Fix the levels, the names and the terms, from the training rows alone."""
        factors = {name: one for name, one in self.variables.items() if one.is_factor}
        references = {table.find(name): level for name, level in self.source.reference.items()}
        if others := references.keys() - factors.keys():
            raise unknown("factor", min(others), factors)
        for name, factor in factors.items():
            factor.learn_levels(columns[name][used], references.get(name))
        self.levels = {name: factor.levels for name, factor in factors.items()}
        if used.sum() * (len(self.inputs) + sum(map(len, self.levels.values()))) > MAX_ENTRIES:
            raise InputError(f"the design would have more than {MAX_ENTRIES:,} entries")
        self.intercept = self.model.intercept if self.model else True
        self.response = self.model.response.name if self.model else "".join(self.outputs)
        self.names: list[str] = []
        places = {}
        if self.model:
            self.model.learn(self._frame(columns, used))
            self.names = self.model.names
            places = self.model.places
            self.cautions += self.model.empty_cells()
        else:
            for name in self.inputs:
                dummies = [f"{name}[T.{level}]" for level in self.levels.get(name, [])[1:]]
                start = len(self.names)
                self.names += dummies if name in factors else [name]
                places[name] = list(range(start, len(self.names)))
        self.terms: dict[str, list[int]] = {term: js for term, js in places.items() if js}
        needs = self.model.needs if self.model else []
        self.needs = [(a, b) for a, b in needs if a in self.terms and b in self.terms]
        if not self.names:
            raise InputError("the model has no predictor that varies")
        if taken := {"intercept", "all"} & set(self.names):
            raise InputError(f"the result tables use the name '{min(taken)}'; rename that column")

    def _reference_notes(self) -> list[str]:
        references = [f"{name} = {levels[0]}" for name, levels in self.levels.items()]
        if self.model:
            references = self.model.references()
        return [f"Reference levels: {some(references, MOST_REFERENCES)}."] if references else []

    def _frame(self, columns: dict[str, Array], rows: Array) -> Any:
        known = [name for name in self.variables if name in columns]
        return pd.DataFrame({n: self.variables[n].as_series(columns[n][rows]) for n in known})

    def _code(self, columns: dict[str, Array], rows: Array, response: bool) -> Array:
        """These rows of the design matrix, with the response as a last column if asked."""
        if self.model:
            return self.model.apply(self._frame(columns, rows), response)
        parts = []
        for name in self.inputs + self.outputs if response else self.inputs:
            values = columns[name][rows]
            if name in self.levels:  # one row of indicators for each level but the first
                values = values == np.array(self.levels[name][1:], object)[:, None]
            parts.append(values)
        return np.vstack(parts, dtype=float).T

    def encode(self, table: DataTable, response: bool = False, rows: Any = True) -> CodedRows:
        """Another table's rows in order, coded as in training. Columns are matched by name."""
        rows = np.broadcast_to(rows, len(table.lines))
        columns = self._read(table, response)
        missing = {name: pd.isna(values) & rows for name, values in columns.items()}
        new = {
            name: rows & ~missing[name] & ~pd.Index(columns[name]).isin(levels)
            for name, levels in self.levels.items()
        }
        usable = rows & ~np.any([*missing.values(), *new.values()], axis=0)
        values = np.full((len(rows), len(self.names) + int(response)), np.nan)
        if usable.any():
            values[usable] = self._code(columns, usable, response)
        undefined = dict(zip([*self.names, self.response], usable & ~(np.abs(values.T) < LARGEST)))
        complete = usable & ~np.any(list(undefined.values()), axis=0)
        values[~complete] = np.nan
        notes = list(table.notes)
        outcome = "Not tested" if response else "Not predicted"
        for why, faults in (
            ("missing values", missing),
            ("a level that is not in the training rows", new),
            ("a term that is undefined, or has a level not in the training rows", undefined),
        ):
            if np.any(list(faults.values())):
                notes.append(f"{outcome}: {_describe(table, rows, faults, why)}.")
        y = values[:, -1] if response else None
        return CodedRows(values[:, : len(self.names)], y, complete, notes, np.arange(len(rows)))

    def test_rows(self, table: DataTable, rows: Any = True) -> CodedRows:
        """Those of a table's rows on which predictions can be scored."""
        coded = self.encode(table, bool(self.outputs), rows)
        kept = coded.complete
        if not kept.any():
            raise InputError(" ".join([f"{table.source} has no complete test row.", *coded.notes]))
        y = None if coded.y is None else coded.y[kept]
        notes, groups = coded.notes, None
        if self.source.group:
            name = table.find(self.source.group)
            labels = Variable(table, name, declared=True).read(table)[kept]
            groups = pd.factorize(labels, use_na_sentinel=False)[0]
            if shared := sorted(self._trained_groups.intersection(labels)):
                notes.append(
                    f"The groups {some(shared)} have training and test rows, so the test error is "
                    "too low for a new group."
                )
        return CodedRows(coded.X[kept], y, kept[kept], notes, coded.places[kept], groups)

    def sum_coded(self) -> Array:
        """X with sum-to-zero contrasts, or columns that span the same space term by term."""
        if self.model:
            return self.model.sum_coded()
        X = self.X.copy()
        for name, levels in self.levels.items():
            X[:, self.terms.get(name, [])] -= 1 / len(levels)
        return X


def _describe(
    table: DataTable, rows: Array, faults: dict[str, Array], why: str = "missing values"
) -> str:
    """How many of the rows have a fault, in which columns (the worst first), and on which lines."""
    counts = pd.Series({name: wrong.sum() for name, wrong in faults.items() if wrong.any()})
    worst = some(f"{name} ({n})" for name, n in counts.nlargest(len(counts)).items())
    lines = np.array(table.lines)[np.any(list(faults.values()), axis=0)]
    place = f"{table.source}, line{'s' if len(lines) > 1 else ''} {some(lines)}"
    return f"{len(lines)} of {rows.sum()} rows with {why}, in {worst} ({place})"
