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
        widths, stubs = [min(width, 40) + 2 for width in self.widths()], list(range(self.stubs))
        groups: list[list[int]] = [[]]
        for j in range(self.stubs, len(widths)):
            if groups[-1] and sum(widths[i] for i in (*stubs, *groups[-1], j)) > room + 2:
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
        return [
            [
                Cell("")
                if i and j < self.stubs - 1 and row[: j + 1] == self.rows[i - 1][: j + 1]
                else cell
                for j, cell in enumerate(row)
            ]
            for i, row in enumerate(self.rows)
        ]


def plain_number(value: Any, digits: int = 4) -> str:
    if value is None or value != value:
        return MISSING
    if isinstance(value, str | bool):
        return str(value)
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e7 else f"{value + 0:.{digits}g}"


def with_error(value: float, error: float) -> str:
    """value (error), to two significant digits of the error."""
    if not math.isfinite(value) or not 1e-9 * abs(value) < error < math.inf:
        return plain_number(value) + " (0)" * (
            math.isfinite(value) and error >= 0 and error < math.inf
        )
    places = 1 - math.floor(math.log10(float(f"{error:.1e}")))
    if not -4 <= places <= 7:
        power = math.floor(math.log10(max(abs(value), error)))
        digits = max(places + power, 0)
        return f"{value / 10**power:.{digits}f}e{power} ({error / 10**power:.{digits}f}e{power})"
    return " ".join(
        form.format(round(v, places) + 0.0, max(places, 0))
        for form, v in (("{:.{}f}", value), ("({:.{}f})", error))
    )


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


def latex(table: Table) -> str:
    """Needs booktabs, and longtable for more than 40 rows."""

    def text(words: str) -> str:
        return re.sub(
            r"^-(?=\d)", "$-$", "".join(_LATEX.get(c, c) for c in " ".join(words.split()))
        )

    def line(cells: Sequence[Cell]) -> str:
        shown = (
            rf"\textbf{{{text(c.text)}}}$^*$" if c.mark == BEST else text(str(c)) for c in cells
        )
        return " & ".join(shown) + r" \\"

    parts = []
    for panel in table.panels(85):
        columns = "l" * panel.stubs + "r" * (len(panel.header) - panel.stubs)
        words = " ".join([f"{panel.title}.", *table.notes]) if panel.title else "Continued."
        caption = rf"\caption{{{text(words)}}}"
        top = [r"\toprule", line([Cell(name) for name in panel.header]), r"\midrule"]
        body = [*map(line, panel.quiet_rows()), r"\bottomrule"]
        if len(panel.rows) > 40:
            parts += [
                rf"{{\footnotesize\begin{{longtable}}{{{columns}}}",
                caption + r" \\",
                *top,
                r"\endfirsthead",
                *top,
                r"\endhead",
                *body,
                r"\end{longtable}}",
            ]
        else:
            parts += [
                r"\begin{table}[htbp]",
                r"\centering\footnotesize",
                caption,
                rf"\begin{{tabular}}{{{columns}}}",
                *top,
                *body,
                r"\end{tabular}",
                r"\end{table}",
            ]
    return "\n".join([r"% \usepackage{booktabs,longtable}", *parts, ""])
