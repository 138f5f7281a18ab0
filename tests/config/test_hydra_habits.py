"""Derived factors, and what someone who knows Hydra would type."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support import cli

import hdreg_sim as hd
from hdreg_sim.cli.commands import FOLDER_OVERRIDES
from hdreg_sim.config.calc import calc
from hdreg_sim.config.groups import options
from hdreg_sim.config.hydra_settings import FOLDERS
from hdreg_sim.study.definition import load_study

FIVE_FACTORS = """\
dgp:
  p: ${calc:'round(${vars.ratio} * ${dgp.n})'}
  design: {kind: ar1}
  beta: {kind: first, s: "${calc:'ceil(${vars.share} * ${dgp.p})'}"}
estimators: [ridge]
replicates: 5
report: false
sweep:
  dgp.n: [20, 40]
  vars.ratio: [0.5, 2]
  vars.share: [0.1, 0.5]
  dgp.design.rho: [0, 0.5]
  dgp.noise.snr: [1, 4]
"""
QUICK = ("replicates=5", "report=false")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def printed(*words):
    return yaml.safe_load(cli(*words, "--cfg", "job").stdout)


def test_ratios_can_be_swept_and_the_kept_study_runs_again():
    results = hd.run(write("five.yaml", FIVE_FACTORS), out="out")
    assert len(results.plan) == 32 and {"vars.ratio", "vars.share"} < set(results.summary.columns)
    for entry in results.plan:
        assert entry.p == entry.values["vars.ratio"] * entry.n
        assert entry.dgp["beta"].get("s", 5) == entry.values["vars.share"] * entry.p
    assert hd.run("out/config.yaml").summary.equals(results.summary)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("${calc:'${vars.a} ** 2'}", 4),
        ("${calc:${vars.a}^2 + 2 * 3^2}", 22),
        ("${calc: 'max(${vars.a}, sqrt(${dgp.n})) - ${vars.a}'}", 5),
        ("${calc:'7 // 2 + 7 % ${vars.a} + log(1)'}", 2),
        ("${calc:'${.n} - ${vars.a}'}", 11),
    ],
)
def test_arithmetic(text, value):
    study = {
        "vars": {"a": -2},
        "dgp": {"n": 9, "beta": [1], "intercept": text},
        "estimators": "ols",
    }
    assert load_study(study).scenarios[0].process.intercept == value


@pytest.mark.parametrize(
    "text",
    ["open('f', 'w')", "(1).real", "a = 1", "1; 2", "9**9**9", "1/0", "sqrt(-1)", "n", "",
     "'a' * 3", "1 +", "[1]", "1e999"],
)  # fmt: skip
def test_anything_else_is_refused(text):
    with pytest.raises(hd.InputError):
        calc(text)
    assert not Path("f").exists()


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["vars.ration=1,2"], "nothing refers to"),
        (["dgp.p=10"], "vars.ratio: has no effect"),
        (["vars.ratio=x"], "dgp.p: cannot work out"),
        (["dgp.n=glob(*)"], "needs a group"),
        (["dgp=glob(nothing*)"], "matches none"),
        (["hydra/launcher=submitit_slurm"], "backend=dask"),
        (["hydra/sweeper=optuna"], "`sweep`"),
        (["hydra.sweep.subdir=a"], "one folder"),
        (["hydra.job.chdir=true"], "never changes"),
        (["hydra.callbacks.x=1"], "not supported"),
    ],
)
def test_messages_give_our_equivalent(overrides, words):
    with pytest.raises(hd.InputError, match=words):
        load_study(write("five.yaml", FIVE_FACTORS), overrides)


def test_a_variable_can_name_the_cases():
    cases = [{"vars.setting": "low", "dgp.p": 2}, {"vars.setting": "high", "dgp.p": 50}]
    study = load_study({"dgp": {"n": 20, "beta": 1}, "cases": cases})
    assert study.scenarios[1].values == {"vars.setting": "high", "dgp.p": 50}


def test_an_unquoted_reference_in_braces_says_how_to_write_it():
    with pytest.raises(hd.InputError, match="double quotes"):
        load_study(write("bare.yaml", "dgp: {n: 20, p: ${dgp.n}, beta: 1}"))


@pytest.mark.parametrize("name", options("study"))
def test_an_inherited_study_is_that_study(name):
    child = load_study(write("child.yaml", f"defaults: [/study/{name}, _self_]"))
    parent = load_study(name)
    assert child.options == parent.options.model_copy(update={"name": "child"})
    assert len(child.scenarios) == len(parent.scenarios)
    for one, other in zip(child.scenarios, parent.scenarios):
        assert (one.key, one.jobs, one.values) == (other.key, other.jobs, other.values)


def test_a_child_changes_its_parent():
    text = """\
defaults:
  - /study/p_near_n
  - override /estimators: subsets
  - dgp/design: ar1
  - override hydra/launcher: joblib
  - _self_
dgp: {p: 7}
hydra:
  launcher: {n_jobs: 1}
  sweeper: {params: {dgp.n: "20,30"}}
  sweep: {dir: "runs/${hydra.job.name}/${now:%Y}"}
