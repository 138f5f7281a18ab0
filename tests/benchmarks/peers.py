"""Times the Python peers on saved samples: peers.py SAMPLES.npz sklearn|adelie.

It imports nothing of ours, so adelie, which needs an older numpy, can have its own interpreter.
"""

import sys
import time
import warnings

import numpy as np


def sklearn_fitters(wide):
    from sklearn import linear_model as lm

    grid = {"cv": 10, "alphas": 100, "eps": 1e-2 if wide else 1e-4}
    return {
        "lasso LassoCV": lm.LassoCV(**grid).fit,
        "lasso LassoLarsCV": lm.LassoLarsCV(cv=10).fit,
        "elastic_net ElasticNetCV": lm.ElasticNetCV(l1_ratio=0.5, **grid).fit,
        "ridge_loo RidgeCV": lm.RidgeCV(np.geomspace(1e-3, 1e5, 100)).fit,
    }


def adelie_fitters(wide):
    import adelie

    def net(alpha):
        settings = {"n_folds": 10, "min_ratio": 1e-2 if wide else 1e-4, "progress_bar": False}
        return lambda X, y: adelie.cv_grpnet(
            np.asfortranarray(X), adelie.glm.gaussian(y), alpha=alpha, **settings
        )

    return {"lasso adelie": net(1.0), "elastic_net adelie": net(0.5)}


def main():
    warnings.simplefilter("ignore")
    saved = np.load(sys.argv[1])
    X, y = saved["X"], saved["y"]
    X = (X - X.mean(1, keepdims=True)) / X.std(1, keepdims=True)
    fitters = {"sklearn": sklearn_fitters, "adelie": adelie_fitters}[sys.argv[2]](
        X.shape[2] > X.shape[1]
    )
    for name, fit in fitters.items():
        fit(X[0], y[0])
        begun = time.perf_counter()
        for one in zip(X, y):
            fit(*one)
        print(name, (time.perf_counter() - begun) / len(X))


if __name__ == "__main__":
    main()
