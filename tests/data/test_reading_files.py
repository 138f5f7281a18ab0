"""Files as people save them."""

import bz2
import gzip
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from data_support import CLEAN, CSV, INPUTS, dataset, noted, read, spanish
from hypothesis import given
from hypothesis import strategies as st

import hdreg_sim as hd

FORMS = {
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "semicolons and decimal commas": spanish(),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "UTF-16": CLEAN.to_csv(index=False, sep="\t", decimal=",").encode("utf-16"),
    "a byte order mark": CSV.encode("utf-8-sig"),
    "a title": "Ensayo de campo, 2024\n\n" + CSV,
    "a padded title and empty rows": "Ensayo;;;\r\n;;;\r\n" + spanish() + ";;;\r\n",
    "a separator hint": "sep=;\r\n" + spanish(),
    "a footnote": CSV + "\nSource: our own trial\n",
    "pandas's row numbers": CLEAN.to_csv(),
    "R's write.table": CLEAN.to_csv(sep=" ", index_label=False),
    "rows that end in a comma": CSV.replace("\n", ",\n").replace("y,\n", "y\n"),
    "spaces": CSV.replace(",", " , "),
    "upper case": CSV.replace("x,y", "X,Y"),
    "identifiers": CLEAN.assign(ID=range(40), name=[f"p{i}" for i in range(40)]).to_csv(
        index=False
    ),
    "a row of units": CSV.replace("x,y\n", "x,y\n,,cm,kg\n"),
    "units under every name": CSV.replace("x,y\n", "x,y\nplot,seed,cm,kg\n"),
    "numpy's header": "# made by a script\n# " + CSV,
    "a code fence": f"```\n{CSV}```\n",
    "incomplete rows": CSV + "a1,b1,NA,3\na1,,2,3\na1,b1,2,\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_give_the_clean_result(form):
    clean, other = dataset(CSV), dataset(FORMS[form])
    assert np.array_equal(other.X, clean.X) and np.array_equal(other.y, clean.y)
    assert any("Dropped 3 of 43" in note for note in other.notes) == (form == "incomplete rows")


def test_workbooks_parquet_and_accents():
    clean = dataset(CSV)
    CLEAN.to_excel("data.xlsx", startrow=2, startcol=1, index=False)
    CLEAN.to_parquet("data.parquet")
    for name in ("data.xlsx", "data.parquet"):
        assert np.array_equal(read(name).X, clean.X)
    for encoding, names in (
        ("cp1252", ["región", "tamaño", "año", "producción"]),
        ("cp1250", ["płeć", "województwo", "wysokość", "ciężar"]),
    ):
        found = dataset(spanish(CLEAN.set_axis(names, axis=1)).encode(encoding), response=names[3])
        assert list(found.terms) == names[:3]


@given(
    st.lists(st.floats(-1e9, 1e9), min_size=3, max_size=8),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("|", ".")]),
)
def test_any_numbers_survive_any_dialect(values, dialect):
    frame = pd.DataFrame({"x": values, "y": 0.25})
    assert (
        list(dataset(frame.to_csv(index=False, sep=dialect[0], decimal=dialect[1])).X[:, 0])
        == values
    )


