"""Running and loading studies."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hdreg_sim.api.execution import ESTIMATES, Folder, execute
from hdreg_sim.api.restyling import changed, keep
from hdreg_sim.config.compose import DEFAULT_STUDY, StudySource, as_yaml_values
from hdreg_sim.errors import InputError, unknown
from hdreg_sim.files import partial_of
from hdreg_sim.fitting.blas import one_thread
from hdreg_sim.report.findings import Findings
from hdreg_sim.report.pages import html_table, study_report
from hdreg_sim.report.study_tables import StudyTables
from hdreg_sim.results.csv_files import write_columns
from hdreg_sim.results.results import Results
from hdreg_sim.settings import as_list, parse
from hdreg_sim.store.folder import claimed
from hdreg_sim.store.ledger import Ledger
from hdreg_sim.store.manifest import read_manifest
from hdreg_sim.study.definition import load_study
from hdreg_sim.study.presentation import Presentation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from hdreg_sim.api.real_data import Comparison


class StudyResults(Results):
    """The results of a study: `summary`, `comparisons` and `paths` are data frames."""

    @cached_property
    def findings(self) -> Findings:
        kept = {key: self.manifest.get(key, {}) for key in Presentation.__pydantic_fields__}
        return Findings(self, parse(Presentation.model_validate, kept))

    def report(self, overrides: Sequence[str] = (), **settings: Any) -> Path:
        """Write report.html, tables/ and figures/ again. Nothing is refitted.

        Parameters
        ----------
        overrides : texts such as "figures.main.width=6.5", for `labels`, `table` and `figures`
        **settings : `labels`, `table` or `figures`, which add to the study's; or `rows`, `columns`,
            `metrics` and `terms`, which lay out the main table afresh. All changes are kept.

        Returns
        -------
        The path of the report.

        Examples
        --------
        >>> results = hdreg_sim.run("collinear", ["replicates=20", "report=false"])
        >>> results.report(metrics=["mse"], labels={"ols": "Least squares"}).name
        'report.html'
        """
        if not overrides and not settings:
            return study_report(self.findings)
        findings = Findings(self, changed(self.findings, overrides, settings))
        with claimed(self.folder, "study"):
            path = study_report(findings, lambda: keep(self.folder, self.manifest, findings.shown))
        self.findings = findings
        return path

    def plot(self, name: str | None = None, /, **settings: Any) -> "Figure":
        """Draw one figure.

        Parameters
        ----------
        name : one of the report's figures to start from
        **settings : those of a figure, such as `x`, `y`, `rows`, `columns` and `log`; and `labels`

        Returns
        -------
        The matplotlib figure.

        Examples
        --------
        >>> results = hdreg_sim.run("collinear", ["replicates=20", "dgp.n=20,40", "report=false"])
        >>> results.plot(x="dgp.n", y="mse", width=5).savefig("mse.pdf")
        """
        from hdreg_sim.report.figures import usual
        from hdreg_sim.report.figures.catalogue import single_figure

        figures = self.findings.shown.figures
        if name is not None:
            own = {key: usual.completed(self.findings, key, one) for key, one in figures.items()}
            figures = usual.every(self.findings) | own
        if name is not None and name not in figures:
            raise unknown("figure", name, figures)
        settings = as_yaml_values(settings)
        labels = settings.pop("labels", {})
        plot = (figures[name].compact() if name else {}) | settings
        shown = changed(self.findings, (), {"labels": labels, "figures": {"plot": plot}}, "plot")
        return single_figure(self.findings, shown.figures["plot"], shown.labels)

    def export(
        self,
        file: Folder | None = None,
        *,
        scenario: int | None = None,
        estimator: str | None = None,
        terms: Sequence[str] | None = None,
    ) -> Path:
        """Write a CSV file with a row for each scenario, estimator, replicate and term.

        Parameters
        ----------
        file : a new file; by default estimates.csv in the results folder
        scenario, estimator, terms : only these

        Returns
        -------
        The file's path.

        Examples
        --------
        >>> results = hdreg_sim.run("collinear", ["replicates=20", "report=false"])
        >>> results.export(terms=["x1"]).name
        'estimates.csv'
        """
        path = self.folder / ESTIMATES if file is None else Path(file)
        if file is not None and path.exists():
            raise InputError(f"{path} exists already; choose another file")
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = partial_of(path)
        try:
            write_columns(partial, self.estimates(scenario, estimator, terms and as_list(terms)))
            if file is None:
                Ledger(self.folder).install({ESTIMATES: partial})
            else:
                partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        return path

    def _repr_html_(self) -> str:
        return html_table(StudyTables(self.findings, self.findings.labels()).main())

    def __repr__(self) -> str:
        from hdreg_sim.report.console import as_text, study_tables

        return as_text(study_tables(self.findings))


def run(
    study: StudySource = DEFAULT_STUDY, overrides: Sequence[str] = (), *, out: Folder | None = None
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
    `replicates()`, `plot()`, `report()`, `export()` and `folder`.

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
