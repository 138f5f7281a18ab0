"""What the report of a `fit` draws and says, against its tables."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import close

import hdreg_sim as hd
from hdreg_sim.report.figures.of_fit import all_figures
from hdreg_sim.report.fit_methods import methods_section


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    estimators = {"lasso_1se": {}, "pcr": {}, "ridge": {"tune": "gcv"}, "ols": {}}
    folder = tmp_path_factory.mktemp("fit") / "out"
    return hd.compare("prostate", estimators=estimators, report=False, out=folder).tables


@pytest.fixture(scope="module")
def panels(frames):
    return {picture.name: picture.figure.axes for picture in all_figures(frames)}


def by_estimator(frame, all_axes):
    for axes, (label, rows) in zip(all_axes, frame.groupby("estimator", sort=False), strict=True):
        assert axes.get_title() == label
        yield axes, rows


def test_errors_have_one_standard_error_each_way(frames, panels):
    (axes,) = panels["errors"]
    expected = frames["estimators"]
    assert [label.get_text() for label in axes.get_yticklabels()] == list(expected.estimator)
    ends = np.array([whisker.get_segments()[0][:, 0] for whisker in axes.collections])
    close(ends.T, [expected.error - expected.error_se, expected.error + expected.error_se])


def test_curves_are_the_scores_with_the_chosen_point(frames, panels):
    for axes, rows in by_estimator(frames["cv_curves"], panels["cv_curves"]):
        curve, chosen, ring = axes.lines
        close(curve.get_xydata(), rows[["at", "score"]])
        assert chosen.get_xdata()[0] == rows["at"][rows.chosen].item()
        assert list(ring.get_xdata()) == list(rows["at"][rows.one_se])
    assert [axes.get_ylabel() for axes in panels["cv_curves"]] == ["CV error", "CV error", "gcv"]
    assert [axes.xaxis_inverted() for axes in panels["cv_curves"]] == [True, False, True]


def test_paths_have_a_line_for_each_slope(frames, panels):
    for axes, rows in by_estimator(frames["paths"], panels["paths"]):
        terms = rows.groupby("term", sort=False)
        for line, (_, own) in zip(axes.lines[:-1], terms, strict=True):
            close(line.get_xydata(), own[["at", "standardized"]])


def test_predictions_are_those_of_the_held_out_rows(frames, panels):
    for axes, rows in by_estimator(frames["held_out"], panels["predicted"]):
        close(axes.lines[0].get_xydata(), rows[["observed", "predicted"]])


def test_subsets_and_components_are_their_tables(frames, panels):
    for axes, column in zip(panels["subsets"], ["rss", "bic"], strict=True):
        close(axes.lines[0].get_xydata(), frames["subsets"][["size", column]])
    scree, circle = panels["components"]
    close([bar.get_height() for bar in scree.patches], frames["components"].share)
    tips = {text.get_text(): text.xy for text in circle.texts if text.get_text()}
    assert len(tips) == 8
    for term, rows in frames["loadings"].query("component <= 2").groupby("term"):
        close(tips[term], rows.loading)


def test_a_score_without_errors_is_not_said_to_have_bands():
    found = hd.compare("prostate", estimators={"ridge": {"tune": "gcv"}}, report=False)
    curves = next(own for own in all_figures(found.tables) if own.name == "cv_curves")
    assert "Bands" not in curves.caption and len(curves.figure.legends[0].get_texts()) == 1


def test_the_methods_name_each_interval_with_those_that_have_it():
    estimators = {"ridge": {"lam": 1, "interval": "credible"}, "pcr": {"k": 2, "interval": "none"}}
    found = hd.compare("prostate", estimators=estimators, report=False)
    (line,) = methods_section(found.manifest, found.tables)["Intervals"]
    assert line.startswith("ridge: credible at 95%") and "least" not in line
    found = hd.compare("prostate", estimators={"pcr": estimators["pcr"]}, report=False)
    methods = methods_section(found.manifest, found.tables)
    assert methods["Intervals"] == ["No estimator has one here."]


def test_residuals_are_those_of_the_held_out_rows(frames, panels):
    for axes, rows in by_estimator(frames["held_out"], panels["residuals"]):
        close(axes.lines[0].get_xydata().T, [rows.predicted, rows.observed - rows.predicted])
    for axes, rows in by_estimator(frames["held_out"], panels["normal_plot"]):
        scores = stats.norm.ppf((np.arange(len(rows)) + 0.5) / len(rows))
        close(
            np.sort(axes.lines[0].get_xydata().T), [scores, np.sort(rows.observed - rows.predicted)]
        )
    assert "coefficients" not in panels


def test_a_spectrum_s_slopes_are_drawn_by_wavelength_and_a_flat_curve_on_a_log_scale():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(60, 40)).cumsum(1)
    frame = pd.DataFrame(X, columns=[f"nm{850 + 2 * j}" for j in range(40)])
    frame["y"] = X[:, 10] - X[:, 30] + 0.05 * rng.normal(size=60)
    found = hd.compare(frame, response="y", estimators=["ridge"], report=False)
    drawn = {own.name: own.figure.axes[0] for own in all_figures(found.tables)}
    expected = [850 + 2 * np.arange(40), found.coefficients.standardized[1:]]
    close(drawn["coefficients"].lines[0].get_xydata().T, expected)
    curve = drawn["cv_curves"]
    assert curve.get_yscale() == "log" and "log scale" in curve.get_ylabel()
