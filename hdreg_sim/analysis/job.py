"""The `fit` job: its settings, and every table that it makes."""

import hashlib
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from hdreg_sim.analysis import comparison, describe
from hdreg_sim.analysis.comparison import HeldOut
from hdreg_sim.analysis.fitted_model import NO_RESIDUAL_DF, ROWS_AS_INDEPENDENT, Fit
from hdreg_sim.data.columns import DataTable
from hdreg_sim.data.dataset import Dataset
from hdreg_sim.data.reading import from_frame, open_table
from hdreg_sim.data.source import Name, Source
from hdreg_sim.engine.pool import worker_count
from hdreg_sim.errors import InputError
from hdreg_sim.estimators.catalogue import longhand
from hdreg_sim.fitting.blas import one_thread
from hdreg_sim.fitting.block import Block
from hdreg_sim.settings import Jobs, parse, refuse_ignored
from hdreg_sim.streams import Streams
from hdreg_sim.study.builder import Builder
from hdreg_sim.study.contrasts import contrast_matrix
from hdreg_sim.study.real_data import setup_of
from hdreg_sim.study.scenario import Seed

MOST_SHOWN = 5000  # held-out predictions that are kept for the figure


class AnalysisSettings(Source):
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
    n_jobs: Jobs | None = None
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

    def __init__(self, settings: AnalysisSettings, builder: Builder, frames: dict[str, Any]):
        """`frames` has data frames that stand in for `file`, `test_file` or `predict_file`."""

        def table(key: str, like: DataTable | None = None) -> DataTable | None:
            if key in frames:
                return from_frame(frames[key], settings)
            file = getattr(settings, key)
            return open_table(settings, builder.folder, file, like) if file else None

        if not settings.given("response", "formula"):
            raise InputError("say what to predict, with --response or --formula")
        main = table("file")
        if main is None:
            raise InputError("file: is required")
        self.settings = settings
        self.dataset = dataset = Dataset(main, settings)
        self.notes = dataset.notes
        self.test, self.new = dataset.test, None
        if other := table("test_file", like=main):
            if settings.train_column:
                raise InputError("give a test file or a train column, not both")
            self.test = dataset.test_rows(other)
            self.notes += self.test.notes
        if other := table("predict_file", like=main):
            self.new = dataset.encode(other)
            self.notes += self.new.notes
        if settings.scale:
            self._scale_all_rows()
        self.setup = setup_of(dataset)
        contrast_matrix(settings.contrasts, self.setup.names)
        self._build_estimators(builder)
        if self.test and "outer_folds" in settings.written:
            refuse_ignored({"outer_folds": "where there are test rows"})
        if not self.test and settings.outer_folds > self.setup.units:
            units = "groups" if self.setup.groups else "rows"
            raise InputError(
                f"outer_folds = {settings.outer_folds} is more than the {self.setup.units} {units}"
            )

    def _build_estimators(self, builder: Builder) -> None:
        self.written = dict(self.settings.estimators)
        for label, own in self.written.items():
            own = parse(longhand, own, f"estimators.{label}")
            if not self.dataset.intercept and "_target_" not in own:
                self.written[label] = {"intercept": False, **own}
        self.estimators = builder.estimators(self.written, self.setup)
        for label, estimator in self.estimators.items():
            parse(refuse_ignored, estimator.ignored(), f"estimators.{label}")
            if estimator.benchmark is not None:
                refuse_ignored({f"estimators.{label}.benchmark": "outside a study"})
            if estimator.keeps_path:
                raise InputError(
                    f"estimators.{label}: tune 'path' is for studies; paths.csv has every tuned "
                    "path"
                )

    def _scale_all_rows(self) -> None:
        known = [self.dataset.X, *([self.test.X] if self.test else [])]
        centre = np.vstack(known).mean(0)
        sd = np.vstack(known).std(0, ddof=1)
        for X in (*known, *([self.new.X] if self.new else [])):
            X[:] = (X - centre) / np.where(sd > 0, sd, 1.0)
        self.notes.append(
            "The predictors were first standardised over all rows, test rows included."
        )

    def run(self) -> Outcome:
        with one_thread():
            return self._run()

    def _run(self) -> Outcome:
        settings, dataset, notes = self.settings, self.dataset, self.notes
        X = np.ascontiguousarray(dataset.X)
        block = Block.of_one(X, dataset.y, self.setup, Streams(settings.seed))
        fits = comparison.fit_all(self.estimators, block, worker_count(settings.n_jobs))
        tables = {"coefficients": comparison.coefficient_table(fits, block)}
        tables.update(comparison.tests_table(fits, tables["coefficients"]))
        tables.update(comparison.tuning_tables(fits, block))
        tables.update(describe.least_squares_tables(block, dataset, settings.contrasts, notes))
        tables.update(describe.correlations(block, dataset.response))
        tables.update(describe.component_tables(block, dataset.intercept))
        tables.update(describe.subset_table(block, dataset.intercept))
        if self.setup.groups:
            notes.append(ROWS_AS_INDEPENDENT)
        said = {NO_RESIDUAL_DF, *notes}  # the tables of least squares have said so
        for label, fit in fits.items():
            notes += [f"{label}: {note}" for note in fit.notes if note not in said]
        block.known.clear()
        held = self._held_out(fits, block)
        tables["estimators"] = comparison.estimator_table(fits, held)
        tables["held_out"] = self._held_out_table(held)
        if self.new:
            tables["predictions"] = comparison.prediction_table(fits, self.new)
        if dataset.response not in dataset.outputs:
            notes.append(f"Predictions and their errors are of {dataset.response}, on that scale.")
        tables = {name: table.reset_index(drop=True) for name, table in tables.items()}
        return Outcome(tables, list(dict.fromkeys(notes)), self._facts(held), fits, self._study())

    def _held_out(self, fits: dict[str, Fit], block: Block) -> HeldOut:
        y, test = self.dataset.y, self.test
        if test and test.y is not None:
            return HeldOut(
                source=f"{len(test.y)} test rows",
                y=test.y,
                predictions={label: fit.predict(test.X) for label, fit in fits.items()},
                of_mean=np.full(len(test.y), y.mean()),
                groups=np.arange(len(test.y)) if test.groups is None else test.groups,
                folds=None,
            )
        folds, groups = self.settings.outer_folds, self.setup.groups
        labels = comparison.outer_labels(block, folds)
        workers = worker_count(self.settings.n_jobs)
        by_group = f", by {self.settings.group}" if groups else ""
        return HeldOut(
            source=f"nested {folds}-fold cross-validation{by_group}",
            y=y,
            predictions=comparison.nested_predictions(
                self.estimators, block, labels, workers, self.notes
            ),
            of_mean=comparison.mean_only_predictions(y, labels),
            groups=np.array(groups) if groups else np.arange(len(y)),
            folds=folds,
        )

    def _held_out_table(self, held: HeldOut) -> Any:
        places = self.test.places if self.test else self.dataset.places
        shown = slice(None, None, math.ceil(len(held.y) / MOST_SHOWN))
        parts = []
        for label, predicted in held.predictions.items():
            columns = {"observed": held.y, "predicted": predicted, "row": places + 1}
            parts.append(pd.DataFrame({"estimator": label, **columns})[shown])
        return pd.concat(parts)

    def _facts(self, held: HeldOut) -> dict[str, Any]:
        dataset, units = self.dataset, self.settings.units
        squares = (held.y - held.of_mean) ** 2
        content = np.ascontiguousarray(dataset.X).tobytes() + dataset.y.tobytes()
        return {
            "n": self.setup.n,
            "p": self.setup.p,
            "digest": hashlib.sha256(content).hexdigest()[:16],
            "response": dataset.response,
            "error_from": held.source,
            "mean_only": [float(squares.mean()), held.standard_error(squares)],
            "units": "estimate" if units == "original" else units,
            "about": {label: estimator.about for label, estimator in self.estimators.items()},
        }

    def _study(self) -> dict[str, Any]:
        """A simulation on these rows, whose truth is a fit to the real response."""
        given = self.settings.compact()
        source = {key: value for key, value in given.items() if key in Source.__pydantic_fields__}
        truth: dict[str, Any] = {"method": "ols", "intercept": self.dataset.intercept}
        if self.setup.n <= 2 * self.setup.p + 2:  # least squares would be mostly noise
            truth |= {"method": "lasso", "folds": min(10, self.setup.units)}
        return {
            "name": f"like_{self.settings.name}"[:100],
            "question": "Which estimator does best on data like these?",
            "replicates": 200,
            "seed": 1,
            "dgp": {
                "design": {"kind": "data", **source, "resample": False},
                "beta": {"kind": "fitted", "estimator": truth},
                "noise": {"kind": "residuals"},
            },
            "estimators": self.written,
            "metrics": ["risk", "bias", "variance", "mse"],
        }
