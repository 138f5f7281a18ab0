"""Our tuning rules on a user's method give what they give on the same method of ours."""

import numpy as np
import pytest
from external_support import DGP, SLOPES, run, same_summary, write
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsRegressor
from support import close, overall, sample

import hdreg_sim as hd
from hdreg_sim.fitting.rules import RULES

CODE = """
import warnings

def ridge(X, y, penalty, times=1):
    n, p = X.shape
    Z = (X - X.mean(0)) / X.std(0)
    A = Z.T @ Z + n * penalty * times * np.eye(p)
    b = np.linalg.solve(A, Z.T @ y) / X.std(0)
    df = np.trace(np.linalg.solve(A, Z.T @ Z))
    return {"coef": b, "intercept": y.mean() - X.mean(0) @ b, "df": df}

def ridge_path(X, y, penalty, times=1):
    fits = [ridge(X, y, one, times) for one in penalty]
    return {key: [fit[key] for fit in fits] for key in fits[0]}

def without_df(X, y, penalty):
    return {**ridge(X, y, penalty), "df": None}

def own_cv(X, y, folds, penalties):
    def error(penalty):
        total = 0
        for fold in set(folds):
            fit, held = ridge(X[folds != fold], y[folds != fold], penalty), folds == fold
            total += ((y[held] - fit["intercept"] - X[held] @ fit["coef"]) ** 2).sum()
        return total
    return ridge(X, y, min(penalties, key=error))

def moody(X, y, penalty):
    if penalty == 1 and len(y) < 40 and y.max() > 7:
        raise ValueError("in a fold")
    if y.min() < -5:
        warnings.warn("careful")
    return ridge(X, y, penalty) if penalty else np.full(X.shape[1], np.nan)

def telling(X, y, penalty):
    return {**ridge(X, y, penalty), "penalty": 40 * penalty, "n_selected": 4}

def by_name(X, y, size, loss):
    return np.where(np.arange(X.shape[1]) < size, [2, 1, 5, 5], 0) * (loss == "right")
"""
PENALTIES = [4, 1, 0.25, 0.0625, 0.015625, 2**-10]
OURS = {"method": "ridge", "lam": [40 * penalty for penalty in PENALTIES]}
THEIRS = {"_target_": "own.ridge", "tune_over": {"penalty": PENALTIES}}
WHOLE = {**THEIRS, "_target_": "own.ridge_path", "whole_path": True}
METRICS = ["bias", "variance", "mse", "risk", "df", "edge_rate"]
# Ours takes a shortcut to the leave-one-out error, which holds the columns' scales fixed.
SCORING = [name for name, rule in RULES.items() if rule.score and name != "loo"]


@pytest.fixture(autouse=True)
def code(in_a_scratch_folder):
    write(CODE)


@pytest.mark.parametrize("rule", SCORING)
def test_a_ridge_of_ten_lines_is_ours_under_every_rule(rule):
    own = {"cv_1se": {"folds": 4}, "holdout": {"holdout": 0.4}, "aic": {"sigma": 2}}.get(rule, {})
    estimators = {"ours": OURS, "theirs": THEIRS, "whole": WHOLE}
    results = run({k: {**v, "tune": rule, **own} for k, v in estimators.items()}, metrics=METRICS)
    same_summary(results, "theirs", "ours")
    same_summary(results, "whole", "ours")
    fits = results.replicates()
    close(40 * fits.query("estimator == 'theirs'").penalty, fits.query("estimator == 'ours'").lam)


def test_leave_one_out_is_a_fold_for_each_row():
    estimators = {"ours": {**OURS, "folds": 40}, "theirs": {**THEIRS, "tune": "loo"}}
    same_summary(run(estimators, replicates=5), "theirs", "ours")


def test_the_folds_that_it_is_given_are_ours():
    theirs = {"_target_": "own.own_cv", "penalties": PENALTIES}
    same_summary(run({"ours": OURS, "theirs": theirs}), "theirs", "ours")


