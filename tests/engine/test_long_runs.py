"""Results do not depend on how they were computed, and nothing finished is lost or redone."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

import pandas as pd
import psutil
import pytest
from filelock import FileLock
from support import COMMAND, cli, overall

import hdreg_sim as hd
from hdreg_sim.engine import tasks
from hdreg_sim.methods import ols
from hdreg_sim.store.folder import new_folder

BASE = ["replicates=300", "dgp.n=20,30", "report=false"]


def run(*overrides, out="out"):
    return hd.run("collinear", [*BASE, *overrides], out=out)


def summary(folder):
    return Path(folder, "summary.csv").read_bytes()


def fit_files(folder="out"):
    return set(Path(folder, "replicates").glob("[!.]*.parquet"))


@pytest.mark.parametrize(
    "how",
    [
        ["n_jobs=1", "block_size=1"],
        ["backend=threading", "n_jobs=3", "block_size=37"],
        ["backend=loky", "n_jobs=2"],
        ["backend=dask", "n_jobs=2"],
    ],
)
def test_workers_and_blocks_change_no_byte(how):
    run("backend=sequential")
    cli("out/config.yaml", *how, "--out", "other", env={**os.environ, "OPENBLAS_NUM_THREADS": "2"})
    assert summary("other") == summary("out")


def test_other_estimators_scenarios_and_labels_change_nothing():
    columns = ["term", "metric", "value", "mcse"]
    among = run().summary.query("estimator == 'lasso' and scenario == 2")[columns]
    alone = run(
        "estimators={relaxed_lasso:{},renamed:{method:lasso}}", "dgp.n=30", out="alone"
    ).summary
    assert alone.query("estimator == 'renamed'")[columns].values.tolist() == among.values.tolist()


def test_extending_computes_only_what_is_missing():
    run(out="whole")
    assert (
        run("replicates=100", "dgp.n=20", "estimators=[ols,pls]").manifest["fits_computed"] == 200
    )
    assert run().manifest["fits_computed"] == 3600 - 200
    assert summary("out") == summary("whole")
    assert (
        run("metrics=[risk,coverage,f1,quantiles]", "noise_variance=true").manifest["fits_computed"]
        == 0
    )
    fewer = run("replicates=50")
    assert fewer.manifest["fits_computed"] == 0 and set(fewer.summary.n_ok) == {50}
    files = fit_files()
    assert run("estimators.ridge.folds=5").manifest["fits_computed"] == 600
    assert files < fit_files()
    assert len(pd.read_parquet("out/replicates")) == 4200


def test_damaged_files_are_recomputed():
    run()
    expected, (truncated, flipped, *_) = summary("out"), sorted(fit_files())
    truncated.write_bytes(truncated.read_bytes()[:100])
    data = bytearray(flipped.read_bytes())
    data[len(data) // 2] ^= 1
    flipped.write_bytes(data)
    Path("out/manifest.json").write_text("{")
    assert "2 damaged" in run().manifest["notices"][0]
    assert summary("out") == expected


def test_busy_and_foreign_folders_are_refused():
    run()
    with FileLock("out/.lock"):
        assert "another run" in cli("--out", "out", code=2).stderr
    Path("theirs").mkdir()
    Path("theirs/manifest.json").write_text('{"name": "an app"}')
    with pytest.raises(hd.InputError, match="other files"):
        run(out="theirs")
    assert os.listdir("theirs") == ["manifest.json"]
    manifest = json.loads(Path("out/manifest.json").read_text())
    Path("out/manifest.json").write_text(json.dumps({**manifest, "format_version": 3}))
    with pytest.raises(hd.InputError, match="upgrade"):
        run()
    assert len({new_folder("../a/b") for _ in range(5)}) == 5 and os.listdir("outputs") == ["a_b"]


def until_more_is_stored(process, folder="out"):
    count, deadline = len(fit_files(folder)), time.monotonic() + 200
    while (
        len(fit_files(folder)) == count and process.poll() is None and time.monotonic() < deadline
    ):
        time.sleep(0.005)


def all_gone(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 30
    while any(map(alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return not any(map(alive, processes))


KILLED_WHILE_WRITING = """
import os, signal, sys
from pathlib import Path
from hdreg_sim.cli.main import main

countdown, moment = int(sys.argv[1]), sys.argv[2]
rename = Path.replace

def replace(partial, target):
    global countdown
    countdown -= target.suffix == ".parquet"
    if countdown == 0 and moment == "before":
        os.kill(os.getpid(), signal.SIGKILL)
    rename(partial, target)
    if countdown == 0:
        os.kill(os.getpid(), signal.SIGKILL)

