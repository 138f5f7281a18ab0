"""Figures of a `fit`."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from hdreg_sim.estimators.catalogue import all_rules
from hdreg_sim.report.figures.components import principal_components
from hdreg_sim.report.figures.drawing import (
    DASHES,
    GREY,
    MARKERS,
    MOST_VECTOR_DOTS,
    Palette,
    Picture,
    complexity_axis,
    data_of,
    legend,
    legend_line,
    logarithmic,
    name_rows,
    panels,
    shade,
    short,
    spans_widely,
)

Frames = dict[str, Any]
PANEL_INCHES = 2.2
MOST_ESTIMATORS = 40
FLAT = 0.1  # a valley that takes up less of its axis than this gets a log scale
MANY_SLOPES = 20  # from here they are drawn against their position
WIDE_ERRORS = 30  # errors that span a larger ratio get a log scale
CROWDED = 300  # dots; from here they are faint, so that their density shows
TERM_MARKERS = (*MARKERS, "*")  # one for each slope that is named
RING: dict[str, Any] = {
    "linestyle": "",
    "marker": "o",
    "color": "black",
    "markerfacecolor": "white",
}


def _by_estimator(frame: Any) -> list[tuple[str, Any]]:
    return list(frame.groupby("estimator", sort=False))[:MOST_ESTIMATORS]


def errors(frames: Frames, palette: Palette) -> Iterator[Picture]:
    frame = frames["estimators"]
    figure, (axes,) = panels(1, 0.24 * len(frame))  # inches for each estimator
    for place, row in enumerate(frame.itertuples()):
        axes.errorbar(
            row.error,
            place,
            xerr=row.error_se,
            color=palette.colour(row.estimator),
            marker=palette.marker(row.estimator),
            capsize=3,
        )
    name_rows(axes, list(frame.estimator))
    axes.set_xlabel("mean squared prediction error")
    known = list(frame.error.dropna())
    if spans_widely(known, WIDE_ERRORS):
        logarithmic(axes, "x", known)
        axes.set_xlabel("mean squared prediction error (log scale)")
    caption = f"Prediction error from {frame.error_from[0]}, with one standard error each way."
    yield Picture("errors", caption, figure, data_of(frame[["estimator", "error", "error_se"]]))


def _dots(axes: Any, x: Any, y: Any, colour: str) -> None:
    alpha = 0.8 if len(x) < CROWDED else 0.2
    style = {"markeredgewidth": 0, "markersize": 6, "rasterized": len(x) > MOST_VECTOR_DOTS}
    axes.plot(x, y, ".", color=colour, alpha=alpha, **style)


def predicted(frames: Frames, palette: Palette) -> Iterator[Picture]:
    groups = _by_estimator(frames["held_out"])
    figure, all_axes = panels(len(groups), PANEL_INCHES, sharex=True, sharey=True)
    for axes, (label, rows) in zip(all_axes, groups):
        _dots(axes, rows.observed, rows.predicted, palette.colour(label))
        middle = rows.observed.mean()
        axes.axline((middle, middle), slope=1, color=GREY, linewidth=0.8)
        axes.set_title(short(label))
    figure.supxlabel("observed")
    figure.supylabel("predicted")
    caption = "Predicted against observed, on rows that the fit did not see."
    yield Picture("predicted", caption, figure, data_of(frames["held_out"]))


def residuals(frames: Frames, palette: Palette) -> Iterator[Picture]:
    from scipy.special import ndtri

    frame = frames["held_out"].dropna()
    frame = frame.assign(residual=frame.observed - frame.predicted)
    ranks = frame.groupby("estimator").residual
    frame["normal_score"] = ndtri((ranks.rank(method="first") - 0.5) / ranks.transform("size"))
    if frame.empty:
        return
    against = "Residuals on rows that the fit did not see, against the"
    figure = _residual_panels(frame, "predicted", palette, lambda _: (0.0, 0.0))
    caption = f"{against} predicted. A curve or a funnel shows what the model misses."
    yield Picture("residuals", caption, figure, data_of(frame))

    def through_quartiles(residual: Any) -> tuple[float, float]:
        low, high = residual.quantile([0.25, 0.75])
        return (low + high) / 2, (high - low) / (2 * ndtri(0.75))

    figure = _residual_panels(frame, "normal_score", palette, through_quartiles)
    caption = f"{against} normal score. Normal residuals would follow the line."
    yield Picture("normal_plot", caption, figure, data_of(frame))


def _residual_panels(
    frame: Any, x: str, palette: Palette, line: Callable[[Any], tuple[float, float]]
) -> Any:
    """`line` gives a reference line's height and slope, from an estimator's residuals."""
    groups = _by_estimator(frame)
    figure, all_axes = panels(len(groups), PANEL_INCHES, sharex=True, sharey=True)
    for axes, (label, rows) in zip(all_axes, groups):
        _dots(axes, rows[x], rows.residual, palette.colour(label))
        height, slope = line(rows.residual)
        ends = np.array([rows[x].min(), rows[x].max()])
        axes.plot(ends, height + slope * ends, color=GREY, linewidth=0.8)
        axes.set_title(short(label))
    figure.supxlabel(x.replace("_", " "))
    figure.supylabel("residual")
    return figure


def _positions(terms: Any) -> tuple[Any, str]:
    """A spectrum's columns are named by their wavelengths, as 850, nm850 or X850.5."""
    numbers = terms.str.extract(r"^\D*?(\d+(?:\.\d+)?)\D*$")[0].astype(float)
    steps = np.diff(numbers)
    if numbers.notna().all() and ((steps > 0).all() or (steps < 0).all()):
        return numbers.to_numpy(), "the number in the column's name"
    return np.arange(1, len(terms) + 1), "the column's position"


