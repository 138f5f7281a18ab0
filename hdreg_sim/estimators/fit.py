"""One fit to one data set: a block of one."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hdreg_sim.errors import InputError, RunError, some
from hdreg_sim.estimators.base import ERROR, STATUSES, UNFINISHED, Estimate, Estimator
from hdreg_sim.estimators.blas import one_thread
from hdreg_sim.estimators.block import Block, Setup
from hdreg_sim.estimators.fitting import fit_block, has_own_interval, least_squares_twin
from hdreg_sim.estimators.intervals import limits, with_contrasts
from hdreg_sim.estimators.lasso import Lasso
from hdreg_sim.estimators.least_squares import least_squares
from hdreg_sim.estimators.subsets import Greedy
from hdreg_sim.estimators.tuning import Search
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.settings import LARGEST
from hdreg_sim.streams import Streams


def as_numbers(values: Any, name: str, dimensions: int) -> Array:
    try:
        if np.iscomplexobj(values):
            raise TypeError("complex numbers are not supported")
        array = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers only ({error})") from None
    if dimensions == 2 and array.ndim == 1:
        array = array[:, None]
    elif dimensions == 1 and array.shape[1:] == (1,):
        array = array.ravel()
    if array.ndim != dimensions or not array.size:
        raise InputError(
            f"{name} must be a {('vector', 'matrix')[dimensions - 1]} with data; its shape is "
            f"{array.shape}"
        )
    if not -LARGEST < array.min() <= array.max() < LARGEST:
        place = np.argwhere(~(np.abs(array) < LARGEST))[0].tolist()
        raise InputError(
            f"{name}{place} is {array[tuple(place)]}; values must be finite and below 1e100"
        )
    return array


def by_name(X: Any, names: Sequence[str], what: str = "X") -> Array:
    """New rows as a matrix. Labelled columns are matched by name, if the fit's had names."""
    if hasattr(X, "to_frame") and len(names) > 1:  # one row, as a Series
        X = X.to_frame().T
    if hasattr(X, "columns"):
        missing = set(names) - set(map(str, X.columns))
        if not missing:
            X = X.rename(columns=str)[list(names)]
        elif list(names) != [f"x{j + 1}" for j in range(len(names))]:
            raise InputError(f"{what} lacks the column(s) {some(sorted(missing))}")
    rows = as_numbers(X, what, 2)
    rows = rows.T if np.ndim(X) == 1 and len(names) > 1 else rows
    if rows.shape[1] != len(names):
        raise InputError(f"{what} has {rows.shape[1]} columns and the fit has {len(names)}")
    return rows


def single_block(X: Array, y: Array, setup: Setup, seed: int) -> Block:
    if len(X) != len(y):
        raise InputError(f"X has {len(X)} rows and y has {len(y)}")
    return Block(X[None], y[None], setup, Streams(seed), range(1), strict=True)


@dataclass(frozen=True)
class Limits:
    """An interval for the intercept, each slope, and any contrasts. NaN where there is none."""

    kind: str
    level: float
    lower: Array
    upper: Array
    se: Array


@dataclass(frozen=True)
class CoefficientPath:
    """A fit at each tuning value, with the rule's score there (if a rule was used)."""

    values: dict[str, Array]
    intercept: Array
    coef: Array
    df: Array
    rss: Array
    score: Array | None
    score_se: Array | None


