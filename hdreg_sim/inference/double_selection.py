"""Belloni, Chernozhukov and Hansen's inference after selecting controls twice."""

from dataclasses import replace

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate
from hdreg_sim.fitting.fields import SE, SE_DF, SELECTED
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.record import Record, Status
from hdreg_sim.fitting.screening import screened
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.training import Training
from hdreg_sim.inference.inferential import Inferential
from hdreg_sim.inference.sandwich import HC, sandwich
from hdreg_sim.inference.selected_model import as_terms, record_of, refit_on
from hdreg_sim.methods.following import lasso_at
from hdreg_sim.settings import Several, parse

C, GAMMA = 1.1, 0.1  # hdm's defaults, in lam = 2 c sqrt(n) qnorm(1 - gamma / (2 p log n))
FIRST_COLUMNS = 5  # the most correlated, whose residuals give the first weights
ROUNDS = 15
LEAST_WEIGHT = 1e-8  # as a share of the response's sd, where the residuals vanish


def rigorous_support(full: Training, X: Array, y: Array) -> Array:
    """The lasso's columns at hdm's penalty, with each weighted by the root mean of x^2 e^2."""
    from scipy.special import ndtri

    samples, n, p = X.shape
    lam = np.full((samples, 1), -2 * C * np.sqrt(n) * ndtri(GAMMA / (2 * p * np.log(n))))
    Z, centred = full.standardise(X), y - full.mean[:, -1:]
    least = LEAST_WEIGHT * np.sqrt(full.tss / n)[:, None]
    support = np.zeros((samples, p), bool)
    np.put_along_axis(support, screened(full, min(FIRST_COLUMNS, n // 2)), True, axis=1)
    for _ in range(ROUNDS):
        residuals = centred - (Z @ refit_on(full, support)[0][:, :, None])[:, :, 0]
        weights = np.maximum(np.sqrt((residuals[:, None] ** 2 @ Z**2)[:, 0] / n), least)
        weights[weights == 0] = 1.0
        found = lasso_at(full.rescaled(1 / weights), lam)[0][:, :, 0] != 0
        if np.array_equal(found, support):
            break
        support = found
    return support


class DoubleSelection(Inferential):
    """Least squares on the `targets`, and on the controls that a lasso picks for y or for them.

    Only the targets have intervals, from sandwich errors of the given `type`.
    """

    targets: Several[int | str]
    type: HC = "hc3"

    names_columns = ("columns", "targets")

    gives_interval = True
    allows_for_groups = True

    def paths_per_fit(self, n: int) -> float:
        return 5.0 * (1 + len(self.targets))

    def check_shape(self, setup: Setup) -> None:
        super().check_shape(setup)
        parse(setup.find, self.targets, "targets")

    def notes(self, block: Block, record: Record) -> list[str]:
        return ["These intervals assume that few controls matter, for y and for the targets."]

    def _support(self, block: Block, targets: tuple[int, ...]) -> Array:
        support = np.zeros((len(block), block.setup.p), bool)
        support[:, targets] = True
        controls = tuple(np.flatnonzero(~support[0]).tolist())
        if controls:
            narrow = block.with_columns(controls)
            for response in (block.y, *(block.X[:, :, j] for j in targets)):
                own = replace(narrow, y=np.ascontiguousarray(response))
                support[:, controls] |= rigorous_support(
                    own.full(True, self.intercept), own.X, own.y
                )
        return support

    def estimate(self, block: Block, held: Grid | None = None) -> Estimate:
        targets = block.setup.find(self.targets)
        support = self._support(block, targets)
        record = record_of(block.full(self.standardize, self.intercept), support)
        del record.values[SELECTED]  # so that `adjust`, if it is set, selects among the targets
        se, df = np.full(support.shape, np.nan), np.full(len(block), np.nan)
        too_many = support.sum(1) + self.intercept >= block.setup.n
        for i in np.flatnonzero(~too_many):
            columns = tuple(np.flatnonzero(support[i]).tolist())
            model = block.take(np.array([i])).with_columns(columns)
            found = sandwich(model, self.intercept, self.type)
            se[i, columns], df[i] = found[SE][0, 1 : len(columns) + 1], found[SE_DF][0]
        record[SE] = as_terms(block, np.isin(np.arange(block.setup.p), targets), se)
        record[SE_DF] = df
        record.flag(too_many, Status.ERROR, "the targets and their controls leave no residual df")
        return Estimate(record)