def by_position(frames: Frames, palette: Palette) -> Iterator[Picture]:
    frame = frames["coefficients"]
    frame = frame[frame.groupby("estimator").cumcount() > 0].dropna(subset="standardized")
    groups = _by_estimator(frame)
    if not groups or len(groups[0][1]) < MANY_SLOPES:
        return
    x, name = _positions(groups[0][1].term)
    figure, all_axes = panels(len(groups), 1.5, min(len(groups), 2), sharex=True)
    for axes, (label, rows) in zip(all_axes, groups):
        style = {"color": palette.colour(label), "linewidth": 0.9}
        slopes = rows.standardized.to_numpy()
        if (slopes == 0).mean() > 0.5:
            axes.vlines(x[slopes != 0], 0, slopes[slopes != 0], **style)
        else:
            axes.plot(x, slopes, **style)
        axes.plot([x.min(), x.max()], [0, 0], color=GREY, linewidth=0.6)
        axes.set_title(short(label))
    figure.supxlabel(name)
    figure.supylabel("standardised slope")
    data = frame[["estimator", "term", "standardized"]]
    caption = f"Each slope against {name}. The vertical scales differ."
    yield Picture("coefficients", caption, figure, data_of(data))


def _score_name(rule_name: str) -> str:
    """Rules that use folds all score by the same error, and differ only in the point they pick."""
    rule = all_rules().get(rule_name)
    return "CV error" if rule and "folds" in rule.settings else rule_name


def _curve(axes: Any, rows: Any, colour: str) -> None:
    at = rows["at"]
    shade(axes, at, rows.score, rows.se, colour)
    axes.plot(at, rows.score, color=colour)
    for chosen in at[rows.chosen]:
        axes.axvline(chosen, color=GREY, linewidth=0.9)
    axes.plot(at[rows.one_se], rows.score[rows.one_se], markersize=6, **RING)
    complexity_axis(axes, rows.parameter.iloc[0], list(at))
    name, scores = _score_name(rows.rule.iloc[0]), rows.score[np.isfinite(rows.score)]
    is_flat = len(scores) and scores.quantile(0.4) - scores.min() < FLAT * np.ptp(scores)
    if is_flat and spans_widely(list(scores), 4):
        logarithmic(axes, "y", list(scores))
        axes.set_ylim(0.8 * scores.min(), 1.25 * scores.max())
        name += " (log scale)"
    axes.set_ylabel(name)


