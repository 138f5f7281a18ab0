"""A table's columns, read as numbers, dates or words."""

import re
import string
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError, unknown

DASHES = {"-", "–", "—"}
MISSING = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL", "?", *DASHES}
MISSING |= {"#NULL!", ".", *(f".{letter}" for letter in string.ascii_lowercase)}  # SPSS, Stata
_ERROR = r"^#[^ a-z]+[!?]$"  # a spreadsheet's, such as #DIV/0! or #NAME?
_NUMBER = r"(?i)^[-+]?((\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)({mark}\d*)?|{mark}\d+)(e[-+]?\d+)?$"
_GROUPING = {".": r"[, \x{a0}\x{202f}'’]", ",": r"[. \x{a0}\x{202f}'’]"}  # for each decimal mark
_DIGITS = r"[-+]?\d[\d., \x{a0}]*"
_DECORATED = rf"^([-(]?[$€£] ?{_DIGITS}\)?|\({_DIGITS}\)|{_DIGITS}(%|€|£|\$|zł|-))$"
_WITH_UNIT = rf"^{_DIGITS}[\pL°/²³]{{1,6}}$"
MANY_AMOUNTS = 10  # a factor may have a few levels such as '5 mg'; more are measurements


def _matches(text: pa.Array, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(text, pattern))


