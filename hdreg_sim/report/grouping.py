"""Sorting the rows of result tables into groups, and naming the scenarios that a group covers."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from hdreg_sim.errors import some
from hdreg_sim.report.labels import Labels
from hdreg_sim.results.plan import Entry

Row = dict[str, Any]
MOST_VALUES = 12  # that a sentence lists


def distinct(rows: Iterable[Row], key: str) -> list[Any]:
    return list(dict.fromkeys(row[key] for row in rows))


def grouped(rows: Iterable[Row], *keys: str) -> list[list[Row]]:
    """The rows that agree in these keys, in the order first met."""
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    return list(groups.values())


def of_metric(rows: Iterable[Row], metric: str) -> list[Row]:
    return [row for row in rows if row["metric"] == metric]


def with_values(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if math.isfinite(row["value"])]


def numbers_of(levels: Sequence[Any]) -> list[float]:
    """Empty unless all are numbers."""
    try:
        return [float(level) for level in levels]
    except ValueError:
        return []


def listed(values: Iterable[Any]) -> str:
    return some(dict.fromkeys(map(str, values)), MOST_VALUES)


def only_where(part: Sequence[Entry], whole: Sequence[Entry], labels: Labels) -> str:
    """Words, after a space, that limit a statement to some scenarios; none if it holds in all."""
    numbers = {entry.number for entry in part}
    if numbers == {entry.number for entry in whole}:
        return ""
    for key in part[0].values:
        values = [entry.values[key] for entry in part]
        picked = {entry.number for entry in whole if entry.values[key] in values}
        if picked == numbers and not any(value in (None, "") for value in values):
            return (
                f" (where {labels.key(key)} = {listed(labels.value(key, own) for own in values)})"
            )
    noun = "scenario" if len(numbers) == 1 else "scenarios"
    return f" (in {noun} {listed(sorted(numbers))})"
