"""What an estimator and a procedure are, and the one way in which they meet a block."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.adjusting import Adjustment
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.fields import COEF
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.implied import add_adjusted
from hdreg_sim.fitting.record import Record, Status
from hdreg_sim.fitting.search import Scores, Search
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.settings import Count, Probability, Several, Versioned, summary_of

VERSION = 3  # of what all fits share: the folds, the reduction, the rules and the losses
Predictor = Callable[[Array], Array]  # from rows of X (m, p) to predictions (m,)


@dataclass
class Estimate:
    """A block's record, with what a procedure or a report needs to know of how it came about."""

    record: Record
    chosen: Grid | None = None
    search: Search | None = None
    scores: Scores | None = None
    index: Array | None = None  # of the chosen point in the search's grid
    # For the rows that have no coefficients; None for a fit that does not predict either.
    predictors: dict[int, Predictor | None] | None = None

    def widen(self, columns: tuple[int, ...], p: int) -> None:
        """From the columns that were seen, to all p."""
        self.record = self.record.widened(columns, p)
        self.predictors = {
            row: _on_columns(predict, columns) if predict else None
            for row, predict in (self.predictors or {}).items()
        }


class Procedure(Versioned):
    """The estimator's own interval, if it has one."""

    kind: str = "own"
    level: Probability = 0.95

    title: ClassVar[str] = "the estimator's own interval"  # as tables name it
    replaces_own: ClassVar[bool] = False  # it takes the place of any interval of the estimator
    gives_one: ClassVar[bool] = False  # it fills the interval's fields
    gives_p_values: ClassVar[bool] = False
    allows_for_groups: ClassVar[bool] = False  # of rows that are not independent
    refits: ClassVar[bool] = False  # it fits the estimator many more times
    chooses_anew: ClassVar[bool] = False  # it changes the selected set
    uses_sigma: ClassVar[bool] = False  # it takes the estimator's `sigma` as the noise's sd
    tests_jointly: ClassVar[bool] = False  # it carries out a study's `tests`
    exact_for_least_squares: ClassVar[bool] = False  # under normal noise

    def title_for(self, estimator: "Estimator") -> str:
        return self.title

    def check(self, estimator: "Estimator", setup: Setup) -> None:
        """Refuse what cannot work. `setup` has only the columns that the estimator sees."""

    def why_none(self, estimator: "Estimator", setup: Setup) -> str:
        """Why there will be no interval, if that is known beforehand."""
        if estimator.keeps_path:
            return "a path has no intervals"
        if estimator.gives_interval:
            return ""
        return "it has no interval of its own; ask for one with `interval`"

    def apply(self, estimator: "Estimator", block: Block, estimate: Estimate) -> None:
        """Fill fields of the estimate's record."""

    def notes(self, estimator: "Estimator") -> list[str]:
        """What the reader of a single fit must know."""
        return []


