"""One figure of a study in the making: its settings, its rows, and its grid of panels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from hdreg_sim.errors import InputError
from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.metrics.draws import ALL
from hdreg_sim.report.figures.drawing import Palette, Picture, legend, short
from hdreg_sim.report.findings import Findings
from hdreg_sim.report.grouping import Row, distinct, grouped, with_values
from hdreg_sim.report.labels import Labels
from hdreg_sim.report.overall import groups_of, is_group
from hdreg_sim.report.pivot import nested
from hdreg_sim.report.remarks import table_notes
from hdreg_sim.report.text import marked
from hdreg_sim.results.factors import Factor, factors_of, levels_of
from hdreg_sim.study.presentation import Plot

Z_95 = 1.96  # standard errors in half a 95% interval
MOST_ACROSS = 6  # panels, unless the user places more
WRAPPED_ACROSS = 4
TALL = 3.0  # inches; such panels stay in one row as long as they can
NARROWEST = 1.4  # inches for a panel
MOST_PANELS = 400
NUMBERS = ("value", "mcse", "exact", "asymptotic")
CHARACTERS = 115  # to the inch, over the font size


class NothingToDraw(InputError):
    """The results have no numbers for this figure."""


class Facets(NamedTuple):
    rows: list[str]
    columns: list[str]
    wrap: bool  # one factor runs across, and on into further rows


class Panel(NamedTuple):
    axes: Any
    rows: list[Row]
    is_left: bool
    is_bottom: bool


def count(rows: Sequence[Row], keys: Sequence[str]) -> int:
    return len(levels_of(rows, keys))


@dataclass
class Canvas:
    name: str
    plot: Plot
    findings: Findings
    labels: Labels
    most_panels: int = MOST_PANELS
    sentences: list[str] = field(default_factory=list)  # of the caption

    def __post_init__(self) -> None:
        every = self.plot.estimators or self.findings.offer.estimators
        fits_in = (
            len(self.findings.offer.estimators) <= Palette.DISTINCT and not self.plot.grayscale
        )
        self.palette = Palette(
            self.findings.offer.estimators if fits_in else every, self.plot.grayscale
        )

    @property
    def metrics(self) -> tuple[str, ...]:
        return self.plot.y or (self.findings.headline,)

    def rows(self, table: str = "summary") -> list[Row]:
        """Without the estimators that have no number at all."""
        rows = self.findings.select(self.plot, self.metrics, self.plot.term, table)
        present = set(distinct(with_values(rows), "estimator"))
        return [row for row in rows if row["estimator"] in present]

    def without_numbers(self, row: Row) -> Row:
        """What a caption needs of a scenario and estimator, for a figure of its replicates."""
        failed = self.findings.failed.get((row["scenario"], row["estimator"]), 0)
        return row | {"note": "", "n_failed": failed}

    def require(self, rows: Sequence[Row]) -> None:
        if not rows:
            raise NothingToDraw(f"these results have no {' or '.join(self.metrics)} to draw here")

    def free_factors(self, rows: Sequence[Row], used: Sequence[str]) -> list[Factor]:
        """Those that still vary once the used keys and the user's own facets are fixed."""
        used = [*used, *self.plot.names("rows"), *self.plot.names("columns")]
        settled = count(rows, used)

        def is_free(key: str) -> bool:
            return key in rows[0] and count(rows, [*used, key]) > settled

        factors = factors_of(rows, [key for key in self.findings.swept if is_free(key)])
        others = [key for key in ("metric", "term", "estimator") if is_free(key)]
        of_numbers = factors_of(rows, [key for key in others if key != "estimator"])
        return [*of_numbers, *factors, *((key,) for key in others if key == "estimator")]

    def facets(self, rows: Sequence[Row], used: Sequence[str]) -> Facets:
        """Every key that varies gets a place, so that no scenario is left out or drawn over."""
        down, across = list(self.plot.names("rows")), list(self.plot.names("columns"))
        free = self.free_factors(rows, used)
        if len(free) == 1 and not down and not across:
            return Facets([], list(free[0]), wrap=True)
        for factor in sorted(free, key=lambda own: (own[0] != "metric", -count(rows, own))):
            width, height = count(rows, across), count(rows, down)
            has_room = width * count(rows, factor) <= MOST_ACROSS
            if factor[0] != "metric" and has_room and (width <= height or width < 3):
                across += factor
            else:
                down += factor
        return Facets(down, across, wrap=False)

    def _strip(self, row: Row, keys: Sequence[str], inches: float) -> str:
        """The keys' values, as few to a line as fit."""
        said = self.labels.settings(row, keys)
        is_inactive = "term" in keys and row["term"] == groups_of(row, self.findings.plan)[1]
        if is_inactive and (meaning := declared(row.get("metric", "")).if_inactive):
            said.append(meaning)
        if "metric" in keys and "term" in keys and row["term"] == ALL:
            said.remove(self.labels.term(ALL))
        return short(", ".join(said), int(CHARACTERS * inches / self.plot.font_size), 5)

    def grid(
        self,
        rows: Sequence[Row],
        facets: Facets,
        panel: tuple[float, float] = (2.1, 1.7),
        margin: float = 0.7,
        adapts: bool = True,
    ) -> tuple[Figure, list[Panel]]:
        """`panel` is the usual size of each, and `margin` the room at the left, in inches.

        If it `adapts`, a few panels are drawn larger, and many smaller.
        """
        down, across = (nested(levels_of(rows, keys)) for keys in facets[:2])
        if facets.wrap:
            across = levels_of(rows, facets.columns)
        if len(down) * len(across) > self.most_panels:
            raise NothingToDraw(
                f"it would have {len(down) * len(across):,} panels, more than {self.most_panels}; "
                "narrow it with `where`, or use kind: nested_loop"
            )
        height, width = len(down), len(across)
        is_tall = panel[1] > TALL
        if facets.wrap and width >= (MOST_ACROSS + 1 if is_tall else WRAPPED_ACROSS):
            most = WRAPPED_ACROSS if width <= 16 else MOST_ACROSS
            height = max(math.ceil(width / most), 2)
            width = math.ceil(width / height)
        if facets.wrap and self.plot.width and self.plot.width < NARROWEST * width:
            width = max(int(self.plot.width / NARROWEST), 1)
            height = math.ceil(len(across) / width)
        each = _adapted(width, height, panel) if adapts else panel
        figure = self.figure(max(margin + width * each[0], 4.0), 0.9 + height * each[1])
        inches = (figure.get_figwidth() - margin) / width, figure.get_figheight() / (height + 0.4)
        spec = figure.add_gridspec(height, width)
        cells = {
            (levels_of(own[:1], facets.rows)[0], levels_of(own[:1], facets.columns)[0]): own
            for own in grouped(rows, *facets.rows, *facets.columns)
        }
        places = {}
        for (stub, heading), own in cells.items():
            place = across.index(heading)
            places[divmod(place, width) if facets.wrap else (down.index(stub), place)] = own
        panels = []
        for (i, j), own in sorted(places.items()):
            axes = figure.add_subplot(spec[i, j])
            if facets.wrap or not any((above, j) in places for above in range(i)):
                axes.set_title(self._strip(own[0], facets.columns, inches[0]))
            if facets.rows and not any((i, right) in places for right in range(j + 1, width)):
                words = self._strip(own[0], facets.rows, inches[1])
                axes.annotate(words, (1, 0.5), (4, 0), "axes fraction", "offset points",
                              rotation=-90, ha="left", va="center", ma="center")  # fmt: skip
            panels.append(Panel(axes, own, (i, j - 1) not in places, (i + 1, j) not in places))
        return figure, panels

    def figure(self, width: float, height: float) -> Figure:
        """Of this size, unless the settings give another."""
        plot, scale = self.plot, self.plot.font_size / Plot().font_size
        width, height = width * scale, height * scale
        if plot.width and not plot.height:
            height *= min(max(plot.width / width, 0.75), 1.25)
        return Figure((plot.width or width, plot.height or height), layout="constrained")

    def name_of_values(self, rows: Sequence[Row]) -> str:
        """For their axis. Empty where the panels' titles have to say it."""
        metrics, terms = distinct(rows, "metric"), distinct(rows, "term")
        if len(metrics) > 1:
            return ""
        name = self.labels.metric(metrics[0])
        if len(terms) > 1 or terms == [ALL]:
            return name
        term = self.labels.term(terms[0])
        return f"{name} ({term})" if is_group(rows[0], self.findings.plan) else f"{name} of {term}"

    def picture(
        self,
        figure: Figure,
        rows: Sequence[Row],
        handles: dict[str, Any],
        columns: Iterable[str] = NUMBERS,
    ) -> Picture:
        """With its title, legend and caption. Its data are these columns of the rows."""
        plot, findings = self.plot, self.findings
        legend(figure, handles, marked(plot.title or ""), grows=not plot.height)
        if fixed := [key for key in plot.where if len(distinct(rows, key)) == 1]:
            self.sentences.append(f"At {self.labels.where(rows[0], fixed)}.")
        if absent := [own for own in plot.names("y") if own not in distinct(rows, "metric")]:
            self.sentences.append(
                f"There is no {' or '.join(map(self.labels.metric, absent))} to draw."
            )
        if len(shown := distinct(rows, "scenario")) < len(findings.plan):
            self.sentences.append(f"It shows {len(shown)} of the {len(findings.plan)} scenarios.")
        firsts = [
            own[0] for own in grouped(rows, "scenario", "estimator", "metric", "term", "note")
        ]
        lead = [marked(plot.caption)] if plot.caption else []
        words = [
            *lead,
            *self.sentences[len(lead) :],
            *table_notes(firsts, findings.plan, self.labels),
        ]
        placed = [key for own in plot.placing for key in plot.names(own) if key in rows[0]]
        keys = [
            "scenario",
            *findings.results.swept,
            *placed,
            "estimator",
            "term",
            "metric",
            *columns,
        ]
        header = list(dict.fromkeys(keys))
        data: list[Any] = [header, *([row.get(key) for key in header] for row in rows)]
        return Picture(self.name, " ".join(words), figure, data)


def _adapted(across: int, down: int, panel: tuple[float, float]) -> tuple[float, float]:
    width = panel[0] * {1: 2.2, 2: 1.4, 3: 1.1, 4: 0.9}.get(across, 0.75)
    is_flat = down == 1 and panel[1] <= TALL
    height = panel[1] * ({1: 1.75, 2: 1.35}.get(across, 1.2) if is_flat else 1.0)
    return width, height
