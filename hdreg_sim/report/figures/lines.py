"""A metric against a swept key, a path's parameter or another metric, in a grid of panels."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.report.figures import scales
from hdreg_sim.report.figures.abscissa import Abscissa, abscissa
from hdreg_sim.report.figures.canvas import NUMBERS, Z_95, Canvas, Facets, Panel, count
from hdreg_sim.report.figures.drawing import (
    GREY,
    Palette,
    Picture,
    column,
    legend_line,
    shade,
    short,
)
from hdreg_sim.report.grouping import Row, distinct, grouped, with_values
from hdreg_sim.report.remarks import estimator_of

MOST_LINES = 10  # more estimators get a panel each
MOST_MARKERS = 25  # on a line; more would run together
MARKER_GAP = 0.15  # then, as a share of the panel's diagonal
DODGE = 0.5  # the share of a level's room over which its points lie
THEORY: dict[str, dict[str, Any]] = {
    "exact": {"linewidth": 3.5, "alpha": 0.3, "zorder": 1.2, "solid_capstyle": "round"},
    "asymptotic": {"linewidth": 1.0, "linestyle": (0, (4, 2)), "zorder": 1.3},
}


def _line_keys(canvas: Canvas, rows: Sequence[Row], x: Abscissa) -> list[str]:
    """What tells the lines of a panel apart."""
    plot = canvas.plot
    if plot.lines:
        return list(plot.lines)
    is_placed = "estimator" in (plot.x, *plot.names("rows"), *plot.names("columns"))
    is_placed |= x.is_parameter and len(distinct(rows, "parameter")) > 1  # each needs its own axis
    estimators = len(distinct(rows, "estimator"))
    if not is_placed and estimators > 1 and (estimators <= MOST_LINES or plot.estimators):
        return ["estimator"]
    free = [own for own in canvas.free_factors(rows, x.keys) if own[0] in canvas.findings.swept]
    few = [own for own in free if count(rows, own) <= MOST_LINES // 2]
    if few:
        return list(few[-1])
    return ["estimator"] if estimators == 1 and not is_placed else []


def _theory(axes: Any, rows: Sequence[Row], x: Array, colour: str) -> set[str]:
    """Returns the kinds that were drawn."""
    drawn = set()
    for kind, style in THEORY.items():
        values = column(rows, kind)
        if np.isfinite(values).any():
            at = np.array([row.get(f"x_{kind}", np.nan) for row in rows])
            is_alone = np.isfinite(values).sum() == 1
            dash = {"marker": "_", "markersize": 14} if is_alone else {}
            axes.plot(np.where(np.isnan(at), x, at), values, color=colour, **style, **dash)
            drawn.add(kind)
    return drawn


def _series(
    axes: Any, rows: Sequence[Row], x: Abscissa, shift: float, style: dict[str, Any]
) -> set[str]:
    rows = x.in_order(rows)
    places = column(rows, "x") + shift
    values, half_width = column(rows), Z_95 * column(rows, "mcse")
    drawn: set[str] = set()
    for part in [slice(i, i + 1) for i in range(len(rows))] if x.names else [slice(None)]:
        drawn |= _theory(axes, rows[part], places[part], style["color"])
    known = [np.isfinite(column(rows, kind))[np.isfinite(values)] for kind in drawn]
    has_curve = any(own.size and own.mean() > 0.9 for own in known)  # for nearly every point
    is_dense = len(rows) > MOST_MARKERS
    if x.names or len(rows) == 1 or (has_curve and not is_dense):
        axes.vlines(places, values - half_width, values + half_width, style["color"], linewidth=0.9)
        axes.plot(places, values, **{**style, "linestyle": ""})
    else:
        shade(axes, places, values, half_width, style["color"])
        if is_dense and has_curve:
            style = {**style, "linestyle": "", "markevery": 0.04}
        elif is_dense:
            style = {**style, "markevery": MARKER_GAP}
        axes.plot(places, values, **style)
    return drawn


def _others_behind(axes: Any, rows: Sequence[Row], x: Abscissa) -> None:
    """As one broken line."""
    points = []
    for own in grouped(rows, "estimator"):
        points += [*((row["x"], row["value"]) for row in x.in_order(own)), (np.nan, np.nan)]
    axes.plot(*np.transpose(points), color="#dddddd", linewidth=0.6, zorder=1)


def _nominal_levels(canvas: Canvas, rows: Sequence[Row]) -> list[float]:
    nominal = [row for row in with_values(rows) if declared(row["metric"]).nominal]
    return sorted({estimator_of(row, canvas.findings.plan).level for row in nominal})


def _share_y(canvas: Canvas, panels: Sequence[Panel], facets: Facets) -> list[scales.Scale]:
    """Panels of one metric have one scale; under `free_y`, those of one row."""
    keys = ["metric"] if "metric" in (*facets.rows, *facets.columns) else []
    if canvas.plot.free_y:
        keys += facets.rows or facets.columns
    varies_across = any(key in facets.columns for key in keys)
    groups: dict[tuple[Any, ...], list[Panel]] = {}
    for panel in panels:
        groups.setdefault(tuple(panel.rows[0][key] for key in keys), []).append(panel)
    found = []
    for own in groups.values():
        rows = [row for panel in own for row in panel.rows]
        known = [row[kind] for row in with_values(rows) for kind in THEORY]
        scale = scales.of_metric(rows, canvas.plot, "y", [*known, *_nominal_levels(canvas, rows)])
        for panel in own:
            scale.apply(panel.axes, "y", panel.is_left or varies_across)
        found.append((scale, own))
    if len({scale.is_log for scale, _ in found}) > 1:  # each must then be marked
        for scale, own in found:
            for panel in (panel for panel in own if panel.is_left or varies_across):
                panel.axes.set_ylabel(scale.titled(""))
    return [scale for scale, _ in found]


def lines(canvas: Canvas) -> Picture:
    x, rows = abscissa(canvas)
    keys, labels = _line_keys(canvas, rows, x), canvas.labels
    facets = canvas.facets(rows, [*x.keys, *keys])
    figure, panels = canvas.grid(rows, facets, (2.1, 1.7 + x.room_for_names))
    series = [labels.where(own[0], keys) for own in grouped(rows, *keys)]
    by_estimator = keys == ["estimator"] or (not keys and "estimator" not in x.keys)
    palette = canvas.palette if by_estimator else Palette(series, canvas.plot.grayscale)
    others = [key for key in (*facets.rows, *facets.columns) if key != "estimator"]
    is_among_others = not keys and len(distinct(rows, "estimator")) > MOST_LINES and not x.names

    handles, theory = {}, set()
    for axes, own, *_ in panels:
        if is_among_others:
            alike = [row for row in rows if all(row[key] == own[0][key] for key in others)]
            _others_behind(axes, alike, x)
        for line in grouped(own, *keys):
            name = labels.where(line[0], keys)
            style = palette.style(line[0]["estimator"] if by_estimator else name)
            if not keys:  # it is alone in its panel, and dashes are the theory's
                style["linestyle"] = "-"
            shift = DODGE * ((series.index(name) + 0.5) / len(series) - 0.5) if x.names else 0.0
            theory |= _series(axes, line, x, shift, style)
            handles[name] = legend_line(**{**style, "linestyle": ""} if x.names else style)
        for level in _nominal_levels(canvas, own):
            axes.axhline(level, color=GREY, linewidth=0.8, linestyle=":")
    handles = {name: handles[name] for name in series if name}
    handles |= {kind: legend_line(**THEORY[kind]) for kind in THEORY if kind in theory}

    x.mark(figure, panels)
    of_y = _share_y(canvas, panels, facets)
    name = canvas.name_of_values(rows)
    all_log = all(scale.is_log for scale in of_y)
    if title := of_y[0].titled(name) if all_log else short(name, 60):
        figure.supylabel(title)
    shown = name or ", ".join(map(labels.metric, distinct(rows, "metric")))
    canvas.sentences += [
        f"{shown} against {x.name}.",
        "Bands and bars are 95% Monte Carlo intervals.",
    ]
    canvas.sentences += _remarks(canvas, rows, x, all_log, is_among_others)
    return canvas.picture(figure, rows, handles, [*x.columns, *NUMBERS])


def _remarks(
    canvas: Canvas, rows: Sequence[Row], x: Abscissa, is_log: bool, is_among_others: bool
) -> list[str]:
    remarks = list(x.remarks)
    if _nominal_levels(canvas, rows):
        remarks.append("A dotted line is a nominal level.")
    if is_among_others:
        remarks.append("The other estimators are in grey.")
    if canvas.plot.free_y:
        remarks.append("The vertical scales differ.")
    if is_log and (lost := sum(row["value"] <= 0 for row in rows if math.isfinite(row["value"]))):
        remarks.append(f"{lost} values are not above 0, and so are off the log scale.")
    return remarks