@pytest.mark.parametrize("settings", [THEIRS, WHOLE], ids=["by point", "whole"])
def test_a_path_is_kept(settings):
    results = run({"ours": {**OURS, "tune": "path"}, "theirs": {**settings, "tune": "path"}})
    paths = results.paths.set_index("estimator")
    assert set(paths.parameter["theirs"]) == {"penalty"}
    close(40 * paths["at"]["theirs"], paths["at"]["ours"])
    close(paths.value["theirs"], paths.value["ours"], 1e-9)


@pytest.mark.parametrize("settings", [THEIRS, WHOLE], ids=["by point", "whole"])
@pytest.mark.parametrize("retune", [False, True])
def test_the_bootstrap_holds_or_redoes_the_tuning(settings, retune):
    more = {"folds": 3, "interval": {"kind": "bootstrap_basic", "resamples": 19, "retune": retune}}
    estimators = {"ours": {**OURS, **more}, "theirs": {**settings, **more}}
    same_summary(run(estimators, metrics=["width"], replicates=3), "theirs", "ours")


@pytest.mark.parametrize("settings", [THEIRS, WHOLE], ids=["by point", "whole"])
def test_several_arguments_try_every_combination(settings):
    both = {**settings, "tune_over": {"penalty": [1, 0.1, 0.01], "times": [4, 2, 1]}}
    lam = [40 * a * b for a in (1, 0.1, 0.01) for b in (4, 2, 1)]
    results = run({"ours": {"method": "ridge", "lam": lam}, "theirs": both})
    same_summary(results, "theirs", "ours")
    theirs = results.replicates(estimator="theirs")
    close(40 * theirs.penalty * theirs.times, results.replicates(estimator="ours").lam)


def test_words_are_recorded_by_position_and_our_names_are_avoided():
    lists = {"size": [1, 2, 3], "loss": ["wrong", "right"]}
    results = run({"mine": {"_target_": "own.by_name", "tune_over": lists}}, metrics=["tuning"])
    assert overall(results, "mine", "tuned_size").value == 2
    assert overall(results, "mine", "loss_position").value == 2
    assert "df" not in set(results.summary.metric)


def test_a_class_is_tuned_as_scikit_learn_would():
    X, y = sample(40, 3)
    folds, counts = np.arange(40) % 4, [20, 10, 5, 2, 1]
    theirs = GridSearchCV(
        KNeighborsRegressor(),
        {"n_neighbors": counts},
        cv=PredefinedSplit(folds),
        scoring="neg_mean_squared_error",
    ).fit(X, y)
    target = "sklearn.neighbors.KNeighborsRegressor"
    ours = hd.fit(X, y, _target_=target, tune_over={"n_neighbors": counts}, folds=folds)
    close(ours.path.score, -theirs.cv_results_["mean_test_score"])
    close(ours.predict(X + 1), theirs.predict(X + 1))


def test_a_pipeline_s_step_and_a_path_without_coefficients():
    steps = ["sklearn.preprocessing.StandardScaler", "sklearn.linear_model.Ridge"]
    pipeline = {
        "_target_": "sklearn.pipeline.make_pipeline",
        "_args_": [{"_target_": step} for step in steps],
        "tune_over": {"ridge__alpha": OURS["lam"]},
    }
    near = {"_target_": "sklearn.neighbors.KNeighborsRegressor"}
    estimators = {
        "ours": {**OURS, "tune": "validation"},
        "theirs": {**pipeline, "tune": "validation"},
        "path": {**near, "tune_over": {"n_neighbors": [9, 2]}, "tune": "path"},
        "two": {**near, "n_neighbors": 2},
    }
    results = run(estimators, metrics=["mse", "risk"], replicates=4)
    same_summary(results, "theirs", "ours")
    close(
        results.paths.query("metric == 'risk'").value.iloc[1], overall(results, "two", "risk").value
    )


