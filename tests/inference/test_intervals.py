import numpy as np
from scipy import stats
from support import close, sample

import hdreg_sim as hd

X, y = sample(40, 8)


def test_the_bayesian_form_of_ridge():
    A = np.column_stack([np.ones(40), X])
    covariance = np.linalg.inv(A.T @ A / 4 + np.diag([0] + [1 / 0.25] * 8))
    fit = hd.fit(X, y, "ridge", sigma=2, tau=0.5, standardize=False, interval="credible")
    assert fit.lam == 16
    close(
        fit.interval.upper,
        covariance @ A.T @ y / 4 + stats.norm.ppf(0.975) * np.sqrt(np.diag(covariance)),
    )
    wide, response = sample(6, 10)
    A = np.column_stack([np.ones(6), wide])
    fit = hd.fit(wide, response, "ridge", sigma=2, tau=0.5, standardize=False, interval="credible")
    close(fit.interval.se**2, np.diag(np.linalg.inv(A.T @ A / 4 + np.diag([0] + [4] * 10))))


def test_naive_intervals_are_those_of_the_selected_model():
    fit = hd.fit(X, y, "lasso", lam=30, interval="naive_t")
    kept = np.append(True, fit.coef != 0)
    close(fit.interval.lower[kept], hd.linear_model(X[:, kept[1:]], y).coefficients.lower)
    assert not fit.interval.upper[~kept].any()
    assert "ignore the selection" in fit.notes[0]


def test_the_one_product_bootstrap_equals_refitting():
    for kind in ("bootstrap_basic", "bootstrap_percentile", "bootstrap_notes"):
        linear = hd.fit(X, y, "ridge", lam=5, interval=kind).interval
        refitted = hd.fit(X, y, "elastic_net", lam=5, alpha=0, interval=kind).interval
        close([linear.lower, linear.upper], [refitted.lower, refitted.upper])
    held, retuned = (
        hd.fit(
            X, y, "lasso", interval={"kind": "bootstrap_basic", "resamples": 99, "retune": again}
        )
        for again in (False, True)
    )
    assert np.array_equal(held.coef, retuned.coef)
    assert not np.allclose(held.interval.se, retuned.interval.se)


def test_an_interval_that_excludes_its_estimate_is_flagged():
    assert any(
        "excludes its own estimate" in note
        for note in hd.fit(X, y, "ridge", lam=200, interval="bootstrap_notes").notes
    )


def test_contrasts_and_column_subsets():
    found = hd.linear_model(X, y).contrasts({"gap": {"x1": 1, "x2": -1}}).iloc[0]
    direct = hd.linear_model(
        np.column_stack([X[:, 0], X[:, 0] + X[:, 1], X[:, 2:]]), y
    ).coefficients.iloc[1]
    close(found[1:].astype(float), direct[1:].astype(float))
    part = hd.fit(X, y, "lasso", columns=["x2", 4])
    close(part.coef[[1, 3]], hd.fit(X[:, [1, 3]], y, "lasso").coef)
    assert np.count_nonzero(part.coef) <= 2 and np.isnan(part.interval.lower[1])
