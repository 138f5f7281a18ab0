"""A passing fault is never kept, and a crash is charged to the fit that caused it."""

import errno
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support import SPARSE, cli, overall, row, study_file

import hdreg_sim as hd
from hdreg_sim.methods import ridge

CODE = """\
import os, sys
import numpy as np

def needs_file(X, y):
    return np.loadtxt("k.txt") * np.linalg.lstsq(X, y)[0]

def picky(X, y):
    if y[0] > 2 and not os.path.exists("k.txt"):
        raise ValueError("too large")
    return np.linalg.lstsq(X, y)[0]

def starved(X, y):
    if y[0] > 3:
        raise {"memory": MemoryError(), "disk": OSError(28, "No space")}[open("k.txt").read()]
    return X.T @ y

def sometimes_dies(X, y):
    if y[0] > 3:
        os.abort()
    return np.linalg.lstsq(X, y)[0]

def where(X, y):
    return np.full(X.shape[1], os.getpid())

def exits(*arguments):
    sys.exit(0)

def dies(rng, n, p):
    os._exit(0)
"""


@pytest.fixture(autouse=True)
def plug_ins(in_a_scratch_folder):
    Path("plug.py").write_text(CODE)


def run(target, *overrides, out="out"):
    study = {**SPARSE, "estimators": {"m": {"_target_": f"plug.{target}"}, "ols": {}}}
    return hd.run(study, ["backend=threading", *overrides], out=out)


def test_a_rerun_retries_what_an_exception_failed():
    with pytest.raises(hd.RunError, match=r"k\.txt"):
        run("needs_file")
    Path("k.txt").write_text("1")
    assert overall(run("needs_file"), "m", "mse").n_ok == 100


def test_only_the_failed_fits_are_retried_and_the_same_failures_add_no_file(capsys):
    failed = overall(run("picky"), "m", "mse").n_failed
    files = set(Path("out/replicates").iterdir())
    assert 0 < failed == run("picky").manifest["fits_computed"]
    assert files == set(Path("out/replicates").iterdir())
    assert f"Trying again the {failed} fit(s) of m" in capsys.readouterr().err
    Path("k.txt").touch()
    assert run("picky").manifest["fits_computed"] == failed
    assert run("picky").manifest["fits_computed"] == 0
    run("picky", out="clean")
    assert Path("out/summary.csv").read_bytes() == Path("clean/summary.csv").read_bytes()


@pytest.mark.parametrize("fault", ["memory", "disk"])
def test_a_fault_of_the_machine_in_a_plug_in_stops_the_run(fault):
    Path("k.txt").write_text(fault)
    with pytest.raises(hd.RunError, match="estimator 'm', scenario 1, replicate"):
        run("starved")
    assert not hd.load("out").summary.n_failed.any()


@pytest.mark.parametrize(
    "fault", [MemoryError(), OSError(errno.ENOSPC, "No space"), RuntimeError("LLVM")], ids=repr
)
def test_a_fault_of_the_machine_in_our_own_method_is_not_stored(fault, monkeypatch):
    calls = []

    def now_and_then(full, real=ridge.ridge_reach):
        calls.append(1)
        if len(calls) in (2, 3):  # there is one call for each replicate
            raise fault
        return real(full)

    monkeypatch.setattr(ridge, "ridge_reach", now_and_then)
    overrides = ["block_size=1", "n_jobs=1"]
    with pytest.raises(hd.RunError, match="estimator 'ridge', scenario 1, replicate 2"):
        hd.run(SPARSE, overrides, out="out")
    assert not hd.load("out").summary.n_failed.any()


def test_a_fit_that_kills_its_worker_is_recorded_and_the_rest_finish():
    estimators = {"m": {"_target_": "plug.sometimes_dies"}, "ols": {}}
    cli(
        study_file(estimators=estimators, replicates=40),
        "seed=2",
        "n_jobs=1",
        "--out",
        "out",
        timeout=300,
    )
    results = hd.load("out")
    deadly = [r for r in range(1, 41) if hd.replay("out", r).y[0] > 3]
    failed = results.replicates().query("status != 'ok'")
    assert deadly and list(failed.replicate) == deadly and set(failed.estimator) == {"m"}
    assert "died" in row(results.table("failures"), estimator="m").message


@pytest.mark.parametrize(
    "override",
    [
        "dgp.design._target_=plug.exits",
        "dgp.design._target_=plug.dies",
        "metrics=[{_target_:plug.exits}]",
    ],
)
def test_a_plug_in_that_exits_is_named(override):
    said = cli(study_file(replicates=3), override, code=1, timeout=300).stderr
    assert override.rstrip("}]").split("=")[-1].split(":")[-1] in said


def test_fits_run_on_a_cluster_of_one_thread():
    estimators = {"m": {"_target_": "plug.where"}}
    results = hd.run({**SPARSE, "estimators": estimators}, ["backend=dask", "n_jobs=1"])
    assert os.getpid() not in set(results.replicates().x1)


def test_the_local_cluster_admits_only_its_own_client():
    from distributed import Client

    from hdreg_sim.engine.cluster import local_cluster

    with local_cluster(1) as cluster:
        assert cluster.scheduler_address.startswith("tls://127.0.0.1:")
        with pytest.raises((OSError, TypeError)):
            Client(cluster.scheduler_address.replace("tls", "tcp"), timeout=1)


def test_dask_works_from_a_script_without_a_main_guard():
    Path("script.py").write_text(
        f"import hdreg_sim\nprint(hdreg_sim.run({SPARSE}, ['backend=dask', 'n_jobs=1']).complete)"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], capture_output=True, text=True, timeout=200
    )
    assert done.stdout == "True\n" and "Traceback" not in done.stderr


def test_settings_that_change_no_number_are_capped(monkeypatch):
    from hdreg_sim.engine import tasks

    lengths, threads = [], set()

    def watched(scenario, replicates, real=tasks.Simulation):
        lengths.append(len(replicates))
        threads.add(threading.get_ident())
        return real(scenario, replicates)

    monkeypatch.setattr(tasks, "Simulation", watched)
    overrides = ["block_size=1e8", "n_jobs=500", "replicates=8000", "estimators=[ols]", "dgp.n=400"]
    assert hd.run(SPARSE, overrides).manifest["workers"] <= os.cpu_count()
    assert max(lengths) * 400 * 20 * 8 < 2**28 and len(threads) <= os.cpu_count()
