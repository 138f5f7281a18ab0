"""Penalty weights, kept columns and screening, for every method that takes them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from methods_support import awkward, standardised
from support import MODERN, cli, close, cross_validated, fitting_methods, modern, overall, sample

import hdreg_sim as hd

METHODS = fitting_methods()
WEIGHTED = [name for name, kind in METHODS.items() if "penalty_weights" in kind.model_fields]
KEEPING = [name for name, kind in METHODS.items() if "keep" in kind.model_fields]
SEARCHES = [name for name in KEEPING if name not in WEIGHTED]


@pytest.mark.parametrize("name", MODERN)
def test_the_weighted_lasso_is_glmnet_s(name):
    X, y, expected, _ = modern(name, "weighted")
    path = hd.fit(X, y, "lasso", lam=expected["lam"], penalty_weights=expected["weights"]).path
    close(path.coef * X.std(0), expected["coef"] * X.std(0))
    close(path.intercept, expected["intercept"])


@given(awkward(), st.sampled_from([1, 0.9, 0.3, 0]), st.integers(0, 10**6))
def test_weighted_paths_meet_their_optimality_conditions(data, alpha, seed):
    X, y = data
    w = np.random.default_rng(seed).choice([0.1, 1, 1, 2.5], X.shape[1])
    w[: seed % 3] = 0
    fit = hd.fit(X, y, "elastic_net", alpha=alpha, penalty_weights=w, points=12, tune="naive")
    Z, sd = standardised(X)
    scale = max(np.abs(2 * Z.T @ (y - y.mean())).max(), 1e-6)
    for lam, intercept, coef in zip(fit.path.values["lam"], fit.path.intercept, fit.path.coef):
        b = coef * sd
        gradient = 2 * Z.T @ (y - intercept - X @ coef) - 2 * lam * (1 - alpha) * w * b
        l1 = lam * alpha * w
        breach = np.where(b != 0, np.abs(gradient - l1 * np.sign(b)), np.abs(gradient) - l1)
        assert breach.max() < 1e-8 * scale


@pytest.mark.parametrize("shape", [(30, 5), (12, 30)], ids=str)
def test_weighted_ridge_has_its_closed_form_and_df(shape):
    X, y = sample(*shape)
    Z, sd = standardised(X)
    w = np.arange(shape[1]) % 4 * (np.arange(shape[1]) < 8) + (np.arange(shape[1]) >= 8)
    A = Z.T @ Z + 7 * np.diag(w)
    fit = hd.fit(X, y, "ridge", lam=7, penalty_weights=w)
    close(fit.coef * sd, np.linalg.solve(A, Z.T @ y))
    close(fit.df, np.trace(np.linalg.solve(A, Z.T @ Z)))
    close(hd.fit(X, y, "ridge", df=fit.df, penalty_weights=w).lam, 7)


@pytest.mark.parametrize("method", WEIGHTED)
@pytest.mark.parametrize("shape", [(30, 5), (14, 30)], ids=str)
def test_weights_of_one_change_nothing_and_zero_is_keep(method, shape):
    X, y = sample(*shape)

    def fit(**settings):
        return hd.fit(X, y, method, **cross_validated(method, 4), **settings)

    close(fit(penalty_weights=np.ones(shape[1])).coef, fit().coef)
    kept = fit(keep=["x4", 5])
    close(fit(penalty_weights={"x4": 0, "x5": 0}).coef, kept.coef)
    residuals = y - kept.path.intercept[:, None] - kept.path.coef @ X.T
    close(residuals @ X[:, 3:5] + 1, 1)
    close(fit(keep=list(range(1, 6)), columns=list(range(1, 6))).coef[:5], hd.fit(X[:, :5], y).coef)


@pytest.mark.parametrize("method", SEARCHES)
def test_a_search_with_kept_columns_is_that_on_their_residuals(method):
    X, y = sample(40, 7)
    K = np.column_stack([np.ones(40), X[:, [3, 6]]])
    others = [0, 1, 2, 4, 5]
    left = np.column_stack([X[:, others], y])
    left -= K @ np.linalg.lstsq(K, left)[0]
    for k in range(2, 8):
        fit = hd.fit(X, y, method, k=k, keep=[4, 7], tune="fixed")
        close(fit.coef[others], hd.fit(left[:, :5], left[:, 5], method, k=k - 2, tune="fixed").coef)
        close(fit.coef[fit.selected], hd.fit(X[:, fit.selected], y).coef)
        assert fit.selected[[3, 6]].all() and fit.k == fit.df == fit.selected.sum() == k


def test_tests_after_keeping_have_the_right_df():
    X, y = sample(12, 6, seed=3)
    p_value = hd.fit(X, y).interval.p_value[3]
    for level, enters in ((p_value * 1.001, True), (p_value * 0.999, False)):
        fit = hd.fit(X, y, "forward", tune="f_test", enter=level, keep=[1, 2, 4, 5, 6])
        assert fit.moves == (["+x3"] if enters else [])


def test_a_kept_factor_lets_its_interaction_enter():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"A": rng.choice(list("abc"), 90), "x": rng.normal(size=90)})
    data["z"] = rng.normal(size=90)
    data["y"] = data.x * (1 + 3 * (data.A == "b")) + rng.normal(size=90)
    fit = hd.fit(data, "y ~ A * x + z", "stepwise", tune="bic", keep="A")
    assert fit.moves == ["+x", "+A:x"] and fit.k == 3 and fit.df == 5
    screened = hd.fit(data, "y ~ A * x + z", "stepwise", tune="bic", keep="A", screen=1)
    assert screened.selected.sum() <= 3


def strongest(X, y, count):
    return np.sort(np.argsort(-np.abs(np.corrcoef(X.T, y)[-1, :-1]))[:count])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(40, 12), (20, 300)], ids=str)
def test_screening_is_fitting_the_strongest_columns(method, shape):
    X, y = sample(*shape)
    passed = strongest(X, y, 6)
    rule = {} if method in ("ols", "scaled_lasso") else {"tune": "validation"}
    new = sample(*shape, seed=1)

    def fit(columns, **settings):
        validation = {"validation": (new[0][:, columns], new[1])} if rule else {}
        return hd.fit(X[:, columns], y, method, **rule, **validation, **settings)

    found, expected = fit(slice(None), screen=6), fit(passed)
    close(found.coef[passed], expected.coef)
    close([found.intercept, found.df], [expected.intercept, expected.df])
    assert not np.delete(found.coef, passed).any()


@pytest.mark.parametrize(
    ("method", "name", "values"),
    [
        ("lasso", "lam", [30, 10, 1]),
        ("scad", "lam", [30, 10, 1]),
        ("adaptive_lasso", "lam", [30, 10, 1]),
        ("ridge", "lam", [30, 1]),
        ("pls", "k", [1, 2]),
        ("best_subset", "k", [1, 2]),
    ],
)
def test_screening_is_redone_in_each_fold(method, name, values):
    X, y = sample(30, 200)
    folds, errors = np.arange(30) % 3, np.zeros(len(values))
    for fold in range(3):
        train = folds != fold
        passed = strongest(X[train], y[train], 5)
        for i, value in enumerate(values):
            point = {name: value * 2 / 3 if name == "lam" else value}
            fit = hd.fit(X[train][:, passed], y[train], method, **point)
            errors[i] += ((y[~train] - fit.predict(X[~train][:, passed])) ** 2).sum() / 30
    close(hd.fit(X, y, method, screen=5, folds=folds, **{name: values}).path.score, errors)


def test_a_plug_in_is_screened_and_kept_columns_are_extra():
    X, y = sample(30, 50)
    theirs = hd.fit(X, y, _target_="sklearn.linear_model.LinearRegression", screen=4)
    close(theirs.coef, hd.fit(X, y, screen=4).coef)
    kept = hd.fit(X, y, "lasso", lam=0, screen=4, keep=[50])
    assert list(np.flatnonzero(kept.coef)) == [*strongest(X[:, :49], y, 4), 49]


def test_in_a_study_no_shortcut_of_the_plain_method_is_taken():
    estimators = {
        "ols": {"screen": 2},
        "ridge": {
            "lam": 5,
            "keep": [1],
            "interval": {"kind": "bootstrap_percentile", "resamples": 19},
        },
        "same": {"method": "elastic_net", "alpha": 0, "lam": 5, "keep": [1]},
    }
    estimators["same"]["interval"] = estimators["ridge"]["interval"]
    dgp = {"n": 20, "beta": [1, 0.3, 0.2, 0], "fixed_design": True}
    study = {"dgp": dgp, "estimators": estimators, "metrics": ["mse", "width"], "replicates": 9}
    results = hd.run({**study, "report": False})
    assert results.summary.exact.isna().all() and np.isnan(overall(results, "ols", "width").value)
    close(overall(results, "ridge", "width").value, overall(results, "same", "width").value)


@pytest.mark.parametrize("method", ["lasso", "elastic_net", "mcp", "garrote", "forward", "ridge"])
def test_blocks_do_not_change_a_bit(method):
    own = {"method": method, "keep": [2], "screen": 8, "folds": 3}
    study = {"dgp": {"n": 15, "p": 40, "beta": "first"}, "estimators": {"one": own}}
    study |= {"replicates": 6, "report": False}
    together, singly = (hd.run(study, [f"block_size={size}"]).replicates() for size in (6, 1))
    assert together.equals(singly) and (together.status == "ok").all()


@pytest.mark.parametrize(
    ("method", "settings", "words"),
    [
        ("lasso", {"penalty_weights": [-1] + [1] * 19}, "penalty_weights: must be 0, or from"),
        ("lasso", {"penalty_weights": {"x1": np.inf}}, "leave a column out with `columns`"),
        ("lasso", {"penalty_weights": [1, 1]}, "penalty_weights: has 2 values for 20 columns"),
        ("lasso", {"penalty_weights": {"age": 1}}, "penalty_weights: unknown column 'age'"),
        ("ridge", {"keep": list(range(1, 13))}, "keep: 12 kept .* more than 12 rows"),
        ("lasso", {"keep": [3], "columns": [1, 2]}, "keep: column 3 is not among"),
        ("forward", {"keep": [1, 2], "k": 1}, "count the 2 kept"),
        ("lasso", {"keep": [1, 2], "df": 1}, "df counts the 2 kept"),
        ("lasso", {"columns": [3, 1], "penalty_weights": [0, 1]}, "in the data's order"),
        ("lasso", {"penalty_weights": {"x1": 1e-12}}, "differ by more than"),
        ("lasso", {"penalty_weights": {"x1": 5}, "keep": [1]}, "can have no weight"),
        ("pcr", {"keep": [1]}, "unknown key 'keep'"),
        ("lasso", {"screen": 0}, "screen"),
        ("ridge", {"keep": [1], "interval": "credible"}, "without weights"),
    ],
)
def test_bad_settings_are_refused_by_name(method, settings, words):
    with pytest.raises(hd.InputError, match=words):
        hd.fit(*sample(12, 20), method, **settings)


def test_the_newer_methods_serve_real_data_and_scikit_learn():
    names = ["adaptive_lasso", "garrote", "mcp", "scad", "scaled_lasso", "group_lasso"]
    cli(
        "fit", "prostate", f"estimators=[{','.join(names)}]", "estimators.mcp.keep=[age]",
        "estimators.garrote.pilot=ols", "estimators.adaptive_lasso.pilot.lam=5", "--out", "o",
    )  # fmt: skip
    assert pd.read_csv("o/estimators.csv").error.between(0.4, 0.65).all()
    X, y = sample(30, 5)
    for name in names:
        close(hd.Regressor(name).fit(X, y).coef_, hd.fit(X, y, name).coef)
    named = pd.DataFrame(X, columns=list("abcde"))
    assert hd.Regressor("lasso", lam=1e9, settings={"keep": "e"}).fit(named, y).coef_[4]
