"""What a plug-in returns is treated as our own methods' results are."""

from pathlib import Path

import numpy as np
import pytest
from external_support import DGP, SLOPES, run, same_summary, write
from scipy import stats
from support import cli, close, overall, row, sample, study_file

import hdreg_sim as hd

CODE = """
from scipy import stats

def solved(X, y):
    D = np.insert(X, 0, 1, axis=1)
    b, df = np.linalg.lstsq(D, y)[0], len(y) - D.shape[1]
    s = np.sqrt(((y - D @ b) ** 2).sum() / df)
    return b, s * np.sqrt(np.diag(np.linalg.inv(D.T @ D))), df, s

def with_se(X, y):
    b, se, df, s = solved(X, y)
    return {"coef": b[1:], "intercept": b[0], "se": se, "se_df": df, "sigma": s, "df": len(b) - 1}

def normal(X, y):
    b, se, df, s = solved(X, y)
    return {"coef": b, "se": se[1:]}

def with_limits(X, y, level):
    b, se, df, s = solved(X, y)
    half = stats.t.ppf((1 + level) / 2, df) * se
    return {"coef": b, "lower": b - half, "upper": b + half}

def tests_only(X, y):
    b, se, df, s = solved(X, y)
    p = 2 * stats.t.sf(abs(b / se), df)
    return {"p_value": p, "selected": p[1:] < 0.05}

def never_rejects(X, y):
    return {**with_se(X, y), "p_value": np.ones(X.shape[1])}

def numbers(X, y):
    found = {"coef": solved(X, y)[0], "selected": [1, 0, 1, 0], "first": y[0], "lam": 7}
    return {**found, "rare": 1 if y[0] > 3 else None}

def returning(X, y, value):
    return value

def spy(X, y, folds, truth, level):
    assert truth["beta"] is not None and set(truth) == {"beta", "intercept", "sigma", "covariance"}
    return {
        "coef": truth.beta, "intercept": truth.intercept, "sd": truth.sigma, "at_level": level,
        "between": truth.covariance[0, 1], "count": folds.max(), "least": folds.min(),
    }

def own_count(X, y, folds=3):
    return {"coef": np.zeros(X.shape[1]), "count": folds}
"""
INTERVALS = ["bias", "mse", "risk", "coverage", "width", "power"]


@pytest.fixture(autouse=True)
def code(in_a_scratch_folder):
    write(CODE)


def test_standard_errors_give_the_summary_of_least_squares():
    estimators = {"ols": {}, "mine": {"_target_": "own.with_se"}}
    results = run(estimators, metrics=[*INTERVALS, "model_se", "df"], noise_variance=True)
    same_summary(results, "mine", "ols")
    assert overall(results, "mine", "df").value == 4  # once, although it is listed and returned


@pytest.mark.parametrize("how", [{"interval": {"level": 0.7}}, {"level": 0.7}])
def test_limits_are_at_the_level_that_is_reported(how):
    estimators = {
        "ols": {"interval": {"level": 0.7}},
        "mine": {"_target_": "own.with_limits", **how},
    }
    results = run(estimators, metrics=INTERVALS)
    same_summary(results, "mine", "ols")
    assert results.plan[0].estimators["mine"].level == 0.7


def test_errors_alone_give_normal_limits_and_none_for_what_they_omit():
    results = run(
        {"mine": {"_target_": "own.normal"}}, metrics=["coverage"], contrasts={"c": {"x1": 1}}
    )
    fits = results.replicates()
    close(fits["upper[x2]"], fits.x2 + stats.norm.ppf(0.975) * fits["se[x2]"])
    close(fits["p_value[x3]"], 2 * stats.norm.sf(abs(fits.x3 / fits["se[x3]"])))
    assert set(results.summary.term) == {*SLOPES, "all", "active", "inactive"}


def test_a_method_that_only_tests_has_power_and_a_selection_and_no_mse():
    estimators = {"ols": {}, "mine": {"_target_": "own.tests_only"}}
    results = run(estimators, metrics=["power", "size", "mse"])
    same_summary(results, "mine", "ols", but=["size", "mse"])
    close(overall(results, "mine", "size").value, 4 * overall(results, "ols", "power").value)
    assert np.isnan(overall(results, "mine", "mse").value)


def test_power_is_that_of_its_own_p_values():
    results = run({"mine": {"_target_": "own.never_rejects"}}, metrics=["power"])
    assert overall(results, "mine", "power").value == 0


def test_other_numbers_are_stored_and_summarised_beside_ours_of_the_same_name():
    for estimators in (["lasso", {"mine": {"_target_": "own.numbers"}}],) * 2:
        results = hd.load(run(estimators, metrics=["fdr"]).folder)
        estimators.reverse()
        first = results.replicates(estimator="mine")["first"]
        found = overall(results, "mine", "first")
        close([found.value, found.mcse], [first.mean(), first.sem()])
        assert overall(results, "mine", "fdr").value == 0.5
        assert overall(results, "mine", "lam").value == 7
        assert list(results.summary.query("estimator == 'lasso'").metric) == ["fdr"]


