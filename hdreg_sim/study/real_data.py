"""Filling in the parts of a process that come from real data: rows, coefficients, residuals."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hdreg_sim.data.dataset import Dataset
from hdreg_sim.data.reading import open_table
from hdreg_sim.data.source import Source
from hdreg_sim.dgp.coefficients import ARRANGING, Fitted, Listed
from hdreg_sim.dgp.given_rows import ReadRows, RealRows
from hdreg_sim.dgp.noise import Residuals
from hdreg_sim.dgp.process import ProcessSettings
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.blas import one_thread
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimator
from hdreg_sim.fitting.fields import COEF
from hdreg_sim.fitting.implied import df_of
from hdreg_sim.fitting.record import Record
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.memo import Memo
from hdreg_sim.settings import parse, refuse_ignored
from hdreg_sim.streams import Streams


def setup_of(dataset: Dataset) -> Setup:
    groups = None if dataset.groups is None else tuple(dataset.groups.tolist())
    return Setup(len(dataset.X), tuple(dataset.names), dataset.terms, dataset.needs, groups=groups)


def _read(design: RealRows, folder: Path) -> tuple[Dataset, ReadRows]:
    settings = {key: getattr(design, key) for key in Source.__pydantic_fields__}
    if not design.file:
        raise InputError("needs a 'file'")
    if design.file == "prostate" and not design.given("response", "formula"):
        settings.update(response="lpsa", exclude=design.exclude or ("train",))
    source = Source.model_validate(settings)
    dataset = Dataset(open_table(source, folder), source)
    digest = hashlib.sha256(repr(dataset.names).encode() + dataset.X.tobytes()).hexdigest()[:16]
    return dataset, ReadRows(dataset.X, tuple(dataset.names), dataset.terms, dataset.needs, digest)


def _fit(estimator: Estimator, dataset: Dataset) -> Record:
    setup = replace(setup_of(dataset), seeds_samples=True)
    refuse_ignored(estimator.ignored())
    estimator.check(setup)
    with one_thread():
        record = estimator.fit(Block.of_one(dataset.X, dataset.y, setup, Streams(1))).record
    if len(record) > 1:
        raise InputError("needs one fit, and 'tune: path' keeps many")
    if not (record.usable[0] and np.isfinite(record[COEF]).all()):
        raise InputError(record.message(0) or "that estimator has no coefficients")
    return record


def _residuals(estimator: Estimator, record: Record, dataset: Dataset) -> tuple[float, ...]:
    """Scaled up for the df that the fit has used."""
    intercept, slopes = record[COEF][0, 0], record[COEF][0, 1:]
    df = df_of(record)[0]
    n = len(dataset.y)
    residual_df = n - estimator.intercept - df
    if residual_df < 1:
        raise InputError("dgp.noise: that fit leaves no residual df; name another estimator")
    residuals = dataset.y - (intercept + dataset.X @ slopes)
    return tuple((residuals * np.sqrt(n / residual_df)).tolist())


def with_real_data(
    dgp: ProcessSettings, build: Callable[[str, Any, str], Estimator], memo: Memo, folder: Path
) -> ProcessSettings:
    design, beta, noise = dgp.design, dgp.beta, dgp.noise
    read, dataset = repr(design), None
    if isinstance(design, RealRows):
        dataset, rows = memo.once(
            read, lambda: parse(lambda own: _read(own, folder), design, "dgp.design")
        )
        design.attach(rows)

    def fit(settings: Any, where: str) -> tuple[Estimator, Record, Dataset]:
        if dataset is None or not dataset.response:
            raise InputError(f"{where}: needs a design of kind 'data' with a response")
        estimator = build("ols", settings, f"{where}.estimator")
        record = memo.once(
            (read, repr(estimator)), lambda: parse(lambda own: _fit(own, dataset), estimator, where)
        )
        return estimator, record, dataset

    changes: dict[str, Any] = {}
    usual = "ols"
    if isinstance(beta, Fitted):
        usual = beta.estimator
        coef = fit(usual, "dgp.beta")[1][COEF][0]
        arranging = {key: getattr(beta, key) for key in beta.written if key in ARRANGING}
        listed = {"kind": "list", "values": coef[1 + len(beta.lead or ()) :], **arranging}
        changes["beta"] = parse(Listed.model_validate, listed, "dgp.beta")
        changes["intercept"] = float(coef[0]) if dgp.intercept is None else dgp.intercept
    if isinstance(noise, Residuals) and not noise.values:
        values = _residuals(*fit(noise.estimator or usual, "dgp.noise"))
        changes["noise"] = noise.model_copy(update={"values": values})
    return dgp.model_copy(update=changes)
