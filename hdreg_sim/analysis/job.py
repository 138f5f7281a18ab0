"""The `fit` job: its settings, and every table that it makes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from hdreg_sim.analysis import comparison, describe
from hdreg_sim.data.columns import DataTable
from hdreg_sim.data.dataset import Dataset
from hdreg_sim.data.reading import from_frame, open_table
from hdreg_sim.data.source import Name, Source
from hdreg_sim.engine.pool import worker_count
from hdreg_sim.errors import InputError
from hdreg_sim.estimators.blas import one_thread
from hdreg_sim.estimators.fit import Fit, single_block
from hdreg_sim.study.real_data import setup_of
from hdreg_sim.study.scenario import Builder, Seed, compact, contrast_matrix

MOST_SHOWN = 5000  # held-out predictions that are kept for the figure


class Job(Source):
    name: Name = "fit"
    question: str | None = None
    estimators: dict[str, Any]
    seed: Seed = 1
    outer_folds: int = Field(5, ge=2, le=10_000)
    contrasts: dict[str, Any] = Field(default_factory=dict)
    test_file: str | None = None
    predict_file: str | None = None
    # Standardise over training and test rows first. Only to reproduce tables that did so.
    scale: Literal["all_rows"] | None = None
    units: Literal["original", "standardized"] = "original"  # of the table that is printed
    n_jobs: int | None = Field(None, ge=-1024, le=1024)
    report: bool = True


@dataclass
class Outcome:
    tables: dict[str, Any]
    notes: list[str]
    facts: dict[str, Any]
    fits: dict[str, Fit]
    study: dict[str, Any]


class Analysis:
    """Reads and checks everything at once; `run` then does the work."""

    def __init__(self, job: Job, folder: Path, frames: dict[str, Any]) -> None:
        """`frames` has data frames that stand in for `file`, `test_file` or `predict_file`."""

        def table(key: str, like: DataTable | None = None) -> DataTable | None:
            if key in frames:
                return from_frame(frames[key], job)
            return open_table(job, folder, getattr(job, key), like) if getattr(job, key) else None

        if not job.given("response", "formula"):
            raise InputError("say what to predict, with --response or --formula")
        main = table("file")
        if main is None:
            raise InputError("file: is required")
        self.job, self.dataset = job, Dataset(main, job)
        dataset, self.notes = self.dataset, self.dataset.notes
        self.test, self.new = dataset.test, None
        if other := table("test_file", like=main):
            if job.train_column:
                raise InputError("give a test file or a train column, not both")
            self.test = dataset.test_rows(other)
            self.notes += self.test.notes
        if other := table("predict_file", like=main):
            self.new = dataset.encode(other)
            self.notes += self.new.notes
        if job.scale:
            self._scale_all_rows()
        self.setup = setup_of(dataset)
        contrast_matrix(job.contrasts, self.setup.names)
        settings = job.estimators
        if not dataset.intercept:
            settings = {label: _without_intercept(own) for label, own in settings.items()}
        self.settings, self.estimators = settings, Builder(folder).estimators(settings, self.setup)
        for label, estimator in self.estimators.items():
            if estimator.keeps_path:
                raise InputError(
                    f"estimators.{label}: tune 'path' is for studies; paths.csv has every tuned "
                    "path"
                )
        if self.test is None and not job.outer_folds <= self.setup.n:
            raise InputError(
                f"outer_folds = {job.outer_folds} is more than the {self.setup.n} rows"
            )

    def _scale_all_rows(self) -> None:
        known = [self.dataset.X, *([self.test.X] if self.test else [])]
        centre, sd = np.vstack(known).mean(0), np.vstack(known).std(0, ddof=1)
        for X in (*known, *([self.new.X] if self.new else [])):
            X[:] = (X - centre) / np.where(sd > 0, sd, 1.0)
        self.notes.append(
            "The predictors were first standardised over all rows, test rows included."
        )

    def run(self) -> Outcome:
        with one_thread():
            return self._run()

    def _run(self) -> Outcome:
        job, dataset, notes = self.job, self.dataset, self.notes
        block = single_block(np.ascontiguousarray(dataset.X), dataset.y, self.setup, job.seed)
        fits = comparison.fit_all(self.estimators, block)
        tables = {"coefficients": comparison.coefficient_table(fits, block)}
        tables.update(comparison.tuning_tables(fits, block))
        tables.update(describe.least_squares_tables(block, dataset, job.contrasts, notes))
        tables.update(describe.correlations(block, dataset.response))
        tables.update(describe.component_tables(block, dataset.intercept))
        tables.update(describe.subset_table(block, dataset.intercept))
        said = set(notes)
        notes += [
            f"{label}: {note}"
            for label, fit in fits.items()
            for note in fit.notes
            if note not in said and not note.startswith("No standard errors")
        ]
        block.known.clear()
        if self.test and self.test.y is not None:
            y, source = self.test.y, f"{len(self.test.y)} test rows"
            predictions = {label: fit.predict(self.test.X) for label, fit in fits.items()}
        else:
            y, source = dataset.y, f"nested {job.outer_folds}-fold cross-validation"
            workers = worker_count(job.n_jobs)
            predictions = comparison.nested_predictions(
                self.estimators, block, job.outer_folds, workers, notes
            )
        tables["estimators"] = comparison.estimator_table(fits, y, predictions, source)
        shown = slice(None, None, -(-len(y) // MOST_SHOWN))
        tables["held_out"] = pd.concat(
            pd.DataFrame({"estimator": label, "observed": y[shown], "predicted": values[shown]})
            for label, values in predictions.items()
        )
        if self.new:
            tables["predictions"] = comparison.prediction_table(fits, self.new)
        facts = {
            "n": self.setup.n,
            "p": self.setup.p,
            "response": dataset.response,
            "error_from": source,
        }
        facts["units"] = "estimate" if job.units == "original" else job.units
        tables = {name: table.reset_index(drop=True) for name, table in tables.items()}
        return Outcome(tables, list(dict.fromkeys(notes)), facts, fits, self._study())

    def _study(self) -> dict[str, Any]:
        """A simulation on these rows, whose truth is a fit to the real response."""
        source = {
            key: value
            for key, value in compact(self.job).items()
            if key in Source.__pydantic_fields__
        }
        truth = {
            "method": "ols" if self.setup.n > 2 * self.setup.p + 2 else "lasso",
            "intercept": self.dataset.intercept,
        }
        if truth["method"] == "lasso":
            truth["folds"] = min(10, self.setup.n)
        return {
            "name": f"like_{self.job.name}"[:100],
            "question": "Which estimator does best on data like these?",
            "replicates": 200,
            "seed": 1,
            "dgp": {
                "design": {"kind": "data", **source, "resample": False},
                "beta": {"kind": "fitted", "estimator": truth},
                "noise": {"kind": "residuals"},
            },
            "estimators": self.settings,
            "metrics": ["risk", "bias", "variance", "mse"],
        }


def _without_intercept(settings: Any) -> Any:
    settings = {"method": settings} if isinstance(settings, str) else settings or {}
    return (
        {"intercept": False, **settings}
        if isinstance(settings, dict) and "_target_" not in settings
        else settings
    )
