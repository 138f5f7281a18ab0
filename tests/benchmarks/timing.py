"""The workloads, and ways to time them."""

import json
import os
import shutil
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np

import hdreg_sim as hd

HERE = Path(__file__).resolve().parent
RSCRIPT = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
COMMAND = [sys.executable, "-m", "hdreg_sim"]
TWENTY = {"k": list(range(1, 21))}
MAIN = {"ols": {}, "ridge": {}, "lasso": {}, "elastic_net": {}, "pcr": TWENTY, "pls": TWENTY}


def sparse(n, p, rho=0.35, s=5):
    design, beta = {"kind": "ar1", "rho": rho}, {"kind": "first", "s": min(p, s)}
    return {"n": n, "p": p, "design": design, "beta": beta, "noise": {"snr": 1}}


WORKLOADS = {  # the study, and R's replicates
    "collinear": ({"dgp": "collinear", "estimators": MAIN, "replicates": 100_000}, 160),
    "p_near_n": (
        {
            "dgp": {"n": 100, "p": 90, "design": "uniform", "beta": 1},
            "estimators": MAIN,
            "replicates": 1000,
        },
        40,
    ),
    "tall": ({"dgp": sparse(500, 100), "estimators": MAIN, "replicates": 1000}, 40),
    "wide": (
        {"dgp": sparse(100, 1000), "estimators": dict(list(MAIN.items())[1:]), "replicates": 400},
        16,
    ),
    "subset": (
        {
            "dgp": sparse(100, 30),
            "estimators": {m: {"tune": "bic"} for m in ("forward", "best_subset")},
            "replicates": 10_000,
        },
        160,
    ),
}
NETS = {"lasso": {}, "elastic_net": {}}
LARGE_WORKLOADS = {
    name: ({"dgp": sparse(n, p, s=10), "estimators": NETS, "replicates": 16}, 4)
    for name, n, p in (("genomic", 200, 20_000), ("large", 1000, 5000), ("square", 1000, 1000))
}


def output(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


@cache
def _python_peers():
    words = [os.environ.get("PEER_PYTHON", sys.executable), HERE / "peers.py"]
    pipe = subprocess.PIPE
    return subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True, cwd=HERE)


def python_peer(method, X, y, limit):
    """The fastest one that finishes within the limit, and its seconds."""
    np.save("sample.npy", np.column_stack([X, y]))
    server = _python_peers()
    print(method, Path("sample.npy").resolve(), limit, file=server.stdin, flush=True)
    peer, taken = server.stdout.readline().split()
    return peer, float(taken)


def seconds(work, *arguments, tries=1, **options):
    def once():
        begun = time.perf_counter()
        work(*arguments, **options)
        return time.perf_counter() - begun

    return min(once() for _ in range(tries))


def through_cli(study, *overrides, tries=1):
    Path("study.yaml").write_text(json.dumps({**study, "report": False}))
    return seconds(output, *COMMAND, "study.yaml", *overrides, tries=tries)


def alone(study, estimator, budget=0.5):
    """Seconds for one estimator's fit, on one core, as the study's own timings have it."""

    def each(count):
        config = {
            **study,
            "estimators": {"one": estimator},
            "replicates": count,
            "n_jobs": 1,
            "report": False,
        }
        return hd.run(config).table("timings").ms_per_fit[0] / 1000

    each(1)
    pilot = each(1)
    return (
        pilot
        if pilot > budget
        else each(int(min(budget / each(max(2, min(200, int(0.05 / pilot)))), 20_000)) + 1)
    )


def table(title, header, rows):
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (f"{float(f'{v:.3g}'):g}" if isinstance(v, float) else str(v) for v in row)
        print(f"| {' | '.join(cells)} |", flush=True)
