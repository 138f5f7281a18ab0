"""What the command line shows, and where."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from support import COMMAND, cli, study_file

import hdreg_sim as hd


@pytest.mark.parametrize("words", ["study.yaml", "list"])
@pytest.mark.parametrize("ending", [">&-", "| true"])
def test_a_closed_output_is_no_fault(words, ending):
    hd.run(study_file())  # the kernels are compiled, so that nothing else is said
    command = f"set -o pipefail; {shlex.join(COMMAND)} {words} {ending}"
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
    assert done.returncode == 0 and "Error" not in done.stderr, done.stderr


def test_output_is_utf_8_whatever_the_locale():
    study_file(estimators={"λ": "ols"})
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    assert "λ" in cli("study.yaml", env=environment, encoding="utf-8").stdout


def test_a_long_fit_shows_a_sign_of_life():
    """The fit waits for that sign, so it would never end without one."""
    Path("slow.py").write_text(
        "import os, time\n"
        "def fit(X, y):\n"
        "    while not os.path.exists('seen'):\n"
        "        time.sleep(0.05)\n"
        "    return X.T @ y\n"
    )
    study_file(estimators={"m": {"_target_": "slow.fit"}}, replicates=1, backend="threading")
    words = ["timeout", "60", *COMMAND, "study.yaml"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        assert any(re.match(r"Fitting: .* gone", line) for line in process.stderr)
        Path("seen").touch()
        process.communicate()
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("results", "said"),
    [
        ([(20, 0.1), (30, 0.2)], "30 s gone, about 80 s left"),
        ([(2, 0.1), (2.01, 0.2)], "2 s gone"),
        ([(2, 0.1), (2.01, 0.2), (4, 0.3), (4.01, 0.4)], "4 s gone, about 6 s left"),
        ([(30, 0.125), (33, 0.25), (60, 0.375), (63, 0.5)], "63 s gone, about 60 s left"),
        ([(1, 0.5), (2, 1.0), (2, 0.0), (4, 0.1), (4.01, 0.2)], "4 s gone"),
    ],
    ids=["compiling", "one burst", "two bursts", "slow fits", "a second round"],
)
def test_the_time_left_leaves_out_the_wait_for_the_first_results(monkeypatch, results, said):
    from hdreg_sim.cli import progress

    clock = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock[0])
    watcher = progress.Watcher("Fitting")
    for clock[0], share in results:
        watcher.progress("Fitting", share)
    assert watcher.times() == said
