"""An estimator that is a grid and a path. Choosing a point, and recording it, is written here."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate, Estimator
from hdreg_sim.fitting.fields import AT, COEF, DF, EDGE
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.least_squares import least_squares
from hdreg_sim.fitting.path import Path
from hdreg_sim.fitting.record import Averaged, Field, Record, Status
from hdreg_sim.fitting.rules import FIXED, PATH, RULES, Rule, Tuning
from hdreg_sim.fitting.search import Scores, Search
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.splits import FoldSetting, Split, folds_for_rows
from hdreg_sim.settings import Count, Positive, Probability, named, spelt

SHAPING = {"method", "standardize", "intercept", "screen"}  # shared settings that change a path
MAX_NUMBERS = 500_000_000  # of one sample's path or validation rows: 4 GB


class Tuned(Estimator):
    tune: Annotated[str, BeforeValidator(spelt)] | None = None
    folds: FoldSetting = 10
    holdout: Probability = 0.3
    validation_rows: Count | None = None
    sigma: Positive | None = None

    point_settings: ClassVar[tuple[str, ...]] = ()  # those that can fix the point or the grid
    own_rules: ClassVar[Mapping[str, Rule]] = {}  # by which it works out one point for itself
    default_rule: ClassVar[str] = "cv"
    smooth: ClassVar[bool] = False  # df is the trace of a linear smoother
    gave_up: ClassVar[str] = "the path did not converge"

    def grid(self, block: Block) -> Grid:
        raise NotImplementedError

    def trace(self, split: Split, grid: Grid) -> Path:
        """The path on each item of a split. The grid has a row for each."""
        raise NotImplementedError

    def fold_errors(self, split: Split, grid: Grid) -> tuple[Array, Array | None]:
        """The path's held-out errors, and whether it was finished."""
        path = self.trace(split, grid)
        return path.held_out_errors(), path.finished

    def leave_one_out(self) -> Callable[[Search], Array] | None:
        """A shortcut to the leave-one-out errors, if it has one."""
        return None

    @property
    def branches(self) -> int:
        """How many values a second tuning parameter takes."""
        return 1

    @property
    def fixed(self) -> bool:
        """Whether the settings leave a single point."""
        given = self.given(*self.point_settings)
        return bool(given) and len(getattr(self, given[0])) == 1 and self.branches == 1

    @classmethod
    def rules(cls) -> dict[str, Rule]:
        return {**RULES, **cls.own_rules}

    @property
    def rule(self) -> Rule:
        if self.fixed and self.tune != PATH.name:
            return FIXED
        name = self.tune or self.default_rule
        return self.own_rules.get(name) or RULES[name]

    @property
    def finds_own_point(self) -> bool:
        return self.rule.name in self.own_rules

    @property
    def tuning(self) -> Tuning:
        return Tuning(self.folds, self.holdout, self.validation_rows, self.sigma, self.intercept)

    @property
    def keeps_path(self) -> bool:
        return self.tune == PATH.name

    @property
    def untuned(self) -> bool:
        return self.rule in (FIXED, PATH)

    @property
    def uses_folds(self) -> bool:
        return "folds" in self.rule.settings

    @property
    def asks_truth(self) -> bool:
        return self.rule.sees_truth or super().asks_truth

    @property
    def caveat(self) -> str:
        return self.rule.caveat

    @property
    def about(self) -> str:
        return f"{super().about} {self.about_tuning}".strip()

    @property
    def about_tuning(self) -> str:
        if self.rule is FIXED:
            return ""
        name = self.rule.name
        if self.uses_folds and isinstance(self.folds, int):
            name = f"{name}, {self.folds}-fold"
        return f"Tuning ({name}): {self.rule.about}"

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        self.at_most_one(*self.point_settings)
        given = self.given(*self.point_settings)
        if self.tune:
            named(f"rule for {self.method}:", self.tune, self.rules())
        if given and (self.tune in self.own_rules or self.finds_own_point):
            rule = self.tune or self.default_rule
            raise InputError(f"tune '{rule}' finds its own point; remove '{given[0]}', or use 'cv'")
        if self.keeps_path and self.branches > 1:
            raise InputError("tune 'path' follows one parameter; give the others one value each")
        if self.tune == FIXED.name and not self.fixed:
            raise InputError(
                f"tune 'fixed' needs a single value of {' or '.join(self.point_settings) or 'each'}"
            )
        return self

    def idle(self) -> dict[str, str]:
        rule = self.rule
        why = "beside a single point" if rule is FIXED else f"under tune '{rule.name}'"
        of_rules = {name for other in self.rules().values() for name in other.settings}
        idle = dict.fromkeys(sorted(of_rules - set(rule.settings)), why)
        if self.tune not in (None, rule.name):
            idle["tune"] = why
        return idle

    def paths_per_fit(self, n: int) -> float:
        refits = self.rule.refits
        return 1.0 + (refits(n, self.tuning) if refits else 0)

    def other_rows(self, n: int) -> int:
        own = (self.validation_rows or n) if "validation_rows" in self.rule.settings else 0
        return max(own, super().other_rows(n))

    def check_shape(self, setup: Setup) -> None:
        if self.rule.check:
            self.rule.check(setup, self.tuning)
        for what, numbers in (
            ("validation_rows x p", self.other_rows(setup.n) * setup.p),
            ("the grid's points x p", self.numbers_per_path(setup)),
        ):
            if numbers > MAX_NUMBERS:
                raise InputError(f"{what} is more than the limit of {MAX_NUMBERS:,}")

    def for_rows(self, rows: Array, setup: Setup) -> Estimator:
        folds = folds_for_rows(self.folds, rows, setup)
        return super().for_rows(rows, setup).model_copy(update={"folds": folds})

    @property
    def path_key(self) -> str:
        """Equal for estimators that differ only in how they choose from one path."""
        choosing = Tuned.__pydantic_fields__.keys() - SHAPING
        return repr([item for item in self.__dict__.items() if item[0] not in choosing])

    def search(self, block: Block, grid: Grid | None = None) -> Search:
        """The path on a given grid, or on its own, which estimators with its key then share."""

        def own_path() -> tuple[Grid, Path]:
            own = grid or self.grid(block)
            return own, self.trace(Split(block), own)

        if grid is None and self.rule.score:
            key: Any = self.path_key
            found, path = block.once(("path", key), own_path)
        else:
            key = object()
            found, path = own_path()
        return self.search_on(block, found, path, key)

    def search_on(self, block: Block, grid: Grid, path: Path, key: Any) -> Search:
        def noise_variance() -> Array:
            return least_squares(block.full(self.standardize, self.intercept)).sigma2

        return Search(
            block, grid, path, self.fold_errors, key,
            self.intercept, self.smooth, self.foreign, noise_variance, self.leave_one_out(),
        )  # fmt: skip

    def estimate(self, block: Block, held: Grid | None = None) -> Estimate:
        if self.keeps_path:
            return self._whole_path(block)
        return self.choose(self.search(block, held))

    def choose(self, search: Search) -> Estimate:
        """The rule's point in each sample. The simpler model wins a tie."""
        grid, rule = search.grid, self.rule
        scores, index = None, np.zeros(len(search.block), int)
        if rule.score and grid.points > 1:
            scores = rule.score(search, self.tuning)
            index = scores.best(tie=0.0) if search.block.setup.seeds_samples else scores.best()
            if rule.within_one_se:
                index = scores.simplest_near_best(index, grid.width)
        chosen = grid.at(index)
        record = self._record(search.path, chosen, index, scores)
        if grid.width > 1:
            place = index % grid.width
            record[EDGE] = (place == 0) | (place == grid.width - 1)
        return Estimate(record, chosen, search, scores, index)

    def _whole_path(self, block: Block) -> Estimate:
        """A row for each sample and point, on the grid of the scenario's first replicate."""
        first = block.first_replicate() if block.first_replicate else block
        grid = self.grid(first).take(np.zeros(len(block), int))
        search = self.search(block, grid)
        record = self._record(search.path, grid, None, None)
        record[AT] = grid.moving.ravel()
        return Estimate(record, grid, search)

    def _record(self, path: Path, grid: Grid, index: Array | None, scores: Scores | None) -> Record:
        """A row for each sample and each point of `grid`, which is the path's at `index`."""
        by_point: dict[Field, Array] = {COEF: path.coef(index)}
        for parameter, values in grid.values.items():
            if parameter.averaged != Averaged.NEVER:
                by_point[parameter] = values
        by_point.update(path.more(index))
        by_point[DF] = path.df(grid, index)
        record = Record.of(
            {
                own: values.reshape(-1, *values.shape[2:]).astype(float, copy=False)
                for own, values in by_point.items()
            }
        )
        for finished in (path.finished, scores.finished if scores else None):
            if finished is not None:
                record.flag(np.repeat(~finished, grid.points), Status.UNFINISHED, self.gave_up)
        return record
