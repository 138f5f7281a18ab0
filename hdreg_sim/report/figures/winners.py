"""A map of the scenarios: which estimator is best in each, and which are tied with it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba

from hdreg_sim.report.figures.abscissa import NAME_CHARACTERS, usual_keys
from hdreg_sim.report.figures.canvas import Canvas, NothingToDraw, Panel
from hdreg_sim.report.figures.drawing import Picture, legend_line, short
from hdreg_sim.report.grouping import distinct, grouped
from hdreg_sim.report.remarks import benchmarks
from hdreg_sim.report.table import BEST, TIED
from hdreg_sim.report.text import as_plain_text
from hdreg_sim.results.factors import levels_of

CELL_INCHES = 0.46
MOST_TIED = 4  # that a cell has room for
Levels = list[tuple[Any, ...]]


def _names(canvas: Canvas, keys: Sequence[str], levels: Levels) -> list[str]:
    def name(level: tuple[Any, ...]) -> str:
        return ", ".join(
            canvas.labels.value(key, own) or "default" for key, own in zip(keys, level)
        )

    return [short(name(level), 22) for level in levels]


def _cells(
    canvas: Canvas, panel: Panel, keys: tuple[list[str], ...], levels: list[Levels]
) -> set[str]:
    """Returns the estimators that have a mark."""
    axes, palette = panel.axes, canvas.palette
    shades = np.zeros((len(levels[1]), len(levels[0]), 4))
    marks: dict[tuple[str, bool], list[tuple[float, float]]] = {}
    for own in grouped(panel.rows, "scenario"):
        x, y = (all_.index(levels_of(own[:1], of)[0]) for of, all_ in zip(keys, levels))
        tied = [row["estimator"] for row in own if row["mark"] == TIED]
        for best in (row["estimator"] for row in own if row["mark"] == BEST):
            shades[y, x] = to_rgba(palette.colour(best), 0.12 if tied else 0.4)
            marks.setdefault((best, True), []).append((x, y + (0.17 if tied else 0)))
        if len(tied) > MOST_TIED:
            axes.text(x, y - 0.25, f"+{len(tied)}", ha="center", va="center", fontsize="small")
            continue
        for i, label in enumerate(tied):
            marks.setdefault((label, False), []).append(
                (x + 0.22 * (i - len(tied) / 2 + 0.5), y - 0.25)
            )
    edges = [np.arange(len(own) + 1) - 0.5 for own in levels]
    axes.pcolormesh(*edges, shades, edgecolors="white", linewidth=1.5)
    for (label, is_best), points in marks.items():
        style = palette.style(label) | {"linestyle": "", "markersize": 7.5 if is_best else 4}
        axes.plot(*np.transpose(points), **style)
    return {label for label, _ in marks}


def winners(canvas: Canvas) -> Picture:
    rows, plot, labels = canvas.rows(), canvas.plot, canvas.labels
    rows = [{**row, "mark": row.get("mark", "")} for row in rows]
    if not any(row["mark"] for row in rows) or not canvas.findings.swept:
        raise NothingToDraw(
            "winners needs a sweep, two or more estimators, and a metric that comparisons.csv ranks"
        )
    placed = [*plot.names("rows"), *plot.names("columns")]
    free = [key for key in canvas.findings.swept if key not in placed]
    across = [plot.x] if plot.x else [key for key in usual_keys(rows, free) if key != "estimator"]
    rest = [own for own in canvas.free_factors(rows, [*across, "estimator"]) if own[0] in free]
    up = list(max(rest, key=lambda own: len(levels_of(rows, own)), default=()))
    keys = (across, up)
    levels = [levels_of(rows, own) for own in keys]
    names = [_names(canvas, *own) for own in zip(keys, levels)]
    facets = canvas.facets(rows, [*across, *up, "estimator"])
    size = (CELL_INCHES * len(levels[0]) + 0.15, CELL_INCHES * len(levels[1]) + 0.2)
    margin = 0.7 + 0.06 * max(map(len, names[1]))
    figure, panels = canvas.grid(rows, facets, size, margin, adapts=False)
    is_slanted = max(len(as_plain_text(name)) for name in names[0]) > NAME_CHARACTERS // 4
    slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_slanted else {}
    marked: set[str] = set()
    for panel in panels:
        marked |= _cells(canvas, panel, keys, levels)
        panel.axes.set_xticks(
            *((range(len(names[0])), names[0]) if panel.is_bottom else ([], [])), **slant
        )
        panel.axes.set_yticks(*((range(len(names[1])), names[1]) if panel.is_left else ([], [])))
        panel.axes.tick_params(length=0)
        panel.axes.spines[:].set_visible(False)
    figure.supxlabel(short(", ".join(map(labels.key, across)), 60))
    figure.supylabel(short(", ".join(map(labels.key, up)), 40))
    handles = {
        labels.estimator(label): legend_line(**canvas.palette.style(label) | {"linestyle": ""})
        for label in distinct(rows, "estimator")
        if label in marked
    }
    canvas.sentences += [
        f"The best estimator by {canvas.name_of_values(rows) or 'each metric'} in each scenario.",
        "Its mark is large, and those tied with it (paired tests, 5% overall) are small or "
        "counted. A dark cell has no tie.",
        *benchmarks(rows, canvas.findings.plan, labels),
    ]
    return canvas.picture(figure, rows, handles, ["value", "mcse", "mark"])
