"""Least squares on a selected set of columns, and what that estimates."""

from dataclasses import replace

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimator
from hdreg_sim.fitting.fields import COEF, DF, SELECTED
from hdreg_sim.fitting.least_squares import refit
from hdreg_sim.fitting.record import Record
from hdreg_sim.fitting.training import Training

OWN_TARGET = "against the selected model's own target, over the selected columns"


def refit_on(full: Training, support: Array) -> tuple[Array, Array, Array]:
    """Slopes, the diagonal of (Z_S'Z_S)^-1 and the rank, for one support for each item."""
    slopes, variance, size = refit(full, np.ascontiguousarray(support[:, None]))
    return slopes[:, 0], variance[:, 0], size[:, 0]


def noise_variance(full: Training, slopes: Array, df: Array) -> Array:
    """RSS / df, and NaN where there are no residual df."""
    rss = ((full.z - (full.Z @ slopes[:, :, None])[:, :, 0]) ** 2).sum(1) + full.rest
    return rss / np.where(df > 0, df, np.nan)


def record_of(full: Training, support: Array) -> Record:
    """The fit of a procedure that only selects."""
    slopes, _, size = refit_on(full, support)
    record = Record.of({COEF: full.original(slopes)})
    record[SELECTED] = support
    record[DF] = size
    return record


def as_terms(block: Block, support: Array, values: Array) -> Array:
    """Values (samples, p) of the selected slopes, placed among the terms. NaN elsewhere."""
    contrasts = 0 if block.setup.contrasts is None else len(block.setup.contrasts)
    terms = np.full((len(block), 1 + block.setup.p + contrasts), np.nan)
    terms[:, 1 : 1 + block.setup.p] = np.where(support, values, np.nan)
    return terms


def own_target(estimator: Estimator, block: Block, support: Array) -> Array:
    """The slopes of the true mean, at the block's rows, projected on the selected columns."""
    assert block.oracle.mean is not None
    full = replace(block, y=block.oracle.mean).full(estimator.standardize, estimator.intercept)
    return as_terms(block, support, refit_on(full, support)[0] / full.scale)
