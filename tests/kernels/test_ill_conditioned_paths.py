"""The elastic net and the lasso where cross-products lose digits, against 60-digit arithmetic."""

from decimal import Decimal, localcontext

import numpy as np
import pytest
from support import close, sample

import hdreg_sim as hd

precise = np.vectorize(Decimal, otypes=[object])


def solve(A, b):
    """Gaussian elimination, for a positive definite A."""
    M = np.column_stack([A, b])
    for i in range(len(b)):
        M[i, i:] /= M[i, i]
        others = np.arange(len(b)) != i
        M[others, i:] -= np.outer(M[others, i], M[i, i:])
    return M[:, -1]


def optimum(X, y, guess, l1, l2, plain=False):
    """The slopes with the signs of `guess`, checked to meet the optimality conditions exactly."""
    with localcontext(prec=60):
        X, y, t, l2 = precise(X), precise(y), Decimal(l1) / 2, Decimal(l2)
        scale = precise(np.ones(X.shape[1]))
        if not plain:
            X, y = X - X.sum(0) / len(y), y - y.sum() / len(y)
            scale = np.sqrt((X * X).sum(0) / len(y))
        X = X / scale
        active, sign = guess != 0, precise(np.sign(guess[guess != 0]))
        A = X[:, active]
        b = precise(np.zeros(len(guess)))
        b[active] = solve(A.T @ A + l2 * np.eye(len(sign), dtype=int), A.T @ y - t * sign)
        assert (b[active] * sign > 0).all()
        assert (np.abs(X[:, ~active].T @ (y - X @ b)) <= t).all()
        return (b / scale).astype(float)


def spectra(n, p):
    """Mixtures of a few smooth peaks, recorded to four decimals."""
    rng = np.random.default_rng(0)
    peaks = np.exp(-(((np.linspace(0, 1, p) - rng.random((8, 1))) / 0.15) ** 2))
    amounts = rng.normal(size=(n, 8))
    return np.round(amounts @ peaks, 4), amounts[:, 0] + 0.01 * rng.normal(size=n)


@pytest.mark.parametrize("l2", [1e-6, 1e-9, 1e-12, 1e-15, 1e-30])
@pytest.mark.parametrize("l1", [1, 1e-3])
@pytest.mark.parametrize("seed", range(3))
def test_a_tiny_l2_with_more_columns_than_rows(seed, l1, l2):
    X, y = sample(20, 60, seed)
    fit = hd.fit(X, y, "elastic_net", l1=l1, l2=l2)
    assert fit.status == "ok"
    close(fit.coef, optimum(X, y, fit.coef, l1, l2), 1e-8)


@pytest.mark.parametrize("lam", [1, 1e-3, 1e-6, 1e-9])
@pytest.mark.parametrize("p", [30, 60])
def test_uncentred_columns_far_from_zero(p, lam):
    X, y = sample(20, p)
    X += 1000
    fit = hd.fit(X, y, "elastic_net", lam=lam, alpha=0.5, standardize=False, intercept=False)
    assert fit.status == "ok"
    close(fit.coef, optimum(X, y, fit.coef, lam / 2, lam / 2, plain=True), 1e-8)


@pytest.mark.parametrize("shape", [(30, 50), (30, 90), (60, 25)], ids=str)
def test_a_deep_grid_on_spectra(shape):
    X, y = spectra(*shape)
    top = 2 * np.abs((X / X.std(0)).T @ (y - y.mean())).max()
    alpha = 1 / (1 + 1 / (2 * y.std()))
    lam = top / alpha * np.logspace(0, -10, 51)
    fit = hd.fit(X, y, "elastic_net", lam=lam.tolist(), alpha=alpha)
    assert fit.status == "ok"
    for point in range(10, 51, 10):
        coef = fit.path.coef[point]
        close(coef, optimum(X, y, coef, alpha * lam[point], (1 - alpha) * lam[point]), 1e-8)


@pytest.mark.parametrize("l2", [1e-3, 1e-7, 1e-12, 1e-20])
def test_copies_of_a_column_share_its_slope_or_the_fit_is_not_ok(l2):
    X, y = sample(20, 30)
    X[:, -1] = X[:, 0]
    if l2 < 1e-7:
        with pytest.warns(UserWarning):
            assert hd.fit(X, y, "elastic_net", l1=1, l2=l2).status == "unfinished"
    else:
        fit = hd.fit(X, y, "elastic_net", l1=1, l2=l2)
        assert fit.status == "ok"
        close(fit.coef, optimum(X, y, fit.coef, 1, l2), 1e-6)


@pytest.mark.parametrize("shape", [(30, 50), (30, 90), (60, 25)], ids=str)
def test_the_lasso_finds_the_right_columns_all_the_way_down(shape):
    """It works on cross-products, whose condition is about 1e11 here: five digits are left."""
    X, y = spectra(*shape)
    top = 2 * np.abs((X / X.std(0)).T @ (y - y.mean())).max()
    lam = top * np.logspace(-2, -10, 5)
    fit = hd.fit(X, y, "lasso", lam=lam.tolist())
    assert fit.status == "ok"
    for coef, penalty in zip(fit.path.coef, lam):
        close(coef, optimum(X, y, coef, penalty, 0), 1e-4)
