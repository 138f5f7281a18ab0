"""A method is a grid and a path. Tuning, and the record of each fit, are written here once."""

from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from hdreg_sim.errors import InputError
from hdreg_sim.estimators.base import UNFINISHED, Estimate, Estimator, Fits, fail
from hdreg_sim.estimators.block import Block, Setup, held_out
from hdreg_sim.estimators.least_squares import least_squares
from hdreg_sim.estimators.path import Grid, Path, common, pick
from hdreg_sim.estimators.training import Training
from hdreg_sim.estimators.tuning import DIRECT_RULES, RULES, Search
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.settings import (
    Count,
    NonNegative,
    Positive,
    Probability,
    Several,
    Share,
    Size,
    named,
)

RECORDED = ("lam", "k", "alpha", "gamma")


def _folds(value: Any) -> Any:
    """A count, or labels of any type, which are numbered from 0."""
    if np.ndim(value) == 0:
        if not str(value).removesuffix(".0").isdigit() or float(value) < 2:
            raise InputError(
                f"must be a whole number from 2, or a label for each row, not {value!r}"
            )
        return int(float(value))
    labels = np.unique(np.asarray(value).ravel(), return_inverse=True)[1]
    if not labels.any():
        raise InputError("needs at least two different labels")
    return tuple(labels.tolist())


