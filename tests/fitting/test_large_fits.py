"""The shortcuts that only large designs take: few columns for one point, and folds over cores."""

import threading
from unittest.mock import patch

import joblib
import numpy as np
import pytest

import hdreg_sim as hd
from hdreg_sim.fitting import rough, splits
from hdreg_sim.methods import following, net_like


def data(n, p, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.choice([0, 2]) * rng.normal(size=(n, 1))
    X[:, 7] = X[:, 3]
    X[:, 9] = X[:, 8] + 0.1 * rng.normal(size=n)  # their difference matters, and neither alone
    return X, X[:, :5].sum(1) + 20 * (X[:, 9] - X[:, 8]) + rng.normal(size=n)


@pytest.mark.parametrize("share", [1.1, 0.5, 0.05, 0.002])
@pytest.mark.parametrize(("n", "p"), [(60, 2000), (200, 520), (400, 330)])
def test_one_point_of_a_large_lasso_is_optimal(n, p, share):
    X, y = data(n, p, seed=n)
    Z = (X - X.mean(0)) / X.std(0)
    lam = share * 2 * np.abs(Z.T @ y).max()
    found = hd.fit(X, y, "lasso", lam=lam)
    pull = 2 * Z.T @ (y - found.predict(X)) / lam
    active = found.coef != 0
    assert np.abs(pull).max() <= 1 + 1e-8
    assert np.allclose(pull[active], np.sign(found.coef[active]), rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("scaled_lasso", {}),
        ("scaled_lasso", {"lam0": 0.02}),
        ("lasso", {"lam": 0}),
        ("lasso", {"lam": 30, "keep": [20], "penalty_weights": {"x2": 3}}),
        ("debiased_lasso", {"targets": [1, 2, 9], "pilot": {"method": "lasso", "lam": 50}}),
    ],
)
def test_few_columns_give_the_fit_of_all(method, settings):
    X, y = data(60, 2000, seed=1)
    found = hd.fit(X, y, method, **settings)
    with patch.object(following, "MANY_ENTRIES", np.inf):
        plain = hd.fit(X, y, method, **settings)
    assert np.allclose(found.predict(X), plain.predict(X), rtol=0, atol=1e-8)
    assert found.sigma == pytest.approx(plain.sigma, abs=1e-8)


@pytest.fixture
def threads(monkeypatch):
    """Those that traced a fold, on a machine of four cores where every fold counts as large."""
    seen, training = set(), splits.Split.training

    def watched(split, *how):
        seen.add(threading.get_ident())
        return training(split, *how)

    monkeypatch.setattr(splits.Split, "training", watched)
    monkeypatch.setattr(splits, "BATCH_BYTES", 1)
    monkeypatch.setattr(net_like.NetLike, "exact_is_slow", lambda *_: True)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)
    return seen


@pytest.mark.parametrize("method", ["lasso", "elastic_net", "adaptive_lasso", "ridge", "mcp"])
def test_cores_change_no_byte_of_a_fit(method, threads):
    X, y = data(43, 2000, seed=2)
    one = hd.fit(X, y, method, n_jobs=1)
    scores = one.path.score
    assert len(threads) == 1
    several = hd.fit(X, y, method)
    assert len(threads) > 1
    assert np.array_equal(one.coef, several.coef) and np.array_equal(scores, several.path.score)


def test_a_study_of_one_replicate_spreads_its_folds(threads):
    study = {"dgp": {"n": 43, "p": 30, "beta": "first"}, "estimators": ["lasso"], "report": False}
    one = hd.run(study, ["replicates=1", "n_jobs=1"]).summary
    assert len(threads) == 1
    several = hd.run(study, ["replicates=1"]).summary
    assert len(threads) > 2 and one.equals(several)


def test_a_user_s_code_stays_on_one_thread(threads, tmp_path):
    (tmp_path / "own_pilot.py").write_text("def fit(X, y):\n    return 0.0, X.T @ y\n")
    X, y = data(43, 30, seed=3)
    hd.fit(X, y, "adaptive_lasso", pilot={"_target_": "own_pilot.fit"})
    assert len(threads) == 1


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_cores_are_a_whole_number(n_jobs):
    with pytest.raises(hd.InputError, match="n_jobs must be a whole number"):
        hd.fit(*data(20, 10, seed=4), "ridge", n_jobs=n_jobs)


@pytest.mark.parametrize("folds", [7, 10, 20])
def test_cores_change_no_byte_where_the_descent_is_split(folds, threads, monkeypatch):
    monkeypatch.setattr(rough, "STEPS_AN_ENTRY", 300)  # small problems would seldom keep the pace
    X, y = data(140, 60, seed=5)
    one, several = (hd.fit(X, y, "lasso", folds=folds, n_jobs=jobs) for jobs in (1, 4))
    assert np.array_equal(one.estimate.search.settled.value, several.estimate.search.settled.value)
    assert np.array_equal(one.coef, several.coef)
    assert one.estimate.index == one.path.score.argmin()


@pytest.mark.parametrize("method", ["lasso", "elastic_net"])
def test_a_nearly_square_fit_with_a_dense_truth_is_that_of_exact_folds(method, monkeypatch):
    """Nearly all columns are candidates, so the folds share the whole design."""
    rng = np.random.default_rng(5)
    X = rng.normal(size=(480, 440))
    y = X @ rng.normal(size=440) + 5 * rng.normal(size=480)
    quick = hd.fit(X, y, method)
    monkeypatch.setattr(net_like.NetLike, "exact_is_slow", lambda *_: False)
    exact = hd.fit(X, y, method)
    assert quick.estimate.search.settled and not exact.estimate.search.settled
    assert quick.tuning == exact.tuning and np.count_nonzero(exact.coef) > 350
    assert np.allclose(quick.coef, exact.coef, rtol=0, atol=1e-8)
