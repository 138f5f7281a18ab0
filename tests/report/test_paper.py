"""Figures, labels and tables that the user controls; effects; and the export."""

import csv
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from PIL import Image
from support import ROOT, cli, close, has_r

import hdreg_sim as hd
from hdreg_sim.results.effects import effects
from hdreg_sim.study.definition import load_study

STUDY = {
    "dgp": {
        "p": "${calc:'${vars.ratio} * ${dgp.n}'}",
        "design": "ar1",
        "beta": {"kind": "first", "s": 2},
    },
    "estimators": ["ridge", "lasso", "lasso_1se"],
    "metrics": ["relative_risk", "size"],
    "replicates": 12,
    "sweep": {
        "dgp.n": [20, 40],
        "vars.ratio": [0.25, 0.5, 2],
        "dgp.design.rho": [0, 0.7],
        "dgp.noise.snr": [1, 9],
    },
    "labels": {
        "lasso_1se": r"Lasso, $\lambda_{1se}$ & 5\$ <b>",
        "vars.ratio": "$p/n$",
        "dgp.design.rho": {"0": "independent"},
    },
    "figures": {
        "by_ratio": {
            "x": "vars.ratio",
            "y": "relative_risk",
            "rows": "dgp.design.rho",
            "log": "xy",
            "width": 6.5,
            "height": 4,
            "font_size": 8,
            "grayscale": True,
            "ylim": [0.01, 10],
        }
    },
    "table": {"sizes": {"metrics": ["size"], "caption": r"Sizes, $\hat s \leq p$"}},
}
SMALL = {"dgp": {"n": 20, "beta": [1, 0]}, "estimators": ["ols", "lasso"], "replicates": 12}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return hd.run(STUDY, out=tmp_path_factory.mktemp("paper") / "out")


def drawn(figure):
    return np.concatenate([line.get_ydata() for axes in figure.axes for line in axes.lines])


def overall(results, metric):
    return results.summary.query("metric == @metric and term == 'all'")


def test_a_figure_has_its_settings_and_its_data(results):
    figure, expected = results.plot("by_ratio"), overall(results, "relative_risk")
    assert Image.open(results.folder / "figures/by_ratio.png").size == (1950, 1200)
    assert [axes.get_subplotspec().get_geometry()[:2] for axes in figure.axes] == [(2, 4)] * 8
    assert {(a.get_xscale(), a.get_yscale(), a.get_ylim()) for a in figure.axes} == {
        ("log", "log", (0.01, 10))
    }
    assert all(np.ptp(to_rgb(line.get_color())) == 0 for a in figure.axes for line in a.lines)
    assert figure.get_supxlabel() == "$p/n$ (log scale)" and figure.axes[0].title.get_size() == 8
    assert figure.get_supylabel() == "Relative risk (log scale)"
    assert figure.axes[0].get_title() == "n = 20, SNR = 1"
    assert figure.axes[3].texts[0].get_text() == "ρ = independent"
    close(np.sort(drawn(figure)), np.sort(expected.value))
    data = pd.read_csv(results.folder / "figures/by_ratio.csv")
    close(
        data[["scenario", "vars.ratio", "value", "mcse"]],
        expected[["scenario", "vars.ratio", "value", "mcse"]],
    )


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"x": "dgp.p"},
        {"x": "estimator", "columns": ["dgp.n", "vars.ratio"]},
        {"x": "dgp.n", "lines": "vars.ratio", "rows": "estimator"},
        {"x": "size"},
    ],
)
def test_no_scenario_is_left_out_and_the_scales_are_shared(results, settings):
    figure = results.plot(y="relative_risk", **settings)
    close(np.sort(drawn(figure)), np.sort(overall(results, "relative_risk").value))
    assert len({(axes.get_xlim(), axes.get_ylim()) for axes in figure.axes}) == 1


def test_a_large_study_opens_with_what_matters(results):
    html = (results.folder / "report.html").read_text()
    order = re.findall(r"<code>figures/(\w+)</code>|<caption>(Results|Sizes)", html)
    assert ["".join(own) for own in order[:6]] == [
        "effects", "winners", "nested_loop", "by_ratio", "Results", "Sizes",
    ]  # fmt: skip
    marks = pd.read_csv(results.folder / "figures/winners.csv").mark
    ranked = results.comparisons.query("metric == 'relative_risk'")
    assert list(marks == "best") == list(ranked.best) and list(marks.notna()) == list(
        ranked.tied_with_best
    )
    loop = results.plot(kind="nested_loop", y="size", estimators="lasso")
    close(
        np.sort(loop.axes[0].lines[0].get_ydata()[::2]),
        np.sort(overall(results, "size").value[1::3]),
    )


def test_a_usual_figure_is_restyled_and_what_would_mislead_is_refused(results):
    figure = results.plot("nested_loop", width=5)
    assert figure.get_figwidth() == 5 and len(figure.axes) == 2
    assert len(results.plot("sweep_1", grayscale=True).axes) == 8
    for settings in (
        {"x": "dgp.design.rho", "log": "x"},
        {"ylim": [1e9, None]},
        {"x": "estimator", "log": "xy"},
    ):
        with pytest.raises(hd.InputError):
            results.plot(**settings)


