"""Laying summary rows out in a grid, by the keys that run down it and across it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from hdreg_sim.metrics.draws import ALL
from hdreg_sim.report.grouping import Row, distinct
from hdreg_sim.report.labels import Labels
from hdreg_sim.report.table import MISSING, Cell, plain_number, with_error

Place = tuple[Any, ...]  # a row's values of the keys that run one way


class Pivot(NamedTuple):
    header: list[str]
    body: list[list[Cell]]
    down: list[str]


def nested(places: Iterable[Place]) -> list[Place]:
    """Those that begin alike come together, and otherwise keep the order first met."""
    first_met: dict[Place, int] = {}
    ranks = {}
    for place in places:
        beginnings = [place[:length] for length in range(1, len(place) + 1)]
        ranks[place] = [first_met.setdefault(part, len(first_met)) for part in beginnings]
    return sorted(ranks, key=ranks.__getitem__)


def _cells(rows: Iterable[Row], digits: int | None) -> Iterator[tuple[Row, Cell]]:
    """A closed form follows its estimator, as if it were another."""
    for row in rows:
        text = with_error(row["value"], row["mcse"], digits)
        yield {**row, "is_exact": False}, Cell(text, row.get("mark", ""))
        if not math.isnan(row["exact"]):
            text = plain_number(row["exact"]) if digits is None else f"{row['exact']:z.{digits}f}"
            yield {**row, "is_exact": True}, Cell(text)


def _part(row: Row, key: str, term_in_name: bool) -> Any:
    """What tells it from other rows under this key."""
    if key == "estimator":
        return row[key], row.get("point", ""), row["is_exact"]
    return (row[key], row["term"] if term_in_name else ALL) if key == "metric" else row[key]


def _shown(part: Any, key: str, labels: Labels, with_key: bool = False) -> str:
    if key == "estimator":
        label, point, is_exact = part
        return labels.estimator(label) + point + (" (exact)" if is_exact else "")
    if key == "metric":
        metric, term = part
        return labels.metric(metric) + ("" if term == ALL else f" ({labels.term(term)})")
    return labels.where({key: part}, [key]) if with_key else labels.value(key, part)


def pivot(
    rows: Sequence[Row],
    down: Sequence[str],
    across: Sequence[str],
    labels: Labels,
    term_in_name: bool,
    digits: int | None = None,
) -> Pivot:
    """Keys that vary but were not placed run down too. A row's `mark`, if any, goes on its cell.

    With `term_in_name`, a metric of a group of slopes stands as one of its own: "power (active)".
    """
    cells = list(_cells(rows, digits))
    every = [row for row, _ in cells]

    def place(row: Row, keys: Sequence[str]) -> Place:
        return tuple(_part(row, key, term_in_name) for key in keys)

    def varies(key: str) -> bool:
        return len({place(row, [key]) for row in every}) > 1

    keys = [*labels.swept, *([] if term_in_name else ["term"]), "metric", "estimator"]
    unplaced = [key for key in keys if key not in (*down, *across) and varies(key)]
    if "estimator" in unplaced and len(distinct(rows, "estimator")) == 1:  # only its closed form
        unplaced.remove("estimator")
        down = [*down, "estimator"]
    down = [*unplaced, *down]

    found = {(place(row, down), place(row, across)): cell for row, cell in cells}
    columns = _exact_beside(nested(column for _, column in found), across)
    header = [labels.key(key) for key in down]
    for column in columns:
        names = (_shown(part, key, labels, with_key=True) for key, part in zip(across, column))
        header.append(", ".join(filter(None, names)) or "default")
    body = []
    for stub in _exact_beside(nested(stub for stub, _ in found), down):
        line = [Cell(_shown(part, key, labels)) for key, part in zip(down, stub)]
        body.append(line + [found.get((stub, column), Cell(MISSING)) for column in columns])
    return Pivot(header, body, down)


def _exact_beside(places: list[Place], keys: Sequence[str]) -> list[Place]:
    """A closed form that only a later scenario or metric has would otherwise come last."""
    if "estimator" not in keys:
        return places
    j = list(keys).index("estimator")
    opened = [(*place[:j], place[j][:2], place[j][2], *place[j + 1 :]) for place in places]
    return [(*own[:j], (*own[j], own[j + 1]), *own[j + 2 :]) for own in nested(opened)]
