"""Single fits to arrays or data frames."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hdreg_sim.errors import InputError
from hdreg_sim.estimators.base import Estimator
from hdreg_sim.estimators.blas import one_thread
from hdreg_sim.estimators.block import Block, Setup
from hdreg_sim.estimators.components import PCR, PLS
from hdreg_sim.estimators.fit import Fit, as_numbers, by_name, single_block
from hdreg_sim.estimators.fitting import build_estimator
from hdreg_sim.estimators.plugin import PlugIn
from hdreg_sim.settings import parse

if TYPE_CHECKING:
    from hdreg_sim.analysis.components import Components, PrincipalComponents
    from hdreg_sim.analysis.linear_model import LinearModel
    from hdreg_sim.data.dataset import Dataset

CODING = ("response", "formula", "factors", "exclude", "reference", "missing", "na_level")


def _data(
    X: Any, y: Any, settings: dict[str, Any], seed: int = 1
) -> tuple[Block, "Dataset | None"]:
    """Arrays as they are, or a data frame coded by the settings, which are then removed."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a whole number from 0, not {seed!r}")
    coding = {key: settings.pop(key) for key in CODING if key in settings}
    if isinstance(y, str):
        coding["formula" if "~" in y else "response"], y = y, None
    if y is not None and not coding:
        design = as_numbers(X, "X", 2)
        names = tuple(
            map(str, getattr(X, "columns", (f"x{j + 1}" for j in range(design.shape[1]))))
        )
        return single_block(design, as_numbers(y, "y", 1), Setup(len(design), names), seed), None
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
    setup = setup_of(dataset)
    return single_block(np.ascontiguousarray(dataset.X), dataset.y, setup, seed), dataset


def _estimator(method: str, settings: dict[str, Any]) -> Estimator:
    estimator = parse(lambda own: build_estimator(method, own), settings)
    if isinstance(estimator, PlugIn):
        return estimator.model_copy(update={"code": estimator.code.locate(Path.cwd())})
    if estimator.keeps_path:
        raise InputError("tune 'path' is for studies; every fit has its .path")
    return estimator


class FrameFit(Fit):
    """A fit to a data frame. It codes new frames as it did the training rows."""

    def __init__(self, estimator: Estimator, block: Block, dataset: "Dataset") -> None:
        super().__init__(estimator, block)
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


def fit(
    X: Any, y: Any = None, method: str = "ols", *,
    seed: int = 1, validation: tuple[Any, Any] | None = None, mean: Any = None, **settings: Any,
) -> Fit:  # fmt: skip
    """Fit one method to arrays, or to a data frame with `response=` or `formula=`.

    The settings are those of an estimator in a study. `seed` shuffles the folds and drives the
    bootstrap. `validation` is the (X, y) of tune="validation"; `mean` is E y, for tune="oracle".
    """
    block, dataset = _data(X, y, settings, seed)
    setup = block.setup
    if mean is not None:
        block.mean = single_block(block.X[0], as_numbers(mean, "mean", 1), setup, seed).y
    if validation is not None:
        rows, values = (
            by_name(validation[0], setup.names, "validation X"),
            as_numbers(validation[1], "validation y", 1),
        )
        if rows.shape != (len(values), setup.p):
            raise InputError(
                f"the validation X must be {len(values)} x {setup.p}; it is {rows.shape}"
            )
        block.validation = lambda _: (rows[None], values[None])
    block.setup = replace(setup, knows_mean=mean is not None, has_validation=validation is not None)
    estimator = _estimator(method, settings)
    return FrameFit(estimator, block, dataset) if dataset else Fit(estimator, block)


def linear_model(
    X: Any, y: Any = None, *, intercept: bool = True, level: float = 0.95, **coding: Any
) -> "LinearModel":
    """Least squares with its inference, on arrays or on a data frame with a formula."""
    from hdreg_sim.analysis.linear_model import LinearModel

    block, dataset = _data(X, y, coding)
    ols = _estimator("ols", {"intercept": intercept, "interval": {"level": level}, **coding})
    model = LinearModel(block, ols.intercept, level, dataset.sum_coded if dataset else None)
    model.notes = [*(dataset.notes if dataset else ()), *model.notes]
    return model


def principal_components(X: Any, *, standardize: bool = True) -> "PrincipalComponents":
    """Principal components of the centred columns."""
    from hdreg_sim.analysis.components import PrincipalComponents

    if len(X) < 2:
        raise InputError("principal components need at least 2 rows")
    with one_thread():
        return PrincipalComponents(_data(X, np.zeros(len(X)), {})[0], standardize)


def components(
    X: Any, y: Any = None, method: str = "pls", *, seed: int = 1, **settings: Any
) -> "Components":
    """Weights, loadings, explained variance and cross-validated RMSEP, for `pcr` or `pls`."""
    from hdreg_sim.analysis.components import components

    block, _ = _data(X, y, settings, seed)
    estimator = _estimator(method, settings)
    if not isinstance(estimator, PCR | PLS):
        raise InputError("method must be 'pcr' or 'pls'")
    estimator.model_copy(update={"k": None, "tune": "cv"}).check(block.setup)
    with one_thread():
        return components(block, estimator)


def prostate() -> Any:
    """The prostate data of Stamey et al. (1989) as a data frame, with the usual `train` column."""
    import pandas as pd

    from hdreg_sim.data.reading import PROSTATE

    return pd.read_csv(PROSTATE, engine="pyarrow")
