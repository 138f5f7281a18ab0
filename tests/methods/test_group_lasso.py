"""The group lasso, against grpreg, its optimality conditions, and the lasso."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import MODERN, ORACLES, close, modern, oracle, sample

import hdreg_sim as hd
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.grid import LAM, Grid
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.training import reduce
from hdreg_sim.methods.group_lasso import GroupLasso
from hdreg_sim.settings import numbered_names


def fit(X, y, **more):
    return hd.fit(X, y, "group_lasso", **more)


def breach(X, y, groups, lam, intercept, coef, weights=None):
    """The worst breach of the optimality conditions, relative to |y|."""
    residual, centred, worst = y - intercept - X @ coef, X - X.mean(0), 0.0
    for label in set(groups):
        own = np.array(groups) == label
        U, singular, _ = np.linalg.svd(centred[:, own], full_matrices=False)
        U = U[:, singular > 1e-9]
        weight = 1 if weights is None else weights[own][0]
        bound = weight * lam / 2 * np.sqrt(U.shape[1] / len(y))
        pull, part = U.T @ residual, U.T @ centred[:, own] @ coef[own]
        if part.any():
            worst = max(worst, np.linalg.norm(pull - bound * part / np.linalg.norm(part)))
        else:
            worst = max(worst, np.linalg.norm(pull) - bound)
    return worst / (np.linalg.norm(y) or 1)


def assert_optimal(X, y, groups, path, weights=None, step=1):
    for point in list(zip(path.values["lam"], path.intercept, path.coef))[::step]:
        assert breach(X, y, groups, *point, weights) < 1e-9


@pytest.mark.parametrize("name", MODERN)
def test_against_grpreg(name):
    X, y, block, _ = modern(name, "group")
    path = fit(X, y, groups=block["groups"], lam=block["lam"]).path
    close(path.coef * X.std(0), np.array(block["coef"]) * X.std(0))
    close(path.intercept, block["intercept"])
    alone = fit(X, y, groups=block["groups"], lam=block["lam"][-1])
    close(alone.coef * X.std(0), np.array(block["coef"][-1]) * X.std(0))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(4, 25),
    p=st.integers(2, 40),
    count=st.integers(1, 20),
    kind=st.sampled_from(["plain", "tied", "duplicated", "deficient", "correlated"]),
)
def test_optimal_on_awkward_designs(seed, n, p, count, kind):
    rng = np.random.default_rng(seed)
    X, y = sample(n, p, seed, rho=0.999 if kind == "correlated" else 0.5)
    groups = rng.integers(count, size=p).tolist()
    if kind == "tied":
        X, y = (X > 0.5).astype(float), np.round(y)
    elif kind == "duplicated":
        X, groups = np.hstack([X, X, X[:, :1]]), [*groups, *(g + count for g in groups), groups[0]]
    elif kind == "deficient":
        X = X[:, :3] @ rng.normal(size=(min(p, 3), p))
        X[:, 0] = 1.0
    lam = 2 * n * max(y.std(), 1) * np.geomspace(1, 1e-4, 9)
    assert_optimal(X, y, groups, fit(X, y, groups=groups, lam=lam, folds=2).path)


def test_a_large_active_set_and_the_automatic_grid():
    X, y = sample(60, 400, rho=0.2)
    path = fit(X, y, groups=5, tune="holdout").path
    assert not path.coef[0].any()
    assert fit(X, y, groups=5, lam=path.values["lam"][0] * (1 - 1e-9)).coef.any()
    close(path.values["lam"][99] / path.values["lam"][0], 0.05)
    assert_optimal(X, y, np.arange(400) // 5, path, step=9)


def polished(X, y, size, lam, coef):
    """Slopes after Newton's steps on the active groups, which are consecutive and of full rank."""
    coef, active = coef.copy(), coef != 0
    A = (X - X.mean(0))[:, active]
    for _ in range(3):
        b = coef[active]
        gradient, hessian = -2 * A.T @ (y - A @ b), 2 * A.T @ A
        for first in range(0, len(b), size):
            own = slice(first, first + size)
            G = A[:, own].T @ A[:, own]
            length = np.sqrt(b[own] @ G @ b[own])
            u, bound = G @ b[own] / length, lam * np.sqrt(size / len(y))
            gradient[own] += bound * u
            hessian[own, own] += bound * (G - np.outer(u, u)) / length
        coef[active] -= np.linalg.solve(hessian, gradient)
    return coef


