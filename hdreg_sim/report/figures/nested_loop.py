"""Every scenario along one axis, in the order of nested loops (Rücker and Schwarzer, 2014)."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hdreg_sim.errors import InputError
from hdreg_sim.report.figures import scales
from hdreg_sim.report.figures.canvas import Canvas
from hdreg_sim.report.figures.drawing import GREY, Picture, legend_line, short
from hdreg_sim.report.grouping import Row, distinct, grouped
from hdreg_sim.report.pivot import nested
from hdreg_sim.results.factors import Factor, factors_of, levels_of

MOST_LINES = 8  # in a panel
MOST_LEVELS = 8  # that a factor's name lists


def _steps(axes: Any, heights: Any, **style: Any) -> None:
    edges = np.arange(len(heights) + 1)
    axes.plot(np.repeat(edges, 2)[1:-1], np.repeat(heights, 2), **style)


def _factors_below(canvas: Canvas, axes: Any, order: Sequence[Row], factors: list[Factor]) -> None:
    """Each as steps that rise with its levels, under their names."""
    labels = canvas.labels
    for depth, factor in enumerate(factors):
        levels = levels_of(order, factor)
        rank = {level: i / (len(levels) - 1) for i, level in enumerate(levels)}
        heights = [0.45 * rank[tuple(row[key] for key in factor)] - depth for row in order]
        _steps(axes, heights, color=GREY, linewidth=0.8)
        names = [
            "/".join(labels.value(k, v) or "default" for k, v in zip(factor, own)) for own in levels
        ]
        if len(names) > MOST_LEVELS:
            names = [*names[:2], "…", names[-1]]
        words = f"{'/'.join(map(labels.key, factor))}: {', '.join(names)}"
        axes.text(0, 0.52 - depth, short(words, 120, 1), va="bottom", fontsize="small")
    axes.set(xlim=(0, len(order)), ylim=(0.9 - len(factors), 1))
    axes.set_axis_off()


def nested_loop(canvas: Canvas) -> Picture:
    rows, labels = canvas.rows(), canvas.labels
    canvas.require(rows)
    if len(distinct(rows, "metric")) > 1:
        raise InputError("y: a nested loop shows one metric")
    factors = factors_of(rows, canvas.findings.swept)
    # The strongest factor is outermost, so that neighbours are alike; `x` is innermost.
    effects = [own for own in canvas.findings.results.effects if own.metric == rows[0]["metric"]]
    share = {
        key: own.share for own in effects if ":" not in own.effect for key in own.effect.split("+")
    }
    factors.sort(key=lambda own: (canvas.plot.x in own, -share.get(own[0], 0.0)))
    keys = [key for factor in factors for key in factor]
    order = [dict(zip(keys, level)) for level in nested(levels_of(rows, keys))]
    place = {tuple(level.values()): i for i, level in enumerate(order)}
    rows = [{**row, "place": place[tuple(row[key] for key in keys)] + 1} for row in rows]

    estimators, terms = distinct(rows, "estimator"), distinct(rows, "term")
    each = math.ceil(len(estimators) / math.ceil(len(estimators) / MOST_LINES))
    batches = [estimators[first : first + each] for first in range(0, len(estimators), each)]
    panels = [(term, batch) for term in terms for batch in batches]
    heights = [3.2 if len(panels) == 1 else 1.9] * len(panels) + [0.3 * len(factors) + 0.01]
    figure = canvas.figure(7.5 if len(order) <= 100 else 9.5, 0.5 + sum(heights))
    *all_axes, below = figure.subplots(len(heights), height_ratios=heights)
    scale = scales.of_metric(rows, canvas.plot, "y")
    handles: dict[str, Any] = {}
    outer = [i for i in range(1, len(order)) if order[i][keys[0]] != order[i - 1][keys[0]]]
    for axes, (term, batch) in zip(all_axes, panels):
        shown = [row for row in rows if row["term"] == term and row["estimator"] in batch]
        own_handles = {}
        for line in grouped(shown, "estimator"):
            values = np.full(len(order), np.nan)
            values[[row["place"] - 1 for row in line]] = [row["value"] for row in line]
            style = canvas.palette.style(line[0]["estimator"]) | {"marker": "", "linewidth": 1}
            _steps(axes, values, **style)
            own_handles[labels.estimator(line[0]["estimator"])] = legend_line(**style)
        for edge in outer if len(outer) < MOST_LEVELS else ():
            axes.axvline(edge, color="#dddddd", linewidth=0.8, zorder=0)
        scale.apply(axes, "y")
        axes.set(xlim=(0, len(order)), xticks=[])
        axes.set_ylabel(scale.titled(canvas.name_of_values(shown), 45 if len(panels) == 1 else 24))
        if len(batches) == 1:
            handles |= own_handles
        else:
            names = [f" {short(name, 30, 1)}" for name in own_handles]
            axes.legend(own_handles.values(), names, loc="center left", bbox_to_anchor=(1, 0.5))
    _factors_below(canvas, below, order, factors)
    canvas.sentences += [
        f"{canvas.name_of_values(rows)} in each scenario.",
        "The steps below give each factor's level, rising in the order listed. The Monte Carlo "
        "errors are in the figure's CSV file.",
    ]
    return canvas.picture(figure, rows, handles, ["place", "value", "mcse"])