"""
    study = load_study(write("child.yaml", text))
    assert [(own.setup.n, own.setup.p) for own in study.scenarios] == [(20, 7), (30, 7)]
    assert study.scenarios[0].process.design.kind == "ar1" and "forward" in study.scenarios[0].jobs
    assert study.options.n_jobs == 1 and study.out.parent == Path("runs/child")
    assert study.out.name.isdigit() and "hydra" not in study.config


def test_globs_and_nested_groups():
    write("dgp/design/banded.yaml", "{kind: ar1, rho: 0.9}")
    write("dgp/mine.yaml", "defaults: [{noise: laplace}, _self_]\nn: 20\np: 3\nbeta: 1")
    assert len(load_study("collinear", ["dgp=glob(zou*,exclude=*4)"]).scenarios) == 3
    assert load_study("collinear", ["dgp=mine"]).scenarios[0].process.noise.kind == "laplace"
    results = hd.run("collinear", ["dgp/design=glob([b*,uni*])", *QUICK], out="out")
    assert [own.dgp["design"] for own in results.plan] == [
        {"kind": "uniform"}, {"kind": "blocks"}, {"kind": "ar1", "rho": 0.9},
    ]  # fmt: skip
    Path("dgp/design/banded.yaml").unlink()
    assert hd.run("out/config.yaml").summary.equals(results.summary)


def test_the_command_line():
    write("my conf/config.yaml", "defaults: [{dgp: mine}]\nvars: {k: 3}\nreplicates: ${vars.k}")
    write("my conf/study/other.yaml", "defaults: [{dgp: mine}]\nseed: 7")
    write("my conf/dgp/mine.yaml", "n: 20\np: ${calc:${dgp.n} // 4}\nbeta: 1")
    assert printed("--config-dir", "my conf")["replicates"] == "${vars.k}"
    resolved = printed("--config-dir", "my conf", "--resolve")
    assert (resolved["replicates"], resolved["dgp"]["p"]) == (3, 5) and load_study(resolved)
    assert printed("-cd", "my conf", "-cn", "other.yaml", "-p", "seed") == 7
    assert printed("--config-name=p_near_n", "-cd", "my conf", "dgp=mine", "-p", "dgp.n") == 20
    words = ["-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=1", "hydra.run.dir=one"]
    cli("-cd", "my conf", *words, "report=false", "hydra.sweep.dir=many", "dgp.n=20,24")
    manifest = hd.load("many").manifest
    assert manifest["workers"] == 1 and "--config-dir 'my conf'" in manifest["command"]
    cli(*words, *QUICK)
    assert len(hd.load("one").plan) == 1
    for bad in (
        ["--info"],
        ["--cfg", "hydra"],
        ["--resolve"],
        ["-cd", "none"],
        [*words, "--out", "x"],
    ):
        assert cli(*bad, code=2).stderr.startswith("error: ")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("coll", "collinear"),
        ("dgp=zou_hastie_1,wi", "dgp=zou_hastie_1,wide"),
        ("dgp/design=ar", "dgp/design=ar1"),
        ("bayes_ridge dgp.design.r", "dgp.design.rho="),
        ("+estimators=sub", "+estimators=subsets"),
    ],
)
def test_bash_completes(line, expected):
    script = f"""eval "$(hdreg-sim -sc install=bash)"
    COMP_LINE='hdreg-sim {line}' COMP_CWORD={len(line.split())} hydra_bash_completion
    echo "${{COMPREPLY[@]}}" """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", script], env={**os.environ, "PATH": path}, capture_output=True, text=True
    )
    assert done.stdout.split() == [expected], done.stderr


@pytest.mark.parametrize(
    "text",
    [
        "defaults: [base]\nestimators: {ridge: {}}",
        "defaults: [base]\ndgp: {noise: {snr: 2}}\nhydra: {run: {dir: o}, launcher: {n_jobs: 1}}",
        "defaults: [{dgp: sparse}, {dgp/design: gaussian}, _self_]",
    ],
)
def test_inheriting_a_file_changes_nothing(text):
    write("base.yaml", "dgp: {n: 20, beta: [1], noise: {sd: 1}}\nestimators: [ols, lasso]")
    parent, child = load_study(write("a.yaml", text)), load_study(write("b.yaml", "defaults: [a]"))
    assert child.config == {**parent.config, "name": "b"} and child.out == parent.out


def test_the_order_of_a_defaults_list_experiments_and_inherited_axes():
    text = "defaults: [{dgp: sparse}, _self_, {metrics: selection}]\ndgp: {n: 77}\nmetrics: [mse]"
    scenario = load_study(write("a.yaml", text)).scenarios[0]
    assert scenario.setup.n == 77 and "mse" not in scenario.metrics
    write("experiment/big.yaml", "# @package _global_\ndgp: {n: 500}")
    assert load_study("a.yaml", ["+experiment=big"]).scenarios[0].setup.n == 500
    text = "defaults: [/study/p_near_n]\nsweep: {dgp.n: [100, 200]}"
    assert load_study(write("b.yaml", text)).swept == ["dgp.p", "dgp.n"]
    with pytest.raises(hd.InputError, match="from itself"):
        load_study(write("c.yaml", "defaults: [c]"))
    with pytest.raises(hd.InputError, match="one folder"):
        load_study("b.yaml", ["hydra.sweep.dir=x/${dgp.n}"])


def test_the_last_bit_does_not_move_a_count():
    assert [calc(own) for own in ("ceil(0.07 * 100)", "floor(0.7 * 90)", "0.7 * 90")] == [7, 63, 63]


def test_lists_that_are_written_twice_agree():
    assert tuple(f"{key}=" for key in FOLDERS) == FOLDER_OVERRIDES
    study = {"dgp": {"n": 20, "beta": [1, 2]}}
    unasked, main = load_study(study), load_study(study, ["estimators=main"])
    assert list(unasked.scenarios[0].jobs) == list(main.scenarios[0].jobs)
