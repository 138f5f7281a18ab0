"""From a CSV file or a workbook to a rectangle of text cells, with a header and line numbers."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from hdreg_sim.errors import InputError, unknown
from hdreg_sim.files import read_bytes, read_text

Row = tuple[int, list[str]]
MAX_BYTES = 2**32
MAX_CELLS = 200_000_000
HEAD = 60  # rows that are looked at to find the separator and the header
# A semicolon file's decimal commas split its rows evenly too, so the comma must come later.
SEPARATORS = "\t;|, "
NUMERIC = re.compile(r"\s*[-+−]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?\s*")
TOTALS = re.compile(
    r"(?i)\s*(grand )?(total(s|es)?|suma?|razem|ogółem|mean|average|media|promedio|średnia)"
    r"( general| końcowa)?\W*"
)


@dataclass
class Cells:
    header: list[str]
    text: pa.ChunkedArray  # row after row
    lines: list[int]
    separator: str
    notes: list[str]
    gaps: list[int]  # lines among the data that hold no row

    def columns(self) -> Iterator[pa.Array]:
        width = len(self.header)
        starts = [np.arange(0, len(chunk), width) for chunk in self.text.chunks]
        for j in range(width):
            yield pa.concat_arrays([c.take(rows + j) for c, rows in zip(self.text.chunks, starts)])


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if len(cells) > 1 or any(map(str.strip, cells)):
            yield reader.line_num, cells


def _lines(text: bytes) -> Iterable[str]:
    return io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")


def from_text(path: Path, encoding: str | None) -> Cells:
    text = read_text(path, MAX_BYTES, encoding).encode()

    def evenness(separator: str) -> float:
        try:
            widths = [len(cells) for _, cells in islice(_split(_lines(text), separator), HEAD)]
        except csv.Error:
            return 0.0
        width, count = Counter(widths).most_common(1)[0] if widths else (0, 0)
        return min(count / len(widths), 0.6) if width > 1 else 0.0

    separator = max(SEPARATORS, key=evenness)
    try:
        return _rectangle(_split(_lines(text), separator), path, separator)
    except csv.Error as error:
        raise InputError(
            f"{path} is not a readable table ({error}); is a quote left open?"
        ) from None


def from_workbook(path: Path, sheet: str | None) -> Cells:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path, MAX_BYTES)))
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown("sheet", sheet, book.sheet_names)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False)
            for name in ([sheet] if sheet else book.sheet_names)
        }
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {error}") from None
    tables = [name for name, found in sheets.items() if found.height > 2 and found.width > 1]
    if len(tables) > 1:
        raise InputError(
            f"{path} has tables on the sheets {', '.join(tables)}; choose with --sheet"
        )
    found = sheets[(tables or list(sheets))[0]]
    rows = (
        (line, [_stored(cell) if isinstance(cell, float) else str(cell) for cell in cells])
        for line, cells in enumerate(found.to_python(skip_empty_area=False), 1)
    )
    return _rectangle(rows, path, "")


def _stored(number: float) -> str:
    """A workbook's number as text that cannot be mistaken for grouped thousands."""
    text = repr(number).removesuffix(".0")
    return f"{text}0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _find_header(head: list[Row], path: Path) -> int:
    """The first row that is about as full as the data. Titles and comments above it are skipped."""
    full = sorted(_filled(cells) for _, cells in head)[len(head) * 3 // 4]
    for i, (_, cells) in enumerate(head[:-1]):
        following = head[i + 1][1]
        words = sum(bool(cell.strip()) and not NUMERIC.fullmatch(cell) for cell in cells)
        title = words < _filled(following) and not any(map(NUMERIC.fullmatch, following))
        comment = cells[0].startswith("# ") or cells[0].lower().startswith("sep=")
        if _filled(cells) >= max(min(full, 2), full - 1) and not (title or comment):
            if all(NUMERIC.fullmatch(cell) for cell in cells if cell.strip()):
                raise InputError(
                    f"{path}, line {head[i][0]}: the header of column names is missing"
                )
            return i
    raise InputError(f"{path} has no table: it needs a header of names, then rows")


def _rectangle(rows: Iterator[Row], path: Path, separator: str) -> Cells:
    skipped: list[int] = []

    def unless_blank(row: Row) -> bool:
        if not (filled := any(map(str.strip, row[1]))):
            skipped.append(row[0])
        return filled

    rows = filter(unless_blank, rows)
    head = list(islice(rows, HEAD))
    if not head:
        raise InputError(f"{path} is empty")
    start = _find_header(head, path)
    header, body = [" ".join(name.split()) for name in head[start][1]], head[start + 1 :]
    while not header[-1]:
        header.pop()
    notes = [f"The header is on line {head[start][0]}; the lines above were skipped."] * (start > 0)
    # R's write.table gives the row names no header. Rows that merely end in a separator differ.
    longer = all(len(cells) == len(head[start][1]) + 1 for _, cells in body)
    named = len({cells[0] for _, cells in body}) == len(body)
    if longer and named and any(cells[-1].strip() for _, cells in body):
        header.insert(0, "")
    width = len(header)
    chunks, lines = [], []
    pending: list[str] = []
    remarks: list[int] = []
    for line, cells in chain(body, rows):
        if len(cells) != width or not cells[-1] or not NUMERIC.fullmatch(cells[0]):
            alone = _filled(cells) == 1 and cells[0].strip() and not NUMERIC.fullmatch(cells[0])
            if alone and width > 1 and (len(cells) == 1 or " " in cells[0].strip()):
                remarks.append(line)
                continue
            if len(cells) < width or any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{path}, line {line}: {len(cells)} cells under a header of {width}"
                )
        pending += cells[:width]
        lines.append(line)
        last = cells
        if len(pending) > 2_000_000:
            chunks.append(pa.array(pending, pa.large_string()))
            pending = []
            if len(lines) * width > MAX_CELLS:
                raise InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells")
    if not lines:
        raise InputError(f"{path} has a header but no rows")
    text = pa.chunked_array([*chunks, pa.array(pending, pa.large_string())])
    for j in (j for j, cell in enumerate(last[:width]) if TOTALS.fullmatch(cell)):
        if text.take(np.arange(len(lines)) * width + j).to_pylist().count(last[j]) == 1:
            raise InputError(
                f"{path}, line {lines[-1]}: '{last[j]}' marks a row of totals; remove it"
            )
    if remarks:
        notes.append(f"Skipped {len(remarks)} line(s) with only a remark, from line {remarks[0]}.")
    inside = [line for line in skipped + remarks if lines[0] < line < lines[-1]]
    return Cells(header, text, lines, separator, notes, inside)
