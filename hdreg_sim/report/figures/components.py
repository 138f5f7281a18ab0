"""The principal components of a `fit`'s predictors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.patches import Circle

from hdreg_sim.report.figures.drawing import (
    GREY,
    LIGHT_GREY,
    MOST_VECTOR_DOTS,
    Palette,
    Picture,
    complexity_axis,
    data_of,
    panels,
    short,
)

MOST_COMPONENTS = 30  # bars that a panel has room for
MOST_ARROWS = 12  # names that the circle has room for
NAME_GAP = 0.13  # the height of a name, where the circle's radius is 1
BESIDE_CIRCLE = 1.1  # where names begin
BEYOND_NAMES = 1.7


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


def principal_components(frames: dict[str, Any], palette: Palette) -> Iterator[Picture]:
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
    yield Picture("components", caption, figure, data_of(frames["loadings"].merge(shares)))
