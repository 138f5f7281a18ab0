"""Less common ways of writing a formula, a date or a file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import close

import hdreg_sim as hd

FRAME = pd.DataFrame({"x": np.arange(12.0), "z": np.arange(12) % 5}).assign(
    y=lambda f: f.x + 3 * f.x**2
)


def test_raw_powers_are_numbered_by_degree():
    fit = hd.fit(FRAME, "y ~ poly(x, 2, raw=TRUE)")
    assert [name[-3:] for name in fit.names] == ["[1]", "[2]"]
    close(fit.coef, [1, 3])


@pytest.mark.parametrize(
    ("formula", "words"),
    [("y ~ x + (1|z)", "random effects"), ("y ~ poly(x, z, degree=2)", "one variable")],
)
def test_models_that_we_lack_are_named(formula, words):
    with pytest.raises(hd.InputError, match=words):
        hd.fit(FRAME, formula)


@pytest.mark.parametrize("form", ["%b %Y", "%B %Y", "%b-%Y"])
def test_months_by_name_are_days(form):
    months = pd.date_range("2024-01-01", periods=6, freq="MS").repeat(2)
    frame = pd.DataFrame({"month": months.strftime(form), "y": 2.0 * months.day_of_year})
    frame.to_csv("months.csv", index=False)
    found = hd.compare("months.csv", response="y", estimators=["ols"], report=False)
    close(found.fits["ols"].coef, [2])


@pytest.mark.parametrize(
    ("name", "words"), [("a.csv.zip", "unpack it"), ("a.RDS", "save it as CSV")]
)
def test_a_format_that_is_not_read_is_named(name, words):
    Path(name).write_bytes(bytes(range(256)))
    with pytest.raises(hd.InputError, match=words):
        hd.compare(name, response="y")
