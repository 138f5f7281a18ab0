"""The prediction errors of `fit`, and how they are shown."""

import numpy as np
import pandas as pd
import pytest
from support import INPUTS, cli, close, row, sample

import hdreg_sim as hd


def compare(data, **settings):
    return hd.compare(data, **{"response": "y", "report": False, **settings})


def frame(n, p, seed=0):
    X, y = sample(n, p, seed)
    return pd.DataFrame(X).add_prefix("v").assign(y=y)


def test_groups_stay_together_in_inner_and_outer_folds():
    data = pd.read_csv(INPUTS / "specimens.csv")
    leaky = compare(data, exclude="specimen", estimators=["ridge"])
    assert leaky.estimators.error[0] < 0.2 and any("--group" in note for note in leaky.notes)
    grouped = compare(data, group="specimen", estimators=["ridge"], outer_folds=20)
    assert grouped.estimators.error[0] > 0.9 * data.y.var(ddof=0)  # y is noise
    X, labels = data.drop(columns=["specimen", "y"]), data.specimen
    by_labels = hd.fit(X, data.y, "ridge", folds=labels).path.score
    for settings in ({"folds": 20}, {"tune": "loo"}):
        close(hd.fit(data, "y", "ridge", group="specimen", **settings).path.score, by_labels)
    held = hd.fit(data, "y", "ridge", group="specimen", tune="holdout")
    assert held.path.score.min() > 0.3 * data.y.var()
    with pytest.raises(hd.InputError, match="more than the 20 groups"):
        hd.fit(data, "y", "ridge", group="specimen", folds=21)


def test_no_cores_is_refused_before_any_work(tmp_path):
    out = tmp_path / "out"
    with pytest.raises(hd.InputError, match="n_jobs: must not be 0"):
        compare(frame(20, 2), n_jobs=0, out=out)
    with pytest.raises(hd.InputError, match="n_jobs: must not be 0"):
        hd.run("collinear", ["hydra.launcher.n_jobs=0"], out=out)
    assert not out.exists()


def test_the_printed_result_is_whole():
    data = frame(41, 3).assign(y=lambda own: np.exp(own.y))
    data.loc[3, "v0"] = np.nan
    data.to_csv("data.csv", index=False)
    words = ["estimators={ols:{},pcr:{k:3}}", "outer_folds=40", "report=false", "--out", "out"]
    done = cli("fit", "data.csv", "--formula", "log(y) ~ .", *words)
    said = " ".join(done.stdout.split())
    assert "from 40 rows" in said and "predicting log(y)" in said
    assert "are of log(y)" in done.stderr
    lines = [line for line in done.stdout.splitlines() if line.startswith(("ols ", "pcr "))]
    assert len(lines) == 2 and all("*" in line for line in lines)  # they are the same fit
    results, y = hd.load("out"), np.log(data.y.drop(3))
    assert "(the mean alone)" in said
    close(results.manifest["data"]["mean_only"][0], y.var() * 40 / 39)
    held = results.tables["held_out"]
    close(held.observed, np.log(data.y)[held.row - 1])


def test_the_standard_error_of_a_cross_validated_error_does_not_run_small():
    """Against the spread, over samples, of its distance from the error that it estimates."""
    from hdreg_sim.analysis.comparison import HeldOut

    rng, labels = np.random.default_rng(0), np.arange(100) % 5
    errors, standard_errors = [], []
    for _ in range(600):
        X, y = rng.normal(size=(100, 40)), rng.normal(size=100)
        predicted = np.empty(100)
        for held in (labels == fold for fold in range(5)):
            predicted[held] = X[held] @ np.linalg.lstsq(X[~held], y[~held])[0]
        squares = (y - predicted) ** 2
        errors.append(squares.mean())
        standard_errors.append(HeldOut("", y, {}, y, np.arange(100), 5).standard_error(squares))
    assert 0.8 < np.std(errors) / np.mean(standard_errors) < 1.1


def test_a_test_set_s_errors_have_the_plain_standard_error():
    train, test = frame(40, 3), frame(25, 3, seed=1)
    found = compare(train, test_file=test, estimators=["ols"])
    squares = (test.y - found.fits["ols"].predict(test)) ** 2
    close(row(found.estimators, estimator="ols").error_se, squares.sem())
    assert list(found.tables["held_out"].row) == list(range(1, 26))


def test_test_rows_of_one_group_count_as_one_and_a_shared_group_is_named():
    data = pd.read_csv(INPUTS / "specimens.csv")
    found = compare(data.head(40), test_file=data.tail(21), group="specimen", estimators=["ridge"])
    squares = (data.y.tail(21) - found.fits["ridge"].predict(data.tail(21))) ** 2
    close(found.estimators.error_se, squares.groupby(data.specimen).mean().sem())
    assert any("groups S13 have training and test rows" in note for note in found.notes)
