import csv
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli

import hdreg_sim as hd
from hdreg_sim.report.table import with_error

LABELS = ["<script>a&b</script>", "=1+1", "_50% $x$ \\in|{y}", "../../up", "NA"]


def figures(folder):
    names = {file.stem for file in Path(folder, "figures").glob("*.png")}
    assert names == {file.stem for file in Path(folder, "figures").glob("*.pdf")}
    assert names == {file.stem for file in Path(folder, "figures").glob("*.csv")}
    return names


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.17654, 0.00591, "0.1765 (0.0059)"),
        (1234.5, 99.7, "1230 (100)"),
        (-1e-5, 0.02, "0.000 (0.020)"),
        (3.21e-9, 4e-11, "3.210e-9 (0.040e-9)"),
        (2.0, 0.0, "2 (0)"),
    ],
)
def test_digits_match_the_error(value, error, text):
    assert with_error(value, error) == text


@given(st.floats(-1e12, 1e12), st.floats(1e-12, 1e12))
def test_a_cell_rounds_by_much_less_than_its_error(value, error):
    assert abs(float(with_error(value, error).split()[0]) - value) <= max(
        0.06 * error, 1e-3 * abs(value) * (error < 1e-8 * abs(value))
    )


def test_labels_stay_text_in_every_format():
    study = {
        "name": "../<b>",
        "dgp": "collinear",
        "replicates": 30,
        "estimators": {label: {"method": "ridge", "lam": i} for i, label in enumerate(LABELS)},
    }
    results = hd.run(study)
    folder = results.folder
    assert folder.parent == Path("outputs/b") and list(results.summary.estimator.unique()) == LABELS
    for html in ((folder / "report.html").read_text(), results._repr_html_()):
        assert "<script>" not in html and "<b>" not in html and "&lt;script&gt;a&amp;b" in html
    for file in folder.rglob("*.csv"):
        assert not any(
            cell.startswith("=")
            for line in csv.reader(file.read_text().splitlines())
            for cell in line
        )
    assert (
        r"\_50\% \$x\$ \textbackslash{}in\textbar{}\{y\}"
        in (folder / "tables/main.tex").read_text()
    )
    assert r"\_50% \$x\$ \\in\|{y}" in (folder / "tables/main.md").read_text()
    assert figures(folder) == {"bias_variance", "densities", "joint"}


def test_the_report_is_self_contained_and_rebuilt_without_fitting():
    results = hd.run(
        "collinear",
        [
            "replicates=40",
            "dgp.n=20,40",
            "dgp.noise.sd=1,2",
            "estimators=[ols,lasso]",
            "metrics=[mse,coverage,selection_rate]",
        ],
        out="out",
    )
    html = Path("out/report.html").read_text()
    assert not re.search(r'(src|href)="(?!data:)', html)
    assert all(
        words in html
        for words in (
            "Aims",
            "Estimands",
            "redrawn in every replicate",
            "10-fold",
            "No fit failed",
            "numpy",
            "hdreg-sim collinear",
        )
    )
    assert figures("out") == {"sweep_1", "sweep_2", "densities", "joint", "zip", "selection"}
    stored = {file: file.stat().st_mtime_ns for file in Path("out/replicates").iterdir()}
    cli(
        "report",
        "out",
        "--rows",
        "estimator,dgp.n",
        "--columns",
        "dgp.noise.sd",
        "--metrics",
        "mse",
    )
    assert (
        Path("out/tables/main.csv")
        .read_text()
        .startswith("estimator,dgp.n,noise.sd = 1,noise.sd = 2\nols,20,")
    )
    assert stored == {file: file.stat().st_mtime_ns for file in Path("out/replicates").iterdir()}
    Path("out/figures/mine.png").touch()
    hd.run(results.folder / "config.yaml", ["report=false", "replicates=41"], out="out")
    assert [file.name for file in Path("out/figures").iterdir()] == ["mine.png"] and not Path(
        "out/report.html"
    ).exists()


def test_paths_wide_designs_and_large_sweeps_stay_readable():
    assert figures(hd.run("bias_variance", ["replicates=5"]).folder) == {"paths", "trade_off"}
    wide = hd.run("collinear", ["dgp=wide", "replicates=10", "estimators=[ols,pls]"])
    assert (wide.folder / "report.html").read_text().count("<tr>") < 30
    many = hd.run("collinear", ["dgp.n=range(20,220)", "replicates=2"])
    lines = repr(many).splitlines()
    assert max(map(len, lines)) <= 80 and len(lines) < 200


def test_the_prostate_report():
    results = hd.compare("prostate")
    assert figures(results.folder) == {
        "errors",
        "paths",
        "cv_curves",
        "predicted",
        "residuals",
        "normal_plot",
        "subsets",
        "components",
    }
    assert results.estimators.error.between(0.42, 0.55).all() and "<table>" in results._repr_html_()
