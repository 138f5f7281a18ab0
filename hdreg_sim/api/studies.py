"""Running and loading studies."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hdreg_sim.api.execution import Folder, execute
from hdreg_sim.config.compose import StudySource
from hdreg_sim.fitting.blas import one_thread
from hdreg_sim.report.pages import html_table, study_report
from hdreg_sim.report.study_tables import StudyTables
from hdreg_sim.results.results import Results
from hdreg_sim.settings import parse
from hdreg_sim.store.manifest import read_manifest
from hdreg_sim.study.definition import load_study
from hdreg_sim.study.options import Layout

if TYPE_CHECKING:
    from hdreg_sim.api.real_data import Comparison


class StudyResults(Results):
    """The results of a study: `summary`, `comparisons` and `paths` are data frames."""

    @cached_property
    def tables(self) -> StudyTables:
        return StudyTables(self)

    def report(self, **table: Sequence[str]) -> Path:
        """Write report.html, tables/ and figures/ again. Nothing is refitted.

        Parameters
        ----------
        rows, columns, metrics, terms : lists that lay out the main table, as in a study's `table`

        Returns
        -------
        The path of the report.

        Examples
        --------
        >>> results = hdreg_sim.run("collinear", ["replicates=20", "report=false"])
        >>> results.report(metrics=["mse"]).name
        'report.html'
        """
        if table:
            layout = parse(Layout.model_validate, table)
            layout.check(self.swept)
            self.manifest["table"] = layout.plain()
            self.tables = StudyTables(self)
        return study_report(self.tables)

    def _repr_html_(self) -> str:
        return html_table(self.tables.main())

    def __repr__(self) -> str:
        from hdreg_sim.report.console import as_text, study_tables

        return as_text(study_tables(self.tables))


def run(
    study: StudySource = "collinear", overrides: Sequence[str] = (), *, out: Folder | None = None
) -> StudyResults:
    """Run a Monte Carlo study.

    Parameters
    ----------
    study : a bundled study's name, the path of a YAML file, or a mapping with the same keys
    overrides : texts such as "replicates=500" or "dgp.n=20,40", as on the command line
    out : the results folder, by default outputs/<name>/<time>. The same again resumes or extends.

    Returns
    -------
    Results with the data frames `summary`, `comparisons` and `paths`, and with `table()`,
    `replicates()`, `report()` and `folder`.

    Examples
    --------
    >>> study = {"dgp": {"n": 50, "beta": [1, 0, 2]}, "estimators": ["ols"], "report": False}
    >>> summary = hdreg_sim.run(study, ["replicates=100"]).summary
    >>> summary.query("metric == 'mse' and term == 'all'").exact.round(4).item()
    0.0667
    """
    words = [study, *overrides] if isinstance(study, str | os.PathLike) else []
    return execute(
        load_study(study, overrides), out, words, lambda stage, share: None, StudyResults
    )


def load(folder: Folder) -> "StudyResults | Comparison":
    """Open a results folder, finished or not. No code that it names is run.

    Parameters
    ----------
    folder : that of a study or of a `fit`, from this release or any earlier one

    Returns
    -------
    What `run` or `compare` returned.

    Examples
    --------
    >>> _ = hdreg_sim.run("collinear", ["replicates=20", "report=false"], out="small")
    >>> int(hdreg_sim.load("small").summary.n_ok[0])
    20
    """
    if read_manifest(Path(folder))["kind"] == "fit":
        from hdreg_sim.api.real_data import Comparison

        return Comparison(Path(folder))
    with one_thread():
        return StudyResults(Path(folder))
