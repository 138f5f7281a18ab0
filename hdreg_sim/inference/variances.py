"""Standard errors of the intercept, the slopes and the contrasts, from standardised ones."""

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.training import Training


def functionals(full: Training, setup: Setup) -> tuple[Array, Array]:
    """The intercept and the contrasts, each as c ybar + a'b for the standardised slopes b.

    Returns a as (items, count, p), and the variance of c ybar over sigma^2 as (items, count).
    """
    A = np.eye(1, full.p + 1)
    if setup.contrasts is not None:
        A = np.vstack([A, setup.contrasts])
    on_slopes = (A[:, 1:] - A[:, :1] * full.mean[:, None, :-1]) / full.scale[:, None]
    return on_slopes, full.intercept * A[:, 0] ** 2 / full.n[:, None]


def standard_errors(
    of_slopes: Array, of_functionals: Array, sigma2: Array, full: Training
) -> Array:
    """In the order of the terms, from variances over sigma^2."""
    intercept, contrasts = of_functionals[:, :1], of_functionals[:, 1:]
    mantissa, exponent = np.frexp(full.scale)  # the square of a tiny scale would underflow
    se = np.sqrt(np.hstack([intercept, of_slopes / mantissa**2, contrasts]) * sigma2[:, None])
    se[:, 1 : full.p + 1] = np.ldexp(se[:, 1 : full.p + 1], -exponent)
    return se
