"""Your method. Editing more than the comments refits it, and nothing else."""

import numpy as np


def fit(X, y, cut):
    """Least squares, without the slopes whose t statistic is below `cut`.

    X is n x p, in the original units and with no column of ones. Add an argument named `rng`,
    `level`, `folds` or `truth` to be given a random generator, the intervals' level, the study's
    fold of each row, or the true `beta`, `intercept`, `sigma` and `covariance`.
    """
    n, p = X.shape
    design = np.column_stack([np.ones(n), X])
    inverse = np.linalg.inv(design.T @ design)
    b = inverse @ design.T @ y
    residual_df = n - p - 1
    sigma = np.sqrt(np.sum((y - design @ b) ** 2) / residual_df)
    se = sigma * np.sqrt(np.diag(inverse)[1:])
    kept = np.abs(b[1:]) >= cut * se
    slopes = np.where(kept, b[1:], 0.0)
    return {
        "coef": slopes,
        "intercept": y.mean() - X.mean(axis=0) @ slopes,
        # The rest is optional. `lower`, `upper`, `p_value` and `selected` are understood too.
        "se": se,
        "se_df": residual_df,
        "dropped": p - kept.sum(),  # any other number becomes a metric
    }
