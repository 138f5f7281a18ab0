"""What all figures share: colours, panels, and text that stays text."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator

from hdreg_sim.array_type import Array
from hdreg_sim.report.grouping import Row
from hdreg_sim.report.text import OPEN, as_plain_text, for_matplotlib

# Okabe and Ito's colours, then Paul Tol's; past fourteen, the markers tell them apart.
COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
    "#882255",
    "#999933",
    "#332288",
    "#888888",
    "#44AA99",
    "#117733",
    "#AA4499",
)
GREYS = ("#000000", "#666666", "#999999")
MARKERS = "osD^vPX"
GREY = "#555555"
LIGHT_GREY = "#bbbbbb"
DASHES = ("-", "--", ":", "-.")
STYLE: Any = {
    "axes.titlesize": "medium", "figure.labelsize": "medium", "legend.frameon": False,
    "axes.spines.top": False, "axes.spines.right": False, "axes.axisbelow": True,
    "axes.titley": 1.0,  # where it would go anyway; working that out measures every tick
    "hatch.linewidth": 0.4, "lines.markersize": 4,
    "pdf.fonttype": 42, "lines.linewidth": 1.3, "figure.dpi": 110,
    "axes.formatter.use_mathtext": False, "axes.formatter.useoffset": False,
}  # fmt: skip
PANELS_ACROSS = 3
MOST_ACROSS = 5  # from 16 panels on
MOST_VECTOR_DOTS = 1000  # more would make a PDF slow to open
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
LONGEST_NAME = 50  # characters, beside a bar
PAGE_INCHES = 8.4  # the widest figure
WIDE_RANGE = 20  # values that span a larger ratio are easier to read on a log scale
LEGEND_CHARACTERS = 125  # to the inch, over the font size
HANDLE_CHARACTERS = 7  # the room that a legend's line and gaps take


@contextmanager
def styled(font_size: float = 9.0) -> Iterator[None]:
    with style.context(["default", STYLE, {"font.size": font_size}]):
        yield


@dataclass
class Picture:
    name: str  # of its files
    caption: str
    figure: Figure
    data: Sequence[Sequence[Any]]  # a header, and then rows
    font_size: float = 9.0
    opens: bool = False  # it comes before the main table
    is_own: bool = False  # the study asked for it


class Palette:
    """One colour and marker for each estimator, in every figure."""

    DISTINCT = len(COLOURS)

    def __init__(self, labels: Sequence[str], grayscale: bool = False) -> None:
        self.places = {label: i for i, label in enumerate(labels)}
        self.colours = GREYS if grayscale else COLOURS

    def colour(self, label: str) -> str:
        return self.colours[self.places[label] % len(self.colours)]

    def marker(self, label: str) -> str:
        place = self.places[label]
        return MARKERS[(place + place // self.DISTINCT) % len(MARKERS)]

    def style(self, label: str) -> dict[str, Any]:
        """Dashes take over where the colours run out."""
        place = self.places[label]
        turn = place if self.colours is GREYS else place // self.DISTINCT
        dashes = DASHES[turn % len(DASHES)]
        return {"color": self.colour(label), "marker": self.marker(label), "linestyle": dashes}


def short(text: Any, width: int = 30, lines: int = 3) -> str:
    """Folded, and ready for matplotlib. All text that a user wrote goes through here."""
    text = str(text)
    if OPEN in text:  # a formula is shorter than its source, and must stay whole
        width = width * len(text) // max(len(as_plain_text(text)), 1)
        return for_matplotlib(
            textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)
        )
    if lines == 1:
        return for_matplotlib(text if len(text) <= width else f"{text[: width - 1]}…")
    # A setting stays with its value.
    kept = text.replace(" = ", "\xa0=\xa0")
    longest = max(map(len, kept.split(" ")))
    folded = textwrap.fill(kept, max(width, min(longest, 30)), max_lines=lines, placeholder="…")
    return for_matplotlib(folded.replace("\xa0", " "))


def data_of(frame: Any) -> list[Any]:
    return [list(frame.columns), *frame.itertuples(index=False)]


def column(rows: Sequence[Row], name: str = "value") -> Array:
    return np.array([row[name] for row in rows])


def panels(
    count: int, height: float = 2.4, columns: int | None = None, **sharing: Any
) -> tuple[Figure, list[Any]]:
    """A figure with `count` panels, each `height` inches high."""
    if not columns:
        most = PANELS_ACROSS if count < 16 else MOST_ACROSS
        columns = 2 if count == 4 else min(count, most)  # four look better as a square
    rows = math.ceil(count / columns)
    if count == 1:
        height += 1.0  # a lone panel is wide, and would look flat
    # In inches: margins for the labels and the legend, and then the panels.
    size = (min(3.0 + 2.6 * columns, PAGE_INCHES), 0.7 + height * rows)
    figure = Figure(figsize=size, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).ravel())
    for i in range(count, len(axes)):
        axes[i].remove()
        axes[i - columns].tick_params(labelbottom=True)
    return figure, axes[:count]


def legend(figure: Figure, handles: dict[str, Any], title: str = "", grows: bool = True) -> None:
    """Above the panels, in as few rows as fit, of even length. The figure's title goes with it."""
    room = int(LEGEND_CHARACTERS * figure.get_figwidth() / matplotlib.rcParams["font.size"])
    if not handles:
        if title:
            figure.suptitle(short(title, room))
        return
    widest = max(min(len(as_plain_text(name)), 40) for name in handles) + HANDLE_CHARACTERS
    in_one = sum(len(as_plain_text(name)) + HANDLE_CHARACTERS for name in handles) <= room
    rows = 1 if in_one else math.ceil(len(handles) / max(1, room // widest))
    columns = math.ceil(len(handles) / rows)
    if grows:
        lines = (rows - 1) * (2 if widest > 40 else 1) + bool(title)
        figure.set_figheight(figure.get_figheight() + lines * matplotlib.rcParams["font.size"] / 48)
    # matplotlib fills the columns first, and a legend is read by rows.
    order = sorted(range(len(handles)), key=lambda place: place % columns)
    names = [list(handles)[place] for place in order]
    figure.legend(
        [handles[name] for name in names],
        [f" {short(name, 40)}" for name in names],  # a leading underscore would hide one
        loc="outside upper center",
        ncols=columns,
        columnspacing=1.2,
        handletextpad=0.3,
        title=short(title, room) or None,
        title_fontsize="large",
    )


def legend_line(**style: Any) -> Line2D:
    """For a legend that explains a style, whatever its colour."""
    return Line2D([], [], **{"color": GREY, **style})


def shade(axes: Any, x: Any, middle: Any, half_width: Any, colour: str) -> None:
    low, high = middle - half_width, middle + half_width
    axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)


def name_rows(axes: Any, labels: Sequence[str]) -> None:
    """One label for each of the heights 0, 1, ..., from the top down."""
    axes.set_yticks(range(len(labels)), [short(label, LONGEST_NAME, 1) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)


def spans_widely(values: Sequence[float], ratio: float = WIDE_RANGE) -> bool:
    return len(values) > 0 and 0 < ratio * min(values) < max(values)


def _power_of_ten(value: float, _: Any) -> str:
    return "10" + str(round(math.log10(value))).translate(SUPERSCRIPTS)


def logarithmic(axes: Any, which: str, values: Sequence[float]) -> None:
    """A log scale with plain numbers, denser when the range is short."""
    getattr(axes, f"set_{which}scale")("log")
    axis = getattr(axes, f"{which}axis")
    decades = math.log10(max(values) / min(values))
    if decades < 0.75:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    elif decades < 1.6:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=9))
    elif decades < 2.5:
        axis.set_major_locator(LogLocator(subs=(1, 3), numticks=9))
    else:
        axis.set_major_locator(LogLocator(subs=(1,), numticks=5))
    is_extreme = decades >= 2.5 and (max(values) > 1e4 or min(values) < 1e-3)
    axis.set_major_formatter(FuncFormatter(_power_of_ten if is_extreme else lambda x, _: f"{x:g}"))
    axis.set_minor_formatter(NullFormatter())
    axis.set_minor_locator(NullLocator())


def complexity_axis(axes: Any, parameter: str, values: Sequence[float]) -> None:
    """Simple models on the left. `values` run from simple to complex, so a penalty's fall."""
    if values[0] > values[-1]:
        if spans_widely(values):
            logarithmic(axes, "x", values)
            parameter += " (log scale)"
        axes.invert_xaxis()
    elif all(float(value).is_integer() for value in values):
        axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set_xlabel(short(parameter))
