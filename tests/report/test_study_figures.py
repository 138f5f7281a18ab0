"""What each figure of a study draws, against the summary or the replicates."""

import shutil

import numpy as np
import pytest
from scipy.stats import gaussian_kde
from support import ROOT, close

import hdreg_sim as hd
from hdreg_sim.fitting.rules import oracle
from hdreg_sim.report.figures.catalogue import StudyFigures

SPARSE = {"n": 40, "p": 6, "beta": {"kind": "first", "s": 2, "value": 0.5}}
NAIVE = {"method": "lasso", "lam": 10, "interval": "naive_t"}
ORACLE = {"method": "lasso", "tune": "oracle"}
RIDGE = {"method": "ridge", "lam": 5}


def run(*overrides, **settings):
    return hd.run({"dgp": SPARSE, "replicates": 30, "report": False, **settings}, overrides)


def pictures(results):
    return {picture.name: picture for picture in StudyFigures(results.findings)}


def rows(frame, estimator, metric, term="all"):
    found = frame.query("estimator == @estimator and metric == @metric and term == @term")
    assert len(found)
    return found


def titles(picture):
    return [axes.get_title() for axes in picture.figure.axes]


def legend_names(picture):
    return [text.get_text().strip() for text in picture.figure.legends[0].get_texts()]


def assert_line_and_band(line, band, x, expected):
    close(line.get_xdata(), x)
    close(line.get_ydata(), expected.value)
    corners = band.get_paths()[0].vertices
    for at, value, mcse in zip(x, expected.value, expected.mcse):
        heights = corners[corners[:, 0] == at, 1]
        close([heights.min(), heights.max()], [value - 1.96 * mcse, value + 1.96 * mcse])


def assert_whiskers(axes, expected):
    ends = np.array(axes.collections[0].get_segments())[:, :, 0]
    close(ends[:, 0], expected.value - 1.96 * expected.mcse)
    close(ends[:, 1], expected.value + 1.96 * expected.mcse)


def test_a_sweep_has_a_panel_for_active_and_one_for_inactive_slopes():
    narrow = {"method": "ols", "interval": {"level": 0.8}}
    estimators = {"ridge": RIDGE, "naive": NAIVE, "narrow": narrow}
    sweep = ("dgp.n=60,20,40", "dgp.design=uniform")  # which has no closed forms
    results = run(*sweep, estimators=estimators, metrics=["coverage", "power"])
    drawn = pictures(results)
    coverage, power = drawn["sweep_1"], drawn["sweep_2"]
    for picture, metric in ((coverage, "coverage"), (power, "power")):
        assert legend_names(picture) == ["naive", "narrow"]
        for axes, term in zip(picture.figure.axes, ["active", "inactive"], strict=True):
            for i, label in enumerate(["naive", "narrow"]):
                expected = rows(results.summary, label, metric, term).sort_values("dgp.n")
                assert_line_and_band(axes.lines[i], axes.collections[i], [20, 40, 60], expected)
    assert titles(coverage) == ["active", "inactive"]
    assert titles(power) == ["active", "inactive, the type I error"]
    assert "For 'inactive', Power is the type I error." in power.caption
    assert [line.get_ydata()[0] for line in coverage.figure.axes[0].lines[2:]] == [0.8, 0.95]
    assert len(power.figure.axes[0].lines) == 2


@pytest.mark.parametrize("term", ["all", "x1"])
def test_a_sweep_draws_the_terms_that_the_table_names(term):
    table = {"terms": [term]}
    results = run("dgp.n=20,40", estimators=["ols"], metrics=["power"], table=table)
    (axes,) = pictures(results)["sweep_1"].figure.axes
    expected = rows(results.summary, "ols", "power", term)
    assert_line_and_band(axes.lines[0], axes.collections[0], [20, 40], expected)


def test_format_1_has_no_groups_so_all_slopes_are_drawn():
    results = hd.load(shutil.copytree(ROOT / "tests/format_1", "old"))
    (axes,) = pictures(results)["sweep_2"].figure.axes
    drawn = [line for line in axes.lines if line.get_marker() == "s"]
    close(drawn[0].get_ydata(), rows(results.summary, "lasso", "coverage").value)


