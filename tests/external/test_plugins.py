from pathlib import Path

import numpy as np
import pytest
from support import agrees, cli, close, overall, row

import hdreg_sim as hd

CODE = """\
import os, warnings
import numpy as np
from helper import SHRINK

def shrunk(X, y, by=1):
    b = np.linalg.lstsq(np.insert(X, 0, 1, axis=1), y)[0]
    X[:] = 0
    return b[0], b[1:] * SHRINK * by

def noisy(X, y, rng):
    return rng.normal(size=X.shape[1]) + np.random.normal()

def moody(X, y):
    if y[0] > 3:
        raise ValueError("too large")
    if y[1] > 3:
        warnings.warn("careful")
    return np.full(X.shape[1], np.inf if y[2] > 3 else 0.0)

def broken(X, y):
    return 1 / 0

def crash(X, y):
    os._exit(1)

def signs(rng, n, p):
    return rng.choice([-1.0, 1.0], (n, p))

def l1_error(b, beta):
    return np.abs(b - beta).sum()
"""
STUDY = "replicates: 40\nreport: false\ndgp: {n: 30, beta: [2, 1, 0]}\nestimators:\n  ols: {}\n"


@pytest.fixture
def study():
    def write(more):
        Path("own").mkdir(exist_ok=True)
        Path("own/mine.py").write_text(CODE)
        Path("own/helper.py").write_text("SHRINK = 0.5\n")
        Path("own/study.yaml").write_text(STUDY + more)
        return "own/study.yaml"

    return write


def slopes(results, label):
    return results.replicates(estimator=label)[["x1", "x2", "x3"]].to_numpy()


def test_functions_regressors_and_pipelines(study):
    file = study("""\
  shrunk: {_target_: mine.shrunk, by: 2}
  noisy: {_target_: mine.noisy}
  ridge: {lam: 3}
  piped:
    _target_: sklearn.pipeline.make_pipeline
    _args_:
      - {_target_: sklearn.preprocessing.StandardScaler}
      - {_target_: sklearn.linear_model.Ridge, alpha: 3}
  trees: {_target_: sklearn.ensemble.ExtraTreesRegressor, n_estimators: 2, columns: [1, 2]}
metrics: [mse, size, {_target_: mine.l1_error}]
""")
    results = hd.run(file, ["backend=threading"], out="threads")
    close(slopes(results, "shrunk"), slopes(results, "ols"))
    close(slopes(results, "piped"), slopes(results, "ridge"))
    assert len(np.unique(slopes(results, "noisy"))) == 120
    close(
        overall(results, "ols", "l1_error").value,
        np.abs(slopes(results, "ols") - [2, 1, 0]).sum(1).mean(),
    )
    assert np.isnan(overall(results, "trees", "mse").value)
    assert 0.5 < overall(results, "trees", "risk").value < 5
    cli("threads/config.yaml", "backend=loky", "n_jobs=2", "block_size=3", "--out", "processes")
    assert Path("threads/summary.csv").read_bytes() == Path("processes/summary.csv").read_bytes()


def test_changed_code_is_refitted_and_old_fits_are_kept(study):
    file = study("  shrunk: {_target_: mine.shrunk}\nbackend: sequential\n")
    before = slopes(hd.run(file, out="out"), "shrunk")
    Path("own/helper.py").write_text("SHRINK = 1.5\n")
    after = hd.run(file, out="out")
    close(slopes(after, "shrunk"), 3 * before)
    assert after.manifest["fits_computed"] == 40
    Path("own/helper.py").write_text("SHRINK = 0.5\n")
    assert hd.run(file, out="out").manifest["fits_computed"] == 0


def test_a_function_as_the_design(study):
    overrides = [
        "dgp.design._target_=mine.signs",
        "dgp.n=200",
        "replicates=300",
        "metrics=[risk,pve]",
        "backend=threading",
    ]
    results = hd.run(study(""), overrides)
    assert set(hd.replay(results.folder).X.ravel()) == {-1, 1}
    agrees(overall(results, "ols", "risk"), 4 / 196)
    agrees(overall(results, "ols", "pve"), 1 - (1 + 4 / 196) / 6)


def test_failures_are_results(study):
    results = hd.run(
        study("  moody: {_target_: mine.moody}\n"),
        ["replicates=120", "backend=threading"],
        out="out",
    )
    fits = results.replicates(estimator="moody")
    drawn = np.array([hd.replay("out", r).y[:3] for r in range(1, 121)]) > 3
    expected = np.select(
        [drawn[:, 0], drawn[:, 2], drawn[:, 1]], ["error", "not_finite", "warning"], "ok"
    )
    assert list(fits.status) == list(expected)
    failed = int((drawn[:, 0] | drawn[:, 2]).sum())
    found = overall(results, "moody", "mse")
    assert (found.value, found.n_ok, found.n_failed) == (5, 120 - failed, failed)
    assert overall(results, "ols", "mse").n_failed == 0
    assert row(results.comparisons, estimator="moody").n_pairs == 120 - failed
    assert len(results.table("failures")) == 3 and f"{failed} failed fits" in repr(results)
    first = row(results.table("failures"), message="ValueError: too large").first_replicate
    replayed = cli("replay", "out", "--replicate", first, code=1)
    assert 'raise ValueError("too large")' in replayed.stderr and "ols: ok" in replayed.stdout
    exported = np.loadtxt(f"out/replay/scenario1-replicate{first}.csv", delimiter=",", skiprows=1)
    assert np.array_equal(
        hd.fit(exported[:, :3], exported[:, 3]).coef, slopes(results, "ols")[first - 1]
    )


def test_an_estimator_that_always_fails_stops_the_run(study):
    done = cli(study("  broken: {_target_: mine.broken}\n"), "replicates=50000000", code=1)
    assert "ZeroDivisionError" in done.stderr and "hdreg-sim replay" in done.stderr


def test_loading_never_runs_the_study_s_code(study):
    file = study(
        "  shrunk: {_target_: mine.shrunk}\nmetrics: [mse, {_target_: mine.l1_error}]\nbackend: "
        "sequential\n"
    )
    expected = hd.run(file, out="out").summary.query("metric == 'mse'").value
    Path("own/mine.py").write_text("open('imported', 'w')\n")
    Path("out/summary.csv").unlink()
    cli("report", "out")
    assert list(hd.load("out").summary.value) == list(expected)
    assert not Path("imported").exists()
