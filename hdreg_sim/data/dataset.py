"""From a table to a design matrix and a response."""

import re
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hdreg_sim.data.source import Source
from hdreg_sim.data.table import PROSTATE, Table, read_table
from hdreg_sim.errors import InputError, some, unknown
from hdreg_sim.settings import LARGEST

Array = NDArray[Any]
IDENTIFIER = re.compile(r"(?i)(.*[_ .])?(id|lp\.?|row|rowid|index|obs|no\.?|nr\.?)|id[_ .].*")
TRAINING = {
    "train",
    "training",
    "true",
    "t",
    "1",
    "yes",
    "y",
    "verdadero",
    "sí",
    "si",
    "prawda",
    "tak",
}
TESTING = {"test", "testing", "false", "f", "0", "no", "n", "falso", "fałsz", "nie"}
ANSWERS = {"true", "false", "yes", "no"}
MAX_ENTRIES = 200_000_000


@dataclass(frozen=True)
class Rows:
    X: Array  # NaN in the rows that are not `complete`
    y: Array | None
    complete: Array


def open_table(source: Source, folder: Path, file: str | None = None) -> Table:
    path = folder / str(file or source.file)
    if (file or source.file) == "prostate" and not path.is_file():
        return read_table(PROSTATE)
    return read_table(path, sheet=source.sheet, decimal=source.decimal, encoding=source.encoding)


