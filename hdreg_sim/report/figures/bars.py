"""A bar for each estimator, as variance plus squared bias where that is known."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.report.figures import scales
from hdreg_sim.report.figures.canvas import NUMBERS, Z_95, Canvas, Panel
from hdreg_sim.report.figures.drawing import (
    GREY,
    LONGEST_NAME,
    Picture,
    column,
    legend_line,
    name_rows,
    spans_widely,
)
from hdreg_sim.report.grouping import Row, distinct, with_values
from hdreg_sim.report.text import as_plain_text
from hdreg_sim.study.presentation import Plot

THICKNESS = 0.7  # of the distance between bars
HATCHED: dict[str, Any] = {"alpha": 0.35, "hatch": "///", "linewidth": 0}
KNOWN: dict[str, dict[str, Any]] = {
    "exact": {"marker": "|", "markersize": 15, "markeredgewidth": 1.5, "color": "black"},
    "asymptotic": {"marker": "d", "markerfacecolor": "white", "color": "black"},
}


def by_estimator(canvas: Canvas, rows: Sequence[Row]) -> tuple[Figure, list[Panel], list[str]]:
    """Panels with the estimators down the side, and those in their order."""
    estimators = distinct(rows, "estimator")
    names = list(map(canvas.labels.estimator, estimators))
    margin = 0.4 + 0.065 * min(max(len(as_plain_text(name)) for name in names), LONGEST_NAME)
    facets = canvas.facets(rows, ["estimator"])
    height = 0.4 + 0.17 * len(names)
    figure, panels = canvas.grid(rows, facets, (2.1, height), margin)
    for panel in panels:
        name_rows(panel.axes, names if panel.is_left else [""] * len(names))
    return figure, panels, estimators


def on_x(plot: Plot) -> Plot:
    """The values run along x here, whichever axis `log` names."""
    return plot.model_copy(update={"log": "x"}) if plot.log == "y" else plot


def mark_x(figure: Figure, scaled: Sequence[tuple[Panel, scales.Scale]], name: str) -> None:
    is_shared = len({scale for _, scale in scaled}) == 1
    for panel, scale in scaled:
        scale.apply(panel.axes, "x", panel.is_bottom or not is_shared)
        if not is_shared:
            panel.axes.set_xlabel(scale.titled(name))
    if is_shared:
        figure.supxlabel(scaled[0][1].titled(name))


def _with_parts(canvas: Canvas, rows: Sequence[Row]) -> list[Row]:
    def cell(row: Row, metric: str) -> tuple[Any, ...]:
        return row["scenario"], row["estimator"], row["term"], metric

    names = [part for metric in canvas.metrics for part in declared(metric).parts or ()]
    found = canvas.findings.select(canvas.plot, names, canvas.plot.term) if names else []
    values = {cell(row, row["metric"]): row["value"] for row in found}
    result = []
    for row in rows:
        parts = declared(row["metric"]).parts or ("", "")
        squared_bias, variance = (values.get(cell(row, part), np.nan) for part in parts)
        result.append({**row, "squared_bias": squared_bias, "variance": variance})
    return result


def _draw(canvas: Canvas, panel: Panel, estimators: list[str], as_dots: bool) -> dict[str, Any]:
    axes, rows = panel.axes, panel.rows
    places = np.array([estimators.index(row["estimator"]) for row in rows])
    colours = [canvas.palette.colour(row["estimator"]) for row in rows]
    values, half_width, variance = (
        column(rows),
        Z_95 * column(rows, "mcse"),
        column(rows, "variance"),
    )
    handles: dict[str, Any] = {}
    if as_dots:
        axes.scatter(values, places, 22, colours, zorder=3)
        axes.grid(axis="y", color="#eeeeee")
    elif np.isnan(variance).all():
        axes.barh(places, values, THICKNESS, color=colours)
    else:
        axes.barh(places, np.where(np.isnan(variance), values, variance), THICKNESS, color=colours)
        # An unbiased estimate of a square can be negative.
        squared_bias = np.maximum(column(rows, "squared_bias"), 0)
        axes.barh(places, squared_bias, THICKNESS, variance, color=colours, **HATCHED)
        handles = {"variance": Patch(color=GREY), "squared bias": Patch(color=GREY, **HATCHED)}
    axes.hlines(places, values - half_width, values + half_width, "black", linewidth=1)
    has_exact = np.isfinite(column(rows, "exact"))
    for kind, shown in (("exact", has_exact), ("asymptotic", ~has_exact)):
        known = np.where(shown, column(rows, kind), np.nan)
        if np.isfinite(known).any():
            axes.plot(known, places, linestyle="", **KNOWN[kind])
            handles[kind] = legend_line(linestyle="", **KNOWN[kind])
    return handles


def bars(canvas: Canvas) -> Picture:
    rows = canvas.rows()
    canvas.require(rows)
    rows = _with_parts(canvas, rows)
    figure, panels, estimators = by_estimator(canvas, rows)
    handles: dict[str, Any] = {}
    scaled = []
    for panel in panels:
        alike = [row for row in rows if row["metric"] == panel.rows[0]["metric"]]
        has_parts = any(np.isfinite(row["variance"]) for row in alike)
        if (
            has_parts
            and canvas.plot.log is None
            and spans_widely(column(with_values(alike)).tolist())
        ):
            alike = panel.rows  # one scale for all would have to be logarithmic, and lose the parts
        known = [row[kind] for row in with_values(alike) for kind in KNOWN]
        scale = scales.of_metric(alike, on_x(canvas.plot), "x", known)
        if not scale.is_log:
            linear = canvas.plot.model_copy(update={"log": "none"})
            scale = scales.of_metric(alike, linear, "x", [0.0, *known])
        handles |= _draw(canvas, panel, estimators, as_dots=scale.is_log)
        scaled.append((panel, scale))
    name = canvas.name_of_values(rows)
    mark_x(figure, scaled, name)
    split = " as variance plus squared bias" if "variance" in handles else ""
    canvas.sentences += [
        f"{name or 'The metrics'} of each estimator{split}.",
        "Whiskers are 95% Monte Carlo intervals.",
    ]
    if len({scale for _, scale in scaled}) > 1:
        canvas.sentences.append("The scales differ.")
    parts = ("squared_bias", "variance") if split else ()
    return canvas.picture(figure, rows, handles, [*NUMBERS, *parts])
