"""Estimators side by side on one data set, with prediction errors that no tuning has seen."""

from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import pandas as pd

from hdreg_sim.analysis.describe import Tables
from hdreg_sim.analysis.fitted_model import Fit
from hdreg_sim.array_type import Array
from hdreg_sim.data.dataset import CodedRows
from hdreg_sim.errors import InputError, RunError, blames_machine, describe
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimator
from hdreg_sim.fitting.fields import P_VALUE, SE_DF, SELECTED
from hdreg_sim.fitting.implied import selected
from hdreg_sim.fitting.tuned import Tuned

MOST_PATHS = 50  # the columns of a path that are kept: those that move most
ROUNDING = 1e-10  # errors that differ by a smaller share are equal
USUAL_TUNING = ("lam", "alpha", "gamma", "k")  # estimators.csv always has these columns


def fit_all(estimators: dict[str, Estimator], block: Block, cores: int = 1) -> dict[str, Fit]:
    fits = {}
    for label, estimator in estimators.items():
        try:
            fits[label] = Fit(estimator, block, warn=False, cores=cores)
        except (InputError, RunError):
            raise
        except (Exception, SystemExit) as error:
            raise RunError(f"estimator '{label}' failed: {describe(error)}") from error
    return fits


def outer_labels(block: Block, folds: int) -> Array:
    """Each row's outer fold. The rows of a group share one."""
    setup = block.setup
    labels = block.streams.generator("outer folds", 0).permutation(setup.units) % folds
    return labels[list(setup.groups)] if setup.groups else labels


def nested_predictions(
    estimators: dict[str, Estimator], block: Block, labels: Array, workers: int, notes: list[str]
) -> dict[str, Array]:
    """Each row's prediction from fits, scaling and tuning included, that never saw it."""
    X, y = block.X[0], block.y[0]
    predictions = {label: np.full(len(y), np.nan) for label in estimators}

    def predict_fold(fold: int) -> dict[str, str]:
        """Returns why any estimator could not."""
        held, rows = labels == fold, np.flatnonzero(labels != fold)
        inner = Block.of_one(X[rows], y[rows], block.setup.with_rows(rows), block.streams)
        failures = {}
        for label, estimator in estimators.items():
            try:
                fit = fit_all({label: estimator.for_rows(rows, inner.setup)}, inner)[label]
            except (InputError, RunError) as error:
                if blames_machine(error):
                    raise
                failures[label] = str(error)
                continue
            if fit.estimate.record.usable[0]:
                predictions[label][held] = fit.predict(X[held])
            else:
                failures[label] = fit.message or ""
        return failures

    parallel = joblib.Parallel(workers, backend="threading")
    for failures in parallel(map(joblib.delayed(predict_fold), range(labels.max() + 1))):
        for label, why in failures.items():
            notes.append(
                f"{label} has no prediction error, since it fails on part of the rows: {why}"
            )
    return predictions


def mean_only_predictions(y: Array, labels: Array) -> Array:
    """Each row's prediction by the mean of the other folds."""
    sums, sizes = np.bincount(labels, y), np.bincount(labels)
    return ((y.sum() - sums) / (len(y) - sizes))[labels]


@dataclass(frozen=True)
class HeldOut:
    """Predictions of rows that the fits did not see."""

    source: str
    y: Array
    predictions: dict[str, Array]
    of_mean: Array  # by the mean of the training rows alone
    groups: Array  # rows with one label are not independent
    folds: int | None  # if the predictions are cross-validated

    def standard_error(self, values: Array) -> float:
        """Of the mean of a value for each row.

        Folds share their training rows. Nadeau and Bengio's correction for that multiplies the
        variance by 1 + folds / (folds - 1).
        """
        sums = np.bincount(self.groups, values - values.mean())
        if len(sums) < 2:
            return np.nan
        variance = (sums**2).sum() * len(sums) / (len(sums) - 1) / len(values) ** 2
        if self.folds:
            variance *= 1 + self.folds / (self.folds - 1)
        return float(np.sqrt(variance))


def estimator_table(fits: dict[str, Fit], held: HeldOut) -> Any:
    squares = {label: (held.y - own) ** 2 for label, own in held.predictions.items()}
    errors = {label: np.nan_to_num(own.mean(), nan=np.inf) for label, own in squares.items()}
    least = min(errors.values())
    best = next(label for label, error in errors.items() if error <= least * (1 + ROUNDING))
    parameters = dict.fromkeys(
        [*USUAL_TUNING, *(name for fit in fits.values() for name in fit.tuning)]
    )
    rows = []
    for label, fit in fits.items():
        excess = squares[label] - squares[best]
        if abs(errors[label] - least) <= ROUNDING * least:
            excess = np.zeros(len(excess))
        row = {
            "estimator": label,
            "method": fit.estimator.method,
            "tune": fit.estimator.rule.name if isinstance(fit.estimator, Tuned) else None,
            **{name: fit.tuning.get(name) for name in parameters},
            "df": fit.df,
            "edge": fit.edge,
            "size": np.nan if np.isnan(selected(fit.estimate.record)).any() else fit.selected.sum(),
            "status": fit.status,
            "error": squares[label].mean(),
            "error_se": held.standard_error(squares[label]),
            "excess": excess.mean(),
            "excess_se": held.standard_error(excess),
            "error_from": held.source,
        }
        rows.append(row)
    return pd.DataFrame(rows)