@pytest.mark.parametrize(
    ("n", "p", "rho"), [(50, 300, 0.2), (50, 300, 0.99), (40, 40, 0.9), (300, 250, 0.99)]
)
def test_slopes_are_exact_deep_in_the_path(n, p, rho):
    X, y = sample(n, p, rho=rho)
    path = fit(X, y, groups=5, lam=np.geomspace(50, 0.005, 60), tune="holdout").path
    for lam, coef in zip(path.values["lam"][9::10], path.coef[9::10]):
        close(coef, polished(X, y, 5, lam, coef))


@pytest.mark.parametrize("shape", [(40, 12), (20, 50)])
def test_groups_of_one_are_the_lasso(shape):
    X, y = sample(*shape)
    lam = np.geomspace(100, 0.1, 20)
    ours, lasso = fit(X, y, lam=lam).path, hd.fit(X, y, "lasso", lam=lam).path
    close(ours.coef, lasso.coef)
    close(ours.score, lasso.score)
    assert np.array_equal(ours.df, lasso.df)


def test_recoding_and_column_order_do_not_matter():
    X, y = sample(30, 12)
    rng, groups = np.random.default_rng(1), np.repeat(list("abc"), 4)
    plain, order = fit(X, y, groups=4, lam=9), rng.permutation(12)
    close(fit(X[:, order], y, groups=groups[order], lam=9).coef, plain.coef[order])
    recoded = X @ np.kron(np.eye(3), rng.normal(size=(4, 4)))
    close(fit(recoded, y, groups=4, lam=9).predict(recoded), plain.predict(X))


def test_copies_share_their_slopes():
    X, y = sample(30, 4)
    plain = fit(X, y, groups=2, lam=5).coef
    copied = fit(X[:, [0, 1, 2, 3, 3, 1, 0]], y, groups=[1, 1, 2, 2, 2, 3, 3], lam=5).coef
    close(copied, plain[[0, 1, 2, 3, 3, 1, 0]] / [2, 2, 1, 2, 2, 2, 2])


def test_a_factor_is_a_group():
    X, y, _ = oracle("factors")
    by_default = fit(pd.read_csv(ORACLES / "factors.csv"), "y ~ A + B + x", lam=30)
    close(by_default.coef, fit(X, y, groups=[1, 1, 2, 2, 2, 3], lam=30).coef)


def test_df_is_the_divergence_and_can_fix_the_point():
    X, y = sample(15, 9)
    found = fit(X, y, groups=3, lam=6)

    def fitted(response):
        return fit(X, response, groups=3, lam=6).predict(X)

    slopes = [(fitted(y + 1e-4 * e) - fitted(y - 1e-4 * e)) @ e / 2e-4 for e in np.eye(15)]
    close(found.df, sum(slopes) - 1, 1e-6)
    close(fit(X, y, groups=3, df=found.df).lam, 6)
    whole = hd.fit(X, y, "ols").coef
    close(fit(X, y, groups=3, lam=0).coef, whole)
    half = fit(X, y, groups=3, fraction=0.5).coef
    close(np.abs(half) @ X.std(0), 0.5 * np.abs(whole) @ X.std(0))


@pytest.mark.parametrize("shape", [(40, 12), (30, 240)])
def test_weights_and_keep(shape):
    X, y = sample(*shape)
    groups = np.arange(shape[1]) // 3
    weights = np.where(groups == 1, 0, 0.5 + groups % 3)
    lam = np.geomspace(40, 1, 6)
    path = fit(X, y, groups=3, penalty_weights=weights.tolist(), lam=lam).path
    assert_optimal(X, y, groups, path, weights)
    path = fit(X, y, groups=3, keep=[4, 5, 6], lam=lam).path
    assert_optimal(X, y, groups, path, groups != 1)


@pytest.mark.parametrize(
    "wrong",
    [{"groups": [1, 2]}, {"groups": 0}, {"keep": [1]}, {"penalty_weights": [1, 2, 1, 1]}],
)
def test_refusals(wrong):
    with pytest.raises(InputError, match="groups"):
        fit(*sample(20, 4), **{"groups": 2, **wrong})


@pytest.mark.parametrize("shape", [(30, 10), (30, 300)])
def test_an_item_does_not_depend_on_its_batch(shape):
    X, y = sample(*shape)
    labels, folds = np.arange(len(y))[None] % 3, np.arange(3)
    batch = reduce(X[None], y[None], labels, folds, standardize=True, intercept=True)
    method = GroupLasso(method="group_lasso", groups=5)
    setup = method.with_terms(Setup(len(y), numbered_names(shape[1])))

    def last_item(training):
        grid = Grid({LAM: method.penalties(training, setup, 1)})
        path = method.path(training, grid, setup)
        return np.vstack([path.weights[-1], path.df(grid)[-1]])

    assert np.array_equal(last_item(batch), last_item(batch.take(slice(2, 3))))
