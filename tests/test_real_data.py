"""`fit` on files as people save them, and simulation from real data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hdreg_sim.data.table import read_table
from hypothesis import given
from hypothesis import strategies as st
from support import ORACLES, agrees, cli, close, overall, row, sample

import hdreg_sim as hd
from hdreg_sim.data.dataset import Dataset
from hdreg_sim.data.source import Source

PUBLISHED = json.loads((ORACLES / "published.json").read_text())
CLEAN = pd.read_csv(ORACLES / "factors.csv").head(40).round(4)
CSV = CLEAN.to_csv(index=False)


def dataset(content, name="data.csv", **source):
    if content is not None:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    settings = Source(**(source if "formula" in source else {"response": "y", **source}))
    return Dataset(
        read_table(Path(name), decimal=settings.decimal, encoding=settings.encoding), settings
    )


def spanish(frame=CLEAN):
    return frame.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")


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
    "dates": CLEAN.assign(day=[f"{i % 20 + 1:02}.0{i // 20 + 1}.2024" for i in range(40)]).to_csv(
        index=False
    ),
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
        assert np.array_equal(dataset(None, name).X, clean.X)
    for encoding, names in (
        ("cp1252", ["región", "tamaño", "año", "producción"]),
        ("cp1250", ["płeć", "województwo", "wysokość", "ciężar"]),
    ):
        read = dataset(spanish(CLEAN.set_axis(names, axis=1)).encode(encoding), response=names[3])
        assert list(read.terms) == names[:3]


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
        (CSV + "Total,b1,1,2\n", {}, "totals"),
        (CSV.replace("A,B", "x,B"), {}, "2 columns are called 'x'"),
        ("1,2\n3,4\n5,6\n", {}, "header"),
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


def test_fit_on_the_command_line():
    CLEAN.head(30).to_csv("año, 1.csv", index=False)
    CLEAN.tail(10).to_csv("test.csv", index=False)
    new = CLEAN.tail(4)[["x", "B", "A"]].assign(x=[50, np.nan, 60, 55])
    Path("new.csv").write_text(spanish(new))
    done = cli(
        "fit",
        "año, 1.csv",
        "--formula",
        "y ~ A + B + x",
        "estimators=[ols,lasso]",
        "--test",
        "test.csv",
        "--predict",
        "new.csv",
        "--out",
        "out",
    )
    assert (
        max(map(len, done.stdout.splitlines())) <= 80 and "hdreg-sim out/study.yaml" in done.stdout
    )
    results, fit = hd.load("out"), hd.fit(CLEAN.head(30), "y ~ A + B + x", "lasso")
    close(
        results.coefficients.query("estimator == 'lasso'").estimate,
        [fit.intercept, *fit.coef],
        1e-14,
    )
    close(results.tables["predictions"].lasso, fit.predict(new))
    assert list(results.tables["predictions"].ols.isna()) == [False, True, False, False]
    close(
        row(results.estimators, estimator="lasso").error,
        np.mean((CLEAN.y.tail(10) - fit.predict(CLEAN.tail(10))) ** 2),
    )
    Path("out/report.html").unlink()
    cli("report", "out")
    assert "Analysis of variance" in Path("out/report.html").read_text()
    cli("fit", "out/config.yaml", "report=false", "--out", "again")
    assert Path("again/coefficients.csv").read_bytes() == Path("out/coefficients.csv").read_bytes()
    assert set(hd.run("out/study.yaml", ["replicates=5", "report=false"]).summary.term) > {
        "A[T.a2]",
        "x",
    }


def test_nothing_is_learnt_from_held_out_rows():
    data = hd.prostate()
    spoilt = data.assign(lpsa=data.lpsa.where(data.train, 99), age=data.age.where(data.train, -5))
    settings = {
        "formula": "lpsa ~ lcavol + scale(age) + poly(lweight, 2)",
        "train_column": "train",
        "report": False,
    }
    assert hd.compare(spoilt, **settings).coefficients.equals(
        hd.compare(data, **settings).coefficients
    )
    X, _ = sample(40, 300, rho=0)
    noise = pd.DataFrame(X).add_prefix("v")
    found = hd.compare(noise, response="v0", estimators={"forward": {"k": 15}}, report=False)
    assert found.estimators.error[0] > 1 and found.fits["forward"].path.rss[0] / 40 < 0.05
    left_out = hd.compare(CLEAN, response="y", estimators=["ols"], outer_folds=40, report=False)
    model = hd.linear_model(CLEAN, response="y")
    close(
        left_out.estimators.error[0],
        np.mean(((CLEAN.y - model.fit.predict(model.fit.block.X[0])) / (1 - model.leverage)) ** 2),
    )


def published_values():
    """Our value for each field of each prostate entry."""
    runs = {
        name: hd.compare(name, report=False)
        for name in ("notes_table_2_4", "notes_table_3_1", "slides_tables")
    }
    tables, ols = runs["notes_table_2_4"].tables, runs["slides_tables"].tables["ols"]
    train = hd.prostate().query("train").drop(columns="train")
    loadings = (
        tables["loadings"]
        .pivot(index="component", columns="term", values="loading")[train.columns[:8]]
        .to_numpy()
    )
    pls = tables["pls_loadings"].loading.to_numpy().reshape(-1, 8)[:2]
    squares = (pls**2).sum(1)
    ridge = {
        key: hd.fit(train, "lpsa", "ridge", **own).lam
        for key, own in {
            "hkb": {"tune": "hkb"},
            "lw": {"tune": "lw"},
            "lambda_gcv": {"tune": "gcv_notes", "lam": np.arange(71) / 10},
        }.items()
    }
    ours = {
        "notes.correlation": {"matrix": tables["correlations"].iloc[:8, 1:9]},
        "notes.factor_loadings": {"dim1": loadings[0], "dim2": loadings[1]},
        "notes.prcomp": dict(
            zip(["sdev", "proportion", "cumulative"], tables["components"].to_numpy().T[1:])
        ),
        "notes.pls_loadings": {
            "comp1": pls[0],
            "comp2": pls[1],
            "ss_loadings": squares,
            "proportion_var": squares / 8,
            "cumulative_var": squares.cumsum() / 8,
        },
        "notes.ridge_select": ridge,
        "slides.ols": {"coef": ols.estimate, "se": ols.se, "z": ols.t},
    }
    for method, found in tables["explained_variance"].groupby("method"):
        ours[f"notes.{method}_variance"] = {
            "x_pct": 100 * found.x_share[1:],
            "y_pct": 100 * found.y_share[1:],
            "rmsep_intercept": found.rmsep.iloc[0],
        }
    for name, prefix in zip(runs, ("notes.table_2_4", "notes.table_3_1", "slides.comparison")):
        for found in runs[name].estimators.itertuples():
            own = runs[name].coefficients[runs[name].coefficients.estimator == found.estimator]
            coef = (own.estimate if name == "slides_tables" else own.standardized).to_numpy()
            label = "ls" if (name, found.estimator) == ("slides_tables", "ols") else found.estimator
            ours[f"{prefix}.{label}"] = {
                "intercept": coef[0],
                "coef": coef[1:],
                "test_error": found.error,
                "std_error": found.error_se,
            }
    return ours


def test_every_published_prostate_number():
    ours = published_values()
    assert ours.keys() == {name for name in PUBLISHED if "2_1" not in name}
    for name, found in ours.items():
        entry = PUBLISHED[name]
        for field, value in entry["recomputed"].items():
            np.testing.assert_allclose(
                found[field],
                entry.get("standard_convention", {}).get(field, value),
                atol=1e-7,
                err_msg=name,
            )


def test_simulation_from_real_data():
    study = {"dgp": "prostate", "estimators": ["ols"], "replicates": 4000, "report": False}
    results, model = hd.run(study), hd.linear_model(hd.prostate(), response="lpsa", exclude="train")
    for found in model.coefficients.itertuples():
        simulated = overall(results, "ols", "variance", term=found.term)
        close(simulated.exact, found.se**2)
        agrees(simulated, simulated.exact)
    close(results.replicates().lcavol.mean(), model.coefficients.estimate[1], 0.01)

    Path("own.csv").write_text(CSV)
    dgp = {
        "n": 25,
        "design": {"kind": "data", "file": "own.csv", "formula": "y ~ x", "resample": True},
        "beta": [2],
    }
    study = {**study, "dgp": dgp, "replicates": 10}
    assert set(hd.replay(hd.run(study, out="out").folder).X.ravel()) < set(CLEAN.x)
    assert hd.run(study, out="out").manifest["fits_computed"] == 0
    Path("own.csv").write_text(CSV.replace("58.1176", "58.2"))
    assert hd.run(study, out="out").manifest["fits_computed"] == 10


@pytest.mark.parametrize(
    ("term", "values"),
    [
        ("x**2", CLEAN.x**2),
        ("(x - 1)^2", (CLEAN.x - 1) ** 2),
        ("x^(1/2)", np.sqrt(CLEAN.x)),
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
    with pytest.raises(hd.InputError, match="not in the training rows"):
        hd.fit(CLEAN, "y ~ C(round(x / 10))").predict(pd.DataFrame({"x": [990.0]}))


def test_codes_thousands_and_units():
    assert len(dataset("k,y\n1.1,1\n1.10,2\n01,3\n1,4\n1,5\n", factors=["k"]).names) == 3
    for content, message in (
        ("x\ty\n950\t1\n1.200\t2\n800\t4\n", "--decimal"),
        ("x,y\n" + "".join(f"{i}.5 kg,{i}\n" for i in range(12)), "not a number"),
        (CSV + "Total general,b1,1,2\n", "totals"),
    ):
        with pytest.raises(hd.InputError, match=message):
            dataset(content)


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
