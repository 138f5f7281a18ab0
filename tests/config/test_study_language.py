"""Composition, overrides, sweeps, and what is refused."""

from pathlib import Path

import pytest
from support import cli

import hdreg_sim as hd
from hdreg_sim.config.yaml_file import as_yaml
from hdreg_sim.study.definition import load_study

STUDY = """\
dgp:
  n: 40
  p: 6
  design: {kind: ar1, rho: 0.35}
  beta: {kind: first, s: 2}
  noise: {kind: t, df: 4, sd: 2}
estimators:
  ols: {}
  mine: {method: ridge, lam: 0.2}
"""


def load(*overrides, text=STUDY):
    Path("mine.yaml").write_text(text)
    study = load_study("mine.yaml", overrides)
    Path("again.yaml").write_text(as_yaml(study.config))
    again = load_study("again.yaml")
    for one, other in zip(study.scenarios, again.scenarios, strict=True):
        assert (one.values, one.key) == (other.values, other.key)
        assert [(j.label, j.key) for j in one.jobs.values()] == [
            (j.label, j.key) for j in other.jobs.values()
        ]
    return study.scenarios


def test_a_setting_replaces_its_rivals():
    (scenario,) = load(
        "dgp.noise.snr=3",
        "dgp.noise.kind=laplace",
        "dgp.design.size=3",
        "dgp.design.kind=blocks",
        "estimators.mine.df=2",
    )
    assert scenario.process.noise.plain() == {"kind": "laplace", "snr": 3}
    assert scenario.process.design.compact() == {"kind": "blocks", "rho": 0.35, "size": 3}
    assert scenario.jobs["mine"].estimator.given("lam", "df") == ["df"]


def test_estimators_are_picked_from_labels_then_presets():
    (scenario,) = load(
        "estimators.pls.folds=5",
        "estimators=[mine,pls,lasso_1se]",
        "+estimators.lar={}",
        "~estimators.lasso_1se",
    )
    assert list(scenario.jobs) == ["mine", "pls", "lar"]
    assert (
        scenario.jobs["mine"].estimator.lam == (0.2,) and scenario.jobs["pls"].estimator.folds == 5
    )
    labelled = load_study("orthogonal_ridge", ["estimators.lam_0.2.lam=7"]).scenarios[0]
    assert labelled.jobs["lam_0.2"].estimator.lam == (7,)


def test_sweeps_cases_and_overrides_of_them():
    text = STUDY + (
        "sweep:\n  dgp.noise.snr: [1, 4]\n  estimators.mine.lam: [1, 2]\ncases:\n  - {dgp.n: "
        "20, dgp.p: 3}\n  - {dgp.n: 30}\n"
    )
    assert [list(s.values.values()) for s in load(text=text)[3:5]] == [[20, 3, 4, 2], [30, 6, 1, 1]]
    assert len(load("dgp.noise.sd=1", "estimators=[ols]", text=text)) == 2
    assert [s.values["seed"] for s in load("~sweep", "~cases", "seed=range(2,5)", text=text)] == [
        2,
        3,
        4,
    ]
    assert [s.process.n for s in load("dgp.n=50,60", "~sweep", text=text)] == [50, 60, 50, 60]
    assert [
        s.process.design.rho
        for s in load("dgp.design.kind=ar1,equicorrelated", "dgp.design.rho=0.1")
    ] == [0.1, 0.1]


