"""A user's table with typed columns, whatever the file's format."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hdreg_sim.data.cells import MAX_BYTES, Cells, from_text, from_workbook
from hdreg_sim.data.numbers import MISSING_WORD, Reading
from hdreg_sim.errors import InputError, unknown
from hdreg_sim.files import read_bytes

PROSTATE = Path(__file__).with_name("prostate.csv")
UNNAMED = re.compile(r"|Unnamed: \d+|\.\.\.1|__index_level_0__")


def _loosely(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


@dataclass
class Table:
    """Columns of floats (NaN where missing) or of text (None where missing)."""

    source: str
    columns: dict[str, Any]
    lines: list[Any]  # where each row is in the source
    notes: list[str] = field(default_factory=list)
    # Why a column cannot be read as numbers. It matters only if the column is used so.
    problems: dict[str, str] = field(default_factory=dict)
    # The text of numeric columns that are codes: 01 is not 1, and 1.10 is not 1.1.
    spellings: dict[str, Any] = field(default_factory=dict)
    gaps: list[int] = field(default_factory=list)  # lines among the rows that hold none

    def where(self, row: int) -> str:
        return f"{self.source}, line {self.lines[row]}"

    def find(self, names: Iterable[str]) -> list[str]:
        """The columns meant, whatever their letter case and spacing."""
        similar: dict[str, list[str]] = {}
        for column in self.columns:
            similar.setdefault(_loosely(column), []).append(column)
        found = []
        for name in names:
            matches = [name] if name in self.columns else similar.get(_loosely(name), [])
            if len(matches) != 1:
                raise InputError(f"{self.source}: {unknown('column', name, self.columns)}")
            found += matches
        return found

    def is_numeric(self, name: str) -> bool:
        return name in self.problems or self.columns[name].dtype == float

    def numbers(self, name: str) -> Any:
        values = self.columns[name]
        if name in self.problems:
            raise InputError(self.problems[name])
        if values.dtype != float:
            row = int(pd.notna(values).argmax())
            raise InputError(
                f"{self.where(row)}: '{values[row]}' in column '{name}' is not a number"
            )
        return values

    def labels(self, name: str) -> Any:
        values = self.spellings.get(name, self.columns[name])
        if values.dtype != float:
            return values
        return np.array([None if np.isnan(v) else f"{v:.15g}" for v in values], object)


def _names(header: list[str], source: str) -> list[str]:
    names = [unicodedata.normalize("NFC", name) for name in header]
    for name, count in Counter(names).items():
        if count > 1 and not UNNAMED.fullmatch(name):
            raise InputError(f"{source}: {count} columns are called '{name}'")
    return names


def _typed(cells: Cells, source: str, decimal: str | None) -> Table:
    table = Table(source, {}, cells.lines, cells.notes, gaps=cells.gaps)
    readings = {}
    for j, (name, text) in enumerate(zip(_names(cells.header, source), cells.columns())):
        reading = Reading.of(text)
        if not UNNAMED.fullmatch(name):
            readings[name] = reading
        elif not readings and not reading.missing.any():
            table.notes.append("The unnamed first column holds row names, and was left out.")
        elif not reading.missing.all():
            raise InputError(f"{source}: column {j + 1} has data but no name")
    marks = {name: reading.marks() for name, reading in readings.items() if reading.numeric}
    in_file = set().union(*marks.values())
    for name, reading in readings.items():
        if name in marks:
            stored = marks[name] if not cells.separator else None  # a workbook's own numbers
            choices = stored or ({decimal} if decimal else marks[name] or in_file)
            values = reading.values[
                max(choices or ".", key=lambda m: np.isfinite(reading.values[m]).sum())
            ]
            if not (problem := _problem(reading, values, bool(len(choices) == 1), cells.separator)):
                table.columns[name] = values
                if reading.is_code(values):
                    table.spellings[name] = _words(reading)
                continue
            row, why = problem
            cell = f"'{reading.text[row]}' in column '{name}'"
            table.problems[name] = f"{table.where(row)}: {cell} {why}"
        table.columns[name] = _words(reading)
    return table


def _words(reading: Reading) -> Any:
    cells = (" ".join(cell.rstrip("\0").split()) for cell in reading.text.to_pylist())
    words = [unicodedata.normalize("NFC", cell) for cell in cells]
    return np.array([None if word.lower() in MISSING_WORD else word for word in words], object)


def _problem(
    reading: Reading, values: Any, settled: bool, separator: str
) -> tuple[int, str] | None:
    if reading.words.any():
        why = "is not a number. Correct it, leave it empty, or name the column in --factors"
        return int(reading.words.argmax()), why
    unread = np.isnan(values) & ~reading.missing
    if unread.any():
        return int(unread.argmax()), "has another decimal mark than the rest"
    row = None if settled else reading.first_ambiguous()
    if row is None:
        return None
    # 1.200 beside 950 looks grouped; a column of three decimals throughout does not.
    uneven = separator != "," and (reading.values["."] == reading.values[","]).any()
    if "," in str(reading.text[row]) or separator == ";" or uneven:
        return (
            row,
            "could have decimals or grouped thousands. Say which with --decimal . or --decimal ,",
        )
    return None


def from_frame(frame: Any, source: str = "the data") -> Table:
    table = Table(source, {}, list(range(1, len(frame) + 1)))
    for name, (_, series) in zip(_names(list(map(str, frame.columns)), source), frame.items()):
        if UNNAMED.fullmatch(name):
            continue
        if pd.api.types.is_numeric_dtype(series) and not pd.api.types.is_bool_dtype(series):
            table.columns[name] = values = series.to_numpy(float, na_value=np.nan)
            if np.isinf(values).any():
                table.problems[name] = (
                    f"{table.where(np.isinf(values).argmax())}: '{name}' is infinite"
                )
            continue
        words = [None if gone else str(value) for value, gone in zip(series, series.isna())]
        table.columns[name] = np.array(words, object)
        if not isinstance(series.dtype, pd.CategoricalDtype):
            text = pa.chunked_array([[word or "" for word in words]], pa.large_string())
            typed = _typed(Cells([name], text, table.lines, ",", [], []), source, None)
            for part in ("columns", "problems", "spellings"):
                getattr(table, part).update(getattr(typed, part))
    return table


def as_parquet(frame: Any) -> bytes:
    """A file that reads back as this data frame does, whatever its columns' types."""
    table = from_frame(frame)
    kept = {
        str(name) for name, kind in frame.dtypes.items() if isinstance(kind, pd.CategoricalDtype)
    }
    columns = {name: table.spellings.get(name, values) for name, values in table.columns.items()}
    return bytes(
        pd.DataFrame(columns).astype(dict.fromkeys(kept & columns.keys(), "category")).to_parquet()
    )


def read_table(
    path: Path, *, sheet: str | None = None, decimal: str | None = None, encoding: str | None = None
) -> Table:
    """Read CSV, TSV, a workbook or Parquet."""
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        data = io.BytesIO(read_bytes(path, MAX_BYTES))
        try:
            frame = pd.read_parquet(data)
        except (OSError, ValueError) as error:
            raise InputError(f"{path} is not a readable Parquet file: {error}") from None
        return from_frame(frame.reset_index(drop=None in frame.index.names), path.name)
    workbook = suffix in (".xlsx", ".xlsm", ".xls", ".ods")
    table = _typed(
        from_workbook(path, sheet) if workbook else from_text(path, encoding), path.name, decimal
    )
    pa.default_memory_pool().release_unused()  # the text was several times the size of the numbers
    return table