class Fit:
    """Coefficients in the original units, with the tuning that gave them."""

    def __init__(self, estimator: Estimator, block: Block, warn: bool = True) -> None:
        estimator.check(block.setup)
        with one_thread():
            self._estimate: Estimate = fit_block(estimator, block)
        self.estimator, self.block, self.names = estimator, block, block.setup.names
        fits = self._estimate.fits
        self.status: str = STATUSES[fits["status"][0]]
        self.message: str | None = fits.get("message", [None])[0]
        if ERROR <= fits["status"][0] < UNFINISHED:
            raise RunError(f"{estimator.method}: {self.message}")
        if self.message and warn:
            warnings.warn(f"{estimator.method}: {self.message}", stacklevel=3)
        value = {k: float(v[0]) for k, v in fits.items() if v.ndim == 1 and v.dtype == float}
        self.intercept, self.coef = float(fits["coef"][0, 0]), fits["coef"][0, 1:]
        self.lam, self.alpha, self.gamma, self.df = map(value.get, ("lam", "alpha", "gamma", "df"))
        self.k = int(value["k"]) if "k" in value else None
        self.edge = bool(value.get("edge"))

    def __repr__(self) -> str:
        shown = {name: getattr(self, name) for name in ("lam", "alpha", "gamma", "k", "df")}
        parts = [f"{name}={value:.4g}" for name, value in shown.items() if value is not None]
        return f"Fit({', '.join([self.estimator.method, *parts])})"

    @property
    def columns(self) -> tuple[int, ...]:
        """The positions of the columns that the estimator saw."""
        return self.estimator.seen(self.block.setup)

    def predict(self, X: Any) -> Array:
        """Predictions for rows of X. A data frame's columns are matched by name."""
        rows = by_name(X, self.names)
        if self._estimate.models and np.isnan(self.intercept):
            return np.ravel(self._estimate.models[0].predict(rows[:, self.columns]))
        return self.intercept + rows @ self.coef

    @cached_property
    def interval(self) -> Limits | None:
        """By default the full model's least-squares t interval. If None, `notes` says why."""
        settings, setup = self.estimator.interval, self.block.setup
        if settings.kind == "none":
            return None
        if not has_own_interval(self.estimator):
            saturated = len(self.columns) + self.estimator.intercept >= setup.n
            return (
                None if saturated else Fit(least_squares_twin(self.estimator), self.block).interval
            )
        fits = self._estimate.fits
        if np.isnan(fits["se"]).all() and not fits.get("se_df", [0])[0]:
            return None
        lower, upper = limits(fits, with_contrasts(fits["coef"], setup), settings.level)
        return Limits(settings.kind, settings.level, lower[0], upper[0], fits["se"][0])

    @cached_property
    def notes(self) -> list[str]:
        """What a reader of this fit must know."""
        notes = [self.message] if self.message else []
        kind, interval = self.estimator.interval.kind, self.interval
        if self.estimator.method == "ols":
            block = self.block.keep(self.columns) if self.estimator.columns else self.block
            full = block.full(self.estimator.standardize, self.estimator.intercept)
            fit, deficient = least_squares(full), bool(full.rank[0] < full.p)
            if fit.df_residual[0] == 0:
                notes.append(
                    "The fit interpolates the data"
                    + deficient * "; it is the one of minimum norm"
                    + "."
                )
            elif deficient:
                aliased = np.array(block.setup.names)[np.isnan(fit.variance[0])]
                notes.append(
                    f"Aliased or constant, so not estimable: {some(aliased)}. The fit is the one "
                    "of minimum norm."
                )
        if interval is None and kind != "none":
            notes.append(
                "No standard errors or intervals: the full model has no residual df to estimate "
                "the noise."
            )
        elif interval and kind.startswith("bootstrap"):
            point = with_contrasts(np.append(self.intercept, self.coef), self.block.setup)
            if self.estimator.method != "ols":
                notes.append(
                    "Bootstrap intervals around a biased fit do not hold their nominal level."
                )
            if ((point < interval.lower) | (point > interval.upper)).any():
                notes.append(
                    "An interval excludes its own estimate: it is shifted by the estimated bias."
                )
        elif kind == "naive_t":
            notes.append(
                "These t intervals ignore the selection, and do not hold their nominal level."
            )
        if self.edge and self.lam is not None:
            notes.append("The chosen penalty lies at the edge of its grid.")
        return notes

    def _search(self) -> Search:
        if self._estimate.search is None:
            raise InputError(f"{self.estimator.method} has no path")
        return self._estimate.search

    @cached_property
    def path(self) -> CoefficientPath:
        search = self._search()
        path, grid = search.path, search.grid
        narrow = path.training.original(path.slopes())[0]
        coef = np.zeros((grid.points, len(self.names)))
        coef[:, self.columns] = narrow[:, 1:]
        values = {name: value[0] for name, value in grid.values.items() if name != "walk"}
        if path.k is not None:
            values["k"] = path.k[0]
        score, se = (None if v is None else v[0] for v in (search.score, search.score_se))
        return CoefficientPath(
            values, narrow[:, 0], coef, path.df(grid)[0], path.rss()[0], score, se
        )

    @cached_property
    def knots(self) -> Array:
        """The penalties at which a piecewise linear path turns."""
        search = self._search()
        if not isinstance(search.method, Lasso):
            raise InputError(f"the path of {self.estimator.method} is not piecewise linear")
        return search.method.knots(search.path.training)[0, :, 0]

    @cached_property
    def moves(self) -> list[str]:
        """The steps of a stepwise walk, such as ['+x1', '-x2']."""
        search = self._search()
        if not isinstance(search.method, Greedy) or "walk" not in search.grid.values:
            raise InputError("only a walk stopped by a test or by stepwise's criterion has moves")
        setup = search.block.setup
        names, steps = (
            list(setup.terms or setup.names),
            search.method.walk(search.path.training, setup)[1],
        )
        return [("+" if step > 0 else "-") + names[abs(step) - 1] for step in steps[0] if step]