@pytest.mark.parametrize(
    ("metric", "scale"), [("mse", "log"), ("false_positives", "linear"), ("fdr", "linear")]
)
def test_a_wide_range_gets_a_log_scale_unless_it_is_of_rates_or_counts(metric, scale):
    results = run("dgp.n=20,40", estimators=["ols"], metrics=[metric])
    for row in results.findings.rows:
        row["value"] = 0.001 if row["scenario"] == 1 else 0.9
    assert pictures(results)["sweep_1"].figure.axes[0].get_yscale() == scale


def test_bars_stack_the_squared_bias_on_the_variance():
    results = run(estimators={"ols": {}, "ridge": {"lam": 50}})
    (axes,) = pictures(results)["bias_variance"].figure.axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["OLS", "Ridge"]
    for i, label in enumerate(["ols", "ridge"]):
        variance, squared_bias = axes.patches[i::2]
        close(variance.get_width(), rows(results.summary, label, "variance").value.item())
        close(squared_bias.get_x(), variance.get_width())
        close(squared_bias.get_width(), max(rows(results.summary, label, "bias2").value.item(), 0))
        assert variance.get_center()[1] == pytest.approx(i)
    assert_whiskers(axes, results.summary.query("metric == 'mse' and term == 'all'"))


def test_bars_of_power_keep_the_type_i_error_apart():
    results = run(estimators={"ols": {}, "ridge": RIDGE, "naive": NAIVE}, metrics=["power"])
    picture = pictures(results)["metric"]
    assert titles(picture) == ["active", "inactive, the type I error"]
    assert len({axes.get_xlim() for axes in picture.figure.axes}) == 1
    for axes, term in zip(picture.figure.axes, ["active", "inactive"]):
        expected = results.summary[results.summary.term == term]
        assert list(expected.estimator) == ["ols", "naive"]
        close([bar.get_width() for bar in axes.patches], expected.value)
        assert_whiskers(axes, expected)


def test_paths_run_from_simple_to_complex():
    estimators = {"ridge": {"tune": "path", "lam": [1, 10, 100]}, "pcr": {"tune": "path"}}
    results = run("dgp.design=t", estimators=estimators)  # which has no asymptotic values
    drawn = pictures(results)
    (together,) = drawn["paths"].figure.axes
    for i, (label, axes) in enumerate(zip(estimators, drawn["trade_off"].figure.axes)):
        mse = rows(results.paths, label, "mse")
        sizes = rows(results.paths, label, "df").value
        assert_line_and_band(together.lines[i], together.collections[i], sizes, mse)
        rising = mse.sort_values("at")
        assert_line_and_band(axes.lines[0], axes.collections[0], rising["at"], rising)
        for line, part in zip(axes.lines[1:], ["bias2", "variance"], strict=True):
            expected = rows(results.paths, label, part).sort_values("at")
            close(line.get_xydata(), expected[["at", "value"]])
    ridge, pcr = drawn["trade_off"].figure.axes
    assert ridge.xaxis_inverted() and ridge.get_xscale() == "log"
    assert not pcr.xaxis_inverted() and pcr.get_xscale() == "linear"


def test_selection_rates_are_drawn_by_column_over_the_true_slopes():
    results = run(estimators={"ols": {}, "naive": NAIVE}, metrics=["selection_rate"])
    picture = pictures(results)["selection"]
    (axes,) = picture.figure.axes
    (markers,) = axes.lines
    expected = results.summary.query("estimator == 'naive' and term.str.startswith('x')")
    close(markers.get_xydata(), np.column_stack([np.arange(1, 7), expected.value]))
    assert [span.get_x() for span in axes.patches] == [0.5, 1.5]
    assert legend_names(picture) == ["naive"]


def test_densities_and_dots_are_those_of_the_replicates():
    results = run("dgp.p=3", estimators={"lasso": {"lam": 30}})
    fits, drawn = results.replicates(), pictures(results)
    dots, cross = drawn["joint"].figure.axes[0].lines
    close(dots.get_xydata(), fits[["x1", "x2"]])
    close(cross.get_xydata(), [[0.5, 0.5]])
    curve, truth = drawn["densities"].figure.axes[0].lines
    zero = fits.x2 == 0
    assert zero.any() and truth.get_xdata()[0] == 0.5
    close(curve.get_ydata(), (1 - zero.mean()) * gaussian_kde(fits.x2[~zero])(curve.get_xdata()))
    assert titles(drawn["densities"]) == [f"Lasso\nexactly 0 in {zero.mean():.0%}"]


