"""Box plots of a value in each replicate."""

import numpy as np

from hdreg_sim.metrics.draws import ALL
from hdreg_sim.report.figures import scales
from hdreg_sim.report.figures.bars import by_estimator, mark_x, on_x
from hdreg_sim.report.figures.canvas import Canvas, NothingToDraw
from hdreg_sim.report.figures.drawing import GREY, Picture, spans_widely
from hdreg_sim.report.grouping import Row
from hdreg_sim.study.presentation import OF_REPLICATES

LEVELS = {"q0.025": 0.025, "q0.25": 0.25, "median": 0.5, "q0.75": 0.75, "q0.975": 0.975}


def _boxes(canvas: Canvas) -> list[Row]:
    findings, rows = canvas.findings, []
    for row in findings.among(findings.scenario_rows(), canvas.plot):
        for metric in canvas.metrics:
            usual = findings.plan[row["scenario"] - 1].terms[1] if metric in OF_REPLICATES else ALL
            for term in canvas.plot.term or (usual,):
                values = findings.results.values(row["scenario"], row["estimator"], metric, term)
                if values is not None and np.isfinite(values).any():
                    found = np.quantile(values[np.isfinite(values)], list(LEVELS.values()))
                    numbers = dict(zip(LEVELS, found.tolist()))
                    rows.append(
                        canvas.without_numbers(row) | {"metric": metric, "term": term, **numbers}
                    )
    return rows


def box(canvas: Canvas) -> Picture:
    rows = _boxes(canvas)
    if not rows:
        raise NothingToDraw(
            "a box plot needs a number for each replicate: a metric such as mse, risk or size, or "
            "the `error` or `estimate` of a term"
        )
    figure, panels, estimators = by_estimator(canvas, rows)
    scaled = []
    for panel in panels:
        for row in panel.rows:
            place, colour = (
                estimators.index(row["estimator"]),
                canvas.palette.colour(row["estimator"]),
            )
            low, first, median, third, high = (row[name] for name in LEVELS)
            panel.axes.plot([low, high], [place, place], color=GREY, linewidth=0.9, zorder=1)
            style = {"facecolor": (colour, 0.55), "edgecolor": GREY, "linewidth": 0.6, "zorder": 2}
            panel.axes.barh(place, third - first, 0.6, first, **style)
            panel.axes.plot([median] * 2, [place - 0.3, place + 0.3], color="black", zorder=3)
        metric = panel.rows[0]["metric"]
        if metric == "error":
            panel.axes.axvline(0, color="black", linewidth=0.8, linestyle=":")
        ends = [row[name] for row in rows if row["metric"] == metric for name in LEVELS]
        wants_log = spans_widely(ends) and metric not in OF_REPLICATES
        scaled.append((panel, scales.scale_of(ends, on_x(canvas.plot), "x", wants_log)))
    name = canvas.name_of_values(rows)
    mark_x(figure, scaled, name)
    canvas.sentences += [
        f"{name or 'The values'} in each replicate.",
        "A box has the quartiles and the median, and its whiskers the central 95%.",
    ]
    return canvas.picture(figure, rows, {}, [*LEVELS, "n_failed"])
