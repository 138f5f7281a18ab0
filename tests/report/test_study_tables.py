"""Which rows a study's tables show, and what their notes say."""

import shutil

import pytest
from support import ROOT

import hdreg_sim as hd
from hdreg_sim.fitting.rules import oracle
from hdreg_sim.report.study_tables import StudyTables
from hdreg_sim.report.table import MISSING, with_error

SPARSE = {"n": 40, "p": 6, "beta": {"kind": "first", "s": 2, "value": 0.5}}
NAIVE = {"method": "lasso", "lam": 10, "interval": "naive_t"}


def run(*overrides, **settings):
    return hd.run({"dgp": SPARSE, "replicates": 20, "report": False, **settings}, overrides)


def tables(results, is_readable=False):
    return StudyTables(results.findings, results.findings.labels(is_readable))


def lines(table):
    return [dict(zip(table.header, (cell.text for cell in row))) for row in table.rows]


def cells(frame, estimator, metric, term):
    found = frame.query("estimator == @estimator and metric == @metric and term == @term")
    return [with_error(row.value, row.mcse) for row in found.itertuples()]


def test_metrics_that_depend_on_the_truth_are_split_and_the_others_are_not():
    by_truth = ["coverage", "width", "power", "selection_rate"]
    estimators = {"ridge": {"lam": 1}, "naive": NAIVE}
    results = run(estimators=estimators, metrics=["mse", "bias", *by_truth])
    table = tables(results).main()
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
    table = tables(run(estimators={"ridge": {"lam": 1}}, metrics=["power"])).main()
    assert lines(table) == [{"estimator": "ridge", "power": MISSING}]
    assert table.notes[1].startswith("ridge (power): it has no interval")


@pytest.mark.parametrize("term", ["all", "inactive", "x1"])
def test_the_terms_that_are_asked_for_are_shown(term):
    results = run(estimators={"naive": NAIVE}, metrics=["power"], table={"terms": [term]})
    (line,) = lines(tables(results).main())
    assert [line["power"]] == cells(results.summary, "naive", "power", term)


def test_the_groups_go_where_the_layout_places_terms():
    results = run(estimators={"naive": NAIVE}, metrics=["power"], table={"columns": ["term"]})
    (line,) = lines(tables(results).main())
    assert list(line) == ["estimator", "active", "inactive"]
    assert [line["inactive"]] == cells(results.summary, "naive", "power", "inactive")


def test_a_large_sweep_keeps_both_groups_even_if_a_scenario_lacks_one():
    results = run("dgp.beta.s=0,1,2,3,4,5,6", estimators={"naive": NAIVE}, metrics=["power"])
    shown = lines(tables(results).main())
    for term in ("active", "inactive"):
        column = [line["naive"] for line in shown if line["metric"] == f"power ({term})"]
        assert len(column) == 6 and column == cells(results.summary, "naive", "power", term)


def test_a_contrast_named_active_is_not_taken_for_the_group():
    results = run(estimators={"naive": NAIVE}, metrics=["power"], contrasts={"active": {"x6": 1}})
    (line,) = lines(tables(results).main())
    assert list(line)[1:] == ["power (active slopes)", "power (inactive slopes)"]
    assert [line["power (active slopes)"]] == cells(
        results.summary, "naive", "power", "active slopes"
    )


def test_format_1_has_no_groups_so_all_slopes_are_shown():
    results = hd.load(shutil.copytree(ROOT / "tests/format_1", "old"))
    shown = [line for line in lines(tables(results).main()) if line["estimator"] == "lasso"]
    assert [own["coverage"] for own in shown] == cells(results.summary, "lasso", "coverage", "all")


def test_a_path_is_shown_at_its_least_error():
    estimators = {"lasso": {"tune": "path", "lam": [1, 10, 100]}}
    results = run(estimators=estimators, metrics=["mse", "selection_rate"])
    errors = results.paths.query("metric == 'mse' and term == 'all'")
    at = errors["at"][errors.value.idxmin()]
    (line,) = lines(tables(results).main())
    assert line["estimator"] == f"lasso at lam = {at:g}"
    there = results.paths[results.paths["at"] == at]
    assert [line["selection_rate (active)"]] == cells(there, "lasso", "selection_rate", "active")


@pytest.mark.parametrize("metric", ["mse", "coverage"])  # the second's rows have other notes
def test_every_table_has_a_caveat_once(metric):
    estimators = {"o": {"method": "lasso", "tune": "oracle", "interval": "naive_t"}, "ols": {}}
    every = tables(run(estimators=estimators, metrics=[metric])).all()
    assert [table.name for table in every] == ["main", "terms", "comparisons"]
    for table in every:
        assert [note for note in table.notes if oracle.caveat in note] == [f"o: {oracle.caveat}."]


def test_a_caveat_is_limited_to_the_scenarios_that_have_it():
    table = tables(run("estimators.lasso.tune=bic,oracle", estimators=["lasso"])).main()
    assert f"lasso (where estimators.lasso.tune = oracle): {oracle.caveat}." in table.notes


@pytest.mark.parametrize("sweep", ["dgp.n=20,30", "dgp.n=range(20,28)"])
def test_every_closed_form_stands_beside_its_estimator(sweep):
    results = run(sweep, estimators=["ols", "ridge"], metrics=["risk", "mse"])
    table, exact = tables(results).main(), results.summary.query("term == 'all' and exact > 0")
    if len(results.plan) == 2:
        assert [line["estimator"] for line in lines(table)] == ["ols", "ols (exact)", "ridge"] * 2
    else:
        assert table.header == ["dgp.n", "ols", "ols (exact)", "ridge"]
        exact = exact.query("metric == 'risk'")
    assert {f"{own:.4g}" for own in exact.exact} <= {
        cell.text for row in table.rows for cell in row
    }


def test_named_tables_with_digits_captions_and_comparisons():
    table = {
        "digits": 2,
        "caption": "Errors",
        "medians": {
            "metrics": ["mse_median_ratio"],
            "where": {"dgp.n": 30},
            "estimators": ["lasso"],
        },
    }
    results = run("dgp.n=20,30", estimators=["ridge", "lasso"], metrics=["mse"], table=table)
    main, medians = tables(results, is_readable=True).all()[:2]
    first = results.summary.query("term == 'all'").iloc[0]
    assert main.title == "Errors" and main.header == ["n", "Estimator", "MSE"]
    assert lines(main)[0]["MSE"] == f"{first.value:.2f} ({first.mcse:.2f})"
    last = results.comparisons.iloc[-1]
    cell = with_error(last.median_ratio, last.median_ratio_mcse)
    assert lines(medians) == [{"n": "30", "Estimator": "Lasso", "MSE, median ratio": cell}]
    assert "The baseline is Ridge." in medians.notes


def test_many_keys_become_headings_so_that_the_estimators_stay_side_by_side():
    sweep = ["dgp.n=20,30", "dgp.beta.value=1,2", "dgp.noise.snr=1,2", "dgp.intercept=0,1"]
    results = run(*sweep, estimators=["ridge", "pcr", "pls", "lasso"], metrics=["mse"])
    (panel,) = tables(results).main().narrowed(80).panels(80)
    assert panel.header[-4:] == ["ridge", "pcr", "pls", "lasso"] and len(panel.rows) == 16
    assert panel.headings[0].startswith("dgp.n = 20, dgp.beta.value = 1")
