"""The t intervals and F tests of least squares on all the columns."""

from collections.abc import Sequence

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate, Estimator
from hdreg_sim.fitting.fields import CENTRE, SE, SE_DF, TEST_P_VALUE
from hdreg_sim.fitting.implied import with_contrasts
from hdreg_sim.fitting.least_squares import least_squares, refit, slope_variances, whitened
from hdreg_sim.fitting.record import Field
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.training import Training
from hdreg_sim.inference.interval import Interval
from hdreg_sim.inference.variances import functionals, standard_errors


class FullModel(Interval):
    """The least-squares t interval on all the columns that it sees, whatever gave the point."""

    title = "full model's least-squares t interval"
    tests_jointly = True
    exact_for_least_squares = True

    def title_for(self, estimator: Estimator) -> str:
        return "least-squares t interval on its own columns" if estimator.columns else self.title

    def why_none(self, estimator: Estimator, setup: Setup) -> str:
        if setup.p + estimator.intercept >= setup.n:
            return "no valid interval: the full model has no residual df"
        return ""

    def fields(self, estimator: Estimator, block: Block, estimate: Estimate) -> dict[Field, Array]:
        setup = block.setup
        full = block.full(estimator.standardize, estimator.intercept)
        fit = least_squares(full)
        found = {SE: least_squares_se(full, setup), SE_DF: fit.df_residual}
        if not estimator.is_least_squares:
            found[CENTRE] = with_contrasts(full.original(fit.slopes), setup.contrasts)
        if setup.tests:
            found[TEST_P_VALUE] = np.column_stack([_f_test(full, test) for test in setup.tests])
        return found


def least_squares_se(full: Training, setup: Setup) -> Array:
    """(items, terms). NaN for what is not estimable."""
    fit = least_squares(full)
    A, of_mean = functionals(full, setup)
    of_functionals = of_mean + (whitened(full, A) ** 2).sum(2)
    return standard_errors(slope_variances(full), of_functionals, fit.sigma2, full)


def _f_test(full: Training, columns: Sequence[int]) -> Array:
    """The p-value of dropping some columns from the full model."""
    from scipy.special import fdtrc

    fit = least_squares(full)
    support = np.ones((len(full), 1, full.p), bool)
    support[:, 0, list(columns)] = False
    slopes, _, size = refit(full, support)
    rss = ((full.z - (slopes @ full.Z.mT)[:, 0]) ** 2).sum(1) + full.rest
    df = full.rank - size[:, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        return fdtrc(df, fit.df_residual, np.maximum(rss - fit.rss, 0) / df / fit.sigma2)
