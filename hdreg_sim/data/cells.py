"""From a CSV file or a workbook to a rectangle of text cells, with a header and line numbers."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from hdreg_sim.data.columns import MISSING, DataTable
from hdreg_sim.errors import InputError, some, unknown
from hdreg_sim.files import read_bytes

Row = tuple[int, list[str]]  # a line's number, and its cells
MAX_BYTES = 2**32
MAX_CELLS = 200_000_000
BATCH_ROWS = 1000  # small batches stay in the processor's cache
BATCH_CELLS = 2_000_000  # held at once as Python strings, which are several times Arrow's size
HEAD = 60  # rows that are looked at to find the separator and the header
EVEN_ENOUGH = 0.6  # the share of those rows with one width; titles and remarks may have another
# A semicolon file's decimal commas split its rows evenly too, so the comma must come later.
SEPARATORS = "\t;|, "
NUMERIC = re.compile(r"\s*[-+−]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?\s*")


def text_rows(text: bytes, separator: str) -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader)


def evenness(text: bytes, separator: str) -> float:
    """How well a separator splits the first rows into the same number of cells."""
    try:
        rows = (cells for _, cells in text_rows(text, separator) if any(map(str.strip, cells)))
        widths = [len(cells) for cells in islice(rows, HEAD)]
    except csv.Error:
        return 0.0
    width, count = Counter(widths).most_common(1)[0] if widths else (0, 0)
    return min(count / len(widths), EVEN_ENOUGH) if width > 1 else 0.0


def workbook_rows(path: Path, sheet: str | None) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path, MAX_BYTES)))
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown("sheet", sheet, book.sheet_names)
        names = [sheet] if sheet else book.sheet_names
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {error}") from None
    tables = [name for name in names if sheets[name].height > 2 and sheets[name].width > 1]
    if len(tables) > 1:
        raise InputError(f"{path} has tables on the sheets {', '.join(tables)}; give --sheet")
    rows: Any = sheets[(tables or names)[0]].to_python(skip_empty_area=False, preserve_errors=True)
    return enumerate((list(map(_as_text, cells)) for cells in rows), 1)


def _as_text(cell: object) -> str:
    """A workbook's cell as text. A number must not be mistaken for grouped thousands."""
    if not isinstance(cell, float):
        return str(getattr(cell, "value", cell))  # an error has a value, such as #DIV/0!
    text = repr(cell).removesuffix(".0")
    return f"{text}0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text


def _filled(cells: list[str]) -> int:
    return len(list(filter(str.strip, cells)))


def _is_word(cell: str) -> bool:
    return cell.strip() not in MISSING and not NUMERIC.fullmatch(cell)


def _is_like_data(cells: list[str], below: list[Row]) -> bool:
    """Whether a row has numbers, and no word but those that recur in their columns."""
    return any(map(NUMERIC.fullmatch, cells)) and all(
        any(row[j : j + 1] == [cell] for _, row in below)
        for j, cell in enumerate(cells)
        if _is_word(cell)
    )


def _is_units(cells: list[str], below: list[Row]) -> bool:
    """Whether a row has only words of its own, and there are numbers under one of them."""
    if not below or any(NUMERIC.fullmatch(cell) or cell.startswith("#") for cell in cells):
        return False
    columns = list(zip(cells, *(row for _, row in below)))
    return not any(_is_word(top) and top in rest for top, *rest in columns) and any(
        _is_word(top) and any(map(NUMERIC.fullmatch, rest)) and not any(map(_is_word, rest))
        for top, *rest in columns
    )