def test_a_box_has_the_replicates_quartiles(results):
    where = {"dgp.n": 20, "vars.ratio": 2, "dgp.design.rho": 0, "dgp.noise.snr": 9}
    (axes,) = results.plot(kind="box", y="error", term="x1", where=where, estimators="ridge").axes
    errors = results.replicates(10, "ridge").x1 - 1
    close(axes.patches[0].get_bbox().intervalx, errors.quantile([0.25, 0.75]))
    close(axes.lines[0].get_xdata(), errors.quantile([0.025, 0.975]))


def test_labels_reach_every_format_and_the_rest_stays_text(results):
    def text(name):
        return (results.folder / name).read_text()

    assert r"Lasso, $\lambda_{1se}$ \& 5\$ \textless{}b\textgreater{}" in text("tables/main.tex")
    assert r"Lasso, $\lambda_{1se}$ \& 5\$ \<b\>" in text("tables/main.md")
    assert "Lasso, λ_1se & 5$ <b>" in text("tables/main.csv") and "λ_1se" in repr(results)
    assert "<msub><mi>λ</mi>" in text("report.html") and "<b>" not in text("report.html")
    assert "Relative risk" in text("tables/main.tex") and "SNR" in text("tables/main.md")
    assert set(results.summary.estimator) == {"ridge", "lasso", "lasso_1se"}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_tables_compile_and_fit_the_page(results):
    tables = "".join(file.read_text() for file in sorted(results.folder.glob("tables/*.tex")))
    packages = tables.splitlines()[0].removeprefix("% ")
    start = rf"\documentclass{{article}}\usepackage[margin=1in]{{geometry}}{packages}"
    Path("paper.tex").write_text(f"{start}\\begin{{document}}\n{tables}\\end{{document}}\n")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, text=True)
    assert done.returncode == 0 and r"Overfull \hbox" not in done.stdout, done.stdout


def test_effects_are_an_analysis_of_variance(results):
    rows = overall(results, "relative_risk")
    values = np.log(rows.value.to_numpy()).reshape(2, 3, 2, 2, 3)
    left = values - values.mean()
    snr, estimator = left.mean((0, 1, 2, 4), keepdims=True), left.mean((0, 1, 2, 3), keepdims=True)
    pair = left.mean((0, 1, 2), keepdims=True) - snr - estimator
    exact = effects(rows.assign(mcse=0.0).to_dict("records"), [], results.swept, ["relative_risk"])
    shares = {row.effect: row.share for row in exact}
    for name, own in (
        ("dgp.noise.snr", snr),
        ("estimator", estimator),
        ("dgp.noise.snr:estimator", pair),
    ):
        close(shares[name], (own**2).mean() / left.var())
    written = pd.read_csv(results.folder / "effects.csv")
    close(written.groupby("metric").share.sum(), [1, 1])
    assert list(written.drop_duplicates("metric").scale) == ["log", "linear"]


def test_what_is_only_noise_is_called_so():
    study = {
        **SMALL,
        "estimators": {"a": {"method": "ridge", "lam": 0.001}, "b": {"method": "ols"}},
    }
    sweep = ["seed=range(20)", "dgp.intercept=range(10)", "replicates=50", "report=false"]
    found = hd.run(study, sweep).table("effects").query("metric == 'mse'").set_index("effect")
    assert found.share["monte carlo noise"] > 0.85


