"""MCP and SCAD."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from methods_support import awkward, standardised
from support import MODERN, close, modern, sample

import hdreg_sim as hd


def derivative(method, size, lam, gamma):
    if method == "mcp":
        return np.maximum(lam - size / gamma, 0)
    return np.where(size <= lam, lam, np.maximum(gamma * lam - size, 0) / (gamma - 1))


def check_local_minimum(X, y, method, gamma, lam, coef, weights=1):
    """The derivative vanishes, and the Hessian of the active slopes has no negative direction."""
    Z, sd = standardised(X)
    n, b, y = len(y), coef * sd, y - y.mean()
    level, active = weights * np.full(len(b), lam / (2 * n)), b != 0
    gradient, slope = Z.T @ (y - Z @ b) / n, derivative(method, np.abs(b), level, gamma)
    breach = np.where(active, np.abs(gradient - slope * np.sign(b)), np.abs(gradient) - level)
    assert breach.max() < 1e-8 * max(np.abs(Z.T @ y).max() / n, 1e-6)
    bends = (np.abs(b) < gamma * level * (1 - 1e-9)) / (gamma - (method == "scad"))
    bends *= (method == "mcp") | (np.abs(b) > level * (1 + 1e-9))
    hessian = Z[:, active].T @ Z[:, active] / n - np.diag(bends[active])
    assert np.linalg.eigvalsh(hessian).min(initial=0) > -1e-9


@pytest.mark.parametrize("name", MODERN)
@pytest.mark.parametrize("method", ["mcp", "scad"])
def test_convex_problems_are_ncvreg_s_and_the_others_local_minima(name, method):
    X, y, blocks, _ = modern(name, method)
    for expected in blocks:
        path = hd.fit(X, y, method, gamma=expected["gamma"], lam=expected["lam"], tune="naive").path
        for lam, coef in zip(expected["lam"], path.coef):
            check_local_minimum(X, y, method, expected["gamma"], lam, coef)
        if expected["convex"]:
            close(path.coef * X.std(0), expected["coef"] * X.std(0))
            close(path.intercept, expected["intercept"])
            assert path.values["convex"].all()


@given(awkward(), st.sampled_from(["mcp", "scad"]), st.sampled_from([2.1, 3.7, 30]), st.booleans())
def test_every_point_is_a_local_minimum(data, method, gamma, weighted):
    X, y = data
    weights = (
        np.resize([0, 1, 2.5, 0.3] + [1] * 40, X.shape[1]) if weighted else np.ones(X.shape[1])
    )
    own = {"penalty_weights": weights} if weighted else {}
    fit = hd.fit(X, y, method, gamma=gamma, points=10, tune="naive", **own)
    assert fit.status == "ok"
    for lam, coef in zip(fit.path.values["lam"], fit.path.coef):
        check_local_minimum(X, y, method, gamma, lam, coef, weights)


@pytest.mark.parametrize("method", ["mcp", "scad"])
@pytest.mark.parametrize("shape", [(40, 36), (30, 50), (40, 400)], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_neither_the_order_of_the_columns_nor_the_grid_matters(method, shape, seed):
    X, y = sample(*shape, seed=seed, rho=0.7)
    order = np.random.default_rng(seed).permutation(shape[1])
    fit, shuffled = hd.fit(X, y, method), hd.fit(X[:, order], y, method)
    close(shuffled.path.coef, fit.path.coef[:, order])
    close(shuffled.path.score, fit.path.score)
    assert not fit.path.values["convex"].all()
    for point in (40, 77, 99):
        lam = fit.path.values["lam"][point]
        check_local_minimum(X, y, method, fit.gamma, lam, fit.path.coef[point])
        close(hd.fit(X, y, method, lam=lam).coef, fit.path.coef[point])


@pytest.mark.parametrize("method", ["mcp", "scad"])
@pytest.mark.parametrize("shape", [(40, 8), (20, 100)], ids=str)
def test_a_huge_gamma_is_the_lasso(method, shape):
    X, y = sample(*shape)
    found, lasso = (hd.fit(X, y, lam=[60, 20, 5, 1], **own).path for own in (
        {"method": method, "gamma": 1e13}, {"method": "lasso"},
    ))  # fmt: skip
    close(found.coef, lasso.coef)
    close(found.score, lasso.score)


def test_an_orthogonal_design_gives_the_firm_threshold_and_no_penalty_least_squares():
    rng = np.random.default_rng(0)
    X = np.linalg.qr(np.column_stack([np.ones(50), rng.normal(size=(50, 5))]))[0][:, 1:] * 50**0.5
    y = X @ [0.5, -1.5, 2.5, 3.5, -5]
    close(hd.fit(X, y, "mcp", lam=100).coef, [0, -0.75, 2.25, 3.5, -5])
    close(hd.fit(X, y, "scad", lam=100, gamma=4).coef, [0, -0.5, 1.75, 3.25, -5])
    X, y = sample(30, 6)
    close(hd.fit(X, y, "scad", lam=0).coef, hd.fit(X, y).coef)


def test_convexity_is_that_of_the_active_columns():
    X, y = sample(40, 30)
    Z, _ = standardised(X)
    path = hd.fit(X, y, "scad", gamma=[3.7, 10]).path
    for gamma, coef, convex in zip(path.values["gamma"], path.coef, path.values["convex"]):
        active = Z[:, coef != 0]
        assert convex == (
            np.linalg.eigvalsh(active.T @ active / 40).min(initial=1) > 1 / (gamma - 1)
        )


@pytest.mark.parametrize(("method", "gamma"), [("mcp", 1), ("scad", 2), ("scad", [4, -1])])
def test_gamma_out_of_range_is_refused(method, gamma):
    with pytest.raises(hd.InputError, match="gamma: must be greater than"):
        hd.fit(*sample(20, 3), method, gamma=gamma)


@numba.njit
def scad_by_coordinate_descent(Z, y, levels, gamma):
    """Breheny and Huang's algorithm, which ncvreg follows. Z has a row for each column."""
    p, n = Z.shape
    b, residual, path = np.zeros(p), y.copy(), np.zeros((len(levels), p))
    for point, level in enumerate(levels):
        change = np.inf
        while change > 1e-9:
            change = 0.0
            for j in range(p):
                z = (Z[j] * residual).sum() / n + b[j]
                size = max(abs(z) - level, 0.0)
                if abs(z) > 2 * level:
                    size = min(abs(z), ((gamma - 1) * abs(z) - gamma * level) / (gamma - 2))
                step = np.sign(z) * size - b[j]
                if step != 0:
                    residual -= step * Z[j]
                    b[j] += step
                    change = max(change, abs(step))
        path[point] = b
    return path


def test_in_wang_and_others_scenario_the_chosen_minimum_is_that_of_coordinate_descent():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 500))
    y = 3 * X[:, :10].sum(1) + np.sqrt(90 / 4) * rng.normal(size=100)
    fit = hd.fit(X, y, "scad", folds=5)
    Z, sd = standardised(X)
    lam = fit.path.values["lam"]
    path = scad_by_coordinate_descent(Z.T.copy(), y - y.mean(), lam[lam >= fit.lam] / 200, 3.7)
    close(fit.coef * sd, path[-1], 1e-7)
    assert fit.selected[:10].all() and not fit.fields["convex"]
