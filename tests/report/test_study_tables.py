"""Which rows a study's tables show, and what their notes say."""

import shutil

import pytest
from support import ROOT

import hdreg_sim as hd
from hdreg_sim.fitting.rules import oracle
from hdreg_sim.report.table import MISSING, with_error

SPARSE = {"n": 40, "p": 6, "beta": {"kind": "first", "s": 2, "value": 0.5}}
NAIVE = {"method": "lasso", "lam": 10, "interval": "naive_t"}


def run(*overrides, **settings):
    return hd.run({"dgp": SPARSE, "replicates": 20, "report": False, **settings}, overrides)


def lines(table):
    return [dict(zip(table.header, (cell.text for cell in row))) for row in table.rows]


def cells(frame, estimator, metric, term):
    found = frame.query("estimator == @estimator and metric == @metric and term == @term")
    return [with_error(row.value, row.mcse) for row in found.itertuples()]


def test_metrics_that_depend_on_the_truth_are_split_and_the_others_are_not():
    by_truth = ["coverage", "width", "power", "selection_rate"]
    estimators = {"ridge": {"lam": 1}, "naive": NAIVE}
    results = run(estimators=estimators, metrics=["mse", "bias", *by_truth])
    table = results.tables.main()
    split = {f"{m} ({term})": (m, term) for m in by_truth for term in ("active", "inactive")}
    assert table.header == ["estimator", "mse", "bias2", *split]
    ridge, naive = lines(table)
    for heading, (metric, term) in {"mse": ("mse", "all"), **split}.items():
        assert [naive[heading]] == cells(results.summary, "naive", metric, term)
    assert ridge["power (active)"] == ridge["power (inactive)"] == MISSING
    printed = " ".join(repr(results).split())
    assert "power (inactive)" in printed and naive["power (inactive)"] in printed
    assert "For 'inactive', power is the type I error." in printed
    assert "ridge (coverage, width, power): it has no interval of its own" in printed


def test_a_table_with_no_interval_at_all_is_empty_and_says_why():
    table = run(estimators={"ridge": {"lam": 1}}, metrics=["power"]).tables.main()
    assert lines(table) == [{"estimator": "ridge", "power": MISSING}]
    assert table.notes[1].startswith("ridge (power): it has no interval")


@pytest.mark.parametrize("term", ["all", "inactive", "x1"])
def test_the_terms_that_are_asked_for_are_shown(term):
    results = run(estimators={"naive": NAIVE}, metrics=["power"], table={"terms": [term]})
    (line,) = lines(results.tables.main())
    assert [line["power"]] == cells(results.summary, "naive", "power", term)


def test_the_groups_go_where_the_layout_places_terms():
    results = run(estimators={"naive": NAIVE}, metrics=["power"], table={"columns": ["term"]})
    (line,) = lines(results.tables.main())
    assert list(line) == ["estimator", "active", "inactive"]
    assert [line["inactive"]] == cells(results.summary, "naive", "power", "inactive")


def test_a_large_sweep_keeps_both_groups_even_if_a_scenario_lacks_one():
    results = run("dgp.beta.s=0,1,2,3,4,5,6", estimators={"naive": NAIVE}, metrics=["power"])
    shown = lines(results.tables.main())
    for term in ("active", "inactive"):
        column = [line["naive"] for line in shown if line["metric"] == f"power ({term})"]
        assert len(column) == 6 and column == cells(results.summary, "naive", "power", term)


def test_a_contrast_named_active_is_not_taken_for_the_group():
    results = run(estimators={"naive": NAIVE}, metrics=["power"], contrasts={"active": {"x6": 1}})
    (line,) = lines(results.tables.main())
    assert list(line)[1:] == ["power (active slopes)", "power (inactive slopes)"]
    assert [line["power (active slopes)"]] == cells(
        results.summary, "naive", "power", "active slopes"
    )


def test_format_1_has_no_groups_so_all_slopes_are_shown():
    results = hd.load(shutil.copytree(ROOT / "tests/format_1", "old"))
    shown = [line for line in lines(results.tables.main()) if line["estimator"] == "lasso"]
    assert [own["coverage"] for own in shown] == cells(results.summary, "lasso", "coverage", "all")


def test_a_path_is_shown_at_its_least_error():
    estimators = {"lasso": {"tune": "path", "lam": [1, 10, 100]}}
    results = run(estimators=estimators, metrics=["mse", "selection_rate"])
    errors = results.paths.query("metric == 'mse' and term == 'all'")
    at = errors["at"][errors.value.idxmin()]
    (line,) = lines(results.tables.main())
    assert line["estimator"] == f"lasso at lam = {at:g}"
    there = results.paths[results.paths["at"] == at]
    assert [line["selection_rate (active)"]] == cells(there, "lasso", "selection_rate", "active")


@pytest.mark.parametrize("metric", ["mse", "coverage"])  # the second's rows have other notes
def test_every_table_has_a_caveat_once(metric):
    estimators = {"o": {"method": "lasso", "tune": "oracle", "interval": "naive_t"}, "ols": {}}
    tables = run(estimators=estimators, metrics=[metric]).tables.all()
    assert [table.name for table in tables] == ["main", "terms", "comparisons"]
    for table in tables:
        assert [note for note in table.notes if oracle.caveat in note] == [f"o: {oracle.caveat}."]


def test_a_caveat_is_limited_to_the_scenarios_that_have_it():
    table = run("estimators.lasso.tune=bic,oracle", estimators=["lasso"]).tables.main()
    assert f"lasso (where estimators.lasso.tune = oracle): {oracle.caveat}." in table.notes
