"""One fit to one data set: a block of one."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hdreg_sim.analysis.arrays import by_name
from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError, RunError
from hdreg_sim.fitting.blas import one_thread
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.cores import folds_on
from hdreg_sim.fitting.estimator import Estimate, Estimator, Procedure
from hdreg_sim.fitting.fields import (
    COEF,
    EDGE,
    LOWER,
    P_ADJUSTED,
    P_VALUE,
    SE,
    SE_DF,
    SELECTED,
    SIGMA,
    UPPER,
)
from hdreg_sim.fitting.implied import complete, selected, with_contrasts
from hdreg_sim.fitting.record import STATUS_NAMES, Averaged, Axis, Record, Status, widen
from hdreg_sim.fitting.search import Scores
from hdreg_sim.fitting.tuned import Tuned
from hdreg_sim.inference.full_model import FullModel
from hdreg_sim.inference.multi_split import MultiSplit

ROWS_AS_INDEPENDENT = (
    "Intervals and tests take the rows as independent, so with groups they can be far too sure. "
    "Only interval 'sandwich' and double_selection allow for the groups."
)
NEED_NO_DF = (
    "Others need none: debiased_lasso assumes few non-zero slopes; double_selection, few controls "
    "for its targets; and interval 'split' or 'selective' is for the selected model's own slopes."
)
NO_RESIDUAL_DF = (
    "No standard errors or intervals: the full model has no residual df to estimate the noise. "
    + NEED_NO_DF
)


@dataclass(frozen=True)
class Limits:
    """An interval for the intercept, each slope, and any contrasts. NaN where there is none."""

    kind: str
    level: float
    lower: Array
    upper: Array
    se: Array
    p_value: Array  # two-sided, for "this term is 0"
    p_adjusted: Array  # over the slopes, by the estimator's `adjust`; NaN without one


@dataclass(frozen=True)
class CoefficientPath:
    """A fit at each tuning value, with the rule's score there (if a rule was used)."""

    values: dict[str, Array]  # by parameter; the first is the one that moves
    intercept: Array
    coef: Array
    df: Array
    rss: Array
    score: Array | None
    score_se: Array | None


