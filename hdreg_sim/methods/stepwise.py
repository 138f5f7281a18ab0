"""Searches that move one term at a time."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.grid import Grid, K
from hdreg_sim.fitting.path import LinearPath
from hdreg_sim.fitting.rules import Rule, aic, bic
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.splits import Split
from hdreg_sim.fitting.training import Training
from hdreg_sim.kernels.stepwise import BACKWARD, BOTH, FORWARD, stepwise_walk
from hdreg_sim.methods.subsets import BySize, Subsets
from hdreg_sim.settings import Probability

DIRECTIONS = {"forward": FORWARD, "backward": BACKWARD, "both": BOTH}
LEVELS = ("enter", "remove")
F_TEST = Rule("f_test", "Partial F tests at the levels `enter` and `remove`.", settings=LEVELS)
T_TEST = Rule("t_test", "The same as f_test, since F = t^2 for one column.", settings=LEVELS)
FDR = Rule("fdr", "The i-th of m terms is tested at the level `fdr` * i / m.", settings=("fdr",))
TESTS = {rule.name: rule for rule in (F_TEST, T_TEST, FDR)}
STOPPING_CRITERIA = {rule.name: replace(rule, score=None) for rule in (aic, bic)}


class Greedy(Subsets):
    enter: Probability = 0.05
    remove: Probability | None = None
    fdr: Probability = 0.05

    own_rules: ClassVar[Mapping[str, Rule]] = TESTS

    @property
    def heading(self) -> int:
        """FORWARD, BACKWARD or BOTH."""
        raise NotImplementedError

    @property
    def starts_full(self) -> bool:
        return self.heading == BACKWARD

    @model_validator(mode="after")
    def _no_cycles(self) -> Self:
        if self.heading == BOTH and self.remove and self.remove < self.enter:
            raise InputError(
                "'remove' must be at least 'enter', or a term could come and go for ever"
            )
        return self

    def idle(self) -> dict[str, str]:
        idle = super().idle()
        if self.heading == FORWARD:
            idle["remove"] = "in a search that only adds"
        if self.heading == BACKWARD:
            idle["enter"] = "in a search that only removes"
        return idle

    def check_shape(self, setup: Setup) -> None:
        super().check_shape(setup)
        inner = self.inner_setup(setup)
        if self.starts_full and inner.p >= inner.room(self.intercept):
            raise InputError(
                f"a search from the full model needs residual df, and n = {setup.n}, "
                f"p = {setup.p} leave none; use 'forward'"
            )

    def by_size(self, training: Training, most: int, setup: Setup) -> BySize:
        return self.greedy(training, most, setup, self.heading)

    def grid(self, block: Block) -> Grid:
        if self.finds_own_point:  # one point, whose size the walk will tell
            return Grid({K: np.zeros((len(block), 1), np.int64)})
        return super().grid(block)

    def path(self, training: Training, grid: Grid, setup: Setup) -> LinearPath:
        if self.finds_own_point:
            return self._walk(training, setup)[0]
        return super().path(training, grid, setup)

    def moves(self, block: Block) -> list[str]:
        if not self.finds_own_point:
            return super().moves(block)
        setup = self.inner_setup(block.setup)
        names = list(setup.terms or setup.names)
        if self.screen and not setup.terms:
            names = [block.setup.names[j] for j in self.reshape(Split(block)).columns[0]]
        steps = self._walk(self.full(block), setup)[1][0]
        return [("+" if step > 0 else "-") + names[abs(step) - 1] for step in steps if step]

    def _levels(self) -> tuple[float, float]:
        """At which a term enters, and leaves."""
        if self.rule is FDR:
            return self.fdr, self.fdr
        if self.remove:
            return self.enter, self.remove
        return self.enter, max(0.1, self.enter) if self.heading == BOTH else 0.05

    def _walk(self, full: Training, setup: Setup) -> tuple[LinearPath, Array]:
        """The model where the rule stops, and the moves to it: +-(term + 1), padded with zeros."""
        terms = self.terms(setup)
        widths = np.diff(terms[0])
        room = setup.room(self.intercept)
        critical = np.empty((0, 0, 0, 0))
        if self.rule.name in TESTS:
            critical = _critical_values(
                self._levels(), self.rule is FDR, room, setup.p, len(widths), int(widths.max())
            )
        cost = float(np.log(setup.n)) if self.rule.name == bic.name else 2.0
        sigma2 = (self.sigma or 0.0) ** 2

        slopes = np.empty((len(full), setup.p))
        df = np.empty(len(full), np.int64)
        size = np.empty(len(full), np.int64)
        most_moves = 10 * min(len(widths), room) + 10  # a longer walk is going in circles
        steps = np.zeros((len(full), most_moves), np.int64)
        stepwise_walk(
            self.heading, self.starts_full, full.Z, full.z, full.length, full.rest, terms,
            setup.n, room, cost, sigma2, critical, self.usual_largest(setup) - setup.kept_terms,
            slopes, df, size, steps,
        )  # fmt: skip
        path = LinearPath(
            full,
            slopes[:, :, None],
            df_rule=df[:, None],
            reached={K: size[:, None] + setup.kept_terms},
            finished=steps[:, -1] == 0,
        )
        return path, steps


@lru_cache(maxsize=16)
def _critical_values(
    levels: tuple[float, float], fdr: bool, room: int, p: int, terms: int, widest: int
) -> Array:
    """Upper F quantiles, by [leaving, columns, columns - terms, df - 1] of the larger model."""
    from scipy.special import betaincinv

    most = min(p, room - 1)
    leaving, columns, spare, df = np.ix_(
        range(2), range(most + 1), range(min(p - terms, most) + 1), range(1, widest + 1)
    )
    share = np.ones(spare.shape)
    if fdr:  # the larger model has i of the m terms
        share = np.clip((columns - spare) / terms, 1 / terms, 1)
    level = np.array(levels)[leaving] * share
    residual_df = room - columns
    # residual_df / (residual_df + df F) has a beta law, which keeps its digits at tiny levels.
    beta = betaincinv(residual_df / 2, df / 2, level)
    return residual_df / df * (1 / beta - 1)


class Forward(Greedy):
    """Forward selection: from the empty model, add the term that lowers the RSS most."""

    @property
    def heading(self) -> int:
        return FORWARD


class Backward(Greedy):
    """Backward elimination: from the full model, drop the term that raises the RSS least."""

    @property
    def heading(self) -> int:
        return BACKWARD


class Stepwise(Greedy):
    """Two-way stepwise selection. With `aic` (the default) or `bic` it is R's step().

    Those rules and the tests stop the walk where no move pays. Other rules, and `k`, choose among
    the best models of each size that a search by additions and conditional removals has met.
    """

    direction: Literal["both", "forward", "backward"] = "both"
    start: Literal["empty", "full"] | None = None

    own_rules: ClassVar[Mapping[str, Rule]] = {**TESTS, **STOPPING_CRITERIA}
    default_rule = "aic"

    @model_validator(mode="after")
    def _can_move(self) -> Self:
        if (self.direction, self.start) in (("forward", "full"), ("backward", "empty")):
            raise InputError(f"a {self.direction} search cannot move from the {self.start} model")
        if self.direction == "both" and self.start == "full" and not self.finds_own_point:
            raise InputError(
                f"start 'full' needs a rule that stops the walk: {', '.join(self.own_rules)}"
            )
        return self

    @property
    def heading(self) -> int:
        return DIRECTIONS[self.direction]

    @property
    def starts_full(self) -> bool:
        return self.start == "full" or super().starts_full
