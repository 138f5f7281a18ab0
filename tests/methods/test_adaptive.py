"""The adaptive lasso, the garrote and the scaled lasso."""

import numpy as np
import pytest
from hypothesis import given
from methods_support import awkward, standardised
from scipy.stats import norm
from support import MODERN, close, kkt_violation, modern, overall, sample

import hdreg_sim as hd


@pytest.mark.parametrize("name", MODERN)
@pytest.mark.parametrize(("method", "block"), [("adaptive_lasso", "adaptive"), ("garrote",) * 2])
def test_paths_and_cross_validation_are_r_s(name, method, block):
    X, y, expected, folds = modern(name, block)
    pilot = {"method": "ridge", "lam": expected["pilot_lam"]} if expected["pilot_lam"] else "ols"
    path = hd.fit(X, y, method, pilot=pilot, lam=expected["lam"], folds=folds).path
    close(path.coef * X.std(0), expected["coef"] * X.std(0))
    close(path.intercept, expected["intercept"])
    if "cv_mse" in expected:
        close(path.score, expected["cv_mse"])


def test_the_usual_pilot_is_ridge_by_gcv_and_a_zero_leaves_its_column_out():
    X, y = sample(30, 8)
    for pilot, own in (
        (None, {"method": "ridge", "tune": "gcv"}),
        *[({"method": "lasso", "lam": 20},) * 2],
    ):
        slopes = np.abs(hd.fit(X, y, **own).coef * X.std(0))
        seen = np.flatnonzero(slopes)
        expected = hd.fit(X[:, seen], y, "lasso", lam=3, penalty_weights=slopes[seen] ** -2.0)
        found = hd.fit(X, y, "adaptive_lasso", lam=3, power=2, pilot=pilot)
        close(found.coef[seen], expected.coef)
    assert len(seen) < 8 and not np.delete(found.coef, seen).any()


@given(awkward())
def test_the_garrote_meets_its_optimality_conditions(data):
    X, y = data
    Z, sd = standardised(X)
    pilot = hd.fit(X, y, "ridge", lam=2).coef * sd
    path = hd.fit(X, y, "garrote", pilot={"lam": 2}, points=15, tune="naive").path
    scale = max(np.abs(2 * pilot * (Z.T @ y)).max(), 1e-6)
    for lam, intercept, coef in zip(path.values["lam"], path.intercept, path.coef):
        assert (coef * pilot >= 0).all()
        gradient = 2 * pilot * (Z.T @ (y - intercept - X @ coef)) - lam
        assert np.where(coef != 0, np.abs(gradient), gradient).max() < 1e-8 * scale


def test_any_estimator_can_be_the_pilot():
    dgp = {"n": 30, "beta": [2, 1, 0, 0]}
    pilots = {"ols": "ols", "theirs": {"_target_": "sklearn.linear_model.LinearRegression"}}
    pilots |= {"tuned": "lasso", "labelled": {"method": "pls", "folds": [0, 1, 2] * 10}}
    pilots["nested"] = "adaptive_lasso"
    estimators = {k: {"method": "garrote", "pilot": v, "folds": 3} for k, v in pilots.items()}
    study = {"dgp": dgp, "estimators": estimators, "replicates": 4, "report": False}
    results, singly = (hd.run(study, ["backend=sequential", f"block_size={b}"]) for b in (4, 1))
    assert results.replicates().equals(singly.replicates())
    assert (results.replicates().status == "ok").all()
    close(overall(results, "theirs", "mse").value, overall(results, "ols", "mse").value)


def test_a_pilot_without_slopes_fails_the_fit():
    pilot = {"_target_": "sklearn.neighbors.KNeighborsRegressor"}
    with pytest.warns(UserWarning, match="the pilot failed or had no slopes"):
        assert hd.fit(*sample(30, 3), "garrote", pilot=pilot, lam=1).status == "unfinished"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"power": -1}, "power"),
        ({"pilot": "rigde"}, "pilot: unknown method 'rigde'"),
        ({"pilot": {"tune": "path"}}, "pilot: needs one fit"),
        ({"pilot": {"method": "ols", "interval": "none"}}, "pilot: has no use"),
        ({"pilot": {"folds": 5}}, "pilot.folds: has no effect"),
        ({"pilot": {"method": "pcr", "k": 9}}, "pilot: k cannot be more"),
        ({"pilot": {"keep": [1]}, "screen": 2}, "cannot have 'keep'"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, words):
    with pytest.raises(hd.InputError, match=words):
        hd.fit(*sample(30, 3), "adaptive_lasso", **settings)


@pytest.mark.parametrize("name", MODERN)
def test_the_scaled_lasso_is_scalreg_s(name):
    X, y, expected, _ = modern(name, "scaled")
    fit = hd.fit(X, y, "scaled_lasso", lam0=expected["lam0"])
    close(fit.coef * X.std(0), expected["coef"] * X.std(0))
    close(fit.sigma, expected["sigma"])


def test_the_usual_lam0_solves_its_equation():
    level = hd.fit(*sample(50, 200), "scaled_lasso").fields["lam0"] / np.sqrt(2 / 50)
    close(level, -norm.ppf((level**4 + 2 * level**2) / 200))


@given(awkward())
def test_the_scaled_lasso_is_the_lasso_at_its_own_sigma(data):
    X, y = data
    path = hd.fit(X, y, "scaled_lasso", lam0=[5, 0.8, 0.3, 0.1, 0.01], tune="naive").path
    for i, lam0 in enumerate(path.values["lam0"]):
        sigma = np.sqrt(np.mean((y - path.intercept[i] - X @ path.coef[i]) ** 2))
        assert abs(path.values["sigma"][i] - sigma) <= 1e-8 * y.std() + 1e-14
        assert (
            kkt_violation(X, y, path.intercept[i], path.coef[i], 2 * len(y) * lam0 * sigma) < 1e-8
        )


def test_noise_variance_reports_its_own_sigma():
    study = {"dgp": {"n": 40, "p": 60, "beta": "first"}, "estimators": ["scaled_lasso"]}
    results = hd.run({**study, "noise_variance": True, "replicates": 20, "report": False})
    bias = overall(results, "scaled_lasso", "bias", term="sigma2").value
    close(bias, (results.replicates().sigma ** 2).mean() - 1)
