"""Files of rows to test or predict are read as the training file was, and keep every row."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from data_support import CLEAN, CSV, INPUTS, noted, spanish
from support import close

import hdreg_sim as hd


def compared(file, **settings):
    if "formula" not in settings:
        settings.setdefault("response", "y")
    return hd.compare(file, estimators=["ols"], report=False, **settings)


def predictions(training, new, encoding="utf-8", **settings):
    Path("training.csv").write_bytes(training.encode(encoding))
    Path("new.csv").write_bytes(new.encode(encoding))
    found = compared("training.csv", predict_file="new.csv", outer_folds=4, **settings)
    return found.tables["predictions"].ols


def test_an_empty_cell_keeps_its_row():
    found = compared(INPUTS / "line.csv", predict_file=INPUTS / "line_new.csv")
    line = pd.read_csv(INPUTS / "line.csv")
    close(
        found.tables["predictions"].ols, np.polyval(np.polyfit(line.x, line.y, 1), [9, np.nan, 11])
    )


@pytest.mark.parametrize(
    ("new", "empty"),
    [
        ("x\n9\n\n11\n\n", [False, True, False]),
        ('x\n""\n9\n""\n', [True, False, True]),
        ("x,A\n,\n9,a1\n,\n", [True, False, True]),
        ("A,x\na1,9\nnot known,\n", [False, True]),
        ("x\n9\n-1\n", [False, True]),
        ("x\nNA\n9\n", [True, False]),
    ],
)
def test_every_row_is_kept(new, empty):
    assert list(predictions(CSV, new, formula="y ~ log(x)").isna()) == empty


def test_a_new_level_empties_its_row_alone():
    found = compared(INPUTS / "levels.csv", predict_file=INPUTS / "levels_new.csv")
    assert list(found.tables["predictions"].ols.isna()) == [False, True, False]
    assert noted(found, "not in the training rows, in g (1) (levels_new.csv, line 3)")
    Path("test.csv").write_text("x,g,y\n9,a,20\n10,d,21\n11,b,22\n")
    found = compared(INPUTS / "levels.csv", test_file="test.csv")
    assert found.manifest["data"]["error_from"] == "2 test rows" and noted(found, "Not tested: 1")


def test_the_training_file_settles_what_is_in_doubt():
    doubles = pd.DataFrame({"x": [0.5, 1.5, 4, 8], "y": [1, 3, 8, 16]})
    close(predictions(spanish(doubles), "x\n1,5\n2,5\n"), [3, 5])
    close(predictions(spanish(doubles), "x\n1,234\n"), [2.468])
    codes = "k,y\n" + "1.1,1\n1.10,2\n" * 3
    close(predictions(codes, "k\n1.10\n", factors=["k"]), [2])
    signs = "s,y\n" + "+,1\n-,2\n" * 3
    close(predictions(signs, "s\n-\n"), [2])
    dates = "day,y\n" + "".join(f"{day:02}/03/2024,{day}\n" for day in (1, 9, 20, 31))
    close(predictions(dates, "day\n02/04/2024\n"), [33])
    polish = "płeć,y\n" + "mężczyzna,1\nkobieta,2\n" * 3
    close(predictions(polish, "płeć\nkobieta\n", "cp1250"), [2])


def test_a_word_in_the_first_row_is_units_only_if_the_training_file_has_them():
    close(predictions("x,y\ncm,kg\n1,2\n2,4\n4,8\n7,14\n", "x\ncm\n3\n"), [6])
    with pytest.raises(hd.InputError, match=r"new\.csv, line 2: 'unknown'"):
        predictions(CSV, "x\nunknown\n3\n", formula="y ~ x")


def test_files_without_a_header_may_lack_the_response():
    training = "2,1\n4,2\n8,4\n14,7\n"
    close(predictions(training, "3\n5\n", response="x1", no_header=True), [6, 10])
    close(predictions(training, ",3\n,5\n", response="x1", no_header=True), [6, 10])
    with pytest.raises(hd.InputError, match="needs the columns of training"):
        predictions(training, "1,2,3\n", response="x1", no_header=True)


def test_predictions_stay_in_line_with_their_file():
    Path("new.csv").write_text("A,x\na1,50\na2,\n,\na1,60\n")
    Path("one.csv").write_text("x\n50\n60\n")
    frame = CLEAN.assign(band=pd.cut(CLEAN.x, 3), sparse=pd.arrays.SparseArray(CLEAN.x))
    for file, formula, empty in (
        ("new.csv", "y ~ A + x", [False, True, True, False]),
        ("one.csv", "y ~ x", [False, False]),
    ):
        found = hd.compare(
            frame, formula=formula, predict_file=file, estimators=["ols"], report=False
        )
        assert list(found.tables["predictions"].ols.isna()) == empty
