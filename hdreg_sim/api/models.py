"""Single fits to arrays or data frames."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hdreg_sim.analysis.arrays import as_numbers, by_name, one_for_each_row, refuse_reordered
from hdreg_sim.analysis.fitted_model import Fit
from hdreg_sim.engine.pool import worker_count
from hdreg_sim.errors import InputError, unknown
from hdreg_sim.estimators.catalogue import build_estimator
from hdreg_sim.fitting.blas import one_thread
from hdreg_sim.fitting.block import Block, Oracle
from hdreg_sim.fitting.estimator import Estimator
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.methods.components import OnComponents
from hdreg_sim.settings import numbered_names, parse, refuse_ignored
from hdreg_sim.streams import Streams

if TYPE_CHECKING:
    from hdreg_sim.analysis.components import Components, PrincipalComponents
    from hdreg_sim.analysis.linear_model import LinearModel
    from hdreg_sim.data.dataset import Dataset

CODING = ("response", "formula", "factors", "exclude", "reference", "missing", "na_level", "group")


def _data(
    X: Any, y: Any, settings: dict[str, Any], seed: int = 1
) -> tuple[Block, "Dataset | None"]:
    """Arrays as they are, or a data frame coded by the settings, which are then removed."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a whole number from 0, not {seed!r}")
    coding = {key: settings.pop(key) for key in CODING if key in settings}
    if isinstance(y, str):
        coding["formula" if "~" in y else "response"] = y
        y = None
    if y is not None and not coding:
        design = as_numbers(X, "X", 2)
        names = tuple(map(str, getattr(X, "columns", numbered_names(design.shape[1]))))
        response = one_for_each_row(X if hasattr(X, "iloc") else design, y, "y")
        return Block.of_one(design, response, Setup(len(design), names), Streams(seed)), None
    if y is not None or not hasattr(X, "columns") or not coding.keys() & {"response", "formula"}:
        raise InputError("give X and y, or a data frame with response= or formula=")
    from hdreg_sim.data.dataset import Dataset
    from hdreg_sim.data.reading import from_frame
    from hdreg_sim.data.source import Source
    from hdreg_sim.study.real_data import setup_of

    source = parse(Source.model_validate, coding)
    dataset = Dataset(from_frame(X, source), source)
    if not dataset.intercept:
        settings.setdefault("intercept", False)
    design = np.ascontiguousarray(dataset.X)
    return Block.of_one(design, dataset.y, setup_of(dataset), Streams(seed)), dataset


def _estimator(method: str, settings: dict[str, Any]) -> Estimator:
    def build(own: dict[str, Any]) -> Estimator:
        return build_estimator(method, own, lambda code: code.locate(Path.cwd()))

    estimator = parse(build, settings)
    if estimator.keeps_path:
        raise InputError("tune 'path' is for studies; every fit has its .path")
    return estimator


def _cores(n_jobs: Any) -> int:
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise InputError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}")
    return worker_count(None if n_jobs is None else int(n_jobs))


class FrameFit(Fit):
    """A fit to a data frame. It codes new frames as it did the training rows."""

    def __init__(self, estimator: Estimator, block: Block, dataset: "Dataset", cores: int) -> None:
        super().__init__(estimator, block, cores=cores)
        self._dataset = dataset
        for note in dataset.cautions:
            warnings.warn(note, stacklevel=3)

    def predict(self, X: Any) -> Any:
        from hdreg_sim.data.reading import from_frame

        if not hasattr(X, "columns"):
            return super().predict(X)
        rows = self._dataset.encode(from_frame(X, self._dataset.source))
        for note in rows.notes:
            warnings.warn(note, stacklevel=2)
        return np.where(rows.complete, super().predict(np.nan_to_num(rows.X)), np.nan)


def _add_validation(block: Block, X: Any, y: Any) -> None:
    rows = by_name(X, block.setup.names, "validation X")
    values = as_numbers(y, "validation y", 1)
    if len(rows) != len(values):
        raise InputError(f"the validation X has {len(rows)} rows and its y has {len(values)}")
    refuse_reordered(X, y, "y")
    block.validation = lambda _: (rows[None], values[None])
    block.setup = replace(block.setup, has_validation=True)