class Dataset:
    """The complete training rows as X and y, and the coding that other rows must follow."""

    def __init__(self, table: Table, source: Source) -> None:
        self.table, self.source, self.notes = table, source, list(table.notes)
        self.model: Any = None
        self.declared = set(table.find(source.factors or ()))
        self._choose_columns()
        training = self._training_rows()
        self.levels: dict[str, list[str]] = {}
        found = zip(self.inputs, table.find(self.inputs))
        self.numeric = {
            name: table.is_numeric(column) and name not in self.declared for name, column in found
        }
        columns, complete = self._columns(table, self.inputs + self.outputs)
        if not complete.all():
            lines = some(table.lines[row] for row in np.flatnonzero(~complete))
            self.notes.append(
                f"Dropped {(~complete).sum()} of {len(complete)} rows with missing values (lines "
                f"{lines})."
            )
        used = complete & training
        if used.sum() < 2:
            empty = [name for name, values in columns.items() if pd.isna(values).all()]
            cause = f"; these columns are empty: {some(empty)}" if empty else ""
            raise InputError(f"{table.source} has {used.sum()} complete training row(s){cause}")
        self._code(columns, used)
        rows = self.encode(table, response=bool(self.outputs))
        self.X, self.lines = rows.X[used], [table.lines[row] for row in np.flatnonzero(used)]
        self.y = np.zeros(used.sum()) if rows.y is None else rows.y[used]
        held = complete & ~training
        if source.train_column and not held.any():
            raise InputError(f"{table.source}: every test row has missing values")
        self.test = (
            Rows(rows.X[held], rows.y[held], held[held])
            if rows.y is not None and held.any()
            else None
        )

    def _choose_columns(self) -> None:
        table, source = self.table, self.source
        aside = {
            *table.find(source.exclude or ()),
            *table.find(filter(None, [source.train_column])),
        }
        self.outputs = table.find([source.response]) if source.response else []
        self.inputs = [
            name for name in table.columns if name not in aside and name not in self.outputs
        ]
        wanted = source.formula or "."
        if re.search(r"(?<![\w.])\.(?![\w.])", wanted):
            left_out = {
                n for n in self.inputs if n not in self.declared and self._carries_nothing(n)
            }
            left_out -= set(re.findall(r"[\w.]+", wanted))
            self.inputs = [name for name in self.inputs if name not in left_out]
            if left_out:
                self.notes.append(f"Left out as identifiers or empty: {some(sorted(left_out))}.")
        if source.formula:
            from hdreg_sim.data.formula import Model

            every = list(table.columns)
            response = table.find(Model(source.formula, every, self.inputs).outputs)
            self.model = Model(source.formula, every, [n for n in self.inputs if n not in response])
            self.inputs, self.outputs = self.model.inputs, self.model.outputs
            if both := set(response) & set(table.find(self.inputs)):
                raise InputError(f"formula '{source.formula}': '{both.pop()}' is on both sides")
            if "Intercept" in self.inputs:
                raise InputError("formulas reserve the name 'Intercept'; rename that column")
            self.declared = {
                n
                for n, found in zip(self.inputs, table.find(self.inputs))
                if found in self.declared
            }
            self.declared.update(self.model.factors)
        if not self.inputs:
            raise InputError(f"{table.source} has no column left to predict from")

    def _carries_nothing(self, name: str) -> bool:
        """An empty column, or one that only tells the rows apart."""
        values = self.table.columns[name]
        numeric = self.table.is_numeric(name)
        if numeric and not IDENTIFIER.fullmatch(name):
            return bool(pd.isna(values).all())
        present = values[pd.notna(values)]
        distinct = len(pd.unique(present))
        if values.dtype == float:
            return bool(distinct == len(present) and (present % 1 == 0).all())
        return distinct == len(present) or (distinct > 20 and distinct > len(present) / 2)

    def _training_rows(self) -> Array:
        if not self.source.train_column:
            return np.ones(len(self.table.lines), bool)
        (name,) = self.table.find([self.source.train_column])
        words = [str(word or "").lower() for word in self.table.labels(name)]
        for row, word in enumerate(words):
            if word not in TRAINING and word not in TESTING:
                raise InputError(
                    f"{self.table.where(row)}: '{word}' in column '{name}' must be train or test, "
                    "true or false, or 1 or 0"
                )
        training = np.array([word in TRAINING for word in words])
        if training.all():
            raise InputError(f"column '{name}' marks no row for testing")
        return training

    def _columns(self, table: Table, names: list[str]) -> tuple[dict[str, Array], Array]:
        columns = {
            name: table.numbers(column) if self.numeric.get(name, True) else table.labels(column)
            for name, column in zip(names, table.find(names))
        }
        for name, values in columns.items():
            if values.dtype != float and {word.lower() for word in set(values) - {None}} <= ANSWERS:
                columns[name] = np.array([word and word.lower() for word in values], object)
        return columns, ~np.any([pd.isna(values) for values in columns.values()], axis=0)

    def _code(self, columns: dict[str, Array], used: Array) -> None:
        """Fix the levels, the names and the terms, from the training rows alone."""
        for name in (name for name in self.inputs if not self.numeric[name]):
            levels = sorted(set(columns[name][used]), key=_natural)
            if name not in self.declared:
                if len(levels) == used.sum() > 2:
                    raise InputError(
                        f"'{name}' differs in every row, so it is an identifier, not a factor"
                    )
                for one, other in pairwise(levels):
                    if one.casefold() == other.casefold():
                        raise InputError(
                            f"'{name}' has the levels '{one}' and '{other}'. Spell them alike, or "
                            "name the column in --factors to keep them apart"
                        )
            self.levels[name] = levels
        for written, level in self.source.reference.items():
            name = next((n for n in self.levels if n.casefold() == written.casefold()), "")
            if not name:
                raise unknown("factor", written, self.levels)
            level = level.lower() if set(self.levels[name]) <= ANSWERS else level
            if level not in self.levels[name]:
                raise unknown(f"level of {name}:", level, self.levels[name])
            self.levels[name].sort(key=lambda other: other != level)
        if used.sum() * (len(self.inputs) + sum(map(len, self.levels.values()))) > MAX_ENTRIES:
            raise InputError(f"the design would have more than {MAX_ENTRIES:,} entries")
        self.terms: dict[str, list[int]] = {}
        self.needs: list[tuple[str, str]] = []
        self.intercept = self.model.intercept if self.model else True
        self.response = self.outputs[0] if self.outputs else ""
        if self.model:
            self._code_formula(self._frame(columns, used))
        else:
            self.names: list[str] = []
            for name in self.inputs:
                new = (
                    [f"{name}[T.{level}]" for level in self.levels[name][1:]]
                    if name in self.levels
                    else [name]
                )
                self.terms[name] = list(range(len(self.names), len(self.names) + len(new)))
                self.names += new
        self.terms = {term: places for term, places in self.terms.items() if places}
        self.needs = [pair for pair in self.needs if set(pair) <= set(self.terms)]
        if not self.names:
            raise InputError("the model has no predictor that varies")
        if reserved := {"intercept", "all"} & set(self.names):
            raise InputError(
                f"the name '{reserved.pop()}' is taken by the result tables; rename that column"
            )

    def _code_formula(self, frame: Any) -> None:
        self.model.learn(frame)
        self.frame, spec, skip = frame, self.model.spec, int(self.intercept)
        self.names, self.response = (
            list(spec.column_names[skip:]),
            self.model.response_spec.column_names[0],
        )
        terms = {str(term): term for term in spec.terms if term.degree}
        self.terms = {
            name: [j - skip for j in spec.term_indices[term]] for name, term in terms.items()
        }
        crossed = [name for name, term in terms.items() if term.degree > 1]
        self.needs = [
            (a, b) for a in crossed for b in terms if set(terms[b].factors) < set(terms[a].factors)
        ]
        for name in crossed:
            factors = [
                n
                for f in self.model.categorical(terms[name])
                for n in spec.factor_variables[f]
                if n in self.levels
            ]
            seen = set(frame[factors].itertuples(index=False, name=None))
            empty = [
                "/".join(cell)
                for cell in product(*(self.levels[n] for n in factors))
                if cell not in seen
            ]
            if len(factors) > 1 and empty:
                self.notes.append(f"Empty cell(s) of {name}: {some(empty)}.")

    def _frame(self, columns: dict[str, Array], rows: Array) -> Any:
        return pd.DataFrame(
            {
                name: pd.Categorical(values[rows], self.levels[name])
                if name in self.levels
                else values[rows]
                for name, values in columns.items()
            }
        )

    def encode(self, table: Table, *, response: bool = False) -> Rows:
        """Another table's rows in order, coded as in training. Columns are matched by name."""
        columns, complete = self._columns(table, self.inputs + self.outputs * response)
        for name, levels in self.levels.items():
            strange = complete & ~pd.Index(columns[name]).isin(levels)
            if strange.any():
                row = int(strange.argmax())
                raise InputError(
                    f"{table.where(row)}: level '{columns[name][row]}' of '{name}' is not in the "
                    "training rows"
                )
        values = np.full((len(complete), len(self.names) + response), np.nan)
        p = len(self.names)
        if not self.model:
            for name, places in self.terms.items():
                column = columns[name][:, None]
                values[:, places[0] : places[-1] + 1] = (
                    column == np.array(self.levels[name][1:], object)
                    if name in self.levels
                    else column
                )
            if response:
                values[:, p] = columns[self.response]
            values[~complete] = np.nan
        elif complete.any():
            frame = self._frame(columns, complete)
            values[complete, :p] = self.model.apply(frame)[:, int(self.intercept) :]
            if response:
                values[complete, p:] = self.model.apply(frame, self.model.response_spec)
        for row, j in np.argwhere(complete[:, None] & ~(np.abs(values) < LARGEST))[:1]:
            raise InputError(
                f"{table.where(row)}: {[*self.names, self.response][j]} is {values[row, j]}"
            )
        return Rows(values[:, :p], values[:, p] if response else None, complete)

    def sum_coded(self) -> Array:
        """X with sum-to-zero contrasts, or columns that span the same space term by term."""
        if self.model:
            return self.model.sum_coded(self.frame)[:, int(self.intercept) :]
        X = self.X.copy()
        for name, levels in self.levels.items():
            X[:, self.terms.get(name, [])] -= 1 / len(levels)
        return X


def _natural(level: str) -> tuple[Any, ...]:
    """Sorts dose2 before dose10, and ignores case."""
    parts = re.split(r"(\d+)", level.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], level