def test_a_number_that_is_returned_now_and_then_does_not_depend_on_the_blocks():
    def summary(size):
        results = run({"mine": {"_target_": "own.numbers"}}, block_size=size)
        assert 0 < results.replicates().rare.count() < 20
        rare = overall(results, "mine", "rare")
        assert (rare.value, rare.note) == (1, "over the replicates that have a value")
        return (results.folder / "summary.csv").read_bytes()

    assert summary(1) == summary(20)


def test_the_report_shows_them():
    estimators = {"ols": {}, "mine": {"_target_": "own.with_se"}}
    printed = cli(
        study_file(estimators=estimators, metrics=["coverage"], report=True), "--out", "o"
    )
    assert "sigma" in printed.stdout and "the estimator's own interval" in printed.stdout
    assert list(Path("o/figures").glob("*zip*.png"))


def test_a_single_fit_has_them():
    X, y = sample(30, 3)
    mine, ols = hd.fit(X, y, _target_="own.with_se"), hd.fit(X, y)
    for name in ("lower", "upper", "se", "p_value"):
        close(getattr(mine.interval, name), getattr(ols.interval, name))
    close(mine.sigma**2, ((y - ols.predict(X)) ** 2).sum() / 26)
    with pytest.raises(hd.InputError, match="only a simulation has"):
        hd.fit(X, y, _target_="own.spy")


ZEROS = [0, 0, 0, 0]


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (None, "returned nothing"),
        ([1, 2], "'coef' has 2 values, not 4 or 5"),
        ({"beta": 1}, "no 'coef'"),
        ({"coefs": ZEROS}, "'coefs'. Did you mean 'coef'"),
        ({"coef": ZEROS, "Intercept": 1}, "Did you mean 'intercept'"),
        ({"coef": ZEROS, "pvalue": ZEROS}, "Did you mean 'p_value'"),
        ({"coef": [0, *ZEROS], "intercept": 1}, "'coef' has 5 values, not 4"),
        ({"coef": [[0, 0], [0, 0]]}, "'coef' has 2 x 2 values"),
        ({"coef": ZEROS, "se": [1, 1]}, "'se' has 2 values, not 4 or 5"),
        ({"coef": ZEROS, "se": [1, 1, 1, -1]}, "negative"),
        ({"coef": ZEROS, "se_df": 3}, "'se_df' needs 'se'"),
        ({"coef": ZEROS, "lower": ZEROS}, "go together"),
        ({"coef": ZEROS, "lower": [1, 1, 1, 1], "upper": ZEROS}, "above"),
        ({"coef": ZEROS, "p_value": [2, 0, 0, 0]}, "between 0 and 1"),
        ({"coef": ZEROS, "selected": [1, 2, 3, 4]}, "true or false"),
        ({"coef": ZEROS, "weights": ZEROS}, "'weights' has 4 values, not 1"),
        ({"coef": ZEROS, "name": "mine"}, "'name' is not made of numbers"),
        *(
            ({"coef": ZEROS, name: 1}, f"'{name}', which is one")
            for name in ("rss", "mse", "status")
        ),
    ],
)
def test_a_wrong_form_is_named_with_the_right_ones(value, words):
    with pytest.raises(hd.RunError, match=words) as caught:
        run({"mine": {"_target_": "own.returning", "value": value}}, replicates=2)
    assert "estimator 'mine'" in str(caught.value)
    assert "or 5 with the intercept first); se_df; selected" in str(caught.value)


def test_it_is_given_what_it_asks_for():
    dgp = {**DGP, "noise": {"sd": 3}}
    estimators = {
        "all": {"_target_": "own.spy"},
        "some": {"_target_": "own.spy", "columns": [1, 3], "study_folds": 4},
        "own": {"_target_": "own.own_count", "folds": 6},
    }
    results = run(estimators, dgp=dgp)
    fits = results.replicates().query("replicate == 1")
    names = ["intercept", *SLOPES, "sd", "at_level", "between", "count", "least"]
    close(row(fits, estimator="all")[names], [1, 2, 1, 0, 0, 3, 0.95, 0.5, 10, 1])
    close(row(fits, estimator="some")[names], [1, 2, 0, 0, 0, 3, 0.95, 0.25, 4, 1])
    assert row(fits, estimator="own")["count"] == 6


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"_target_": "own.normal", "study_folds": 5}, "study_folds: has no effect"),
        ({"_target_": "own.spy", "study_folds": 50}, "study_folds: folds = 50 is more than"),
        ({"_target_": "own.with_limits", "level": 0.5, "interval": {"level": 0.9}}, "differ"),
        ({"_target_": "own.py::normal"}, "write module.function"),
    ],
)
def test_bad_settings_are_refused(settings, words):
    with pytest.raises(hd.InputError, match=words):
        run({"mine": settings})


def test_listing_a_returned_number_gets_a_hint():
    with pytest.raises(hd.InputError, match="without being listed"):
        run({"mine": {"_target_": "own.numbers"}}, metrics=["first"])
