"""Zip plots: each replicate's interval, ranked by how nearly it misses."""

from typing import Any

import numpy as np

from hdreg_sim.fitting.fields import LOWER, TARGET, UPPER
from hdreg_sim.report.figures import scales
from hdreg_sim.report.figures.canvas import Canvas, NothingToDraw
from hdreg_sim.report.figures.densities import usual_term
from hdreg_sim.report.figures.drawing import Picture, column, short
from hdreg_sim.report.grouping import Row, distinct, grouped
from hdreg_sim.report.remarks import estimator_of

MOST_INTERVALS = 500  # more would take longer to draw, and look no different
TAIL = 0.02  # the share of the limits that may lie beyond each end of the axis
MISSES = "#bbbbbb"


def intervals(canvas: Canvas, about: Row, term: str) -> list[Row]:
    """One estimator's limits in one scenario, less their target."""
    entry = canvas.findings.plan[about["scenario"] - 1]
    if entry.estimators[about["estimator"]].no_interval or term not in entry.terms:
        return []
    chunk = canvas.findings.results.sample(entry.number, about["estimator"], [LOWER])
    j = entry.terms.index(term)
    if not chunk or LOWER not in chunk.fields or j >= chunk[LOWER].shape[1]:
        return []
    target = chunk.fields.get(TARGET, chunk.truth)[0, j]
    lower, upper = chunk[LOWER][0, j] - target, chunk[UPPER][0, j] - target
    kept = np.flatnonzero(~(np.isnan(lower) | np.isnan(upper)))[:MOST_INTERVALS]
    lower, upper = lower[kept], upper[kept]
    # In half widths, so that those above 1 miss. An interval that is a point has 0 or infinity.
    with np.errstate(divide="ignore", invalid="ignore"):
        distance = np.nan_to_num(np.abs(lower + upper) / (upper - lower), nan=0.0)
    misses = (lower > 0) | (upper < 0)
    about = canvas.without_numbers(about) | {"term": term, "metric": "coverage"}
    return [
        about
        | {"replicate": int(chunk.replicates[kept[i]]) + 1, "lower": lower[i], "upper": upper[i]}
        | {"centile": 100 * (rank + 0.5) / len(kept), "covers": not misses[i]}
        for rank, i in enumerate(np.lexsort((distance, misses)))
    ]


def _zip(axes: Any, rows: list[Row], scale: scales.Scale, colour: str) -> None:
    lower, upper = (np.clip(column(rows, end), scale.low, scale.high) for end in ("lower", "upper"))
    centile, colours = column(rows, "centile"), np.where(column(rows, "covers"), colour, MISSES)
    axes.hlines(centile, lower, upper, colours, linewidth=0.6)
    point = column(rows, "lower") == column(rows, "upper")  # a line would not show it
    if point.any():
        axes.scatter(lower[point], centile[point], 6, colours[point], linewidths=0, zorder=3)
    axes.axvline(0, color="black", linewidth=0.8)


def zips(canvas: Canvas) -> Picture:
    findings, labels = canvas.findings, canvas.labels
    every = findings.among(findings.scenario_rows(), canvas.plot)
    terms = canvas.plot.term or [usual_term(findings)]
    rows = [row for about in every for term in terms for row in intervals(canvas, about, term)]
    if not rows:
        raise NothingToDraw(f"no estimator has an interval for {' or '.join(terms)}")
    figure, panels = canvas.grid(rows, canvas.facets(rows, []))
    ends = np.concatenate([column(rows, "lower"), column(rows, "upper")])
    ends = np.quantile(np.append(ends[np.isfinite(ends)], 0.0), [TAIL, 1 - TAIL])
    scale = scales.scale_of([0.0, *(1.2 * ends)], canvas.plot, "x", False)
    for axes, own, is_left, is_bottom in panels:
        _zip(axes, own, scale, canvas.palette.colour(own[0]["estimator"]))
        level = estimator_of(own[0], findings.plan).level
        axes.axhline(100 * level, color="black", linewidth=0.8, linestyle="--")
        scale.apply(axes, "x", is_bottom)
        scales.Scale(0, 101, False).apply(axes, "y", is_left)
    shown = " or ".join(map(labels.term, distinct(rows, "term")))
    figure.supxlabel(short(f"Interval for {shown}, less its target", 60))
    figure.supylabel("Centile of distance")
    canvas.sentences += [
        f"Up to {MOST_INTERVALS} intervals, ranked by how nearly they miss.",
        "Grey ones miss; at nominal coverage they would start at the dashed line.",
    ]
    for first, *_ in grouped(rows, "estimator"):
        about = estimator_of(first, findings.plan)
        name = labels.estimator(first["estimator"])
        canvas.sentences.append(f"{name}: {about.interval}, {100 * about.level:g}%.")
    return canvas.picture(figure, rows, {}, ["replicate", "centile", "lower", "upper", "covers"])
