"""The cross-validated lasso and elastic net beside cv.glmnet, on the same samples."""

import numpy as np
from timing import HERE, RSCRIPT, output, seconds, table

import hdreg_sim as hd

SHAPES = [
    (20, 5),
    (100, 50),
    (200, 200),
    (100, 2000),
    (5000, 200),
    (500, 500),
    (500, 5000),
    (100_000, 200),
    (1000, 20_000),
    (2000, 2000),
]
CASES = [(0.2, "sparse"), (0.9, "sparse"), (0.2, "dense"), (0.9, "dense")]


def sample(n, p, rho, truth):
    """AR(1) columns, and normal slopes on ten of them or on all, with a signal-to-noise of 2."""
    rng = np.random.default_rng([n, p])
    X = np.asfortranarray(rng.normal(size=(n, p)))
    for j in range(1, p):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    signal = X @ (rng.normal(size=p) * (rng.permutation(p) < (10 if truth == "sparse" else p)))
    return X, signal * np.sqrt(2) / signal.std() + rng.normal(size=n)


def ratio(X, y, method, alpha):
    np.column_stack([X, y]).T.tofile("sample.bin")
    theirs = float(output(RSCRIPT, HERE / "one_sample.R", "sample.bin", *X.shape, alpha))
    return theirs / seconds(hd.fit, X, y, method, tries=3 if X.size < 1e5 else 1)


def by_size(method, alpha):
    if not RSCRIPT:
        return
    for shape in ((20, 5), (500, 50), (60, 600), (300, 300)):  # to load each route's code
        hd.fit(*sample(*shape, *CASES[0]), method)
    rows = (
        (f"{n:,} x {p:,}", *(ratio(*sample(n, p, *case), method, alpha) for case in CASES))
        for n, p in SHAPES
    )
    header = ["Shape", *(f"ρ = {rho}, {truth}" for rho, truth in CASES)]
    table(f"cv.glmnet's time over that of `fit` for `{method}`, one core", header, rows)


def lasso():
    by_size("lasso", 1)


def elastic_net():
    by_size("elastic_net", 0.5)
