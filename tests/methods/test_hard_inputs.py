"""Ordinary inputs on which regression packages have gone wrong."""

import numpy as np
import pandas as pd
import pytest
from support import close, cross_validated, fitting_methods, kkt_violation, sample

import hdreg_sim as hd

METHODS = fitting_methods()
SEARCHES = ["best_subset", "swap", "forward", "backward"]
TUNED = [method for method in METHODS if method != "ols"]


def test_a_column_far_from_zero():
    i = np.arange(8.0)
    close(hd.fit(1.7e9 + i, 3 + 2 * i).coef, [2], 1e-14)
    for shape in ((20, 4), (6, 9)):
        X, y = sample(*shape)
        X = np.round(100 * X)
        for method in ("pcr", "pls"):
            close(hd.fit(X + 1.7e9, y, method, k=2).coef, hd.fit(X, y, method, k=2).coef, 1e-12)


@pytest.mark.parametrize("standardize", [True, False])
def test_columns_on_very_different_scales(standardize):
    X, _ = sample(20, 2)
    fit = hd.fit(X * [1e4, 1e-4], X.sum(1), standardize=standardize)
    np.testing.assert_allclose(fit.coef, [1e-4, 1e4], rtol=1e-12)
    assert fit.df == 2


@pytest.mark.parametrize("degree", [5, 8])
def test_polynomials_are_as_accurate_as_qr(degree):
    X = np.arange(21.0)[:, None] ** np.arange(1, degree + 1)
    y = 1 + X.sum(1)
    Q, R = np.linalg.qr(np.column_stack([np.ones(21), X]))
    by_qr = np.abs(np.linalg.solve(R, Q.T @ y) - 1).max()
    assert np.abs(hd.fit(X, y).coef - 1).max() <= 10 * by_qr


def test_celsius_and_kelvin():
    X, y = sample(20, 2)
    frame = pd.DataFrame({"celsius": X[:, 0], "kelvin": X[:, 0] + 273.15, "other": X[:, 1], "y": y})
    model = hd.linear_model(frame, response="y")
    assert "celsius, kelvin" in model.notes[0]
    assert list(model.coefficients.p.isna()) == [True, True, True, False]
    close(model.coefficients.p[3], hd.linear_model(X, y).coefficients.p[2])
    close(model.contrasts({"both": [1, 1, 0]}).se, hd.linear_model(X, y).coefficients.se[1])
    assert model.df_residual == 17


@pytest.mark.parametrize("method", METHODS)
def test_a_constant_beside_a_tiny_column(method):
    x = np.array([3, 1, 4, 1, 5, 9, 2.0])
    fit = hd.fit(
        np.column_stack([np.full(7, 0.1), 1e-12 * x]),
        2 * x,
        method,
        **cross_validated(method, 7),
    )
    assert fit.coef[0] == 0
    assert fit.coef[1] == pytest.approx(2e12, rel=0.01)


@pytest.mark.parametrize("p", [5, 10])
def test_interpolation_is_labelled(p):
    X, y = sample(6, p)
    fit = hd.fit(X, y)
    close(fit.predict(X), y)
    assert fit.interval is None
    assert "interpolates" in fit.notes[0] and ("minimum norm" in fit.notes[0]) == (p == 10)
    assert "no residual df" in fit.notes[1]


@pytest.mark.parametrize("method", TUNED)
def test_constant_responses_and_rare_dummies(method):
    X, y = sample(12, 3)
    assert np.isfinite(
        hd.fit(X, 5.0 * (np.arange(12) == 3), method, folds=4, tune="cv").path.score
    ).all()
    constant = hd.fit(X, np.full(12, 0.1), method, folds=4, tune="cv")
    assert constant.intercept == pytest.approx(0.1) and not constant.coef.any()
    X[:, 0] = np.arange(12) == 5
    assert np.isfinite(hd.fit(X, y, method, folds=4, tune="cv").path.score).all()


def test_exact_ties_and_duplicates_in_the_lasso():
    X = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1.0]])
    y = X @ [2, 2]
    close(hd.fit(X, y, "lasso", lam=4).coef, [1.5, 1.5], 1e-14)
    doubled = np.hstack([X, X, -X])
    fit = hd.fit(doubled, y, "lasso", lam=4)
    assert kkt_violation(doubled, y, fit.intercept, fit.coef, 4) < 1e-14


@pytest.mark.parametrize("shape", [(30, 5), (15, 60)])
@pytest.mark.parametrize("alpha", [1, 0.5])
def test_a_tiny_penalty_is_reached(shape, alpha):
    X, y = sample(*shape)
    fit = hd.fit(X, y, "elastic_net", lam=1e-6, alpha=alpha)
    assert kkt_violation(X, y, fit.intercept, fit.coef, alpha * 1e-6, (1 - alpha) * 1e-6) < 1e-11


