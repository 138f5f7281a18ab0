"""A scikit-learn regressor, or a plain function, as an estimator."""

import inspect
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np

from hdreg_sim.errors import InputError, RunError, blames_machine, describe
from hdreg_sim.external.code import LOCK, Code, Locate, seeded
from hdreg_sim.external.models import fitted_copy, linear_form
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate, Estimator, Predictor
from hdreg_sim.fitting.fields import COEF
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.record import Record, Status
from hdreg_sim.kernels.compiler import Array

OWN_KEYS = ("columns", "interval")


class PlugIn(Estimator):
    """Your own code, named by `_target_`: a regressor, a pipeline, or a function of (X, y)."""

    code: Code

    selects = True
    foreign = True

    @classmethod
    def of(cls, settings: Mapping[str, Any], locate: Locate) -> Self:
        plugin = cls.model_validate({"method": "plug-in", **Code.split(settings, OWN_KEYS, locate)})
        source = plugin.code.load()
        is_model = hasattr(source, "fit") and hasattr(source, "predict")
        if not (isinstance(source, partial) or is_model):
            raise InputError(
                f"{plugin.code.target} is neither a function nor has fit() and predict()"
            )
        return plugin

    @property
    def about(self) -> str:
        return "The study's own code."

    def decided_by(self) -> dict[str, Any]:
        return {**super().decided_by(), f"the code of {self.code.target}": self.code.digest}

    def fit_one(self, source: Any, X: Array, y: Array, rng: np.random.Generator) -> Any:
        """The coefficients, or a fitted model that has none."""
        with seeded(rng) as seed:
            if isinstance(source, partial):
                wants = "rng" in inspect.signature(source).parameters
                result = source(X.copy(), y.copy(), **({"rng": rng} if wants else {}))
            else:
                result = fitted_copy(source, X.copy(), y.copy(), seed)
            if hasattr(result, "predict"):
                coef = linear_form(result, X)
                return result if coef is None else coef
        p = X.shape[1]
        if isinstance(result, tuple) and len(result) == 2 and np.ndim(result[1]):
            result = np.append(*result)
        coef = np.asarray(result, float).ravel()
        if result is None or len(coef) not in (p, p + 1):
            raise ValueError(f"must return (intercept, {p} slopes), or a model with predict()")
        return np.append(0.0, coef) if len(coef) == p else coef

    def estimate(self, block: Block, held: Grid | None = None) -> Estimate:
        count, _, p = block.X.shape
        record = Record.of({COEF: np.full((count, p + 1), np.nan)})
        predictors: dict[int, Predictor] = {}
        with LOCK, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            source = self.code.load()
            for i in range(count):
                rng = block.streams.generator("plug-in", block.replicates[i])
                try:
                    found = self.fit_one(source, block.X[i], block.y[i], rng)
                except (Exception, SystemExit) as error:
                    if block.strict:
                        raise
                    if blames_machine(error):
                        raise RunError(describe(error)) from error
                    record.flag(np.arange(count) == i, Status.ERROR, describe(error))
                else:
                    if hasattr(found, "predict"):
                        predictors[i] = found.predict
                    else:
                        record[COEF][i] = found
                    if caught:
                        message = describe(caught[0].message)  # type: ignore[arg-type]
                        record.flag(np.arange(count) == i, Status.WARNING, message)
                caught.clear()
        return Estimate(record, predictors=predictors)
