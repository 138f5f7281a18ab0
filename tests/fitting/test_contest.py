"""Cross-validation with rough scores chooses what exact fits in every fold would.

`python tests/fitting/test_contest.py COUNT FIRST_SEED` tries more problems, and larger ones.
"""

import sys
from unittest.mock import patch

import numpy as np
import pytest

import hdreg_sim as hd
from hdreg_sim.fitting import rough
from hdreg_sim.methods import net_like
from hdreg_sim.methods.elastic_net import ElasticNet
from hdreg_sim.methods.lasso import Lasso

DESIGNS = ["independent", "ar1", "equal", "spectra", "ties", "binary", "hidden", "heavy"]
TRUTHS = ["flat", "sparse", "dense", "clean"]
WENT_ROUGHLY = []


def design(kind, rng, n, p):
    X = rng.normal(size=(n, p))
    if kind == "ar1":
        rho = rng.choice([0.5, 0.9, 0.99])
        for j in range(1, p):
            X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    elif kind == "equal":
        X += rng.choice([1, 4]) * rng.normal(size=(n, 1))
    elif kind == "spectra":
        peaks = np.exp(-(((np.arange(p) / p - rng.random((12, 1))) / 0.08) ** 2))
        X = rng.random((n, 12)) @ peaks + rng.choice([1e-2, 1e-4]) * X
    elif kind == "ties":
        X = np.round(X)
        X[:, 1::3] = X[:, :-1:3]
    elif kind == "binary":
        X = (rng.random((n, p)) < rng.uniform(0.02, 0.5, p)).astype(float)
    elif kind == "hidden":  # two near copies, whose difference carries the signal
        X[:, 1] = X[:, 0] + rng.choice([0.3, 0.05, 0.01]) * X[:, 1]
    elif kind == "heavy":
        X = rng.standard_t(2, (n, p)) * 10 ** rng.uniform(-1, 1, p) + 100
    return X


