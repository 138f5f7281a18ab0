"""A stored tuning value is found again by the code that judges a fit."""

from support import overall

import hdreg_sim as hd


def test_only_an_unpenalised_fit_lacks_moments():
    estimators = {"none": {"method": "lasso", "lam": 0}, "tiny": {"method": "lasso", "lam": 1e-7}}
    study = {"dgp": {"n": 5, "beta": [9, 9, 9]}, "estimators": estimators, "replicates": 5}
    results = hd.run({**study, "report": False})
    assert "does not exist" in overall(results, "none", "mse").note
    assert overall(results, "tiny", "mse").value > 0