def test_scaling_the_response():
    X, y = sample(30, 5)
    close(hd.fit(X, 100 * y, "ridge", lam=3).coef, 100 * hd.fit(X, y, "ridge", lam=3).coef)
    close(hd.fit(X, 100 * y, "lasso", lam=300).coef, 100 * hd.fit(X, y, "lasso", lam=3).coef)
    close(hd.fit(X, 1e6 * y, "elastic_net", tune="naive").coef, 1e6 * hd.fit(X, y).coef, 0.01)


@pytest.mark.parametrize("method", ["pcr", "pls"])
def test_components_stop_at_the_rank(method):
    X, y = sample(20, 2)
    fit = hd.fit(X[:, [0, 1, 0]], y, method, k=3)
    assert fit.k == 2
    close(fit.coef, hd.fit(X[:, [0, 1, 0]], y).coef)


@pytest.mark.parametrize("method", [*SEARCHES, "stepwise"])
def test_duplicates_do_not_misplace_a_coefficient(method):
    X, noise = sample(30, 4, rho=0)
    y = 3 * X[:, 2] + 0.01 * np.sin(noise)
    for order in ([0, 0, 1, 2, 3], [3, 2, 0, 1, 0]):
        fit = hd.fit(X[:, order], y, method, k=1)
        close(fit.coef, 3 * (np.array(order) == 2), 0.01)


@pytest.mark.parametrize("method", ["best_subset", "swap", "forward"])
def test_sizes_stop_at_the_rank(method):
    X, y = sample(10, 12)
    path = hd.fit(np.tile(X[:5], (2, 1)), y, method, k=range(13), tune="naive").path
    assert path.values["k"].max() == 4
    assert (np.diff(path.rss) <= 1e-12).all()


@pytest.mark.parametrize("method", [*SEARCHES, "stepwise"])
@pytest.mark.parametrize("rule", ["aic", "bic", "cp", "gcv", "adj_r2"])
def test_exact_fits_choose_the_smallest_exact_model(method, rule):
    X, y = sample(20, 5)
    close(hd.fit(X[:, :3], X[:, :3].sum(1), method, tune=rule).coef, [1, 1, 1])
    assert hd.fit(X, X[:, 1] - X[:, 3], method, tune=rule).k == 2
    unrelated = hd.linear_model(X, y).fit
    assert hd.fit(X, y - unrelated.predict(X), method, tune=rule).k == 0


@pytest.mark.parametrize("shape", [(8, 20), (15, 3), (8, 7)])
def test_the_leave_one_out_shortcut_equals_refits(shape):
    X, y = sample(*shape)
    lam = [100, 1, 1e-3, 1e-9, 0]
    shortcut = hd.fit(X, y, "ridge", lam=lam, tune="loo").path.score
    refits = hd.fit(X / X.std(0), y, "ridge", lam=lam, folds=len(y), standardize=False).path.score
    close(shortcut, refits)


def test_gcv_does_not_run_to_zero_on_wide_data():
    X, y = sample(8, 20, seed=3)
    fit = hd.fit(X, y, "ridge", tune="gcv")
    assert fit.df < 6.5
    assert hd.fit(X, y, "ridge", tune="gcv_notes").df > 6.99


def test_cp_needs_a_noise_variance():
    X, y = sample(8, 7)
    with pytest.raises(hd.InputError, match="sigma"):
        hd.fit(X, y, "forward", tune="cp")
    path = hd.fit(X, y, "forward", tune="cp", sigma=2).path
    close(path.score, path.rss / 4 - 8 + 2 * (path.df + 1))


def test_the_edge_of_the_grid_is_recorded():
    X, y = sample(50, 10)
    assert hd.fit(X, y, "ridge", lam=[1e3, 1e4, 1e5]).edge
    assert not hd.fit(X, y, "ridge", lam=[1e-6, 1, 1e5]).edge


@pytest.mark.parametrize("method", ["ridge", "lasso", "pls", "forward"])
@pytest.mark.parametrize("outlier", [1e6, 1e14])
def test_cross_validation_equals_refits_despite_an_outlier(method, outlier):
    X, y = sample(30, 4)
    X[0, 1] = outlier
    folds, key = np.arange(30) % 3, "k" if method in ("pls", "forward") else "lam"
    grid = np.array([1, 2] if key == "k" else [9, 1])
    errors = np.zeros(2)
    for held in (folds == fold for fold in range(3)):
        path = hd.fit(
            X[~held], y[~held], method, tune="naive", **{key: grid * (1 if key == "k" else 2 / 3)}
        ).path
        errors += ((y[held, None] - path.intercept - X[held] @ path.coef.T) ** 2).sum(0) / 30
    np.testing.assert_allclose(
        hd.fit(X, y, method, folds=folds, **{key: grid}).path.score, errors, rtol=1e-9
    )


