"""A table of text, and its Markdown, CSV and LaTeX forms."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hdreg_sim.results.csv_files import as_csv

BEST, TIED = "best", "tied"
MARKS = {BEST: "*", TIED: "†", "": ""}
MISSING = "–"
GAP = 2  # characters between columns
WIDEST_COLUMN = 40  # characters; longer text is folded
LATEX_WIDTH = 85  # characters of small type on a page
LATEX_ROWS = 40  # on a page
ROUNDING = 1e-9  # an error that is a smaller share of its value is none
LARGEST_IN_FULL = 1e7  # larger numbers get an exponent
PLACES_IN_FULL = range(-4, 8)  # so do those that are rounded at another decimal place
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}",
    "*": "{*}", '"': "''", "†": r"$^\dagger$", "²": r"$^2$", "–": "--",
    "α": r"$\alpha$", "β": r"$\beta$", "γ": r"$\gamma$", "λ": r"$\lambda$", "μ": r"$\mu$",
    "ρ": r"$\rho$", "σ": r"$\sigma$", "τ": r"$\tau$",
}  # fmt: skip


@dataclass(frozen=True)
class Cell:
    text: str
    mark: str = ""

    def __str__(self) -> str:
        return self.text + MARKS[self.mark]


@dataclass(frozen=True)
class Table:
    name: str  # of its files; never a user's text
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    stubs: int = 1  # how many leading columns name the row
    notes: Sequence[str] = field(default_factory=tuple)

    def head(self, most: int, where: str) -> "Table":
        if len(self.rows) <= most:
            return self
        cut = f"The first {most} of {len(self.rows):,} rows; the rest are in {where}."
        return replace(self, rows=self.rows[:most], notes=[*self.notes, cut])

    def widths(self) -> list[int]:
        return [
            max([len(name), *(len(str(row[j])) for row in self.rows)])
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


def with_error(value: float, error: float) -> str:
    """value (error), to two significant digits of the error."""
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


def markdown(table: Table) -> str:
    def text(words: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(words.split()))

    def shown(cell: Cell) -> str:
        return f"**{text(cell.text)}**\\*" if cell.mark == BEST else text(str(cell))

    rule = [":--"] * table.stubs + ["--:"] * (len(table.header) - table.stubs)
    lines = [
        list(map(text, table.header)),
        rule,
        *(list(map(shown, row)) for row in table.quiet_rows()),
    ]
    body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return "\n\n".join([f"**{text(table.title)}**", body, *map(text, table.notes)]) + "\n"


def csv(table: Table) -> str:
    return as_csv([table.header, *(list(map(str, row)) for row in table.rows)])


def _latex_text(words: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in " ".join(words.split()))
    return re.sub(r"^-(?=\d)", "$-$", escaped)


def _latex_cell(cell: Cell) -> str:
    if cell.mark == BEST:
        return rf"\textbf{{{_latex_text(cell.text)}}}$^*$"
    return _latex_text(str(cell))


def _latex_line(cells: Sequence[Cell]) -> str:
    return " & ".join(map(_latex_cell, cells)) + r" \\"


def _latex_panel(panel: Table, words: str) -> list[str]:
    columns = "l" * panel.stubs + "r" * (len(panel.header) - panel.stubs)
    caption = rf"\caption{{{_latex_text(words)}}}"
    top = [r"\toprule", _latex_line([Cell(name) for name in panel.header]), r"\midrule"]
    body = [*map(_latex_line, panel.quiet_rows()), r"\bottomrule"]
    if len(panel.rows) > LATEX_ROWS:
        begin = [rf"{{\footnotesize\begin{{longtable}}{{{columns}}}", caption + r" \\"]
        heads = [*top, r"\endfirsthead", *top, r"\endhead"]
        return [*begin, *heads, *body, r"\end{longtable}}"]
    begin = [r"\begin{table}[htbp]", r"\centering\footnotesize", caption]
    tabular = [rf"\begin{{tabular}}{{{columns}}}", *top, *body, r"\end{tabular}"]
    return [*begin, *tabular, r"\end{table}"]


def latex(table: Table) -> str:
    """Needs booktabs, and longtable for more rows than a page holds."""
    lines = [r"% \usepackage{booktabs,longtable}"]
    for panel in table.panels(LATEX_WIDTH):
        words = " ".join([f"{panel.title}.", *table.notes]) if panel.title else "Continued."
        lines += _latex_panel(panel, words)
    return "\n".join(lines) + "\n"
