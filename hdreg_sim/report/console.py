"""Tables for a terminal of 80 columns."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from hdreg_sim.report.findings import Findings
from hdreg_sim.report.study_tables import StudyTables
from hdreg_sim.report.table import BEST, Cell, Table
from hdreg_sim.report.text import as_plain_text
from hdreg_sim.study.presentation import MAIN

WIDTH = 80
# These keep what is printed to a screen or two.
MOST_ROWS = 75
MOST_TERM_ROWS = 30
MOST_SLOPES = 4
COMPACT_FROM = 13  # scenarios


def _text(cell: Cell, column_has_marks: bool) -> Text:
    words = as_plain_text(str(cell))
    if column_has_marks and not cell.mark:
        words += "\N{NO-BREAK SPACE}"  # in the mark's place, so that the numbers line up
    return Text(words, "bold" if cell.mark == BEST else "")


def _rich_table(panel: Table) -> RichTable:
    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for j, name in enumerate(map(as_plain_text, panel.header)):
        if j < panel.stubs:
            shown.add_column(Text(name), overflow="fold")
        else:
            shown.add_column(Text(name), justify="right", overflow="fold", no_wrap=True)
    has_marks = [any(cell.mark for cell in column) for column in zip(*panel.rows)]
    for row in panel.quiet_rows():
        shown.add_row(*map(_text, row, has_marks))
    return shown


def _by_section(table: Table) -> Iterator[Table]:
    """Each section as a table of its own."""
    sections = list(table.by_section())
    for number, (heading, part) in enumerate(sections, 1):
        title = f"{table.title} at {heading}" if heading else table.title
        yield replace(part, title=title, notes=table.notes if number == len(sections) else ())


def show(tables: Iterable[Table], console: Console) -> None:
    for table in tables:
        for part in _by_section(table.narrowed(WIDTH)):
            for panel in part.panels(WIDTH):
                if panel.title:
                    console.print(Text(as_plain_text(panel.title), "bold"))
                console.print(_rich_table(panel))
                for note in panel.notes:
                    console.print(Text(as_plain_text(note), "dim"))
                console.print()


def _by_term(tables: StudyTables) -> list[Table]:
    """For a single scenario whose terms are few, or are named by the study."""
    first = tables.plan[0]
    terms_matter = first.p <= MOST_SLOPES or first.contrasts or first.tests
    if len(tables.plan) > 1 or tables.layouts[MAIN].terms or not terms_matter:
        return []
    table = tables.by_term()
    return [table] if table and len(table.rows) <= MOST_TERM_ROWS else []


def study_tables(findings: Findings) -> Iterator[Table]:
    """Built-in names stay as they are typed."""
    tables = StudyTables(findings, findings.labels(is_readable=False))
    yield from _by_term(tables)
    if findings.rows and tables.has_best_points:
        yield tables.best_points().head(MOST_ROWS, "paths.csv")
    for name, layout in tables.layouts.items():
        yield tables.laid_out(name, layout, COMPACT_FROM).head(MOST_ROWS, "summary.csv")


def as_text(tables: Iterable[Table]) -> str:
    text = io.StringIO()
    show(tables, Console(file=text, width=WIDTH, force_jupyter=False))
    return text.getvalue().rstrip()
