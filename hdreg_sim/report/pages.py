"""Writing report.html, tables/ and figures/."""

import base64
import io
import sys
import warnings
from collections.abc import Container, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hdreg_sim.report import table as forms
from hdreg_sim.report.study_tables import StudyTables
from hdreg_sim.report.table import Table
from hdreg_sim.store.ledger import Ledger

if TYPE_CHECKING:  # matplotlib is slow to import, and printing a table does not need it
    from hdreg_sim.report.drawing import Picture

REPORT = ("report.html", "tables", "figures")
FORMS = {"md": forms.markdown, "csv": forms.csv, "tex": forms.latex}
MOST_ROWS = 120  # of a table on the page; its files have them all
MOST_NOTICES = 20
PAGE_WIDTH = 104  # characters
DPI = 150
SCREEN_DPI = 105  # shows a figure's text at the size of the page's notes

Files = dict[str, str | bytes]


@cache
def _template() -> Any:
    from jinja2 import Environment, PackageLoader

    environment = Environment(loader=PackageLoader("hdreg_sim.report", "."), autoescape=True)
    return environment.get_template("page.html.jinja", globals={"marks": forms.MARKS})


def html_table(table: Table) -> str:
    blank = {"tables": [[]], "figures": [], "methods": {}, "manifest": {"versions": {}}}
    return str(_template().make_module(blank).table(table.head(MOST_ROWS, "the summary")))


def remove_report(ledger: Ledger, but: Container[str] = ()) -> None:
    """Delete the unedited files of the last report, which describe other results."""
    ours = [name for name in ledger.names() if Path(name).parts[0].startswith(("report.", *REPORT))]
    ledger.remove_unedited(name for name in ours if name not in but)


def few(notices: list[str], most: int) -> list[str]:
    if len(notices) <= most:
        return notices
    return [*notices[:most], f"And {len(notices) - most} more; see diagnostics.csv."]


def _png_and_pdf(figure: Any) -> tuple[bytes, bytes]:
    figure.get_layout_engine().execute(figure)
    figure.set_layout_engine(None)  # laid out once, for both formats
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=DPI)
    figure.savefig(pdf, format="pdf", dpi=DPI, metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue()


def _render(pictures: Iterable["Picture"]) -> tuple[Files, list[dict[str, Any]]]:
    """Their files, and what the page needs of each. They must be drawn lazily, in our style."""
    from matplotlib import style

    from hdreg_sim.report.drawing import STYLE

    files: Files = {}
    on_page = []
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # such as a glyph that the font lacks
        for picture in pictures:
            png, pdf = _png_and_pdf(picture.figure)
            files[f"figures/{picture.name}.png"] = png
            files[f"figures/{picture.name}.pdf"] = pdf
            encoded = base64.b64encode(png).decode()
            width = round(picture.figure.get_figwidth() * SCREEN_DPI)
            on_page.append({"caption": picture.caption, "png": encoded, "width": width})
    return files, on_page


def _write(
    folder: Path,
    manifest: dict[str, Any],
    tables: list[Table],
    pictures: Iterable["Picture"],
    methods: dict[str, list[str]],
    notices: list[str],
) -> Path:
    files, figures = _render(pictures)
    for table in tables:
        for suffix, form in FORMS.items():
            files[f"tables/{table.name}.{suffix}"] = form(table)
    config = folder / manifest.get("config", "config.yaml")
    heads = [table.head(MOST_ROWS, f"tables/{table.name}.csv") for table in tables]
    files["report.html"] = _template().render(
        title=manifest["name"],
        manifest=manifest,
        figures=figures,
        methods=methods,
        tables=[list(table.panels(PAGE_WIDTH)) for table in heads],
        notices=few(notices, MOST_NOTICES),
        config=config.read_text("utf-8") if config.exists() else "",
    )
    ledger = Ledger(folder)
    remove_report(ledger, but=files)
    written = ledger.write(files)
    for notice in ledger.notices:
        print(notice, file=sys.stderr)
    return written["report.html"]


def study_report(tables: StudyTables) -> Path:
    from hdreg_sim.report.ademp import methods_section
    from hdreg_sim.report.study_figures import all_figures

    results = tables.results
    return _write(
        results.folder,
        results.manifest,
        tables.all(),
        all_figures(tables),
        methods_section(results),
        tables.notices(),
    )


def fit_report(folder: Path, manifest: dict[str, Any], frames: dict[str, Any]) -> Path:
    from hdreg_sim.report.fit_figures import all_figures
    from hdreg_sim.report.fit_methods import methods_section
    from hdreg_sim.report.fit_tables import all_tables

    return _write(
        folder,
        manifest,
        all_tables(frames, manifest["data"]),
        all_figures(frames),
        methods_section(manifest, frames),
        manifest["notices"],
    )
