"""The sections that time a peer beside us."""

import os
import sys

import numpy as np
from timing import (
    HERE,
    LARGE_WORKLOADS,
    RSCRIPT,
    WORKLOADS,
    alone,
    output,
    sparse,
    table,
    through_cli,
)

import hdreg_sim as hd


def studies():
    def rows():
        for name, (study, count) in (WORKLOADS | LARGE_WORKLOADS).items():
            through_cli(study, "replicates=2")
            ours = through_cli(study, "n_jobs=2") / study["replicates"]
            theirs = (
                float(
                    output(RSCRIPT, HERE / "peers.R", "study", name, count, 2, *study["estimators"])
                )
                if RSCRIPT
                else np.nan
            )
            yield name, study["replicates"], 1000 * ours, 1000 * theirs, theirs / ours

    table(
        "Whole studies, two cores, start-up included",
        ["Study", "Replicates", "Ours, ms", "R, ms", "Ratio"],
        rows(),
    )


def methods():
    def rows():
        for name, (study, count) in WORKLOADS.items():
            peers = []
            if RSCRIPT:
                lines = output(
                    RSCRIPT, HERE / "peers.R", "fits", name, count // 4, 1, *study["estimators"]
                ).splitlines()
                peers += [(method, "R", float(value)) for method, value in map(str.split, lines)]
            folder = hd.run(
                {**study, "estimators": ["ols"], "replicates": 4, "report": False}
            ).folder
            drawn = [hd.replay(folder, r + 1) for r in range(4)]
            np.savez("samples.npz", X=[one.X for one in drawn], y=[one.y for one in drawn])
            for library, python in (
                ("sklearn", sys.executable),
                ("adelie", os.environ.get("ADELIE_PYTHON")),
            ):
                if python and name != "subset":
                    lines = output(python, HERE / "peers.py", "samples.npz", library).splitlines()
                    peers += [
                        (method, peer, float(value))
                        for method, peer, value in map(str.split, lines)
                    ]
            estimators = {m: {"method": m, **own} for m, own in study["estimators"].items()}
            for method, estimator in {
                **estimators,
                "ridge_loo": {"method": "ridge", "tune": "loo"},
            }.items():
                if rivals := [(value, peer) for own, peer, value in peers if own == method]:
                    (theirs, peer), ours = min(rivals), alone(study, estimator)
                    yield name, method, 1000 * ours, peer, 1000 * theirs, theirs / ours

    table(
        "Each method alone, one core",
        ["Study", "Method", "Ours, ms", "Fastest peer", "Peer, ms", "Ratio"],
        rows(),
    )


def one_peer(name, n, p, rho=0.35):
    return float(output(RSCRIPT, HERE / "one_peer.R", name, n, p, rho)) if RSCRIPT else np.nan


def once_warm(n, p, estimator, rho=0.35):
    """As `alone`, but a slow fit is timed once, after a small one has loaded its code."""
    alone({"dgp": sparse(40, 8)}, estimator if n * p > 10**6 else "ols", 0.001)
    if n * p < 10**6:
        return alone({"dgp": sparse(n, p, rho)}, estimator)
    study = {"dgp": sparse(n, p, rho), "estimators": {"one": estimator}, "replicates": 1}
    return hd.run({**study, "n_jobs": 1, "report": False}).table("timings").seconds[0]


def newer():
    estimators = ["mcp", "scad", "adaptive_lasso", {"method": "group_lasso", "groups": 4}]

    def rows():
        for n, p in ((40, 8), (100, 90), (500, 100), (100, 1000), (1000, 5000)):
            peers = [one_peer("glmnet", n, p), one_peer("grpreg", n, p) if n < 1000 else np.nan]
            ours = [once_warm(n, p, estimator) for estimator in estimators]
            yield f"{n} x {p}", *(1000 * value for value in (*peers, *ours))

    header = ["Shape", "cv.glmnet", "cv.grpreg", "mcp", "scad", "adaptive_lasso", "group_lasso"]
    table("The newer methods, ms for a cross-validated fit on one core", header, rows())


def procedures():
    cases = [
        ("debiased_lasso", {}, "nodewise", (100, 500, 0.9)),
        ("multi_split", {}, "splits", (100, 500, 0.9)),
        ("stability", {"q": 20}, "stabs", (100, 500, 0.9)),
        ("knockoff", {}, "knockoff", (300, 100, 0.35)),
    ]

    def rows():
        for method, settings, peer, shape in cases:
            ours = alone({"dgp": sparse(*shape)}, {"method": method, **settings})
            theirs = one_peer(peer, *shape)
            yield (
                method,
                f"{shape[0]} x {shape[1]}",
                1000 * ours,
                peer,
                1000 * theirs,
                theirs / ours,
            )

    header = ["Procedure", "Shape", "Ours, ms", "Peer", "Peer, ms", "Ratio"]
    table("Inference, on one core", header, rows())
