"""Metrics against their definitions and closed forms, and the calibration of their errors."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import agrees, close, overall, row

import hdreg_sim as hd
from hdreg_sim.metrics import bias_variance, draws
from hdreg_sim.metrics.catalogue import METRICS
from hdreg_sim.results import chunks

SMALL = {
    "n": 25,
    "p": 4,
    "intercept": 1,
    "design": {"kind": "ar1", "rho": 0.6},
    "beta": [1, -0.5, 0, 0],
}
EVERYTHING = {
    "metrics": list(METRICS),
    "contrasts": {"gap": {"x1": 1, "x2": -1}},
    "noise_variance": True,
    "tests": {"nulls": ["x3", "x4"]},
}


def run(*overrides, **study):
    return hd.run({"dgp": SMALL, "report": False, **study}, overrides)


def test_metrics_equal_their_definitions():
    results = run(estimators=["lasso", "ols"], replicates=300, **EVERYTHING)
    fits, beta = results.replicates(estimator="lasso"), np.array(SMALL["beta"])
    b = fits[["x1", "x2", "x3", "x4"]].to_numpy()
    covariance = 0.6 ** np.abs(np.subtract.outer(range(4), range(4)))
    risk = (fits.intercept - 1) ** 2 + ((b - beta) @ covariance * (b - beta)).sum(1)
    signal, size, hits = beta @ covariance @ beta, (b != 0).sum(1), (b[:, :2] != 0).sum(1)
    means = {
        "mse": ((b - beta) ** 2).sum(1), "risk": risk, "relative_risk": risk / signal,
        "relative_test_error": risk + 1, "pve": 1 - (risk + 1) / (signal + 1), "size": size,
        "true_positives": hits, "false_positives": size - hits, "f1": 2 * hits / (size + 2),
        "fdr": (size - hits) / np.maximum(size, 1), "exact_recovery": (size == 2) & (hits == 2),
        "lam": fits.lam, "df": size, "edge_rate": fits.edge,
    }  # fmt: skip
    for metric, values in means.items():
        found = overall(results, "lasso", metric)
        close([found.value, found.mcse], [np.mean(values), stats.sem(values * 1.0)])

    def value(metric, term="all"):
        return overall(results, "lasso", metric, term=term).value

    close(value("variance"), np.trace(np.cov(b.T)))
    close(value("bias2"), ((b.mean(0) - beta) ** 2).sum() - value("variance") / 300)
    for term in ("all", "x1", "gap"):
        close(value("bias2", term) + value("variance", term), value("mse", term), 1e-13)
    close(value("risk_bias2") + value("risk_variance"), value("risk"), 1e-13)
    close(value("bias", "gap"), np.mean(b[:, 0] - b[:, 1]) - 1.5)
    close(value("median_error", "x1"), np.median(b[:, 0]) - 1)
    close(value("q0.95", "x2"), np.quantile(b[:, 1], 0.95))
    close(value("selection_rate", "x3"), np.mean(b[:, 2] != 0))
    close(value("bias", "sigma2"), np.mean(fits.rss / (24 - size)) - 1)
    one = hd.replay(results.folder, 7)
    close(fits.in_sample_loss[6], np.mean((fits.intercept[6] - 1 + one.X @ (b[6] - beta)) ** 2))


LINEAR = {
    "ols": {},
    "short": {"method": "ols", "columns": [1, 3]},
    "true": {"method": "ols", "columns": "support"},
    "ridge": {"lam": 10},
    "by_df": {"method": "ridge", "df": 2, "intercept": False},
    "pcr": {"k": 2},
    "tuned": {"method": "ridge"},
    "path": {"method": "ridge", "tune": "path", "points": 4},
    "sizes": {"method": "pcr", "tune": "path"},
}


@pytest.mark.parametrize(
    ("overrides", "known"),
    [
        (["dgp.fixed_design=true"], {"ols", "short", "true", "ridge", "by_df", "pcr"}),
        (
            ["dgp.fixed_design=true", "dgp.noise=heteroscedastic", "dgp.design=uniform"],
            {"ols", "short", "true", "ridge", "by_df", "pcr"},
        ),
        ([], {"ols", "short", "true"}),
        (["dgp.noise=ar1"], set()),
        (["dgp.noise=laplace"], {"ols", "short", "true"}),
        (["dgp.design=uniform"], set()),
        (["dgp.design.df=5"], set()),
    ],
)
def test_closed_forms_agree_with_simulation(overrides, known):
    results = run(*overrides, estimators=LINEAR, replicates=8000, **EVERYTHING)
    exact = results.summary.dropna(subset="exact")
    assert set(exact.estimator) == known
    assert results.paths.exact.notna().any() == ("ridge" in known)
    for found in (*exact.itertuples(), *results.paths.dropna(subset="exact").itertuples()):
        agrees(
            found,
            found.exact,
            4 if found.metric not in ("bias2", "risk_bias2", "in_sample_risk_bias2") else 6,
        )


def test_closed_forms_under_autocorrelated_noise_and_a_margin():
    changes = ["dgp.fixed_design=true", "dgp.noise={kind:ar1,rho:0.8}", "dgp.design.margin=binary"]
    results = run(*changes, estimators=["ols"], replicates=8000, metrics=["variance", "risk"])
    solver = np.linalg.pinv(np.insert(hd.replay(results.folder).X, 0, 1, axis=1))
    covariance = solver @ 0.8 ** np.abs(np.subtract.outer(range(25), range(25))) @ solver.T
    close(results.summary.query("metric == 'variance'").exact[:5], np.diag(covariance))
    for found in results.summary.itertuples():
        agrees(found, found.exact)


def test_tests_have_their_size_and_power():
    results = run(
        "dgp.fixed_design=true",
        "dgp.beta=[1,0,0.5,0],[1,1,0,0]",
        estimators=["ols"],
        replicates=8000,
        **EVERYTHING,
    )
    agrees(overall(results, "ols", "power", term="nulls", scenario=2), 0.05)
    agrees(overall(results, "ols", "power", term="x4", scenario=2), 0.05)
    agrees(overall(results, "ols", "se_ratio", term="x1", scenario=2), 1)
    X = hd.replay(results.folder).X
    covariance = np.linalg.inv((X - X.mean(0)).T @ (X - X.mean(0)))[2:, 2:]
    power = stats.ncf.sf(stats.f.isf(0.05, 2, 20), 2, 20, 0.25 * np.linalg.inv(covariance)[0, 0])
    agrees(overall(results, "ols", "power", term="nulls", scenario=1), power)


@pytest.mark.parametrize("dgp", ["collinear", SMALL])
def test_monte_carlo_errors_are_calibrated(dgp):
    metrics = [
        "bias",
        "variance",
        "mse",
        "rmse",
        "empirical_se",
        "risk",
        "median_error",
        "coverage",
        "model_se",
    ]
    estimators = {"ols": {}, "lasso": {"interval": "least_squares"}}
    results = run(
        "seed=range(400)", dgp=dgp, estimators=estimators, metrics=metrics, replicates=200
    )
    # A squared bias is like a chi-square on 1 df, whose spread needs the next test's 3,000 studies.
    rows = results.summary.query(
        "term in ('x1', 'active', 'inactive') or term == 'all' and metric != 'bias'"
    )
    rows = rows[~rows.metric.str.endswith("bias2")]
    groups = rows.groupby(["estimator", "term", "metric"])
    ratios = groups.value.std() / groups.mcse.mean()
    assert ratios.between(0.8, 1.2).all(), ratios[~ratios.between(0.8, 1.2)]
    paired = results.comparisons.query("estimator == 'lasso' and metric == 'risk'")
    for column in ("difference", "ratio"):
        assert 0.8 < paired[column].std() / np.sqrt((paired[f"{column}_mcse"] ** 2).mean()) < 1.2


def test_the_error_of_a_squared_bias_is_calibrated_for_one_term_and_for_many():
    studies, R = 3000, 50
    penalties = {f"ridge {lam}": {"method": "ridge", "lam": lam} for lam in (0.5, 1, 2, 4)}
    estimators = {"ols": {}, "lasso": {"lam": 2}, **penalties}  # biases of 0 to 8 errors
    results = run(estimators=estimators, replicates=studies * R, metrics=["mse"])
    names = ["intercept", "x1", "x2", "x3", "x4"]
    truth = np.array([1, *SMALL["beta"]])[None, :, None]
    process = results.plan[0].process
    for label in estimators:
        estimates = results.replicates(estimator=label)[names].to_numpy()
        chunk = draws.Chunk(np.arange(R), estimates.reshape(studies, R, 5).mT, truth, {})
        found = draws.Draws(lambda chunk=chunk: [chunk], names, 4)
        for parts in (
            bias_variance.by_term(found),
            bias_variance.of_vector(found, found.slopes),
            bias_variance.of_vector(found, slice(5), process.times_moments),
        ):
            ratios = parts.squared_bias.value.std(0) / parts.squared_bias.mcse.mean(0)
            assert ((ratios > 0.8) & (ratios < 1.2)).all(), (label, ratios)


def test_moments_that_do_not_exist_are_not_printed():
    results = run(
        "dgp.n=12", "dgp.beta=1", "dgp.p=5,9,10,11,13", estimators=["ols", "ridge"], replicates=50
    )
    variance = results.summary.query(
        "estimator == 'ols' and metric == 'variance' and term == 'all'"
    )
    assert list(variance.value.notna()) == [True, True, False, False, True]
    assert list(variance.mcse.notna()) == [True, False, False, False, False]
    assert "does not exist" in variance.note.iloc[2] and "does not exist" in repr(results)
    assert results.summary.query("estimator == 'ridge'").value.notna().all()


def test_paired_comparisons():
    estimators = {
        "ols": {},
        "same": {"method": "ridge", "lam": 0},
        "null": {"method": "pcr", "k": 0},
    }
    results = run("dgp.n=100", estimators=estimators, replicates=200, baseline="null")
    fits = results.replicates()
    loss = (
        ((fits[["x1", "x2", "x3", "x4"]] - SMALL["beta"]) ** 2)
        .sum(axis=1)
        .to_numpy()
        .reshape(3, -1)
    )
    found = row(results.comparisons, estimator="ols")
    close(
        [found.difference, found.difference_mcse, found.ratio],
        [np.mean(loss[0] - loss[2]), stats.sem(loss[0] - loss[2]), loss[0].mean() / 1.25],
    )
    assert list(results.comparisons.tied_with_best) == [True, True, False]


def test_a_path_equals_its_points_fitted_singly():
    estimators = {
        "path": {"method": "lasso", "tune": "path", "lam": [20, 5]},
        "point": {"method": "lasso", "lam": 5},
        "auto": {"method": "lasso", "tune": "path"},
    }
    results = run(
        "block_size=7",
        estimators=estimators,
        replicates=40,
        metrics=["bias", "variance", "mse", "risk"],
    )
    for found in results.summary.itertuples():
        close(
            row(results.paths, estimator="path", at=5, term=found.term, metric=found.metric).value,
            found.value,
            1e-12,
        )
    assert results.replicates(estimator="auto").lam.nunique() == 100


def test_streaming_in_small_chunks_changes_nothing(monkeypatch):
    study = {"estimators": ["lasso", "ols"], "replicates": 300, **EVERYTHING}
    whole = run(**study).summary
    monkeypatch.setattr(chunks, "CHUNK_NUMBERS", 1)
    monkeypatch.setattr(draws, "KEPT_BYTES", 1)
    close(run(**study).summary.value, whole.value, 1e-13)


def test_every_fit_that_equals_least_squares_lacks_its_moments():
    estimators = {"ridge": {"df": 4}, "lasso": {"fraction": 1}, "pcr": {"tune": "path"}}
    results = run("dgp.n=6", estimators=estimators, replicates=30, metrics=["mse"])
    assert results.summary.value.isna().all()
    assert list(results.paths.query("term == 'all' and metric == 'mse'").value.isna()) == [
        False
    ] * 4 + [True]
    heavy = run("dgp.noise={kind:t,df:3}", estimators=["ols"], noise_variance=True, replicates=30)
    assert "heavy tails" in overall(heavy, "ols", "mse", term="sigma2").note


def test_coverage_uses_the_replicates_in_which_a_term_is_estimable():
    dgp = {"n": 8, "beta": [1, 2], "design": {"kind": "one_way", "resample": True}}
    found = overall(
        run(dgp=dgp, estimators=["ols"], metrics=["coverage"], replicates=4000),
        "ols",
        "coverage",
        term="A2",
    )
    agrees(found, 0.95)
    assert "estimable" in found.note


def test_reordered_tests_and_contrasts_keep_their_own_results():
    study = {
        "dgp": SMALL,
        "estimators": ["ols"],
        "metrics": ["power"],
        "replicates": 50,
        "report": False,
    }
    for tests in ({"real": ["x1"], "null": ["x4"]}, {"null": ["x4"], "real": ["x1"]}):
        results = hd.run({**study, "tests": tests}, out="out")
        assert (
            overall(results, "ols", "power", term="null").value
            < 0.2
            < overall(results, "ols", "power", term="real").value
        )


def test_a_rate_of_one_does_not_meet_a_target_by_itself():
    target = {"value": 0.002, "metric": "coverage", "term": "x1"}
    results = run(
        estimators={"ols": {"interval": {"level": 0.99999}}},
        metrics=["coverage"],
        target_mcse=target,
    )
    assert overall(results, "ols", "coverage").n_ok >= 500


def test_an_estimator_is_never_credited_with_another_s_interval():
    estimators = {
        "zero": {"method": "lasso", "lam": 1e6},
        "asked": {"method": "lasso", "lam": 1e6, "interval": "least_squares"},
        "ols": {},
    }
    results = run(estimators=estimators, replicates=50, metrics=["coverage", "power", "model_se"])
    zero = results.summary.query("estimator == 'zero'")
    assert list(zero.metric) == ["coverage", "power", "model_se"] and zero.value.isna().all()
    assert zero.note.str.contains("no interval of its own").all()
    asked = overall(results, "asked", "coverage", term="x1")
    assert asked.value == overall(results, "ols", "coverage", term="x1").value
    assert "least-squares" in asked.note


def test_active_and_inactive_average_within_each_replicate():
    results = run(
        estimators={"a": {"method": "lasso", "interval": "naive_t"}},
        replicates=200,
        metrics=["coverage", "power", "width", "selection_rate", "bias", "mse"],
    )
    fits, beta = results.replicates(), np.array(SMALL["beta"])
    b, lower, upper = (
        fits[[form.format(j) for j in range(1, 5)]].to_numpy()
        for form in ("x{}", "lower[x{}]", "upper[x{}]")
    )
    by_slope = {
        "coverage": (lower <= beta) & (beta <= upper),
        "power": (lower > 0) | (upper < 0),
        "width": upper - lower,
        "selection_rate": b != 0,
        "bias": b - beta,
        "mse": (b - beta) ** 2,
    }
    for metric, values in by_slope.items():
        for term, members in (("active", beta != 0), ("inactive", beta == 0)):
            found, each = overall(results, "a", metric, term=term), values[:, members].mean(1)
            close([found.value, found.mcse], [each.mean(), stats.sem(each)])


def test_a_term_of_the_user_s_keeps_the_name_active():
    results = run(
        estimators=["ols"], replicates=20, metrics=["mse"], contrasts={"active": [1, 1, 0, 0]}
    )
    assert set(results.summary.term) >= {"active", "active slopes", "inactive slopes"}
    assert not results.summary.duplicated(["term", "metric"]).any()


def test_all_tables_agree_on_which_errors_exist():
    results = run(
        dgp={"n": 100, "p": 101, "beta": 1},
        estimators=["ols", "ridge"],
        replicates=20,
        metrics=["mse"],
    )
    assert np.isnan(overall(results, "ols", "mse").mcse)
    paired = row(results.comparisons, estimator="ridge")
    assert paired.ratio < 1 and np.isnan([paired.ratio_mcse, paired.difference_mcse]).all()
    assert pd.isna(row(results.comparisons, estimator="ols").tied_with_best)
