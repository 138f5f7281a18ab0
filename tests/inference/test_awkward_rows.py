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