def test_groups_defaults_and_references():
    Path("dgp").mkdir()
    Path("dgp/own.yaml").write_text("n: 11\nbeta: [1, 2, 3]\n")
    assert [
        s.process.n for s in load("dgp=own,collinear", "estimators=penalised", "metrics=selection")
    ] == [11, 30]
    text = (
        "defaults:\n  - dgp: sparse\n  - estimators: main\ndgp: {p: 7, design: {kind: uniform}, "
        "beta: {s: '${dgp.p}'}}\nestimators: [pls]\n"
    )
    scenarios = load("dgp.p=3,4", text=text)
    assert [s.process.beta.s for s in scenarios] == [3, 4]
    assert list(scenarios[0].jobs) == ["pls"] and scenarios[0].process.design.kind == "uniform"
    assert load_study("collinear", ["study=p_near_n"]).swept == ["dgp.p"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_people_save_them(encoding):
    text = "# Regresión en alta dimensión\nSeed: 010\n" + STUDY.replace(
        "ols:", "no: {method: OLS}\n  OLS:"
    ).replace("0.35", "-.35").replace("0.2", "2e-1")
    Path("collinear.yml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    (scenario,) = load_study("collinear").scenarios  # the user's file, not the bundled study
    assert (scenario.settings.seed, scenario.process.design.rho, list(scenario.jobs)) == (
        10,
        -0.35,
        ["no", "OLS", "mine"],
    )


def test_random_numbers_are_shared_only_where_asked():
    first, second = (s.process.draw(range(1)).X for s in load("dgp.noise.sd=1,2"))
    assert not (first == second).any()
    for overrides in (
        ["dgp.noise.sd=1,2", "common_random_numbers=true"],
        ["estimators.mine.lam=1,2"],
    ):
        first, second = (s.process.draw(range(1)).X for s in load(*overrides))
        assert (first == second).all()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("replicats=5", "Did you mean 'replicates'"),
        ("dgp.design.rh=0.1", "dgp.design: unknown key 'rh'. Did you mean 'rho'"),
        ("dgp.design.kind=ar", "Did you mean 'ar1'"),
        ("dgp.design.rho=0.5,1", r"dgp.design.rho: must be less than 1, not 1 \(in scenario 2"),
        ("dgp.n=2.5", "dgp.n: must be a valid integer"),
        ("dgp.n=true", "'n' cannot be true"),
        ("dgp.noise.sd=inf", "dgp.noise.sd: must be"),
        ("dgp.beta=[1,2]", "dgp.beta: has 2 values, but p = 6"),
        ("dgp.p=6,1", "s = 2 is more than p = 1"),
        ("dgp.n=100000000", "n x p"),
        ("dgp=colinear", "Did you mean 'collinear'"),
        ("dgp.n.x=1", "no settings of its own"),
        ("estimators=[ols,mien]", "Did you mean 'mine'"),
        ("estimators=[]", "estimators: give between"),
        ("estimators=[ols,ols]", "listed twice"),
        ("estimators.lasso.folds=41", "estimators.lasso: folds = 41"),
        ("estimators.ols.lam=1", "estimators.ols: unknown key 'lam'"),
        ("estimators.ols.columns=[x7]", "unknown column"),
        ("estimators.own._target_=no.such.thing", "cannot load no.such.thing"),
        ("metrics=[msee]", "Did you mean 'mse'"),
        ("baseline=ridge", "baseline"),
        ("contrasts.c=[1,2]", "contrasts.c"),
        ("seed=-1", "seed"),
        ("seed=1,1", "listed twice"),
        ("seed=range(1000000000)", "limit of 20,000 scenarios"),
        ("replicates=10000000000", "replicates"),
        ("n_jobs=1,2", "nothing to sweep"),
        ("backend=ray", "unknown backend"),
        ("table.rows=[dgp.q]", "table"),
        ("~dgp.q", "no such key"),
        ("name=año", "cannot read the override"),
        ("dgp.n=${nowhere}", "nowhere"),
        ("hydra.output_subdir=x", "config.yaml"),
        ("target_mcse={value:0.1,metric:risk}", "add 'risk'"),
    ],
)
def test_bad_overrides_are_refused_before_any_work(override, message):
    Path("mine.yaml").write_text(STUDY)
    with pytest.raises(hd.InputError, match=message):
        hd.run("mine.yaml", [override])
    assert not Path("outputs").exists()


BOMB = "a0: &a0 [1, 1]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}, *a{i}]\n" for i in range(30)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STUDY + "dgp: {}\n", "line 10: 'dgp' is given twice"),
        (STUDY.replace("  p:", "\tp:"), "line 3.*spaces"),
        (STUDY.replace("0.35}", "0.35"), "line [45]"),
        (STUDY.replace("0.35", "0,35"), "dgp.design: unknown key '35'"),
        (STUDY.replace("0.2", "1:10"), "estimators.mine.lam"),
        (STUDY.replace("sd: 2", "sd: 2, snr: 1"), "only one of sd and snr"),
        (STUDY + "sweep: {dgp.n: 5}\n", "sweep.dgp.n: must be a list"),
        (STUDY + "sweep: {dgp.n: [50]}\ncases: [{dgp.n: 9}]\n", "set twice"),
        (STUDY + "defaults: [{dgp: nothing}]\n", "dgp/nothing"),
        ("", "must hold settings"),
        ("replicates: 5\n", "dgp: is required"),
        ("a: !!python/object/apply:os.getcwd []\n", "line 1"),
        ("a: &a [*a]\n", "contains itself"),
        (BOMB, "expands to more than"),
        ("#" * 2**23, "larger than the limit"),
    ],
    ids=lambda value: value[-25:],
)
def test_bad_files_are_refused_with_their_line_or_key(text, message):
    with pytest.raises(hd.InputError, match=message):
        load(text=text)


