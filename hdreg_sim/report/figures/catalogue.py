"""The kinds of figure by name, and all the figures of a study in the order of its report."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from matplotlib.figure import Figure

from hdreg_sim.errors import InputError
from hdreg_sim.report.figures import bars, box, lines, nested_loop, usual, winners, zips
from hdreg_sim.report.figures.by_column import by_column
from hdreg_sim.report.figures.canvas import Canvas, NothingToDraw
from hdreg_sim.report.figures.densities import Excerpts, densities, scatter
from hdreg_sim.report.figures.drawing import Palette, Picture, styled
from hdreg_sim.report.figures.shares import shares
from hdreg_sim.report.findings import Findings
from hdreg_sim.report.labels import Labels
from hdreg_sim.study.presentation import Plot

DRAW: dict[str, Callable[[Canvas], Picture]] = {
    "lines": lines.lines,
    "bars": bars.bars,
    "box": box.box,
    "nested_loop": nested_loop.nested_loop,
    "winners": winners.winners,
    "zip": zips.zips,
}
USUAL_PANELS = 60  # in a figure that was not asked for
MOST_BEFORE_SWEEP = 70  # panels; past these, no further sweep is drawn


def draw(canvas: Canvas) -> Picture:
    with styled(canvas.plot.font_size):
        picture = DRAW[canvas.plot.kind](canvas)
    picture.font_size = canvas.plot.font_size
    return picture


def single_figure(findings: Findings, plot: Plot, own_labels: Mapping[str, str]) -> Figure:
    return draw(Canvas("plot", plot, findings, Labels(own_labels, findings.swept))).figure


class StudyFigures:
    """Each is drawn when it is wanted. `notices` gathers what could not be."""

    def __init__(self, findings: Findings, strict: bool = False) -> None:
        self.findings, self.labels, self.strict = findings, findings.labels(), strict
        self.notices: list[str] = []
        self.panels = 0
        self.has_overview = usual.is_large(findings)

    def _own(self) -> Iterator[Picture]:
        for name, plot in self.findings.shown.figures.items():
            try:
                for missing in plot.missing(self.findings.offer):
                    raise InputError(str(missing))
                whole = usual.completed(self.findings, name, plot)
                yield draw(Canvas(name, whole, self.findings, self.labels))
            except InputError as error:
                if self.strict:
                    raise InputError(f"figures.{name}: {error}") from None
                self.notices.append(f"The figure '{name}' is not drawn: {error}")

    def _usual(self, plots: Iterable[usual.Named]) -> Iterator[Picture]:
        for name, plot in plots:
            if name.startswith("sweep") and self.panels > MOST_BEFORE_SWEEP:
                continue
            try:
                picture = draw(Canvas(name, plot, self.findings, self.labels, USUAL_PANELS))
            except NothingToDraw:
                if name == "sweep_1" and not self.has_overview:  # it has too many panels
                    yield from self._usual(
                        [("nested_loop", plot.model_copy(update={"kind": "nested_loop"}))]
                    )
                continue
            self.panels += len(picture.figure.axes)
            yield picture

    def _opening(self) -> Iterator[Picture]:
        yield from shares(self.findings, self.labels)
        own_kinds = {plot.kind for plot in self.findings.shown.figures.values()}
        overview = usual.overview(self.findings)
        yield from self._usual((kind, plot) for kind, plot in overview if kind not in own_kinds)

    def _others(self) -> Iterator[Picture]:
        findings, palette = self.findings, Palette(self.findings.offer.estimators)
        yield from self._usual(usual.of_metrics(findings))
        if not self.has_overview:  # a few scenarios of so many would say nothing
            samples = Excerpts(findings)
            yield from densities(samples, palette)
            yield from scatter(samples, palette)
        yield from self._usual(usual.of_intervals(findings))
        yield from by_column(findings, palette)

    def __iter__(self) -> Iterator[Picture]:
        """A figure of the study's own takes the place of a usual one of its name."""
        figures = self.findings.shown.figures
        taken = {name.lower() for name in figures}
        for picture in self._opening() if self.has_overview else ():
            picture.opens = True
            if picture.name not in taken:
                yield picture
        for picture in self._own():
            is_overview = figures[picture.name].kind in ("winners", "nested_loop")
            picture.opens, picture.is_own = self.has_overview and is_overview, True
            yield picture
        yield from (picture for picture in self._others() if picture.name not in taken)
