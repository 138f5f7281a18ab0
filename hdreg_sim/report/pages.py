"""Writing report.html, tables/ and figures/."""

import base64
import io
import sys
import warnings
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hdreg_sim.report import table_files
from hdreg_sim.report.findings import Findings
from hdreg_sim.report.study_tables import StudyTables
from hdreg_sim.report.table import MARKS, Table
from hdreg_sim.report.text import as_html, as_plain_text
from hdreg_sim.results.csv_files import as_csv
from hdreg_sim.store.ledger import Ledger

if TYPE_CHECKING:  # matplotlib is slow to import, and printing a table does not need it
    from hdreg_sim.report.figures.drawing import Picture

REPORT = ("report.html", "tables", "figures")
MOST_ROWS = 120  # of a table on the page; its files have them all
MOST_NOTICES = 20
PAGE_WIDTH = 125  # characters
DPI = 150
PRINT_DPI = 300  # of the figures that a study asks for
SCREEN_DPI = 105  # shows a figure's text at the size of the page's notes

Files = dict[str, str | bytes]


@cache
def _template() -> Any:
    from jinja2 import Environment, PackageLoader
    from markupsafe import Markup

    environment = Environment(loader=PackageLoader("hdreg_sim.report", "."), autoescape=True)
    environment.filters |= {
        "typeset": lambda text: Markup(as_html(text)),
        "as_plain_text": as_plain_text,
    }
    return environment.get_template("page.html.jinja", globals={"marks": MARKS})


def html_table(table: Table) -> str:
    blank: dict[str, Any] = {"methods": {}, "manifest": {"versions": {}}}
    return str(_template().make_module(blank).table(table.head(MOST_ROWS, "the summary")))


def remove_report(ledger: Ledger, but: Container[str] = ()) -> None:
    """Delete the unedited files of the last report, which describe other results."""
    ours = [name for name in ledger.names() if Path(name).parts[0].startswith(("report.", *REPORT))]
    ledger.remove_unedited(name for name in ours if name not in but)


def few(notices: list[str], most: int) -> list[str]:
    if len(notices) <= most:
        return notices
    return [*notices[:most], f"And {len(notices) - most} more; see diagnostics.csv."]


def _png_and_pdf(figure: Any, dpi: int) -> tuple[bytes, bytes]:
    figure.get_layout_engine().execute(figure)
    figure.set_layout_engine(None)  # laid out once, for both formats
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=dpi)
    figure.savefig(pdf, format="pdf", dpi=dpi, metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue()


def _render(pictures: Iterable["Picture"]) -> tuple[Files, list[dict[str, Any]]]:
    """Their files, and what the page needs of each. They must be drawn lazily, in our style."""
    from hdreg_sim.report.figures.drawing import styled

    files: Files = {}
    on_page = []
    with styled(), warnings.catch_warnings(action="ignore"):  # such as a glyph that the font lacks
        for picture in pictures:
            with styled(picture.font_size):
                png, pdf = _png_and_pdf(picture.figure, PRINT_DPI if picture.is_own else DPI)
            for suffix, content in (("png", png), ("pdf", pdf), ("csv", as_csv(picture.data))):
                files[f"figures/{picture.name}.{suffix}"] = content
            on_page.append(
                {
                    "picture": replace(picture, figure=None, data=()),  # type: ignore[arg-type]
                    "png": base64.b64encode(png).decode(),
                    "width": round(picture.figure.get_figwidth() * SCREEN_DPI),
                }
            )
    return files, on_page


def _write(
    folder: Path,
    manifest: dict[str, Any],
    tables: list[Table],
    rendered: tuple[Files, list[dict[str, Any]]],
    methods: dict[str, list[str]],
    notices: list[str],
    as_typed: Sequence[Table] = (),
    leading: int = 1,
) -> Path:
    """CSV files are for programs, and take the tables `as_typed`. So many `leading` come first."""
    files, figures = rendered
    for table in tables:
        files[f"tables/{table.name}.md"] = table_files.markdown(table)
        files[f"tables/{table.name}.tex"] = table_files.latex(table)
    for table in as_typed or tables:
        files[f"tables/{table.name}.csv"] = table_files.csv(table)
    config = folder / manifest.get("config", "config.yaml")
    heads = [table.head(MOST_ROWS, f"tables/{table.name}.csv") for table in tables]
    panels = [list(table.narrowed(PAGE_WIDTH).panels(PAGE_WIDTH)) for table in heads]
    opening = [own for own in figures if own["picture"].opens]
    rest = [own for own in figures if not own["picture"].opens]
    first = [own for own in rest if own["picture"].is_own] or rest[:1]
    files["report.html"] = _template().render(
        title=manifest["name"],
        manifest=manifest,
        opening=opening,
        first_figures=first,
        figures=rest[len(first) :],
        methods=methods,
        first_tables=[panel for own in panels[:leading] for panel in own],
        tables=[panel for own in panels[leading:] for panel in own],
        notices=few(notices, MOST_NOTICES),
        config=config.read_text("utf-8") if config.exists() else "",
    )
    ledger = Ledger(folder)
    remove_report(ledger, but=files)
    written = ledger.write(files)
    for notice in ledger.notices:
        print(notice, file=sys.stderr)
    return written["report.html"]


def study_report(findings: Findings, when_drawn: Callable[[], None] | None = None) -> Path:
    """With `when_drawn`, a figure that cannot be drawn is an error, and nothing is written."""
    from hdreg_sim.report.ademp import methods_section
    from hdreg_sim.report.figures.catalogue import StudyFigures

    findings.shown.check_formulas()
    results, labels = findings.results, findings.labels()
    figures = StudyFigures(findings, strict=bool(when_drawn))
    rendered = _render(figures)
    if when_drawn:
        when_drawn()
    for notice in figures.notices:
        print(notice, file=sys.stderr)
    return _write(
        results.folder,
        results.manifest,
        StudyTables(findings, labels).all(),
        rendered,
        methods_section(results, labels),
        [*figures.notices, *findings.notices()],
        as_typed=StudyTables(findings, findings.labels(is_readable=False)).all(),
        leading=len(findings.shown.table),
    )


def fit_report(folder: Path, manifest: dict[str, Any], frames: dict[str, Any]) -> Path:
    from hdreg_sim.report.figures.of_fit import all_figures
    from hdreg_sim.report.fit_methods import methods_section
    from hdreg_sim.report.fit_tables import all_tables

    return _write(
        folder,
        manifest,
        all_tables(frames, manifest["data"]),
        _render(all_figures(frames)),
        methods_section(manifest, frames),
        manifest["notices"],
    )
