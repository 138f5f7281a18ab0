"""Sample splitting: select on one half of the rows, and test on the other."""

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate, Estimator
from hdreg_sim.fitting.fields import CENTRE, SE, SE_DF, SELECTED, TARGET
from hdreg_sim.fitting.record import Field, Record, Status, stack
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.inference.halves import check_half, halves, selected_on
from hdreg_sim.inference.interval import AfterSelection
from hdreg_sim.inference.selected_model import (
    OWN_TARGET,
    as_terms,
    noise_variance,
    own_target,
    refit_on,
)


def t_tests(estimator: Estimator, block: Block, support: Array) -> Record:
    """Of the columns in `support`, on rows that did not choose it. NaN where no df are left."""
    full = block.full(estimator.standardize, estimator.intercept)
    slopes, variance, size = refit_on(full, support)
    df = full.n - full.intercept - size
    sigma2 = noise_variance(full, slopes, df)
    tested = support & (size == support.sum(1))[:, None]  # none, if some are aliased on these rows
    se = np.sqrt(variance * sigma2[:, None]) / full.scale
    found = {
        CENTRE: as_terms(block, tested, slopes / full.scale),
        SE: as_terms(block, tested, se),
        SE_DF: np.where(df > 0, df, np.nan),
    }
    return Record.of(found)


class SampleSplit(AfterSelection):
    """Select on a random half of the rows; t intervals from least squares on the other half."""

    title = f"split-sample t interval, {OWN_TARGET}"
    chooses_anew = True

    def check(self, estimator: Estimator, setup: Setup) -> None:
        super().check(estimator, setup)
        check_half(setup, estimator.seeing_all())

    def notes(self, estimator: Estimator) -> list[str]:
        return [
            "The selected columns and their intervals come from two halves of the rows, and the "
            "estimates from all of them. The intervals are for the slopes of the selected model."
        ]

    def fields(self, estimator: Estimator, block: Block, estimate: Estimate) -> dict[Field, Array]:
        parts, failed = [], []
        for _, one, rest in halves(block, "split", 1):
            other = rest()
            support, succeeded = selected_on(estimator.seeing_all(), one(), block.setup.n)
            part = t_tests(estimator, other, support)
            if block.oracle.mean is not None:
                part[TARGET] = own_target(estimator, other, support)
            part[SELECTED] = support
            parts.append(part)
            failed.append(~succeeded)
        found, record = stack(parts), estimate.record
        untested = (found[SELECTED] > 0).any(1) & np.isnan(found[SE]).all(1)
        message = "no intervals: the other half of the rows cannot fit the selected columns"
        record.flag(untested & record.usable, Status.WARNING, message)
        record.flag(np.concatenate(failed), Status.ERROR, "the fit to half the rows failed")
        if estimator.adjust:  # the adjusted p-values will select
            record.values.pop(SELECTED, None)
            del found.values[SELECTED]
        return found.values
