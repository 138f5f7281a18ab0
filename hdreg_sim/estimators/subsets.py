"""Least squares on a subset of the columns, searched for in five ways."""

from functools import lru_cache
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from hdreg_sim.errors import InputError
from hdreg_sim.estimators.block import Setup
from hdreg_sim.estimators.method import Sized
from hdreg_sim.estimators.path import Grid, Path
from hdreg_sim.estimators.training import Training
from hdreg_sim.kernels.branch_and_bound import branch_and_bound
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.kernels.stepwise import BACKWARD, BOTH, FORWARD, stepwise_walk, subsets_by_size
from hdreg_sim.kernels.subset_model import refit_supports
from hdreg_sim.kernels.swaps import swap_search
from hdreg_sim.settings import Count, Positive, Probability

DIRECTIONS = {"forward": FORWARD, "backward": BACKWARD, "both": BOTH}
TESTS = ("f_test", "t_test", "fdr")
SEARCH_ENTRIES = 10**8  # the limit on p^2 times the largest size, for branch and bound


def _terms(setup: Setup, grouped: bool) -> tuple[Array, Array, Array]:
    if not (grouped and setup.terms):
        return np.arange(setup.p + 1), np.arange(setup.p), np.empty((0, 2), np.int64)
    names, columns = list(setup.terms), list(setup.terms.values())
    needs = np.array([[names.index(term) for term in pair] for pair in setup.needs], np.int64)
    return np.cumsum([0, *map(len, columns)]), np.concatenate(columns), needs.reshape(-1, 2)


def refit(training: Training, support: Array) -> tuple[Array, Array, Array]:
    """Slopes, the diagonal of (X_A'X_A)^-1 and the size, for supports (items, points, p)."""
    coef, variance = np.empty((2, *support.shape))
    size = np.empty(support.shape[:2], np.int64)
    refit_supports(training.Z, training.z, training.length, support, coef, variance, size)
    return coef, variance, size


