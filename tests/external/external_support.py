"""Small studies with plug-ins, run in this process."""

from pathlib import Path

from support import close

import hdreg_sim as hd

DGP = {"n": 40, "intercept": 1, "design": "ar1", "beta": [2, 1, 0, 0]}
SLOPES = ["x1", "x2", "x3", "x4"]


def write(code, name="own.py"):
    Path(name).write_text(("import numpy as np\n" if name.endswith(".py") else "") + code)


def run(estimators, out=None, **settings):
    study = {"dgp": DGP, "replicates": 20, "report": False, "backend": "sequential", **settings}
    return hd.run({**study, "estimators": estimators}, out=out)


def same_summary(results, theirs, ours, tolerance=1e-9, table="summary", but=()):
    """Every row of our estimator is there for theirs, with the same value and error."""
    frame = results.table(table)
    keys = [key for key in ("term", "metric", "at") if key in frame]
    frame = frame[~frame.metric.isin(but)].set_index(keys)
    expected, found = frame[frame.estimator == ours], frame[frame.estimator == theirs]
    assert len(expected) > 3
    for column in ("value", "mcse"):
        for key, value in expected[column].items():
            close([found[column][key], 1], [value, 1], tolerance)
