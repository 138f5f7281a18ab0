"""From a file or a data frame to a table."""

import csv
import io
import re
import struct
import unicodedata
from math import nan
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from hdreg_sim.data import cells
from hdreg_sim.data.columns import Column, DataTable, loosely
from hdreg_sim.data.source import Source
from hdreg_sim.errors import InputError
from hdreg_sim.files import CODE_PAGES, COMPRESSED, read_bytes, read_text_and_encoding

PROSTATE = Path(__file__).with_name("prostate.csv")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
FRAME_READERS = {".parquet": pd.read_parquet, ".pq": pd.read_parquet, ".dta": pd.read_stata}
UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.1|__index_level_0__")  # by pandas, R and Arrow
UNREAD = {
    ".zip": "unpack it first",
    **dict.fromkeys((".rds", ".rda", ".rdata", ".sav", ".sas7bdat"), "save it as CSV"),
}


def open_table(
    source: Source, folder: Path, file: str | None = None, like: DataTable | None = None
) -> DataTable:
    """Read the source's file; or another `file`, `like` the training table and with every row."""
    path = folder / str(file or source.file)
    if (file or source.file) == "prostate" and not path.is_file():
        path = PROSTATE
    suffix = (path.with_suffix("") if path.suffix.lower() in COMPRESSED else path).suffix.lower()
    if suffix in UNREAD:
        raise InputError(f"{path}: {suffix} files are not read; {UNREAD[suffix]}")
    if suffix in FRAME_READERS:
        data = io.BytesIO(read_bytes(path, cells.MAX_BYTES))
        try:
            frame = FRAME_READERS[suffix](data)
        except (OSError, ValueError, struct.error) as error:
            raise InputError(f"{path} is not a readable {suffix} file: {error}") from None
        return from_frame(frame.reset_index(drop=None in frame.index.names), source, path.name)
    table = DataTable(path.name, [], separator="", decimal=source.decimal)
    if suffix in WORKBOOKS:
        rows = cells.workbook_rows(path, source.sheet)
    else:
        rows = _text_rows(path, table, source, like)
    try:
        allow_units = like is None or like.has_units
        header, rows = cells.take_header(rows, path, table, source.no_header, allow_units)
        rows = cells.data_rows(rows, len(header), path, like is not None, table.notes)
        table.lines, columns = cells.by_column(rows, len(header), path)
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}); is a quote left open?") from None
    if like and source.no_header and len(header) != len(like.columns):
        header = [name for name in like.columns if name != source.response]
        if len(header) != len(columns):
            raise InputError(f"{path} has no header, so it needs the columns of {like.source}")
    _fill(table, header, [Column(text, source.missing or ()) for text in columns])
    if like and not table.marks_seen and like.separator == table.separator:
        table.marks_seen = like.marks_seen
    return table


def _text_rows(path: Path, table: DataTable, source: Source, like: DataTable | None) -> Any:
    """The file's rows. Its encoding and separator are recorded in the table."""
    pages = [like.encoding] if like and like.encoding in CODE_PAGES else CODE_PAGES
    text, table.encoding = read_text_and_encoding(path, cells.MAX_BYTES, source.encoding, pages)
    if table.encoding in CODE_PAGES and not source.encoding:
        table.notes.append(f"Read {path.name} as {table.encoding}; if not, give --encoding.")
    data = text.encode()
    table.separator = max(cells.SEPARATORS, key=lambda mark: cells.evenness(data, mark))
    # Without a header of several names to show it, a decimal comma could pass for the separator.
    first_line = text.partition("\n")[0].strip('\r"') if like else ""
    if like and (source.no_header or loosely(first_line) in map(loosely, like.columns)):
        table.separator = like.separator or "\t"
    return cells.text_rows(data, table.separator)


def _fill(table: DataTable, header: list[str], columns: list[Column]) -> None:
    for j, (written, column) in enumerate(zip(header, columns)):
        name = unicodedata.normalize("NFC", written)
        if UNNAMED.fullmatch(name) and not table.columns and not column.missing.any():
            table.notes.append("The unnamed first column holds row names, and was left out.")
        elif name in table.columns:
            raise InputError(f"{table.source}: {header.count(written)} columns are called '{name}'")
        elif name:
            table.columns[name] = column
            if column.needs and column.numeric:
                table.marks_seen |= column.needs
        elif not column.missing.all():
            raise InputError(f"{table.source}: column {j + 1} has data but no name")


def _column(series: Any, marks: tuple[str, ...]) -> Column:
    if pd.api.types.is_any_real_numeric_dtype(series):
        # Whole numbers stay so, since a float would merge long identifiers.
        values = series.to_numpy() if series.dtype == int else series.to_numpy(float, na_value=nan)
        return Column(pa.array(values), marks)
    words = ["" if gone else str(value) for value, gone in zip(series, series.isna())]
    order = map(str, series.cat.categories) if series.dtype == "category" else ()
    return Column(pa.array(words, pa.large_string()), marks, order)


def from_frame(frame: Any, source: Source, name: str = "the data") -> DataTable:
    table = DataTable(name, list(range(1, len(frame) + 1)), decimal=source.decimal)
    columns = [_column(series, source.missing or ()) for _, series in frame.items()]
    _fill(table, [str(label) for label in frame.columns], columns)
    return table


def as_parquet(frame: Any) -> bytes:
    """A file that reads back as this data frame does, whatever its columns' types."""
    stored = {}
    for name, column in from_frame(frame, Source()).columns.items():
        values = column.cells.to_pandas()
        levels = dict.fromkeys([*(level.strip() for level in column.order), ""])
        stored[name] = pd.Categorical(values, list(levels)) if column.order else values
    return bytes(pd.DataFrame(stored).to_parquet())
