import doctest
import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import close, sample

import hdreg_sim as hd

X, y = sample(40, 8)


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        ((X, y[:-1]), {}, "40 rows and y has 39"),
        ((np.where(X > 2, np.nan, X), y), {}, r"X\[\d+, \d+\] is nan"),
        ((X, ["a"] * 40), {}, "numbers only"),
        ((X, y, "laso"), {}, "Did you mean 'lasso'"),
        ((X, y, "lasso"), {"lamda": 1}, "Did you mean 'lam'"),
        ((X, y, "lasso"), {"lam": -1}, "lam: must be greater than or equal to 0"),
        ((X, y, "lasso"), {"lam": 1, "df": 2}, "only one of lam and df"),
        ((X, y, "lasso"), {"tune": "hkb"}, "unknown rule for lasso"),
        ((X, y, "ridge"), {"tune": "oracle"}, "true mean"),
        ((X, y, "ridge"), {"interval": "naive_t"}, "selects"),
        ((X, y, "pcr"), {"k": 9}, "more than 8"),
        ((X[:8], y[:8], "backward"), {"tune": "bic"}, "residual df"),
    ],
)
def test_bad_requests_name_their_cause(arguments, settings, message):
    with pytest.raises(hd.InputError, match=message):
        hd.fit(*arguments, **settings)


@parametrize_with_checks(
    [hd.Regressor(), hd.Regressor("lasso", lam=0.1), hd.Regressor("forward", tune="bic")]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_rows_are_not_paired_by_position_against_their_labels():
    frame, response = pd.DataFrame(X), pd.Series(y)
    with pytest.raises(hd.InputError, match="same row labels in another order"):
        hd.fit(frame, response.sort_values())
    with pytest.raises(hd.InputError, match="same row labels in another order"):
        hd.fit(X, y, "ridge", tune="validation", validation=(frame, response[::-1]))
    close(hd.fit(frame.set_axis(range(100, 140)), response).coef, hd.fit(X, y).coef)


@pytest.mark.parametrize(
    ("method", "settings", "key"),
    [
        ("lasso", {"tune": "bic", "folds": 5}, "folds"),
        ("lasso", {"lam": 1, "tune": "cv"}, "tune"),
        ("lasso", {"lam": [1, 2], "points": 5}, "points"),
        ("ridge", {"sigma": 1}, "sigma"),
        ("pcr", {"holdout": 0.5}, "holdout"),
        ("forward", {"tune": "f_test", "remove": 0.2}, "remove"),
        ("stagewise", {"step": 0, "max_steps": 9}, "max_steps"),
        ("ols", {"interval": {"kind": "least_squares", "resamples": 99}}, "resamples"),
        ("ridge", {"lam": 1, "interval": {"kind": "bootstrap_basic", "retune": True}}, "retune"),
    ],
)
def test_a_setting_without_effect_is_refused(method, settings, key):
    with pytest.raises(hd.InputError, match=key):
        hd.fit(X, y, method, **settings)


def test_a_preset_s_rule_gives_way_to_a_fixed_point():
    close(hd.fit(X, y, "lasso_1se", lam=3).coef, hd.fit(X, y, "lasso", lam=3).coef)


def test_a_regressor_takes_a_random_state_object():
    first, second = (
        hd.Regressor("lasso", random_state=np.random.RandomState(0)).fit(X, y) for _ in range(2)
    )
    assert first.lam_ == second.lam_ and first.coef_.any()


def test_import_star_needs_no_extra():
    code = "import sys; sys.modules['sklearn'] = None\nfrom hdreg_sim import *\nprint(fit.__name__)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "fit\n", done.stderr


def public_objects():
    data = hd.prostate()
    yield from (
        getattr(hd, name) for name in hd.__all__ if name[0].islower() or name == "Regressor"
    )
    model = type(hd.linear_model(data, "lpsa ~ age"))
    yield from (model.anova, model.contrasts, model.against, type(hd.fit(X, y)).predict)
    from hdreg_sim.api.studies import StudyResults

    yield from (StudyResults.table, StudyResults.replicates, StudyResults.report)


@pytest.mark.parametrize("public", list(public_objects()), ids=lambda public: public.__qualname__)
def test_docstrings_name_the_parameters_and_their_examples_hold(public):
    text = inspect.getdoc(public)
    assert all(name in text for name in inspect.signature(public).parameters if name != "self")
    example = doctest.DocTestParser().get_doctest(text, {"hdreg_sim": hd}, public.__name__, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried and not failed
