"""A table of text, and the numbers in its cells."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from hdreg_sim.report.text import as_plain_text

BEST, TIED = "best", "tied"
MARKS = {BEST: "*", TIED: "†", "": ""}
MISSING = "–"
GAP = 2  # characters between columns
WIDEST_COLUMN = 40  # characters; longer text is folded
ROUNDING = 1e-9  # an error that is a smaller share of its value is none
LARGEST_IN_FULL = 1e7  # larger numbers get an exponent
PLACES_IN_FULL = range(-4, 8)  # so do those that are rounded at another decimal place


@dataclass(frozen=True)
class Cell:
    text: str
    mark: str = ""

    def __str__(self) -> str:
        return self.text + MARKS[self.mark]


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    stubs: int = 1  # how many leading columns name the row
    notes: Sequence[str] = field(default_factory=tuple)
    outer: int = 0  # how many leading stubs can become headings of sections
    headings: Sequence[str] = ()  # of each row's section, if they have

    def renamed(self, name: str) -> "Table":
        return replace(self, name=name)

    def narrowed(self, room: int) -> "Table":
        """With as few outer stubs turned into headings as will keep its columns side by side."""
        widths = [min(width, WIDEST_COLUMN) + GAP for width in self.widths()]
        most = min(self.outer, self.stubs - 1)
        moved = next((j for j in range(most) if sum(widths[j:]) - GAP <= room), most)
        if moved < 1:
            return self
        if self.outer < self.stubs:  # then each section can be one scenario
            moved = most
        headings = [
            ", ".join(f"{key} = {cell}" for key, cell in zip(self.header, row[:moved]) if cell.text)
            for row in self.rows
        ]
        return replace(
            self,
            header=self.header[moved:],
            rows=[row[moved:] for row in self.rows],
            stubs=self.stubs - moved,
            outer=self.outer - moved,
            headings=[heading or "defaults" for heading in headings],
        )

    def by_section(self) -> Iterator[tuple[str, "Table"]]:
        if not self.headings:
            yield "", self
        for heading, pairs in groupby(zip(self.headings, self.rows), lambda pair: pair[0]):
            yield heading, replace(self, rows=[row for _, row in pairs], headings=())

    def head(self, most: int, where: str) -> "Table":
        if len(self.rows) <= most:
            return self
        cut = f"The first {most} of {len(self.rows):,} rows; the rest are in {where}."
        return replace(self, rows=self.rows[:most], notes=[*self.notes, cut])

    def widths(self) -> list[int]:
        return [
            max([len(as_plain_text(name)), *(len(as_plain_text(str(row[j]))) for row in self.rows)])
            for j, name in enumerate(self.header)
        ]

    def panels(self, room: int) -> Iterator["Table"]:
        """The table cut into pieces that fit in `room` characters, each with the stubs."""
        widths = [min(width, WIDEST_COLUMN) + GAP for width in self.widths()]
        stubs = list(range(self.stubs))
        groups: list[list[int]] = [[]]
        for j in range(self.stubs, len(widths)):
            needed = sum(widths[i] for i in (*stubs, *groups[-1], j)) - GAP
            if groups[-1] and needed > room:
                groups.append([])
            groups[-1].append(j)
        for group in groups:
            yield replace(
                self,
                title=self.title if group is groups[0] else "",
                header=[self.header[j] for j in stubs + group],
                rows=[[row[j] for j in stubs + group] for row in self.rows],
                notes=self.notes if group is groups[-1] else (),
            )

    def quiet_rows(self) -> list[list[Cell]]:
        """The rows, with an outer stub left blank where it repeats the row above."""
        quiet = [list(row) for row in self.rows]
        for shown, row, above in zip(quiet[1:], self.rows[1:], self.rows):
            for j in range(self.stubs - 1):
                if row[j] != above[j]:
                    break
                shown[j] = Cell("")
        return quiet


def plain_number(value: Any, digits: int = 4) -> str:
    if isinstance(value, str | bool):
        return str(value)
    if value is None or math.isnan(value):
        return MISSING
    if 10**digits <= abs(value) < LARGEST_IN_FULL:
        return f"{value:.0f}"
    return f"{value:z.{digits}g}"


def _rounded(number: float, places: int) -> str:
    return f"{round(number, places):z.{max(places, 0)}f}"


def with_error(value: float, error: float, decimals: int | None = None) -> str:
    """value (error), by default to two significant digits of the error."""
    if decimals is not None and math.isfinite(value):
        shown = _rounded(value, decimals)
        return f"{shown} ({_rounded(error, decimals)})" if math.isfinite(error) else shown
    if not math.isfinite(value) or not math.isfinite(error):
        return plain_number(value)
    if error <= ROUNDING * abs(value):
        return f"{plain_number(value)} (0)"
    two_digits = float(f"{error:.1e}")
    places = 1 - math.floor(math.log10(two_digits))
    if places in PLACES_IN_FULL:
        return f"{_rounded(value, places)} ({_rounded(error, places)})"
    power = math.floor(math.log10(max(abs(value), error)))
    digits = max(places + power, 0)
    return f"{value / 10**power:.{digits}f}e{power} ({error / 10**power:.{digits}f}e{power})"
