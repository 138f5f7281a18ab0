"""Figures of a `fit`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.patches import Circle

from hdreg_sim.report.drawing import (
    COLOURS,
    GREY,
    MOST_PANELS,
    Palette,
    Picture,
    complexity_axis,
    legend,
    logarithmic,
    panels,
    short,
)

Frames = dict[str, Any]


def _by_estimator(frame: Any) -> list[tuple[str, Any]]:
    return list(frame.groupby("estimator", sort=False))[:MOST_PANELS]


def _apart(heights: Any, gap: float) -> Any:
    """Heights for labels, moved as little as will keep them `gap` apart."""
    order, moved = np.argsort(heights), np.array(heights, float)
    steps = gap * np.arange(len(order))
    lifted = np.maximum.accumulate(moved[order] - steps)
    lowered = np.minimum.accumulate((moved[order] - steps)[::-1])[::-1]
    moved[order] = (lifted + lowered) / 2 + steps
    return moved


def errors(frames: Frames, palette: Palette) -> Iterator[Picture]:
    frame = frames["estimators"]
    figure, (axes,) = panels(1, 0.24 * len(frame))
    for place, row in enumerate(frame.itertuples()):
        axes.errorbar(
            row.error,
            place,
            xerr=row.error_se,
            color=palette.colour(row.estimator),
            marker=palette.marker(row.estimator),
            capsize=3,
        )
    axes.set_yticks(range(len(frame)), [short(label) for label in frame.estimator])
    axes.set(ylim=(len(frame) - 0.4, -0.6), xlabel="mean squared prediction error")
    if 0 < 30 * frame.error.min() < frame.error.max():
        logarithmic(axes, "x", frame.error.dropna())
    yield Picture(
        "errors",
        f"Prediction error from {frame.error_from[0]}, with one standard error each way.",
        figure,
    )


def predicted(frames: Frames, palette: Palette) -> Iterator[Picture]:
    groups = _by_estimator(frames["held_out"])
    figure, all_axes = panels(len(groups), 2.2, sharex=True, sharey=True)
    for axes, (label, rows) in zip(all_axes, groups):
        axes.plot(
            rows.observed,
            rows.predicted,
            ".",
            color=palette.colour(label),
            alpha=0.8 if len(rows) < 300 else 0.2,
            markeredgewidth=0,
            markersize=6,
            rasterized=len(rows) > 1000,
        )
        axes.axline((rows.observed.mean(),) * 2, slope=1, color=GREY, linewidth=0.8)
        axes.set_title(short(label))
    figure.supxlabel("observed")
    figure.supylabel("predicted")
    yield Picture(
        "predicted", "Predicted against observed, on rows that the fit did not see.", figure
    )


def curves(frames: Frames, palette: Palette) -> Iterator[Picture]:
    if "cv_curves" not in frames:
        return
    groups = _by_estimator(frames["cv_curves"])
    figure, all_axes = panels(len(groups), 2.2)
    for axes, (label, rows) in zip(all_axes, groups):
        colour = palette.colour(label)
        axes.fill_between(
            rows["at"],
            rows.score - rows.se,
            rows.score + rows.se,
            color=colour,
            alpha=0.18,
            linewidth=0,
        )
        axes.plot(rows["at"], rows.score, color=colour)
        for at in rows["at"][rows.chosen]:
            axes.axvline(at, color=GREY, linewidth=0.9)
        axes.plot(
            rows["at"][rows.one_se],
            rows.score[rows.one_se],
            "o",
            color="black",
            markerfacecolor="white",
            markersize=6,
        )
        complexity_axis(axes, rows.parameter.iloc[0], list(rows["at"]))
        axes.set(
            title=short(label),
            ylabel=rows.rule.iloc[0]
            .replace("cv_1se", "cv")
            .replace("cv", "CV error", rows.rule.iloc[0].startswith("cv")),
        )
    marks = {
        "chosen": all_axes[0].plot([], [], color=GREY)[0],
        "simplest within one standard error": all_axes[0].plot(
            [], [], "o", color="black", markerfacecolor="white"
        )[0],
    }
    legend(figure, marks)
    yield Picture(
        "cv_curves",
        "Each tuning rule's score, from simple models to complex ones. Bands are one standard "
        "error.",
        figure,
    )


def paths(frames: Frames, palette: Palette) -> Iterator[Picture]:
    if "paths" not in frames:
        return
    frame, chosen = (
        frames["paths"],
        frames["cv_curves"].query("chosen").set_index("estimator")["at"],
    )
    named = list(frame.standardized.abs().groupby(frame.term, sort=False).sum().nlargest(8).index)
    groups, handles = _by_estimator(frame), {}
    figure, all_axes = panels(len(groups), 2.2, sharey=True)
    for axes, (label, rows) in zip(all_axes, groups):
        for term, own in rows.groupby("term", sort=False):
            if term in named:
                # Colours belong to estimators, so the terms differ by dashes and markers.
                i = named.index(term)
                style = {
                    "linestyle": ("-", "--", ":", "-.")[i % 4],
                    "marker": "osD^vPX*"[i],
                    "markevery": (0.04 * i, 0.35),
                }
                axes.plot(
                    own["at"], own.standardized, color=palette.colour(label), linewidth=1, **style
                )
                handles[term] = axes.plot(
                    [],
                    [],
                    color=GREY,
                    linewidth=1,
                    linestyle=style["linestyle"],
                    marker=style["marker"],
                )[0]
            else:
                axes.plot(own["at"], own.standardized, color="#cccccc", linewidth=0.6, zorder=1)
        axes.axvline(chosen[label], color=GREY, linewidth=0.9)
        complexity_axis(axes, rows.parameter.iloc[0], list(rows["at"]))
        axes.set_title(short(label))
    figure.supylabel("standardised slope")
    legend(figure, handles)
    yield Picture(
        "paths",
        "Coefficient paths, with the largest slopes named. The vertical line is the chosen point.",
        figure,
    )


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


def principal_components(frames: Frames, palette: Palette) -> Iterator[Picture]:
    if len(frames.get("components", ())) < 2:
        return
    shares = frames["components"].head(30)
    loadings = (
        frames["loadings"]
        .pivot(index="term", columns="component", values="loading")[[1, 2]]
        .dropna()
    )
    figure, (scree, circle) = panels(2, 3.3)
    scree.bar(shares.component, shares.share, color=GREY, label="each")
    scree.plot(shares.component, shares.cumulative, "o-", color=COLOURS[6], label="cumulative")
    complexity_axis(scree, "component", list(shares.component))
    scree.set(ylabel="share of variance", ylim=(0, None))
    scree.legend(loc="center right")
    circle.add_patch(Circle((0, 0), 1, fill=False, color=GREY, linewidth=0.8))
    circle.plot(loadings[1], loadings[2], ".", color="#bbbbbb", rasterized=len(loadings) > 1000)
    longest = loadings.loc[(loadings**2).sum(axis=1).nlargest(12).index]
    for side, own in longest.groupby(np.where(longest[1] >= 0, 1, -1)):
        for (term, (x, y)), height in zip(own.iterrows(), _apart(own[2], 0.13)):
            circle.annotate(
                "",
                (x, y),
                (0, 0),
                arrowprops={"arrowstyle": "->", "color": "black", "shrinkA": 0, "shrinkB": 0},
            )
            leader = {
                "arrowstyle": "-",
                "color": "#bbbbbb",
                "linewidth": 0.6,
                "relpos": (side < 0, 0.5),
            }
            circle.annotate(
                short(term, 16),
                (x, y),
                (1.1 * side, height),
                ha="left" if side > 0 else "right",
                va="center",
                fontsize=8,
                arrowprops=leader,
            )
    reach = [-1.7 if (longest[1] < 0).any() else -1.1, 1.7]
    circle.set(xlim=reach, ylim=(-1.15, 1.15), aspect="equal", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    circle.set(
        xlabel=f"component 1 ({shares.share[0]:.0%})", ylabel=f"component 2 ({shares.share[1]:.0%})"
    )
    yield Picture(
        "components",
        "The scree plot, and each predictor's correlations with the first two components.",
        figure,
    )


def all_figures(frames: Frames) -> Iterator[Picture]:
    palette = Palette(list(frames["estimators"].estimator))
    for draw in (errors, paths, curves, predicted, subsets, principal_components):
        yield from draw(frames, palette)
