"""A metric against the swept key with most values, in a panel for each value of the others."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.metrics.draws import ALL
from hdreg_sim.report.drawing import (
    GREY,
    MOST_PANELS,
    Palette,
    Picture,
    legend,
    logarithmic,
    panels,
    short,
    spans_widely,
)
from hdreg_sim.report.grouping import Row, distinct, grouped, of_metric, with_values
from hdreg_sim.report.metric_panels import BANDS, caption, line_with_band, panel_title
from hdreg_sim.report.overall import is_group, splits
from hdreg_sim.report.remarks import estimator_of
from hdreg_sim.report.study_tables import StudyTables

MOST_FIGURES = 3  # the tables have the other metrics
MOST_MARKERS = 25  # on a line; more would run together
MOST_LEVEL_WORDS = 4  # side by side under an axis; more are turned upright
MOST_OWN_TICKS = 5  # so few values each get a tick
# Values are taken to be spaced by ratios if they span this one, and bunch towards their low end.
GEOMETRIC_RANGE = 15
GEOMETRIC_MEDIAN = 0.8  # of their mean


class SweptAxis:
    """The x axis: a swept key's values, to scale if they are all numbers."""

    def __init__(self, rows: Sequence[Row], key: str) -> None:
        self.key = key
        self.levels = distinct(rows, key)
        try:
            self.numbers = [float(level) for level in self.levels]
        except ValueError:
            self.numbers = []
        self.place = dict(zip(self.levels, self.numbers or range(len(self.levels))))

    @property
    def merit(self) -> int:
        """A line over numbers says more than one over as many names."""
        return 2 * len(self.levels) if self.numbers else len(self.levels)

    def mark(self, axes: Any) -> None:
        numbers = self.numbers
        if not numbers:
            names = [short(level or "default", 16) for level in self.levels]
            rotation = 90 if len(names) > MOST_LEVEL_WORDS else 0
            axes.set_xticks(range(len(names)), names, rotation=rotation)
            return
        bunched = np.median(numbers) < GEOMETRIC_MEDIAN * np.mean(numbers)
        if bunched and spans_widely(numbers, GEOMETRIC_RANGE):
            logarithmic(axes, "x", numbers)
        elif len(numbers) <= MOST_OWN_TICKS:
            axes.set_xticks(numbers)


def _lines(axes: Any, rows: Sequence[Row], x: SweptAxis, palette: Palette) -> dict[str, Any]:
    lines = {}
    for own in grouped(rows, "estimator"):
        label = own[0]["estimator"]
        lines[label] = line_with_band(
            axes,
            [x.place[row[x.key]] for row in own],
            own,
            palette.colour(label),
            marker=palette.marker(label) if len(x.levels) <= MOST_MARKERS else "",
            linestyle="-" if x.numbers else ":",
        )
    return lines


def _mark_values(axes: Any, rows: Sequence[Row], tables: StudyTables) -> None:
    """The y axis's scale, and the levels that the values should have."""
    metric = declared(rows[0]["metric"])
    values = [row["value"] for row in with_values(rows)]
    if spans_widely(values) and not (metric.rate or metric.count):
        logarithmic(axes, "y", values)
    if metric.nominal:
        for level in sorted({estimator_of(row, tables.plan).level for row in with_values(rows)}):
            axes.axhline(level, color=GREY, linewidth=0.8, linestyle="--")


def _sweep(
    name: str,
    rows: Sequence[Row],
    x: SweptAxis,
    facets: list[str],
    tables: StudyTables,
    palette: Palette,
) -> Picture:
    """`rows` are those of one metric."""
    metric = declared(rows[0]["metric"])
    terms = distinct(rows, "term")
    y_label = metric.name
    if len(terms) > 1:
        facets = [*facets, "term"]
    elif terms != [ALL] and not is_group(rows[0], tables.plan):  # a group is named in the titles
        y_label += f" of {terms[0]}"
    drawn = distinct(with_values(rows), "estimator")
    groups = grouped([row for row in rows if row["estimator"] in drawn], *facets)
    figure, all_axes = panels(min(len(groups), MOST_PANELS), sharex=True, sharey=metric.rate)
    lines: dict[str, Any] = {}
    for axes, own in zip(all_axes, groups):
        lines |= _lines(axes, own, x, palette)
        _mark_values(axes, own, tables)
        x.mark(axes)
        axes.set_title(panel_title(own[0], facets, tables.plan))
    figure.supxlabel(x.key)
    figure.supylabel(y_label)
    legend(figure, lines)
    words = f"{metric.name} against {x.key}. {BANDS}"
    if metric.nominal:
        words += " A dashed line is a nominal level."
    return Picture(name, caption(words, groups, tables.plan), figure)


def _metrics(rows: Sequence[Row], tables: StudyTables) -> list[str]:
    """The headline first. Parts have the bars, and a metric by column has its own figure."""
    present = distinct(with_values(rows), "metric")
    parts = {name for names in splits().values() for name in names}
    first = [tables.headline] if tables.headline in present else []
    others = [name for name in present if name not in (*first, *parts)]
    if "metrics" not in tables.layout and "terms" not in tables.layout:
        others = [name for name in others if not declared(name).by_column]
    return [*first, *others][:MOST_FIGURES]


def sweeps(tables: StudyTables, palette: Palette) -> Iterator[Picture]:
    rows = [row for row in tables.chosen if row["term"] != ALL or declared(row["metric"]).overall]
    keys = [key for key in tables.swept if len(distinct(rows, key)) > 1]
    if not keys:
        return
    x = max((SweptAxis(rows, key) for key in keys), key=lambda axis: axis.merit)
    # A key that moves in step with the axis needs no panels of its own.
    facets = [key for key in keys if len(grouped(rows, x.key, key)) > len(x.levels)]
    for number, metric in enumerate(_metrics(rows, tables), 1):
        yield _sweep(f"sweep_{number}", of_metric(rows, metric), x, facets, tables, palette)
