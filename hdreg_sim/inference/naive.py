"""The t interval of a selected model, as if that model had been fixed beforehand."""

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate, Estimator
from hdreg_sim.fitting.fields import CENTRE, SE, SE_DF
from hdreg_sim.fitting.implied import selected, with_contrasts
from hdreg_sim.fitting.record import Field
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.training import Training
from hdreg_sim.inference.interval import AfterSelection
from hdreg_sim.inference.selected_model import noise_variance, refit_on
from hdreg_sim.inference.variances import functionals, standard_errors


class NaiveT(AfterSelection):
    """The t interval of the selected model, as if it had been fixed. It under-covers."""

    title = "naive t interval after selection"

    def notes(self, estimator: Estimator) -> list[str]:
        return ["These t intervals ignore the selection, and do not hold their nominal level."]

    def fields(self, estimator: Estimator, block: Block, estimate: Estimate) -> dict[Field, Array]:
        full = block.full(estimator.standardize, estimator.intercept)
        return selected_model_t(full, block.setup, selected(estimate.record) == 1)


def selected_model_t(full: Training, setup: Setup, support: Array) -> dict[Field, Array]:
    """Least squares on the columns in `support` (items, p). A slope left out gets [0, 0]."""
    slopes, variance, size = refit_on(full, support)
    df = full.n - full.intercept - size
    sigma2 = noise_variance(full, slopes, df)
    A, of_mean = functionals(full, setup)
    se = standard_errors(
        variance, of_mean + _quadratic_forms(full.Z, A, support[:, None]), sigma2, full
    )
    return {CENTRE: with_contrasts(full.original(slopes), setup.contrasts), SE: se, SE_DF: df}


def _quadratic_forms(Z: Array, A: Array, support: Array) -> Array:
    """a_S'(Z_S'Z_S)^-1 a_S for each row a of A, where S is each item's own support.

    To give all items one shape, the selected columns go first, and the identity stands in for
    those that follow.
    """
    width = min(Z.shape[1:])
    places = np.argsort(~support, axis=2, kind="stable")[:, :, :width]
    Z_S = np.take_along_axis(Z * support, places, 2)
    A_S = np.take_along_axis(A * support, places, 2)
    padding = np.eye(width) * ~np.take_along_axis(support, places, 2)
    inverse = np.linalg.pinv(Z_S.mT @ Z_S + padding, hermitian=True)
    return (A_S @ inverse * A_S).sum(2)