def test_each_interval_is_drawn_under_its_name():
    estimators = {
        "ols": {},
        "none": RIDGE,
        "borrows": {**RIDGE, "interval": "least_squares", "standardize": False},
        "naive": NAIVE,
        "fewer": {"method": "ols", "columns": ["x1", "x2"]},
        "half": {"method": "ols", "interval": {"level": 0.5}},
    }
    results = run(estimators=estimators, metrics=["coverage"])
    picture = pictures(results)["zip"]
    assert titles(picture) == ["OLS", "borrows", "naive", "fewer", "half"]
    for axes, label in zip(picture.figure.axes[1:], ["borrows", "naive", "fewer", "half"]):
        about = results.plan[0].estimators[label]
        assert f"{label}: {about.interval}, {about.level:.0%}" in picture.caption
        limits = results.replicates(estimator=label)[["lower[x2]", "upper[x2]"]].to_numpy() - 0.5
        intervals = axes.collections[0]
        ends = np.array(intervals.get_segments())[:, :, 0]
        close(np.sort(ends, 0), np.sort(np.clip(limits, *axes.get_xlim()), 0))
        covers = (ends[:, 0] <= 0) & (ends[:, 1] >= 0)
        assert list(covers) == sorted(covers, reverse=True)
        assert list(np.ptp(intervals.get_colors()[:, :3], axis=1) > 0) == list(covers)  # not grey
        close(covers.mean(), rows(results.summary, label, "coverage", "x2").value.item())
        close(axes.lines[1].get_ydata()[0], 100 * about.level)


def test_an_interval_that_is_a_point_is_a_dot():
    results = run(estimators={"naive": {**NAIVE, "lam": 30}}, metrics=["coverage"])
    _, dots = pictures(results)["zip"].figure.axes[0].collections
    left_out = (results.replicates().x2 == 0).sum()
    assert left_out and list(dots.get_offsets()[:, 0]) == [-0.5] * left_out


def test_intervals_are_drawn_only_where_there_are_some():
    assert "zip" not in pictures(run(estimators={"ridge": RIDGE}, metrics=["coverage"]))
    results = run("dgp.n=30,5", estimators=["ols"], metrics=["coverage"])
    assert "At n = 30. It shows 1 of the 2 scenarios." in pictures(results)["zip"].caption


def test_a_caveat_is_in_the_caption_of_every_figure_that_shows_its_estimator():
    metrics = ["mse", "bias", "variance", "coverage", "selection_rate"]
    results = run("dgp.p=3", "dgp.n=20,40", estimators={"ols": {}, "o": ORACLE}, metrics=metrics)
    drawn = pictures(results)
    warned = {name for name, own in drawn.items() if f"o: {oracle.caveat}." in own.caption}
    assert warned == {"sweep_1", "bias_variance", "densities", "joint", "selection"}
    assert set(drawn) - warned == {"sweep_2", "zip"}  # it has no interval


def test_a_selected_model_s_interval_is_drawn_against_its_own_target():
    results = run(estimators={"split": {**NAIVE, "interval": "split"}}, metrics=["coverage"])
    header, *data = pictures(results)["zip"].data
    covers = [row[header.index("covers")] for row in data]
    close(np.mean(covers), rows(results.summary, "split", "coverage", "x2").value.item())


def test_theory_is_drawn_as_lines_behind_the_points():
    results = run("dgp.n=20,40,80", estimators=["ols"], metrics=["risk"])
    picture, expected = pictures(results)["sweep_1"], rows(results.summary, "ols", "risk")
    exact, asymptotic, points = picture.figure.axes[0].lines
    for line, column in ((exact, "exact"), (asymptotic, "asymptotic"), (points, "value")):
        close(line.get_xydata(), expected[["dgp.n", column]])
    assert points.get_linestyle() == "None" and exact.get_zorder() < points.get_zorder()
    assert legend_names(picture) == ["OLS", "exact", "asymptotic"]
