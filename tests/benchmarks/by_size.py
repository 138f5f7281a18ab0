"""Cross-validated fits beside the fastest of their peers, on the same samples, by size."""

import subprocess
import warnings
from contextlib import suppress

import numpy as np
from timing import HERE, RSCRIPT, TWENTY, alone, output, python_peer, seconds, table

import hdreg_sim as hd

SHAPES = [
    (20, 5),
    (100, 50),
    (200, 200),
    (100, 2000),
    (5000, 200),
    (500, 500),
    (500, 5000),
    (4000, 1000),
    (100_000, 200),
    (1000, 20_000),
    (2000, 2000),
]
FEWER_SHAPES = [(100, 50), (200, 200), (100, 2000), (5000, 200), (1000, 1000), (500, 5000)]
CASES = [(0.2, "sparse"), (0.9, "sparse"), (0.2, "dense"), (0.9, "dense")]
OTHERS = {
    "ridge": {},
    "ridge_loo": {"method": "ridge", "tune": "loo"},
    "pcr": TWENTY,
    "pls": TWENTY,
    "adaptive_lasso": {},
    "relaxed_lasso": {},
    "mcp": {},
    "scad": {},
    "group_lasso": {"groups": 4},
}
CLASSICAL = {
    "ols": {},
    "lasso_loo": {"method": "lasso", "tune": "loo"},
    "garrote": {},
    "scaled_lasso": {},
    "lar": {},
    "stagewise": {"step": 0},
    **{name: {"max_size": 20} for name in ("forward", "backward", "swap")},
    "best_subset": {"max_size": 3, "work_limit": 2e9},
    "stepwise": {},
}
PATIENCE = 10  # a peer is stopped once it has taken so many times as long as we did
R_START = 3.0  # seconds


def sample(n, p, rho, truth, snr=2):
    """AR(1) columns, and normal slopes on ten of them or on all."""
    rng = np.random.default_rng([n, p])
    X = np.asfortranarray(rng.normal(size=(n, p)))
    for j in range(1, p):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    signal = X @ (rng.normal(size=p) * (rng.permutation(p) < (10 if truth == "sparse" else p)))
    return X, signal * np.sqrt(snr) / signal.std() + rng.normal(size=n)


def r_peer(name, X, y, limit):
    if not RSCRIPT:
        return np.inf
    np.column_stack([X, y]).T.tofile("sample.bin")
    words = (RSCRIPT, HERE / "one_sample.R", name, "sample.bin", *X.shape)
    try:
        return float(output(*words, timeout=limit + R_START))
    except subprocess.TimeoutExpired:
        return np.inf


def settings_of(name):
    return {"method": name, **(OTHERS | CLASSICAL).get(name, {})}


def ratio(name, X, y):
    """The fastest peer's time over that of `fit`, with that peer unless it is R's."""
    settings = {**settings_of(name), "n_jobs": 1}
    try:
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            ours = seconds(hd.fit, X, y, **settings)
    except hd.InputError:
        return "refused"
    if any("work_limit" in str(warning.message) for warning in warned):
        return "unfinished"
    if ours < 0.2:
        ours = seconds(hd.fit, X, y, **settings, tries=3)
    limit = PATIENCE * ours
    in_r = r_peer(name, X, y, limit)
    peer, theirs = python_peer(name, X, y, min(in_r, limit))
    if min(in_r, theirs) > limit:
        return f"> {PATIENCE}"
    return f"{in_r / ours:.2g}" if in_r < theirs else f"{theirs / ours:.2g} {peer}"


def load_code(name):
    for shape in ((40, 25), (500, 50), (60, 2000), (450, 450)):
        for case in (CASES[0], CASES[3]):
            with suppress(hd.InputError), warnings.catch_warnings(action="ignore"):
                hd.fit(*sample(*shape, *case), **settings_of(name))


def by_size(name):
    load_code(name)
    rows = (
        (f"{n:,} x {p:,}", *(ratio(name, *sample(n, p, *case)) for case in CASES))
        for n, p in SHAPES
    )
    header = ["Shape", *(f"ρ = {rho}, {truth}" for rho, truth in CASES)]
    table(f"The fastest peer's time over that of `fit`, for `{name}` on one core", header, rows)


def lasso():
    by_size("lasso")


def elastic_net():
    by_size("elastic_net")


def others():
    def rows():
        for name in OTHERS:
            load_code(name)
            for rho, truth in (CASES[0], CASES[3]):
                cells = (ratio(name, *sample(n, p, rho, truth)) for n, p in FEWER_SHAPES)
                yield name, f"{rho}, {truth}", *cells

    header = ["Method", "Case", *(f"{n:,} x {p:,}" for n, p in FEWER_SHAPES)]
    table("The fastest peer's time over that of `fit`, on one core", header, rows())


def classical():
    shapes = [(100, 30), (200, 150), (100, 1000), (2000, 100), (1000, 500), (300, 3000)]

    def rows():
        for name in CLASSICAL:
            load_code(name)
            yield name, *(ratio(name, *sample(n, p, 0.5, "sparse")) for n, p in shapes)

    header = ["Method", *(f"{n:,} x {p:,}" for n, p in shapes)]
    table("The same for the other methods, with ρ = 0.5 and a sparse truth", header, rows())


def clean():
    """With little noise and a dense truth, the best point has nearly as many columns as rows."""
    load_code("lasso")
    load_code("elastic_net")
    shapes = [(200, 200), (500, 500), (1000, 1000), (500, 5000)]
    rows = (
        (name, *(ratio(name, *sample(n, p, 0.2, "dense", snr=100)) for n, p in shapes))
        for name in ("lasso", "elastic_net")
    )
    header = ["Method", *(f"{n:,} x {p:,}" for n, p in shapes)]
    table("The same, with a dense truth and a signal-to-noise ratio of 100", header, rows)


def routes():
    """One lasso through `fit` and through a study, and on two cores."""

    def rows():
        for n, p in ((20, 5), (200, 200), (500, 5000), (10_000, 1000)):
            design = {"kind": "ar1", "rho": 0.2}
            beta = {"kind": "first", "s": min(p, 10)}
            study = {"dgp": {"n": n, "p": p, "design": design, "beta": beta, "noise": {"snr": 2}}}
            first = hd.run({**study, "estimators": ["ols"], "replicates": 1, "report": False})
            drawn = hd.replay(first.folder, 1)
            for name in ("lasso", "ridge"):
                in_study = alone(study, name)
                fits = (seconds(hd.fit, drawn.X, drawn.y, name, n_jobs=k, tries=2) for k in (1, 2))
                yield f"{n:,} x {p:,}", name, *(1000 * own for own in (in_study, *fits))

    table("Ms for a fit", ["Shape", "Method", "In a study", "`fit`", "`fit`, two cores"], rows())
