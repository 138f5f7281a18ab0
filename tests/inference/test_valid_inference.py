"""Each procedure against R's values, and each guarantee in a seeded study."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import MODERN, agrees, cli, close, modern, overall, sample

import hdreg_sim as hd
from hdreg_sim.fitting.adjusting import adjusted
from hdreg_sim.inference import knockoff_copies, nodewise
from hdreg_sim.inference.knockoff import threshold
from hdreg_sim.inference.multi_split import aggregated
from hdreg_sim.inference.truncated_normal import mean_at
from hdreg_sim.study.definition import load_study


def run(dgp, estimators, metrics, replicates, **settings):
    study = {"dgp": dgp, "estimators": estimators, "metrics": metrics, "replicates": replicates}
    return hd.run({**study, "report": False, "backend": "sequential", **settings})


def sparse(n, p, s, value, **more):
    return {"n": n, "p": p, "beta": {"kind": "first", "s": s, "value": value}, **more}


@pytest.mark.parametrize("name", ["tall", "squareish", "factors"])
def test_sandwich_errors_are_r_s(name):
    X, y, expected, _ = modern(name, "sandwich")
    for kind, se in expected.items():
        close(hd.fit(X, y, interval={"kind": "sandwich", "type": kind}).interval.se / se, 1)


@pytest.mark.parametrize("name", MODERN)
def test_the_textbook_debiased_lasso_is_hdi_s(name):
    X, y, expected, _ = modern(name, "debiased")
    settings = {"pilot": {"method": "lasso", "lam": expected["lam"]}, "sigma": expected["sigma"]}
    settings |= {"nodewise": {"lam": expected["nodewise_lam"]}, "df_adjust": False}
    for how, p_values in expected["adjusted"].items():
        fit = hd.fit(X, y, "debiased_lasso", adjust=how, **settings)
        close(fit.coef * X.std(0), expected["coef"] * X.std(0))
        close(fit.interval.se[1:] / expected["se"], 1)
        close(fit.interval.p_value[1:], expected["p_value"])
        close(fit.interval.p_adjusted[1:], p_values)
        assert list(fit.selected) == [p <= 0.05 for p in p_values]


def test_only_adjusted_p_values_are_called_so():
    X, y = sample(40, 4)
    raw = hd.fit(X, y).interval
    assert np.isfinite(raw.p_value).all() and np.isnan(raw.p_adjusted).all()
    by_bonferroni = hd.fit(X, y, adjust="bonferroni").interval
    close(by_bonferroni.p_adjusted[1:], np.minimum(4 * raw.p_value[1:], 1))
    by_splits = hd.fit(X, y, "multi_split", splits=4).interval
    close(by_splits.p_adjusted[1:], by_splits.p_value[1:])


@pytest.mark.parametrize("name", MODERN)
def test_selective_intervals_are_r_s(name):
    X, y, expected, _ = modern(name, "selective")
    interval = {"kind": "selective", "sigma": expected["sigma"], "level": 0.9}
    found = hd.fit(X, y, "lasso", lam=expected["lam"], interval=interval).interval
    assert list(np.flatnonzero(~np.isnan(found.lower))) == list(np.atleast_1d(expected["selected"]))
    for end in ("lower", "upper"):
        close(getattr(found, end)[expected["selected"]] / expected[end], 1, 1e-7)
    np.testing.assert_allclose(found.p_value[expected["selected"]], expected["p_value"], atol=1e-5)


@pytest.mark.parametrize("name", MODERN)
def test_the_knockoff_threshold_is_r_s(name):
    expected = modern(name, "knockoff_threshold")[2]
    for offset, key in enumerate(("plain", "plus")):
        found = [threshold(np.array(expected["W"]), fdr, offset) for fdr in expected["fdr"]]
        assert found == [np.inf if value is None else value for value in expected[key]]


@given(st.lists(st.floats(0, 1) | st.just(np.nan), min_size=1, max_size=12))
def test_adjustments_meet_their_definitions(values):
    p = np.array(values)
    tested = p[~np.isnan(p)]
    found = {how: adjusted(p[None], how)[0] for how in ("bonferroni", "holm", "bh", "by")}
    assert all(np.array_equal(np.isnan(own), np.isnan(p)) for own in found.values())
    for i in np.flatnonzero(~np.isnan(p)):
        close(found["bonferroni"][i], min(len(tested) * p[i], 1))
        holm = max(q * (tested >= q).sum() for q in tested if q <= p[i])
        close(found["holm"][i], min(holm, 1))
    for how in ("bh", "by") if len(tested) else ():
        close(found[how][~np.isnan(p)], stats.false_discovery_control(tested, method=how))


def test_a_far_limit_is_found_or_is_infinite():
    """Near an end, the law is exponential: P(below) = 1 - exp(-|mean| gap)."""
    gaps = np.array([1e-3, 1e-9])
    found = mean_at(0.975, -gaps, np.full(2, np.inf))
    close(found[0], np.log(0.025) / 1e-3, 1e-5)
    assert found[1] == -np.inf


def test_infinite_limits_are_counted_and_leave_the_width_alone():
    Path("own.py").write_text(
        "import numpy as np\ndef fit(X, y):\n"
        "    return {'coef': [0, 0], 'lower': [-1, -np.inf if y[0] > 0 else -1], 'upper': [1, 1]}"
    )
    results = run(sparse(9, 2, 1, 1), {"own": {"_target_": "own.fit"}}, ["width"], 40)
    assert overall(results, "own", "width").value == 2
    share = np.isinf(results.replicates()["lower[x2]"]).mean()
    assert 0 < share < 1
    close(overall(results, "own", "infinite_rate").value, share / 2)


def test_split_and_selective_intervals_are_exact_where_the_naive_one_is_not():
    estimators = {
        "split": {"method": "forward", "k": 3, "interval": "split"},
        "plug_in": {"_target_": "sklearn.linear_model.Lasso", "alpha": 0.2, "interval": "split"},
        "selective": {"method": "lasso", "lam": 25, "interval": {"kind": "selective", "sigma": 1}},
        "naive": {"method": "forward", "k": 3, "interval": "naive_t"},
    }
    metrics = ["coverage", "power"]
    results = run(sparse(60, 80, 1, 1.5, design="ar1"), estimators, metrics, 1000)
    for label in ("split", "plug_in", "selective"):
        for term in ("all", "inactive"):
            found = overall(results, label, "coverage", term=term)
            agrees(found, 0.95, 3)
            assert found.mcse < 0.007 and "the selected model's own target" in found.note
        assert overall(results, label, "power", term="active").value > 0.8
    naive = results.replicates(estimator="naive").filter(like="p_value[x").to_numpy()[:, 1:]
    assert (naive[naive < 1] < 0.05).mean() > 0.5


def test_a_selective_interval_covers_the_projection_when_columns_are_missed():
    estimators = {
        "one": {"method": "lasso", "lam": 60, "interval": {"kind": "selective", "sigma": 1}}
    }
    results = run(sparse(40, 30, 12, 0.6, design="ar1"), estimators, ["coverage"], 1000)
    agrees(overall(results, "one", "coverage"), 0.95, 3)
    fits = results.replicates()
    assert (fits["target[x5]"].dropna() - 0.6).abs().median() > 0.1


def test_a_half_that_cannot_fit_the_model_is_recorded():
    estimators = {"one": {"method": "lasso", "lam": 1e-3, "interval": "split"}}
    fits = run(sparse(12, 20, 2, 1), estimators, ["coverage"], 5).replicates()
    assert (fits.status == "warning").all() and fits.filter(like="lower[").isna().all(axis=None)


def test_multi_split_controls_the_family_wise_error():
    estimators = {"multi_split": {"splits": 10, "selector": {"folds": 3, "points": 20}}}
    results = run(sparse(80, 100, 3, 1), estimators, ["fwer", "true_positives"], 100)
    assert overall(results, "multi_split", "fwer").value <= 0.05
    assert overall(results, "multi_split", "true_positives").value > 2.5
    close(aggregated(np.full((10, 1), 0.01)), 0.01 / 0.99 * (1 - np.log(0.05)))


@pytest.mark.parametrize(("kind", "n", "p"), [("fixed", 101, 50), ("model_x", 80, 100)])
def test_knockoffs_control_the_false_discovery_rate(kind, n, p):
    dgp = sparse(n, p, 12, 1, design={"kind": "ar1", "rho": 0.25})
    estimators = {"knockoff": {"kind": kind, "fdr": 0.2}}
    results = run(dgp, estimators, ["fdr", "true_positives"], 300)
    fdr = overall(results, "knockoff", "fdr")
    assert 0.05 < fdr.value < 0.2 + 2 * fdr.mcse
    assert overall(results, "knockoff", "true_positives").value > 6
    nulls = results.replicates().filter(like="statistic[").to_numpy()[:, 12:]
    assert stats.binomtest(int((nulls > 0).sum()), np.count_nonzero(nulls)).pvalue > 0.001


def test_fixed_knockoffs_have_the_cross_products_of_their_originals():
    X = sample(21, 10)[0] * np.arange(1, 11) + 50
    copies = knockoff_copies.fixed_x(X, True, np.random.default_rng(1))
    R = np.corrcoef(np.hstack([X, copies]).T)
    s = 0.999 * min(1, 2 * np.linalg.eigvalsh(R[:10, :10])[0])
    close(R[10:, 10:], R[:10, :10], 1e-11)
    close(R[:10, 10:], R[:10, :10] - s * np.eye(10), 1e-11)


def test_the_shrunken_covariance_is_ledoit_and_wolf_s():
    from sklearn.covariance import ledoit_wolf

    X = sample(20, 30)[0]
    X /= X.std(0)
    close(knockoff_copies.shrunken_covariance(X), ledoit_wolf(X)[0])


def test_stability_selection_keeps_its_bound():
    estimators = {"stability": {"q": 6, "cutoff": 0.6, "subsamples": 40}}
    results = run(sparse(80, 200, 3, 1), estimators, ["false_positives", "true_positives"], 100)
    assert overall(results, "stability", "false_positives").value <= 36 / (200 * 0.2)
    assert overall(results, "stability", "true_positives").value > 2.8
    close(results.replicates().filter(like="frequency[").sum(axis=1), 6)


@pytest.mark.parametrize("method", ["stability", "knockoff", "multi_split"])
def test_a_selector_s_slopes_are_least_squares(method):
    X, y = sample(200, 8, rho=0.1)
    fit = hd.fit(X, y, method, **({"fdr": 0.4} if method == "knockoff" else {}))
    assert fit.selected[0]
    close(fit.coef[fit.selected], hd.fit(X[:, fit.selected], y).coef)
    assert not fit.coef[~fit.selected].any()


def test_robust_intervals_hold_under_heteroscedastic_noise():
    estimators = {"ols": {}, "hc3": {"method": "ols", "interval": "sandwich"}}
    for kind in ("pairs", "wild"):
        estimators[kind] = {
            "method": "ols",
            "interval": {"kind": f"bootstrap_{kind}", "resamples": 199},
        }
    results = run(sparse(200, 2, 1, 1, noise="heteroscedastic"), estimators, ["coverage"], 1000)
    assert overall(results, "ols", "coverage", term="x1").value < 0.87
    for label in ("hc3", "pairs", "wild"):
        agrees(overall(results, label, "coverage", term="x1"), 0.95, 3)


def test_the_debiased_lasso_covers_where_the_textbook_form_does_not():
    dgp = sparse(80, 120, 10, 1, design={"kind": "equicorrelated", "rho": 0.8}, fixed_design=True)
    textbook = {"method": "debiased_lasso", "df_adjust": False, "nodewise": {"lam0": 0.23}}
    results = run(dgp, {"debiased_lasso": {}, "textbook": textbook}, ["coverage", "fwer"], 300)
    assert overall(results, "debiased_lasso", "coverage", term="active").value > 0.92
    assert overall(results, "debiased_lasso", "fwer").value < 0.12
    assert overall(results, "textbook", "coverage", term="active").value < 0.85


def test_without_penalties_the_debiased_lasso_is_least_squares():
    X, y = sample(30, 5)
    ols = hd.fit(X, y)
    sigma = np.sqrt(((y - ols.predict(X)) ** 2).sum() / 24)
    settings = {"nodewise": {"lam": 0}, "df_adjust": False, "sigma": sigma}
    fit = hd.fit(X, y, "debiased_lasso", **settings)
    close([fit.intercept, *fit.coef], [ols.intercept, *ols.coef])
    close(fit.interval.se[1:], ols.interval.se[1:])
    one = hd.fit(X, y, "debiased_lasso", targets=["x2"], **settings)
    assert list(np.flatnonzero(np.isfinite(one.interval.se))) == [2]
    close(one.coef[1], ols.coef[1])


def test_a_fixed_design_s_nodewise_fits_are_done_once(monkeypatch):
    calls, residuals = [], nodewise.Nodewise.residuals
    monkeypatch.setattr(
        nodewise.Nodewise, "residuals", lambda *given: calls.append(1) or residuals(*given)
    )
    run(sparse(21, 33, 2, 1, fixed_design=True), ["debiased_lasso"], ["mse"], 20, block_size=3)
    assert len(calls) == 1


def test_double_selection_holds_its_size_where_single_selection_does_not():
    dgp = {"n": 100, "design": {"kind": "treatment", "share": 0.8}}
    dgp["beta"] = [0, *(0.6 / np.arange(1, 101) ** 2)]
    single = {"method": "lasso_1se", "keep": ["x1"], "interval": "naive_t", "folds": 3}
    results = run(dgp, {"double_selection": {"targets": ["x1"]}, "single": single}, ["power"], 400)
    assert overall(results, "double_selection", "power", term="x1").value < 0.09
    assert overall(results, "single", "power", term="x1").value > 0.4


def test_the_treatment_design_has_the_covariance_that_it_declares():
    dgp = {"n": 200_000, "p": 4, "design": {"kind": "treatment", "share": 0.6}, "beta": 1}
    process = load_study({"dgp": dgp, "estimators": ["ols"]}).scenarios[0].process
    covariance = process.covariance()
    close(np.cov(process.draw(range(1)).X[0].T), covariance, 0.015)
    close(np.linalg.inv(covariance)[0, 0] * covariance[0, 0], 1 / (1 - 0.6))


ALL = {
    "debiased_lasso": {},
    "multi_split": {"splits": 3},
    "stability": {"subsamples": 7},
    "knockoff": {},
    "double_selection": {"targets": [1, 3]},
    "split": {"method": "lasso", "interval": "split", "adjust": "bh", "columns": [1, 2, 5]},
    "selective": {"method": "lasso", "interval": "selective", "adjust": "holm"},
    "pairs": {"method": "scad", "interval": {"kind": "bootstrap_pairs", "resamples": 19}},
    "wild": {"method": "ridge", "interval": {"kind": "bootstrap_wild", "resamples": 19}},
}


@pytest.mark.parametrize("p", [6, 40])
def test_blocks_and_workers_change_no_bit(p):
    def fits(**settings):
        return run(
            sparse(24, p, 2, 1), ALL, ["fwer"], 7, contrasts={"c": {"x1": 1}}, **settings
        ).replicates()

    together = fits(block_size=7)
    assert together.equals(fits(block_size=1, backend="threading"))
    assert set(together.status) <= {"ok", "warning"}


@pytest.mark.parametrize("label", ALL)
def test_units_do_not_matter(label):
    X, y = sample(60, 6, rho=0.2)
    settings = {"method": label, **ALL[label]}
    scale = 10.0 ** np.arange(-3, 3)
    plain, moved = hd.fit(X, y, **settings), hd.fit((X + 9) * scale, 100 * y + 5, **settings)
    close(moved.coef * scale / 100, plain.coef)
    assert np.array_equal(moved.selected, plain.selected)
    if plain.interval:
        close(moved.interval.lower[1:] * scale / 100, plain.interval.lower[1:], 1e-7)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"method": "knockoff", "kind": "fixed"}, "need 41 rows, not 12"),
        ({"method": "stability", "q": 6}, "half the rows can take at most 5"),
        ({"method": "stability", "cutoff": 0.5}, "cutoff"),
        ({"method": "stability", "screen": 5}, "void its guarantee"),
        ({"method": "multi_split", "selector": "ridge"}, "selector: must select"),
        ({"method": "multi_split", "adjust": "bh"}, "adjusted already"),
        ({"method": "double_selection"}, "targets: is required"),
        ({"method": "double_selection", "targets": "age"}, "targets: unknown column"),
        ({"method": "debiased_lasso", "nodewise": {"lam": 1, "lam0": 1}}, "only one of"),
        ({"method": "ridge", "interval": "split"}, "needs a method that selects"),
        (
            {"method": "forward", "k": 2, "keep": [1, 2], "interval": "selective"},
            "is for the lasso",
        ),
        ({"method": "ols", "interval": "sandwich"}, "no residual df"),
        ({"method": "lasso", "adjust": "holm"}, "needs p-values"),
        (
            {"method": "lasso", "interval": {"kind": "bootstrap_pairs", "retune": True}},
            "both sides",
        ),
        ({"method": "lasso", "keep": [*range(1, 8)], "interval": "split"}, "on half the rows"),
    ],
)
def test_what_cannot_apply_is_refused(settings, words):
    with pytest.raises(hd.InputError, match=words):
        hd.fit(*sample(12, 20), **settings)


def test_knockoffs_are_refused_where_their_matrices_would_be_too_large():
    with pytest.raises(hd.InputError, match="more than the limit of 5,000"):
        run(sparse(200, 20_000, 5, 1), ["knockoff"], ["fdr"], 1)


def test_fit_shows_tests_and_names_the_procedures_for_wide_data():
    X, y = sample(40, 50, rho=0.1)
    frame = pd.DataFrame(X).add_prefix("v").assign(y=y, unit=np.arange(40) // 2)
    frame.to_csv("wide.csv", index=False)
    words = (
        "estimators={lasso:{},debiased_lasso:{},stability:{},halves:{method:lasso,interval:split}}"
    )
    done = cli("fit", "wide.csv", "--response", "y", "--group", "unit", words, "--out", "o")
    assert "Tests and selected columns" in done.stdout
    assert "debiased_lasso assumes few non-zero slopes" in done.stderr
    table = pd.read_csv("o/inference.csv").query("term == 'v0'").set_index("estimator")
    assert table.selected.all() and set(table.index) == {"debiased_lasso", "stability", "halves"}
    assert table.p_adjusted["debiased_lasso"] < 0.05