Path.replace = replace
main(sys.argv[3:])
"""


def test_kills_change_no_byte():
    """Each run is killed at a file of its own, just before or after that is put in place."""
    overrides = ["replicates=300", "dgp.n=range(20,50)", "report=false"]
    hd.run("collinear", overrides, out="whole")
    for count, moment in product((1, 2, 5), ("after", "before")):
        words = [sys.executable, "-c", KILLED_WHILE_WRITING, str(count), moment, *overrides]
        assert subprocess.run([*words, "--out", "out"]).returncode == -signal.SIGKILL
    shutil.copytree("out", "copy")
    partial = hd.load("copy")
    assert not partial.complete and 0 < partial.summary.n_ok.mean() < 300
    assert "not finished" in cli("report", "copy").stderr
    assert hd.run("collinear", overrides, out="out").manifest["fits_computed"] < 30 * 1800
    assert summary("out") == summary("whole")


@pytest.mark.parametrize(
    ("how", "backend"),
    [(signal.SIGINT, "threading"), (signal.SIGTERM, "loky"), (signal.SIGKILL, "loky")],
)
def test_an_interrupt_leaves_no_workers_and_says_how_to_go_on(how, backend):
    words = ["collinear", "replicates=10000000", "n_jobs=2", f"backend={backend}", "--out", "out"]
    with subprocess.Popen([*COMMAND, *words], stderr=subprocess.PIPE, text=True) as process:
        until_more_is_stored(process)
        workers = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(how)
        said = process.communicate(timeout=60)[1]
    assert all_gone(workers) and fit_files(), said
    if how != signal.SIGKILL:
        assert (
            process.returncode == 130
            and f"hdreg-sim {' '.join(words)}" in said
            and "Traceback" not in said
        )


@pytest.mark.parametrize("backend", ["loky", "dask"])
def test_a_killed_worker_loses_nothing(backend):
    Path("mine.py").write_text(
        "import os, signal\n"
        "def fragile(X, y):\n"
        "    if y[0] > 6 and os.path.exists('armed'):\n"
        "        os.remove('armed')\n"
        "        os.kill(os.getpid(), signal.SIGKILL)\n"
        "    return X.T @ y\n"
    )
    run("estimators.fragile._target_=mine.fragile", "backend=sequential")
    Path("armed").touch()
    cli("out/config.yaml", f"backend={backend}", "n_jobs=2", "--out", "other", timeout=300)
    assert not Path("armed").exists() and summary("other") == summary("out")


def test_a_scheduler_s_workers_need_no_shared_folder(tmp_path):
    from distributed import LocalCluster

    Path("study").mkdir()
    Path("study/remote.py").write_text("def sums(X, y):\n    return X.T @ y\n")
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    words = [*BASE, "estimators.sums._target_=remote.sums", "--out"]
    cli(*words, "../out", "backend=sequential", cwd="study")
    with LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        cli(
            *words, "../other", f"scheduler='{cluster.scheduler_address}'", cwd="study", timeout=300
        )
    assert summary("other") == summary("out")


def test_a_full_disk_is_reported_and_resumed():
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    run(out="whole")
    said = cli(*BASE, "--out", "out", code=1, preexec_fn=small_files).stderr
    assert "cannot write" in said and "To go on" in said
    run()
    assert summary("out") == summary("whole") and not list(Path("out").rglob(".partial*"))


def test_an_exception_in_a_block_is_charged_to_one_replicate(monkeypatch):
    real = ols.OLS.estimate

    def flaky(self, block, held=None):
        if 7 in block.replicates:
            raise FloatingPointError("once")
        return real(self, block)

    clean = run("dgp.n=20", out="clean").replicates()
    monkeypatch.setattr(ols.OLS, "estimate", flaky)
    fits = run("dgp.n=20").replicates()
    assert fits.query("status != 'ok'")[["estimator", "replicate"]].values.tolist() == [["ols", 8]]
    assert fits.x1.drop(7).equals(clean.x1.drop(7))


def test_slow_tasks_hand_in_what_they_have(monkeypatch):
    run(out="whole")
    monkeypatch.setattr(tasks, "RESULT_BYTES", 1)
    run("block_size=50", "n_jobs=1")
    assert len(fit_files()) == 12 and summary("out") == summary("whole")


def test_running_to_a_precision():
    target = "target_mcse={value:0.03,relative:true,min:50}"
    results = run("~replicates", target, "estimators=[ols,ridge]", "n_jobs=1")
    found = results.summary.query("term == 'all' and metric == 'mse'")
    worst = (found.mcse / found.value).groupby(found.scenario).max()
    assert worst.between(0.02, 0.03).all()
    run("replicates=777", out="other")
    run("~replicates", target, "estimators=[ols,ridge]", "n_jobs=3", out="other")
    assert summary("other") == summary("out")
    capped = run("~replicates", "target_mcse=1e-9", "target_mcse.max=120", out="capped")
    assert (
        overall(capped, "ols", "mse", scenario=1).n_ok == 120
        and "cap" in capped.manifest["notices"][0]
    )