@pytest.mark.parametrize(
    ("content", "source", "message"),
    [
        (CSV.replace("58.1176", "n.d."), {}, "line 3: 'n.d.' in column 'x' is not a number"),
        (CSV.replace("58.1176", "58,1176"), {}, "line 3: 5 cells under a header of 4"),
        (spanish().replace("58,1176", "58.1176"), {}, "line 3.*decimal mark"),
        ("x;y\n1,234;1\n2,500;2\n3;3\n", {}, "line 2.*--decimal"),
        ("x,y\n12%,1\n13%,2\n12%,3\n", {}, "'12%' in column 'x' is not a number"),
        (CSV.replace("a2,b3", "A2,b3", 1), {}, "levels 'A2' and 'a2'"),
        (CSV + f"Gesamt,b1,{CLEAN.x.sum():.2f},{CLEAN.y.sum():.2f}\n", {}, "line 42.*totals"),
        (CSV.replace("a2,b3", "a2.,b3", 1), {}, "levels 'a2.?' and 'a2.?'"),
        (CSV.replace("a2,b3", "#REF!,b3", 1), {}, "'#REF!' in column 'A' is a spreadsheet's"),
        ("g,x,y\na,n.d.,NA\na,1,2\nb,2,5\n", {}, "line 2: 'n.d.' in column 'x'"),
        (CSV.replace("58.1176", "inf"), {}, "line 3.*inf"),
        (CSV.replace("A,B", "x,B"), {}, "2 columns are called 'x'"),
        ("1,2\n3,4\n5,6\n", {}, "--no-header"),
        ("", {}, "empty"),
        (CSV, {"response": "yy"}, "Did you mean 'y'"),
        (CSV, {"response": "A"}, "'a1' in column 'A' is not a number"),
        (CSV, {"formula": "y ~ z"}, "unknown column 'z'"),
        (CSV, {"formula": "y ~ log(x - 55)"}, r"line 2: log\(x - 55\) is nan"),
        (CSV, {"formula": "y ~ (x"}, "formula"),
        (CSV, {"reference": {"A": "a9"}}, "level of A"),
        (FORMS["identifiers"], {"formula": "y ~ name"}, "identifier"),
        (CSV, {"train_column": "A"}, "train or test"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_doubtful_files_name_their_cause(content, source, message):
    with pytest.raises(hd.InputError, match=message):
        dataset(content, **source)


def test_codes_thousands_and_units():
    assert len(dataset("k,y\n1.1,1\n1.10,2\n01,3\n1,4\n1,5\n", factors=["k"]).names) == 3
    for content, message in (
        ("x\ty\n950\t1\n1.200\t2\n800\t4\n", "--decimal"),
        ("x,y\n" + "".join(f"{i}.5 kg,{i}\n" for i in range(12)), "not a number"),
    ):
        with pytest.raises(hd.InputError, match=message):
            dataset(content)


def test_a_file_without_a_header():
    with pytest.raises(hd.InputError, match=r"line 1.*--no-header"):
        read(INPUTS / "headerless.csv", response="21.0")
    found = read(INPUTS / "headerless.csv", response="x3", no_header=True)
    assert found.names == ["x1[T.M]", "x2"]
    assert found.X.shape == (24, 2) and found.y[0] == 21.0
    with pytest.raises(hd.InputError, match="--no-header"):
        dataset("Ann,1.5,2\nBob,2.5,3\nCy,4.5,1\n")
    assert dataset("#,y\n1,2\n2,4\n4,1\n").names == ["#"]
    assert dataset("y,400,402\n1,2,3\n2,4,5\n3,1,1\n").names == ["400", "402"]


@pytest.mark.parametrize(("name", "note"), [("numpy.csv", "header"), ("units.csv", "units")])
def test_a_commented_header_and_units_are_read_with_a_note(name, note):
    found = read(INPUTS / name)
    assert found.names == ["x"] and len(found.y) == 24
    assert found.X[0, 0] == 11.2 and noted(found, note)


def test_what_numpy_saves_by_default():
    np.savetxt("data.txt", CLEAN[["x", "y"]], header="x y")
    assert np.array_equal(read("data.txt").X[:, 0], CLEAN.x)


def test_no_name_or_word_drops_or_refuses_data():
    gases = read(INPUTS / "gases.csv")
    assert gases.names == ["x", "NO", "price_index"] and gases.notes == []
    assert len(dataset(CSV + "Media,b1,50,20\n").y) == 41
    assert dataset(CLEAN.assign(year=range(1980, 2020)).to_csv(index=False)).names[-1] == "year"
    for name in ("plot_id", "index"):
        found = dataset(CLEAN.assign(**{name: range(0, 80, 2)}).to_csv(index=False))
        assert found.names[-1] == name and noted(found, f"--exclude {name}")
    assert noted(dataset(CSV + f"a1,b1,{CLEAN.x.mean():.3f},{CLEAN.y.mean():.3f}\n"), "means")


def test_encodings():
    ticks = read(INPUTS / "ticks.csv")
    assert ticks.levels == {"ok": ["✓", "✗"]} and not noted(ticks, "--encoding")
    polish = read(INPUTS / "polish.csv", response="ciśnienie")
    assert polish.names == ["płeć", "tętno"] and noted(polish, "cp1250")
    for encoding in ("utf-8-sig", "utf-8", "UTF8"):
        assert dataset(CSV.encode("utf-8-sig"), encoding=encoding).names[0] == "A[T.a2]"
    late = "g,y\n" + "a,1\nb,2\n" * 40_000 + "süß,3\n"
    assert dataset(late.encode("cp1252")).levels == {"g": ["a", "b", "süß"]}
    with pytest.raises(hd.InputError, match="unknown encoding 'klingon'"):
        dataset(CSV, encoding="klingon")


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files(ending, module):
    packed = module.compress(spanish().encode())
    Path(f"data.csv.{ending}").write_bytes(packed)
    assert np.array_equal(read(f"data.csv.{ending}").X, dataset(CSV).X)
    Path(f"cut.csv.{ending}").write_bytes(packed[:100])
    with pytest.raises(hd.InputError, match="cannot unpack"):
        read(f"cut.csv.{ending}")


def test_stata_files():
    frame = CLEAN.assign(B=pd.Categorical(CLEAN.B, sorted(set(CLEAN.B), reverse=True)))
    frame.to_stata("data.dta", write_index=False)
    found = read("data.dta")
    assert np.array_equal(found.y, CLEAN.y) and found.levels["B"] == list(frame.B.cat.categories)
    for content in (CSV.encode(), Path("data.dta").read_bytes()[:200], b""):
        Path("bad.dta").write_bytes(content)
        with pytest.raises(hd.InputError, match=r"not a readable \.dta file"):
            read("bad.dta")
