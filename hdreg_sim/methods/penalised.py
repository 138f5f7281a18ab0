"""Methods that are tuned by a penalty, and their grids."""

from collections.abc import Iterable, Iterator
from typing import ClassVar, Self

import numpy as np
from pydantic import Field as Setting

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate
from hdreg_sim.fitting.fields import DF
from hdreg_sim.fitting.grid import GAMMA, LAM, Grid, common
from hdreg_sim.fitting.least_squares import least_squares
from hdreg_sim.fitting.record import Field
from hdreg_sim.fitting.search import Search
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.training import Training
from hdreg_sim.methods.weighted import Weighted
from hdreg_sim.settings import NonNegative, Several, Share

CUT_SHORT = Field("cut_short", warning="chose a penalty at the edge of a grid that could go on")
# A fit is saturated once least squares could lower its RSS / n by under this share of its error.
SATURATED = 0.01
NULL_DF = 0.01  # a fit with fewer df than this is as good as the null model
DEEPEST = 1e-10  # below this share of its top, a penalty is lost in the rounding of X'y
BISECTIONS = 60  # enough to narrow a bracket to the last bit
MARGIN = 30.0  # on the log scale: how far the bracket reaches beyond the automatic grid


def given_penalties(values: Iterable[float], full: Training, setup: Setup) -> Array:
    """Falling, for each item."""
    return common(sorted(set(values), reverse=True), len(full)) * setup.share


