"""Large-n, large-p values: against closed forms, published figures and the simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from support import close, overall

import hdreg_sim as hd
from hdreg_sim.study.definition import load_study
from hdreg_sim.theory.asymptotic import Penalty, asymptotic_values
from hdreg_sim.theory.lasso_limit import soft_threshold
from hdreg_sim.theory.ridge_limit import effective_penalty


def limits(kind, lam, intercept=True, **dgp):
    process = load_study({"dgp": dgp, "estimators": ["ols"]}).scenarios[0].process
    with np.errstate(all="ignore"):
        found = asymptotic_values(process, Penalty(kind, np.array(lam, float), True, intercept))
    return {name: np.array([point[name]["all"] for point in found]) for name in found[0]}


def within(results, share, least):
    rows = [own.dropna(subset="asymptotic") for own in (results.summary, results.paths)]
    rows = [row for own in rows for row in own.itertuples()]
    assert len(rows) >= least
    for row in rows:
        assert abs(row.asymptotic - row.value) <= share * abs(row.value), row


@pytest.mark.parametrize("p", [100, 400])
def test_ridge_and_least_squares_are_within_5_percent_of_the_simulation(p):
    study = {
        "dgp": {"n": 200, "p": p, "beta": {"kind": "first", "s": 20, "value": 0.4}},
        "estimators": {
            "ols": {},
            "ridge": {"lam": 50},
            "raw": {"method": "ridge", "lam": 300, "standardize": False, "intercept": False},
        },
        "metrics": ["risk", "mse", "variance", "rmse", "relative_test_error", "df"],
        "sweep": {
            "dgp.design": [
                "gaussian",
                {"kind": "ar1", "rho": 0.7},
                {"kind": "equicorrelated", "rho": 0.5},
                {"kind": "spectrum", "power": 0.5, "rotate": False},
            ]
        },
        "replicates": 200,
        "report": False,
    }
    results = hd.run(study)
    results.summary = results.summary.query("metric != 'risk_bias2'")  # least squares' is 0
    within(results, 0.05, 4 * 3 * 7)


@pytest.mark.parametrize("p", [100, 400])
@pytest.mark.parametrize(
    "dgp",
    [
        {"beta": {"kind": "first", "s": 20, "value": 0.4}},
        {"beta": {"kind": "laplace", "s": 30, "sd": 2, "redraw": True}, "design": "uniform"},
    ],
)
def test_the_lasso_is_within_5_percent_of_the_simulation(p, dgp):
    study = {
        "dgp": {"n": 200, "p": p, **dgp},
        "estimators": {
            "lasso": {"lam": 30},
            "path": {"method": "lasso", "tune": "path", "lam": [40, 15]},
        },
        "metrics": ["mse", "risk", "size", "true_positives", "false_positives", "fdr", "precision"],
        "replicates": 600,
        "report": False,
    }
    within(hd.run(study), 0.05, 21)


def test_isotropic_closed_forms():
    """Hastie, Montanari, Rosset and Tibshirani's theorem 1, and Dobriban and Wager's 1.781."""
    beta = {"kind": "constant", "norm": 1}
    close(limits("none", [0], False, n=100, p=25, beta=beta)["risk"], [0.25 / 0.75])
    close(limits("none", [0], False, n=100, p=400, beta=beta)["risk"], [0.75 + 1 / 3])
    assert np.isnan(limits("none", [0], False, n=100, p=100, beta=beta)["risk"][0])
    redrawn = {"kind": "normal", "sd": 200**-0.5, "redraw": True}
    for slopes, tolerance in ((beta, 5e-4), (redrawn, 5e-3)):
        found = limits("squared", [200], False, n=100, p=200, beta=slopes)
        assert found["relative_test_error"][0] == pytest.approx(1.781, abs=tolerance)


def test_the_lasso_nears_su_bogdan_and_candes_boundary_from_above():
    """Their least FDP at these powers needs slopes of very different sizes, and no noise."""
    beta = [*np.geomspace(1, 1e6, 200), *[0] * 800]
    found = limits("absolute", np.geomspace(3e9, 1, 80), False, n=1000, beta=beta, noise={"sd": 0})
    fdp = np.interp([0.5, 0.75, 0.9], found["true_positive_rate"], found["fdr"])
    assert (fdp < [0.021, 0.084, 0.128]).sum() == 0


@given(st.floats(0, 8), st.floats(0.01, 6))
def test_soft_thresholding_against_integration(mu, a):
    def error(z):
        return (np.sign(mu + z) * max(abs(mu + z) - a, 0) - mu) ** 2 * stats.norm.pdf(z)

    expected = integrate.fixed_quad(np.vectorize(error), -a - mu, a - mu, n=40)[0]
    for low, high in ((-a - mu - 12, -a - mu), (a - mu, a - mu + 20)):
        expected += integrate.fixed_quad(np.vectorize(error), low, high, n=60)[0]
    assert soft_threshold(np.array(mu), np.array(a))[0] == pytest.approx(expected, abs=1e-9)


@given(st.integers(1, 300), st.integers(1, 300), st.floats(-6, 6), st.floats(0, 3))
def test_kappa_solves_its_equation(m, p, log_lam, power):
    eigenvalues, lam = np.arange(1.0, p + 1) ** -power, np.array([10**log_lam, 0])
    for own, kappa in zip(lam, effective_penalty(eigenvalues, m, lam)):
        assert (kappa > 0) == (own > 0 or p > m)
        right = kappa * (eigenvalues / (eigenvalues + kappa)).sum() / m + own / m
        assert kappa == pytest.approx(right, rel=1e-10)


ESTIMATORS = {
    "ols": {},
    "ridge": {"lam": 5},
    "lasso": {"lam": 5},
    "tuned": {"method": "ridge"},
    "by_df": {"method": "ridge", "df": 3},
    "short": {"method": "ols", "columns": [1, 2]},
    "weighted": {"method": "lasso", "lam": 5, "keep": [1]},
    "lar": {"lam": 5},
    "origin": {"method": "ols", "intercept": False},
}


@pytest.mark.parametrize(
    ("override", "known"),
    [
        ("dgp.noise=laplace", {"ols", "ridge", "lasso", "origin"}),
        ("dgp.design.margin=binary", {"ols", "ridge", "lasso"}),
        ("dgp.intercept=1", {"ols", "ridge", "lasso"}),
        ("dgp.design=ar1", {"ols", "ridge", "origin"}),
        ("dgp.design={kind:equicorrelated,margin:binary}", set()),
        ("dgp.design=t", set()),
        ("dgp.fixed_design=true", set()),
        ("dgp.noise=heteroscedastic", set()),
        ("dgp.noise=ar1", set()),
        ("dgp.noise={kind:t,df:2}", set()),
    ],
)
def test_it_is_empty_where_the_assumptions_fail(override, known):
    study = {"dgp": {"n": 40, "p": 10, "beta": "first"}, "estimators": ESTIMATORS, "report": False}
    results = hd.run(study, [override, "replicates=3"])
    assert set(results.summary.dropna(subset="asymptotic").estimator) == known
    assert list(results.summary.columns)[-2:] == ["note", "asymptotic"]
    assert np.isnan(overall(results, "ols", "mse", term="x1").asymptotic)


def test_it_is_empty_for_another_selection_and_for_a_signal_that_varies_much():
    estimators = {"tested": {"method": "lasso", "lam": 9, "interval": "split"}, "lasso": {"lam": 9}}
    beta = {"kind": "normal", "s": 2, "redraw": True}
    study = {"dgp": {"n": 40, "p": 9, "beta": beta}, "estimators": estimators, "report": False}
    changes = ["replicates=3", "metrics=[size,relative_risk]", "dgp.noise={sd:1},{snr:1}"]
    found = hd.run(study, changes).summary.dropna(subset="asymptotic")
    assert found[["scenario", "estimator", "metric"]].to_numpy().tolist() == [[1, "lasso", "size"]]
