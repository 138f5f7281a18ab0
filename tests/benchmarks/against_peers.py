"""The sections that time a peer beside us."""

import os

import numpy as np
from timing import (
    HERE,
    LARGE_WORKLOADS,
    RSCRIPT,
    WORKLOADS,
    alone,
    output,
    python_peer,
    sparse,
    table,
    through_cli,
)

import hdreg_sim as hd

ROUNDS = int(os.environ.get("ROUNDS", "3"))


def studies():
    """The two sides take turns, since a shared machine's speed drifts."""

    def in_r(name, study, count):
        words = (RSCRIPT, HERE / "peers.R", "study", name, count, 2, *study["estimators"])
        return float(output(*words)) if RSCRIPT else np.nan

    def rows():
        for name, (study, count) in (WORKLOADS | LARGE_WORKLOADS).items():
            through_cli(study, "replicates=2")
            ours, theirs = np.empty((2, ROUNDS))
            for turn in range(ROUNDS):
                ours[turn] = 1000 * through_cli(study, "n_jobs=2") / study["replicates"]
                theirs[turn] = 1000 * in_r(name, study, count)
            ratios = theirs / ours
            medians = np.median([ours, theirs, ratios], axis=1)
            yield name, study["replicates"], *medians, f"{ratios.min():.3g} to {ratios.max():.3g}"

    table(
        f"Whole studies, two cores, start-up included; medians of {ROUNDS}",
        ["Study", "Replicates", "Ours, ms", "R, ms", "Ratio", "Its range"],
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
            for method in ("lasso", "elastic_net", "ridge_loo") if name != "subset" else ():
                found = [python_peer(method, one.X, one.y, 10) for one in drawn]
                peers.append((method, found[0][0], np.mean([taken for _, taken in found])))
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


def procedures():
    cases = [
        ("debiased_lasso", {}, "nodewise", (100, 500, 0.9)),
        ("debiased_lasso", {"targets": list(range(1, 101))}, "nodewise_100", (1000, 5000, 0.35)),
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
