"""A table's Markdown, CSV and LaTeX forms."""

import re
import unicodedata
from collections.abc import Sequence

from hdreg_sim.report.table import BEST, Cell, Table
from hdreg_sim.report.text import as_plain_text, pieces
from hdreg_sim.results.csv_files import as_csv

LATEX_WIDTH = 92  # characters of small type on a page
LATEX_ROWS = 40  # on a page
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}",
    "*": "{*}", '"': "''", "†": r"$^\dagger$", "²": r"$^2$", "–": "--",
    "…": r"\ldots{}",
    "≥": r"$\geq$", "≤": r"$\leq$", "≈": r"$\approx$", "≠": r"$\neq$", "∞": r"$\infty$",
    "−": "$-$", "→": r"$\to$", "√": r"$\surd$", "ℓ": r"$\ell$", "λ": r"$\lambda$",
    "Λ": r"$\Lambda$", "∈": r"$\in$",
    **{f"{chr(0x2080 + digit)}": f"$_{digit}$" for digit in range(10)},
    **{own: rf"$\{unicodedata.name(own).split()[-1].lower()}$" for own in "αβγδεζηθικμνξπρστυφχψω"},
    **{own: rf"$\{unicodedata.name(own).split()[-1].title()}$" for own in "ΓΔΘΞΠΣΦΨΩ"},
}  # fmt: skip


def _markdown_text(text: str) -> str:
    return "".join(
        "$" + own.replace("<", r"\lt ").replace(r"\|", r"\Vert ").replace("|", r"\vert ") + "$"
        if is_formula
        else re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", own)
        for is_formula, own in pieces(" ".join(text.split()))
    )


def _markdown_cell(cell: Cell) -> str:
    return f"**{_markdown_text(cell.text)}**\\*" if cell.mark == BEST else _markdown_text(str(cell))


def markdown(table: Table) -> str:
    rule = [":--"] * table.stubs + ["--:"] * (len(table.header) - table.stubs)
    lines = [
        list(map(_markdown_text, table.header)),
        rule,
        *(list(map(_markdown_cell, row)) for row in table.quiet_rows()),
    ]
    body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    title = f"**{_markdown_text(table.title)}**"
    return "\n\n".join([title, body, *map(_markdown_text, table.notes)]) + "\n"


def csv(table: Table) -> str:
    return as_csv([as_plain_text(str(cell)) for cell in row] for row in (table.header, *table.rows))


def _latex_text(text: str) -> str:
    escaped = "".join(
        f"${own}$" if is_formula else "".join(_LATEX.get(character, character) for character in own)
        for is_formula, own in pieces(" ".join(text.split()))
    )
    return re.sub(r"^-(?=\d)", "$-$", escaped)


def _latex_cell(cell: Cell, column_has_marks: bool) -> str:
    if cell.mark == BEST:
        return rf"\textbf{{{_latex_text(cell.text)}}}$^*$"
    return _latex_text(str(cell)) + (
        r"\phantom{$^*$}" if column_has_marks and not cell.mark else ""
    )


def _latex_line(cells: Sequence[Cell], has_marks: Sequence[bool]) -> str:
    return " & ".join(map(_latex_cell, cells, has_marks)) + r" \\"


def _latex_panel(panel: Table, words: str, label: str) -> list[str]:
    has_marks = [any(row[j].mark for row in panel.rows) for j in range(len(panel.header))]
    columns = "l" * panel.stubs + "r" * (len(panel.header) - panel.stubs)
    caption = rf"\caption{{{_latex_text(words)}}}{label}"
    top = [r"\toprule", _latex_line([Cell(name) for name in panel.header], has_marks), r"\midrule"]
    body = []
    for heading, part in panel.by_section():
        if heading:
            spanning = rf"\multicolumn{{{len(columns)}}}{{l}}{{\itshape {_latex_text(heading)}}}"
            body.append(rf"\addlinespace {spanning} \\*")
        body += [_latex_line(row, has_marks) for row in part.quiet_rows()]
    body.append(r"\bottomrule")
    small = r"\footnotesize\setlength{\tabcolsep}{4pt}"
    if len(body) > LATEX_ROWS:
        begin = [rf"{{{small}\begin{{longtable}}{{{columns}}}", caption + r" \\"]
        heads = [*top, r"\endfirsthead", *top, r"\endhead"]
        return [*begin, *heads, *body, r"\end{longtable}}"]
    begin = [r"\begin{table}[htbp]", rf"\centering{small}", caption]
    tabular = [rf"\begin{{tabular}}{{{columns}}}", *top, *body, r"\end{tabular}"]
    return [*begin, *tabular, r"\end{table}"]


def latex(table: Table) -> str:
    lines = []
    label = rf"\label{{tab:{table.name}}}" if table.name.isascii() else ""
    for panel in table.narrowed(LATEX_WIDTH).panels(LATEX_WIDTH):
        if panel.title:
            words = " ".join([f"{panel.title.removesuffix('.')}.", *table.notes])
            lines += _latex_panel(panel, words, label)
        else:
            lines += _latex_panel(panel, "Continued.", "")
    body = "\n".join(lines)
    script = ",mathrsfs" if r"\mathscr" in body else ""
    return f"% \\usepackage{{amsmath,amssymb,booktabs,longtable{script}}}\n{body}\n"
