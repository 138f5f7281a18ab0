"""Each bundled study's finding, at a small number of replicates."""

import json

import numpy as np
import pytest
from support import ORACLES, ROOT, agrees, close, overall

import hdreg_sim as hd
from hdreg_sim.config.groups import options


def run(name, replicates, *overrides):
    return hd.run(name, [f"replicates={replicates}", "report=false", *overrides])


def values(results, metric, term="all"):
    """Scenarios down, estimators across."""
    rows = results.summary.query("metric == @metric and term == @term")
    return rows.pivot(index="scenario", columns="estimator", values="value")


def test_every_study_has_a_test():
    assert all(f"test_{name}" in globals() for name in options("study"))


def test_collinear():
    results = run("collinear", 2000)
    for term, variance in (("x1", 0.09), ("x2", 0.0865385)):
        agrees(overall(results, "ols", "variance", term=term), variance)
        close(overall(results, "ols", "variance", term=term).exact, variance, 1e-6)
    assert 0.4 < overall(results, "ridge", "mse").value / overall(results, "ols", "mse").value < 0.6


def test_p_near_n():
    results = run("p_near_n", 3000, "estimators=[ols]")
    for p, variance in ((5, 0.1276), (60, 0.3121), (90, 1.480)):
        agrees(overall(results, "ols", "variance", term="x2", dgp_p=p), variance)
    mse = values(run("p_near_n", 20, "dgp.p=90"), "mse")
    assert (mse.ridge < mse.ols / 3).all()


def test_orthogonal_ridge():
    results, published = (
        run("orthogonal_ridge", 2000),
        json.loads((ORACLES / "published.json").read_text()),
    )
    for entry in (published["notes.table_2_1.mse"], published["notes.example_2_1.mse"]):
        for lam, total in zip(entry["tuning"]["lambda"], entry["recomputed"]["sum_squared_error"]):
            found = overall(results, f"lam_{lam:g}", "mse")
            close(2000 * found.exact, total)
            agrees(found, found.exact)
            close(overall(results, f"lam_{lam:g}", "df").value, 2 / (1 + lam))
    assert values(results, "mse").iloc[0].idxmin() == "lam_0.03"


def test_gauss_markov():
    results = run("gauss_markov", 800, "backend=threading")
    variance = values(results, "variance")
    assert (variance.alternate_rows > 1.5 * variance.ols).all()
    for scenario in variance.index:
        agrees(overall(results, "alternate_rows", "bias", term="x1", scenario=scenario), 0)
        agrees(overall(results, "ols", "bias", term="sigma2", scenario=scenario), 0)
        agrees(overall(results, "ols", "bias", term="sigma2_ml", scenario=scenario), -0.2)


def test_anova():
    power = values(run("anova", 2000), "power", "factor_A").to_numpy().reshape(4, 4)
    assert np.abs(power[:, 0] - 0.05).max() < 0.02 and (np.diff(power) > 0).all()
    assert (power[0, 1:] > power[1, 1:]).all()  # balance pays


def test_bayes_ridge():
    results = run("bayes_ridge", 1000)
    assert values(results, "mse").iloc[0].idxmin() == "lam_16"
    agrees(overall(results, "lam_16", "coverage"), 0.95)
    assert overall(results, "lam_256", "coverage").value < 0.5


def test_tuning_rules():
    risk = values(run("tuning_rules", 300), "in_sample_risk").iloc[0]
    assert (
        risk.oracle
        < min(risk.k_fold, risk.gcv)
        <= max(risk.k_fold, risk.gcv)
        < risk.holdout
        < risk.naive
    )