def loosely(name: str) -> str:
    """A name without its letter case and spacing."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


class Column:
    """Cells of text or numbers. `values` has them as numbers under each decimal mark, or NaN."""

    def __init__(self, cells: pa.Array, marks: Collection[str], order: Iterable[str] = ()) -> None:
        """`marks` are the user's own for a missing value. `order` has a categorical's levels."""
        self.cells = cells
        self.marks = MISSING.union(marks) if marks else MISSING
        self.order = list(order)
        self.values, self.missing = self._plain_numbers() or self._any_numbers()
        if marks:  # -999 also stands for -999.0
            codes = pd.to_numeric([mark.replace(",", ".") for mark in marks], errors="coerce")
            self.missing |= np.isin(self.values["."], codes) | np.isin(self.values[","], codes)
            self.values = {m: np.where(self.missing, np.nan, v) for m, v in self.values.items()}
        point = np.isfinite(self.values["."])
        comma = np.isfinite(self.values[","])
        self.strays = ~(point | comma | self.missing)
        only = {".": point & ~comma, ",": comma & ~point}
        self.needs = {mark for mark in only if only[mark].any()}  # marks that some cell must have

    def _plain_numbers(self) -> tuple[dict[str, Array], Array] | None:
        """The quick way, for stored numbers and for text that plainly has decimal points."""
        try:
            plain = np.asarray(pc.cast(self.cells, pa.float64(), safe=False))
        except pa.ArrowInvalid:
            return None
        if self.cells.type != pa.large_string():
            return {".": plain, ",": plain}, np.isnan(plain)
        # A fourth decimal cannot be one of a group of thousands. The first rows will show one.
        if np.isfinite(plain).all() and (plain[:50] != plain[:50].round(3)).any():
            return {".": plain, ",": np.broadcast_to(np.nan, len(plain))}, np.isnan(plain)
        return None

    def _any_numbers(self) -> tuple[dict[str, Array], Array]:
        self.cells = pc.utf8_trim_whitespace(self.cells.fill_null(""))
        cells = pc.replace_substring(self.cells, "−", "-")
        values = {}
        for mark, group in _GROUPING.items():
            valid = pc.match_substring_regex(cells, _NUMBER.format(mark=f"[{mark}]", group=group))
            digits = pc.replace_substring_regex(pc.if_else(valid, cells, "nan"), group, "")
            values[mark] = np.asarray(pc.cast(pc.replace_substring(digits, ",", "."), pa.float64()))
        return values, np.array(pc.is_in(cells, pa.array(self.marks, cells.type)))

    @cached_property
    def numeric(self) -> bool:
        """Whether any words are strays among numbers, not the levels of a factor."""
        numbers = ~self.strays & ~self.missing
        if self.order:
            return False
        if numbers.sum() >= self.strays.sum():
            return True
        words = self.text().filter(self.strays)
        distinct = words.unique()
        amounts = len(distinct) > MANY_AMOUNTS and _matches(distinct, _WITH_UNIT).all()
        decorated = _matches(words, _DECORATED).mean() > 0.5
        return bool(amounts or decorated) or len(self.cells.filter(numbers).unique()) > len(
            distinct
        )

    @property
    def is_code(self) -> bool:
        """Whether numbers would lose how cells are written: 01 is not 1, and 1.10 is not 1.1."""
        cells = self.text().filter(~self.missing).unique()
        numbers = np.fmax(self.values["."], self.values[","])[~self.missing]
        padded_or_long = _matches(cells, r"^(0\d|\d{16})")  # a float holds only 15 digits
        return bool(padded_or_long.any()) or len(cells) > len(np.unique(numbers))

    def text(self) -> pa.Array:
        return pc.cast(self.cells, pa.large_string()).fill_null("")

    @cached_property
    def _tidy(self) -> tuple[list[str], Array]:
        """The distinct cells, with plain spaces and accents, and which of them is in each row."""
        places, distinct = pd.factorize(np.asarray(self.text()))
        cells = (" ".join(cell.rstrip("\0").split()) for cell in distinct)
        return [unicodedata.normalize("NFC", cell) for cell in cells], places

    def words(self, levels: Collection[str] = ()) -> Array:
        """The cells as text, and None where they are missing and not one of `levels`."""
        distinct, places = self._tidy
        kept = set(levels)
        if any(word.endswith("+") for word in distinct):  # then a dash is the minus sign
            kept |= DASHES
        is_level = np.array([word in kept for word in distinct])[places]
        words = np.array(distinct, object)[places]
        words[self.missing & ~is_level] = None
        return words


@dataclass
class DataTable:
    """A user's table, whatever the file's format. A cell's faults matter only if it is used."""

    source: str
    lines: list[int]  # where each row is in the source
    columns: dict[str, Column] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    separator: str = ","  # empty for a workbook
    encoding: str | None = None
    has_units: bool = False  # in a row under the header
    decimal: str | None = None  # the mark that the user gave
    marks_seen: set[str] = field(default_factory=set)  # the decimal marks that its numbers need

    def where(self, row: int) -> str:
        return f"{self.source}, line {self.lines[row]}"

    def refuse(self, name: str, wrong: Array, why: str) -> None:
        """Stop at the first of a column's cells that is `wrong`, if any is."""
        if wrong.any():
            row = int(wrong.argmax())
            cell = self.columns[name].text()[row]
            raise InputError(f"{self.where(row)}: '{cell}' in column '{name}' {why}")

    def find(self, name: str) -> str:
        """The column meant, whatever its letter case and spacing."""
        if name in self.columns:
            return name
        matches = [column for column in self.columns if loosely(column) == loosely(name)]
        if len(matches) != 1:
            headless = any(re.fullmatch(r"[-\d.,]+", column) for column in self.columns)
            hint = " If the first row is data, give --no-header." if headless else ""
            raise InputError(f"{self.source}: {unknown('column', name, self.columns)}{hint}")
        return matches[0]

    def words(self, name: str, levels: Collection[str] = ()) -> Array:
        column = self.columns[name]
        errors = _matches(column.text(), _ERROR) & ~column.missing
        self.refuse(name, errors, "is a spreadsheet's error. Correct it, or give it to --missing")
        return column.words(levels)

    def numbers(self, name: str) -> Array:
        column = self.columns[name]
        remedy = "Correct it, give it to --missing, or name the column in --factors"
        self.refuse(name, column.strays, f"is not a number. {remedy}")
        marks = column.needs or self.marks_seen
        if self.decimal and (self.separator or not column.needs):  # a workbook stores points
            marks = {self.decimal}
        best = max(sorted(marks) or ".", key=lambda m: np.isfinite(column.values[m]).sum())
        values = column.values[best]
        self.refuse(name, np.isnan(values) & ~column.missing, "has another decimal mark than most")
        if len(marks) != 1:
            gap = np.abs(column.values["."] - column.values[","])
            # 1.200 beside 950 looks grouped; a column of three decimals throughout does not.
            doubtful = self.separator == ";" or (self.separator != "," and (gap == 0).any())
            if (gap > 0).any() and (doubtful or _matches(column.text(), ",").any()):
                why = "could have decimals or grouped thousands. Give --decimal . or --decimal ,"
                self.refuse(name, gap > 0, why)
        return values