def test_a_failure_in_a_fold_is_charged_to_its_replicate_and_nan_cannot_win():
    moody = {"_target_": "own.moody", "tune_over": {"penalty": [1, 0.1, 0]}}
    results = run({"ours": {"method": "ridge", "lam": [40, 4]}, "theirs": moody}, replicates=30)
    theirs, ours = (results.replicates(estimator=label) for label in ("theirs", "ours"))
    largest = np.array([hd.replay(results.folder, r + 1).y.max() for r in range(30)])
    assert list(theirs.status == "error") == list(largest > 7)
    assert set(theirs.status) == {"ok", "warning", "error"}
    close(theirs[SLOPES][largest <= 7], ours[SLOPES][largest <= 7])


def test_a_rule_says_what_it_lacks():
    with pytest.raises(hd.RunError, match="needs it to return 'df'"):
        run({"mine": {**THEIRS, "_target_": "own.without_df", "tune": "bic"}})
    near = {
        "_target_": "sklearn.neighbors.KNeighborsRegressor",
        "tune_over": {"n_neighbors": [3, 2]},
    }
    with pytest.raises(hd.RunError, match="no fit that it could score"):
        run({"mine": {**near, "tune": "oracle_mse"}}, replicates=2)
    with pytest.raises(hd.InputError, match="needs a function that returns 'df'"):
        run({"mine": {**near, "tune": "bic"}})


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"tune_over": [1, 2]}, "lists of values by argument"),
        ({"tune_over": {"penalty": []}}, "tune_over.penalty: has no values"),
        ({"tune_over": {"lam": [1, 2]}}, "unexpected keyword argument 'lam'"),
        ({"penalty": 1}, "both set and under tune_over"),
        ({"tune": "cvv"}, "Did you mean 'cv'"),
        ({"tune": "bic", "folds": 5}, "folds: has no effect"),
        ({"tune": "path", "tune_over": {"penalty": [2, 1], "times": [2, 1]}}, "one parameter"),
        ({"tune_over": {"penalty": range(400), "times": range(400)}}, "limit"),
    ],
)
def test_bad_settings_are_refused(changes, words):
    with pytest.raises(hd.InputError, match=words):
        run({"mine": {**THEIRS, **changes}})


def test_columns_and_real_data():
    estimators = {"ours": {**OURS, "columns": [1, 3]}, "theirs": {**THEIRS, "columns": [1, 3]}}
    same_summary(run(estimators, dgp={**DGP, "fixed_design": True}), "theirs", "ours")
    data = hd.prostate()
    ours = {"method": "ridge", "lam": [67 * penalty for penalty in PENALTIES]}
    found = hd.compare(
        data, response="lpsa", train_column="train", estimators={"ours": ours, "theirs": THEIRS}
    )
    close(*found.estimators.error)
    curves = found.tables["cv_curves"].set_index("estimator")
    close(curves.score["theirs"], curves.score["ours"])


def test_another_target_is_tuned_too_and_its_numbers_keep_clear_of_the_chosen_value():
    sweep = {"estimators.mine._target_": ["own.ridge", "own.telling"]}
    settings = {"sweep": sweep, "common_random_numbers": True}
    results = run({"mine": {**THEIRS, "folds": 3}}, **settings)
    first, second = (results.replicates(scenario=number) for number in (1, 2))
    assert first.penalty.nunique() > 1 and first.penalty.equals(second.penalty)
    close(second.penalty_returned, 40 * second.penalty)


def test_real_data_takes_a_tuned_model_without_coefficients():
    near = {
        "_target_": "sklearn.neighbors.KNeighborsRegressor",
        "tune_over": {"n_neighbors": [9, 3]},
    }
    found = hd.compare(
        hd.prostate(), response="lpsa", train_column="train", estimators={"near": near}
    )
    assert (found.folder / "report.html").exists() and found.coefficients.lower.isna().all()