class Subsets(Sized):
    max_size: Count | None = None

    selects = True
    grouped: ClassVar[bool] = True

    def largest(self, setup: Setup) -> int:
        count = len(setup.terms) if self.grouped and setup.terms else setup.p
        return min(count, self.max_size or count)

    def usual_largest(self, setup: Setup) -> int:
        """Where the columns can interpolate, half the rows, unless `max_size` says otherwise."""
        roomy = self.max_size or setup.p + self.intercept < setup.n
        return super().usual_largest(setup) if roomy else min(self.largest(setup), setup.n // 2)

    def search(
        self, training: Training, most: int, setup: Setup
    ) -> tuple[Array, Array, Array, Any]:
        """For sizes 0 to `most`: slopes (items, sizes, p), df, the last size reached, success."""
        raise NotImplementedError

    def greedy(
        self, training: Training, most: int, setup: Setup, direction: int
    ) -> tuple[Array, ...]:
        coef = np.zeros((len(training), most + 1, training.p))
        df, reached = np.zeros(coef.shape[:2], np.int64), np.empty(len(coef), np.int64)
        terms = _terms(setup, self.grouped)
        subsets_by_size(
            direction, training.Z, training.z, training.length, terms, coef, df, reached
        )
        return coef, df, reached

    def forward_supports(self, training: Training, most: int, setup: Setup) -> tuple[Array, ...]:
        """Forward selection as a start: its slopes, supports and the last size that it reached."""
        coef, _, reached = self.greedy(training, most, setup, FORWARD)
        return coef, np.logical_or.accumulate(coef != 0, axis=1), reached

    def path(self, training: Training, grid: Grid, setup: Setup) -> Path:
        most = min(int(grid["k"].max()), training.Z.shape[1])
        coef, df, reached, finished = self.search(training, most, setup)
        used, items = np.minimum(grid["k"], reached[:, None]), np.arange(len(coef))[:, None]
        weights = np.ascontiguousarray(coef[items, used].mT)
        return Path(training, weights, df_rule=df[items, used], k=used, finished=finished)


class BestSubset(Subsets):
    """The subset of least RSS for each size, exactly, by branch and bound.

    A search that passes `work_limit` arithmetic operations stops, and is marked unfinished.
    """

    work_limit: Positive = 2e10

    grouped = False
    gave_up = (
        "the search reached work_limit, so its subset is not proven best; lower max_size, "
        "raise work_limit, or use method 'swap'"
    )

    @property
    def steady(self) -> bool:
        return False

    def check_shape(self, setup: Setup) -> None:
        super().check_shape(setup)
        if setup.p**2 * max(self.sizes(setup)[-1], 4) > SEARCH_ENTRIES:
            raise InputError(f"an exact search of {setup.p} columns is too large; use 'swap'")

    def search(
        self, training: Training, most: int, setup: Setup
    ) -> tuple[Array, Array, Array, Any]:
        coef, support, reached = self.forward_supports(training, most, setup)
        best = ((training.z[:, None] - coef @ training.Z.mT) ** 2).sum(2)
        unit = training.Z / np.where(training.length > 0, training.length, 1.0)[:, None]
        joined = np.concatenate([unit, training.z[:, :, None]], axis=2)
        finished = np.empty(len(training), bool)
        branch_and_bound(joined.mT @ joined, reached, self.work_limit, best, support, finished)
        coef, _, df = refit(training, support)
        return coef, df, reached, finished


class Swap(Subsets):
    """A heuristic for large p: forward selection, then exchanges while they lower the RSS."""

    grouped = False

    def paths_per_fit(self, n: int) -> float:
        return 10 * super().paths_per_fit(n)

    def search(
        self, training: Training, most: int, setup: Setup
    ) -> tuple[Array, Array, Array, Any]:
        _, support, reached = self.forward_supports(training, most, setup)
        swap_search(training.Z, training.z, training.length, support)
        coef, _, df = refit(training, support)
        return coef, df, reached, None


class Greedy(Subsets):
    enter: Probability = 0.05
    remove: Probability | None = None
    fdr: Probability = 0.05

    own_rules: ClassVar[tuple[str, ...]] = TESTS

    @property
    def route(self) -> tuple[int, bool]:
        """The direction, and whether the walk starts from the full model."""
        raise NotImplementedError

    @model_validator(mode="after")
    def _no_cycles(self) -> Self:
        if self.route[0] == BOTH and self.remove and self.remove < self.enter:
            raise InputError(
                "'remove' must be at least 'enter', or a term could come and go for ever"
            )
        return self

    def check_shape(self, setup: Setup) -> None:
        super().check_shape(setup)
        if self.route[1] and setup.p + self.intercept >= setup.n:
            raise InputError(
                f"a search from the full model needs residual df, and n = {setup.n}, "
                f"p = {setup.p} leave none; use 'forward'"
            )

    def search(
        self, training: Training, most: int, setup: Setup
    ) -> tuple[Array, Array, Array, Any]:
        coef, df, reached = self.greedy(training, most, setup, self.route[0])
        return coef, df, reached, None

    def grid(self, full: Training, setup: Setup) -> Grid:
        walks = self.rule in self.own_rules
        return Grid({"walk": np.zeros((len(full), 1))}) if walks else super().grid(full, setup)

    def path(self, training: Training, grid: Grid, setup: Setup) -> Path:
        return (
            self.walk(training, setup)[0]
            if "walk" in grid.values
            else super().path(training, grid, setup)
        )

    def walk(self, full: Training, setup: Setup) -> tuple[Path, Array]:
        """The model where the rule stops, and the moves to it: +-(term + 1), padded with zeros."""
        terms, room = _terms(setup, True), setup.n - self.intercept
        count, critical = len(terms[0]) - 1, np.empty((0, 0, 0, 0))
        if self.rule in TESTS:
            leave = self.remove or (max(0.1, self.enter) if self.route[0] == BOTH else 0.05)
            levels = (self.fdr, self.fdr) if self.rule == "fdr" else (self.enter, leave)
            widest = int(np.diff(terms[0]).max())
            critical = _critical_values(levels, self.rule == "fdr", room, setup.p, count, widest)
        coef, (df, size) = np.empty((len(full), setup.p)), np.empty((2, len(full)), np.int64)
        steps = np.zeros((len(full), 10 * min(count, room) + 10), np.int64)
        cost = float(np.log(setup.n)) if self.rule == "bic" else 2.0
        stepwise_walk(
            *self.route, full.Z, full.z, full.length, full.rest, terms,
            setup.n, room, cost, (self.sigma or 0.0) ** 2, critical, self.usual_largest(setup),
            coef, df, size, steps,
        )  # fmt: skip
        path = Path(full, coef[:, :, None], df_rule=df[:, None], k=size[:, None])
        path.finished = steps[:, -1] == 0
        return path, steps


@lru_cache(maxsize=16)
def _critical_values(
    levels: tuple[float, float], fdr: bool, room: int, p: int, count: int, widest: int
) -> Array:
    """Upper F quantiles, by [leaving, columns, columns - terms, df - 1] of the larger model."""
    from scipy.special import betaincinv

    most = min(p, room - 1)
    leaving, columns, spare, df = np.ogrid[
        :2, : most + 1, : min(p - count, most) + 1, 1 : widest + 1
    ]
    share = np.clip((columns - spare) / count, 1 / count, 1) if fdr else np.ones(spare.shape)
    rest = room - columns
    return rest / df * (1 / betaincinv(rest / 2, df / 2, np.array(levels)[leaving] * share) - 1)


class Forward(Greedy):
    """Forward selection: from the empty model, add the term that lowers the RSS most."""

    @property
    def route(self) -> tuple[int, bool]:
        return FORWARD, False


class Backward(Greedy):
    """Backward elimination: from the full model, drop the term that raises the RSS least."""

    @property
    def route(self) -> tuple[int, bool]:
        return BACKWARD, True


class Stepwise(Greedy):
    """Two-way stepwise selection. With `aic` (the default) or `bic` it is R's step().

    Those rules and the tests stop the walk where no move pays. Other rules, and `k`, choose among
    the best models of each size that a search by additions and conditional removals has met.
    """

    direction: Literal["both", "forward", "backward"] = "both"
    start: Literal["empty", "full"] | None = None

    own_rules = (*TESTS, "aic", "bic")
    default_rule = "aic"

    @model_validator(mode="after")
    def _can_move(self) -> Self:
        if (self.direction, self.start) in (("forward", "full"), ("backward", "empty")):
            raise InputError(f"a {self.direction} search cannot move from the {self.start} model")
        walks = self.rule in self.own_rules
        if self.direction == "both" and self.start == "full" and not walks:
            raise InputError(
                f"start 'full' needs a rule that stops the walk: {', '.join(self.own_rules)}"
            )
        if walks and (self.k or self.df):
            raise InputError(
                f"'{self.rule}' stops the walk by itself; use max_size, or tune k by 'cv'"
            )
        return self

    @property
    def route(self) -> tuple[int, bool]:
        return DIRECTIONS[self.direction], self.start == "full" or self.direction == "backward"
