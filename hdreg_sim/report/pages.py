"""Writing report.html, tables/ and figures/."""

import base64
import io
import sys
import warnings
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from hdreg_sim.errors import some
from hdreg_sim.report import table as forms
from hdreg_sim.report.study_tables import StudyTables
from hdreg_sim.report.table import Table
from hdreg_sim.store.ledger import Ledger

REPORT = ("report.html", "tables", "figures")
MOST_ROWS = 120
PAGE_WIDTH = 104  # characters
DPI = 150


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


def _write(
    folder: Path,
    manifest: dict[str, Any],
    tables: list[Table],
    pictures: Callable[[], Iterable[Any]],
    methods: dict[str, list[str]],
    notices: list[str],
) -> Path:
    from matplotlib import style

    from hdreg_sim.report.drawing import STYLE

    files: dict[str, str | bytes] = {}
    for table in tables:
        for suffix, form in (("md", forms.markdown), ("csv", forms.csv), ("tex", forms.latex)):
            files[f"tables/{table.name}.{suffix}"] = form(table)
    figures = []
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # such as a glyph that the font lacks
        for picture in pictures():
            figure, png, pdf = picture.figure, io.BytesIO(), io.BytesIO()
            figure.get_layout_engine().execute(figure)
            figure.set_layout_engine(None)  # laid out once, for both formats
            figure.savefig(png, format="png", dpi=DPI)
            figure.savefig(pdf, format="pdf", dpi=DPI, metadata={"CreationDate": None})
            files[f"figures/{picture.name}.png"], files[f"figures/{picture.name}.pdf"] = (
                png.getvalue(),
                pdf.getvalue(),
            )
            encoded = base64.b64encode(png.getvalue()).decode()
            figures.append(
                {
                    "caption": picture.caption,
                    "png": encoded,
                    "width": round(figure.get_figwidth() * 105),
                }
            )
    config = folder / manifest.get("config", "config.yaml")
    heads = [table.head(MOST_ROWS, f"tables/{table.name}.csv") for table in tables]
    files["report.html"] = _template().render(
        title=manifest["name"], manifest=manifest, figures=figures, methods=methods,
        tables=[list(table.panels(PAGE_WIDTH)) for table in heads],
        notices=few(notices, 20), config=config.read_text("utf-8") if config.exists() else "",
    )  # fmt: skip
    ledger = Ledger(folder)
    remove_report(ledger, but=files)
    written = ledger.write(files)
    for notice in ledger.notices:
        print(notice, file=sys.stderr)
    return written["report.html"]


def few(notices: list[str], most: int) -> list[str]:
    more = [f"And {len(notices) - most} more; see diagnostics.csv."] * (len(notices) > most)
    return notices[:most] + more


def study_report(tables: StudyTables) -> Path:
    from hdreg_sim.report import metric_figures, sampling_figures
    from hdreg_sim.report.ademp import methods_section
    from hdreg_sim.report.drawing import Palette, Picture

    def pictures() -> Iterator[Picture]:
        palette = Palette(
            list(dict.fromkeys(label for entry in tables.plan for label in entry.estimators))
        )
        for draw in (metric_figures.sweeps, metric_figures.paths, metric_figures.bars):
            yield from draw(tables, palette)
        samples = sampling_figures.Excerpts(tables)
        for show in (sampling_figures.densities, sampling_figures.scatter, sampling_figures.zips):
            yield from show(samples, palette)
        yield from metric_figures.selection(tables, palette)

    results = tables.results
    return _write(
        results.folder,
        results.manifest,
        tables.all(),
        pictures,
        methods_section(results),
        tables.notices(),
    )


def fit_report(folder: Path, manifest: dict[str, Any], frames: dict[str, Any]) -> Path:
    from hdreg_sim.report.fit_figures import all_figures
    from hdreg_sim.report.fit_tables import all_tables

    facts, estimators = manifest["data"], frames["estimators"]
    kinds = some(frames["coefficients"].interval.dropna().unique())
    methods = {
        "Data": [
            f"{facts['response']} is predicted from {facts['p']} columns, on {facts['n']} training "
            "rows."
        ],
        "Estimators": [
            f"{row.estimator}: {facts.get('about', {}).get(row.estimator, row.method)}"
            for row in estimators.itertuples()
        ],
        "Prediction error": [
            f"From {facts['error_from']}. Scaling, selection and tuning use the training rows "
            "alone."
        ],
        "Intervals": [
            f"In coefficients.csv: {kinds}. A least_squares interval is the full model's t "
            "interval, whichever estimator gave the point."
            if kinds
            else "None holds its level here, so none is given."
        ],
        "Simulation": [
            "study.yaml, beside this report, asks which estimator does best on data like these."
        ],
    }
    return _write(
        folder,
        manifest,
        all_tables(frames, facts),
        lambda: all_figures(frames),
        methods,
        manifest["notices"],
    )
