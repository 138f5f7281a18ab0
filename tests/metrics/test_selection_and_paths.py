"""Selection, absolute and relative errors, whole paths, median ratios, benchmarks, heavy tails."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support import close, overall, row

import hdreg_sim as hd
from hdreg_sim.results import chunks

BETA = np.array([1, -0.5, 0.3, 0, 0, 0, 0, 0])
NAMES = [f"x{j}" for j in range(1, 9)]
OF_PATHS = ["path_recovery", "fdp_at_power", "partial_auc"]
OF_FITS = ["contains_truth", "true_positive_rate", "precision", "mae", "relative_bias"]
STUDY = {
    "dgp": {"n": 25, "design": {"kind": "ar1", "rho": 0.6}, "beta": BETA.tolist()},
    "estimators": {
        "ols": {},
        "lasso": {"lam": 25},
        "path": {"method": "lasso", "tune": "path", "lam": [60, 30, 20, 15, 10, 7, 5, 3]},
    },
    "metrics": OF_FITS + OF_PATHS,
    "at_power": 0.9,
    "max_fpr": 0.3,
    "replicates": 300,
    "report": False,
}


def test_they_equal_their_definitions():
    results = hd.run(STUDY)
    b = results.replicates(estimator="lasso")[NAMES].to_numpy()
    hits, size = (b[:, :3] != 0).sum(1), (b != 0).sum(1)
    assert (size == 0).any() and "select something" in overall(results, "lasso", "precision").note
    for metric, term, values in (
        ("contains_truth", "all", hits == 3),
        ("true_positive_rate", "all", hits / 3),
        ("precision", "all", hits[size > 0] / size[size > 0]),
        ("mae", "all", np.abs(b - BETA).sum(1)),
        ("mae", "inactive", np.abs(b[:, 3:]).mean(1)),
        ("relative_bias", "x2", b[:, 1] / -0.5 - 1),
        ("relative_bias", "all", (b[:, :3] / BETA[:3] - 1).mean(1)),
    ):
        found = overall(results, "lasso", metric, term=term)
        close(found.value, np.mean(values))
        close(found.mcse, stats.sem(values * 1.0), 1e-3)
    assert results.summary.query("metric == 'relative_bias' and term == 'x4'").empty
    ratios = np.abs(b - BETA).sum(1) / np.abs(
        results.replicates(estimator="ols")[NAMES] - BETA
    ).sum(axis=1)
    close(row(results.comparisons, estimator="lasso", metric="mae").median_ratio, np.median(ratios))


def test_path_metrics_equal_a_loop_over_the_paths(monkeypatch):
    results = hd.run(STUDY)
    recovered, fdp, auc = [], [], []
    for _, path in results.replicates(estimator="path").groupby("replicate"):
        chosen = path[NAMES].to_numpy() != 0
        hits, misses = chosen[:, :3].sum(1), chosen[:, 3:].sum(1)
        recovered.append((chosen == (BETA != 0)).all(1).any())
        fdp += [m / (h + m) for h, m in zip(hits, misses) if h == 3][:1]
        x, y = (np.maximum.accumulate([0, *rate, 1]) for rate in (misses / 5, hits / 3))
        auc.append(np.interp((np.arange(3000) + 0.5) / 10_000, x, y).mean())
    for metric, values in zip(OF_PATHS, (recovered, fdp, auc)):
        found = overall(results, "path", metric)
        close([found.value, found.mcse], [np.mean(values), stats.sem(np.array(values, float))])
        assert "tune: path" in overall(results, "ols", metric).note
    assert f"{len(fdp)} replicates" in overall(results, "path", "fdp_at_power").note
    monkeypatch.setattr(chunks, "KEPT_BYTES", 400_000)  # the points then come two at a time
    assert hd.run(STUDY).summary.equals(results.summary)


def test_their_errors_are_calibrated():
    results = hd.run(STUDY, ["seed=range(300)", "replicates=150", "estimators.lasso.lam=8"])
    rows = results.summary.query("term in ('all', 'x2') and mcse > 0")
    groups = rows.groupby(["estimator", "term", "metric"])
    ratios = groups.value.std() / groups.mcse.mean()
    assert set(ratios.index.get_level_values("metric")) == {*OF_FITS, *OF_PATHS}
    assert ratios.between(0.8, 1.2).all(), ratios
    paired = results.comparisons.query("estimator == 'lasso' and metric == 'mae'")
    assert 0.8 < paired.median_ratio.std() / paired.median_ratio_mcse.mean() < 1.2


def test_a_relative_bias_does_not_exist_for_slopes_that_come_near_0():
    study = {**STUDY, "dgp": {"n": 25, "p": 3, "beta": {"kind": "normal", "redraw": True}}}
    found = hd.run(study, ["dgp.beta.least=0,1"]).summary.query(
        "estimator == 'ols' and metric == 'relative_bias' and term == 'all'"
    )
    assert list(found.value.notna()) == [False, True] and "does not exist" in found.note.iloc[0]


def test_benchmarks_do_not_compete():
    Path("own.py").write_text("def cheat(X, y, truth):\n    return truth.beta\n")
    estimators = {
        "support": {"method": "ols", "columns": "support"},
        "tuned": {"method": "ridge", "tune": "oracle_mse"},
        "piloted": {"method": "adaptive_lasso", "pilot": {"method": "ols", "columns": "support"}},
        "cheat": {"_target_": "own.cheat"},
        "marked": {"method": "ridge", "benchmark": True},
        "ols": {},
        "lasso": {},
    }
    study = {"dgp": STUDY["dgp"], "estimators": estimators, "replicates": 60, "report": False}
    found = hd.run(study, out="out").comparisons.set_index("estimator")
    assert list(found.best.dropna().index) == ["ols", "lasso"] and found.best["lasso"]
    assert found.ratio.notna().all()
    again = hd.run(study, ["estimators.cheat.benchmark=false"], out="out")
    assert row(again.comparisons, estimator="cheat").best and again.manifest["fits_computed"] == 0
    alone = hd.run(study, ["estimators=[support,tuned]"]).comparisons
    assert alone.best.sum() == 1


def test_heavy_tails_take_away_the_moments_that_they_must():
    Path("own.py").write_text("def zero(X, y):\n    return 0 * X[0]\n")
    study = {
        "dgp": {"n": 30, "beta": [1, 0], "noise": {"kind": "t", "scale": 1}},
        "estimators": {"ols": {}, "ridge": {}, "own": {"_target_": "own.zero"}},
        "metrics": ["mse", "mae", "in_sample_risk", "median_error", "pve"],
        "sweep": {"dgp.noise.df": [1, 2, 4, 5]},
        "replicates": 40,
        "backend": "threading",
        "report": False,
    }
    results = hd.run(study)

    def present(estimator, metric, column):
        rows = (
            results.summary.query("term == 'all'").set_index(["estimator", "metric"]).sort_index()
        )
        return list(rows.loc[estimator, metric].sort_values("scenario")[column].notna() * 1)

    for metric in ("mse", "in_sample_risk", "pve"):
        assert present("ridge", metric, "value") == [0, 0, 1, 1]
        assert present("ridge", metric, "mcse") == [0, 0, 0, 1]
    assert present("ridge", "mae", "value") == [0, 1, 1, 1]
    assert present("ridge", "median_error", "mcse") == present("own", "mse", "mcse") == [1] * 4
    assert present("ols", "mse", "exact") == [0, 0, 1, 1]
    assert "robust" in overall(results, "own", "mse", scenario=1).note
    cauchy = row(results.comparisons, scenario=1, estimator="ridge", metric="mse")
    assert np.isnan(cauchy.ratio) and cauchy.median_ratio > 0
    with pytest.raises(hd.InputError, match="no variance"):
        hd.run(study, ["noise_variance=true"])
