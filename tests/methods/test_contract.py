"""What holds for every method, and the optimality conditions on awkward designs."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from methods_support import awkward
from support import close, cross_validated, fitting_methods, kkt_violation, sample

import hdreg_sim as hd

METHODS = fitting_methods()


@pytest.fixture(
    params=[
        (m, shape)
        for m in METHODS
        for shape in ((40, 6), (12, 14), (12, 30))
        if m != "backward" or shape[1] == 6
    ],
    ids=str,
)
def case(request):
    method, shape = request.param
    settings = {"max_size": 4} if method == "best_subset" and shape[1] > 6 else {}
    return (*sample(*shape), lambda X, y: hd.fit(X, y, method, **settings), method)


def test_shifts_scales_and_column_order_do_not_matter(case):
    X, y, fit, _ = case
    rng = np.random.default_rng(1)
    p = X.shape[1]
    order, scale, shift = (
        rng.permutation(p),
        10.0 ** rng.integers(-5, 5, p),
        rng.normal(size=p) * 100,
    )
    factor = 100
    plain, moved = fit(X, y), fit(((X + shift) * scale)[:, order], factor * y + 7)
    close(moved.coef * scale[order], factor * plain.coef[order], 1e-7)
    close(moved.predict(((X + shift) * scale)[:, order]), factor * plain.predict(X) + 7, 1e-7)


def test_inputs_of_any_layout_are_accepted_and_untouched(case):
    X, y, fit, _ = case
    whole = np.round(10 * X).astype(int)
    strided = np.asfortranarray(np.repeat(whole, 2, axis=1))[:, ::2]
    strided.flags.writeable = y.flags.writeable = False
    found = fit(strided, y)
    assert np.array_equal(strided, whole)
    assert np.array_equal(found.coef, fit(whole.astype(float), list(y)).coef)
    close(found.predict(whole), found.intercept + whole @ found.coef, 1e-14)
    close(found.predict(whole).mean(), y.mean())


@pytest.mark.parametrize("shape", [(25, 1), (25, 5), (11, 10), (12, 27)])
def test_a_block_equals_its_replicates_fitted_singly(shape):
    n, p = shape
    estimators = {m: {} for m in METHODS if m != "backward" or p < n - 1}
    estimators["best_subset"] = {"max_size": 3}
    estimators |= {
        f"{m}_{rule}": {"method": m, "tune": rule}
        for m in ("ridge", "elastic_net")
        for rule in ("loo", "gcv", "cv_1se", "validation")
    }
    study = {
        "dgp": {"n": n, "p": p, "design": "ar1", "beta": 1},
        "estimators": estimators,
        "replicates": 9,
        "report": False,
    }
    together, singly = (hd.run(study, [f"block_size={size}"]).replicates() for size in (9, 1))
    assert together.equals(singly)
    assert (together.status == "ok").all()


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("ridge", {"lam": 0}),
        ("lasso", {"lam": 0}),
        ("elastic_net", {"lam": 0}),
        ("lar", {"k": 6}),
        ("relaxed_lasso", {"lam": 1e-6, "gamma": 0}),
        ("stagewise", {"lam": 0, "step": 0}),
        ("lasso", {"fraction": 1}),
        ("ridge", {"df": 6}),
        *((m, {"k": 6}) for m in ("pcr", "pls", "best_subset", "swap", "forward", "backward")),
    ],
)
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("standardize", [True, False])
def test_the_most_complex_point_is_least_squares(method, settings, intercept, standardize):
    X, y = sample(40, 6)
    X = X * [1, 2, 3, 4, 5, 6] + 1
    fit = hd.fit(X, y, method, intercept=intercept, standardize=standardize, **settings)
    expected = np.linalg.lstsq(np.column_stack([np.full(40, float(intercept)), X]), y)[0]
    close([fit.intercept, *fit.coef], expected)


@given(awkward(), st.sampled_from([1, 0.999, 0.5, 0.01]), st.sampled_from([100, 3]))
def test_penalised_paths_meet_their_optimality_conditions(data, alpha, points):
    X, y = data
    fit = hd.fit(X, y, "elastic_net", alpha=alpha, points=points, tune="naive")
    for lam, intercept, coef in zip(fit.path.values["lam"], fit.path.intercept, fit.path.coef):
        assert kkt_violation(X, y, intercept, coef, alpha * lam, (1 - alpha) * lam) < 1e-8


@given(awkward(most=8))
def test_best_subset_equals_enumeration_and_no_search_beats_it(data):
    X, y = data
    sizes = list(range(X.shape[1] + 1))

    def rss(columns):
        A = np.column_stack([np.ones(len(y)), X[:, columns]])
        return ((y - A @ np.linalg.lstsq(A, y, rcond=1e-10)[0]) ** 2).sum()

    least = [min(map(rss, combinations(range(X.shape[1]), k))) for k in sizes]
    found = {
        m: hd.fit(X, y, m, k=sizes, tune="naive").path.rss
        for m in ("best_subset", "swap", "forward")
    }
    slack = 1e-8 * least[0] + 1e-20
    assert np.abs(found["best_subset"] - least).max() <= slack
    assert (found["best_subset"] <= found["swap"] + slack).all()
    assert (found["swap"] <= found["forward"] + slack).all()
    assert (np.diff(found["swap"]) <= slack).all()


@given(awkward(most=12), st.sampled_from([m for m in METHODS if m != "backward"]))
def test_every_method_survives_cross_validation(data, method):
    X, y = data
    fit = hd.fit(X, y, method, **cross_validated(method, 3))
    assert fit.status == "ok"
    assert ((y - fit.predict(X)) ** 2).sum() <= len(y) * y.var() * (1 + 1e-9) + 1e-20


@given(awkward())
def test_least_squares_and_ridge_equal_their_formulas(data):
    X, y = data
    sd = np.where(np.ptp(X, axis=0) > 0, X.std(0), np.inf)
    Z, centred = (X - X.mean(0)) / sd, y - y.mean()
    for settings, expected in (
        ({"method": "ols"}, np.linalg.pinv(Z, rcond=1e-9) @ centred),
        (
            {"method": "ridge", "lam": 0.3},
            np.linalg.solve(Z.T @ Z + 0.3 * np.eye(len(sd)), Z.T @ centred),
        ),
    ):
        found = hd.fit(X, y, **settings).coef
        close(np.append(found, y.std() + 1e-6), np.append(expected / sd, y.std() + 1e-6))
