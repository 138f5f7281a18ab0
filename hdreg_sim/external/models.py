"""Fitted models in scikit-learn's manner."""

import copy
from typing import Any

import numpy as np

from hdreg_sim.array_type import Array

AGREES = 1e-7  # the share of the largest prediction by which a linear form may miss
ROUNDING = 1e-14


def fitted_copy(template: Any, X: Array, y: Array, seed: int, offered: dict[str, Any]) -> Any:
    """A new model like the template, with any unset `random_state` seeded, fitted to X and y."""
    model = copy.deepcopy(template)
    if hasattr(model, "get_params"):
        unset = [name for name, value in model.get_params().items() if value is None]
        model.set_params(**{name: seed for name in unset if name.endswith("random_state")})
    model.fit(X, y, **offered)
    return model


def _last_step(model: Any) -> Any:
    return model.steps[-1][1] if hasattr(model, "steps") else model


def linear_form(model: Any, X: Array) -> Array | None:
    """A model's intercept and slopes in the units of X, if it has them."""
    last = _last_step(model)
    inner = _last_step(getattr(last, "best_estimator_", last))
    if not hasattr(inner, "coef_"):
        return None
    fitted = np.ravel(model.predict(X))

    def explains(coef: Array) -> bool:
        if len(coef) != X.shape[1] + 1:
            return False
        gap = np.abs(coef[0] + X @ coef[1:] - fitted).max()
        return not gap > AGREES * np.abs(fitted).max()  # NaN passes, and is recorded as such

    coef = np.append(getattr(inner, "intercept_", 0.0), inner.coef_)
    if inner is model and explains(coef):
        return coef
    # Behind a pipeline's transformations, read the slopes off the predictions.
    centre = X.mean(0)
    step = np.where(X.std(0) > 0, X.std(0), 1.0)
    probes = np.ravel(model.predict(np.vstack([centre, centre + np.diag(step)])))
    change = probes[1:] - probes[0]
    slopes = np.where(np.abs(change) > ROUNDING * abs(probes[0]), change / step, 0.0)
    coef = np.append(probes[0] - centre @ slopes, slopes)
    return coef if explains(coef) else None
