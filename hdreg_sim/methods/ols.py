"""Ordinary least squares."""

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.errors import some
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate, Estimator
from hdreg_sim.fitting.fields import COEF, DF
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.least_squares import least_squares, slope_variances
from hdreg_sim.fitting.record import Field, Record
from hdreg_sim.fitting.reshaping import Reshaped, reshaped
from hdreg_sim.fitting.screening import screened

INTERPOLATES = Field(
    "interpolates", warning="interpolates the data, with minimum norm where it is not unique"
)
ALIASED = Field("aliased", warning="has a rank-deficient design, and is the fit of minimum norm")


class OLS(Estimator):
    """Least squares; of minimum norm (on the standardised scale) where it is not unique.

    Minimises |y - b0 - Xb|^2.
    """

    usual_interval = "least_squares"

    @property
    def is_least_squares(self) -> bool:
        return not self.screen

    @property
    def is_linear(self) -> bool:
        return not self.screen

    def _screened(self, block: Block) -> Reshaped:
        outer = block.full(self.standardize, self.intercept)
        columns = screened(outer, self.screen)
        return reshaped(outer, columns, np.ones(columns.shape))

    def estimate(self, block: Block, held: Grid | None = None) -> Estimate:
        full = outer = block.full(self.standardize, self.intercept)
        if self.screen:
            found = self._screened(block)
            full = found.inner
        solution = least_squares(full)
        slopes = solution.slopes
        if self.screen:
            slopes = found.slopes(slopes[:, :, None], outer.p)[:, :, 0]
        record = Record.of({COEF: outer.original(slopes)})
        record[DF] = full.rank
        record[INTERPOLATES] = solution.df_residual == 0
        record[ALIASED] = (full.rank < full.p) & (solution.df_residual > 0)
        return Estimate(record)

    def linear_gain(self, block: Block, chosen: Grid | None) -> Array:
        spectrum = block.full(self.standardize, self.intercept).spectrum
        return spectrum.reciprocal(np.zeros((len(block), 1)))[:, :, 0]

    def notes(self, block: Block, record: Record) -> list[str]:
        if self.screen:
            return super().notes(block, record)
        others = {own: record[own] for own in record if own not in (INTERPOLATES, ALIASED)}
        return [*self._on_rank(block, record), *super().notes(block, Record(record.status, others))]

    def _on_rank(self, block: Block, record: Record) -> list[str]:
        full = block.full(self.standardize, self.intercept)
        if record[INTERPOLATES][0]:
            if full.rank[0] == full.p:
                return ["The fit interpolates the data."]
            return ["The fit interpolates the data; it is the one of minimum norm."]
        if record[ALIASED][0]:
            aliased = np.array(block.setup.names)[np.isnan(slope_variances(full)[0])]
            return [
                f"Aliased or constant, so not estimable: {some(aliased)}. The fit is the one of "
                "minimum norm."
            ]
        return []
