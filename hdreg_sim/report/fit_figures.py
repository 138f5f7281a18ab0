"""Figures of a `fit`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.patches import Circle

from hdreg_sim.estimators.catalogue import all_rules
from hdreg_sim.report.drawing import (
    DASHES,
    GREY,
    LIGHT_GREY,
    MARKERS,
    MOST_PANELS,
    Palette,
    Picture,
    complexity_axis,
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
WIDE_ERRORS = 30  # errors that span a larger ratio get a log scale
CROWDED = 300  # dots; from here they are faint, so that their density shows
MOST_VECTOR_DOTS = 1000  # more would make a PDF slow to open
TERM_MARKERS = (*MARKERS, "*")  # one for each slope that is named
MOST_COMPONENTS = 30  # bars that a panel has room for
MOST_ARROWS = 12  # names that the circle has room for
NAME_GAP = 0.13  # the height of a name, where the circle's radius is 1
BESIDE_CIRCLE = 1.1  # where names begin
BEYOND_NAMES = 1.7
RING: dict[str, Any] = {
    "linestyle": "",
    "marker": "o",
    "color": "black",
    "markerfacecolor": "white",
}


def _by_estimator(frame: Any) -> list[tuple[str, Any]]:
    return list(frame.groupby("estimator", sort=False))[:MOST_PANELS]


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
    caption = f"Prediction error from {frame.error_from[0]}, with one standard error each way."
    yield Picture("errors", caption, figure)


def predicted(frames: Frames, palette: Palette) -> Iterator[Picture]:
    groups = _by_estimator(frames["held_out"])
    figure, all_axes = panels(len(groups), PANEL_INCHES, sharex=True, sharey=True)
    for axes, (label, rows) in zip(all_axes, groups):
        axes.plot(
            rows.observed,
            rows.predicted,
            ".",
            color=palette.colour(label),
            alpha=0.8 if len(rows) < CROWDED else 0.2,
            markeredgewidth=0,
            markersize=6,
            rasterized=len(rows) > MOST_VECTOR_DOTS,
        )
        middle = rows.observed.mean()
        axes.axline((middle, middle), slope=1, color=GREY, linewidth=0.8)
        axes.set_title(short(label))
    figure.supxlabel("observed")
    figure.supylabel("predicted")
    caption = "Predicted against observed, on rows that the fit did not see."
    yield Picture("predicted", caption, figure)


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
    axes.set_ylabel(_score_name(rows.rule.iloc[0]))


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
    yield Picture("cv_curves", caption, figure)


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
    yield Picture("paths", caption, figure)


def subsets(frames: Frames, palette: Palette) -> Iterator[Picture]:
    if "subsets" not in frames:
        return
    frame = frames["subsets"]
    figure, (left, right) = panels(2)
    for axes, column, name in ((left, "rss", "residual sum of squares"), (right, "bic", "BIC")):
        axes.plot(frame["size"], frame[column], "o-", color=GREY)
        complexity_axis(axes, "subset size", list(frame["size"]))
        axes.set_ylabel(name)
    yield Picture("subsets", f"The best subset of each size, by {frame.search[0]} search.", figure)


def _scree(axes: Any, shares: Any) -> None:
    axes.bar(shares.component, shares.share, color=GREY, label="each")
    axes.plot(shares.component, shares.cumulative, "o-", color="black", label="cumulative")
    complexity_axis(axes, "component", list(shares.component))
    axes.set(ylabel="share of variance", ylim=(0, None))
    axes.legend(loc="center right")


def _apart(heights: Any, gap: float) -> Any:
    """Heights for labels, moved as little as will keep them `gap` apart."""
    order = np.argsort(heights)
    moved = np.array(heights, float)
    steps = gap * np.arange(len(order))
    lifted = np.maximum.accumulate(moved[order] - steps)
    lowered = np.minimum.accumulate((moved[order] - steps)[::-1])[::-1]
    moved[order] = (lifted + lowered) / 2 + steps
    return moved


def _named_arrows(axes: Any, loadings: Any, on_right: bool) -> None:
    """An arrow for each term, and a line from its tip to its name at one side of the circle."""
    if on_right:
        edge, alignment, line_from = BESIDE_CIRCLE, "left", (0, 0.5)
    else:
        edge, alignment, line_from = -BESIDE_CIRCLE, "right", (1, 0.5)
    arrow = {"arrowstyle": "->", "color": "black", "shrinkA": 0, "shrinkB": 0}
    line = {"arrowstyle": "-", "color": LIGHT_GREY, "linewidth": 0.6, "relpos": line_from}
    heights = _apart(loadings[2].to_numpy(), NAME_GAP)
    for (term, (x, y)), height in zip(loadings.iterrows(), heights):
        axes.annotate("", (x, y), (0, 0), arrowprops=arrow)
        name = short(term, 16)
        axes.annotate(
            name, (x, y), (edge, height), ha=alignment, va="center", fontsize=8, arrowprops=line
        )


def _circle(axes: Any, loadings: Any) -> None:
    """`loadings` has a row for each term, and the columns 1 and 2."""
    axes.add_patch(Circle((0, 0), 1, fill=False, color=GREY, linewidth=0.8))
    rasterized = len(loadings) > MOST_VECTOR_DOTS
    axes.plot(loadings[1], loadings[2], ".", color=LIGHT_GREY, rasterized=rasterized)
    longest = loadings.loc[(loadings**2).sum(axis=1).nlargest(MOST_ARROWS).index]
    on_right = longest[1] >= 0
    _named_arrows(axes, longest[~on_right], on_right=False)
    _named_arrows(axes, longest[on_right], on_right=True)
    left = BESIDE_CIRCLE if on_right.all() else BEYOND_NAMES
    axes.set(xlim=(-left, BEYOND_NAMES), ylim=(-1.15, 1.15), aspect="equal")
    axes.set(xticks=[-1, 0, 1], yticks=[-1, 0, 1])


def principal_components(frames: Frames, palette: Palette) -> Iterator[Picture]:
    if len(frames.get("components", ())) < 2:
        return
    shares = frames["components"].head(MOST_COMPONENTS)
    loadings = frames["loadings"].pivot(index="term", columns="component", values="loading")
    figure, (scree, circle) = panels(2, 3.3)
    _scree(scree, shares)
    _circle(circle, loadings[[1, 2]].dropna())
    circle.set_xlabel(f"component 1 ({shares.share[0]:.0%})")
    circle.set_ylabel(f"component 2 ({shares.share[1]:.0%})")
    caption = "The scree plot, and each predictor's correlations with the first two components."
    yield Picture("components", caption, figure)


def all_figures(frames: Frames) -> Iterator[Picture]:
    palette = Palette(list(frames["estimators"].estimator))
    for draw in (errors, paths, curves, predicted, subsets, principal_components):
        yield from draw(frames, palette)
