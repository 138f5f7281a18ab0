"""Shared by the tests: reference data, and driving the command line."""

import json
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[1]
ORACLES = ROOT / "tests" / "oracles"
INPUTS = ROOT / "tests" / "data" / "inputs"
COMMAND = [sys.executable, "-m", "hdreg_sim"]


@cache
def oracle(name):
    """X, y and R's results."""
    frame = pd.read_csv(ORACLES / f"{name}.csv")
    expected = json.loads((ORACLES / f"{name}.json").read_text())
    X = pd.get_dummies(frame.drop(columns="y"), prefix_sep="", dtype=float)[expected["columns"]]
    return X.to_numpy(), frame.y.to_numpy(), expected


@cache
def has_r(package="base"):
    if not shutil.which("Rscript"):
        return False
    return not subprocess.run(
        ["Rscript", "-e", f"library({package})"], capture_output=True
    ).returncode


MODERN = ["tall", "squareish", "wide", "factors"]


def modern(name, block):
    """X, y, a block of R's results, and the folds."""
    X, y, expected = oracle(name)
    return (
        X,
        y,
        json.loads((ORACLES / f"{name}.modern.json").read_text())[block],
        expected["foldid"],
    )


def close(actual, expected, tolerance=1e-8):
    """Equal, relative to the largest entry."""
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    scale = np.nanmax(np.abs(expected), initial=0) or 1
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale)


def sample(n, p, seed=0, rho=0.5):
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - rho) * rng.normal(size=(n, p)) + np.sqrt(rho) * rng.normal(size=(n, 1))
    return X, 1 + X[:, :3] @ [2, -1, 1][:p] + rng.normal(size=n)


def fitting_methods():
    """Those that exist for their estimates. The others have contracts of their own."""
    from hdreg_sim.estimators.catalogue import METHODS
    from hdreg_sim.inference.inferential import Inferential

    return {name: kind for name, kind in METHODS.items() if not issubclass(kind, Inferential)}


def cross_validated(method, folds):
    """The settings that tune a method by cross-validation, if it is tuned at all."""
    from hdreg_sim.estimators.catalogue import METHODS

    return {"tune": "cv", "folds": folds} if "folds" in METHODS[method].model_fields else {}


def kkt_violation(X, y, intercept, coef, l1, l2=0.0):
    """The worst breach of the elastic net's optimality conditions, relative to max |2 x'y|."""
    sd = np.where(np.ptp(X, axis=0) > 0, X.std(0), 1)
    Z, b = (X - X.mean(0)) / sd, coef * sd
    gradient = 2 * Z.T @ (y - intercept - X @ coef) - 2 * l2 * b
    breach = np.where(b != 0, np.abs(gradient - l1 * np.sign(b)), np.abs(gradient) - l1)
    return breach.max() / max(np.abs(2 * Z.T @ (y - y.mean())).max(), 1e-6)


def cli(*words, code=0, **options):
    done = subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr or words[0] == "replay"
    return done


def row(table, **keys):
    """The one row of a table with these values. `dgp_p` stands for the column dgp.p."""
    columns = {name.replace(".", "_"): name for name in table.columns}
    for key, value in keys.items():
        table = table[table[columns[key]] == value]
    assert len(table) == 1, (keys, table)
    return table.iloc[0]


def overall(results, estimator, metric, **keys):
    return row(results.summary, estimator=estimator, metric=metric, **{"term": "all", **keys})


def agrees(found, truth, errors=4):
    assert abs(found.value - truth) <= errors * found.mcse + 1e-10 * (1 + abs(truth)), (
        found,
        truth,
    )


SPARSE = {
    "dgp": {"n": 100, "p": 20, "beta": {"kind": "first", "s": 3}},
    "replicates": 100,
    "report": False,
    "estimators": ["ridge"],
    "metrics": ["mse"],
}


def study_file(name="study.yaml", **changes):
    """A small sparse study, with some keys replaced."""
    Path(name).write_text(json.dumps({**SPARSE, **changes}))
    return name