class Method(Estimator):
    tune: (
        Annotated[str, BeforeValidator(lambda n: named("rule", n, RULES | DIRECT_RULES))] | None
    ) = None
    folds: Annotated[int | tuple[int, ...], BeforeValidator(_folds)] = 10
    holdout: Probability = 0.3
    validation_rows: Count | None = None
    sigma: Positive | None = None

    parameters: ClassVar[tuple[str, ...]] = ()  # the settings that can fix the point or the grid
    own_rules: ClassVar[tuple[str, ...]] = ()
    default_rule: ClassVar[str] = "cv"
    smooth: ClassVar[bool] = False  # df is the trace of a linear smoother
    gave_up: ClassVar[str] = "the path did not converge"

    def grid(self, full: Training, setup: Setup) -> Grid:
        raise NotImplementedError

    def path(self, training: Training, grid: Grid, setup: Setup) -> Path:
        raise NotImplementedError

    @property
    def fixed(self) -> bool:
        """Whether the settings leave a single point."""
        given = self.given(*self.parameters)
        return bool(given) and len(getattr(self, given[0])) == self.branches == 1

    @property
    def rule(self) -> str:
        if self.fixed and self.tune != "path":
            return "fixed"
        return self.tune or self.default_rule

    @property
    def keeps_path(self) -> bool:
        return self.tune == "path"

    @property
    def branches(self) -> int:
        """How many values a second tuning parameter takes."""
        return 1

    @property
    def path_key(self) -> str:
        """Equal for estimators that differ only in how they choose from one path."""
        skipped = Method.__pydantic_fields__.keys() - {"method", "standardize", "intercept"}
        return repr([item for item in self.__dict__.items() if item[0] not in skipped])

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        self.at_most_one(*self.parameters)
        if self.tune in DIRECT_RULES and self.tune not in ("fixed", "path"):
            if self.tune not in self.own_rules:
                raise InputError(
                    f"tune '{self.tune}' does not suit {self.method}. {DIRECT_RULES[self.tune]}"
                )
            if given := self.given(*self.parameters):
                raise InputError(f"tune '{self.tune}' finds its own value; remove '{given[0]}'")
        if self.keeps_path and self.branches > 1:
            raise InputError("tune 'path' follows one parameter; give one alpha, l2 or gamma")
        if self.tune == "fixed" and not self.fixed:
            raise InputError(f"tune 'fixed' needs a single value of {' or '.join(self.parameters)}")
        return self

    def paths_per_fit(self, n: int) -> float:
        folds = self.folds if isinstance(self.folds, int) else max(self.folds) + 1
        return 1.0 + {"cv": folds, "cv_1se": folds, "loo": n, "holdout": 1}.get(self.rule, 0)

    def check_shape(self, setup: Setup) -> None:
        n, rule, held = setup.n, self.rule, 0
        if rule in ("cv", "cv_1se"):
            if isinstance(self.folds, tuple):
                if len(self.folds) != n:
                    raise InputError(f"folds has {len(self.folds)} labels for {n} rows")
                held = int(np.bincount(self.folds).max())
            elif self.folds > n:
                raise InputError(f"folds = {self.folds} is more than the {n} rows; lower folds")
            else:
                held = -(-n // self.folds)
        elif rule in ("loo", "holdout"):
            held = 1 if rule == "loo" else held_out(self.holdout, n)
        if held and n - held < 2:
            setting = "holdout" if rule == "holdout" else "folds"
            raise InputError(f"these {setting} leave fewer than 2 of the {n} rows to fit on")
        if rule == "oracle" and not setup.knows_mean:
            raise InputError("tune 'oracle' needs the true mean, which only a simulation has")
        if rule == "validation" and not setup.has_validation:
            raise InputError("tune 'validation' needs a validation sample; try 'holdout'")
        needs_noise = (rule == "cp" and not self.sigma) or rule in ("hkb", "lw")
        if needs_noise and setup.p + self.intercept >= n:
            remedy = "give 'sigma', or " if rule == "cp" else ""
            raise InputError(
                f"tune '{rule}' needs the full model's noise variance, and n = {n}, "
                f"p = {setup.p} leave no residual df; {remedy}use 'cv'"
            )

    def leave_one_out(self, search: Search) -> Array:
        return search.held_out_errors(tuple(range(search.n)))

    def estimate(self, block: Block, held: Grid | None = None) -> Estimate:
        full = block.full(self.standardize, self.intercept)
        if self.keeps_path:
            return self._whole_path(block, full)

        def trace() -> tuple[Grid, Path]:
            grid = held or self.grid(full, block.setup)
            return grid, self.path(full, grid, block.setup)

        shared = self.rule in RULES and self.rule not in self.own_rules and not held
        grid, path = block.once(("path", self.path_key), trace) if shared else trace()
        finished = np.ones(len(block), bool) if path.finished is None else path.finished
        search = Search(self, block, grid, path, finished)
        index = search.choose() if grid.points > 1 else np.zeros(len(block), int)
        chosen = grid.at(index)
        fits = self._record(path, chosen, index, search.finished)
        if grid.width > 1:
            place, last = index % grid.width, grid.width - 1
            edge = (place == 0) | (place == last)
            if path.k is not None:  # sizes past the rank all give the last model
                edge |= fits["k"] == path.k[:, -1]
            fits["edge"] = edge.astype(float)
        return Estimate(fits, chosen, search)

    def _whole_path(self, block: Block, full: Training) -> Estimate:
        first = block.pilot() if block.pilot else block
        grid = self.grid(first.full(self.standardize, self.intercept), block.setup)
        grid = grid.repeated(0, len(block))
        path = self.path(full, grid, block.setup)
        finished = np.ones(len(block), bool) if path.finished is None else path.finished
        fits = self._record(path, grid, None, np.repeat(finished, grid.points))
        fits["at"] = grid["lam" if "lam" in grid.values else "k"].ravel().astype(float)
        return Estimate(fits, grid, Search(self, block, grid, path, finished))

    def _record(self, path: Path, grid: Grid, index: Array | None, finished: Array) -> Fits:
        """A row for each sample and each point of `grid`, which is the path's at `index`."""
        full = path.training
        fits: Fits = {"coef": full.original(path.slopes(index)).reshape(-1, full.p + 1)}
        values = {name: grid[name] for name in RECORDED if name in grid.values}
        if path.k is not None:
            values["k"] = path.k if index is None else pick(path.k, index)
        values["df"] = path.df(grid, index)
        fits.update({name: value.ravel().astype(float) for name, value in values.items()})
        fits["status"] = np.zeros(len(finished), np.int8)
        fail(fits, ~finished, UNFINISHED, self.gave_up)
        return fits


class Penalised(Method):
    lam: Several[NonNegative] | None = None
    df: Several[NonNegative] | None = None
    fraction: Several[Share] | None = None
    points: int = Field(100, ge=2, le=10_000)

    parameters: ClassVar[tuple[str, ...]] = ("lam", "df", "fraction")

    def reach(self, full: Training) -> tuple[Array, Array]:
        """The penalties that give the null model, and a nearly unpenalised one."""
        raise NotImplementedError

    def grid(self, full: Training, setup: Setup) -> Grid:
        return Grid({"lam": self.penalties(full, setup)})

    def penalties(self, full: Training, setup: Setup) -> Array:
        if self.lam:
            return common(sorted(set(self.lam), reverse=True), len(full))
        if targets := self.df or self.fraction:
            return self.locate(full, setup, sorted(set(targets)))
        high, low = self.reach(full)
        span = np.log(np.divide(low, high, out=np.ones(len(full)), where=high > 0))
        return high[:, None] * np.exp(span[:, None] * np.linspace(0, 1, self.points))

    def with_penalty(self, lam: Array) -> Grid:
        return Grid({"lam": lam})

    def locate(self, full: Training, setup: Setup, targets: list[float]) -> Array:
        """The penalties at which df, or the L1 fraction, reaches each target. By bisection."""
        top, bottom = (np.log(np.maximum(end, 1e-150))[:, None] for end in self.reach(full))
        high, low = top + np.full(len(targets), 30.0), bottom - np.full(len(targets), 30.0)
        whole = np.abs(least_squares(full).slopes).sum(1)[:, None] if self.fraction else 1.0
        for _ in range(60):
            middle = (high + low) / 2
            grid = self.with_penalty(np.exp(middle))
            path = self.path(full, grid, setup)
            reached = np.abs(path.slopes()).sum(2) if self.fraction else path.df(grid)
            over = reached > whole * np.array(targets)
            high, low = np.where(over, high, middle), np.where(over, middle, low)
        return np.where(high < bottom - 29, 0.0, np.exp(high))


class Sized(Method):
    k: Several[Size] | None = None
    df: Several[Size] | None = None

    parameters = ("k", "df")

    def largest(self, setup: Setup) -> int:
        """The largest size that exists."""
        return setup.p

    def usual_largest(self, setup: Setup) -> int:
        return min(self.largest(setup), setup.n - self.intercept)

    def sizes(self, setup: Setup) -> list[int]:
        if given := self.k or self.df:
            return sorted({k for k in given if k <= self.largest(setup)})
        return list(range(self.usual_largest(setup) + 1))

    def grid(self, full: Training, setup: Setup) -> Grid:
        return Grid({"k": common(self.sizes(setup), len(full))})

    def check_shape(self, setup: Setup) -> None:
        super().check_shape(setup)
        if not self.sizes(setup):
            raise InputError(f"k cannot be more than {self.largest(setup)} here (p = {setup.p})")