class Penalised(Weighted):
    lam: Several[NonNegative] | None = None
    df: Several[NonNegative] | None = None
    fraction: Several[Share] | None = None
    points: int = Setting(100, ge=2, le=10_000)

    point_settings: ClassVar[tuple[str, ...]] = ("lam", "df", "fraction")

    def depth(self, n: int, p: int) -> float:
        """The share of its top at which a sparse method's grid first ends, as in glmnet."""
        return 1e-2 if p > n else 1e-4

    def reach(self, full: Training, setup: Setup) -> tuple[Array, Array]:
        """The penalties that give the null model, and a nearly unpenalised one."""
        top = 2 * np.abs(full.xy / full.penalty_weights).max(1)
        return top, top * self.depth(setup.n, setup.p)

    @property
    def may_go_on(self) -> bool:
        """Whether its grid is automatic, and may end before the fit is saturated."""
        return self.selects and not self.given(*self.point_settings)

    @property
    def common_lam(self) -> bool:
        """Whether all samples are fitted at the same penalties."""
        return self.keeps_path or (self.untuned and not self.given("df", "fraction"))

    @property
    def is_linear(self) -> bool:
        return super().is_linear and (self.keeps_path or not self.fraction)

    def idle(self) -> dict[str, str]:
        idle = super().idle()
        if self.given(*self.point_settings) or self.finds_own_point:
            idle["points"] = "without an automatic grid"
        return idle

    def check_shape(self, setup: Setup) -> None:
        super().check_shape(setup)
        if self.df and min(self.df) < len(self.kept(setup)):
            raise InputError(f"df counts the {len(self.kept(setup))} kept column(s) too")

    def numbers_per_path(self, setup: Setup) -> int:
        given = self.given(*self.point_settings)
        points = len(getattr(self, given[0])) if given else self.points
        return points * self.branches * setup.numbers_a_point

    @property
    def second(self) -> str:
        """The setting that can list values of a second tuning parameter."""
        return GAMMA.name

    @property
    def branches(self) -> int:
        return len(getattr(self, self.second, None) or [None])

    def each_branch(self) -> Iterator[Self]:
        """The method at each value of its second parameter."""
        if self.branches == 1:
            yield self
            return
        for value in getattr(self, self.second):
            yield self.model_copy(update={self.second: (value,)})

    def with_penalty(self, lam: Array, full: Training, setup: Setup) -> Grid:
        """One branch."""
        gamma = getattr(self, GAMMA.name, None)
        return Grid({LAM: lam, GAMMA: np.full_like(lam, gamma[0], float)} if gamma else {LAM: lam})

    def grid(self, block: Block, stretches: int = 1) -> Grid:
        """An automatic grid covers its usual span `stretches` times over, in the same steps."""
        full, setup = self.full(block), self.inner_setup(block.setup)
        return Grid.joined(
            [
                branch.with_penalty(branch.penalties(full, setup, stretches), full, setup)
                for branch in self.each_branch()
            ]
        )

    def penalties(self, full: Training, setup: Setup, stretches: int) -> Array:
        if self.lam:
            return given_penalties(self.lam, full, setup)
        if self.df:  # the kept columns have one each
            targets = [df - setup.kept_columns for df in sorted(set(self.df))]
            return self.locate(full, setup, targets)
        if self.fraction:
            return self.locate(full, setup, sorted(set(self.fraction)))
        high, low = self.reach(full, setup)
        span = np.log(np.divide(low, high, out=np.ones(len(full)), where=high > 0))
        steps = np.linspace(0, stretches, stretches * (self.points - 1) + 1)
        return high[:, None] * np.exp(span[:, None] * steps)

    def locate(self, full: Training, setup: Setup, targets: list[float]) -> Array:
        """The penalties at which df, or the L1 fraction, reaches each target. By bisection."""
        top, bottom = (np.log(np.maximum(end, 1e-150))[:, None] for end in self.reach(full, setup))
        high = top + np.full(len(targets), MARGIN)
        low = bottom - np.full(len(targets), MARGIN)
        whole = np.abs(least_squares(full).slopes).sum(1)[:, None] if self.fraction else 1.0
        for _ in range(BISECTIONS):
            middle = (high + low) / 2
            grid = self.with_penalty(np.exp(middle), full, setup)
            path = self.path(full, grid, setup)
            reached = np.abs(path.slopes()).sum(2) if self.fraction else path.df(grid)
            over = reached > whole * np.array(targets)
            high = np.where(over, high, middle)
            low = np.where(over, middle, low)
        never_reached = high < bottom - (MARGIN - 1)
        return np.where(never_reached, 0.0, np.exp(high))

    def estimate(self, block: Block, held: Grid | None = None) -> Estimate:
        estimate = super().estimate(block, held)
        return self._gone_on(estimate, 1) if self.may_go_on else estimate

    def _gone_on(self, estimate: Estimate, stretches: int) -> Estimate:
        """Tune again on a longer grid, in the samples whose last point could still be beaten."""
        search, scores = estimate.search, estimate.scores
        if scores is None or search is None or estimate.chosen is None:
            return estimate
        block, width = search.block, search.grid.width
        setup = self.inner_setup(block.setup)
        if self.depth(setup.n, setup.p) ** (stretches + 1) < DEEPEST:
            return estimate
        open_ended = np.zeros(len(block), bool)
        for first in range(0, search.grid.points, width):  # any branch may hold the best point
            could_win = scores.among(first, first + width).near_best()[:, -1]
            last = np.full(len(block), first + width - 1)
            open_ended |= self._unsaturated(estimate, last, could_win & estimate.record.usable)
        samples = np.flatnonzero(open_ended)
        if not len(samples):
            return estimate
        some = block if len(block) == 1 else block.take(samples)
        longer = self.choose(self.search(some, self.grid(some, stretches + 1)))
        longer = self._gone_on(longer, stretches + 1)
        done = longer.record.usable  # elsewhere the shorter grid stands
        if len(block) == 1:
            return longer if done[0] else estimate
        assert longer.chosen
        record = estimate.record.replaced(samples[done], longer.record.take(done))
        return Estimate(record, estimate.chosen.replaced(samples[done], longer.chosen.take(done)))

    def _unsaturated(self, estimate: Estimate, index: Array, among: Array) -> Array:
        """Those `among` the samples whose fit at `index` is still far from the end of its path."""
        search, scores = estimate.search, estimate.scores
        assert search and scores
        if not among.any():
            return among
        full = self.full(search.block)
        rss = search.path.rss(index)[:, 0]
        error = scores.value.min(1) if self.rule.estimates_error else rss / full.n
        negligible = SATURATED * full.n * error
        among = among & (rss - full.rest > negligible)  # no fit has an RSS below `rest`
        if among.any():
            end = self.final_rss(full, search.grid.at(index), self.inner_setup(search.block.setup))
            among = among & (rss - end > negligible)
        return among

    def final_rss(self, full: Training, at: Grid, setup: Setup) -> Array:
        """The RSS that the path through this point tends to, as its penalty falls to 0."""
        return full.rest if full.tall else least_squares(full).rss

    def choose(self, search: Search) -> Estimate:
        estimate = super().choose(search)
        index, width = estimate.index, search.grid.width
        if estimate.scores and index is not None and width > 1:
            place = index % width
            too_high = self._unsaturated(estimate, index, place == width - 1)
            too_low = place == 0
            if self.given(*self.point_settings):
                too_low &= estimate.record[DF] > NULL_DF + len(self.kept(search.block.setup))
            else:
                too_low[:] = False  # an automatic grid starts at the null model
            estimate.record[CUT_SHORT] = too_high | too_low
        return estimate
