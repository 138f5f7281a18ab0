"""Tuning rules. Each scores the points of a path, whatever method made it; the lowest wins."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hdreg_sim.estimators.block import Block, Folds
from hdreg_sim.estimators.least_squares import least_squares
from hdreg_sim.estimators.path import Grid, Path, pick
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.kernels.stepwise import EXACT

if TYPE_CHECKING:
    from hdreg_sim.estimators.method import Method


@dataclass
class Search:
    """A method's path on the whole of each sample, and what a rule made of it."""

    method: "Method"
    block: Block
    grid: Grid
    path: Path
    finished: Array
    score: Array | None = None
    score_se: Array | None = None

    @property
    def n(self) -> int:
        return self.block.setup.n

    def errors_on(self, X: Array, y: Array) -> Array:
        full = self.path.training
        return self.path.errors(full.standardise(X), y - full.mean[:, -1:]) / y.shape[1]

    def held_out_errors(self, folds: Folds) -> Array:
        """The mean squared error on held-out rows. Sets `score_se`, its spread over the folds."""
        method, block = self.method, self.block

        def compute() -> tuple[Array, Array, Array]:
            errors, sizes, finished = [], [], np.ones(len(block), bool)
            for training in block.splits(folds, method.standardize, method.intercept):
                path = method.path(training, self.grid.for_folds(training, self.n), block.setup)
                sums = path.errors(training.X_test, training.y_test)
                errors.append(sums.reshape(len(block), -1, sums.shape[1]))
                sizes.append(self.n - training.n.reshape(len(block), -1)[0])
                if path.finished is not None:
                    finished &= path.finished.reshape(len(block), -1).all(1)
            joined = errors[0] if len(errors) == 1 else np.concatenate(errors, axis=1)
            return joined, np.concatenate(sizes)[:, None], finished

        sums, sizes, finished = block.once(("errors", method.path_key, folds), compute)
        self.finished = self.finished & finished
        mean = sums.sum(1) / sizes.sum()
        if len(sizes) > 1 and (method.rule == "cv_1se" or len(block) == 1):
            spread = (sizes * (sums / sizes - mean[:, None]) ** 2).sum(1) / sizes.sum()
            self.score_se = np.sqrt(spread / (len(sizes) - 1))
        return mean

    def criterion(self, formula: Callable[[Array, Array], Array], saturates: bool = True) -> Array:
        """`formula(rss, df)`, where df counts the intercept, at the points where it is defined."""
        full = self.path.training
        df = self.path.df(self.grid) + float(self.method.intercept)
        rss = np.maximum(self.path.rss(), EXACT * full.tss[:, None] + 1e-300)
        defined = df < self.n - 1e-9
        if saturates and full.p + full.intercept >= self.n:
            # The path can interpolate, and the criterion would always follow it there.
            defined = df - full.intercept <= self.n / 2
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(defined, formula(rss, df), np.inf)

    def likelihood(self, cost: float) -> Array:
        if sigma := self.method.sigma:
            return self.criterion(lambda rss, df: rss / sigma**2 + cost * df, saturates=False)
        return self.criterion(lambda rss, df: self.n * np.log(rss / self.n) + cost * df)

    def choose(self) -> Array:
        """The index of the chosen point in each sample. The simpler model wins a tie."""
        self.score = score = RULES[self.method.rule](self)
        best = score.argmin(1)
        if self.method.rule != "cv_1se":
            return best
        assert self.score_se is not None
        branch = np.arange(self.grid.points) // self.grid.width
        close = score <= pick(score + self.score_se, best)
        return (close & (branch == branch[best][:, None])).argmax(1)


def cv(search: Search) -> Array:
    """The least k-fold cross-validated error (`folds`)."""
    return search.held_out_errors(search.method.folds)


def cv_1se(search: Search) -> Array:
    """The simplest model within one standard error of the least cross-validated error."""
    return cv(search)


def loo(search: Search) -> Array:
    """The least leave-one-out error."""
    return search.method.leave_one_out(search)


def holdout(search: Search) -> Array:
    """The least error on a random share of the rows (`holdout`); then refit on all rows."""
    return search.held_out_errors(search.method.holdout)


def validation(search: Search) -> Array:
    """The least error on an independent sample (`validation_rows`, by default n)."""
    assert search.block.validation
    return search.errors_on(*search.block.validation(search.method.validation_rows))


def gcv(search: Search) -> Array:
    """Generalised cross-validation, n RSS / (n - df)^2, with the intercept counted in df."""
    return search.criterion(
        lambda rss, df: search.n * rss / (search.n - df) ** 2, saturates=not search.method.smooth
    )


def gcv_notes(search: Search) -> Array:
    """GCV with the intercept left out of df, as in Saavedra's notes and MASS::lm.ridge."""
    room = search.n + search.method.intercept
    return search.criterion(lambda rss, df: search.n * rss / (room - df) ** 2, saturates=False)


def aic(search: Search) -> Array:
    """Akaike's criterion, n log(RSS / n) + 2 df; RSS / sigma^2 + 2 df if `sigma` is given."""
    return search.likelihood(2.0)


def bic(search: Search) -> Array:
    """Schwarz's criterion: as AIC, with log(n) for each df."""
    return search.likelihood(float(np.log(search.n)))


def cp(search: Search) -> Array:
    """Mallows's RSS / s^2 - n + 2 df, with s^2 from the full model, or `sigma`."""
    full, sigma = search.path.training, search.method.sigma
    if sigma:
        variance = np.full((len(full), 1), sigma**2)
    else:
        variance = np.maximum(least_squares(full).sigma2, EXACT * full.tss + 1e-300)[:, None]
    return search.criterion(lambda rss, df: rss / variance - search.n + 2 * df, saturates=False)


def adj_r2(search: Search) -> Array:
    """The largest adjusted R^2, which is the least RSS / (n - df)."""
    return search.criterion(lambda rss, df: rss / (search.n - df))


def oracle(search: Search) -> Array:
    """The fit nearest to the true mean of y. Only a simulation knows it."""
    assert search.block.mean is not None
    return search.errors_on(search.block.X, search.block.mean)


def naive(search: Search) -> Array:
    """The least training error, which favours the most complex model."""
    return search.path.rss() / search.n


RULES: dict[str, Callable[[Search], Array]] = {
    rule.__name__: rule
    for rule in (
        cv,
        cv_1se,
        loo,
        holdout,
        validation,
        gcv,
        gcv_notes,
        aic,
        bic,
        cp,
        adj_r2,
        oracle,
        naive,
    )
}
NEED_DF = ("gcv", "gcv_notes", "aic", "bic", "cp", "adj_r2")
# These score nothing: the method works out its one point, or keeps them all.
DIRECT_RULES = {
    "fixed": "The single value given for `lam`, `k`, `df` or `fraction`.",
    "path": "Keep every point of a grid that is common to all replicates (paths.csv).",
    "hkb": "Ridge only. Hoerl, Kennard and Baldwin's (p - 2) s^2 / |b|^2.",
    "lw": "Ridge only. Lawless and Wang's (p - 2) s^2 n / |Xb|^2.",
    "f_test": "Stepwise searches only. Partial F tests at the levels `enter` and `remove`.",
    "t_test": "Stepwise searches only. The same as f_test, since F = t^2 for one column.",
    "fdr": "Stepwise searches only. The i-th of m terms is tested at the level `fdr` * i / m.",
}
