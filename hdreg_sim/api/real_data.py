"""Comparing estimators on one real data set."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from hdreg_sim.analysis.job import Analysis, Job, Outcome
from hdreg_sim.data.reading import as_parquet
from hdreg_sim.engine.folder import claimed, command_line, new_folder, read_manifest, write_manifest
from hdreg_sim.errors import InputError, RunError
from hdreg_sim.estimators.fit import Fit
from hdreg_sim.files import write_whole
from hdreg_sim.report import fit_tables
from hdreg_sim.report.pages import fit_report, html_table, remove_report
from hdreg_sim.results.tables import as_csv, read_frame
from hdreg_sim.settings import parse
from hdreg_sim.study.compose import composed, plain
from hdreg_sim.study.groups import interpolate, options
from hdreg_sim.study.yaml_file import as_yaml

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
            files = {name: folder / f"{Path(name).name}.csv" for name in self.manifest["tables"]}
            self.tables = (
                outcome.tables
                if outcome
                else {name: read_frame(file) for name, file in files.items()}
            )
            self.coefficients, self.estimators = (
                self.tables["coefficients"],
                self.tables["estimators"],
            )
        except (OSError, KeyError):
            raise InputError(f"{folder} lacks some of its tables; run the fit again") from None

    def report(self) -> Path:
        """Write report.html, tables/ and figures/ again. Nothing is refitted."""
        return fit_report(self.folder, self.manifest, self.tables)

    def _repr_html_(self) -> str:
        return html_table(fit_tables.errors(self.tables)) + html_table(
            fit_tables.coefficients(self.tables, "estimate")
        )

    def __repr__(self) -> str:
        from hdreg_sim.report.console import as_text

        return as_text(
            [fit_tables.coefficients(self.tables, "estimate"), fit_tables.errors(self.tables)]
        )


def compare(
    data: Any,
    overrides: Sequence[str] = (),
    *,
    out: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Comparison:
    """What `hdreg-sim fit` does. `data` is a file, a data frame, a YAML config or a bundled name.

    The settings are the keys of a config: response, formula, estimators, train_column and so on.
    `test_file` and `predict_file` may be data frames too.
    """
    return analyse(data, overrides, out, settings, ["fit", "config.yaml"])


def configure(
    data: Any, overrides: Sequence[str], settings: Mapping[str, Any]
) -> tuple[dict[str, Any], Path, dict[str, Any]]:
    """The config, its folder, and any data frames that stand in for its files."""
    is_path = isinstance(data, str | os.PathLike)
    bundled = is_path and not os.path.isfile(data) and str(data) in options("fit")
    is_config = bundled or (is_path and Path(data).suffix.lower() in (".yaml", ".yml"))
    given = (
        dict(settings)
        if is_config
        else {"name": Path(data).stem if is_path else "data", "file": data, **settings}
    )
    frames = {key: given.pop(key) for key in FILES if hasattr(given.get(key), "columns")}
    if not is_path and "file" not in frames:
        raise InputError("data must be a data frame or the name of a file")
    given.update({key: os.path.abspath(given[key]) for key in FILES if given.get(key)})
    found = composed(data if is_config else {}, overrides, "fit", plain(given))
    config, folder = interpolate(found.config), found.editor.folder
    if "sweep" in config or "cases" in config:
        raise InputError(
            "a fit cannot sweep. For a grid, write a list, as in estimators.ridge.lam=[1,10]"
        )
    for key, rival in (("formula", "response"), ("response", "formula")):
        if key in settings and rival not in settings:
            config.pop(rival, None)
    config.update(
        {
            key: str(folder / config[key])
            for key in FILES
            if isinstance(config.get(key), str) and config[key] != "prostate"
        }
    )
    return config, folder, frames


def analyse(
    data: Any, overrides: Sequence[str], out: Any, settings: Mapping[str, Any], words: Sequence[Any]
) -> Comparison:
    begun = time.perf_counter()
    config, home, frames = configure(data, overrides, settings)
    job = parse(Job.model_validate, config)
    analysis = Analysis(job, home, frames)
    folder = new_folder(job.name) if out is None else Path(out)
    inputs = {Path(config[key]).resolve() for key in FILES if config.get(key)}
    with claimed(folder, "fit"):
        outcome = analysis.run()
        if clash := inputs & {(folder / f"{name}.csv").resolve() for name in outcome.tables}:
            raise InputError(f"{clash.pop()} would be written over; choose another --out")
        try:
            for key, frame in frames.items():
                config[key] = str((folder / f"{key}.parquet").resolve())
                write_whole(Path(config[key]), as_parquet(frame))
            outcome.study["dgp"]["design"]["file"] = config["file"]
            if "_target_" in repr(config):
                config["folder"] = outcome.study["folder"] = str(home)
            _save(folder, config, outcome, inputs)
            write_manifest(
                folder, "fit", name=job.name, question=job.question, command=command_line(*words),
                status="complete", data=outcome.facts, tables=list(outcome.tables),
                notices=outcome.notes, timings={"fit": time.perf_counter() - begun},
            )  # fmt: skip
            comparison = Comparison(folder, outcome)
            if job.report:
                comparison.report()
        except OSError as error:
            raise RunError(f"cannot write to {folder}: {error.strerror or error}") from error
    return comparison


def _save(folder: Path, config: dict[str, Any], outcome: Outcome, inputs: set[Path]) -> None:
    remove_report(folder)
    with suppress(InputError):  # tables of an earlier fit that this one does not replace
        for name in set(read_manifest(folder)["tables"]) - set(outcome.tables):
            if (file := folder / f"{Path(name).name}.csv").resolve() not in inputs:
                file.unlink(missing_ok=True)
    for name, frame in outcome.tables.items():
        write_whole(
            folder / f"{name}.csv", as_csv([list(frame.columns), *frame.itertuples(index=False)])
        )
    write_whole(folder / "config.yaml", as_yaml(config))
    write_whole(folder / "study.yaml", STUDY_HEADER + as_yaml(outcome.study))
