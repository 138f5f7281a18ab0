"""Tables for a terminal of 80 columns."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from hdreg_sim.report.study_tables import StudyTables, scenario_title
from hdreg_sim.report.table import BEST, Table

WIDTH = 80
MOST_ROWS = 75


def show(tables: Iterable[Table], console: Console) -> None:
    for table in tables:
        for panel in table.panels(WIDTH):
            shown = RichTable(
                box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
            )
            for j, name in enumerate(panel.header):
                shown.add_column(
                    Text(name),
                    justify="left" if j < panel.stubs else "right",
                    overflow="fold",
                    no_wrap=j >= panel.stubs,
                )
            marked = [any(row[j].mark for row in panel.rows) for j in range(len(panel.header))]
            for row in panel.quiet_rows():
                # A space stands in for a missing mark, so that the numbers line up.
                texts = (
                    str(cell) + "\xa0" * (pad and not cell.mark) for cell, pad in zip(row, marked)
                )
                shown.add_row(
                    *(
                        Text(text, "bold" if cell.mark == BEST else "")
                        for text, cell in zip(texts, row)
                    )
                )
            if panel.title:
                console.print(Text(panel.title, "bold"))
            console.print(shown)
            for note in panel.notes:
                console.print(Text(note, "dim"))
            console.print()


def _by_scenario(table: Table, swept: list[str]) -> Iterator[Table]:
    """Swept keys move from the stubs into titles, which leaves room for the numbers."""
    lead = next((j for j, name in enumerate(table.header) if name not in swept), 0)
    if lead == table.stubs:  # the last swept key stays, to name the rows
        lead = lead - 1 if lead > 2 else 0
    if not lead:
        yield table
        return
    groups = [(stub, list(rows)) for stub, rows in groupby(table.rows, lambda row: row[:lead])]
    for stub, rows in groups:
        where = scenario_title(dict(zip(table.header, map(str, stub))), table.header[:lead])
        yield replace(
            table,
            title=f"{table.title} at {where}",
            header=table.header[lead:],
            stubs=table.stubs - lead,
            rows=[row[lead:] for row in rows],
            notes=table.notes if stub is groups[-1][0] else (),
        )


def study_tables(tables: StudyTables) -> Iterator[Table]:
    terms = tables.by_term() if len(tables.plan) == 1 and "terms" not in tables.layout else None
    first = tables.plan[0]
    if terms and len(terms.rows) <= 30 and (first.p <= 4 or first.contrasts or first.tests):
        yield from (
            panel
            for panel in terms.panels(WIDTH)
            if panel.header[2:] != [f"exact {tables.headline}"]
        )
    if tables.rows and tables.path_rows:
        yield from _by_scenario(tables.best_points().head(MOST_ROWS, "paths.csv"), tables.swept)
    yield from _by_scenario(
        tables.main(compact_from=13).head(MOST_ROWS, "summary.csv"), tables.swept
    )


def as_text(tables: Iterable[Table]) -> str:
    text = io.StringIO()
    show(tables, Console(file=text, width=WIDTH, force_jupyter=False))
    return text.getvalue().rstrip()