def curves(frames: Frames, palette: Palette) -> Iterator[Picture]:
    if "cv_curves" not in frames:
        return
    groups = _by_estimator(frames["cv_curves"])
    figure, all_axes = panels(len(groups), PANEL_INCHES)
    for axes, (label, rows) in zip(all_axes, groups):
        _curve(axes, rows, palette.colour(label))
        axes.set_title(short(label))
    marks = {"chosen": legend_line()}
    caption = "Each tuning rule's score, from simple models to complex ones."
    if any(rows.se.notna().any() for _, rows in groups):
        marks["simplest within one standard error"] = legend_line(**RING)
        caption += " Bands are one standard error."
    legend(figure, marks)
    yield Picture("cv_curves", caption, figure, data_of(frames["cv_curves"]))


def _term_style(rank: int) -> dict[str, Any]:
    """Colours belong to estimators, so the terms differ by dashes and markers."""
    return {
        "linewidth": 1,
        "linestyle": DASHES[rank % len(DASHES)],
        "marker": TERM_MARKERS[rank],
    }


def paths(frames: Frames, palette: Palette) -> Iterator[Picture]:
    if "paths" not in frames:
        return
    frame = frames["paths"]
    chosen = frames["cv_curves"].query("chosen").set_index("estimator")["at"]
    sizes = frame.standardized.abs().groupby(frame.term, sort=False).sum()
    ranks = {term: rank for rank, term in enumerate(sizes.nlargest(len(TERM_MARKERS)).index)}
    groups = _by_estimator(frame)
    figure, all_axes = panels(len(groups), PANEL_INCHES, sharey=True)
    named = {}
    for axes, (label, rows) in zip(all_axes, groups):
        for term, own in rows.groupby("term", sort=False):
            if term not in ranks:
                axes.plot(own["at"], own.standardized, color="#cccccc", linewidth=0.6, zorder=1)
                continue
            style = _term_style(ranks[term])
            staggered = (0.04 * ranks[term], 0.35)  # the first marker's place, and their gap
            colour = palette.colour(label)
            axes.plot(own["at"], own.standardized, color=colour, markevery=staggered, **style)
            named[term] = legend_line(**style)
        axes.axvline(chosen[label], color=GREY, linewidth=0.9)
        complexity_axis(axes, rows.parameter.iloc[0], list(rows["at"].unique()))
        axes.set_title(short(label))
    figure.supylabel("standardised slope")
    legend(figure, named)
    caption = (
        "Coefficient paths, with the largest slopes named. The vertical line is the chosen point."
    )
    yield Picture("paths", caption, figure, data_of(frame))


def subsets(frames: Frames, palette: Palette) -> Iterator[Picture]:
    if "subsets" not in frames:
        return
    frame = frames["subsets"]
    figure, (left, right) = panels(2)
    for axes, column, name in ((left, "rss", "residual sum of squares"), (right, "bic", "BIC")):
        axes.plot(frame["size"], frame[column], "o-", color=GREY)
        complexity_axis(axes, "subset size", list(frame["size"]))
        axes.set_ylabel(name)
    yield Picture(
        "subsets",
        f"The best subset of each size, by {frame.search[0]} search.",
        figure,
        data_of(frame),
    )


def all_figures(frames: Frames) -> Iterator[Picture]:
    palette = Palette(list(frames["estimators"].estimator))
    for draw in (
        errors,
        by_position,
        paths,
        curves,
        predicted,
        residuals,
        subsets,
        principal_components,
    ):
        yield from draw(frames, palette)