def problem(seed, most_rows):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(20, most_rows))
    p = max(int(n * rng.choice([0.3, 0.8, 1, 1.3, 3, 8])), 4)
    kind, truth = DESIGNS[seed % 8], TRUTHS[seed // 8 % 4]
    X = design(kind, rng, n, p)
    signal = X @ (rng.normal(size=p) * (np.arange(p) < (p if truth == "dense" else 5)))
    if kind == "hidden":
        signal = X[:, 0] - X[:, 1]
    snr = {"flat": rng.choice([0, 0.2]), "clean": 10 ** rng.uniform(1, 4)}.get(truth, 2)
    y = signal * np.sqrt(snr) / (signal.std() or 1) + rng.normal(size=n)
    settings = {
        "tune": ["cv", "cv_1se"][seed // 32 % 2],
        "folds": int(rng.choice([3, 5, 10, 10, 18])),
    }
    method = ["lasso", "elastic_net"][seed // 64 % 2]
    if method == "elastic_net" and rng.random() < 0.3:
        settings["alpha"] = [0.9, 0.3]
    if method == "lasso" and seed % 3 == 0:
        weights = {"penalty_weights": list(10 ** rng.uniform(-1, 1, p))}
        pilot = {"pilot": {"method": "lasso", "df": 8}}  # it leaves most columns out
        method, own = [(method, weights), ("adaptive_lasso", {}), ("adaptive_lasso", pilot)][
            seed % 9 // 3
        ]
        settings |= own
    settings |= {"standardize": rng.random() < 0.85, "intercept": rng.random() < 0.85}
    return X, np.round(y) if kind == "ties" else y, method, settings


def fitted(X, y, method, settings, roughly):
    with (
        patch.object(Lasso, "exact_is_slow", lambda *_: roughly),
        patch.object(ElasticNet, "exact_is_slow", lambda *_: roughly),
        patch.object(rough, "STEPS_AN_ENTRY", 300),  # small problems would seldom keep the pace
    ):
        return hd.fit(X, y, method, **settings)


def disagreement(seed, most_rows):
    """Empty if there is none. Copies of a column can share a slope, so the fits are compared."""
    X, y, method, settings = problem(seed, most_rows)
    quick, exact = (fitted(X, y, method, settings, own) for own in (True, False))
    WENT_ROUGHLY.append(quick.estimate.search.settled is not None)
    if quick.tuning != exact.tuning:
        return f"{seed}: {quick.tuning} against {exact.tuning}"
    gap = np.abs(quick.predict(X) - exact.predict(X)).max() / y.std()
    return f"{seed}: the fits differ by {gap}" if gap > 1e-7 or quick.notes != exact.notes else ""


@pytest.mark.parametrize("first", range(0, 128, 32))
def test_the_choice_is_that_of_exact_fits(first):
    assert not any(disagreement(seed, 50) for seed in range(first, first + 32))
    assert sum(WENT_ROUGHLY[-32:]) >= 8


@pytest.mark.parametrize("method", ["lasso", "elastic_net"])
@pytest.mark.parametrize("settings", [{}, {"tune": "loo"}, {"columns": list(range(2, 1900))}])
def test_the_path_of_a_fit_is_exact_at_every_point(method, settings):
    rng = np.random.default_rng(3)
    X = design("ar1", rng, 45, 2000)
    y = X[:, 3] + rng.normal(size=45)
    quick, exact = (fitted(X, y, method, settings, own) for own in (True, False))
    assert quick.estimate.search.settled and quick.tuning == exact.tuning
    assert np.array_equal(quick.path.score, exact.path.score)
    assert np.array_equal(quick.path.coef, exact.path.coef)
    assert np.allclose(quick.coef, exact.coef, rtol=0, atol=1e-10) and quick.df == pytest.approx(
        exact.df
    )


def test_a_column_that_the_rough_fits_missed_is_found(monkeypatch):
    X, y, method, settings = problem(8, 60)
    monkeypatch.setattr(
        rough.RoughSample, "_candidates", lambda own, *_: np.arange(own.entry.shape[1]) < 1
    )
    quick, exact = (fitted(X, y, method, settings, own) for own in (True, False))
    assert quick.tuning == exact.tuning and np.count_nonzero(exact.coef) > 1
    assert np.allclose(quick.coef, exact.coef, rtol=0, atol=1e-10)


@pytest.fixture
def all_are_large(monkeypatch):
    monkeypatch.setattr(net_like.NetLike, "exact_is_slow", lambda *_: True)


def test_a_descent_that_is_slow_gives_way_to_exact_fits(monkeypatch, all_are_large):
    monkeypatch.setattr(rough, "STEPS_AN_ENTRY", 0.1)
    rng = np.random.default_rng(0)
    X = design("spectra", rng, 100, 800)
    y = X[:, :15].sum(1) + 0.01 * rng.normal(size=100)
    found = hd.fit(X, y, "lasso")
    assert found.estimate.search.settled is None
    assert np.array_equal(found.coef, fitted(X, y, "lasso", {}, False).coef)


def test_a_fold_with_several_exact_fits_does_not_mix_their_scores():
    assert not disagreement(12701, 120)


def test_descent_keeps_its_pace_where_all_columns_are_correlated(all_are_large):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 800)) + 2 * rng.normal(size=(100, 1))
    y = X[:, :15].sum(1) + rng.normal(size=100)
    found = hd.fit(X, y, "lasso")
    assert found.estimate.search.settled
    assert found.tuning == fitted(X, y, "lasso", {}, False).tuning


def test_workers_blocks_and_company_change_no_byte(all_are_large):
    study = {
        "dgp": {"n": 40, "p": 2000, "design": "ar1", "beta": "first"},
        "estimators": ["lasso_1se", "lasso", "elastic_net", "ridge", "pcr"],
        "replicates": 9,
        "report": False,
    }
    summary = hd.run(study, ["block_size=1", "n_jobs=2"]).summary
    assert summary.equals(hd.run(study, ["block_size=5", "n_jobs=1"]).summary)
    alone = hd.run(study, ["estimators=[lasso]"]).summary
    assert list(alone.value) == list(summary.query("estimator == 'lasso'").value)


if __name__ == "__main__":
    count, first, differing = int(sys.argv[1]), int(sys.argv[2]), 0
    for number in range(first, first + count):
        if found := disagreement(number, 120):
            differing += 1
            print(found, flush=True)
    print(f"{differing} of {count} problems differ; {sum(WENT_ROUGHLY)} were scored roughly")