class Fit:
    """Coefficients in the original units, with the tuning that gave them.

    `sigma`, `lam`, `alpha`, `gamma`, `k` and `df` are None where the estimator has none. Without
    coefficients, `coef` and `intercept` are NaN. `fields` has everything that it recorded, by name.
    """

    def __init__(
        self, estimator: Estimator, block: Block, warn: bool = True, cores: int = 1
    ) -> None:
        estimator.check(block.setup)
        self._cores = cores
        with one_thread(), folds_on(cores):
            self.estimate: Estimate = estimator.fit(block)
        self.estimator, self.block, self.names = estimator, block, block.setup.names
        record = self.estimate.record
        self.status: str = STATUS_NAMES[record.status[0]]
        self.message = record.message(0)
        if record.status[0] in (Status.ERROR, Status.NOT_FINITE):
            raise RunError(f"{estimator.method}: {self.message}")
        if self.message and warn:
            warnings.warn(f"{estimator.method}: {self.message}", stacklevel=3)
        self.fields: dict[str, Any] = {
            own.name: float(record[own][0]) if own.axis == Axis.FIT else record[own][0]
            for own in record
        }
        self.tuning = {
            own.name: self.fields[own.name] for own in record if own.averaged == Averaged.AS_TUNING
        }
        self.intercept = float(record[COEF][0, 0])
        self.coef = record[COEF][0, 1:]
        self.selected = selected(record)[0] == 1
        self.sigma = self.fields.get(SIGMA.name)
        self.lam = self.fields.get("lam")
        self.alpha = self.fields.get("alpha")
        self.gamma = self.fields.get("gamma")
        k = self.fields.get("k")
        self.k = int(k) if k is not None and k.is_integer() else k
        self.df = self.fields.get("df")
        self.edge = bool(self.fields.get(EDGE.name))

    def __repr__(self) -> str:
        shown = self.tuning | ({} if self.df is None else {"df": self.df})
        parts = [f"{name}={value:.4g}" for name, value in shown.items()]
        return f"Fit({', '.join([self.estimator.method, *parts])})"

    @property
    def columns(self) -> tuple[int, ...]:
        """The positions of the columns that the estimator saw."""
        return self.estimator.seen(self.block.setup)

    @property
    def _narrow(self) -> Block:
        return self.block.with_columns(self.columns) if self.estimator.columns else self.block

    def predict(self, X: Any) -> Array:
        """Predictions for new rows.

        Parameters
        ----------
        X : rows with the fit's columns. A data frame's columns are matched by name.

        Returns
        -------
        An array with one prediction for each row.

        Examples
        --------
        >>> hdreg_sim.fit([1, 2, 3], [2, 4, 6]).predict([10]).round(6)
        array([20.])
        """
        rows = by_name(X, self.names)
        if predict := (self.estimate.predictors or {}).get(0):
            return np.ravel(predict(rows))
        return self.intercept + rows @ self.coef

    @cached_property
    def _with_interval(self) -> tuple[Procedure, Record]:
        """A fit that has no interval, and did not decline one, borrows the full model's."""
        procedure, record = self.estimator.interval, self.estimate.record
        record = Record(record.status, dict(record.values))
        has_own = any(own.axis == Axis.TERM for own in record)
        if not (
            procedure.replaces_own or has_own or SELECTED in record or np.isnan(self.intercept)
        ):
            procedure = FullModel(kind="least_squares", level=procedure.level)
            if not procedure.why_none(self.estimator, self._narrow.setup):
                with one_thread():
                    found = procedure.fields(self.estimator, self._narrow, self.estimate)
                for own, values in found.items():
                    record[own] = widen(own, values, self.columns, len(self.names))
        complete(record, (LOWER, P_VALUE), self.block.setup.contrasts, procedure.level)
        return procedure, record

    @cached_property
    def interval(self) -> Limits | None:
        """By default the full model's least-squares t interval. If None, `notes` says why."""
        procedure, record = self._with_interval
        if not any(own.axis == Axis.TERM for own in record):
            return None
        if SE_DF in record and record[SE_DF][0] == 0:
            return None
        blank = np.full(len(self._terms), np.nan)
        adjusted_already = isinstance(self.estimator, MultiSplit) and not procedure.replaces_own
        fields = (LOWER, UPPER, SE, P_VALUE, P_VALUE if adjusted_already else P_ADJUSTED)
        found = (record[own][0] if own in record else blank for own in fields)
        return Limits(procedure.kind, procedure.level, *found)

    @property
    def _terms(self) -> Array:
        return with_contrasts(self.estimate.record[COEF][0], self.block.setup.contrasts)

    @cached_property
    def notes(self) -> list[str]:
        """What a reader of this fit must know."""
        estimator, interval = self.estimator, self.interval
        procedure, record = self._with_interval
        notes = [self.message] if self.message else []
        notes += estimator.notes(self._narrow, record)
        if interval is None:
            return [*notes, NO_RESIDUAL_DF] if procedure.gives_one else notes
        notes += procedure.notes(estimator)
        maker = procedure if procedure.replaces_own else estimator
        if self.block.setup.groups and not maker.allows_for_groups:
            notes.append(ROWS_AS_INDEPENDENT)
        if (
            procedure.refits
            and ((self._terms < interval.lower) | (self._terms > interval.upper)).any()
        ):
            notes.append(
                "An interval excludes its own estimate: it is shifted by the estimated bias."
            )
        return notes

    @cached_property
    def scores(self) -> Scores | None:
        """Exact at every point, which the choice among them did not need."""
        search, estimator = self.estimate.search, self.estimator
        if not (search and search.settled):
            return self.estimate.scores
        assert isinstance(estimator, Tuned) and estimator.rule.score
        with one_thread(), folds_on(self._cores):
            return estimator.rule.score(replace(search, settled=None), estimator.tuning)

    @cached_property
    def path(self) -> CoefficientPath:
        search, scores = self.estimate.search, self.scores
        if search is None:
            raise InputError(f"{self.estimator.method} has no path")
        path, grid = search.path, search.grid
        by_point = {
            own: found for own, found in (grid.values | path.more()).items() if own.axis == Axis.FIT
        }
        with one_thread():
            coef = widen(COEF, path.coef()[0], self.columns, len(self.names))
            values = {own.name: found[0] for own, found in by_point.items()}
            se = scores.se() if scores else None
            return CoefficientPath(
                values=values,
                intercept=coef[:, 0],
                coef=coef[:, 1:],
                df=path.df(grid)[0],
                rss=path.rss()[0],
                score=scores.value[0] if scores else None,
                score_se=None if se is None else se[0],
            )

    @cached_property
    def knots(self) -> Array:
        """The penalties at which a piecewise linear path turns."""
        return self.estimator.knots(self._narrow)

    @cached_property
    def moves(self) -> list[str]:
        """The steps of a stepwise walk, such as ['+x1', '-x2']."""
        return self.estimator.moves(self._narrow)
