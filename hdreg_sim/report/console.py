"""Tables for a terminal of 80 columns."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from hdreg_sim.report.grouping import scenario_title
from hdreg_sim.report.pivot import exact_heading
from hdreg_sim.report.study_tables import StudyTables
from hdreg_sim.report.table import BEST, Cell, Table

WIDTH = 80
# These keep what is printed to a screen or two.
MOST_ROWS = 75
MOST_TERM_ROWS = 30
MOST_SLOPES = 4
COMPACT_FROM = 13  # scenarios
MOST_SWEPT_STUBS = 2  # more would leave the numbers no room


def _text(cell: Cell, column_has_marks: bool) -> Text:
    words = str(cell)
    if column_has_marks and not cell.mark:
        words += "\N{NO-BREAK SPACE}"  # in the mark's place, so that the numbers line up
    return Text(words, "bold" if cell.mark == BEST else "")


def _rich_table(panel: Table) -> RichTable:
    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for j, name in enumerate(panel.header):
        if j < panel.stubs:
            shown.add_column(Text(name), overflow="fold")
        else:
            shown.add_column(Text(name), justify="right", overflow="fold", no_wrap=True)
    has_marks = [any(cell.mark for cell in column) for column in zip(*panel.rows)]
    for row in panel.quiet_rows():
        shown.add_row(*map(_text, row, has_marks))
    return shown


def show(tables: Iterable[Table], console: Console) -> None:
    for table in tables:
        for panel in table.panels(WIDTH):
            if panel.title:
                console.print(Text(panel.title, "bold"))
            console.print(_rich_table(panel))
            for note in panel.notes:
                console.print(Text(note, "dim"))
            console.print()


def _stubs_for_titles(table: Table, swept: list[str]) -> int:
    """How many leading stubs, all of them swept keys, are better said in titles."""
    leading = next((j for j, name in enumerate(table.header) if name not in swept), 0)
    if leading < table.stubs:
        return leading
    # Every stub is a swept key, and the last must stay to name the rows.
    return leading - 1 if leading > MOST_SWEPT_STUBS else 0


def _by_scenario(table: Table, swept: list[str]) -> Iterator[Table]:
    """Swept keys move from the stubs into titles, which leaves room for the numbers."""
    moved = _stubs_for_titles(table, swept)
    if not moved:
        yield table
        return
    keys = table.header[:moved]
    groups = [(stub, list(rows)) for stub, rows in groupby(table.rows, lambda row: row[:moved])]
    for number, (stub, rows) in enumerate(groups, 1):
        where = scenario_title(dict(zip(keys, map(str, stub))), keys)
        yield replace(
            table,
            title=f"{table.title} at {where}",
            header=table.header[moved:],
            stubs=table.stubs - moved,
            rows=[row[moved:] for row in rows],
            notes=table.notes if number == len(groups) else (),
        )


def _by_term(tables: StudyTables) -> list[Table]:
    """For a single scenario whose terms are few, or are named by the study."""
    first = tables.plan[0]
    terms_matter = first.p <= MOST_SLOPES or first.contrasts or first.tests
    if len(tables.plan) > 1 or "terms" in tables.layout or not terms_matter:
        return []
    table = tables.by_term()
    if not table or len(table.rows) > MOST_TERM_ROWS:
        return []
    exact_alone = [exact_heading(tables.headline)]  # not worth a panel
    panels = [own for own in table.panels(WIDTH) if own.header[own.stubs :] != exact_alone]
    return [*panels[:-1], replace(panels[-1], notes=table.notes)]


def study_tables(tables: StudyTables) -> Iterator[Table]:
    yield from _by_term(tables)
    if tables.rows and tables.path_rows:
        yield from _by_scenario(tables.best_points().head(MOST_ROWS, "paths.csv"), tables.swept)
    main = tables.main(COMPACT_FROM).head(MOST_ROWS, "summary.csv")
    yield from _by_scenario(main, tables.swept)


def as_text(tables: Iterable[Table]) -> str:
    text = io.StringIO()
    show(tables, Console(file=text, width=WIDTH, force_jupyter=False))
    return text.getvalue().rstrip()
