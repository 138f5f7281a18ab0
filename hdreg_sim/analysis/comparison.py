"""Estimators side by side on one data set, with prediction errors that no tuning has seen."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
import pandas as pd

from hdreg_sim.analysis.describe import Tables
from hdreg_sim.data.dataset import CodedRows
from hdreg_sim.errors import InputError, RunError
from hdreg_sim.estimators.base import Estimator
from hdreg_sim.estimators.block import Block
from hdreg_sim.estimators.fit import Fit, single_block
from hdreg_sim.estimators.method import Method
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.streams import Streams

MOST_PATHS = 50  # the columns of a path that are kept: those that move most


def fit_all(estimators: dict[str, Estimator], block: Block) -> dict[str, Fit]:
    fits = {}
    for label, estimator in estimators.items():
        try:
            fits[label] = Fit(estimator, block, warn=False)
        except (InputError, RunError):
            raise
        except Exception as error:
            raise RunError(
                f"estimator '{label}' failed: {type(error).__name__}: {error}"
            ) from error
    return fits


def nested_predictions(
    estimators: dict[str, Estimator], block: Block, folds: int, workers: int, notes: list[str]
) -> dict[str, Array]:
    """Each row's prediction from fits, scaling and tuning included, that never saw it."""
    X, y, seed = block.X[0], block.y[0], block.streams.seed
    labels = Streams(seed).generator("outer folds", 0).permutation(len(y)) % folds

    def one_fold(fold: int) -> dict[str, Array | str]:
        kept = labels != fold
        inner = single_block(X[kept], y[kept], replace(block.setup, n=int(kept.sum())), seed)
        found: dict[str, Array | str] = {}
        for label, estimator in estimators.items():
            changes: dict[str, Any] = {
                "interval": estimator.interval.model_copy(update={"kind": "none"})
            }
            if isinstance(estimator, Method) and isinstance(estimator.folds, tuple):
                changes["folds"] = tuple(
                    np.unique(np.array(estimator.folds)[kept], return_inverse=True)[1].tolist()
                )
            elif isinstance(estimator, Method):
                changes["folds"] = min(estimator.folds, inner.setup.n)
            try:
                fit = fit_all({label: estimator.model_copy(update=changes)}, inner)[label]
                found[label] = (
                    fit.message or "" if fit.status == "unfinished" else fit.predict(X[~kept])
                )
            except (InputError, RunError) as error:
                found[label] = str(error)
        inner.known.clear()
        return found

    results = joblib.Parallel(workers, backend="threading")(
        map(joblib.delayed(one_fold), range(folds))
    )
    predictions = {label: np.full(len(y), np.nan) for label in estimators}
    for fold, found in enumerate(results):
        for label, values in found.items():
            if isinstance(values, str):
                notes.append(
                    f"{label} has no prediction error, since it fails on part of the rows: {values}"
                )
            else:
                predictions[label][labels == fold] = values
    return predictions


def estimator_table(
    fits: dict[str, Fit], y: Array, predictions: dict[str, Array], source: str
) -> Any:
    squares = {label: (y - predicted) ** 2 for label, predicted in predictions.items()}
    best = min(squares, key=lambda label: np.nan_to_num(squares[label].mean(), nan=np.inf))

    def spread(values: Array) -> float:
        return values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.nan

    return pd.DataFrame(
        [
            {
                "estimator": label,
                "method": fit.estimator.method,
                "tune": getattr(fit.estimator, "rule", None),
                **{
                    name: getattr(fit, name)
                    for name in ("lam", "alpha", "gamma", "k", "df", "edge")
                },
                "size": np.abs(np.sign(fit.coef)).sum(),
                "status": fit.status,
                "error": squares[label].mean(),
                "error_se": spread(squares[label]),
                "excess": (squares[label] - squares[best]).mean(),
                "excess_se": spread(squares[label] - squares[best]),
                "error_from": source,
            }
            for label, fit in fits.items()
        ]
    )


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
        }))  # fmt: skip
    return pd.concat(parts, ignore_index=True)


def _tuned(fits: dict[str, Fit]) -> Iterator[tuple[str, Fit, str, Array]]:
    """The tuned fits, with their parameter and the points of the branch that was chosen."""
    for label, fit in fits.items():
        if isinstance(fit.estimator, Method) and fit.path.score is not None:
            width = len(fit.path.score) // fit.estimator.branches
            first = int(fit.path.score.argmin()) // width * width
            yield (
                label,
                fit,
                "lam" if "lam" in fit.path.values else "k",
                np.arange(first, first + width),
            )


def tuning_tables(fits: dict[str, Fit], block: Block) -> Tables:
    curves, paths, sd = [], [], block.X[0].std(0, ddof=1)
    for label, fit, parameter, points in _tuned(fits):
        path = fit.path
        assert path.score is not None
        lead = {"estimator": label, "parameter": parameter}
        at, score = path.values[parameter][points], path.score[points]
        se = np.full(len(at), np.nan) if path.score_se is None else path.score_se[points]
        within = score <= (score + se)[score.argmin()]
        curve = pd.DataFrame({
            **lead, "at": at, "df": path.df[points], "rule": fit.estimator.rule,  # type: ignore[attr-defined]
            "score": score, "se": se, "chosen": at == getattr(fit, parameter),
            "one_se": within & (within.cumsum() == 1),
        })  # fmt: skip
        curves.append(curve.drop_duplicates("at"))
        slopes = path.coef[points] * sd
        for j in np.sort(np.argsort(-np.abs(slopes).sum(0), kind="stable")[:MOST_PATHS]):
            paths.append(
                pd.DataFrame({**lead, "at": at, "term": fit.names[j], "standardized": slopes[:, j]})
            )
    if curves:
        yield "cv_curves", pd.concat(curves)
        yield "paths", pd.concat(paths).drop_duplicates(["estimator", "term", "at"])


def prediction_table(fits: dict[str, Fit], rows: CodedRows) -> Any:
    table = pd.DataFrame(np.nan, index=range(len(rows.X)), columns=list(fits))
    for label, fit in fits.items() if rows.complete.any() else ():
        table.loc[rows.complete, label] = fit.predict(rows.X[rows.complete])
    table.insert(0, "row", np.arange(len(table)) + 1, allow_duplicates=True)
    return table
