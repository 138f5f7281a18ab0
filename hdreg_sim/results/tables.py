"""Result tables as CSV files, at full precision. Text stays text when a spreadsheet opens them."""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from hdreg_sim.files import PARTIAL
from hdreg_sim.results.summary import TABLES, Rows

FORMULA = ("=", "+", "-", "@", "\t", "\r", "'")
NUMBERS = (
    "value",
    "mcse",
    "exact",
    "at",
    "difference",
    "difference_mcse",
    "ratio",
    "ratio_mcse",
    "edge_rate",
    "seconds",
    "ms_per_fit",
)
WORDS = ("estimator", "term", "baseline", "note", "message")
COUNTS = ("scenario", "n_ok", "n_failed", "n_warned", "n_pairs", "count", "first_replicate", "fits")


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


def scenario_text(lead: Sequence[Any], rows: Rows) -> dict[str, str]:
    return {name: as_csv([*lead, *row] for row in found) for name, found in rows.items() if found}


def write_tables(folder: Path, swept: Sequence[str], texts: Iterable[dict[str, str]]) -> None:
    """Write every table, a scenario at a time; each replaces its old file only once whole."""
    partial = {name: folder / f"{PARTIAL}{os.getpid()}-{name}.csv" for name in TABLES}
    filled = {"summary", "comparisons"}
    try:
        with ExitStack() as stack:
            files = {
                n: stack.enter_context(p.open("w", encoding="utf-8", newline=""))
                for n, p in partial.items()
            }
            for name, columns in TABLES.items():
                files[name].write(as_csv([["scenario", *swept, *columns]]))
            for text in texts:
                filled.update(name for name, part in text.items() if files[name].write(part))
        for name in TABLES:
            if name in filled:
                partial[name].replace(folder / f"{name}.csv")
            else:
                (folder / f"{name}.csv").unlink(missing_ok=True)
    finally:
        for path in partial.values():
            path.unlink(missing_ok=True)


def read_rows(path: Path, terms: set[str] | None = None) -> Iterator[dict[str, Any]]:
    """A table's rows, with its numbers parsed; only those of some `terms`, if given."""
    if not path.exists():
        return
    with path.open(encoding="utf-8", newline="") as file:
        reader = csv.reader(file)
        header = list(map(uncell, next(reader)))
        place = header.index("term") if terms is not None else 0
        for values in reader:
            if terms is None or uncell(values[place]) in terms:
                yield {
                    key: float(value or "nan")
                    if key in NUMBERS
                    else int(value)
                    if key in COUNTS
                    else uncell(value)
                    for key, value in zip(header, values)
                }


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