def fit(
    X: Any, y: Any = None, method: str = "ols", *,
    seed: int = 1, validation: tuple[Any, Any] | None = None, mean: Any = None, **settings: Any,
) -> Fit:  # fmt: skip
    """Fit one method to one data set.

    Parameters
    ----------
    X, y : a matrix and a vector; or a data frame, and a column's name or a formula such as
        "y ~ a * b". A data frame also takes `factors`, `exclude`, `reference`, `missing`,
        `na_level`, and `group`, a column whose rows stay together in every fold.
    method : "ols", "ridge", "lasso", "elastic_net", "pcr", "pls", "best_subset", "stepwise", or any
        other that `hdreg-sim list methods` shows
    lam : the penalty, in |y - b0 - Xb|^2 + lam * penalty on standardised columns. A number fixes
        it, and a list is the grid. By default the grid is automatic.
    k : the number of components or terms, in the same way. `df` and `fraction` can stand for
        `lam`, and `df` for `k`.
    tune : the rule that chooses from the grid: "cv" by default, or "cv_1se", "loo", "bic", ...
    folds : for cross-validation, a count (10) or a label for each row
    interval : a kind, such as "bootstrap_basic", or a mapping with `kind` and `level`
    standardize, intercept : both True by default
    columns : the only columns that the method is shown
    penalty_weights, keep, screen : a weight for each column's penalty; columns that are always in;
        the number of columns, most correlated with y, that the method is shown
    seed : shuffles the folds, and drives the bootstrap
    n_jobs : the cores that a large fit's folds may use, by default all. It changes no number.
    validation : the (X, y) of tune="validation"
    mean : E y, for tune="oracle"
    **settings : the method's own, which `hdreg-sim list METHOD` shows

    Returns
    -------
    A fit with `coef`, `intercept`, `selected`, `lam`, `k`, `df`, `interval`, `path`, `notes` and
    `predict()`. Coefficients are in the original units.

    Examples
    --------
    >>> data = hdreg_sim.prostate()
    >>> fit = hdreg_sim.fit(data.iloc[:, :8], data.lpsa, "lasso", lam=30)
    >>> [name for name, kept in zip(fit.names, fit.selected) if kept]
    ['lcavol', 'lweight', 'svi']
    """
    refuse_reordered(X, settings.get("folds"), "folds")
    # A plug-in's folds take turns, and it may have a setting of this name itself.
    cores = 1 if "_target_" in settings else _cores(settings.pop("n_jobs", None))
    block, dataset = _data(X, y, settings, seed)
    if mean is not None:
        refuse_reordered(X, mean, "mean")
        block.oracle = Oracle(mean=one_for_each_row(block.X[0], mean, "mean")[None])
        block.setup = replace(block.setup, knows_mean=True)
    if validation is not None:
        _add_validation(block, *validation)
    estimator = _estimator(method, settings)
    refuse_ignored(estimator.ignored())
    if estimator.benchmark is not None:
        refuse_ignored({"benchmark": "outside a study"})
    if dataset:
        return FrameFit(estimator, block, dataset, cores)
    return Fit(estimator, block, cores=cores)


def linear_model(
    X: Any, y: Any = None, *, intercept: bool = True, level: float = 0.95, **coding: Any
) -> "LinearModel":
    """Least squares with its inference, as R's lm, summary, anova and car give it.

    Parameters
    ----------
    X, y : as in `fit`
    intercept : whether the model has one. A formula's "- 1" removes it too.
    level : of the confidence intervals
    **coding : for a data frame: `response`, `formula`, `factors`, `exclude`, `reference`

    Returns
    -------
    A model with `coefficients`, `statistics`, `covariance`, `leverage`, `vif`, `gvif`, `notes`,
    `anova()`, `contrasts()` and `against()`.

    Examples
    --------
    >>> model = hdreg_sim.linear_model(hdreg_sim.prostate(), "lpsa ~ lcavol")
    >>> float(model.statistics["r2"].round(3))
    0.539
    """
    from hdreg_sim.analysis.linear_model import LinearModel

    block, dataset = _data(X, y, coding)
    for key in coding.keys() - {"intercept"}:
        raise unknown("key", key, CODING)
    ols = _estimator("ols", {"intercept": intercept, "interval": {"level": level}, **coding})
    model = LinearModel(block, ols.intercept, level, dataset.sum_coded if dataset else None)
    model.notes = [*(dataset.notes if dataset else ()), *model.notes]
    return model


def principal_components(X: Any, *, standardize: bool = True) -> "PrincipalComponents":
    """Principal components of the centred columns, as R's prcomp gives them.

    Parameters
    ----------
    X : a matrix or a numeric data frame
    standardize : whether each column is first scaled to variance 1

    Returns
    -------
    An object with `sd`, `share`, `directions`, `loadings`, `communalities()` and `scores()`.

    Examples
    --------
    >>> found = hdreg_sim.principal_components(hdreg_sim.prostate().iloc[:, :8])
    >>> float(found.share[0].round(2))
    0.42
    """
    from hdreg_sim.analysis.components import PrincipalComponents

    if len(X) < 2:
        raise InputError("principal components need at least 2 rows")
    with one_thread():
        return PrincipalComponents(_data(X, np.zeros(len(X)), {})[0], standardize)


def components(
    X: Any, y: Any = None, method: str = "pls", *, seed: int = 1, **settings: Any
) -> "Components":
    """What each number of components explains, as R's pls package gives it.

    Parameters
    ----------
    X, y, seed : as in `fit`
    method : "pls" or "pcr"
    **settings : `k`, the most components; `folds`, `standardize`, `intercept` and `columns`

    Returns
    -------
    An object with `weights`, `loadings`, `x_share` and `y_share` from 1 component, and `rmsep` and
    `adjusted_rmsep` from 0.

    Examples
    --------
    >>> data = hdreg_sim.prostate()
    >>> hdreg_sim.components(data.iloc[:, :8], data.lpsa, "pls", k=2).y_share.round(2)
    array([0.55, 0.64])
    """
    from hdreg_sim.analysis.components import components

    block, _ = _data(X, y, settings, seed)
    estimator = _estimator(method, settings)
    if not isinstance(estimator, OnComponents):
        raise InputError("method must be 'pcr' or 'pls'")
    for key in settings.keys() - {"k", "folds", "standardize", "intercept", "columns"}:
        raise InputError(f"{key}: has no effect on the components; remove it")
    estimator.model_copy(update={"k": None, "tune": "cv"}).check(block.setup)
    with one_thread():
        return components(block.with_columns(estimator.seen(block.setup)), estimator)


def prostate() -> Any:
    """The prostate data of Stamey et al. (1989).

    Returns
    -------
    A data frame of eight predictors, the response `lpsa`, and the usual `train` column.

    Examples
    --------
    >>> hdreg_sim.prostate().shape
    (97, 10)
    """
    import pandas as pd

    from hdreg_sim.data.reading import PROSTATE

    return pd.read_csv(PROSTATE, engine="pyarrow")
