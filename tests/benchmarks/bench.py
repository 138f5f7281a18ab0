"""Times hdreg_sim and its peers in one run, and prints Markdown tables.

    make bench                        everything, in about a quarter of an hour
    make bench ARGS="studies start"   some sections

RSCRIPT names an Rscript that has glmnet, pls, leaps, grpreg, stabs and knockoff,
and ADELIE_PYTHON an interpreter that has adelie. A peer that is missing is left out, with a note.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

import numpy as np

import hdreg_sim as hd
from hdreg_sim.estimators.catalogue import METHODS
from hdreg_sim.inference.inferential import Inferential

HERE = Path(__file__).resolve().parent
RSCRIPT = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
COMMAND = [sys.executable, "-m", "hdreg_sim"]
TWENTY = {"k": list(range(1, 21))}
MAIN = {"ols": {}, "ridge": {}, "lasso": {}, "elastic_net": {}, "pcr": TWENTY, "pls": TWENTY}


def sparse(n, p, rho=0.35):
    design, beta = {"kind": "ar1", "rho": rho}, {"kind": "first", "s": min(p, 5)}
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


def output(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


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


def studies():
    def rows():
        for name, (study, count) in WORKLOADS.items():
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


def large():
    def rows():
        for n, p in ((200, 20_000), (1000, 1000), (1000, 5000)):
            ours, theirs = once_warm(n, p, "lasso"), one_peer("glmnet", n, p)
            yield f"{n} x {p}", ours, theirs, theirs / ours

    header = ["Shape", "Ours, s", "cv.glmnet, s", "Ratio"]
    table("The cross-validated lasso at large sizes, on one core", header, rows())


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


def workers():
    collinear = WORKLOADS["collinear"][0]
    cases = {
        "p_near_n, 1,500 replicates": {**WORKLOADS["p_near_n"][0], "replicates": 1500},
        "collinear, 200,000 replicates": {**collinear, "replicates": 200_000},
        "2,000 collinear scenarios of 100": {
            **collinear,
            "replicates": 100,
            "sweep": {"seed": list(range(2000))},
        },
    }

    def side_by_side():
        words = [*COMMAND, "study.yaml", "n_jobs=1"]
        for process in [
            subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            for _ in range(2)
        ]:
            process.wait()

    def rows():
        for name, study in cases.items():
            one, two = through_cli(study, "n_jobs=1"), through_cli(study, "n_jobs=2")
            yield name, one, two, one / two, 2 * one / seconds(side_by_side)

    table(
        "Two workers against one",
        ["Study", "One, s", "Two, s", "Ratio", "Two separate runs at once"],
        rows(),
    )


def start():
    short = (*COMMAND, "replicates=100", "report=false")
    output(*short)
    imports = seconds(
        output, sys.executable, "-c", "import hydra, joblib, numba, numpy, pandas", tries=5
    )
    run = seconds(output, *short, tries=5)
    with tempfile.TemporaryDirectory() as empty:
        first = seconds(output, *short, env={**os.environ, "NUMBA_CACHE_DIR": empty})
    study = {**WORKLOADS["collinear"][0], "replicates": 2}
    sweep = through_cli({**study, "sweep": {"seed": list(range(2000))}}, "n_jobs=2") - through_cli(
        study
    )
    rows = [
        ("--help, s", seconds(output, *COMMAND, "--help", tries=5)),
        ("100 collinear replicates, s", run),
        ("The same, over importing hydra, joblib, numba, numpy and pandas", run / imports),
        ("Compiling for the first run, s", first - run),
        (
            "The report of the default study, s",
            seconds(output, *COMMAND, tries=3) - seconds(output, *COMMAND, "report=false", tries=3),
        ),
        ("A scenario of two replicates in a sweep, ms", sweep / 2),
    ]
    table("Fixed costs", ["What", "Measured"], rows)


def shapes():
    """One SVD of the design is the yardstick: it is the linear algebra of a single path."""
    rng = np.random.default_rng(0)
    np.savetxt(
        "discrete.csv",
        rng.integers(3, size=(300, 40)),
        "%d",
        ",",
        header=",".join(f"v{j}" for j in range(40)),
        comments="",
    )
    dgps = {
        f"{n} x {p}": sparse(n, p, 0.95) for n, p in ((20, 5), (200, 200), (5000, 50), (50, 10_000))
    }
    dgps["300 x 40, discrete"] = {
        **sparse(300, 40),
        "design": {"kind": "data", "file": "discrete.csv", "resample": True},
    }
    estimators = {
        name: {"method": name}
        for name, kind in METHODS.items()
        if not issubclass(kind, Inferential)
    }
    estimators["best_subset"]["max_size"] = 3
    estimators |= {
        f"ridge, {rule}": {"method": "ridge", "tune": rule} for rule in ("loo", "gcv", "path")
    }
    estimators |= {
        f"lasso, {rule}": {"method": "lasso", "tune": rule}
        for rule in ("bic", "validation", "path")
    }
    estimators["elastic_net, bic"] = {"method": "elastic_net", "tune": "bic"}
    estimators["ridge, 999 resamples"] = {"method": "ridge", "interval": "bootstrap_basic"}
    estimators["lasso, 99 resamples"] = {
        "method": "lasso",
        "interval": {"kind": "bootstrap_basic", "resamples": 99},
    }
    estimators["plug-in least squares"] = {
        "_target_": "hdreg_sim.estimators.examples.alternate_rows"
    }

    def cell(dgp, estimator):
        try:
            return 1000 * alone({"dgp": dgp}, estimator, 0.1)
        except hd.InputError:
            return "refused"

    def rows():
        designs = [rng.normal(size=(dgp["n"], dgp["p"])) for dgp in dgps.values()]
        yield (
            "*numpy's SVD of X*",
            *(1000 * seconds(np.linalg.svd, X, full_matrices=False, tries=5) for X in designs),
        )
        for name, estimator in estimators.items():
            yield name, *(cell(dgp, estimator) for dgp in dgps.values())
        yield (
            "one `fit` call, lasso",
            *(
                1000 * seconds(hd.fit, X, X[:, 0] + rng.normal(size=len(X)), "lasso", tries=3)
                for X in designs
            ),
        )

    table("Other shapes, ms for a fit on one core", ["Estimator", *dgps], rows())


def plugins():
    """The function does nothing, so the whole time of a fit is ours."""
    Path("nothing.py").write_text(
        "import numpy as np\nb = np.ones(10)\n"
        "def slopes(X, y):\n    return 0.0, b\n"
        "def full(X, y, rng, level, folds):\n"
        "    return {'coef': b, 'intercept': 0.0, 'se': b, 'se_df': 39, 'steps': 3}\n"
    )
    Path("nothing.R").write_text(
        "b <- rep(1, 10)\nslopes <- function(X, y) b\n"
        "full <- function(X, y, level, folds)\n"
        "  list(coef = b, intercept = 0, se = b, se_df = 39, steps = 3)\n"
    )
    languages = {"Python": "nothing.", **({"R": "nothing.R::"} if RSCRIPT else {})}
    study = {"dgp": sparse(50, 10), "backend": "sequential"}
    rows = (
        (language, *(1000 * alone(study, {"_target_": start + f}, 1.0) for f in ("slopes", "full")))
        for language, start in languages.items()
    )
    header = ["Language", "Slopes alone, ms", "With folds, errors and a number, ms"]
    table("The overhead of a plug-in's fit at 50 x 10", header, rows)


def growth():
    base = {
        "dgp": sparse(1000, 20),
        "estimators": list(MAIN),
        "replicates": 100,
        "report": False,
        "n_jobs": 1,
    }
    wide = {**base, "dgp": sparse(50, 500), "replicates": 20}
    pairs = {
        "replicates": (base, {**base, "replicates": 1000}),
        "scenarios": (
            {**base, "replicates": 5, "sweep": {"seed": list(range(20))}},
            {**base, "replicates": 5, "sweep": {"seed": list(range(200))}},
        ),
        "n, from 1,000 x 20": (base, {**base, "dgp": sparse(10_000, 20)}),
        "p, from 1,000 x 20": (base, {**base, "dgp": sparse(1000, 200)}),
        "p, from 50 x 500": (wide, {**wide, "dgp": sparse(50, 5000)}),
    }
    rows = (
        (name, seconds(hd.run, large) / seconds(hd.run, small, tries=2))
        for name, (small, large) in pairs.items()
    )
    table("Ten times as much", ["Of", "Times as long"], rows)


def files():
    import pandas as pd

    def rows():
        rng = np.random.default_rng(0)
        for n, p in ((100_000, 100), (200, 20_000)):
            X = rng.normal(size=(n, p))
            pd.DataFrame(X).add_prefix("v").assign(y=X[:, :5].sum(1) + rng.normal(size=n)).to_csv(
                "big.csv", index=False
            )
            yield (
                f"`fit` on a {n:,} x {p:,} CSV file",
                *measured("fit", "big.csv", "--response", "y"),
            )
        million = ("replicates=1000000", "report=false", "--out", "million")
        yield "1,000,000 collinear replicates", *measured(*million)
        yield "The same command again", *measured(*million)
        yield "Its report", *measured("report", "million")
        yield (
            "2,000 scenarios of 100 replicates",
            *measured("seed=range(2000)", "replicates=100", "report=false"),
        )

    def measured(*words):
        # A fresh parent, since a child starts with the peak memory of the process that made it.
        code = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
            "print(resource.getrusage(-1).ru_maxrss)"
        )
        begun = time.perf_counter()
        peak = output(sys.executable, "-c", code, *COMMAND, *words).split()[-1]
        return time.perf_counter() - begun, round(int(peak) / 1024)

    table("Large jobs, two cores", ["Job", "Seconds", "Largest process, MB"], rows())


def main():
    sections = {
        f.__name__: f
        for f in (
            studies,
            methods,
            newer,
            large,
            procedures,
            workers,
            start,
            shapes,
            plugins,
            growth,
            files,
        )
    }
    if not RSCRIPT:
        print("No Rscript was found, so R is left out. Set RSCRIPT.")
    if "ADELIE_PYTHON" not in os.environ:
        print("adelie is left out. Set ADELIE_PYTHON.")
    for name in sys.argv[1:] or sections:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            sections[name]()
            os.chdir(HERE)


if __name__ == "__main__":
    main()
