"""Filling in the parts of a process that come from real data: rows, coefficients, residuals."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from hdreg_sim.data.dataset import Dataset
from hdreg_sim.data.reading import open_table
from hdreg_sim.data.source import Source
from hdreg_sim.dgp.coefficients import Fitted, Listed
from hdreg_sim.dgp.given_rows import RealRows
from hdreg_sim.dgp.noise import Residuals
from hdreg_sim.dgp.process import ProcessSettings
from hdreg_sim.errors import InputError
from hdreg_sim.estimators.base import Estimator
from hdreg_sim.estimators.block import Setup
from hdreg_sim.estimators.fit import Fit, single_block
from hdreg_sim.settings import parse


def setup_of(dataset: Dataset) -> Setup:
    return Setup(len(dataset.X), tuple(dataset.names), dataset.terms, dataset.needs)


def _read(design: RealRows, folder: Path) -> tuple[Dataset, str]:
    settings = {key: getattr(design, key) for key in Source.__pydantic_fields__}
    if not design.file:
        raise InputError("needs a 'file'")
    if design.file == "prostate" and not design.given("response", "formula"):
        settings.update(response="lpsa", exclude=design.exclude or ("train",))
    source = Source.model_validate(settings)
    dataset = Dataset(open_table(source, folder), source)
    content = repr(dataset.names).encode() + dataset.X.tobytes()
    return dataset, hashlib.sha256(content).hexdigest()[:16]


def with_real_data(
    dgp: ProcessSettings,
    estimator: Callable[[str, Any, str], Estimator],
    once: Callable[[Any, Any], Any],
    folder: Path,
) -> ProcessSettings:
    design, beta, noise, dataset = dgp.design, dgp.beta, dgp.noise, None
    if isinstance(design, RealRows):
        dataset, digest = once(
            design, lambda: parse(lambda own: _read(own, folder), design, "dgp.design")
        )
        design.attach(dataset.X, dataset.names, dataset.terms, dataset.needs, digest)

    def fit(settings: Any, where: str) -> Fit:
        if dataset is None or not dataset.response:
            raise InputError(f"{where}: needs a design of kind 'data' with a response")
        chosen = estimator("ols", settings, f"{where}.estimator")
        block = single_block(dataset.X, dataset.y, setup_of(dataset), 1)
        return once((design, chosen), lambda: parse(lambda own: Fit(own, block), chosen, where))

    changes: dict[str, Any] = {}
    if isinstance(beta, Fitted):
        found = fit(beta.estimator, "dgp.beta")
        changes["beta"] = parse(
            Listed.model_validate, {"kind": "list", "values": found.coef}, "dgp.beta"
        )
        changes["intercept"] = found.intercept if dgp.intercept is None else dgp.intercept
    if isinstance(noise, Residuals) and not noise.values:
        found = fit(
            noise.estimator or (beta.estimator if isinstance(beta, Fitted) else "ols"), "dgp.noise"
        )
        X, y = found.block.X[0], found.block.y[0]
        room = len(y) - found.estimator.intercept - (found.df or np.count_nonzero(found.coef))
        if room < 1:
            raise InputError("dgp.noise: that fit leaves no residual df; name another estimator")
        values = (y - found.predict(X)) * np.sqrt(len(y) / room)
        changes["noise"] = noise.model_copy(update={"values": tuple(values.tolist())})
    return dgp.model_copy(update=changes)