def test_the_command_line():
    done = cli("replicates=50", "report=false")
    assert max(map(len, done.stdout.splitlines())) <= 80
    (folder,) = Path("outputs/collinear").iterdir()
    assert str(folder) in done.stdout and "elastic_net" in done.stdout
    assert not (folder / "report.html").exists()
    assert "dgp.p: [5, 6]" in cli("study=p_near_n", "-m", "dgp.p=5,6", "--cfg", "job").stdout
    assert "Did you mean 'collinear'" in cli("colinear", code=2).stderr
    assert "no file" in cli("absent.yaml", code=2).stderr
    assert hd.__version__ in cli("--version").stdout
    listing = cli("list").stdout
    assert all(
        name in listing for name in ("sparse_snr", "near_copy", "best_subset", "cv_1se", "coverage")
    )
    assert "work_limit" in cli("list", "best_subset").stdout


def test_new_writes_a_study_that_runs_and_never_overwrites():
    cli("new", "año 1")
    forecast = cli("año 1.yaml", "--dry-run").stdout
    assert all(word in forecast for word in ("dgp.noise.snr", "Time", "Memory", "Disk"))
    assert not Path("outputs").exists()
    assert set(hd.run("año 1.yaml", ["replicates=3", "report=false"]).summary.scenario) == {1, 2, 3}
    assert "exists" in cli("new", "año 1", code=2).stderr


@pytest.mark.parametrize(
    ("extra", "overrides", "noises"),
    [
        ("sweep: {dgp.noise.snr: [1, 2]}", ["dgp.noise={sd:3}"], [{"kind": "t", "df": 4, "sd": 3}]),
        (
            "sweep: {dgp.noise.snr: [1, 2]}",
            ["dgp.noise=laplace"],
            [{"kind": "laplace", "snr": s} for s in (1, 2)],
        ),
        (
            "sweep: {dgp.noise.df: [3, 5]}",
            ["dgp.noise.kind=laplace"],
            [{"kind": "laplace", "sd": 2}],
        ),
        (
            "cases: [{dgp.noise: {sd: 1}}, {dgp.noise: {sd: 5}}]",
            ["dgp.noise.sd=3"],
            [{"kind": "t", "df": 4, "sd": 3}],
        ),
    ],
)
def test_every_spelling_of_an_override_meets_the_sweep_alike(extra, overrides, noises):
    assert [s.process.noise.plain() for s in load(*overrides, text=STUDY + extra)] == noises


def test_an_override_is_never_silently_without_effect():
    (scenario,) = load("estimators.mine.tune=gcv", "+estimators=[lar]", "+metrics=risk")
    assert scenario.jobs["mine"].estimator.rule.name == "gcv"
    assert list(scenario.jobs) == ["ols", "mine", "lar"]
    assert list(scenario.metrics)[-2:] == ["mse", "risk"]
    (scenario,) = load("contrasts.c={x2:1}", text=STUDY + "contrasts: {c: {x1: 1}}")
    assert list(scenario.setup.contrasts[0, :3]) == [0, 0, 1]
    with pytest.raises(hd.InputError, match="not among the estimators"):
        load("estimators=[ols]", "estimators.mine.lam=3")
    assert [list(s.jobs) for s in load("estimators=ols,mine", "estimators.mine.lam=3")] == [
        ["ols"],
        ["mine"],
    ]


