"""Rare levels, copied columns and groups of rows."""

import numpy as np
import pandas as pd
import pytest
from support import close, sample

import hdreg_sim as hd


def with_rare_level(rows):
    X, y = sample(40, 2)
    return np.column_stack([X, np.arange(40) < rows]), y


@pytest.mark.parametrize("kind", ["hc0", "hc3"])
def test_a_row_of_leverage_one_costs_only_its_own_term(kind):
    X, y = with_rare_level(1)
    interval = {"kind": "sandwich", "type": kind}
    fit = hd.fit(X, y, interval=interval)
    close(fit.interval.se[:3], hd.fit(X[1:, :2], y[1:], interval=interval).interval.se)
    assert np.isnan(fit.interval.se[3]) and "leverage 1" in fit.notes[0]


@pytest.mark.parametrize("kind", ["bootstrap_pairs", "bootstrap_wild"])
def test_a_rare_level_has_no_bootstrap_limits(kind):
    fit = hd.fit(*with_rare_level(2), interval=kind)
    assert list(np.isnan(fit.interval.lower)) == [False, False, False, True]
    assert "no bootstrap limits" in fit.notes[0]


def without_limits(fit):
    terms = np.array(["intercept", *(name.replace(" ", "") for name in fit.names)])
    assert np.array_equal(np.isnan(fit.interval.lower), np.isnan(fit.interval.se))
    return set(terms[np.isnan(fit.interval.lower)])


def layout(**sizes):
    """The name of each cell is its level of A, then its level of B."""
    cells = np.repeat(list(sizes), list(sizes.values()))
    x, y = np.random.default_rng(1).normal(size=(2, len(cells)))
    return pd.DataFrame({"A": [c[0] for c in cells], "B": [c[-1] for c in cells], "x": x, "y": y})


@pytest.mark.parametrize("kind", ["bootstrap_pairs", "bootstrap_wild"])
@pytest.mark.parametrize(
    ("sizes", "formula", "expected"),
    [
        ({"a": 2, "b": 20, "c": 20}, "A + x", "intercept A[T.b] A[T.c]"),
        ({"a": 20, "b": 4, "c": 20}, "A + x", "A[T.b]"),
        ({"a": 5, "b": 5, "c": 20}, "A + x", ""),
        ({"a": 2, "b": 20}, "A + x", "intercept A[T.b]"),
        ({"a": 4, "b": 4}, "A", "intercept A[T.b]"),
        ({"a": 2, "b": 20}, "A - 1", "A[a]"),
        ({"a": 20, "b": 2}, "C(A, contr.sum) + x", "intercept C(A,contr.sum)[S.a]"),
        ({"a": 3, "b": 20}, "A * x", "intercept A[T.b] x A[T.b]:x"),
        ({"a": 3, "b": 20}, "x + A:x", "x A[T.b]:x"),
        ({"au": 2, "av": 9, "bu": 9, "bv": 9}, "A * B", "intercept A[T.b] B[T.v] A[T.b]:B[T.v]"),
        ({"au": 9, "av": 2, "bu": 9, "bv": 9}, "A * B", "B[T.v] A[T.b]:B[T.v]"),
        ({"au": 2, "av": 9, "bu": 9, "bv": 9}, "A + B", ""),
    ],
)
def test_what_rests_on_a_rare_level_has_no_bootstrap_limits(kind, sizes, formula, expected):
    interval = {"kind": kind, "resamples": 19}
    fit = hd.fit(layout(**sizes), f"y ~ {formula}", interval=interval)
    assert without_limits(fit) == set(expected.split())
    assert any("no bootstrap limits" in note for note in fit.notes) == bool(expected)


@pytest.mark.parametrize("others", [1, 60])
def test_a_rare_reference_is_found_among_bare_indicators(others):
    X, y = sample(42, others)
    indicators = np.repeat(np.eye(3)[:, 1:], [2, 20, 20], axis=0)
    interval = {"kind": "bootstrap_wild", "resamples": 19}
    fit = hd.fit(np.hstack([indicators, X]), y, "ridge", lam=1, interval=interval)
    assert without_limits(fit) == {"intercept", "x1", "x2"}


@pytest.mark.parametrize("rows", [0, 2])
def test_a_contrast_that_avoids_the_rare_reference_keeps_its_limits(rows, tmp_path):
    study = {
        "dgp": {"design": {"kind": "one_way", "sizes": [rows, 20, 20]}, "beta": 1},
        "estimators": {"ols": {"interval": {"kind": "bootstrap_pairs", "resamples": 19}}},
        "contrasts": {"gap": {"A2": 1, "A3": -1}, "total": {"A2": 1, "A3": 1}},
        "metrics": ["width"],
        "replicates": 3,
        "backend": "sequential",
        "report": False,
    }
    summary = hd.run(study, out=tmp_path / "out").summary
    with_limits = set(summary[summary.metric == "width"].dropna(subset="value").term)
    assert with_limits == {"gap"}


def test_clustered_hc3_is_the_jackknife_over_groups():
    X, y = sample(36, 2)
    data = pd.DataFrame(X, columns=["a", "b"]).assign(y=y, unit=np.arange(36) // 4)
    fit = hd.fit(data, "y ~ a + b", group="unit", interval="sandwich")
    without = [hd.fit(X[data.unit != unit], y[data.unit != unit]).coef for unit in range(9)]
    close(fit.interval.se[1:], np.sqrt(((without - fit.coef) ** 2).sum(0)))
    assert fit.fields["se_df"] == 8 and not fit.notes
    assert "rows as independent" in hd.fit(data, "y ~ a + b", group="unit").notes[0]


def test_a_copied_column_cannot_be_debiased_and_a_constant_one_has_no_knockoff():
    X, y = sample(40, 4)
    fit = hd.fit(np.column_stack([X, X[:, 0]]), y, "debiased_lasso")
    assert list(np.isnan(fit.interval.se[1:])) == [True, False, False, False, True]
    with pytest.raises(hd.RunError, match="constant columns"):
        hd.fit(np.column_stack([X, np.full(40, 0.1)]), y, "knockoff")


def test_the_debiased_lasso_takes_another_interval_but_does_not_select():
    X, y = sample(40, 4)
    close(hd.fit(X, y, "debiased_lasso", interval="none").coef, hd.fit(X, y, "debiased_lasso").coef)
    with pytest.raises(hd.InputError, match="needs a method that selects"):
        hd.fit(X, y, "debiased_lasso", interval="split")
