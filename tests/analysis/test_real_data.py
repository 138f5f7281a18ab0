"""`fit` from end to end, and simulation from real data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ORACLES, agrees, cli, close, overall, row, sample

import hdreg_sim as hd

PUBLISHED = json.loads((ORACLES / "published.json").read_text())
CLEAN = pd.read_csv(ORACLES / "factors.csv").head(40).round(4)
CSV = CLEAN.to_csv(index=False)


def spanish(frame=CLEAN):
    return frame.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")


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
    with pytest.warns(UserWarning, match="Not predicted: 1 of 4 rows with missing values, in x"):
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
