"""A rate for each column, such as how often it is selected."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.metrics.metric import Metric
from hdreg_sim.report.figures.drawing import (
    PAGE_INCHES,
    Palette,
    Picture,
    column,
    legend,
    logarithmic,
    panels,
    short,
)
from hdreg_sim.report.findings import Findings
from hdreg_sim.report.grouping import Row, distinct, grouped, of_metric, with_values
from hdreg_sim.report.overall import is_group
from hdreg_sim.report.remarks import caveats

MOST_SCENARIOS = 6  # two columns of three
MANY_COLUMNS = 100  # from here markers shrink, the axis is logarithmic, and shading stops
MOST_NAMES = 20  # under the axis
NAME_CHARACTERS = 50  # that fit side by side; more are turned upright
SPREAD = 0.6  # the share of a column's width over which the estimators' markers lie


def _rows(findings: Findings, metric: Metric) -> list[Row]:
    """An estimator that takes all columns or none would only hide the others, so it is left out."""
    rows = [
        row
        for row in with_values(of_metric(findings.results.rows("summary"), metric.name))
        if row["scenario"] <= MOST_SCENARIOS and not is_group(row, findings.plan)
    ]
    uneven = [own for own in grouped(rows, "scenario", "estimator") if np.ptp(column(own)) > 0]
    choosy = {own[0]["estimator"] for own in uneven}
    return [row for row in rows if row["estimator"] in choosy]


def _markers(axes: Any, rows: Sequence[Row], palette: Palette) -> dict[str, Any]:
    estimators = grouped(rows, "estimator")
    markers = {}
    for i, own in enumerate(estimators):
        label = own[0]["estimator"]
        shift = SPREAD * ((i + 0.5) / len(estimators) - 0.5)
        (markers[label],) = axes.plot(
            np.arange(1, len(own) + 1) + shift,
            column(own),
            linestyle="",
            color=palette.colour(label),
            marker=palette.marker(label),
            markersize=4 if len(own) < MANY_COLUMNS else 2.5,
        )
    return markers


def _shade_active(axes: Any, findings: Findings, row: Row) -> None:
    sample = findings.results.sample(row["scenario"], row["estimator"])
    if not sample:
        return
    p = findings.results.entry(row["scenario"]).p
    always = (sample.truth[0, 1 : p + 1] != 0).all(1)  # the slopes may be redrawn
    for place in np.flatnonzero(always)[:MANY_COLUMNS] + 1:
        axes.axvspan(place - 0.5, place + 0.5, color="#e6e6e6", linewidth=0, zorder=0)


def _name_columns(axes: Any, terms: Sequence[str]) -> None:
    if len(terms) <= MOST_NAMES:
        rotation = 90 if sum(map(len, terms)) > NAME_CHARACTERS else 0
        names = [short(term, 14) for term in terms]
        axes.set_xticks(range(1, len(terms) + 1), names, rotation=rotation)
    elif len(terms) > MANY_COLUMNS:
        logarithmic(axes, "x", [1, len(terms)])


def by_column(findings: Findings, palette: Palette) -> Iterator[Picture]:
    metric = next((own for own in map(declared, findings.asked) if own.by_column), None)
    groups = grouped(_rows(findings, metric), "scenario") if metric else []
    if not metric or not groups:
        return
    labels = findings.labels()
    across = 1 if len(groups) <= MOST_SCENARIOS // 2 else 2
    figure, all_axes = panels(len(groups), 2.0, across, sharey=True)
    figure.set_figwidth(PAGE_INCHES)
    markers: dict[str, Any] = {}
    for axes, rows in zip(all_axes, groups):
        markers |= _markers(axes, rows, palette)
        _shade_active(axes, findings, rows[0])
        _name_columns(axes, [labels.term(term) for term in distinct(rows, "term")])
        axes.set(ylim=(-0.04, 1.04), title=short(labels.where(rows[0], findings.swept), 55))
    figure.supxlabel("Column (log scale)" if all_axes[-1].get_xscale() == "log" else "Column")
    figure.supylabel(short(labels.metric(metric.name)))
    legend(figure, {labels.estimator(label): own for label, own in markers.items()})
    words = f"{metric.about} Shaded columns have a true slope that is not zero."
    if len(findings.plan) > MOST_SCENARIOS:
        words += f" It shows the first {MOST_SCENARIOS} of the {len(findings.plan)} scenarios."
    every = [row for rows in groups for row in rows]
    header = ["scenario", *findings.swept, "estimator", "term", "value", "mcse"]
    data = [header, *([row[key] for key in header] for row in every)]
    caption = " ".join([words, *caveats(every, findings.plan, labels)])
    yield Picture("selection", caption, figure, data)
