"""Missing values, levels, dates and groups."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from data_support import CLEAN, CSV, INPUTS, dataset, noted, read
from support import cli, close

import hdreg_sim as hd
from hdreg_sim.data.dataset import Dataset
from hdreg_sim.data.reading import as_parquet, from_frame
from hdreg_sim.data.source import Source


def from_pandas(frame, **settings):
    """The data set in a frame, which must be the same from the Parquet file that `fit` keeps."""
    source = Source(response="y", **settings)
    found = Dataset(from_frame(frame, source), source)
    Path("kept.parquet").write_bytes(as_parquet(frame))
    kept = read("kept.parquet", **settings)
    assert kept.names == found.names and np.array_equal(kept.X, found.X)
    return found


def test_a_dot_is_missing_among_words_and_the_reference_is_printed():
    found = read(INPUTS / "smoker.csv")
    assert found.names == ["x", "smoker[T.yes]"] and len(found.y) == 20
    assert noted(found, "Reference levels: smoker = no.")
    assert noted(dataset(CSV, formula="y ~ A + B", reference={"A": "a3"}), "A = a3, B = b1.")
    assert not noted(dataset(CSV, formula="y ~ A - 1"), "Reference")


@pytest.mark.parametrize("mark", ["", "NA", "NaN", "#N/A", ".", "-", "?", ".a", ".z", "#NULL!"])
@pytest.mark.parametrize("column", ["A", "x"])
def test_one_set_of_marks(mark, column):
    frame = CLEAN.astype({column: object})
    frame.loc[3, column] = mark
    frame.to_excel("data.xlsx", index=False)
    expected = dataset(CLEAN.drop(3).to_csv(index=False)).X
    for found in (dataset(frame.to_csv(index=False)), read("data.xlsx"), from_pandas(frame)):
        assert np.array_equal(found.X, expected) and noted(found, f"in {column} (1)")


def test_marks_have_their_exact_case_and_a_minus_beside_a_plus_is_a_level():
    assert dataset(CSV.replace("a1", "Na").replace("a2", "Nan")).levels["A"] == ["a3", "Na", "Nan"]
    assert dataset(CSV.replace("a1", "+").replace("a2", "-")).levels["A"] == ["+", "-", "a3"]
    assert (
        len(read(INPUTS / "stata.csv").y)
        == (pd.read_csv(INPUTS / "stata.csv").x.str[0] != ".").sum()
    )


def test_an_error_cell_stops_with_its_place():
    frame = CLEAN.astype({"x": object})
    frame.loc[3, "x"] = "#DIV/0!"  # which openpyxl stores as an error
    frame.to_excel("data.xlsx", index=False)
    with pytest.raises(hd.InputError, match=r"line 5: '#DIV/0!' in column 'x'"):
        read("data.xlsx")
    assert len(read("data.xlsx", missing="#DIV/0!").y) == 39
    assert len(read("data.xlsx", exclude="x").y) == 40


def test_marks_of_the_user():
    frame = CLEAN.copy()
    frame.loc[0, "x"] = -999
    frame.loc[1, "A"] = "refused"
    marks = {"missing": [-999, "refused"]}
    for found in (dataset(frame.to_csv(index=False), **marks), from_pandas(frame, **marks)):
        assert np.array_equal(found.y, CLEAN.y[2:])


def test_the_columns_that_cost_the_rows_are_named():
    with pytest.raises(hd.InputError, match=r"in pool \(16\), garage \(8\).*--na-level"):
        read(INPUTS / "houses.csv")
    found = read(INPUTS / "houses.csv", na_level=True)
    assert found.names == ["x", "garage[T.detached]", "garage[T.NA]", "pool[T.NA]"]
    assert list(found.X[:, 1:].sum(0)) == [8, 8, 16]


def test_levels_keep_their_natural_order():
    found = read(INPUTS / "doses.csv", formula="y ~ C(dose) + C(temp)")
    assert found.levels == {"dose": ["0.125", "0.25", "0.5"], "temp": ["-10", "-5", "0", "5"]}
    amounts = CSV.replace("a1", "0.5 mg").replace("a2", "0.125 mg").replace("a3", "10 mg")
    assert dataset(amounts).levels["A"] == ["0.125 mg", "0.5 mg", "10 mg"]
    own = pd.Categorical(["low", "mid", "high", "mid"] * 10, ["none", "low", "mid", "high"])
    assert from_pandas(CLEAN.assign(A=own)).levels["A"] == ["low", "mid", "high"]


@pytest.mark.parametrize(("name", "first"), [("days.csv", [0, 7]), ("months.csv", [0, 31])])
def test_a_date_is_a_number_of_days(name, first):
    found = read(INPUTS / name)
    assert list(np.unique(found.X[:, 1])[:2] - 19723) == first  # 2024-01-01 in R
    assert len(found.names) == 2 and noted(found, "number of days since 1970-01-01")


DAYS = pd.Series(pd.date_range("2024-01-01", periods=4, freq="13D").repeat(10))


@pytest.mark.parametrize(
    "form",
    [
        "%Y/%m/%d",
        "%d.%m.%Y",
        "%m/%d/%Y",
        "%d/%m/%y",
        "%d %b %Y",
        "%d%b%Y",
        "%b %d, %Y",
        "%Y-%m-%dT%H:%MZ",
    ],
)
def test_dates_as_people_write_them(form):
    found = dataset(CLEAN.assign(x=DAYS.dt.strftime(form)).to_csv(index=False))
    assert np.array_equal(found.X[:, -1], 19723 + 13 * (np.arange(40) // 10))


def test_stored_dates_and_durations():
    steps = 13 * (np.arange(40) // 10)
    frame = CLEAN.assign(x=DAYS + pd.Timedelta(hours=12))
    frame.to_excel("data.xlsx", index=False)
    for found in (from_pandas(frame), read("data.xlsx")):
        assert np.array_equal(found.X[:, -1], 19723.5 + steps)
    frame = CLEAN.assign(x=DAYS - DAYS[10] + pd.Timedelta(hours=6))
    for found in (from_pandas(frame), dataset(frame.to_csv(index=False))):
        assert np.array_equal(found.X[:, -1], steps - 12.75) and noted(found, "number of days")
    assert len(read(INPUTS / "months.csv", factors="month").names) == 4


def test_months_are_dates_but_seasons_and_versions_are_not():
    assert list(dataset("m,y\n2024-01,1\n2024-02,2\n2024-01,4\n").X[:, 0]) == [19723, 19754, 19723]
    assert dataset("s,y\n2011-12,1\n2012-13,2\n2011-12,4\n").names == ["s[T.2012-13]"]
    assert dataset("v,y\n1.2.10,1\n1.3.11,2\n1.2.10,4\n").names == ["v[T.1.3.11]"]


def test_doubtful_dates_stop():
    with pytest.raises(hd.InputError, match=r"line 2.*the day or the month first"):
        dataset("day,y\n01/02/2024,1\n03/04/2024,2\n05/06/2024,4\n")
    with pytest.raises(hd.InputError, match=r"line 4: 'soon' in column 'day' is not a date"):
        dataset("day,y\n2024-01-02,1\n2024-03-04,2\nsoon,4\n")


def test_groups():
    file = INPUTS / "specimens.csv"
    for settings in ({}, {"exclude": "specimen"}, {"formula": "y ~ w1"}):
        found = read(file, **settings)
        assert found.groups is None and noted(found, "--group specimen")
    found = read(file, group="specimen")
    assert np.array_equal(found.groups, np.arange(60) // 3) and not noted(found, "--group")
    assert found.names == read(file, exclude="specimen").names
    assert not noted(dataset(CSV), "--group")
    with pytest.raises(hd.InputError, match="cannot be in the model"):
        read(file, formula="y ~ specimen + w1", group="specimen")


def test_groups_follow_the_training_rows():
    frame = CLEAN.head(8).assign(g=[7, 7, None, 3, 3, 9, 5, 5], train=[1, 1, 1, 1, 1, 0, 1, 1])
    found = dataset(
        frame.to_csv(index=False), formula="y ~ x", group="g", train_column="train", na_level=True
    )
    assert list(found.groups) == [0, 0, 1, 1, 2, 2] and noted(found, "in g (1)")


def test_the_options_reach_the_command_line_and_the_study():
    rows = CLEAN.assign(g=np.arange(40) // 2, A=CLEAN.A.replace("a3", "-9"))
    rows.to_csv("data.csv", index=False, header=False)
    flags = ["--response", "x4", "--no-header", "--na-level", "--group", "x5"]
    flags += ["--missing", "-9", "--missing", "none"]
    done = cli("fit", "data.csv", *flags, "estimators=[ols]", "report=false", "--out", "out")
    assert "x1 = a1" in done.stdout + done.stderr
    study = hd.run("out/study.yaml", ["replicates=2", "report=false"])
    assert "x1[T.NA]" in set(study.summary.term) and "x5" not in set(study.summary.term)
    close(hd.replay(study.folder).X[:, -1], CLEAN.x)
