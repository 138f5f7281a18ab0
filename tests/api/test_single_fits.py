import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import sample

import hdreg_sim as hd

X, y = sample(40, 8)


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        ((X, y[:-1]), {}, "40 rows and y has 39"),
        ((np.where(X > 2, np.nan, X), y), {}, r"X\[\d+, \d+\] is nan"),
        ((X, ["a"] * 40), {}, "numbers only"),
        ((X, y, "laso"), {}, "Did you mean 'lasso'"),
        ((X, y, "lasso"), {"lamda": 1}, "Did you mean 'lam'"),
        ((X, y, "lasso"), {"lam": -1}, "lam: must be greater than or equal to 0"),
        ((X, y, "lasso"), {"lam": 1, "df": 2}, "only one of lam and df"),
        ((X, y, "lasso"), {"tune": "hkb"}, "unknown rule for lasso"),
        ((X, y, "ridge"), {"tune": "oracle"}, "true mean"),
        ((X, y, "ridge"), {"interval": "naive_t"}, "selects"),
        ((X, y, "pcr"), {"k": 9}, "more than 8"),
        ((X[:8], y[:8], "backward"), {"tune": "bic"}, "residual df"),
    ],
)
def test_bad_requests_name_their_cause(arguments, settings, message):
    with pytest.raises(hd.InputError, match=message):
        hd.fit(*arguments, **settings)


@parametrize_with_checks(
    [hd.Regressor(), hd.Regressor("lasso", lam=0.1), hd.Regressor("forward", tune="bic")]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