def test_ridge_bootstrap():
    results = run("ridge_bootstrap", 600)
    # An independent simulation of 2,000 samples: x1's coverage and mean width at the three slopes.
    expected = {
        "ols_t": ([0.95, 0.95, 0.95], [1.22, 1.21, 1.21]),
        "ols_basic": ([0.93, 0.92, 0.92], [1.10, 1.10, 1.10]),
        "ridge_cv_basic": ([0.80, 0.71, 0.85], [0.57, 0.75, 0.97]),
        "ridge_cv_percentile": ([0.97, 0.57, 0.77], [0.57, 0.75, 0.97]),
        "ridge_3_basic": ([0.74, 0.03, 0], [0.22, 0.22, 0.24]),
        "ridge_3_percentile": ([0.68, 0, 0], [0.22, 0.22, 0.24]),
    }
    for label, (coverage, width) in expected.items():
        assert list(values(results, "coverage", "x1")[label]) == pytest.approx(coverage, abs=0.06)
        assert list(values(results, "width", "x1")[label]) == pytest.approx(width, abs=0.06)


def test_confounding():
    results = run("confounding", 200)
    agrees(overall(results, "unadjusted", "bias", term="x1"), 0.25 * -0.225)
    coverage, width = (values(results, metric, "x1").iloc[0] for metric in ("coverage", "width"))
    assert coverage.unadjusted < 0.6 < 0.83 < coverage.adjusted
    assert 0.9 < width.ridge / width.adjusted < 1.01


def test_bias_variance():
    for _, rows in run("bias_variance", 100).paths.query("term == 'all'").groupby("estimator"):
        bias2, variance, mse = (
            rows[rows.metric == metric].value.to_numpy() for metric in ("bias2", "variance", "mse")
        )
        assert bias2[0] > 10 * variance[0] and variance[-1] > 10 * bias2[-1]
        assert mse.min() < 0.8 * min(mse[0], mse[-1])


def test_subset_selection():
    rows = run("subset_selection", 40).paths.query("metric == 'mse' and term == 'all'")
    mse = rows[rows.estimator != "stagewise"].pivot(index="at", columns="estimator", values="value")
    close(mse.forward, mse.best_subset, 0.1)
    close(mse.backward, mse.best_subset, 0.1)
    assert 3 <= mse.best_subset.idxmin() <= 10


def test_post_selection():
    results = run("post_selection", 1500)
    coverage, size = (
        values(results, "coverage", "x1").iloc[0],
        values(results, "power", "x20").iloc[0],
    )
    assert coverage.after_f_tests < coverage.after_aic < 0.8 < 0.93 < coverage.full_model
    assert size.after_aic > 0.08 > 0.07 > size.full_model


def test_zou_hastie():
    risk = values(run("zou_hastie", 100), "median_risk")
    assert (risk.elastic_net < risk.lasso).iloc[1:].all()  # they tie in the first example
    assert list(risk.idxmin(axis=1))[1:] == ["ridge", "ridge", "elastic_net"]


def test_sparse_snr():
    error = values(run("sparse_snr", 12, "dgp.noise.snr=0.25,6"), "relative_test_error")
    low, high = error.iloc[::2], error.iloc[1::2]
    assert low.lasso.mean() < low.subset.mean()
    assert (high.subset < high.lasso).iloc[:2].all()  # where n > p
    assert (error.relaxed_lasso < 1.1 * error.lasso).all()


def test_a_net_with_a_given_l2_is_saturated_at_ridge():
    results = hd.run("zou_hastie", ["estimators=[elastic_net]", "replicates=100", "report=false"])
    assert results.table("diagnostics").note.isna().all()


def test_the_interval_of_a_submodel_is_not_called_the_full_model_s():
    summary = hd.run("confounding", ["replicates=5", "report=false"]).summary
    notes = summary.query("estimator == 'unadjusted' and metric == 'coverage'").note
    assert set(notes) == {"least-squares t interval on its own columns"}


def test_intervals():
    coverage = values(run("intervals", 40), "coverage", "active")
    assert coverage.ols[2] < 0.85 < coverage.hc3[2]
    assert coverage.textbook[4] < 0.75 and coverage.naive[5] < 0.6
    assert (coverage.loc[3:, ["debiased", "split", "selective"]] > 0.87).all(axis=None)


