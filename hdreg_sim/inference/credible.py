"""The posterior interval under independent normal slopes."""

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate, Estimator
from hdreg_sim.fitting.fields import SE, SE_DF
from hdreg_sim.fitting.grid import LAM
from hdreg_sim.fitting.record import Field
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.inference.interval import Interval
from hdreg_sim.inference.variances import functionals, standard_errors

ROUNDING = 1e-12  # a smaller share of a squared length is what cancellation left


class Credible(Interval):
    """Ridge only. The posterior interval under the normal prior that lam stands for.

    The slopes' posterior covariance is sigma^2 (X'X + lam I)^-1. Without sigma, it gets the prior
    1 / sigma^2, and the posterior is a t on n - 1 df.
    """

    title = "credible interval"
    uses_sigma = True

    def check(self, estimator: Estimator, setup: Setup) -> None:
        super().check(estimator, setup)
        if not estimator.has_normal_prior or estimator.reshapes:
            raise InputError(
                "interval 'credible' is the posterior of ridge's prior; use it with ridge, "
                "and without weights, `keep` or `screen`"
            )

    def fields(self, estimator: Estimator, block: Block, estimate: Estimate) -> dict[Field, Array]:
        full = block.full(estimator.standardize, estimator.intercept)
        spectrum, V = full.spectrum, full.directions
        lam = estimate.record[LAM][:, None]
        reciprocal = spectrum.reciprocal(lam)

        def variance(squares: Array, length: Array | float) -> Array:
            """Directions outside the design's row space keep the prior's variance, 1 / lam."""
            outside = np.where((spectrum.rank < full.p)[:, None], length - squares.sum(2), 0.0)
            prior = outside / np.where(lam > 0, lam, np.nan)
            return (squares @ reciprocal)[:, :, 0] + np.where(outside > ROUNDING * length, prior, 0)

        if sigma := getattr(estimator, "sigma", None):
            df = np.full(len(full), np.inf)
            sigma2 = np.full(len(full), sigma**2)
        else:
            df = full.n - float(full.intercept)
            explained = (spectrum.along**2 * spectrum.d * reciprocal[:, :, 0]).sum(1)
            sigma2 = np.maximum(full.tss - explained, 0) / df
        A, of_mean = functionals(full, block.setup)
        of_functionals = of_mean + variance((A @ V) ** 2, (A**2).sum(2))
        return {SE: standard_errors(variance(V**2, 1.0), of_functionals, sigma2, full), SE_DF: df}