def test_a_new_kind_keeps_the_settings_that_it_shares():
    scenarios = load("dgp.beta.kind=first,spread", "dgp.design.kind=equicorrelated,uniform")
    assert {s.process.beta.s for s in scenarios} == {2}
    assert [getattr(s.process.design, "rho", None) for s in scenarios[:2]] == [0.35, None]
    heavy = STUDY.replace("kind: ar1, rho: 0.35", "kind: t, df: 4")
    assert [s.process.design.df for s in load("dgp.design.kind=t,gaussian", text=heavy)] == [
        4,
        None,
    ]
    resampled = STUDY.replace("ols: {}", "ols: {interval: {kind: bootstrap_basic, resamples: 99}}")
    (scenario,) = load("estimators.ols.interval.kind=bootstrap_percentile", text=resampled)
    assert scenario.jobs["ols"].estimator.interval.resamples == 99


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["dgp.noise={sd:2},{sd:3}", "dgp.noise={kind:t},{kind:laplace}"], "would vanish"),
        (["dgp.n=20,30", "dgp.n=40,50"], "would vanish"),
        (["dgp.noise={sd:2},{sd:3}", "dgp.noise.snr=1,2"], "set twice"),
        (["estimators.lasso={tune:bic,folds:5}"], "folds: has no effect under tune 'bic'"),
        (["estimators.lasso.folds=5", "estimators.lasso.tune=aic,bic"], "folds: has no effect"),
        (["estimators.mine.folds=5"], "folds: has no effect beside a single point"),
        (["estimators.mine.interval.level=0.9"], "level: has no effect"),
        (["quantiles=[0.5]"], "quantiles: has no effect"),
        (["test_rows=50"], "test_rows: has no effect"),
        (["tests.t=[x1]", "metrics=[power]", "estimators=[ridge]"], "tests: has no effect"),
        (["replicates=50", "target_mcse=0.1"], "replicates: has no effect"),
        (["backend=sequential", "n_jobs=2"], "n_jobs: has no effect"),
        (["dgp.design={kind:one_way,levels:3,sizes:[20,20]}", "dgp.p=1", "dgp.beta=1"], "levels"),
        (["name='n${dgp.n}'", "dgp.n=20,30"], "refers to a swept key"),
        (["estimators.ridge={tune:validation,validation_rows:1e9}"], "validation_rows x p"),
        (["test_rows=1e9"], "test_rows x p"),
    ],
)
def test_what_would_vanish_or_be_ignored_is_refused(overrides, message):
    with pytest.raises(hd.InputError, match=message):
        load(*overrides)


def test_a_setting_may_serve_only_some_scenarios_or_give_way_to_an_override():
    text = STUDY + "  lasso: {tune: cv, folds: 4}\nreplicates: 7\n"
    scenarios = load("estimators.lasso.tune=cv,bic", text=text)
    assert [s.jobs["lasso"].estimator.uses_folds for s in scenarios] == [True, False]
    assert scenarios[0].jobs["lasso"].estimator.folds == 4
    assert load("estimators.lasso.lam=3", text=text)[0].jobs["lasso"].estimator.fixed
    assert load("target_mcse=0.1", text=text)[0].settings.fewest_replicates == 100
    (scenario,) = load("dgp.noise={sd:3}", "dgp.noise={kind:laplace}")
    assert scenario.process.noise.plain() == {"kind": "laplace", "sd": 3}


def test_a_plug_in_s_arguments_are_its_own():
    Path("arguments.py").write_text("def fit(X, y, lam, k, tune): ...")
    text = STUDY + "  own: {_target_: arguments.fit, lam: 1, k: 2, tune: 3}\n"
    (scenario,) = load("estimators.own.lam=5", text=text)
    assert scenario.jobs["own"].estimator.code.arguments == {"lam": 5, "k": 2, "tune": 3}


def test_every_file_is_read_in_one_dialect():
    Path("dgp").mkdir()
    Path("dgp/own.yaml").write_bytes("# año\nn: 050\nbeta: [-.5, 1e-3]\n".encode("cp1252"))
    Path("base.yaml").write_text("defaults: [{dgp: own}]\nseed: 010\nestimators: {no: ols}\n")
    for (scenario,) in (load("dgp=own"), load(text="defaults: [base]\n")):
        assert (scenario.process.n, scenario.process.beta.values) == (50, (-0.5, 0.001))
    assert (scenario.settings.seed, list(scenario.jobs)) == (10, ["no"])


def test_references_work_in_every_key(monkeypatch):
    monkeypatch.setenv("JOBS", "1")
    Path("mine.yaml").write_text(
        STUDY + "name: n${dgp.n}\nn_jobs: ${oc.env:JOBS}\nseed: ${oc.env:JOBS}\n"
        "question: Is ${dgp.n} enough for ${name}?\nsweep: {dgp.beta.s: [1, '${dgp.p}']}\n"
    )
    study = load_study("mine.yaml")
    assert (study.options.name, study.options.n_jobs) == ("n40", 1)
    assert study.options.question == "Is 40 enough for n40?"
    assert [s.values["dgp.beta.s"] for s in study.scenarios] == [1, 6]
    assert "oc.env" not in as_yaml(study.config)


def test_a_calling_hydra_application_keeps_its_state():
    import hydra

    with hydra.initialize(config_path=None, version_base="1.2", job_name="theirs"):
        load_study("collinear")
        assert str(hydra.version.getbase()) == "1.2"
        assert hydra.compose(return_hydra_config=True).hydra.job.name == "theirs"
