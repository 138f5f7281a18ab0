"""Comparing estimators on one real data set."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hdreg_sim.analysis.fitted_model import Fit
from hdreg_sim.analysis.job import Analysis, AnalysisSettings, Outcome
from hdreg_sim.config.compose import Composed, as_yaml_values, composed
from hdreg_sim.config.groups import options
from hdreg_sim.config.references import resolved
from hdreg_sim.config.yaml_file import as_yaml
from hdreg_sim.data.reading import as_parquet
from hdreg_sim.errors import InputError, RunError
from hdreg_sim.report import fit_tables
from hdreg_sim.report.pages import fit_report, html_table, remove_report
from hdreg_sim.report.table import Table
from hdreg_sim.results.csv_files import as_csv, read_frame
from hdreg_sim.settings import parse
from hdreg_sim.store.folder import claimed, command_line, new_folder
from hdreg_sim.store.kept_code import as_seen_from, keep_sources, relative
from hdreg_sim.store.ledger import Ledger
from hdreg_sim.store.manifest import find_manifest, read_manifest, write_manifest
from hdreg_sim.study.builder import Builder

FILES = ("file", "test_file", "predict_file")
STUDY_HEADER = """\
# A simulation on the rows of this data set. Run it with: hdreg-sim study.yaml
# The truth is a fit to the real response, which favours methods like it, so try another:
#   hdreg-sim study.yaml dgp.beta.estimator.method=ridge
"""


class Comparison:
    """The tables of a `fit` as data frames, by the names of their files."""

    def __init__(self, folder: Path, outcome: Outcome | None = None) -> None:
        self.folder, self.manifest = folder, read_manifest(folder)
        self.notes: list[str] = self.manifest["notices"]
        self.fits: dict[str, Fit] = outcome.fits if outcome else {}
        try:
            self.tables = outcome.tables if outcome else self._read_tables()
            self.coefficients = self.tables["coefficients"]
            self.estimators = self.tables["estimators"]
        except (OSError, KeyError):
            raise InputError(f"{folder} lacks some of its tables; run the fit again") from None

    def _read_tables(self) -> dict[str, Any]:
        return {name: read_frame(self.folder / _file(name)) for name in self.manifest["tables"]}

    def report(self) -> Path:
        """Write report.html, tables/ and figures/ again, and return the report's path."""
        return fit_report(self.folder, self.manifest, self.tables)

    def main_tables(self) -> list[Table]:
        facts = self.manifest["data"]
        return [
            fit_tables.coefficients(self.tables, facts["units"], facts),
            *fit_tables.inference(self.tables),
            fit_tables.errors(self.tables, facts),
        ]

    def _repr_html_(self) -> str:
        return "".join(html_table(table) for table in reversed(self.main_tables()))

    def __repr__(self) -> str:
        from hdreg_sim.report.console import as_text

        return as_text(self.main_tables())


def _file(table: str) -> str:
    """A manifest is only a file, and must not lead out of its folder."""
    return f"{Path(table).name}.csv"


