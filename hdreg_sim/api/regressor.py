"""Our methods as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from hdreg_sim.api.fits import fit


class Regressor(RegressorMixin, BaseEstimator):
    """Any method, with its tuning. Settings left at None keep the method's defaults.

    Those without a parameter of their own, such as `alpha`, go in the mapping `settings`.
    """

    def __init__(
        self,
        method: str = "ridge",
        *,
        lam: Any = None,
        k: Any = None,
        tune: str | None = None,
        folds: Any = None,
        standardize: bool = True,
        intercept: bool = True,
        settings: dict[str, Any] | None = None,
        random_state: int | None = 1,
    ) -> None:
        self.method, self.lam, self.k = method, lam, k
        self.tune, self.folds, self.standardize, self.intercept = (
            tune,
            folds,
            standardize,
            intercept,
        )
        self.settings, self.random_state = settings, random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True, dtype=np.float64, ensure_min_samples=2)
        given = {
            name: value for name, value in self.get_params(deep=False).items() if value is not None
        }
        seed, extra = given.pop("random_state", 1), given.pop("settings", {})
        found = fit(X, y, seed=seed, **given, **extra)
        self.coef_, self.intercept_ = found.coef, found.intercept
        self.lam_, self.k_, self.df_ = found.lam, found.k, found.df
        return self

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=np.float64) @ self.coef_ + self.intercept_
