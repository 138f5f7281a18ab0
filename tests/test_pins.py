"""Stored fits are filed under version numbers, so numbers must not move while those stay.

After raising a `version`, or adding something to a registry, run `make pins`.
"""

import json
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hdreg_sim.dgp import process
from hdreg_sim.dgp.catalogue import PARTS
from hdreg_sim.engine.simulation import Simulation
from hdreg_sim.estimators.catalogue import METHODS, all_rules
from hdreg_sim.fitting import estimator as shared
from hdreg_sim.fitting.blas import one_thread
from hdreg_sim.inference.catalogue import PROCEDURES
from hdreg_sim.study.definition import load_study

FILE = Path(__file__).with_name("pins.json")
SHAPES = [(30, 5), (16, 40)]
PLUG_INS = """\
import random
import numpy as np

def noisy(X, y, rng):
    return rng.normal(size=X.shape[1]) + np.random.normal() + random.random()

def rows(rng, n, p):
    return rng.random((n, p)) + np.random.random()

def cut(X, y, rng, above):
    return np.where(X.T @ y > above, 1 + rng.normal(size=X.shape[1]), 0)

def some(rng, count):
    return rng.normal(size=count) + np.random.random()

def generate(rng, n):
    return rows(rng, n, 2), some(rng, n), [1, 2]
"""
REAL = {"design": {"kind": "data", "file": "prostate"}}
WIDE = {"design": {"kind": "data", "file": "wide.csv", "response": "y"}}
# What the defaults leave out.
ESTIMATORS = {
    "best_subset": {"max_size": 3},
    "double_selection": {"targets": [1]},
    "multi_split": {"splits": 4},
    "credible": {"method": "ridge"},
    "hkb": {"method": "ridge"},
    "lw": {"method": "ridge"},
    "fixed": {"lam": 2},
    "path": {"points": 3},
    **{rule: {"method": "stepwise"} for rule in ("f_test", "t_test", "fdr")},
}
PROCESSES = {
    ("design", "covariance"): {"n": 12, "design": {"matrix": [[2, 1], [1, 3]]}},
    ("design", "matrix"): {"design": {"values": [[1, 0], [0, 2], [3, 1]], "resample": True}},
    ("design", "data"): {"design": {"file": "prostate", "resample": True}},
    **{("design", kind): {"n": 12} for kind in ("one_way", "two_way", "ancova")},
    ("beta", "list"): {"n": 12, "beta": {"values": [1, 2]}},
    ("beta", "fitted"): REAL,
    ("noise", "residuals"): REAL,
}


def wide_table():
    """30 rows of counts, whose last 60 columns mirror the first 60."""
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(30, 60)) + rng.integers(3, size=(30, 1))
    y = X[:, :6] @ [3, -3, 2, -2, 1, -1] + rng.integers(3, size=30)
    return pd.DataFrame(np.hstack([X, 7 - X])).add_prefix("v").assign(y=y).to_csv(index=False)


def scenario_of(study):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pinned.py").write_text(PLUG_INS)
        Path(folder, "wide.csv").write_text(wide_table())
        return load_study({**study, "folder": folder}).scenarios[0]


def condensed(values):
    """Two numbers that move if any of these does."""
    values = np.nan_to_num(np.ravel(values), nan=0.5, posinf=7, neginf=-7)
    return [float(values @ np.cos(np.arange(len(values)))), float(np.abs(values).sum())]


def of_estimator(settings):
    numbers = {}
    for n, p in SHAPES:
        dgp = {"n": n, "p": p, "design": "ar1", "beta": {"kind": "first", "s": 2, "value": 2}}
        try:
            scenario = scenario_of({"dgp": dgp, "estimators": {"one": settings}})
        except ValueError:
            assert p > n
            continue
        job = scenario.jobs["one"]
        with one_thread():
            record = Simulation(scenario, range(3)).fit(job)
        numbers |= {f"{n} x {p}: {own.name}": condensed(record[own]) for own in record}
    estimator = job.estimator
    return [shared.VERSION, estimator.version, estimator.interval.version], numbers