def test_a_report_takes_settings_and_keeps_them():
    Path("s.yaml").write_text(str({**SMALL, "sweep": {"dgp.n": [20, 30]}}))
    cli("s.yaml", "--out", "out", "report=false")
    stored = {file: file.stat().st_mtime_ns for file in Path("out/replicates").glob("*.parquet")}
    changes = ["figures.mine={x:dgp.n,y:mse}", r"labels.dgp.n='Rows $\nu$'", "table.digits=1"]
    cli("report", "out", *changes)
    cli("report", "out", "figures.mine.width=3", "figures.mine.height=2")
    assert "Did you mean 'mse'" in cli("report", "out", "figures.mine.y=msee", code=2).stderr
    assert "takes only" in cli("report", "out", "replicates=5", code=2).stderr
    assert "box plot" in cli("report", "out", "figures.b={kind:box,y:bias}", code=2).stderr
    assert stored == {file: file.stat().st_mtime_ns for file in stored}
    cli("s.yaml", "--out", "out", "replicates=13")
    cli("out/config.yaml", "--out", "again")
    for folder in ("out", "again"):
        assert Image.open(f"{folder}/figures/mine.png").size == (900, 600)
        assert re.match(
            r"Rows ν,.*\n20,ols,-?\d\.\d \(", Path(folder, "tables/main.csv").read_text()
        )
    cli("report", "out", "~figures.mine")
    assert not Path("out/figures/mine.png").exists()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"figures": {"a": {"x": "dgp.nn"}}}, "figures.a.x: unknown name 'dgp.nn'. Did you mean"),
        ({"figures": {"a": {"y": "risk"}}}, "figures.a.y"),
        ({"figures": {"a": {"estimators": ["laso"]}}}, "Did you mean 'lasso'"),
        ({"figures": {"a": {"term": "x9"}}}, "figures.a.term"),
        ({"figures": {"a": {"where": {"dgp.n": 5}}}, "sweep": {"dgp.n": [20, 30]}}, "where.dgp.n"),
        ({"figures": {"a": {"kind": "winners", "log": "y"}}}, "no effect"),
        ({"figures": {"a": {"x": "dgp.n", "rows": "dgp.n"}}}, "twice"),
        ({"table": {"a": {"metrics": ["coverage"]}}}, "table.a.metrics"),
        ({"table": {"where": {"dgp.n": 999}}}, "where.dgp.n"),
        ({"table": {"comparisons": {"digits": 1}}}, "no settings"),
        ({"figures": {"effects": {"width": 3}}}, "no settings"),
        ({"figures": {"../a": {}}}, "names files"),
        ({"figures": {"x": "dgp.n"}}, "give each figure a name"),
        ({"table": {"a": {"rowz": "metric"}}}, "Did you mean 'rows'"),
        ({"labels": {"ols": r"$\input{secret}$"}}, "cannot typeset"),
        ({"labels": {"ols": "$5%$"}}, "cannot typeset"),
    ],
)
def test_mistakes_are_refused_before_any_work(changes, words):
    with pytest.raises(hd.InputError, match=words):
        load_study({**SMALL, **changes})


def test_an_override_may_take_away_what_a_figure_names():
    results = hd.run(
        "noise_variance",
        ["replicates=3", "dgp.noise.snr=1", "dgp.beta.s=2", "estimators=[lasso]"],
        out="out",
    )
    assert (results.folder / "figures/drift.png").exists() and load_study("out/config.yaml")
    assert not load_study("knockoffs", ["metrics=[mse]"]).options.figures


def test_the_export_has_every_replicate_and_term():
    study = {
        "dgp": {"n": 20, "p": 2, "beta": {"kind": "normal", "redraw": True}},
        "estimators": {
            "ols": {"adjust": "holm"},
            "=1+1": {"method": "ridge", "tune": "path", "lam": [9, 1]},
        },
        "contrasts": {"gap": [1, -1]},
        "sweep": {"dgp.noise.kind": ["gaussian", "t"]},
        "replicates": 400,
        "report": False,
    }
    results = hd.run(study, out="out")
    assert "estimates.csv" in cli("export", "out").stdout
    found = pd.read_csv("out/estimates.csv", engine="pyarrow")
    assert list(found.columns[:11]) == [
        "scenario", "dgp.noise.kind", "estimator", "replicate", "term",
        "estimate", "se", "lower", "upper", "p_value", "truth",
    ]  # fmt: skip
    assert len(found) == 2 * 400 * 4 * 3 and set(found["at"].dropna()) == {9, 1}
    assert not any(
        own.startswith("=")
        for line in csv.reader(Path("out/estimates.csv").read_text().splitlines())
        for own in line
    )
    gap = found.query("scenario == 2 and estimator == 'ols' and term == 'gap'")
    fits = results.replicates(2, "ols")
    assert list(gap.estimate) == list(fits.x1 - fits.x2) and list(gap.se) == list(fits["se[gap]"])
    close(gap.truth, fits["truth[x1]"] - fits["truth[x2]"])
    mse = results.summary.query("scenario == 2 and term == 'gap' and metric == 'mse'").value
    close(((gap.estimate - gap.truth) ** 2).mean(), mse.item())
    assert list(gap.p_value < 0.05) == list((gap.lower > 0) | (gap.upper < 0))
    close(results.replicates(2, "ols", terms="gap").lower, gap.lower)
    cli("export", "out", "--terms", "x1", "--estimator", "ols", "--scenario", 1, "--out", "x1.csv")
    assert len(pd.read_csv("x1.csv")) == 400
    assert "exists" in cli("export", "out", "--out", "x1.csv", code=2).stderr
    assert "unknown term" in cli("export", "out", "--terms", "x7", code=2).stderr
    if has_r():
        code = "d <- read.csv('x1.csv'); cat(mean(d$lower <= d$truth & d$truth <= d$upper))"
        coverage = subprocess.run(["Rscript", "-e", code], capture_output=True, text=True).stdout
        assert 0.91 < float(coverage) < 0.99


def test_format_1_can_be_exported_and_drawn():
    results = hd.load(shutil.copytree(ROOT / "tests/format_1", "old"))
    found = pd.read_csv(results.export())
    close(found.query("term == 'x1'").estimate, results.replicates().x1)
    assert found.truth.notna().all() and results.plot(kind="box", y="mse").axes
    assert (
        results.report(labels={"lasso": "$L_1$"}).exists() and hd.load("old").findings.shown.labels
    )