def _tests_or_selects(fit: Fit) -> bool:
    estimator = fit.estimator
    if estimator.interval.exact_for_least_squares and not estimator.adjust:
        return False  # ols.csv has those tests
    return any(field in fit.estimate.record for field in (SE_DF, P_VALUE, SELECTED))


def tests_table(fits: dict[str, Fit], coefficients: Any) -> Tables:
    """The slopes of the estimators that test or select for themselves, and borrow nothing."""
    own = [label for label, fit in fits.items() if _tests_or_selects(fit)]
    rows = coefficients[coefficients.estimator.isin(own) & coefficients.selected.notna()]
    rows = rows[(rows.selected == 1) | (rows.p_value < 1)]
    if own:
        columns = ["estimator", "term", "lower", "upper", "p_value", "p_adjusted", "selected"]
        yield "inference", rows[columns].astype({"selected": int})


def coefficient_table(fits: dict[str, Fit], block: Block) -> Any:
    X, terms = block.X[0], ["intercept", *block.setup.names]
    sd, mean, parts = X.std(0, ddof=1), X.mean(0), []
    for label, fit in fits.items():
        interval, count = fit.interval, len(terms)
        parts.append(pd.DataFrame({
            "estimator": label, "term": terms, "estimate": np.append(fit.intercept, fit.coef),
            "standardized": np.append(fit.intercept + mean @ fit.coef, fit.coef * sd),
            "lower": interval.lower[:count] if interval else np.nan,
            "upper": interval.upper[:count] if interval else np.nan,
            "interval": interval and interval.kind, "level": interval and interval.level,
            "se": interval.se[:count] if interval else np.nan,
            "p_value": interval.p_value[:count] if interval else np.nan,
            "p_adjusted": interval.p_adjusted[:count] if interval else np.nan,
            "selected": np.append(np.nan, selected(fit.estimate.record)[0]),
        }))  # fmt: skip
    return pd.concat(parts, ignore_index=True)


def _curve(fit: Fit) -> tuple[Any, Array]:
    """A tuned fit's scores along the branch that it chose from, and the points of that branch."""
    estimate, path = fit.estimate, fit.path
    assert estimate.search and fit.scores and estimate.index is not None
    assert isinstance(fit.estimator, Tuned) and path.score is not None
    width = estimate.search.grid.width
    points = estimate.index[0] // width * width + np.arange(width)
    parameter, at = next(iter(path.values.items()))
    curve = pd.DataFrame({
        "parameter": parameter,
        "at": at,
        "df": path.df,
        "rule": fit.estimator.rule.name,
        "score": path.score,
        "se": np.nan if path.score_se is None else path.score_se,
        "chosen": np.arange(len(at)) == estimate.index[0],
        "one_se": np.arange(len(at)) == fit.scores.simplest_near_best(fit.scores.best(), width)[0],
    })  # fmt: skip
    curve["one_se"] &= path.score_se is not None
    return curve.iloc[points], points


def tuning_tables(fits: dict[str, Fit], block: Block) -> Tables:
    curves, paths = [], []
    sd = block.X[0].std(0, ddof=1)
    for label, fit in fits.items():
        if fit.estimate.scores is None:
            continue
        curve, points = _curve(fit)
        curve.insert(0, "estimator", label)
        curves.append(curve.drop_duplicates("at"))
        slopes = fit.path.coef[points] * sd
        if np.isnan(slopes).any():  # a model without coefficients
            continue
        largest = np.argsort(-np.abs(slopes).sum(0), kind="stable")[:MOST_PATHS]
        for j in np.sort(largest):
            place = curve[["estimator", "parameter", "at"]]
            paths.append(place.assign(term=fit.names[j], standardized=slopes[:, j]))
    if curves:
        yield "cv_curves", pd.concat(curves)
    if paths:
        yield "paths", pd.concat(paths).drop_duplicates(["estimator", "term", "at"])


def prediction_table(fits: dict[str, Fit], rows: CodedRows) -> Any:
    table = pd.DataFrame(np.nan, index=range(len(rows.X)), columns=list(fits))
    for label, fit in fits.items() if rows.complete.any() else ():
        table.loc[rows.complete, label] = fit.predict(rows.X[rows.complete])
    table.insert(0, "row", np.arange(len(table)) + 1, allow_duplicates=True)
    return table
