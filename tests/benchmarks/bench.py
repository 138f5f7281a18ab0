"""Times hdreg_sim and its peers in one run, and prints Markdown tables.

    make bench                        everything, in about an hour
    make bench ARGS="studies start"   some sections

RSCRIPT names an Rscript that has glmnet, pls, leaps, lars, grpreg, stabs and knockoff,
and PEER_PYTHON an interpreter that has adelie, skglm and scikit-learn. A missing peer is left out.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

import numpy as np
from against_peers import methods, procedures, studies
from by_size import classical, clean, elastic_net, lasso, others, routes
from timing import (
    COMMAND,
    HERE,
    MAIN,
    RSCRIPT,
    WORKLOADS,
    alone,
    output,
    seconds,
    sparse,
    table,
    through_cli,
)

import hdreg_sim as hd
from hdreg_sim.estimators.catalogue import METHODS
from hdreg_sim.inference.inferential import Inferential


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
    languages = {"Python": "nothing."}
    if RSCRIPT:
        languages["R"] = "nothing.R::"
        os.environ["PATH"] = f"{Path(RSCRIPT).parent}{os.pathsep}{os.environ['PATH']}"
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
            lasso,
            elastic_net,
            others,
            classical,
            clean,
            routes,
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
    if "PEER_PYTHON" not in os.environ:
        print("adelie and skglm are left out, unless they are installed here. Set PEER_PYTHON.")
    for name in sys.argv[1:] or sections:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            sections[name]()
            os.chdir(HERE)


if __name__ == "__main__":
    main()
