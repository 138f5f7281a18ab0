"""A scikit-learn regressor, or a plain function, as an estimator."""

import copy
import inspect
import warnings
from functools import partial
from typing import Any

import numpy as np

from hdreg_sim.errors import InputError
from hdreg_sim.estimators.base import ERROR, OK, WARNING, Estimate, Estimator
from hdreg_sim.estimators.block import Block
from hdreg_sim.estimators.path import Grid
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.plugins import LOCK, Code, describe, seeded

OWN_KEYS = ("columns", "interval")


def _linear_form(model: Any, X: Array) -> Array | None:
    """A model's intercept and slopes in the units of X, if it has them."""
    last = model.steps[-1][1] if hasattr(model, "steps") else model
    inner = getattr(last, "best_estimator_", last)
    inner = inner.steps[-1][1] if hasattr(inner, "steps") else inner
    if not hasattr(inner, "coef_"):
        return None
    fitted = np.ravel(model.predict(X))

    def explains(coef: Array) -> bool:
        gap = (
            np.abs(coef[0] + X @ coef[1:] - fitted).max() if len(coef) == X.shape[1] + 1 else np.inf
        )
        return not gap > 1e-7 * np.abs(fitted).max()

    coef = np.append(getattr(inner, "intercept_", 0.0), inner.coef_)
    if inner is model and explains(coef):
        return coef
    # Behind a pipeline's transformations, read the slopes off the predictions.
    centre, step = X.mean(0), np.where(X.std(0) > 0, X.std(0), 1.0)
    probes = np.ravel(model.predict(np.vstack([centre, centre + np.diag(step)])))
    change = probes[1:] - probes[0]
    slopes = np.where(np.abs(change) > 1e-14 * abs(probes[0]), change / step, 0.0)
    coef = np.append(probes[0] - centre @ slopes, slopes)
    return coef if explains(coef) else None


class PlugIn(Estimator):
    """Your own code, named by `_target_`: a regressor, a pipeline, or a function of (X, y)."""

    code: Code

    selects = True

    @property
    def steady(self) -> bool:
        return False

    def fit_one(
        self, source: Any, X: Array, y: Array, rng: np.random.Generator, seed: int
    ) -> tuple[Any, Any]:
        """The coefficients, or None, and the fitted model, or None."""
        if isinstance(source, partial):
            wants = "rng" in inspect.signature(source).parameters
            result = source(X.copy(), y.copy(), **({"rng": rng} if wants else {}))
        else:
            result = copy.deepcopy(source)
            if hasattr(result, "get_params"):
                unset = [k for k, v in result.get_params().items() if v is None]
                result.set_params(**{k: seed for k in unset if k.endswith("random_state")})
            result.fit(X.copy(), y.copy())
        if hasattr(result, "predict"):
            return _linear_form(result, X), result
        p = X.shape[1]
        if isinstance(result, tuple) and len(result) == 2 and np.ndim(result[1]):
            result = np.append(*result)
        coef = np.asarray(result, float).ravel()
        if result is None or len(coef) not in (p, p + 1):
            raise ValueError(f"must return (intercept, {p} slopes), or a model with predict()")
        return np.append(0.0, coef) if len(coef) == p else coef, None

    def check_code(self) -> None:
        source = self.code.load()
        if not isinstance(source, partial) and not (
            hasattr(source, "fit") and hasattr(source, "predict")
        ):
            raise InputError(
                f"{self.code.target} is neither a function nor has fit() and predict()"
            )

    def estimate(self, block: Block, held: Grid | None = None) -> Estimate:
        count, n, p = block.X.shape
        coef, status = np.full((count, p + 1), np.nan), np.full(count, OK, np.int8)
        fits = {"coef": coef, "status": status, "message": np.full(count, None)}
        models: list[Any] = [None] * count
        with LOCK, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            source = self.code.load()
            for i in range(count):
                rng = block.streams.generator(
                    "plug-in", block.replicates[i % len(block.replicates)]
                )
                try:
                    with seeded(rng) as seed:
                        linear, models[i] = self.fit_one(source, block.X[i], block.y[i], rng, seed)
                    if linear is not None:
                        coef[i] = linear
                    else:
                        fitted = fits.setdefault("fitted", np.full((count, n), np.nan))
                        fitted[i] = np.ravel(models[i].predict(block.X[i]))
                        if block.X_new:
                            new = block.X_new()
                            rows = fits.setdefault("predicted", np.full(new.shape[:2], np.nan))
                            rows[i] = np.ravel(models[i].predict(new[i]))
                except (Exception, SystemExit) as error:
                    if block.strict:
                        raise
                    status[i], fits["message"][i] = ERROR, describe(error)
                if caught and status[i] == OK:
                    status[i], fits["message"][i] = WARNING, describe(caught[0].message)  # type: ignore[arg-type]
                caught.clear()
        return Estimate(fits, models=models)
