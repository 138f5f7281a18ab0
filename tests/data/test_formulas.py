"""Formulas, against R's model matrices. formulas.R makes the expected values."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from data_support import CLEAN, CSV, INPUTS, dataset
from support import close

import hdreg_sim as hd

R = json.loads(Path(__file__).with_name("formulas.json").read_text())


def cases(expect):
    chosen = [case for case in R["formulas"] if case["expect"] == expect]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["formula"])


def model_matrix(case):
    """Our columns, one in each row and with the intercept, once the response has agreed."""
    found = dataset(R["csv"], formula=case["formula"])
    close(found.y, case["y"], 1e-12)
    return np.vstack([np.ones(len(found.y)), found.X.T]) if found.intercept else found.X.T


@cases("same")
def test_the_columns_are_those_of_r(case):
    def in_order(columns):
        return sorted(np.asarray(columns).tolist(), key=lambda column: np.round(column, 6).tolist())

    close(in_order(model_matrix(case)), in_order(case["columns"]), 1e-12)


@cases("span")
def test_the_model_is_that_of_r_without_its_redundant_column(case):
    ours, rank = model_matrix(case), np.linalg.matrix_rank
    assert len(ours) == rank(ours) == rank(case["columns"]) == rank([*ours, *case["columns"]])


@cases("refused")
def test_other_formulas_are_refused_with_the_spelling_to_use(case):
    with pytest.raises(hd.InputError) as refusal:
        dataset(R["csv"], formula=case["formula"])
    assert case["advice"] in str(refusal.value).removeprefix(f"formula '{case['formula']}'")


def test_a_change_score_and_a_count_of_conditions():
    change = hd.fit(pd.read_csv(INPUTS / "change.csv"), "after - before ~ dose")
    assert round(change.coef[0], 2) == -2.02
    count = hd.fit(pd.read_csv(INPUTS / "xyz.csv"), "y ~ I((x > 10) + (z > 5))")
    assert round(count.coef[0], 4) == 4.3167


def test_terms_keep_the_names_on_which_seeds_depend():
    formula = "y ~ x^2 + factor(dose) + log(leaf.length) + I((x > 10) & (z > 5)) + poly(w, 1)"
    assert dataset(R["csv"], formula=f"{formula} + A + B %in% A").names == [
        "I(x ** 2)",
        *(f"C(dose)[T.{level}]" for level in (0.5, 2, 10)),
        "log(`leaf.length`)",
        "I((x > 10) & (z > 5))",
        "poly(w, 1)[1]",
        *("A[T.b]", "A[T.c]", "A[a]:B[T.v]", "A[b]:B[T.v]", "A[c]:B[T.v]"),
    ]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ . - xx", "unknown column 'xx'"),
        ("y ~ I(A == 'a9')", "not a level of 'A'"),
        ("y ~ I(50 < x < 60)", "join comparisons with &"),
        ("y ~ A^2", "'A' is a factor"),
        ("y ~ x^(1/2)", r"inside I\(\)"),
        ("y ~ x^2^3", r"inside I\(\)"),
        ("y ~ 2:x", r"inside I\(\)"),
        ("y ~ x + I(2)", "constant"),
        ("~ x", "response ~ terms"),
    ],
)
def test_slips_are_refused(formula, message):
    with pytest.raises(hd.InputError, match=message):
        dataset(CSV, formula=formula)


def test_formulas_and_levels():
    assert list(dataset("x;y\n1,234;1\n2,500;2\n3;3\n", decimal=",").X[:, 0]) == [1.234, 2.5, 3]
    assert dataset(CSV.replace("a3", "None")).names[:2] == ["A[T.a2]", "A[T.None]"]
    read = dataset(CSV, formula="log(Y) ~ A + x + x^2 + I(x^3) + log(x)", reference={"A": "a3"})
    assert read.names[:2] == ["A[T.a1]", "A[T.a2]"]
    close(read.X[:, 2:], np.column_stack([CLEAN.x, CLEAN.x**2, CLEAN.x**3, np.log(CLEAN.x)]))
    close(read.y, np.log(CLEAN.y))
    dotted = dataset(CSV.replace("x,y", "leaf.length,y"), formula="y ~ poly(leaf.length, degree=2)")
    assert dotted.X.shape == (40, 2)
    doses = "dose,y\n" + "".join(f"{dose},{i}\n" for i, dose in enumerate([1, 2, 10] * 3))
    assert dataset(doses, factors=["dose"]).names == ["dose[T.2]", "dose[T.10]"]
    assert dataset(doses, formula="y ~ C(dose) - 1").X.shape == (9, 3)
    assert dataset(CSV, formula="y ~ . - B").names == ["A[T.a2]", "A[T.a3]", "x"]


@pytest.mark.parametrize(
    ("term", "values"),
    [
        ("x**2", CLEAN.x**2),
        ("x^0.5", np.sqrt(CLEAN.x)),
        ("I(~(x > 55))", CLEAN.x <= 55),
        ("np.log(x)", np.log(CLEAN.x)),
        ("sqrt(x)", np.sqrt(CLEAN.x)),
        ("log(abs(x))^2", np.log(CLEAN.x) ** 2),
        ("log(x^2 + 1)", np.log(CLEAN.x**2 + 1)),
        ("`m^2 | ~`", CLEAN.x),
        ("C(x > 55)", CLEAN.x > 55),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_terms_mean_what_they_say(term, values):
    close(
        dataset(
            CLEAN.assign(**{"m^2 | ~": CLEAN.x}).to_csv(index=False), formula=f"y ~ {term}"
        ).X.T,
        [values],
    )


def test_the_response_is_never_a_predictor_and_rows_are_coded_alone():
    assert list(dataset(CSV, formula="Y ~ .").terms) == ["A", "B", "x"]
    assert list(dataset(CSV, formula="y ~ (A + x)^2").terms) == ["A", "x", "A:x"]
    for formula, message in (("y ~ x + Y", "both sides"), ("y ~ I(x / x.max())", "other rows")):
        with pytest.raises(hd.InputError, match=message):
            dataset(CSV, formula=formula)
    with pytest.warns(UserWarning, match="not in the training rows"):
        found = hd.fit(CLEAN, "y ~ C(round(x / 10))").predict(pd.DataFrame({"x": [990.0, 50]}))
    assert list(np.isnan(found)) == [True, False]
