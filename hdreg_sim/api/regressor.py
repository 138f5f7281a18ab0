"""Our methods as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from hdreg_sim.api.models import fit
from hdreg_sim.errors import InputError


class Regressor(RegressorMixin, BaseEstimator):
    """Any method, with its tuning, as a scikit-learn regressor.

    Parameters
    ----------
    method, lam, k, tune, folds, standardize, intercept : as in `fit`. None keeps the default.
    settings : a mapping of the method's other settings, such as `alpha`
    random_state : a whole number, a numpy RandomState, or None for 1. It shuffles the folds.

    Attributes
    ----------
    coef_, intercept_, lam_, k_, df_ : those of the fit

    Examples
    --------
    >>> data = hdreg_sim.prostate()
    >>> model = hdreg_sim.Regressor("lasso", lam=30).fit(data.iloc[:, :8], data.lpsa)
    >>> int(model.df_)
    3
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
        random_state: Any = 1,
    ) -> None:
        self.method = method
        self.lam = lam
        self.k = k
        self.tune = tune
        self.folds = folds
        self.standardize = standardize
        self.intercept = intercept
        self.settings = settings
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True, dtype=np.float64, ensure_min_samples=2)
        given = {
            name: value for name, value in self.get_params(deep=False).items() if value is not None
        }
        extra = given.pop("settings", {})
        if "_target_" in extra:
            raise InputError(
                "a Regressor is one of our methods; give scikit-learn a plug-in itself"
            )
        seed = given.pop("random_state", 1)
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31 - 1)
        if hasattr(self, "feature_names_in_"):  # settings may name columns
            X = pd.DataFrame(X, columns=self.feature_names_in_)
        found = fit(X, y, seed=seed, **given, **extra)
        self.coef_, self.intercept_ = found.coef, found.intercept
        self.lam_, self.k_, self.df_ = found.lam, found.k, found.df
        return self

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=np.float64) @ self.coef_ + self.intercept_