def _header_place(head: list[Row], path: Path) -> int:
    """The first row that is about as full as the data. Titles and comments above it are skipped."""
    full = sorted(_filled(cells) for _, cells in head)[len(head) * 3 // 4]  # the upper quartile
    for i, (line, cells) in enumerate(head[:-1]):
        following = head[i + 1][1]
        title = _filled(cells) < _filled(following) and not any(map(NUMERIC.fullmatch, following))
        comment = cells[0].lower().startswith(("# ", "sep="))
        comment |= cells[0] == "#" and len(cells) > len(following)  # split at its spaces
        if comment and _is_like_data(following, head[i + 2 :]):  # as numpy's savetxt writes it
            names = [cells[0].removeprefix("#"), *cells[1:]]
            if _filled(names) == len(following):
                cells[:] = filter(str.strip, names)
                return i
        if _filled(cells) >= max(min(full, 2), full - 1) and not (title or comment):
            if _is_like_data(cells, head[i + 1 :]):
                raise InputError(f"{path}, line {line}: data, not a header; give --no-header")
            return i
    raise InputError(f"{path} has no table: it needs a header of names, then rows")


def take_header(
    rows: Iterator[Row], path: Path, table: DataTable, no_header: bool, allow_units: bool
) -> tuple[list[str], Iterator[Row]]:
    """The names of the columns, and the rows under them."""
    seen: list[Row] = []
    head: list[Row] = []  # those of them that are not empty
    while len(head) < HEAD and (row := next(rows, None)):
        seen.append(row)
        if any(map(str.strip, row[1])):
            head.append(row)
    if not head:
        raise InputError(f"{path} is empty")
    if no_header:
        width = Counter(len(cells) for _, cells in head).most_common(1)[0][0]
        data = (row for row in chain(seen, rows) if not "".join(row[1][:1]).startswith("# "))
        return [f"x{j + 1}" for j in range(width)], data
    (line, names), *body = head[_header_place(head, path) :]
    if line > head[0][0] or names[0].startswith(" "):
        table.notes.append(f"The header of {path.name} is on line {line}, after a title or a #.")
    table.has_units = allow_units and _is_units(body[0][1], body[1:])
    if table.has_units:
        line, units = body.pop(0)
        table.notes.append(f"Skipped line {line} of {path.name} as units: {some(units)}.")
    header = [" ".join(name.split()) for name in names]
    while not header[-1]:
        header.pop()
    # R's write.table gives the row names no header. Rows that merely end in a separator differ.
    longer = all(len(cells) == len(names) + 1 for _, cells in body)
    named = len({cells[0] for _, cells in body}) == len(body)
    if longer and named and any(cells[-1].strip() for _, cells in body):
        header.insert(0, "")
    return header, chain((row for row in seen if row[0] > line), rows)


def data_rows(
    rows: Iterator[Row], width: int, path: Path, keep_empty: bool, notes: list[str]
) -> Iterator[Row]:
    """The rows that hold data, each with `width` cells. With `keep_empty`, empty ones too."""
    blank: list[Row] = []
    remarks = []
    for line, cells in rows:
        if len(cells) == width > 1 and cells[-1].strip():  # as nearly every row is
            yield line, cells
            continue
        if len(cells) < 2 and not "".join(cells).strip() and cells != [""]:
            blank.append((line, [""]))  # an empty cell, if there is one column and rows follow
            continue
        if keep_empty and width == 1:
            yield from blank
        blank.clear()
        lone = width > 1 and _filled(cells) == 1 and _is_word(cells[0])
        remark = lone and (len(cells) == 1 or " " in cells[0].strip())
        if remark:
            remarks.append(line)
        if remark or not _filled(cells):
            if keep_empty and len(cells) >= width:
                yield line, [""] * width
        elif len(cells) < width or _filled(cells[width:]):
            raise InputError(f"{path}, line {line}: {len(cells)} cells under a header of {width}")
        else:
            yield line, cells[:width]
    if remarks:
        notes.append(f"Skipped {len(remarks)} remark(s) in {path.name}, from line {remarks[0]}.")


def by_column(rows: Iterator[Row], width: int, path: Path) -> tuple[list[int], list[pa.Array]]:
    """The line of each row, and the cells of each column."""
    lines: list[int] = []
    pieces = []  # for each batch of rows, its columns
    while True:
        batch: list[str] = []
        for line, cells in islice(rows, min(BATCH_ROWS, 1 + BATCH_CELLS // width)):
            lines.append(line)
            batch += cells
        if not batch:
            break
        if len(lines) * width > MAX_CELLS:
            raise InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells")
        pieces.append([pa.array(batch[j::width], pa.large_string()) for j in range(width)])
    if not lines:
        raise InputError(f"{path} has a header but no rows")
    return lines, [pa.chunked_array(column) for column in zip(*pieces)]