class Estimator(Versioned):
    method: str
    standardize: bool = True
    intercept: bool = True
    columns: Several[int | str] | None = None
    screen: Count | None = None
    adjust: Adjustment | None = None
    interval: Procedure = Field(default_factory=Procedure)
    benchmark: bool | None = None  # it is shown, but does not compete for the best

    # What it offers.
    selects: ClassVar[bool] = False  # sets slopes to exactly zero
    has_normal_prior: ClassVar[bool] = False  # it is a posterior mean, and lam the prior precision
    gives_interval: ClassVar[bool] = False  # it fills the interval's fields itself
    allows_for_groups: ClassVar[bool] = False  # as a procedure can
    usual_interval: ClassVar[str] = "own"  # the kind that it gets unasked
    # The settings that name columns.
    names_columns: ClassVar[tuple[str, ...]] = ("columns",)
    # How it is run.
    leads: ClassVar[bool] = False  # fitted first, since others can then reuse its work
    # Its settings that are estimators themselves, each with its usual preset.
    nested: ClassVar[Mapping[str, str]] = {}

    @property
    def foreign(self) -> bool:
        """Whether it runs a user's code, which may take any time, or crash."""
        return any(inner.foreign for inner in self.inner.values())

    @property
    def inner(self) -> dict[str, "Estimator"]:
        return {key: getattr(self, key) for key in self.nested}

    @property
    def leaves_columns_out(self) -> bool:
        return self.selects or bool(self.screen)

    @property
    def has_p_values(self) -> bool:
        return self.interval.gives_p_values if self.interval.replaces_own else self.gives_interval

    @property
    def is_lasso(self) -> bool:
        return False

    @property
    def is_least_squares(self) -> bool:
        return False

    @property
    def asks_truth(self) -> bool:
        """Whether its tuning, or its code, looks at the truth."""
        return False

    def uses_support(self, setup: Setup) -> bool:
        """Whether it is told which slopes are truly not zero."""
        named = any(setup.means_support(getattr(self, key)) for key in self.names_columns)
        return named or any(inner.uses_support(setup) for inner in self.inner.values())

    def sees_truth(self, setup: Setup) -> bool:
        by_inner = any(inner.sees_truth(setup) for inner in self.inner.values())
        return self.asks_truth or self.uses_support(setup) or by_inner

    @property
    def plain_penalty(self) -> str:
        """'none', 'squared' or 'absolute', if it is least squares under that and no more, at a lam
        that does not depend on the sample. Such fits have a known limit."""
        return "none" if self.is_least_squares else ""

    @property
    def reshapes(self) -> bool:
        """Whether it screens, keeps or weighs columns, which rules out shortcuts of algebra."""
        return bool(self.screen)

    @property
    def about(self) -> str:
        """What a methods section says of it."""
        return " ".join([summary_of(self), *(f"Its {k}: {v.about}" for k, v in self.inner.items())])

    @property
    def caveat(self) -> str:
        """What is shown wherever its results are."""
        return ""

    @property
    def keeps_path(self) -> bool:
        return False

    @property
    def rows_per_fit(self) -> int:
        """Of a record that has to be made without fitting."""
        return 1

    @property
    def untuned(self) -> bool:
        """Whether no rule chooses among its fits."""
        return True

    @property
    def uses_folds(self) -> bool:
        """Whether it is tuned on the study's own folds."""
        return False

    @property
    def is_linear(self) -> bool:
        """Whether it is linear in y, tuning included, so that it has closed forms."""
        return False

    @property
    def steady(self) -> bool:
        """Whether the time of a fit can be foreseen from n and p."""
        inner_steady = all(inner.steady for inner in self.inner.values())
        return inner_steady and not (self.interval.refits or self.foreign)

    def paths_per_fit(self, n: int) -> float:
        """A rough cost, for sizing blocks."""
        return 1.0

    def numbers_per_path(self, setup: Setup) -> int:
        """A rough size, for sizing blocks."""
        return 0

    def other_rows(self, n: int) -> int:
        """How many rows it draws beside the sample."""
        return max((inner.other_rows(n) for inner in self.inner.values()), default=0)

    def decided_by(self) -> dict[str, Any]:
        """What its stored numbers depend on beside the samples, under names that users can read."""
        idle = {*self.idle(), "benchmark"}
        return {
            "its settings": {key: own for key, own in self.compact().items() if key not in idle},
            "this release's numerics": [VERSION, self.version, self.interval.version],
            **{f"its {key}": inner.decided_by() for key, inner in self.inner.items()},
        }

    def seen(self, setup: Setup) -> tuple[int, ...]:
        """The positions of the columns that it is given."""
        return setup.find(self.columns) if self.columns else tuple(range(setup.p))

    def narrowed(self, setup: Setup) -> Setup:
        return setup.with_columns(self.seen(setup)) if self.columns else setup

    def check(self, setup: Setup) -> None:
        """Refuse what cannot work on samples of this shape."""
        if self.keeps_path and setup.slopes_vary and self.uses_support(setup):
            raise InputError("tune 'path' on the 'support' needs true slopes that are fixed")
        setup = self.narrowed(setup)
        if setup.n <= self.intercept:
            raise InputError("an intercept needs at least 2 rows")
        self.interval.check(self, setup)
        if "adjust" in self.written and not self.has_p_values:
            raise InputError("adjust: needs p-values; ask for an `interval` that has them")
        self.check_shape(setup)

    def check_shape(self, setup: Setup) -> None:
        """Its own checks. `setup` has only the columns that it sees."""

    def estimate(self, block: Block, held: Grid | None = None) -> Estimate:
        """Fit each sample. `held` fixes the tuning values instead of choosing them."""
        raise NotImplementedError

    def linear_gain(self, block: Block, chosen: Grid | None) -> Array | None:
        """g with slopes = Z'U diag(g) U'z, if they are linear in y at the chosen tuning."""
        return None

    def knots(self, block: Block) -> Array:
        """The penalties at which one sample's path turns."""
        raise InputError(f"the path of {self.method} is not piecewise linear")

    def moves(self, block: Block) -> list[str]:
        """The steps of one sample's walk."""
        raise InputError("only a walk stopped by a test or by stepwise's criterion has moves")

    def for_rows(self, rows: Array, setup: Setup) -> "Estimator":
        """The estimator to refit, without an interval, on these rows, which `setup` describes."""
        inner = {key: own.for_rows(rows, setup) for key, own in self.inner.items()}
        adjust = None if self.interval.replaces_own else self.adjust
        return self.model_copy(update={"interval": Procedure(), "adjust": adjust, **inner})

    def seeing_all(self) -> "Estimator":
        """The estimator to refit on a block that has only its `columns`."""
        return self.model_copy(update={"columns": None})

    def notes(self, block: Block, record: Record) -> list[str]:
        """What the reader of a single fit must know."""
        return [f"This fit {own.warning}." for own in record if own.warning and record[own][0] == 1]

    def fit(self, block: Block) -> Estimate:
        """Fit every sample, with the interval, and record it in the columns of the whole block."""
        p = block.setup.p
        columns = self.seen(block.setup) if self.columns else None
        if columns:
            block = block.with_columns(columns)
        estimate = self.estimate(block)
        record = estimate.record
        finite = np.asarray(np.isfinite(record[COEF]).all(1))
        finite[list(estimate.predictors or ())] = True
        points = len(record) // len(block)
        finite = np.repeat(finite.reshape(-1, points).all(1), points)  # a path fails as a whole
        record.flag(~finite & record.usable, Status.NOT_FINITE, "the fit is not finite")
        self.interval.apply(self, block, estimate)
        if self.adjust and self.has_p_values:
            add_adjusted(record, self.adjust, block.setup.contrasts, self.interval.level)
        if columns:
            estimate.widen(columns, p)
        return estimate


def _on_columns(predict: Predictor, columns: tuple[int, ...]) -> Predictor:
    return lambda X: predict(X[:, columns])