def compare(
    data: Any,
    overrides: Sequence[str] = (),
    *,
    out: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Comparison:
    """Compare estimators on one data set, as `hdreg-sim fit` does.

    Parameters
    ----------
    data : a data frame, a data file, a YAML config, or a bundled name such as "prostate"
    overrides : texts such as "estimators.lasso.folds=5", as on the command line
    out : the results folder, by default outputs/<name>/<time>
    **settings : the keys of a config: `response` or `formula`, `estimators`, `exclude`, `group`,
        `train_column`, `outer_folds`, `seed`, `report` and so on. `test_file` and `predict_file`
        may be data frames.

    Returns
    -------
    An object with the data frames `coefficients` and `estimators`, every table in `tables`, each
    estimator's fit in `fits`, and `notes` and `folder`.

    Examples
    --------
    >>> found = hdreg_sim.compare("prostate", estimators=["ols"], report=False)
    >>> found.estimators.error.round(3).item()
    0.521
    """
    return analyse(data, overrides, out, settings, ["fit", "config.yaml"])


def configure(
    data: Any, overrides: Sequence[str], settings: Mapping[str, Any]
) -> tuple[dict[str, Any], Composed, dict[str, Any]]:
    """The config with absolute paths, its origin, and any data frames that stand in for files."""
    is_path = isinstance(data, str | os.PathLike)
    bundled = is_path and not os.path.isfile(data) and str(data) in options("fit")
    is_config = bundled or (is_path and Path(data).suffix.lower() in (".yaml", ".yml"))
    given = dict(settings)
    if not is_config:
        given = {"name": Path(data).stem if is_path else "data", "file": data, **given}
    frames = {key: given.pop(key) for key in FILES if hasattr(given.get(key), "columns")}
    if not is_path and "file" not in frames:
        raise InputError("data must be a data frame or the name of a file")
    given.update({key: os.path.abspath(given[key]) for key in FILES if given.get(key)})
    found = composed(data if is_config else {}, overrides, "fit", as_yaml_values(given))
    if found.axes.as_config():
        raise InputError(
            "a fit cannot sweep. For a grid, write a list, as in estimators.ridge.lam=[1,10]"
        )
    if found.hydra.folders:
        raise InputError(f"{next(iter(found.hydra.folders))} is for studies; use --out")
    config = resolved(found.config)
    for key, rival in (("formula", "response"), ("response", "formula")):
        if key in settings and rival not in settings:
            config.pop(rival, None)
    for key in _files_of(config):
        config[key] = str(found.folder / config[key])
    return config, found, frames


def _files_of(config: dict[str, Any]) -> list[str]:
    return [key for key in FILES if isinstance(config.get(key), str) and config[key] != "prostate"]


def analyse(
    data: Any, overrides: Sequence[str], out: Any, settings: Mapping[str, Any], words: Sequence[Any]
) -> Comparison:
    begun = time.perf_counter()
    config, found, frames = configure(data, overrides, settings)
    checked = parse(AnalysisSettings.model_validate, config)
    builder = Builder(found.folder, found.editor.library.folder)
    analysis = Analysis(checked, builder, frames)
    folder = new_folder(checked.name) if out is None else Path(out)
    with claimed(folder, "fit"):
        outcome = analysis.run()
        try:
            ledger = Ledger(folder)
            _save_tables(
                ledger, outcome, {Path(config[key]).resolve() for key in _files_of(config)}
            )
            written = _save_configs(ledger, config, outcome, frames, builder.sources)
            write_manifest(
                folder,
                "fit",
                name=checked.name,
                question=checked.question,
                command=command_line(*words),
                status="complete",
                data=outcome.facts,
                tables=list(outcome.tables),
                config=written["config.yaml"].name,
                study=written["study.yaml"].name,
                notices=outcome.notes + ledger.notices,
                timings={"fit": time.perf_counter() - begun},
            )
            comparison = Comparison(folder, outcome)
            if checked.report:
                comparison.report()
        except OSError as error:
            raise RunError(f"cannot write to {folder}: {error.strerror or error}") from error
    return comparison


def _save_tables(ledger: Ledger, outcome: Outcome, inputs: set[Path]) -> None:
    folder = ledger.folder
    if clash := inputs & {(folder / _file(name)).resolve() for name in outcome.tables}:
        raise InputError(f"{clash.pop()} would be written over; choose another --out")
    remove_report(ledger)
    names = map(_file, [*find_manifest(folder).get("tables", ()), *outcome.tables])
    ledger.clear(name for name in names if (folder / name).resolve() not in inputs)
    ledger.write(
        {
            _file(name): as_csv([list(frame.columns), *frame.itertuples(index=False)])
            for name, frame in outcome.tables.items()
        }
    )


def _save_configs(
    ledger: Ledger,
    config: dict[str, Any],
    outcome: Outcome,
    frames: dict[str, Any],
    sources: dict[str, bytes],
) -> dict[str, Path]:
    """They name their files from the results folder, so that the two can move together."""
    folder = ledger.folder
    paths = {key: Path(config[key]) for key in _files_of(config)}
    for key, frame in frames.items():
        (paths[key],) = ledger.write({f"{key}.parquet": as_parquet(frame)}).values()
    code = as_seen_from(folder, None, keep_sources(folder, sources))
    config = config | {key: relative(path, folder) for key, path in paths.items()} | code
    outcome.study["dgp"]["design"]["file"] = config["file"]
    study = STUDY_HEADER + as_yaml(outcome.study | code)
    return ledger.write({"config.yaml": as_yaml(config), "study.yaml": study})
