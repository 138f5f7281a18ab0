"""Laying summary rows out in a grid, by the keys that run down it and across it."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from hdreg_sim.report.grouping import Row, distinct, scenario_title
from hdreg_sim.report.table import MISSING, Cell, plain_number, with_error

Place = tuple[Any, ...]  # a row's values of the keys that run one way


class Pivot(NamedTuple):
    header: list[str]
    body: list[list[Cell]]
    stubs: int


def exact_heading(metric: str) -> str:
    return f"exact {metric}"


def _nested(places: Iterable[Place]) -> list[Place]:
    """Those that begin alike come together, and otherwise keep the order first met."""
    first_met: dict[Place, int] = {}
    ranks = {}
    for place in places:
        beginnings = [place[:length] for length in range(1, len(place) + 1)]
        ranks[place] = [first_met.setdefault(part, len(first_met)) for part in beginnings]
    return sorted(ranks, key=ranks.__getitem__)


def _heading(column: Place, across: Sequence[str], swept: Sequence[str]) -> str:
    values = dict(zip(across, column))
    return ", ".join(
        scenario_title(values, [key]) if key in swept else str(values[key]) for key in across
    )


def pivot(
    rows: Sequence[Row],
    down: Sequence[str],
    across: Sequence[str],
    swept: Sequence[str],
    with_exact: Collection[str],
) -> Pivot:
    """Keys that vary but were not placed run down too. A row's `mark`, if any, goes on its cell.

    Where the columns are metrics, those `with_exact` are followed by any closed forms.
    """
    unplaced = [k for k in (*swept, "term", "metric", "estimator") if k not in (*down, *across)]
    down = [*(key for key in unplaced if len(distinct(rows, key)) > 1), *down]
    if list(across) != ["metric"]:
        with_exact = ()

    values: dict[Place, dict[Place, Cell]] = {}  # by column, then by stub
    exact: dict[Place, dict[Place, Cell]] = {}
    for row in rows:
        stub = tuple(row[key] for key in down)
        column = tuple(row[key] for key in across)
        text = with_error(row["value"], row["mcse"])
        values.setdefault(column, {})[stub] = Cell(text, row.get("mark", ""))
        if row["metric"] in with_exact and not math.isnan(row["exact"]):
            exact.setdefault(column, {})[stub] = Cell(plain_number(row["exact"]))

    header, columns = list(down), []
    for column, cells in values.items():
        heading = _heading(column, across, swept)
        header.append(heading)
        columns.append(cells)
        if column in exact:
            header.append(exact_heading(heading))
            columns.append(exact[column])

    body = []
    for stub in _nested(tuple(row[key] for key in down) for row in rows):
        names = [Cell(str(value)) for value in stub]
        body.append(names + [cells.get(stub, Cell(MISSING)) for cells in columns])
    return Pivot(header, body, len(down))
