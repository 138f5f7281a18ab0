"""Times the Python peers. Each line of input is METHOD FILE LIMIT, and is answered by PEER SECONDS.

The answer is the fastest peer, or "none inf" if none finished within the limit. It imports nothing
of ours, so adelie, which needs an older numpy, can have its own interpreter. The peers get data
that are already standardised.
"""

import multiprocessing
import sys
import time
import warnings
from functools import cache, partial
from importlib.util import find_spec

import numpy as np


def depth(X):
    return 1e-2 if X.shape[1] > len(X) else 1e-4


def sklearn_net(X, y, mix):
    from sklearn.linear_model import ElasticNetCV

    ElasticNetCV(l1_ratio=mix, cv=10, alphas=100, eps=depth(X)).fit(X, y)


def sklearn_lars(X, y, name="LassoLarsCV"):
    from sklearn import linear_model

    # By default it stops after 500 knots, which is not the whole path.
    getattr(linear_model, name)(cv=10, max_iter=100 * len(X)).fit(X, y)


def sklearn_ridge(X, y):
    from sklearn.linear_model import RidgeCV

    RidgeCV(np.geomspace(1e-3, 1e5, 100)).fit(X, y)


def adelie_net(X, y, mix=1.0, size=1):
    import adelie

    adelie.cv_grpnet(
        X, adelie.glm.gaussian(y), alpha=mix, groups=np.arange(0, X.shape[1], size),
        n_folds=10, min_ratio=depth(X), progress_bar=False,
    )  # fmt: skip


def skglm_paths(X, y, name, *settings):
    """Ten folds and the whole sample. Concave penalties get the shorter grid of ncvreg, as ours."""
    from skglm import datafits, penalties, solvers
    from skglm.utils.jit_compilation import compiled_clone

    n, p = X.shape
    end = depth(X) if name.startswith("L1") else 0.05 if p >= n else 1e-3
    grid = np.abs(X.T @ y).max() / n * np.geomspace(1, end, 100)
    for fold in range(11):
        rows = np.arange(n) % 10 != fold
        penalty = compiled_clone(getattr(penalties, name)(1.0, *settings))
        solvers.AndersonCD(fit_intercept=False).path(
            np.asfortranarray(X[rows]), y[rows], compiled_clone(datafits.Quadratic()), penalty, grid
        )


PEERS = {
    "lasso": [
        ("adelie", adelie_net),
        ("sklearn", partial(sklearn_net, mix=1.0)),
        ("sklearn", sklearn_lars),
        ("skglm", lambda X, y: skglm_paths(X, y, "L1")),
    ],
    "elastic_net": [
        ("adelie", partial(adelie_net, mix=0.5)),
        ("sklearn", partial(sklearn_net, mix=0.5)),
        ("skglm", lambda X, y: skglm_paths(X, y, "L1_plus_L2", 0.5)),
    ],
    "lar": [("sklearn", partial(sklearn_lars, name="LarsCV"))],
    "ols": [("numpy", np.linalg.lstsq)],
    "ridge_loo": [("sklearn", sklearn_ridge)],
    "mcp": [("skglm", lambda X, y: skglm_paths(X, y, "MCPenalty", 3.0))],
    "scad": [("skglm", lambda X, y: skglm_paths(X, y, "SCAD", 3.7))],
    "group_lasso": [("adelie", partial(adelie_net, size=4))],
}


def standardised(table):
    table = np.asfortranarray((table - table.mean(0)) / table.std(0))
    return table[:, :-1], table[:, -1]


@cache
def warm_peers(method):
    found = [(name, fit) for name, fit in PEERS.get(method, ()) if find_spec(name)]
    for _, fit in found:
        fit(*standardised(np.random.default_rng(0).normal(size=(40, 9))))
    return found


def timed(fit, X, y, limit):
    """In a child, which is stopped at the limit. A quick fit gets three tries."""
    least = multiprocessing.Value("d", np.inf)

    def work():
        for _ in range(3):
            begun = time.perf_counter()
            fit(X, y)
            least.value = min(least.value, time.perf_counter() - begun)
            if least.value > 0.2:
                return

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(limit + 0.5)
    child.kill()
    if child.exitcode not in (0, None):
        sys.exit("a peer failed")
    return least.value


def main():
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        method, file, limit = line.split()
        X, y = standardised(np.load(file))
        fastest, limit = "none inf", float(limit)
        for name, fit in warm_peers(method):
            if (seconds := timed(fit, X, y, limit)) < limit:
                fastest, limit = f"{name} {seconds}", seconds
        print(fastest, flush=True)


if __name__ == "__main__":
    main()