def test_the_remedies_of_post_selection():
    results = run("post_selection", 1500, "estimators=[split,selective,debiased_lasso]")
    assert values(results, "coverage", "x1").iloc[0].between(0.91, 0.97).all()
    assert (values(results, "power", "x20").iloc[0] < 0.09).all()


def test_fan_li():
    found = run("fan_li", 400).comparisons.query("metric == 'risk'")
    ratio = found.pivot(index="scenario", columns="estimator", values="median_ratio")
    assert ratio.lasso[1] < ratio.scad[1] and (ratio.scad[1:] < 0.75 * ratio.lasso[1:]).all()
    assert ratio.oracle.between(0.25, 0.37).all()


def test_adaptive_lasso():
    holds = values(run("adaptive_lasso", 100, "dgp.n=300"), "path_recovery")
    assert (holds.loc[1] > 0.95).all() and holds.lasso[2] < 0.65 and holds.adaptive_lasso[2] > 0.95


def test_grouped_factors():
    risk = values(run("grouped_factors", 60), "risk")
    assert (risk.group_lasso < 0.9 * risk.lasso).all()


def test_screening():
    results = run("screening", 30, "vars.kept=199", "estimators=[screen_scad,lasso,oracle]")
    error = values(results, "median_error").iloc[0]
    assert values(results, "contains_truth").screen_scad[1] > 0.85
    assert error.screen_scad < 1.3 * error.oracle < 0.6 * error.lasso


def test_noise_variance():
    results = run("noise_variance", 40, "dgp.noise.snr=5", "dgp.design.rho=0", "dgp.beta.s=2,60")
    bias = values(results, "relative_bias", "sigma2")
    assert (bias.loc[1].abs() < 0.15).all() and abs(bias.oracle[2]) < 0.15
    assert 0 < bias.lasso[2] < bias.scad[2] < bias.scaled_lasso[2]


def test_wide_inference():
    results = run("wide_inference", 6, "dgp.beta.s=15")
    coverage = values(results, "coverage", "active")
    assert (coverage.plain < 0.8).all() and (coverage.debiased_lasso > coverage.plain + 0.1).all()
    assert (values(results, "fwer").multi_split == 0).all()


def test_knockoffs():
    results = run("knockoffs", 40, "vars.amplitude=3.5")
    power = values(results, "true_positive_rate").iloc[0]
    assert values(results, "fdr").knockoff_plus[1] < 0.2
    assert power.knockoff_plus == pytest.approx(power.bh, abs=0.1)  # it has no more


def test_double_selection():
    coverage = values(run("double_selection", 150, "vars.r2=0.2,0.8"), "coverage", "x1")
    assert (coverage.double_selection > 0.89).all() and (coverage.single < 0.75).all()
    assert coverage.single[2] < 0.5


def test_early_false_discoveries():
    results = run("early_false_discoveries", 6)
    assert overall(results, "lasso", "fdp_at_power").value > 0.021  # the least that is possible
    assert overall(results, "lasso", "path_recovery").value == 0
    fdr = results.paths.query("metric == 'fdr' and 0.1 < value < 0.7")
    close(fdr.value, fdr.asymptotic, 0.05)


def test_double_descent():
    results = run("double_descent", 100, "vars.a=1", "estimators=[ols,ridge]")
    error = results.summary.dropna(subset="value").set_index("vars.ratio")
    ols, ridge = (error[error.estimator == label] for label in ("ols", "ridge"))
    assert ols.value.idxmax() in (0.9, 1.1) and ols.value.max() > 4 * ridge.value.max()
    assert ridge.asymptotic.is_monotonic_increasing
    close(ridge.value, ridge.asymptotic, 0.02)


@pytest.mark.parametrize("name", options("study"))
def test_the_gallery_has_its_picture(name):
    assert f"gallery/{name}.png" in (ROOT / "docs/gallery.md").read_text()