def of_process(dgp):
    dgp = dgp if "_target_" in dgp else {"beta": 1, **dgp}
    found = scenario_of({"dgp": dgp, "estimators": ["ols"]}).process
    numbers = {}
    for purpose in ("", "validation", "test"):
        samples = found.draw(range(2), purpose)
        numbers[purpose or "sample"] = condensed(np.append(samples.X, samples.y))
    return [process.VERSION, *(part.version for part in found.parts)], numbers


@cache
def cases():
    found = {
        "plug-in estimator": (of_estimator, {"_target_": "pinned.noisy"}),
        "plug-in design": (of_process, {"n": 9, "p": 2, "design": {"_target_": "pinned.rows"}}),
        "plug-in slopes": (of_process, {"n": 9, "p": 2, "beta": {"_target_": "pinned.some"}}),
        "plug-in noise": (of_process, {"n": 9, "p": 2, "noise": {"_target_": "pinned.some"}}),
        "plug-in generator": (of_process, {"n": 9, "_target_": "pinned.generate"}),
        **{  # the last bits of these truths seed the samples
            f"truth fitted by {name}": (
                of_process,
                {**REAL, "beta": {"kind": "fitted", "estimator": name}},
            )
            for name in ("lasso", "elastic_net")
        },
        **{
            f"wide truth fitted by {name}": (
                of_process,
                {**WIDE, "beta": {"kind": "fitted", "estimator": name}},
            )
            for name in ("lasso", "elastic_net", "pls", "swap")
        },
        "tuned plug-in": (
            of_estimator,
            {"_target_": "pinned.cut", "tune_over": {"above": [40, 9]}},
        ),
    }
    for key, names in (("method", METHODS), ("tune", all_rules()), ("interval", PROCEDURES)):
        for name in names:
            settings = {"method": "lasso", **ESTIMATORS.get(name, {}), key: name}
            found[f"{key} {name}"] = (of_estimator, settings)
    for key, kinds in PARTS.items():
        for name in kinds.classes:
            dgp = PROCESSES.get((key, name), {"n": 12, "p": 6})
            found[f"{key} {name}"] = (of_process, {**dgp, key: {**dgp.get(key, {}), "kind": name}})
    return found


def now(name):
    compute, settings = cases()[name]
    versions, numbers = compute(settings)
    return {"versions": versions, "numbers": numbers}


def moved(found, pinned):
    """The last digits differ between processors."""
    if found.keys() != pinned.keys():
        return sorted(found.keys() ^ pinned.keys())
    return [
        name
        for name, (weighted, total) in pinned.items()
        if not np.allclose(found[name], [weighted, total], rtol=0, atol=1e-8 * (total + 1))
    ]


@pytest.mark.parametrize("name", cases())
def test_numbers_move_only_with_their_version(name):
    found, pinned = now(name), json.loads(FILE.read_text()).get(name)
    assert pinned and found["versions"] == pinned["versions"], "run `make pins`"
    assert not moved(found["numbers"], pinned["numbers"]), "raise its `version`"


def test_a_change_is_noticed(monkeypatch):
    from hdreg_sim.methods import ridge

    monkeypatch.setattr(ridge, "ridge_reach", lambda full: (np.full(len(full), 1e4),) * 2)
    with pytest.raises(AssertionError, match="raise its `version`"):
        test_numbers_move_only_with_their_version("method ridge")


if __name__ == "__main__":
    pins = json.loads(FILE.read_text()) if FILE.exists() else {}
    for name in cases():
        found = now(name)
        if name not in pins or pins[name]["versions"] != found["versions"]:
            pins[name] = found
    lines = [f"{json.dumps(name)}: {json.dumps(pins[name])}" for name in cases()]
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