def test_folds_are_shuffled_from_the_seed():
    y = np.arange(100.0)
    null_errors = [hd.fit(y, y, "pcr", seed=seed).path.score[0] for seed in (1, 1, 2)]
    assert null_errors[0] == null_errors[1] != null_errors[2]
    assert max(null_errors) < 1.1 * y.var()  # unshuffled folds give 1.23


def test_more_folds_than_rows():
    with pytest.raises(hd.InputError, match="folds = 10 is more than the 7 rows"):
        hd.fit(*sample(7, 2), "lasso")


def cells(**values):
    return pd.DataFrame(
        [(*cell, y) for cell, ys in values.items() for y in ys], columns=["A", "B", "y"]
    )


def test_an_empty_cell():
    model = hd.linear_model(
        cells(au=[1, 2], av=[4, 6], bu=[3, 5], bv=[9, 8], cu=[2, 3]), "y ~ A * B"
    )
    close(model.anova(1).ss, [26.1, 32, 0.5, 5.5])
    assert list(model.anova(1).df) == [2, 1, 1, 5]
    assert "c/v" in model.notes[0]
    with pytest.raises(hd.InputError, match="empty cells"):
        model.anova(3)


@pytest.mark.parametrize("reference", [{}, {"A": "b"}, {"A": "b", "B": "v"}])
def test_type_three_ignores_the_levels_names(reference):
    frame = cells(au=[1, 2], av=[4, 6, 5], bu=[3, 5, 4, 4], bv=[12, 13])
    close(
        hd.linear_model(frame, "y ~ A * B", reference=reference).anova(3).ss[1:3],
        [63.158, 90.947],
        1e-5,
    )


def test_type_one_follows_the_written_order():
    frame = cells(au=[1, 2], av=[4, 6, 5], bu=[3, 5, 4, 4], bv=[12, 13]).assign(x=np.arange(11.0))
    table = hd.linear_model(frame, "y ~ x + A").anova(1)
    assert list(table.term) == ["x", "A", "residual"]
    close(table.ss[0], 11 * frame.y.var(ddof=0) * frame.x.corr(frame.y) ** 2)


def test_the_bootstrap_corrects_its_residuals_for_df():
    X, y = sample(10, 9)
    interval = {"kind": "bootstrap_basic", "resamples": 20000}
    close(hd.fit(X[:, :8], y, interval=interval).interval.se, hd.fit(X[:, :8], y).interval.se, 0.03)
    with pytest.raises(hd.InputError, match="no residual df"):
        hd.fit(X, y, interval=interval)


@pytest.mark.parametrize("shape", [(50, 30), (10, 20)])
def test_one_huge_column_without_standardising(shape):
    X, y = sample(*shape)
    scale = np.where(np.arange(shape[1]) == 15, 1e9, 1)
    A = np.vstack([X - X.mean(0), np.diag(1 / scale)])  # the same ridge problem, well scaled
    expected = np.linalg.lstsq(A, np.append(y - y.mean(), 0 * scale))[0]
    close(hd.fit(X * scale, y, "ridge", lam=1, standardize=False).coef * scale, expected)
    close(hd.fit(X * scale, y, standardize=False).predict(X * scale), hd.fit(X, y).predict(X))


def test_labelled_columns_are_matched_by_name():
    X, y = sample(30, 2)
    frame = pd.DataFrame(X, columns=["a", "b"])
    fit = hd.fit(frame, y, "ridge", tune="validation", validation=(frame[["b", "a"]], y))
    assert fit.lam == hd.fit(X, y, "ridge", tune="naive").lam
    close(fit.predict(frame[["b", "a"]].iloc[0]), fit.predict(X[:1]))
    with pytest.raises(hd.InputError, match="lacks the column"):
        fit.predict(frame.rename(columns={"a": "c"}))
    with pytest.raises(hd.InputError, match="nested"):
        hd.linear_model(X, y).against(hd.linear_model(X[:, 0] ** 2, y))


def test_data_too_small_to_square_are_refused():
    X, y = sample(20, 3)
    with pytest.raises(hd.InputError, match="y varies by less than"):
        hd.fit(1e-170 * X, 1e-170 * y)
    with pytest.raises(hd.InputError, match="unstandardised column varies by less than"):
        hd.fit(1e-170 * X, y, standardize=False)
