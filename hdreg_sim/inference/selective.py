"""Lee, Sun, Sun and Taylor's intervals, given the lasso's columns and their signs."""

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate, Estimator
from hdreg_sim.fitting.fields import CENTRE, COEF, LOWER, P_VALUE, SIGMA, TARGET, UPPER
from hdreg_sim.fitting.least_squares import least_squares
from hdreg_sim.fitting.record import Field
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.inference.interval import Interval
from hdreg_sim.inference.selected_model import OWN_TARGET, as_terms, own_target
from hdreg_sim.inference.truncated_normal import log_odds_below, mean_at
from hdreg_sim.methods.scaled_lasso import ScaledLasso
from hdreg_sim.settings import Positive


def _truncation(Z: Array, z: Array, lasso: Array) -> tuple[Array, Array, Array, Array]:
    """For the selected columns Z: their refitted slopes, the roots of diag (Z'Z)^-1, and how far
    each refitted slope can fall and rise before some lasso slope changes sign."""
    inverse = np.linalg.pinv(Z, rcond=0)
    covariance = inverse @ inverse.T
    variance = np.diag(covariance)
    rates = covariance / variance[:, None]  # row j: how the lasso's slopes move with refit j
    with np.errstate(divide="ignore"):
        until_zero = -lasso / rates
    low = np.where(until_zero < 0, until_zero, -np.inf).max(1)
    high = np.where(until_zero > 0, until_zero, np.inf).min(1)
    return inverse @ z, np.sqrt(variance), low, high


class Selective(Interval):
    """Lasso only. Exact intervals given its columns and signs, for a fixed lam and a known `sigma`.

    Without `sigma`, it is estimated by the full model, or, if p > n / 2, by the scaled lasso.
    """

    sigma: Positive | None = None

    def title_for(self, estimator: Estimator) -> str:
        given_lam = estimator.untuned and estimator.given("lam")
        exact = "" if self.sigma and given_lam else " (inexact: lam or sigma is estimated)"
        return f"selective interval{exact}, {OWN_TARGET}"

    def check(self, estimator: Estimator, setup: Setup) -> None:
        super().check(estimator, setup)
        if not estimator.is_lasso:
            raise InputError(
                "interval 'selective' is for the lasso, without weights, `keep` or `screen`; "
                "'split' serves any method"
            )

    def notes(self, estimator: Estimator) -> list[str]:
        return [
            "These intervals are for the slopes of the selected model. They are exact only for a "
            "lam and a sigma that were fixed beforehand."
        ]

    def _noise_sd(self, estimator: Estimator, block: Block) -> Array:
        if self.sigma:
            return np.full(len(block), self.sigma)
        shared = {"standardize": estimator.standardize, "intercept": estimator.intercept}
        if 2 * block.setup.p <= block.setup.n:
            return np.sqrt(least_squares(block.full(**shared)).sigma2)
        scaled = ScaledLasso.model_validate({"method": "scaled_lasso", **shared})
        return scaled.estimate(block).record[SIGMA]

    def fields(self, estimator: Estimator, block: Block, estimate: Estimate) -> dict[Field, Array]:
        from scipy.special import expit

        full = block.full(estimator.standardize, estimator.intercept)
        slopes = estimate.record[COEF][:, 1:] * full.scale
        support = (slopes != 0) & estimate.record.usable[:, None]
        geometry = np.empty((4, *slopes.shape))
        for i in np.flatnonzero(support.any(1)):
            own = support[i]
            geometry[:, i, own] = _truncation(full.Z[i][:, own], full.z[i], slopes[i, own])
        centre, root, low, high = geometry[:, support]
        sd = self._noise_sd(estimator, block)[np.nonzero(support)[0]] * root
        low, high = low / sd, high / sd

        def placed(values: Array, scale: Array | float = full.scale) -> Array:
            spread = np.zeros(slopes.shape)
            spread[support] = values
            return as_terms(block, support, spread / scale)

        found = {
            CENTRE: placed(centre),
            LOWER: placed(centre + sd * mean_at((1 + self.level) / 2, low, high)),
            UPPER: placed(centre + sd * mean_at((1 - self.level) / 2, low, high)),
            P_VALUE: placed(2 * expit(-np.abs(log_odds_below(-centre / sd, low, high))), 1.0),
        }
        if block.oracle.mean is not None:
            found[TARGET] = own_target(estimator, block, support)
        return found
