"""Result tables as CSV files, at full precision. Text stays text when a spreadsheet opens them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from hdreg_sim.files import partial_of
from hdreg_sim.results.rows import TABLES, RowsByTable, columns_of_type
from hdreg_sim.store.ledger import Ledger

FORMULA = ("=", "+", "-", "@", "\t", "\r", "'")
FORMULA_START = f"^([{re.escape(''.join(FORMULA))}])"
NUMBERS = columns_of_type(float)
WORDS = columns_of_type(str)
COUNTS = {"scenario", *columns_of_type(int)}


def cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula; `uncell` removes it."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(FORMULA) else value
    return None if value != value else value


def uncell(value: Any) -> Any:
    return value.removeprefix("'") if isinstance(value, str) else value


def as_csv(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in rows)
    return text.getvalue()


def scenario_text(lead: Sequence[Any], rows: RowsByTable) -> dict[str, str]:
    return {name: as_csv([*lead, *row] for row in found) for name, found in rows.items() if found}


def write_tables(ledger: Ledger, swept: Sequence[str], texts: Iterable[dict[str, str]]) -> None:
    """Write every table, a scenario at a time; each replaces its old file only once whole."""
    partial = {name: partial_of(ledger.folder / f"{name}.csv") for name in TABLES}
    filled = {"summary", "comparisons"}  # these are written even when they are empty
    try:
        with ExitStack() as stack:
            files = {}
            for name, row in TABLES.items():
                files[name] = stack.enter_context(
                    partial[name].open("w", encoding="utf-8", newline="")
                )
                files[name].write(as_csv([["scenario", *swept, *row._fields]]))
            for text in texts:
                for name, part in text.items():
                    files[name].write(part)
                    filled.add(name)
        ledger.install({f"{name}.csv": partial[name] for name in filled})
    finally:
        for path in partial.values():
            path.unlink(missing_ok=True)


def _parsed(column: str, text: str) -> Any:
    if column in NUMBERS:
        return float(text or "nan")
    return int(text) if column in COUNTS else uncell(text)


def read_rows(path: Path, terms: set[str] | None = None) -> Iterator[dict[str, Any]]:
    """A table's rows, with its numbers parsed; only those of some `terms`, if given.

    Columns that an earlier release did not write are NaN.
    """
    if not path.exists():
        return
    with path.open(encoding="utf-8", newline="") as file:
        reader = csv.reader(file)
        header = list(map(uncell, next(reader)))
        place = header.index("term") if terms is not None else 0
        newer = dict.fromkeys(NUMBERS & {*TABLES[path.stem]._fields} - {*header}, float("nan"))
        for values in reader:
            if terms is None or uncell(values[place]) in terms:
                yield newer | {name: _parsed(name, text) for name, text in zip(header, values)}


def read_frame(path: Path) -> Any:
    import pandas as pd
    import pyarrow as pa
    from pyarrow import csv as arrow

    kinds = dict.fromkeys(WORDS, pa.string()) | dict.fromkeys(NUMBERS, pa.float64())
    options = arrow.ConvertOptions(column_types=kinds, null_values=[""], strings_can_be_null=True)
    table = arrow.read_csv(
        path,
        arrow.ReadOptions(block_size=2**26),
        arrow.ParseOptions(newlines_in_values=True),
        options,
    )
    empty = [f.with_type(pa.float64()) if pa.types.is_null(f.type) else f for f in table.schema]
    frame = table.cast(pa.schema(empty)).to_pandas()
    for j in (j for j, kind in enumerate(frame.dtypes) if pd.api.types.is_string_dtype(kind)):
        frame.isetitem(j, frame.iloc[:, j].map(uncell, na_action="ignore"))
    return frame.rename(columns=uncell)


def write_columns(path: Path, pieces: Iterable[dict[str, Any]]) -> None:
    """Pieces with the same columns, each an array or one value for all its rows."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import compute
    from pyarrow import csv as arrow

    def column(values: Any, rows: int) -> Any:
        if not isinstance(values, np.ndarray):
            return pa.repeat(cell(values) if isinstance(values, str) else values, rows)
        found = pa.array(values, from_pandas=True)
        if pa.types.is_string(found.type):
            return compute.replace_substring_regex(found, FORMULA_START, r"'\1")
        return found

    with path.open("wb") as file:
        for number, columns in enumerate(pieces):
            if number == 0:
                file.write(as_csv([columns]).encode())
            rows = len(columns["term"])
            table = pa.table({name: column(own, rows) for name, own in columns.items()})
            arrow.write_csv(table, file, arrow.WriteOptions(include_header=False))
